"""What is remembered of one person between frames."""

import math

from edge_shape.runtime.detection.finder import Detection
from edge_shape.runtime.face import Face
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.patches import cut_patch
from edge_shape.runtime.roi import Roi
from edge_shape.runtime.tracking.search import correlation
from edge_shape.runtime.tracking.smoothing import Smoother

_VELOCITY_SECONDS, _COAST_SECONDS = 0.1, 1.0
_LOOK_SECONDS = 0.3
"""How often a person's look is noted."""


def look_of(image: Array, roi: Roi) -> Array:
    """A thumbnail of a head, with its hair, which tells people apart at any size."""
    return cut_patch(image, roi.affine, 16, 1.5)


class Track:
    def __init__(self, number: int, image: Array, roi: Roi, seconds: float) -> None:
        self.id = number
        self.roi = roi
        self.started_at = self.seen_at = seconds
        self._velocity = 0j
        self._look, self._looked_at = look_of(image, roi), seconds
        self._smoother: Smoother | None = None

    def expected(self, seconds: float) -> Roi:
        """Where the face is now if it kept its speed."""
        elapsed = min(seconds - self.seen_at, _COAST_SECONDS)
        return Roi(self.roi.centre + self._velocity * elapsed, self.roi.x_axis)

    def gap_to(self, roi: Roi, seconds: float) -> float:
        """In sides, from where the face is if it went on or else if it stopped."""
        return min(self.expected(seconds).gap_to(roi), self.roi.gap_to(roi) + 0.3)

    def correlation(self, look: Array) -> float:
        return correlation(self._look, look)

    def move_to(self, image: Array, detection: Detection, seconds: float, is_alone: bool) -> None:
        """Near another face a fit is dragged about, so it then changes the memory slowly."""
        elapsed = seconds - self.seen_at
        if elapsed > 0:
            velocity = (detection.roi.centre - self.roi.centre) / elapsed
            gain = -math.expm1(-elapsed / (_VELOCITY_SECONDS * (1 if is_alone else 4)))
            self._velocity += (velocity - self._velocity) * gain
        self.roi, self.seen_at = detection.roi, seconds
        if is_alone and detection.face.score > 0.9 and seconds - self._looked_at > _LOOK_SECONDS:
            self._look, self._looked_at = look_of(image, self.roi), seconds

    def present(self, face: Face, smooth: bool) -> Face:
        """The face just seen, with this track's id."""
        points, pose = face.points, face.pose
        if self._smoother:
            points, pose = self._smoother.smooth(face, self.roi, self.seen_at)
        elif smooth:
            self._smoother = Smoother(face, self.roi, self.seen_at)
        return Face(points, face.errors, face.score, pose, self.id)
