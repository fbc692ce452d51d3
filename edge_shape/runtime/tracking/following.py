"""Fit each tracked face where it is predicted to be, with one pass of the network."""

import cmath
import math

from edge_shape.runtime.detection.finder import Detection
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.runtime.picture import Picture
from edge_shape.runtime.roi import Roi
from edge_shape.runtime.tracking.smoothing import Measurement
from edge_shape.runtime.tracking.track import Track

Measured = dict[Track, Measurement]

_ALIGNED_GAP, _ALIGNED_ROLL, _MOST_REFITS = 0.12, math.radians(12), 2
"""A fit that ends further from its start, in sides or in roll, is done again from there."""
_SMALLEST_SIDE = 4
"""In pixels."""
_ALTERNATING_SECONDS = 0.08
"""Frames further apart differ too much to share the plain and mirrored passes between them."""


class Follower:
    """`recovery_score` is what it takes to pick a lost track up again."""

    def __init__(self, landmarker: Landmarker, recovery_score: float) -> None:
        self._landmarker, self._finder = landmarker, landmarker.finder
        self._recovery_score = recovery_score

    def follow(self, image: Picture, starts: dict[Track, Roi], mirrored: bool) -> Measured:
        """The fits of the tracks that are still in view."""
        followed: Measured = {}
        for _ in range(1 + _MOST_REFITS):
            if not starts:
                break
            fits, again = self._finder.follow(image, [*starts.values()], mirrored), {}
            for (track, start), fit in zip(starts.items(), fits, strict=True):
                is_sure = not track.is_lost or fit.face.score >= self._recovery_score
                if not (is_sure and self._is_in_view(fit, image)):
                    followed.pop(track, None)
                    continue
                followed[track] = Measurement(fit, -1 if mirrored else 1)
                if not _is_aligned(fit.roi, start):
                    again[track] = fit.roi
            starts = again
        return followed

    def add_twins(self, image: Picture, measured: Measured, seconds: float, mirrored: bool) -> None:
        """Run the other pass too where the bias between the two cannot be learned over time."""
        tracks = [
            track
            for track, (_, sign, _) in measured.items()
            if sign
            and (
                not track.filter.knows_bias or seconds - track.filter.seconds > _ALTERNATING_SECONDS
            )
        ]
        if not tracks:
            return
        twins = self._finder.follow(image, [track.roi for track in tracks], not mirrored)
        for track, twin in zip(tracks, twins, strict=True):
            if self._is_in_view(twin, image) and _is_aligned(twin.roi, track.roi):
                measured[track] = measured[track]._replace(twin=twin)

    def with_own_points(self, image: Picture, measured: Measured) -> list[Measurement]:
        """The same, with the points of a user's model where a bundled one did the following."""
        fits = [fit for each in measured.values() for fit in (each.detection, each.twin) if fit]
        faces = iter(self._landmarker.faces_of(image, fits))
        return [
            Measurement(
                Detection(next(faces), fit.roi), sign, twin and Detection(next(faces), twin.roi)
            )
            for fit, sign, twin in measured.values()
        ]

    def _is_in_view(self, detection: Detection, image: Picture) -> bool:
        (face, (centre, x_axis)), (height, width) = detection, image.shape[:2]
        is_inside = -0.5 <= centre.real < width and -0.5 <= centre.imag < height
        is_face = face.score >= self._finder.min_follow_score and abs(x_axis) >= _SMALLEST_SIDE
        return is_inside and is_face


def _is_aligned(roi: Roi, start: Roi) -> bool:
    roll = abs(cmath.phase(roi.x_axis / start.x_axis))
    return roll <= _ALIGNED_ROLL and roi.distance_to(start) <= _ALIGNED_GAP
