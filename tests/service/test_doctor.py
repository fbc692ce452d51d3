import os
import shutil
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from edge_shape.runtime.frame import Frame
from edge_shape.runtime.result import Result
from edge_shape.runtime.weights import Weights
from edge_shape.service import doctor, machine
from edge_shape.sinks.unix_socket import SocketSink

FAKE_PICAMERA2 = Path(__file__).parents[1] / "sources/fake_picamera2"


@pytest.fixture
def device(tmp_path, monkeypatch):
    """A folder that stands for a device with no camera and no service."""
    monkeypatch.setattr(doctor, "SERVICE_CONFIG", tmp_path / "config.toml")
    monkeypatch.setattr(doctor, "DEVICES", tmp_path)
    monkeypatch.setattr(doctor, "_HIDDEN_FROM_THE_SERVICE", [tmp_path / "home"])
    monkeypatch.setattr(doctor, "_service_can_read", lambda path: True)
    monkeypatch.setattr(machine, "BOARD", tmp_path / "board")
    monkeypatch.setattr("edge_shape.sources.usb.DEVICES", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    yield tmp_path
    sys.modules.pop("picamera2", None)


def findings(**options):
    return {topic: f"{status}: {text}" for topic, status, text in doctor.examine(**options)}


def install_service(device, active, process, status="", exit_code=0):
    facts = f"LoadState=loaded\nActiveState={active}\nMainPID={process}\nStatusText={status}"
    (device / "systemctl").write_text(f"#!/bin/sh\necho '{facts}\nExecMainStatus={exit_code}'")
    (device / "systemctl").chmod(0o755)
    (device / "config.toml").write_text('camera = true\nsocket = "out.sock"')


def test_the_self_test_needs_no_camera_and_fails_on_a_bad_config(cli, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text("camera = true")
    assert "finds its test face" in cli("doctor", "--self-test", "--config", config).stdout
    config.write_text("camera = true\nfsp = 10")
    result = cli("doctor", "--self-test", "--config", config, check=False)
    assert result.returncode == 1
    assert "unknown key 'fsp'" in result.stdout


@pytest.mark.parametrize("module", ["cv2", "onnxruntime"])
def test_a_broken_package_is_a_finding(cli, tmp_path, module):
    (tmp_path / f"{module}.py").write_text("raise OSError('libfoo.so: no such file')")
    broken = os.environ | {"PYTHONPATH": str(tmp_path)}
    result = cli("doctor", "--self-test", env=broken, check=False)
    assert result.returncode == 1
    assert "cannot load (libfoo.so: no such file): run" in result.stdout


def test_opens_the_camera(device, monkeypatch):
    monkeypatch.syspath_prepend(FAKE_PICAMERA2)
    found = findings()
    assert found["Camera"] == "ok: camera:0 gives 640x480 frames"
    assert not any(text.startswith("fault") for text in found.values())
    monkeypatch.setattr("picamera2.scene", lambda height, width: 0)
    assert "uncover its lens" in findings()["Camera"]


def test_a_pi_without_picamera2_or_a_camera(device):
    (device / "board").write_text("Raspberry Pi 4 Model B Rev 1.4\0")
    found = findings()
    assert found["System"].startswith("ok: Raspberry Pi 4 Model B Rev 1.4, ")
    assert "apt install --no-install-recommends python3-picamera2" in found["Packages"]
    assert found["Camera"].startswith("fault")


def test_a_32_bit_system(device, monkeypatch):
    monkeypatch.setattr(sys, "maxsize", 2**31 - 1)
    assert "64-bit Raspberry Pi OS" in next(doctor.examine()).text


def test_the_onnxruntime_that_crashes_a_pi_4(device, monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", lambda name: "1.21.0")
    found = findings(self_test=True)
    assert "pip install -U onnxruntime" in found["Packages"]
    assert found["Model"].startswith("skipped")


def test_a_model_that_is_damaged_or_hidden_from_the_service(device):
    (device / "home").mkdir()
    (device / "config.toml").write_text('camera = true\nmodel = "home/mine.onnx"')
    (device / "home/mine.onnx").write_bytes(Weights.named().landmarks.read_bytes())
    found = findings()
    assert "gives 68 points" in found["Model"]
    assert "the service cannot see" in found["Permissions"]
    (device / "home/mine.onnx").write_bytes(Weights.named().landmarks.read_bytes()[:1000])
    assert "is damaged" in findings()["Model"]


def test_weights_that_are_hidden_from_the_service(device):
    shutil.copytree(Weights.named().folder, device / "home/weights")
    (device / "config.toml").write_text('camera = true\nweights = "home/weights"')
    found = findings()
    assert "finds its test face" in found["Model"]
    assert "the service cannot see" in found["Permissions"]
    (device / "home/weights/landmarks.onnx").write_bytes(b"")
    assert findings()["Model"].startswith("fault")


@pytest.mark.parametrize(
    ("line", "mode", "is_exposed"),
    [
        ('camera = true\nmqtt_password = "hunter2"', 0o644, True),
        ('source = "rtsp://me:hunter2@127.0.0.1/x"', 0o644, True),
        ('camera = true\nmqtt_password = "hunter2"', 0o600, False),
        ('camera = true\n# mqtt_password = "hunter2"', 0o644, False),
    ],
)
def test_passwords_that_any_user_can_read(device, line, mode, is_exposed):
    (device / "config.toml").write_text(line)
    (device / "config.toml").chmod(mode)
    found = findings()
    assert ("chmod 600" in found["Permissions"]) == is_exposed
    assert "hunter2" not in str(found)


def test_a_camera_device_that_is_closed_to_the_user(device, monkeypatch):
    (device / "media0").touch(0o600)
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    assert "media0 is closed to you" in findings()["Permissions"]


def test_asks_the_running_service_and_leaves_its_camera_alone(device):
    install_service(device, "active", 812, "Reading camera:0")
    with SocketSink(device / "out.sock") as sink:
        done = threading.Event()

        def serve():
            while not done.wait(0.02):
                sink.write(Result(Frame(np.zeros((360, 640), np.uint8), "camera:0"), []))

        server = threading.Thread(target=serve)
        server.start()
        try:
            found = findings()
        finally:
            done.set()
            server.join()
    assert found["Service"] == "ok: running: Reading camera:0"
    assert found["Camera"] == "ok: the service has camera:0 at 640x360; faces in view: 0"


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        (("activating", 812, "camera:0 is busy; retrying"), "fault: running, but it has no frames"),
        (("active", 812, "camera:0 sent no frame; retrying"), "fault: running, but it has no"),
        (("failed", 0, "", 78), "fault: it ended with status 78: `journalctl"),
        (("inactive", 0), "skipped: stopped; run `sudo systemctl --no-block start"),
    ],
)
def test_a_service_in_trouble(device, state, expected):
    install_service(device, *state)
    assert findings()["Service"].startswith(expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [('mqtt = "http://hub"', "MQTT address"), ('output = "a.txt"', "cannot tell what to write")],
)
def test_an_output_that_run_would_refuse(device, line, message):
    (device / "config.toml").write_text(f"camera = true\n{line}")
    assert message in findings(self_test=True)["Outputs"]
