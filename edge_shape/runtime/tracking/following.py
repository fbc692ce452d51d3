"""Fit each tracked face where it is predicted to be, with one pass of the network."""

import cmath
import math
from collections.abc import Callable, Iterator

from edge_shape.runtime.detection.finder import Detection, Finder
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.runtime.picture import Picture
from edge_shape.runtime.roi import Roi
from edge_shape.runtime.tracking.smoothing import ALTERNATING_SECONDS, Measurement
from edge_shape.runtime.tracking.track import Track
from edge_shape.runtime.weights import LARGE_SIDE

Measured = dict[Track, Measurement]

_ALIGNED_GAP, _ALIGNED_ROLL, _MOST_REFITS = 0.06, math.radians(12), 2
"""A fit that ends further from its start, in sides or in roll, is done again from there."""
_SMALLEST_SIDE = 4
"""In pixels."""


class Follower:
    """`recovery_score` is what it takes to pick a lost track up again."""

    def __init__(self, landmarker: Landmarker, recovery_score: float) -> None:
        self._landmarker, self._finder = landmarker, landmarker.finder
        self._recovery_score = recovery_score

    def follow(self, image: Picture, starts: dict[Track, Roi], leeway: float) -> Measured:
        """The fits of the tracks that are still in view. Each track's passes alternate.

        With more `leeway` than 1, fewer are fitted again.
        """
        followed: Measured = {}
        for _ in range(1 + _MOST_REFITS):
            again = {}
            for track, fit, sign in self._fits(image, starts, lambda track: track.filter.next_sign):
                is_sure = not track.is_lost or fit.face.score >= self._recovery_score
                if not (is_sure and self._is_in_view(fit, image)):
                    followed.pop(track, None)
                    continue
                followed[track] = Measurement(fit, sign)
                if not _is_aligned(fit.roi, starts[track], leeway):
                    again[track] = fit.roi
            if not (starts := again):
                break
        return followed

    def review(self, image: Picture, followed: Measured, seconds: float, least: float) -> Measured:
        """Those that still have credit after the verifier has judged the ones that are due.

        The refiner alone would hold on to a look-alike that got a track on a lucky frame.
        """
        due = [track for track in followed if seconds >= track.review_at]
        if not due or not isinstance(self._finder, Finder):
            return followed
        scores = self._finder.rescore(image, [followed[track].detection for track in due])
        for track, score in zip(due, scores, strict=True):
            track.set_credit(track.credit + (1 if score >= least else -1), seconds)
        return {track: measurement for track, measurement in followed.items() if track.credit}

    def may_start(self, image: Picture, roi: Roi) -> bool:
        """A large look-alike, such as a printed skull, is one that the refiner has doubts of."""
        finder = self._finder
        if abs(roi.x_axis) < LARGE_SIDE or not isinstance(finder, Finder):
            return True
        ((face, _),) = finder.follow(image, [roi], mirrored=False)
        return face.score >= finder.calibration.min_large_score

    def add_twins(self, image: Picture, measured: Measured, elapsed: float) -> None:
        """Run the other pass too where the bias between the two cannot be learned over time."""
        starts = {
            track: track.roi
            for track, (_, sign, _) in measured.items()
            if sign and (elapsed > ALTERNATING_SECONDS or not track.filter.knows_bias)
        }
        for track, twin, _ in self._fits(image, starts, lambda track: -measured[track].sign):
            if self._is_in_view(twin, image) and twin.roi.distance_to(track.roi) < 2 * _ALIGNED_GAP:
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

    def _fits(
        self, image: Picture, starts: dict[Track, Roi], sign_of: Callable[[Track], int]
    ) -> Iterator[tuple[Track, Detection, int]]:
        for sign in (1, -1):
            if tracks := [track for track in starts if sign_of(track) == sign]:
                fits = self._finder.follow(image, [starts[track] for track in tracks], sign < 0)
                yield from zip(tracks, fits, [sign] * len(fits), strict=True)

    def _is_in_view(self, detection: Detection, image: Picture) -> bool:
        (face, (centre, x_axis)), (height, width) = detection, image.shape[:2]
        is_inside = -0.5 <= centre.real < width and -0.5 <= centre.imag < height
        is_face = face.score >= self._finder.min_follow_score and abs(x_axis) >= _SMALLEST_SIDE
        return is_inside and is_face


def _is_aligned(roi: Roi, start: Roi, leeway: float) -> bool:
    roll = abs(cmath.phase(roi.x_axis / start.x_axis))
    return roll <= _ALIGNED_ROLL and roi.distance_to(start) <= leeway * _ALIGNED_GAP
