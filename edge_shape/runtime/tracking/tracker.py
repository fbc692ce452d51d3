"""Landmarks in video: follow each face from its last shape, and keep its id."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from edge_shape.errors import InputError
from edge_shape.runtime.detection.finder import Detection
from edge_shape.runtime.face import Face
from edge_shape.runtime.gain import AutoGain
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.inputs import checked_image
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.runtime.roi import Roi, centres_and_axes, nms_with_parts
from edge_shape.runtime.tracking.governor import Governor
from edge_shape.runtime.tracking.search import CutWatcher, Sweep
from edge_shape.runtime.tracking.settings import TrackerSettings
from edge_shape.runtime.tracking.track import Track, look_of

Seen = dict[Track, Detection]

_CHASE_SECONDS = 0.45
"""How long the detector looks round a lost face in every frame: until the sweep has seen it go."""
_USUAL_FRAME_SECONDS = 1 / 30
_LEAST_LOGIT_IN_VIDEO = 0.0
"""Stricter than for one picture, since a face gets many chances and so does a look-alike."""
# Distances in face sides.
_SAME_PLACE, _NEIGHBOURS, _REACH = 0.4, 1.1, 2.5
_SMALLEST_SIDE, _CLEAREST_SIDE = 4, 100
"""In pixels."""
_PROBATION_SECONDS, _DOUBT_AT_FIRST, _DOUBT_ON_PROBATION = 0.2, 1, 2.5
"""A look-alike that got a track on one lucky frame would otherwise keep it."""


class Tracker:
    """Follows the faces of one video. Give it the frames in order, from one thread at a time."""

    def __init__(
        self,
        landmarker: Landmarker | None = None,
        *,
        smooth: float = TrackerSettings.smooth,
        min_score: float | None = None,
        max_age: float = TrackerSettings.max_age,
    ) -> None:
        min_score = TrackerSettings.min_score if min_score is None else min_score
        self.settings = TrackerSettings(smooth=smooth, min_score=min_score, max_age=max_age)
        self._governor, self._gain = Governor(), AutoGain()
        self._landmarker = landmarker or Landmarker()
        self._smooth = bool(smooth)
        self._ids = itertools.count(1)
        self._tracks: list[Track] = []
        self._cuts = CutWatcher()
        self._sweep: Sweep
        self._size: tuple[int, ...] = ()
        self._given = self._seconds = -math.inf

    @property
    def economy(self) -> str | None:
        """What is being given up so that no frames are dropped, or None at full effort."""
        return self._governor.effort.description

    def update(self, frame: Array, seconds: float, *, dropped: int = 0) -> list[Face]:
        """The faces in a grey, BGR or BGRA frame, by id. `seconds` is on any monotonic clock."""
        image, seconds = checked_image(frame, self._gain)[:, :], float(seconds)
        if not math.isfinite(seconds):
            raise InputError(f"a frame's time must be a finite number of seconds, not {seconds}")
        is_cut = self._cuts.is_cut(image) or image.shape[:2] != self._size or seconds < self._given
        # A bare stream may give every frame the same time, and nothing would then move or expire.
        elapsed, self._given = seconds - self._given or _USUAL_FRAME_SECONDS, seconds
        seconds = 0 if is_cut else self._seconds + elapsed
        before, self._seconds, self._size = self._seconds, seconds, image.shape[:2]
        self._tracks = [
            track
            for track in ([] if is_cut else self._tracks)
            if track.seen_at == before or seconds - track.seen_at < self.settings.max_age
        ]
        if self._landmarker.info.kind == "object":
            return self._follow_object(image)
        if is_cut:
            self._sweep = Sweep(image)
            seen = self._assign(image, self._landmarker.finder.find(image, self._sweep.tiles), {})
        else:
            seen = self._follow(image, before)
        for track, detection in seen.items():
            is_new = seconds - track.started_at < _PROBATION_SECONDS
            if is_new and _doubt(detection) > _DOUBT_ON_PROBATION:
                self._tracks.remove(track)
        tracks = [track for track in self._tracks if track in seen]
        faces = self._landmarker.faces_of(image, [seen[track] for track in tracks])
        return [
            track.present(face, self._smooth) for track, face in zip(tracks, faces, strict=True)
        ]

    def _follow_object(self, image: Array) -> list[Face]:
        (face,) = self._landmarker.predict(image)
        roi = self._landmarker.model.roi_of(face)
        self._tracks = self._tracks or [Track(next(self._ids), image, roi, self._seconds)]
        self._tracks[0].move_to(image, Detection(face, roi), self._seconds, is_alone=False)
        return [self._tracks[0].present(face, self._smooth)]

    def _follow(self, image: Array, before: float) -> Seen:
        now = self._seconds
        expected = {track: track.expected(now) for track in self._tracks}
        visible = [track for track in self._tracks if track.seen_at == before]
        looks = self._landmarker.finder.look(image, [expected[track] for track in visible])
        followed = {
            track: seen
            for track, seen in zip(visible, looks, strict=True)
            if self._is_in_view(seen)
        }
        unsettled, settled = self._search(image, before, followed), {}
        for track, has_neighbour in zip(
            expected, _have_neighbours([*expected.values()]), strict=True
        ):
            if track in followed and has_neighbour:
                unsettled.append(followed[track])
            elif track in followed:
                settled[track] = followed[track]
                track.move_to(image, settled[track], now, is_alone=True)
        return settled | self._assign(image, unsettled, settled) if unsettled else settled

    def _search(self, image: Array, before: float, followed: Seen) -> list[Detection]:
        """Faces other than the followed ones, in the tiles that are due and round lost faces."""
        finder, now, proposals = self._landmarker.finder, self._seconds, []
        if due := self._sweep.due(image, now - before):
            proposals += finder.detector.propose(image, due, _LEAST_LOGIT_IN_VIDEO)
        for track in self._tracks:
            was_just_lost = track.seen_at == before or now - track.seen_at < _CHASE_SECONDS
            if track not in followed and was_just_lost:
                proposals += finder.detector.propose_near(image, track.expected(now), -0.8)
        if not proposals:
            return []
        others = _apart_from(followed, [roi for roi, _ in proposals], [1] * len(proposals))
        return finder.confirm(image, [proposals[index] for index in others])

    def _is_in_view(self, detection: Detection) -> bool:
        (face, (centre, x_axis)), (height, width) = detection, self._size
        is_inside = 0 <= centre.real < width and 0 <= centre.imag < height
        return is_inside and face.score >= 0.2 and abs(x_axis) >= _SMALLEST_SIDE

    def _assign(self, image: Array, detections: list[Detection], settled: Seen) -> Seen:
        """Give each distinct face to the track that is nearest and most like it, or a new one."""
        now, scores = self._seconds, [seen.face.score for seen in detections]
        kept = _apart_from(settled, [seen.roi for seen in detections], scores)
        free = [track for track in self._tracks if track not in settled]
        centres = np.array([track.roi.centre for track in free])
        costs = []
        for index in kept:
            roi = detections[index].roi
            look = look_of(image, roi)
            for near in np.argsort(np.abs(centres - roi.centre))[:4]:
                gap, alike = free[near].gap_to(roi, now), free[near].correlation(look)
                if gap < _SAME_PLACE + _REACH * max(alike, 0):
                    costs.append((gap - 3 * alike, index, near))
        seen: Seen = {}
        unclaimed = dict.fromkeys(kept)
        for _, index, near in sorted(costs):
            if index in unclaimed and free[near] not in seen:
                del unclaimed[index]
                seen[free[near]] = detections[index]
                free[near].move_to(image, detections[index], now, is_alone=False)
        # From left to right: by score, two sure faces would swap ids on another processor.
        for index in sorted(unclaimed, key=lambda index: detections[index].roi.centre.real):
            if (
                scores[index] >= self.settings.min_score
                and _doubt(detections[index]) < _DOUBT_AT_FIRST
            ):
                self._tracks.append(Track(next(self._ids), image, detections[index].roi, now))
                seen[self._tracks[-1]] = detections[index]
        return seen


def _doubt(detection: Detection) -> float:
    """The chance that this is no face, which counts for more the more pixels there are to go by."""
    return (1 - detection.face.score) * min(abs(detection.roi.x_axis), _CLEAREST_SIDE)


def _have_neighbours(rois: Sequence[Roi]) -> list[bool]:
    if len(rois) < 2:
        return [False] * len(rois)
    centres, x_axes = centres_and_axes(rois)
    reach = _NEIGHBOURS * np.maximum.outer(np.abs(x_axes), np.abs(x_axes))
    return list((np.abs(centres[:, None] - centres) < reach).sum(1) > 1)


def _apart_from(taken: Seen, rois: list[Roi], scores: Sequence[float]) -> list[int]:
    """The indices of the best square on each face that is not taken. Scores are at most 1."""
    first = [seen.roi for seen in taken.values()]
    kept = nms_with_parts(first + rois, [2] * len(first) + list(scores))
    return [index - len(first) for index in kept if index >= len(first)]
