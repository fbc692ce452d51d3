"""Landmarks in video: follow each face from its last shape, and keep its id."""

import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import replace

from edge_shape.errors import InputError
from edge_shape.runtime.detection.finder import Finder
from edge_shape.runtime.face import Face
from edge_shape.runtime.gain import AutoGain
from edge_shape.runtime.inputs import checked_image
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.runtime.picture import Picture
from edge_shape.runtime.roi import Roi
from edge_shape.runtime.tracking.appearance import Appearance
from edge_shape.runtime.tracking.association import apart_from, have_neighbours, match
from edge_shape.runtime.tracking.changes import CutDetector
from edge_shape.runtime.tracking.following import Follower, Measured
from edge_shape.runtime.tracking.governor import Governor
from edge_shape.runtime.tracking.search import FaceSearch, ObjectSearch
from edge_shape.runtime.tracking.settings import TrackerSettings
from edge_shape.runtime.tracking.smoothing import Measurement, filtered
from edge_shape.runtime.tracking.track import Track

_USUAL_FRAME_SECONDS = 1 / 30
_CONTINUOUS_SECONDS = 0.15
"""After longer, the face at a track's predicted place may be someone else's."""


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
        if settings is None:
            # An object's finder has no look-alikes to learn from, and is the only gate.
            is_face = isinstance(finder, Finder)
            settings = (
                TrackerSettings() if is_face else TrackerSettings(min_score=0, instant_score=0)
            )
        options = {"smooth": smooth, "min_score": min_score, "max_age": max_age}
        given = {name: value for name, value in options.items() if value is not None}
        self.settings = settings = replace(settings, **given)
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
        self._now, self._frame = 0.0, 0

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
        elapsed = self._advance(image, float(seconds))
        if self._cuts.is_cut(image):
            for track in self._tracks:
                track.is_lost = track.is_before_cut = True
            found = self._search.everywhere(image)
            measured = self._associate(image, list(map(Measurement, found)), [])
        else:
            measured = self._measure(image, elapsed)
        faces = self._report(image, measured)
        self._governor.note(elapsed, time.perf_counter() - started, dropped)
        return faces

    @property
    def _is_mirrored(self) -> bool:
        """The network reads the mirror image in every other frame, unless faces also coast."""
        return self._frame % 2 == 1 and self._governor.effort.fit_every == 1

    def _advance(self, image: Picture, seconds: float) -> float:
        """Move the clock on, end the tracks that have expired, and return the time step."""
        if not math.isfinite(seconds):
            raise InputError(f"a frame's time must be a finite number of seconds, not {seconds}")
        # A bare stream may give every frame the same time, and nothing would then move or expire.
        elapsed = seconds - self._given or _USUAL_FRAME_SECONDS
        if image.shape[:2] != self._size or elapsed < 0:
            self._tracks, self._cuts, self._size = [], CutDetector(), image.shape[:2]
            self._now, elapsed = 0.0, _USUAL_FRAME_SECONDS
        self._given, self._now, self._frame = seconds, self._now + elapsed, self._frame + 1
        self._tracks = [
            track
            for track in self._tracks
            if not track.is_lost or (track.id and self._now - track.seen_at < self.settings.max_age)
        ]
        return elapsed

    def _measure(self, image: Picture, elapsed: float) -> Measured:
        """Follow the tracks, search for the rest, and match whatever is in doubt."""
        now, (slowdown, fit_every, _) = self._now, self._governor.effort
        predicted = {track: track.predicted(now) for track in self._tracks}
        due, coasting = [], []
        for track in self._tracks:
            is_turn = (self._frame + (track.id or 0)) % fit_every == 0
            if track.is_lost:
                is_recent = now - track.seen_at < self.settings.recovery_seconds + elapsed
                if is_turn and is_recent and not track.is_before_cut:
                    due.append(track)
            elif is_turn or not track.id or now - track.seen_at > _CONTINUOUS_SECONDS:
                due.append(track)
            else:
                coasting.append(predicted[track])
        # A tentative track has to convince the detector and the verifier again.
        starts = {track: predicted[track] for track in due if track.id}
        followed = self._follower.follow(image, starts, self._is_mirrored)
        rois = coasting + [measurement.detection.roi for measurement in followed.values()]
        lost = [predicted[track] for track in due if track not in followed]
        found = self._search.step(image, elapsed / slowdown, rois, lost)

        crowded = dict(zip(predicted, have_neighbours([*predicted.values()]), strict=True))
        settled, in_doubt = {}, list(map(Measurement, found))
        for track in due:
            is_continuous = not track.is_lost and now - track.seen_at <= _CONTINUOUS_SECONDS
            track.is_lost = True
            if track in followed and is_continuous and not crowded[track]:
                settled[track] = followed[track]
                track.move_to(image, followed[track].detection, now, is_alone=True)
            elif track in followed:
                in_doubt.append(followed[track])
        if not in_doubt:
            return settled
        return settled | self._associate(image, in_doubt, coasting + [it.roi for it in settled])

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
        crowded = have_neighbours([*rois, *taken])
        for index, measurement in enumerate(measurements):
            detection, track = measurement.detection, matches.get(index)
            if not (track and track.id) and detection.face.score < settings.min_score:
                continue
            if track is None:
                track = Track(detection, appearances[index], now)
                self._tracks.append(track)
            track.move_to(image, detection, now, is_alone=not crowded[index])
            is_sure = detection.face.score >= settings.instant_score and not measurement.sign
            if not track.id and (is_sure or now - track.started_at >= settings.tentative_seconds):
                track.id = next(self._ids)
            if track.id:
                measured[track] = measurement
        return measured

    def _report(self, image: Picture, measured: Measured) -> list[Face]:
        """Filter what was measured, with the landmarker's own points, and add what coasts."""
        effort = self._governor.effort
        if measured:
            if not self.economy:
                self._follower.add_twins(image, measured, self._now, self._is_mirrored)
            states = [track.filter for track in measured]
            measurements = self._follower.with_own_points(image, measured)
            ids, strength = [track.id for track in measured], self.settings.smooth
            faces = filtered(states, measurements, ids, self._now, strength, effort.fit_every == 1)
            for track, face in zip(measured, faces, strict=True):
                track.face = face
        shown = [track for track in self._tracks if track.id and not track.is_lost]
        shown.sort(key=lambda track: track.id or 0)
        return [track.face if track in measured else track.coasted(self._now) for track in shown]
