"""Keep a camera or stream running, and hand over its newest frame."""

import importlib.util
import itertools
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from edge_shape.errors import SourceUnavailableError
from edge_shape.runtime.frame import Frame
from edge_shape.sources.camera import TICK_SECONDS, Camera, CameraRequest, Capture, Waiting
from edge_shape.sources.framing import Pace
from edge_shape.sources.picamera import PiCamera
from edge_shape.sources.webcam import Webcam

READ_SECONDS = 5.0
"""A source that sends nothing for this long is opened again."""
RETRY_SECONDS = (0.5, 1.0, 2.0, 2.0, 5.0)
STUCK_SECONDS = 120.0
"""Far past every time limit: a driver that takes this long needs a new process."""
_CLOSE_SECONDS = 0.2


def choose_camera(
    camera_id: str,
    size: tuple[int, int | None] | None = None,
    fps: float | None = None,
    tuning: str | None = None,
) -> Camera:
    """The camera that `N`, `usb:N` or a device's path names. What is plugged in plays no part."""
    number = camera_id.removeprefix("usb:")
    index = int(number) if number.isdecimal() else 0
    width, height = size or (CameraRequest.width, None)
    fps = fps or CameraRequest.fps
    request = CameraRequest(index=index, width=width, height=height, fps=fps, tuning=tuning)
    if not number.isdecimal():
        return Webcam(request, Path(camera_id))
    # Found counts, even if it then fails to load: a fault is no reason to use another camera.
    is_module = number == camera_id and importlib.util.find_spec("picamera2")
    return PiCamera(request) if is_module else Webcam(request)


class LiveSource:
    """A context manager. A thread reads without pause, so that no backlog can build up."""

    def __init__(self, camera: Camera, fps: float | None = None) -> None:
        self._camera = camera
        self._pace = Pace(fps)
        self._timeout = max(READ_SECONDS, 3 / fps if fps else 0)
        self._changed = threading.Condition()
        self._newest: Capture | None = None
        self._dropped = 0
        self._reason: str | None = None
        self._ending: Exception | None = None
        self._heard_at = time.monotonic()
        self._closing = threading.Event()
        self._reader = threading.Thread(target=self._keep_reading, name="camera", daemon=True)

    def __enter__(self) -> Self:
        self._reader.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._reader.join(_CLOSE_SECONDS)

    def __iter__(self) -> Iterator[Frame | Waiting]:
        indices = itertools.count()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._newest or self._ending, TICK_SECONDS)
                capture, self._newest = self._newest, None
                dropped, ending = self._dropped, self._ending
            if capture:
                # Only this stamp comes from the wall clock, so a jump of that disturbs nothing.
                utc = time.time() - (time.monotonic() - capture.seconds)
                name = self._camera.name
                yield Frame(capture.image, name, next(indices), capture.seconds, utc, dropped)
            elif isinstance(ending, EOFError):
                return
            elif ending:
                raise ending
            elif time.monotonic() - self._heard_at > STUCK_SECONDS + self._timeout:
                raise SourceUnavailableError(f"{self._camera.name} is stuck inside its driver")
            else:
                yield Waiting(self._reason)

    def _keep_reading(self) -> None:
        failures = 0
        try:
            while not self._closing.is_set():
                try:
                    self._camera.open()
                    while not self._closing.is_set():
                        self._offer(self._camera.read(self._timeout))
                        failures = 0
                except SourceUnavailableError as error:
                    self._reason, self._heard_at = str(error), time.monotonic()
                finally:
                    self._camera.close()
                self._closing.wait(RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)])
                failures += 1
        except Exception as error:
            with self._changed:
                self._ending = error
                self._changed.notify()

    def _offer(self, capture: Capture) -> None:
        self._reason, self._heard_at = None, time.monotonic()
        with self._changed:
            self._dropped += capture.skipped
            if self._pace.takes(capture.seconds):
                self._dropped += self._newest is not None
                self._newest = capture
                self._changed.notify()
