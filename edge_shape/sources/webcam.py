"""A USB or built-in camera, read through OpenCV."""

import math
import os
import sys
import time
from pathlib import Path

import cv2

from edge_shape.errors import SourceUnavailableError
from edge_shape.sources.camera import CameraRequest, Capture
from edge_shape.sources.usb import UsbNode, usb_cameras, usb_nodes

_IS_LINUX = sys.platform == "linux"
_HUGE = 16384
_SIDES = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT


class Webcam:
    """A `Camera`: the one at `device`, or else the one that `request.index` counts to."""

    def __init__(self, request: CameraRequest, device: Path | None = None) -> None:
        self.name = str(device or f"usb:{request.index}")
        self._request = request
        self._device = device
        self._pinned: UsbNode | None = None
        self._has_twin = False
        self._capture = cv2.VideoCapture()

    def open(self) -> None:
        if _IS_LINUX:
            is_open = self._capture.open(str(self._find().resolve()), cv2.CAP_V4L2)
        else:
            is_open = self._capture.open(self._request.index)
        if not is_open:
            raise SourceUnavailableError(
                f"{self.name} did not open: another program may hold it, or it is not a camera"
            )
        request, height = self._request, self._request.height
        uncompressed = self._capture.get(cv2.CAP_PROP_FOURCC)
        self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        if height is None:
            # Drivers answer with their nearest size, and the largest for video has the whole view.
            # Uncompressed, a C920 also has a size for stills, in a shape that its video has not.
            full_width, full_height = self._ask_for(_HUGE, _HUGE)
            height = round(request.width * full_height / max(full_width, 1))
        # Uncompressed frames need no decoding, but larger ones do not fit through USB 2.
        if request.width <= 640:
            self._capture.set(cv2.CAP_PROP_FOURCC, uncompressed)
        self._ask_for(request.width, height)
        self._capture.set(cv2.CAP_PROP_FPS, math.ceil(request.fps))

    def read(self, timeout: float) -> Capture:
        # OpenCV's only way to limit this wait. It is read once, at the first frame.
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(math.ceil(timeout)))
        is_read, image = self._capture.read()
        if not is_read:
            raise SourceUnavailableError(
                f"{self.name} sent no frame: it is unplugged, or another program holds it"
            )
        now, stamp = time.monotonic(), self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        # Most Linux drivers stamp a frame on the monotonic clock; others count from anywhere.
        return Capture(image, stamp if 0 <= now - stamp < 1 else now)

    def close(self) -> None:
        self._capture.release()

    def _ask_for(self, width: int, height: int) -> tuple[int, int]:
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
        width, height = (int(self._capture.get(side)) for side in _SIDES)
        return width, height

    def _find(self) -> Path:
        device = self._locate()
        if device is None or not device.exists():
            raise SourceUnavailableError(
                f"{self.name} is not connected: plug it in, or choose another with --camera-id"
            )
        if not os.access(device, os.R_OK | os.W_OK):
            raise SourceUnavailableError(
                f"{self.name} may not be opened: run `sudo adduser $USER video` and log in again"
            )
        return device

    def _locate(self) -> Path | None:
        """/dev/videoN shift, so a camera is known by its product and, among twins, by its port."""
        nodes = usb_nodes()
        if self._pinned is None and self._device is None:
            self._pinned = next(iter(usb_cameras()[self._request.index :]), None)
        elif self._pinned is None and self._device:
            self._pinned = next((it for it in nodes if it.path == self._device.resolve()), None)
        if (pinned := self._pinned) is None:
            return self._device
        alike = [
            it for it in nodes if (it.product, it.interface) == (pinned.product, pinned.interface)
        ]
        self._has_twin |= len(alike) > 1
        self._pinned = next(
            (it for it in alike if it.port == pinned.port or not self._has_twin), pinned
        )
        return self._pinned.path if self._pinned in alike else None
