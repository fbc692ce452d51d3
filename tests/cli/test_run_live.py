"""`edge-shape run` as a service: on a real HTTP stream, and on the stand-in for picamera2."""

import json
import signal
import socket
import sys
import time
from datetime import datetime
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.running import Running, wait_until
from tests.sources.mjpeg import PASSWORD, serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses an abstract socket")

IMPATIENT = """
from edge_shape.sources import live
live.READ_SECONDS, live.RETRY_SECONDS = 1.0, (0.1,)
"""
# What is wrong with the camera is whatever the file says.
CAMERA = f"""{IMPATIENT}
import os, pathlib, sys, threading, time
sys.path.insert(0, {str(Path(__file__).parents[1] / "sources/fake_picamera2")!r})
import picamera2

def obey():
    state = pathlib.Path(os.environ["STATE"]).read_text()
    picamera2.FAULT = {{"busy": RuntimeError("Device or resource busy")}}.get(state, state)
    picamera2.CAMERAS[:] = [] if state == "absent" else plugged

def keep_obeying():
    while True:
        obey()
        time.sleep(0.02)

plugged = list(picamera2.CAMERAS)
obey()
threading.Thread(target=keep_obeying, daemon=True).start()
"""


@pytest.fixture
def server(astronaut):
    scene = cv2.resize(astronaut[:320, 32:480], (224, 160), interpolation=cv2.INTER_AREA)
    with serving(scene) as server:
        yield server


@pytest.fixture
def camera(tmp_path):
    """Starts a run on the fake camera. `camera.state` is the file that holds its fault."""
    state = tmp_path / "state"
    state.write_text("")
    start = partial(Running, "--camera", prelude=CAMERA, env={"STATE": str(state)})
    start.state = state
    return start


def test_a_camera_that_is_absent_then_busy_then_stalls_and_comes_back(camera):
    camera.state.write_text("absent")
    with camera() as run:
        run.wait_for_status("camera:0 is not connected")
        run.wait_for_notice("WATCHDOG=1", times=3)
        run.wait_for_notice("EXTEND_TIMEOUT_USEC=")
        (camera.state.parent / "next").write_text("busy")
        (camera.state.parent / "next").replace(camera.state)
        run.wait_for_status("camera:0 is busy")
        assert "READY=1" not in run.notices
        camera.state.write_text("")
        run.wait_for_lines(3)
        camera.state.write_text("stalled")
        run.wait_for_status("sent no frame")
        run.wait_for_notice("WATCHDOG=1", times=3)
        camera.state.write_text("")
        run.wait_for_status("Reading camera:0")
        run.wait_for_lines(3)
        assert run.stop() == 0
    assert run.notices.count("READY=1") == 1
    assert run.log.count("is not connected") == 1
    assert [it["frame"] for it in run.records] == list(range(len(run.lines)))
    assert {(it["source"], it["width"], it["height"]) for it in run.records} == {
        ("camera:0", 640, 480)
    }


def test_sigterm_while_the_camera_is_stalled(camera):
    camera.state.write_text("stalled")
    with camera("--fps", 0.1) as run:
        run.wait_for_notice("WATCHDOG=1", times=3)
        run.process.terminate()
        # The camera's own wait, at this rate, is 30 s.
        assert run.process.wait(20) == 0


def test_a_reader_that_stops_reading_stalls_nothing(server, tmp_path):
    log = tmp_path / "a.jsonl"
    with Running(f"http://{server.place}/open", "-o", "-", "-o", log, reads=False) as run:
        wait_until(lambda: log.exists() and log.stat().st_size > 200_000)
        run.wait_for_notice("WATCHDOG=1")
        assert run.stop() == 0
    assert 0 < len(run.records) < len(log.read_bytes().splitlines())


def test_only_a_stuck_loop_starves_the_watchdog(server):
    hang = "import time, edge_shape; edge_shape.Tracker.update = lambda *_, **__: time.sleep(600)"
    with Running(f"http://{server.place}/open", prelude=hang) as run:
        wait_until(lambda: run.notices and not run.still_feeds_watchdog())
        assert run.process.poll() is None
        assert "READY=1" not in run.notices


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_leaves_every_output_whole(server, tmp_path, number):
    (tmp_path / "config.toml").write_text(
        f'source = "http://{server.place}/open"\nsocket = "a.sock"\nsize = 112\n'
        'output = ["-", "a.jsonl", "a.mp4"]'
    )
    hears_hangups = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)"
    with Running("--config", tmp_path / "config.toml", prelude=hears_hangups) as run:
        run.wait_for_lines(5)
        with socket.socket(socket.AF_UNIX) as reader:
            reader.connect(str(tmp_path / "a.sock"))
            assert json.loads(reader.makefile().readline())["width"] == 112
        assert run.stop(number) == 0
    assert (tmp_path / "a.jsonl").read_bytes().endswith(b"}\n")
    assert cv2.VideoCapture(str(tmp_path / "a.mp4")).read()[0]
    assert not (tmp_path / "a.sock").exists()
    assert "STOPPING=1" in run.notices


def test_a_stream_that_drops_or_stalls_and_returns(server):
    url, secret = (
        f"http://me@{server.place}/a.jpg?key=hunter2",
        {"EDGE_SHAPE_SOURCE_PASSWORD": PASSWORD},
    )
    with Running(url, prelude=IMPATIENT, env=secret) as run:
        for fault in ("down", "silent"):
            run.wait_for_status("Reading")
            server.state = fault
            run.wait_for_status("retrying")
            server.state = "up"
        run.wait_for_status("Reading")
        run.wait_for_lines(3)
        assert run.stop() == 0
    assert len(run.records[-1]["faces"]) == 1
    assert run.records[-1]["source"] == f"http://{server.place}/a.jpg"
    assert "hunter2" not in str([run.log, run.notices, run.lines])


def test_a_stream_that_changes_size_is_not_stretched_and_shows_who_has_left(server):
    with Running(f"http://{server.place}/open") as run:
        run.wait_for_lines(3)
        server.jpeg = cv2.imencode(".jpg", np.full((200, 320, 3), 90, np.uint8))[1].tobytes()
        wait_until(lambda: run.records[-1]["width"] == 320)
        run.wait_for_lines(2)
        assert run.stop() == 0
    seen = {(it["width"], it["height"], len(it["faces"])) for it in run.records}
    assert seen == {(224, 160, 1), (320, 200, 0)}


def test_a_wrong_password_and_a_dead_port_are_told_apart(server):
    with Running(f"http://me:wrong-hunter2@{server.place}/a", prelude=IMPATIENT) as run:
        run.wait_for_status("check the user name and the password")
        server.shutdown()
        server.socket.close()
        run.wait_for_status("cannot be reached")
        assert run.stop() == 0
    assert "hunter2" not in str([run.log, run.notices])


def test_a_jump_of_the_wall_clock_changes_only_utc(server):
    jump = "import signal, time\nreal = time.time\n"
    jump += "signal.signal(signal.SIGUSR1, lambda *_: setattr(time, 'time', lambda: real() - 1e6))"
    with Running(f"http://{server.place}/open", prelude=jump) as run:
        run.wait_for_lines(3)
        run.process.send_signal(signal.SIGUSR1)
        run.wait_for_lines(20)
        run.wait_for_notice("WATCHDOG=1")
        assert run.stop() == 0
    first, *_, last = run.records
    assert datetime.fromisoformat(first["utc"]).timestamp() == pytest.approx(time.time(), abs=600)
    assert (datetime.fromisoformat(first["utc"]) - datetime.fromisoformat(last["utc"])).days == 11
    times = [record["time"] for record in run.records]
    assert times == sorted(times)
    assert first["faces"][0]["id"] == last["faces"][0]["id"]


@pytest.mark.parametrize(
    "line",
    ["rotate = 45", "region = [900, 0, 9, 9]", 'output = "state/a.csv"', f'socket = "{"a" * 120}"'],
    ids=lambda line: line.split()[0],
)
def test_a_bad_setting_exits_with_the_code_that_stops_restarts(camera, tmp_path, line):
    (tmp_path / "config.toml").write_text(line)
    with camera("--config", tmp_path / "config.toml") as run:
        assert run.finish() == 78
    assert len(run.log.splitlines()) == 1


def test_a_services_preview_token_stays_out_of_its_log(camera, tmp_path):
    environment = {"STATE": str(camera.state), "RUNTIME_DIRECTORY": str(tmp_path)}
    with camera("--preview", "--preview-address", "127.0.0.1:0", env=environment) as run:
        wait_until(lambda: "READY=1" in run.notices)
        address, token = (tmp_path / "preview-url").read_text().strip().split("?token=")
        assert run.stop() == 0
    assert address in run.log
    assert token not in run.log
    assert run.lines == []
