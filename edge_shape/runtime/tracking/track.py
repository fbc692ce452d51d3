"""What is remembered of one person between frames."""

import math
from collections import deque
from dataclasses import replace

from edge_shape.runtime.detection.finder import Detection
from edge_shape.runtime.face import Face
from edge_shape.runtime.picture import Picture
from edge_shape.runtime.roi import Roi, as_complex, as_points
from edge_shape.runtime.tracking.appearance import Appearance
from edge_shape.runtime.tracking.flow import Template
from edge_shape.runtime.tracking.smoothing import FilterState

_VELOCITY_SECONDS, _CROWDED_SECONDS, _SPIN_MEMORY = 0.02, 0.4, 0.08
"""Time constants. The first is short, since a fit is drawn a little towards its start."""
_COAST_SECONDS, _SPIN_SECONDS = 1.0, 0.04
_STOP_PENALTY = 0.3
"""In sides. People stop behind things, but less often than they walk on."""
_REVIEW_SECONDS, _MOST_CREDIT = 0.1, 7
_LEEWAY_PER_SPREAD, _MOST_LEEWAY = 2.0, 0.5
_GALLERY_SECONDS, _GALLERY_SIZE, _GALLERY_SCORE = 0.5, 5, 0.8


class Track:
    """A constant-velocity model of an ROI, a gallery of recent looks, and the filters' state."""

    def __init__(self, detection: Detection, appearance: Appearance, seconds: float) -> None:
        self.id: int | None = None
        """None while it is tentative."""
        self.roi = detection.roi
        self.started_at = self.seen_at = seconds
        self.is_lost = False
        self.is_before_cut = False
        """Whether there has been a cut since it was seen."""
        self.credit, self.review_at = 0, seconds
        """How many reviews it can fail before it ends, and when the next is due."""
        self.filter = FilterState()
        self.face = detection.face
        """As reported after its last fit."""
        self.template: Template | None = None
        self._velocity = self._spin = 0j
        """A second's change in the ROI's centre, and relative change in its x axis."""
        self._gallery, self._noted_at = deque([appearance], _GALLERY_SIZE), seconds

    def predicted(self, seconds: float) -> Roi:
        (centre, x_axis), unseen = self.roi, seconds - self.seen_at
        shift = self._velocity * min(unseen, _COAST_SECONDS)
        # A head does not keep rolling or growing for long.
        return Roi(centre + shift, x_axis * (1 + self._spin * min(unseen, _SPIN_SECONDS)))

    def shifted(self, shift: complex) -> Face:
        """The face as last fitted, moved."""
        return replace(self.face, points=as_points(as_complex(self.face.points) + shift))

    def gap_to(self, roi: Roi, seconds: float) -> float:
        """In sides, from where the face is if it went on or else if it stopped."""
        return min(
            self.predicted(seconds).distance_to(roi), self.roi.distance_to(roi) + _STOP_PENALTY
        )

    def appearance_distance(self, appearance: Appearance) -> float:
        """To the nearest of its recent looks, and less if those vary."""
        spread = self._gallery[0].distance_to(self._gallery[-1])
        return min(map(appearance.distance_to, self._gallery)) / (
            1 + min(_LEEWAY_PER_SPREAD * spread, _MOST_LEEWAY)
        )

    def set_credit(self, credit: int, seconds: float) -> None:
        """Each review that it passes doubles the time to the next."""
        doublings = min(credit, _MOST_CREDIT) - 1 if credit > self.credit else 1
        self.credit = min(credit, _MOST_CREDIT)
        self.review_at = seconds + _REVIEW_SECONDS * 2**doublings

    def move_to(self, image: Picture, detection: Detection, seconds: float, is_alone: bool) -> None:
        """Near another face a fit is dragged about, so it then changes the memory slowly."""
        elapsed = seconds - self.seen_at
        if elapsed > 0:
            velocity = (detection.roi.centre - self.roi.centre) / elapsed
            gain = -math.expm1(-elapsed / (_VELOCITY_SECONDS if is_alone else _CROWDED_SECONDS))
            self._velocity += (velocity - self._velocity) * gain
            spin = (detection.roi.x_axis / self.roi.x_axis - 1) / elapsed
            self._spin += (spin - self._spin) * -math.expm1(-elapsed / _SPIN_MEMORY)
        self.roi, self.seen_at = detection.roi, seconds
        self.is_lost = self.is_before_cut = False
        self.template = None
        is_clear = is_alone and detection.face.score > _GALLERY_SCORE
        if is_clear and seconds - self._noted_at > _GALLERY_SECONDS:
            self._gallery.append(Appearance(image, detection))
            self._noted_at = seconds
