import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_shape.runtime.result import Result
from edge_shape.sinks.record import json_line
from edge_shape.sinks.table import face_table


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
