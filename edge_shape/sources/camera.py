"""What every camera and stream provides."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from edge_shape.runtime.picture import Picture

TICK_SECONDS = 0.1
"""The longest that the loop waits for a frame before it is handed `Waiting`."""


@dataclass(frozen=True, kw_only=True)
class CameraRequest:
    """What to ask a camera for. It delivers the nearest that it can."""

    index: int = 0
    width: int = 640
    height: int | None = None
    """None keeps the sensor's own aspect ratio."""
    fps: float = 30.0
    tuning: str | None = None
    """A camera module's tuning file: a path, or the name of one that libcamera ships."""


class Capture(NamedTuple):
    image: Picture
    """In memory that the camera will not write to again."""
    seconds: float
    """When it was taken, on `time.monotonic`'s clock."""
    skipped: int = 0
    """How many frames the camera itself dropped since the last capture."""


class Waiting(NamedTuple):
    """No frame for a moment. It lets the loop feed its watchdog and notice signals."""

    reason: str | None = None
    """Why the source is away, if it is."""


class Camera(Protocol):
    """One thread opens it, reads until something fails, closes it and later opens it again."""

    name: str
    """For output lines and messages, so it holds no password."""

    def open(self) -> None:
        """Raise SourceUnavailableError if it is absent or busy; any other error ends the run."""

    def read(self, timeout: float) -> Capture:
        """The next frame. Raise SourceUnavailableError if none comes within `timeout` seconds.

        EOFError means that there will never be another.
        """

    def close(self) -> None:
        """Let go of the device. It is called after a failed `open` too, and may be repeated."""
