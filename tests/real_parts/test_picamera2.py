"""The real picamera2 and libcamera, on the virtual camera, through the real command."""

import json
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

pytestmark = pytest.mark.real_parts

COMMAND = "python3", "-c", "import shims, edge_shape.__main__"
CAMERAS = "usr/share/libcamera/pipeline/virtual/virtual.yaml"
VIRTUAL_CAMERA = """
"Virtual0":
  model: virtual
  frames: {path: /scene.jpg}
  supported_formats: [{width: 640, height: 480, frame_rates: [30, 30]}]
"""


@pytest.fixture(scope="module")
def scene(astronaut):
    return cv2.resize(astronaut[:384], (640, 480))


@pytest.fixture(scope="module")
def system(make_root, installed_wheel, scene):
    # The shims start libcamera before the command can silence it.
    root = make_root("camera", PYTHONPATH="/app:/site:/shims", LIBCAMERA_LOG_LEVELS="*:FATAL")
    shutil.copytree(installed_wheel, root.changes / "app")
    shutil.copytree(Path(__file__).with_name("virtual_camera"), root.changes / "shims")
    cv2.imwrite(str(root.changes / "scene.jpg"), scene)
    return root


@pytest.fixture
def root(system):
    system.write(CAMERAS, VIRTUAL_CAMERA)
    return system


def run_script(root, source):
    root.write("script.py", source)
    return root.run("python3", "/script.py").stdout


def test_gives_the_landmarks_of_the_picture_and_stops_cleanly(root, scene, landmarker):
    printed = run_script(
        root,
        f"""
import subprocess, sys
run = subprocess.Popen({[*COMMAND, "run", "--camera"]}, stdout=subprocess.PIPE, bufsize=0)
lines = [run.stdout.readline() for _ in range(10)]
run.terminate()
sys.stdout.buffer.writelines([*lines, run.stdout.read()])
sys.exit(run.wait())
""",
    )
    records = [json.loads(line) for line in printed.splitlines()]
    last = records[-1]
    assert (last["source"], last["width"], last["height"]) == ("camera:0", 640, 480)
    assert (np.diff([record["time"] for record in records]) > 0).all()
    (expected,), (face,) = landmarker.predict(scene), last["faces"]
    assert np.linalg.norm(face["points"] - expected.points, axis=1).mean() < 3


def test_a_loose_cable_is_reported_and_the_run_goes_on_when_it_is_mended(root):
    printed = run_script(
        root,
        f"""
import pathlib, subprocess
command = {[*COMMAND, "run", "--camera"]}
run = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
next_message = lambda: next(line for line in run.stdout if not line.startswith("{{"))
run.stdout.readline()
pathlib.Path("/loose-cable").touch()
print(next_message(), end="")
pathlib.Path("/loose-cable").unlink()
print(next_message(), end="")
print(run.stdout.readline(), end="")
""",
    )
    away, back, record = printed.splitlines()
    assert "ribbon cable; retrying" in away
    assert "is sending frames" in back
    assert json.loads(record)["faces"]


def test_a_busy_camera_is_named_and_no_retry_leaks_a_descriptor(root):
    printed = run_script(
        root,
        """
import contextlib, os, shims
from edge_shape.sources.picamera import CameraRequest, PiCamera, SourceUnavailableError
camera = PiCamera(CameraRequest())
for _ in range(4):
    with shims.real.Picamera2():
        try:
            camera.open()
        except SourceUnavailableError as error:
            camera.close()
            print(error)
    camera.open()
    camera.read(30)
    print(len(os.listdir("/proc/self/fd")))
    camera.close()
""",
    ).splitlines()
    assert len(printed) == 8
    assert all("camera:0 is busy" in line for line in printed[::2])
    assert len(set(printed[1::2])) == 1


def test_an_absent_camera_is_waited_for(root):
    root.write(CAMERAS, "{}")
    with root.start(*COMMAND, "run", "--camera", stderr=subprocess.PIPE) as run:
        message = run.stderr.readline()
        is_running = run.poll() is None
        run.kill()
    assert "camera:0 is not connected" in message
    assert is_running


def test_the_colours_are_the_scenes_and_a_slow_rate_gives_frames(root, scene):
    printed = run_script(
        root,
        """
import shims
from edge_shape.sources.picamera import CameraRequest, PiCamera
camera = PiCamera(CameraRequest(fps=0.5))
camera.open()
print(*camera.read(30).image[400:440, 100:140].mean((0, 1)))
camera.close()
""",
    )
    np.testing.assert_allclose(
        np.array(printed.split(), float), scene[400:440, 100:140].mean((0, 1)), atol=8
    )


def test_doctor_opens_it(root):
    assert "camera:0 gives 640x480 frames" in root.run(*COMMAND, "doctor").stdout
