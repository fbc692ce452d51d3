"""Events through the command, `edge_shape.run` and the examples."""

import csv
import functools
import http.server
import json
import shutil
import socket
import subprocess
import sys
import threading
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import pytest

import edge_shape
from tests.running import Running, wait_until
from tests.visitor import FPS, SECONDS, ZONES, write_visit

EXAMPLES = Path(__file__).parents[2] / "examples"
ZONE_OPTIONS = [f"--zone={name}={','.join(map(str, zone))}" for name, zone in ZONES.items()]

CAMERA = """
import time, cv2, os
from edge_shape.errors import SourceUnavailableError
from edge_shape.sources import live
from edge_shape.sources.camera import Capture

class Camera:
    name, image = "camera:0", cv2.imread({picture!r})
    open = close = lambda self: None
    def read(self, timeout):
        time.sleep(0.05)
        if not os.path.exists({picture!r}):
            raise SourceUnavailableError("unplugged")
        return Capture(self.image, time.monotonic())

live.choose_camera = lambda *_, **__: Camera()
"""


@pytest.fixture(scope="module")
def film(tmp_path_factory, portraits):
    return write_visit(tmp_path_factory.mktemp("film") / "visit.avi", portraits[1])


@pytest.fixture(scope="module")
def records(cli, film):
    return list(map(json.loads, cli("run", film, *ZONE_OPTIONS).stdout.splitlines()))


@pytest.fixture
def picture(tmp_path, astronaut):
    cv2.imwrite(str(tmp_path / "a.png"), astronaut[20:200, 130:320])
    return tmp_path / "a.png"


def events_of(records):
    return [event for record in records for event in record["events"]]


def types_of(records):
    return [event["type"] for event in events_of(records)]


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout


def test_one_visit_is_one_enter_and_one_leave(records):
    assert [record["frame"] for record in records] == [*range(FPS * SECONDS)]
    whole = [event for event in events_of(records) if "zone" not in event]
    assert [event["type"] for event in whole] == ["enter", "nod", "shake", "leave"]
    assert whole[-1]["seconds"] == pytest.approx(7, abs=0.6)
    assert 5 < whole[-1]["facing_seconds"] <= whole[-1]["seconds"]
    stays = {it["zone"]: it["seconds"] for it in events_of(records) if {"zone", "seconds"} < {*it}}
    assert stays == pytest.approx({"door": 4.1, "till": 3.2}, abs=0.7)
    assert np.count_nonzero(np.diff([record["counts"]["present"] for record in records])) == 2


def test_events_only_keeps_what_happened_and_nothing_else(cli, film, records, tmp_path):
    options = [*ZONE_OPTIONS, "--events-only", "-o", "-", "-o", tmp_path / "a.csv"]
    lines = list(map(json.loads, cli("run", film, *options).stdout.splitlines()))
    assert lines == [
        {key: value for key, value in record.items() if key != "faces"}
        for before, record in zip(records, records[1:], strict=False)  # noqa: RUF007
        if record["events"] or record["counts"] != before["counts"]
    ]
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [row["event"] for row in rows if row["event"] != "count"] == types_of(records)
    assert max(row["till_present"] for row in rows) == "1"


@pytest.mark.parametrize("output", ["a.mp4", "a.jpg", "frames/"])
def test_events_only_writes_no_picture(cli, film, tmp_path, output):
    assert cli("run", film, "--events-only", "-o", f"{tmp_path}/{output}", check=False).returncode
    assert not any(tmp_path.iterdir())


def test_what_could_never_give_an_event_is_refused(cli, film, picture):
    assert "pictures have no events" in cli("run", picture, "--events-only", check=False).stderr
    assert (
        "zone far 900,0,9,9 is off" in cli("run", film, "--zone=far=900,0,9,9", check=False).stderr
    )


def test_the_target_moves_facing(cli, picture):
    def facing(*options):
        return json.loads(cli("run", picture, *options).stdout)["faces"][0]["signals"]["facing"]

    assert facing() > 0.8
    assert facing("--facing-target", "-70,-30,-40,40") < 0.2


def test_the_searchs_settings_reach_the_landmarker(cli, picture, landmarker, tmp_path):
    def count(*options):
        return len(json.loads(cli("run", picture, *options).stdout)["faces"])

    weights = shutil.copytree(landmarker.weights.folder, tmp_path / "mine")
    calibration = weights / "calibration.json"
    # With these, every face scores about a half.
    unsure = {f"{it}_weight": 0.001 for it in ("detector", "verifier", "landmark", "size")}
    unsure |= {"bias": 0, "min_verified_logit": -1, "min_score": 0.9}
    calibration.write_text(json.dumps(json.loads(calibration.read_text()) | unsure))
    assert (count(), count("--weights", weights)) == (1, 0)
    assert count("--weights", weights, "--min-score=0.3") > 0
    assert cli("run", picture, "--weights", weights, "-o", calibration, check=False).returncode
    cv2.imwrite(str(picture), cv2.imread(str(picture))[::-1, ::-1])
    (face,) = json.loads(cli("run", picture, "--any-roll").stdout)["faces"]
    assert abs(face["pose"]["roll"]) > 160


def test_a_truncated_video_closes_its_visits(cli, film, tmp_path):
    (tmp_path / "cut.avi").write_bytes(film.read_bytes()[: film.stat().st_size // 3])
    lines = cli("run", tmp_path / "cut.avi", check=False).stdout.splitlines()
    assert json.loads(lines[-1])["events"][-1]["type"] == "leave"


def test_a_camera_that_is_unplugged_or_stopped_closes_its_visits(picture, tmp_path):
    options = ["--camera", "--events-only", "--max-age=0.5", "-o", "-", "-o", tmp_path / "a.csv"]
    options += ["--socket", tmp_path / "a.sock"]
    with Running(*options, prelude=CAMERA.format(picture=str(picture))) as run:
        wait_until(lambda: types_of(run.records) == ["enter"])
        with socket.socket(socket.AF_UNIX) as reader:
            reader.connect(str(tmp_path / "a.sock"))
            assert json.loads(reader.makefile().readline())["counts"]["present"] == 1
        picture.unlink()
        wait_until(lambda: len(types_of(run.records)) == 2)
        picture.touch()
        wait_until(lambda: len(types_of(run.records)) == 3)
        assert run.stop() == 0
    assert types_of(run.records) == ["enter", "leave"] * 2
    assert [event["id"] for event in events_of(run.records)] == [1, 1, 2, 2]
    *_, row = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert (row["event"], row["present"]) == ("leave", "0")
    local = datetime.fromisoformat(row["local_time"]).timestamp()
    assert local == pytest.approx(datetime.fromisoformat(row["utc"]).timestamp(), abs=1)


class TestPython:
    def test_it_gives_what_the_command_does(self, film, records):
        results = list(edge_shape.run(film, zones=ZONES))
        assert [it.type for result in results for it in result.events] == types_of(records)
        assert results[40].image.shape == (120, 240, 3)
        assert results[40].image is results[40].image
        points = records[40]["faces"][0]["points"]
        np.testing.assert_allclose(results[40].faces[0].points, points, atol=0.006)

    def test_looking_ahead_keeps_every_frame_and_event(self, film):
        results = list(edge_shape.run(film, look_ahead=True))
        assert [result.frame.index for result in results] == [*range(FPS * SECONDS)]
        types = [event.type for result in results for event in result.events]
        assert types == ["enter", "nod", "shake", "leave"]

    def test_a_zone_may_be_named_by_a_number_or_as_a_setting_is(self, film):
        result = next(edge_shape.run(film, zones={1: ZONES["door"], "box": ZONES["till"]}))
        assert list(result.counts.zones) == ["1", "box"]

    def test_pictures_have_no_events(self, picture):
        results = list(edge_shape.run([picture, picture.parent], region=np.array([5, 5, 180, 170])))
        assert [(len(it.faces), it.events, it.counts) for it in results] == [(1, (), None)] * 2

    def test_leaving_the_loop_lets_go_of_a_stream(self, film):
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=film.parent)
        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            for result in edge_shape.run(f"http://127.0.0.1:{server.server_port}/{film.name}"):
                assert result.frame.utc
                break
            wait_until(lambda: "camera" not in [thread.name for thread in threading.enumerate()])
            server.shutdown()

    @pytest.mark.parametrize(
        ("settings", "message"),
        [
            ({"rotation": 90}, "did you mean 'rotate'"),
            ({"rotate": 45}, "^rotate must be"),
            ({"output": "a.csv"}, "command alone"),
        ],
    )
    def test_a_bad_setting_is_refused_at_the_call(self, film, settings, message):
        with pytest.raises(edge_shape.EdgeShapeError, match=message):
            edge_shape.run(film, **settings)

    def test_a_bad_file_raises(self, tmp_path):
        (tmp_path / "a.png").write_text("no")
        with pytest.raises(ValueError, match=r"a\.png"):
            list(edge_shape.run(tmp_path / "a.png"))


class TestExamples:
    def test_greet(self, film):
        assert python(EXAMPLES / "greet.py", film) == "Hello, visitor 1!\n"
        assert len((EXAMPLES / "greet.py").read_text().splitlines()) < 10

    def test_visits(self, film):
        _, row, total = python(EXAMPLES / "visits.py", film).splitlines()
        assert float(row.split()[-2]) == pytest.approx(7, abs=0.6)
        assert total.startswith("1 of 1 looked")

    def test_aligned_crops(self, picture, landmarker, tmp_path):
        leaning = cv2.getRotationMatrix2D((95, 90), 15, 0.7)
        cv2.imwrite(str(picture), cv2.warpAffine(cv2.imread(str(picture)), leaning, (190, 180)))
        python(EXAMPLES / "aligned_crops.py", picture, tmp_path / "crops")
        (crop,) = (tmp_path / "crops").iterdir()
        (face,) = landmarker.predict(cv2.imread(str(crop)), [(16, 35, 80, 80)])
        eyes = face.points[36:48].reshape(2, 6, 2).mean(1)
        np.testing.assert_allclose(eyes, [[38.3, 51.7], [73.5, 51.5]], atol=3)
