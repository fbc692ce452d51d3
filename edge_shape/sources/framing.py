"""What is done to the frames of any source before they are searched."""

import math
from dataclasses import dataclass

import cv2

from edge_shape.runtime.picture import Picture, resized, transformed
from edge_shape.sources.orientation import Orientation

_ROTATIONS = {
    0: Orientation(),
    90: Orientation(transpose=True, flip_x=True),
    180: Orientation(flip_x=True, flip_y=True),
    270: Orientation(transpose=True, flip_y=True),
}
_JITTER_SECONDS = 0.015


@dataclass(frozen=True, kw_only=True)
class Framing:
    """Shrinks a picture to fit a size, then rotates it clockwise, then flips it."""

    width: int | None = None
    height: int | None = None
    rotate: int = 0
    flip: str = "none"

    def __call__(self, image: Picture) -> Picture:
        height, width = image.shape[:2]
        scale = min((self.width or width) / width, (self.height or height) / height)
        if scale < 1:
            size = max(round(width * scale), 1), max(round(height * scale), 1)
            image = resized(image, size, cv2.INTER_AREA)
        transpose, flip_x, flip_y = _ROTATIONS[self.rotate]
        flip_x ^= self.flip in ("horizontal", "both")
        flip_y ^= self.flip in ("vertical", "both")
        orientation = Orientation(transpose, flip_x, flip_y)
        return transformed(image, orientation.apply) if any(orientation) else image


class Pace:
    """Thins frames out to a frame rate. With None it takes them all."""

    def __init__(self, fps: float | None) -> None:
        self._interval = 1 / fps if fps else 0.0
        self._due = -math.inf

    def takes(self, seconds: float) -> bool:
        # The slack keeps a source that already has this rate whole, although its times jitter.
        slack = min(self._interval / 4, _JITTER_SECONDS)
        if self._interval and seconds < self._due - slack:
            return False
        is_late = seconds > self._due + self._interval
        self._due = (seconds if is_late else self._due) + self._interval
        return True
