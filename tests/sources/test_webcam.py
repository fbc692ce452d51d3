"""No machine that runs the tests need have a camera, so OpenCV's capture is a stand-in."""

import shutil
import sys
import time

import cv2
import numpy as np
import pytest

from edge_shape.errors import SourceUnavailableError
from edge_shape.sources import usb
from edge_shape.sources.camera import CameraRequest
from edge_shape.sources.webcam import Webcam

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="device nodes are Linux's")


YUYV, MJPG = (cv2.VideoWriter.fourcc(*name) for name in ("YUYV", "MJPG"))
SIDES = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT


class FakeCapture:
    """Like a C920: 16:9 but for one size of still. It gives the nearest size, as drivers do."""

    is_busy = False

    def open(self, node, backend):
        self.node, self.asked = node, dict.fromkeys([cv2.CAP_PROP_POS_MSEC, *SIDES], 0)
        self.asked[cv2.CAP_PROP_FOURCC] = YUYV
        return not self.is_busy

    def set(self, key, value):
        self.asked[key] = value

    def get(self, key):
        sizes = [(640, 480), (640, 360), (1920, 1080)]
        sizes += [(2304, 1536)] * (self.asked[cv2.CAP_PROP_FOURCC] == YUYV)
        size = min(sizes, key=lambda it: cv2.norm(it, tuple(map(self.asked.get, SIDES))))
        return (self.asked | dict(zip(SIDES, size, strict=True)))[key]

    def read(self):
        width, height = map(self.get, SIDES)
        return True, np.full((height, width), int(self.node[-1]), np.uint8)

    def release(self):
        pass


@pytest.fixture
def plug(tmp_path, monkeypatch):
    """Replace what is plugged in. Each is a node's number, its product, port and pixel format."""
    monkeypatch.setattr(usb, "DEVICES", tmp_path / "dev")
    monkeypatch.setattr(usb, "NODES", tmp_path / "sys")
    monkeypatch.setattr(cv2, "VideoCapture", FakeCapture)

    def list_formats(device, request, question):
        if question[0]:
            raise OSError
        return question[:44] + device.read(4) + question[48:]

    monkeypatch.setattr(usb.fcntl, "ioctl", list_formats)

    def plug(*cameras):
        shutil.rmtree(tmp_path)
        (tmp_path / "dev").mkdir(parents=True)
        for number, product, port, pixel_format in map(str.split, cameras):
            interface = tmp_path / f"bus/{port}/{port}:1.{int(pixel_format == 'GREY')}"
            interface.mkdir(parents=True)
            (interface.parent / "idProduct").write_text(product.strip("-"))
            for index in (0, 1):  # The second node is for metadata.
                node = tmp_path / f"sys/video{int(number) + index}"
                node.mkdir(parents=True)
                (node / "device").symlink_to(interface)
                (node / "index").write_text(f"{index}\n")
                (tmp_path / "dev" / node.name).write_text(pixel_format)

    return plug


def node_of(camera):
    camera.open()
    return camera.read(1).image[0, 0]


@pytest.mark.parametrize(("height", "shape"), [(None, (360, 640)), (480, (480, 640))])
def test_the_default_size_has_the_sensors_shape(plug, height, shape):
    plug("0 only 1-1 YUYV")
    camera, before = Webcam(CameraRequest(height=height)), time.monotonic()
    camera.open()
    capture = camera.read(1)
    assert capture.image.shape == shape
    assert before <= capture.seconds <= time.monotonic()


@pytest.mark.parametrize(
    "cameras",
    [
        pytest.param(["0 - codec YUYV", "2 zebra 1-2 YUYV", "4 aardvark 1-1 MJPG"], id="a codec"),
        pytest.param(["2 same 1-1 YUYV", "4 same 1-2 YUYV"], id="twins"),
        pytest.param(["0 laptop 1-1 GREY", "2 laptop 1-1 MJPG", "4 mono 1-2 GREY"], id="infrared"),
    ],
)
def test_numbers_count_usb_cameras_and_not_nodes(plug, cameras):
    plug(*cameras)
    assert [node_of(Webcam(CameraRequest(index=index))) for index in (0, 1)] == [2, 4]


@pytest.mark.parametrize("by_path", [False, True])
@pytest.mark.parametrize(("other", "new_port"), [("bedroom", "1-3"), ("door", "1-1")])
def test_it_never_takes_the_camera_that_got_its_node(plug, tmp_path, by_path, other, new_port):
    plug("0 door 1-1 YUYV", f"2 {other} 1-2 YUYV")
    camera = Webcam(CameraRequest(), tmp_path / "dev/video0" if by_path else None)
    assert node_of(camera) == 0
    plug(f"0 {other} 1-2 YUYV")
    with pytest.raises(SourceUnavailableError, match="is not connected"):
        camera.open()
    plug(f"0 {other} 1-2 YUYV", f"4 door {new_port} YUYV")
    assert node_of(camera) == 4


def test_absent_and_busy_are_told_apart(plug, monkeypatch):
    camera = Webcam(CameraRequest())
    with pytest.raises(SourceUnavailableError, match="usb:0 is not connected"):
        camera.open()
    plug("0 only 1-1 YUYV")
    monkeypatch.setattr(FakeCapture, "is_busy", True)
    with pytest.raises(SourceUnavailableError, match="another program"):
        camera.open()
