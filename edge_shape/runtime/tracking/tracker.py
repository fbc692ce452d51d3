"""Landmarks in video: follow each face from its last shape, and keep its id."""

import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from edge_shape.errors import InputError
from edge_shape.runtime.detection.finder import Detection, Finder
from edge_shape.runtime.face import Face
from edge_shape.runtime.gain import AutoGain
from edge_shape.runtime.inputs import checked_image
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.runtime.picture import Picture
from edge_shape.runtime.roi import Roi
from edge_shape.runtime.tracking.appearance import Appearance
from edge_shape.runtime.tracking.association import apart_from, have_neighbours, is_contested, match
from edge_shape.runtime.tracking.changes import CutDetector
from edge_shape.runtime.tracking.flow import Template
from edge_shape.runtime.tracking.following import Follower, Measured
from edge_shape.runtime.tracking.governor import Governor
from edge_shape.runtime.tracking.search import FaceSearch, ObjectSearch
from edge_shape.runtime.tracking.settings import FOR_OBJECTS, USUAL_FRAME_SECONDS, TrackerSettings
from edge_shape.runtime.tracking.smoothing import ALTERNATING_SECONDS, Measurement, filtered
from edge_shape.runtime.tracking.track import Track

_CONTINUOUS_SECONDS = 0.15
"""After longer, the face at a track's predicted place may be someone else's."""
_SURE_CREDIT, _DOUBTFUL_CREDIT = 3, 2
_FORCED_RESIDUAL = 1.5
"""On a board that cannot keep up, only a face that has gone or been covered is fitted early."""


class Tracker:
    """Follows the faces of one video. Give it the frames in order, from one thread at a time.

    `smooth` is the strength of smoothing, `min_score` the probability that starts a track, and
    `max_age` the seconds for which a hidden person keeps their id. They override `settings`.
    """

    def __init__(
        self,
        landmarker: Landmarker | None = None,
        *,
        smooth: float | None = None,
        min_score: float | None = None,
        max_age: float | None = None,
        settings: TrackerSettings | None = None,
    ) -> None:
        landmarker = landmarker or Landmarker()
        finder = landmarker.finder
        usual = TrackerSettings() if isinstance(finder, Finder) else FOR_OBJECTS
        given: dict[str, Any] = {"smooth": smooth, "min_score": min_score, "max_age": max_age}
        given = {name: value for name, value in given.items() if value is not None}
        self.settings = settings = replace(settings or usual, **given)
        self._search = (
            FaceSearch(finder, settings)
            if isinstance(finder, Finder)
            else ObjectSearch(finder.find, settings)
        )
        self._follower = Follower(landmarker, settings.min_score)
        self._gain, self._governor, self._cuts = AutoGain(), Governor(), CutDetector()
        self._ids = itertools.count(1)
        self._tracks: list[Track] = []
        self._size: tuple[int, ...] = ()
        self._given = -math.inf
        self._now = self._elapsed = 0.0
        self._frame, self._fit_every = 0, 1

    @property
    def economy(self) -> str | None:
        """What is being given up so that no frames are dropped, or None at full effort."""
        return self._governor.effort.description

    def update(self, frame: Picture, seconds: float, *, dropped: int = 0) -> list[Face]:
        """The faces in a grey, BGR or BGRA frame, by id. `seconds` is on any monotonic clock.

        `dropped` is how many frames a live source has skipped so far. While it rises, the tracker
        does less in each frame.
        """
        started = time.perf_counter()
        image = checked_image(frame, self._gain)
        self._advance(image, float(seconds))
        shifts: dict[Track, complex] = {}
        if self._cuts.is_cut(image):
            for track in self._tracks:
                track.is_lost = track.is_before_cut = True
            found = self._search.everywhere(image)
            measured = self._associate(image, list(map(Measurement, found)), [])
        else:
            shifts = self._carry_over(image)
            measured = self._measure(image, shifts)
        self._filter(image, measured)
        faces = [track.face for track in measured]
        faces += [track.shifted(shift) for track, shift in shifts.items()]
        self._governor.note(self._elapsed, time.perf_counter() - started, dropped)
        return sorted(faces, key=lambda face: face.id or 0)

    def reset(self) -> None:
        """Forget every face. Whoever is seen next gets a new id."""
        self._tracks, self._cuts = [], CutDetector()

    def _advance(self, image: Picture, seconds: float) -> None:
        """Move the clock on, and end the tracks that have expired."""
        if not math.isfinite(seconds):
            raise InputError(f"a frame's time must be a finite number of seconds, not {seconds}")
        # A bare stream may give every frame the same time, and nothing would then move or expire.
        elapsed = seconds - self._given or USUAL_FRAME_SECONDS
        if image.shape[:2] != self._size or elapsed < 0:
            self._tracks, self._cuts, self._size = [], CutDetector(), image.shape[:2]
            self._now, elapsed = 0.0, USUAL_FRAME_SECONDS
        self._given, self._elapsed = seconds, elapsed
        self._now, self._frame = self._now + elapsed, self._frame + 1
        self._tracks = [
            track
            for track in self._tracks
            if not track.is_lost or (track.id and self._now - track.seen_at < self.settings.max_age)
        ]

    def _carry_over(self, image: Picture) -> dict[Track, complex]:
        """The shift of each face that can do without a fit in this frame."""
        is_forced = self._governor.effort.fit_every > 1
        tolerance = _FORCED_RESIDUAL if is_forced else self.settings.max_flow_residual
        shifts = {}
        for track in self._tracks:
            if track.template and not track.is_lost and not self._is_turn_of(track, self._frame):
                shift = track.template.shift_in(image, track.predicted(self._now), tolerance)
                if shift is not None:
                    shifts[track] = shift
        return shifts

    def _is_turn_of(self, track: Track, frame: int) -> bool:
        """Turns are staggered, so that all frames take about as long."""
        return (frame + (track.id or 0)) % self._fit_every == 0

    def _measure(self, image: Picture, shifts: dict[Track, complex]) -> Measured:
        """Follow the other tracks, search for new faces, and match whatever is in doubt."""
        now, slowdown = self._now, self._governor.effort.search_slowdown
        predicted = {track: track.predicted(now) for track in self._tracks}
        coasting = [predicted[track] for track in shifts]
        due = [track for track in self._tracks if track not in shifts and self._is_sought(track)]
        # A tentative track has to convince the detector and the verifier again.
        starts = {track: predicted[track] for track in due if track.id}
        followed = self._follower.follow(image, starts, leeway=2 if self.economy else 1)
        followed = self._follower.review(
            image, followed, now, min(self.settings.review_score, self.settings.min_score)
        )
        rois = coasting + [measurement.detection.roi for measurement in followed.values()]
        lost = [predicted[track] for track in due if track not in followed]
        found = self._search.step(image, self._elapsed / slowdown, rois, lost)

        crowded = dict(zip(predicted, have_neighbours([*predicted.values()]), strict=True))
        settled, in_doubt = {}, list(map(Measurement, found))
        for track in due:
            is_continuous = not track.is_lost and self._elapsed <= _CONTINUOUS_SECONDS
            track.is_lost = True
            if track in followed and is_continuous and not crowded[track]:
                settled[track] = followed[track]
                track.move_to(image, followed[track].detection, now, is_alone=True)
            elif track in followed:
                in_doubt.append(followed[track])
        if not in_doubt:
            return settled
        return settled | self._associate(image, in_doubt, coasting + [it.roi for it in settled])

    def _is_sought(self, track: Track) -> bool:
        if not track.is_lost:
            return True
        if track.is_before_cut or not track.credit:
            return False
        is_recent = self._now - track.seen_at < self.settings.recovery_seconds + self._elapsed
        return is_recent and self._is_turn_of(track, self._frame)

    def _associate(
        self, image: Picture, measurements: Sequence[Measurement], taken: Sequence[Roi]
    ) -> Measured:
        """Give each separate face to a lost track, or else to a new one."""
        now, settings = self._now, self.settings
        rois = [measurement.detection.roi for measurement in measurements]
        scores = [measurement.detection.face.score for measurement in measurements]
        # From left to right: by score, two sure faces would swap ids on another processor.
        kept = sorted(apart_from(taken, rois, scores), key=lambda index: rois[index].centre.real)
        measurements, rois = [measurements[i] for i in kept], [rois[i] for i in kept]
        appearances = [Appearance(image, measurement.detection) for measurement in measurements]
        lost = [track for track in self._tracks if track.is_lost]
        matches, measured = match(lost, rois, appearances, now, settings), {}
        missing, crowded = {*lost} - {*matches.values()}, have_neighbours([*rois, *taken])
        for index, measurement in enumerate(measurements):
            (detection, sign, _), track = measurement, matches.get(index)
            if not (track and track.credit) and not self._may_start(image, detection):
                continue
            if track is None:
                track = Track(detection, appearances[index], now)
                self._tracks.append(track)
            track.move_to(image, detection, now, is_alone=not crowded[index])
            # A follower's score is one network's, which is never enough alone.
            is_sure = detection.face.score >= settings.instant_score and not sign
            if not track.id:
                wait = 0 if is_sure else settings.tentative_seconds
                if is_contested(missing, detection.roi, appearances[index], now, settings):
                    wait = settings.contested_seconds
                # Where frames are rare, waiting for the next would break the half-second promise.
                if now - track.started_at < wait and self._elapsed < settings.search_seconds:
                    continue
                track.id = next(self._ids)
            if not track.credit:
                track.set_credit(_SURE_CREDIT if is_sure else _DOUBTFUL_CREDIT, now)
            measured[track] = measurement
        return measured

    def _may_start(self, image: Picture, detection: Detection) -> bool:
        is_likely = detection.face.score >= self.settings.min_score
        return is_likely and self._follower.may_start(image, detection.roi)

    def _filter(self, image: Picture, measured: Measured) -> None:
        """Give each measured track its face, and a template if it may skip the next fit."""
        is_crowd = sum(not track.is_lost for track in self._tracks) >= self.settings.crowd
        is_quick = 2 * self._elapsed <= ALTERNATING_SECONDS
        self._fit_every = max(self._governor.effort.fit_every, 1 + (is_crowd and is_quick))
        if not measured:
            return
        if not self.economy:
            self._follower.add_twins(image, measured, self._elapsed)
        faces = filtered(
            [track.filter for track in measured],
            self._follower.with_own_points(image, measured),
            [track.id for track in measured],
            self._now,
            self.settings.smooth,
        )
        for track, face in zip(measured, faces, strict=True):
            track.face = face
            if not self._is_turn_of(track, self._frame + 1):
                track.template = Template(image, track.roi)
