import importlib
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest

from edge_shape.errors import ConfigError, SourceUnavailableError
from edge_shape.sources.camera import CameraRequest
from edge_shape.sources.picamera import PiCamera

USB = {"Model": "C920", "Id": "/base/scb/pcie@7d500000/pci@0,0/usb@0,0-1.3:1.0-046d:082d"}


@pytest.fixture
def fake(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).with_name("fake_picamera2"))
    yield importlib.import_module("picamera2")
    del sys.modules["picamera2"]


def module(model, port=1):
    return {"Model": model, "Id": f"/base/soc/i2c@{port}/{model}"}


def opened(**request):
    camera = PiCamera(CameraRequest(**request))
    camera.open()
    return closing(camera)


def count_descriptors():
    return len(list(Path("/dev/fd").iterdir()))


def caused_by(cause):
    error = RuntimeError("Camera __init__ sequence did not complete.")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("model", "request_", "mode", "depth", "size"),
    [
        ("ov5647", {}, (1296, 972), 10, (640, 480)),
        ("imx219", {}, (1640, 1232), 10, (640, 480)),
        ("imx708", {}, (2304, 1296), 10, (640, 360)),
        ("imx477", {}, (2028, 1520), 12, (640, 480)),
        ("imx219", {"fps": 60}, (1640, 1232), 8, (640, 480)),
        ("imx219", {"width": 1920}, (3280, 2464), 10, (1920, 1442)),
        ("imx708", {"width": 640, "height": 480}, (2304, 1296), 10, (640, 480)),
    ],
)
def test_sees_the_whole_sensor(fake, model, request_, mode, depth, size):
    fake.CAMERAS = [module(model)]
    with opened(**request_) as camera:
        assert camera.read(1).image.shape[:2] == size[::-1]
    configuration = fake.opened[0].camera_config
    assert configuration["sensor"] == {"output_size": mode, "bit_depth": depth}
    assert configuration["colour_space"] == "full range"
    assert configuration["main"]["format"] == "YUV420"
    assert ("AfMode" in configuration["controls"]) == (model == "imx708")


def test_keeps_the_view_and_says_so_when_the_rate_is_out_of_reach(fake, caplog):
    with opened(fps=120):
        assert fake.opened[0].camera_config["sensor"]["output_size"] == (1640, 1232)
    assert "at most 83.7 frames a second" in caplog.text


@pytest.mark.parametrize(("width", "shape"), [(700, (526, 700)), (333, (250, 332)), (32, (64, 64))])
def test_a_frame_is_a_copy_without_padding_at_the_size_granted(fake, width, shape):
    with opened(width=width) as camera:
        image = camera.read(1).image
    chroma = fake.scene(shape[0] // 2, shape[1] // 2) // 8
    np.testing.assert_array_equal(image.y, fake.scene(*shape))
    np.testing.assert_array_equal([image.u, image.v], [chroma + 100, chroma + 130])
    assert not image.limited


def test_a_slow_rate_does_not_wait_for_libcameras_first_frames(fake):
    with opened(fps=0.5) as camera:
        assert camera.read(3 / 0.5).image.shape == (480, 640, 3)


def test_modes_are_listed_once_and_with_no_buffers(fake):
    with opened() as camera:
        camera.close()
        camera.open()
    assert [device.listed_modes_with for device in fake.opened] == ["no buffers", None]


def test_a_tuning_file_is_in_force_before_the_cameras_are_listed(fake, tmp_path, monkeypatch):
    monkeypatch.setattr("edge_shape.sources.picamera.TUNING_FOLDERS", [tmp_path])
    monkeypatch.setenv("LIBCAMERA_RPI_TUNING_FILE", "")
    with pytest.raises(ConfigError, match=f"one of those in {tmp_path}/vc4"):
        opened(tuning="imx219_noir.json")
    (tmp_path / "vc4").mkdir()
    (tmp_path / "vc4/imx219_noir.json").touch()
    with opened(tuning="imx219_noir.json"):
        assert fake.opened[0].tuning == str(tmp_path / "vc4/imx219_noir.json")


def test_times_come_from_the_sensor_and_gaps_are_counted(fake):
    with opened(fps=50) as camera:
        before = time.monotonic()
        first = camera.read(1)
        time.sleep(0.1)
        second = camera.read(1)
    assert before < first.seconds < second.seconds < time.monotonic()
    assert first.skipped == 0
    assert second.skipped >= 4
    assert second.seconds - first.seconds == pytest.approx((second.skipped + 1) / 50)


def test_a_stalled_camera_times_out_and_comes_back(fake):
    with opened() as camera:
        fake.FAULT = "stalled"
        with pytest.raises(SourceUnavailableError, match=r"no frame.*cable"):
            camera.read(0.01)
        camera.close()
        fake.FAULT = None
        camera.open()
        assert camera.read(1).skipped == 0


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (caused_by(RuntimeError("Failed to acquire camera: Device or resource busy")), "is busy"),
        (PermissionError(13, "Permission denied", "/dev/dma_heap/linux,cma"), "adduser .* video"),
        (RuntimeError("Could not open any dmaHeap device"), "/dev/dma_heap"),
        (IndexError("list index out of range"), "did not start"),
    ],
)
def test_each_fault_is_named_and_leaks_no_descriptor(fake, fault, advice):
    fake.FAULT = fault
    camera, descriptors = PiCamera(CameraRequest()), count_descriptors()
    for _ in range(20):
        with pytest.raises(SourceUnavailableError, match=advice):
            camera.open()
        camera.close()
    assert count_descriptors() <= descriptors


@pytest.mark.parametrize(("cameras", "advice"), [([], "ribbon cable"), ([USB], "usb:0")])
def test_an_absent_module_is_not_replaced_by_a_webcam(fake, cameras, advice):
    fake.CAMERAS = cameras
    with pytest.raises(SourceUnavailableError, match=advice):
        opened()


def test_a_camera_that_appears_late_is_found(fake):
    fake.CAMERAS = []
    with closing(PiCamera(CameraRequest())) as camera:
        with pytest.raises(SourceUnavailableError):
            camera.open()
        fake.CAMERAS = [module("imx708")]
        with suppress(SourceUnavailableError):
            camera.open()
        camera.close()
        camera.open()
        assert camera.read(1) is not None


def test_stays_with_its_camera_when_the_numbers_shift(fake):
    both = fake.CAMERAS = [module("imx219", 1), module("imx708", 0)]
    with opened(index=0) as first, opened(index=1) as second:
        first.close()
        second.close()
        fake.CAMERAS = both[1:]
        with pytest.raises(SourceUnavailableError, match="not connected"):
            first.open()
        second.open()
        assert fake.opened[-1].info == both[1]


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("raise ValueError('numpy.dtype size changed')", "pip uninstall numpy"),
        ("import libcamera_that_is_missing", "apt install"),
    ],
)
def test_a_picamera2_that_cannot_load_names_the_fix(tmp_path, monkeypatch, source, advice):
    (tmp_path / "picamera2.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ConfigError, match=advice):
        PiCamera(CameraRequest())
