import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_shape import Counts, Event, Result, Signals
from edge_shape.sinks.outputs import output_sink, text_format
from edge_shape.sinks.record import json_line
from edge_shape.sinks.sink import Content
from edge_shape.sinks.table import event_table, face_table


def read_csv(frame, faces):
    text = face_table(68).opening(Result(frame, faces)).decode()
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_the_record_holds_the_face(make_frame, make_faces):
    (face,) = make_faces()
    record = json.loads(json_line(Result(make_frame(3), [face])))
    (stored,) = record.pop("faces")
    assert record.pop("events") == []
    assert record == {"source": "clip.mp4", "frame": 3, "time": 0.1, "width": 160, "height": 120}
    assert (stored["id"], stored["score"]) == (1, 0.987)
    assert stored["pose"] == {"yaw": 10.0, "pitch": -5.5, "roll": 1.3}
    for key in ("points", "errors", "box"):
        np.testing.assert_allclose(stored[key], getattr(face, key), atol=0.00501)


def test_a_live_frame_has_its_utc_time_and_drop_count(make_frame):
    record = json.loads(json_line(Result(replace(make_frame(15, live=True), dropped=7), [])))
    assert (record["utc"], record["dropped"]) == ("2027-01-15T08:00:00.500Z", 7)
    assert record["faces"] == []


def test_an_object_has_no_id_or_pose(make_frame, make_faces):
    faces = [replace(make_faces()[0], id=None, pose=None)]
    (stored,) = json.loads(json_line(Result(make_frame(), faces)))["faces"]
    (row,) = read_csv(make_frame(), faces)
    assert (stored["id"], stored["pose"]) == (None, None)
    assert (row["id"], row["yaw"], row["roll"]) == ("", "", "")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(source=st.text())
def test_any_name_stays_text(make_frame, source):
    line = json_line(Result(make_frame(source=source), []))
    assert line.count(b"\n") == 1
    assert json.loads(line)["source"] == source
    assert read_csv(make_frame(source=source), [])[0]["source"] in (source, f"'{source}")


@pytest.mark.parametrize("name", ["=1+1.jpg", "+a.png", "-a.png", "@a.png", "\t=a.png"])
def test_a_spreadsheet_does_not_run_a_name(make_frame, name):
    assert read_csv(make_frame(source=name), [])[0]["source"] == f"'{name}"


def test_a_name_that_is_not_unicode_is_written(make_frame):
    frame = make_frame(source="caf\udce9.jpg")
    assert json.loads(json_line(Result(frame, [])))["source"] == frame.source
    assert read_csv(frame, [])[0]["source"].startswith("caf")


def test_csv_and_json_agree(make_frame, make_faces):
    frame, faces = make_frame(4, live=True), make_faces(3)
    record = json.loads(json_line(Result(frame, faces)))
    for row, face in zip(read_csv(frame, faces), record["faces"], strict=True):
        assert (row["utc"], int(row["id"])) == (record["utc"], face["id"])
        assert [[float(row[f"{axis}{n}"]) for axis in "xy"] for n in range(68)] == face["points"]
        assert [float(row[f"error{n}"]) for n in range(68)] == face["errors"]
        assert {axis: float(row[axis]) for axis in face["pose"]} == face["pose"]
        assert [float(row[f"box_{part}"]) for part in ("x", "y", "width", "height")] == face["box"]


def test_a_frame_with_no_face_has_a_row(make_frame):
    (row,) = read_csv(make_frame(9), [])
    assert (row["frame"], row["score"], row["error67"]) == ("9", "", "")


def test_signals_are_the_same_in_json_and_csv(make_frame, make_faces):
    signals = Signals(smile=np.float32(0.8214), left_eye_open=0.0, facing=1.0)
    faces = [replace(make_faces()[0], signals=signals)]
    (stored,) = json.loads(json_line(Result(make_frame(), faces)))["faces"]
    (row,) = read_csv(make_frame(), faces)
    assert stored["signals"] == signals._replace(smile=0.821)._asdict()
    assert [row[name] for name in Signals._fields] == ["", "0.821", "", "0.0", "", "1.0"]


def test_new_columns_come_after_those_that_programs_count_on(make_frame):
    columns = list(read_csv(make_frame(), [])[0])
    assert ",".join(columns[:18]) == (
        "source,frame,time,utc,dropped,width,height,id,score,yaw,pitch,roll,"
        "box_x,box_y,box_width,box_height,x0,y0"
    )
    assert (columns[152], columns[219]) == ("error0", "error67")


@pytest.mark.parametrize("live", [False, True])
def test_names_reach_both_kinds_of_file(tmp_path, info, make_frame, make_faces, live):
    names = ["snout", "=ear, left", "box", *(f"p{n}" for n in range(65))]
    for name in ("a.jsonl", "a.csv"):
        with output_sink(str(tmp_path / name), replace(info, names=names), live=live) as sink:
            for index in range(2):
                sink.write(Result(make_frame(index), make_faces()))
    first, second = map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    assert (first["names"], "names" in second) == (names, False)
    row, _ = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert (row["snout_x"], row["'=ear, left_y"], row["p64_y"]) == (
        row["x0"],
        row["y1"],
        row["y67"],
    )
    assert float(row["box_x"]) == first["faces"][0]["box"][0]


def test_the_68_points_get_named_columns_on_request(info):
    assert b"nose_tip_x" not in text_format(".csv", info, Content()).header
    assert b"nose_tip_x" in text_format(".csv", info, Content(named_columns=True)).header


def test_a_zones_name_stays_text_in_a_spreadsheet(make_frame):
    zone = '=1+"2",'
    result = Result(make_frame(), [], [Event("enter", 1, zone)], Counts(1, 0, {zone: Counts(1, 0)}))
    (row,) = csv.DictReader(event_table([zone]).opening(result).decode().splitlines())
    assert (row["zone"], row[f"'{zone}_present"]) == (f"'{zone}", "1")
