"""Look for the faces that a run cannot see: rotated ones, and those outside its region."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from threading import Lock
from typing import NamedTuple

import numpy as np

from edge_shape.runtime.face import Box, Face
from edge_shape.runtime.frame import Frame
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.landmarker import Landmarker

_LEAST_PAUSE_SECONDS = 1.0
_CPU_SHARE = 0.1
_MEMORY_SECONDS = 60.0
"""Whoever stood in view needs time to walk back to the page."""
# Chosen on WIDER's, 300-W's and the rooms' training pictures. A face seen the wrong way up is
# sometimes found too, but with a lower score, which the power all but silences.
_SCORE_POWER = 4
_LEAST_VOTES, _LEAST_LEAD = 0.7, 2.0


class Survey(NamedTuple):
    correction: int | None = None
    """Degrees clockwise that would set the faces upright, or None if nothing tells."""
    outside: int = 0
    """How many faces lie outside the region."""


def survey(landmarker: Landmarker, image: Array, region: Box | None = None) -> Survey:
    """Search a whole picture in each of its four orientations."""
    found = [landmarker.predict(_rotated(image, quarters)) for quarters in range(4)]
    outside = sum(not _holds(region, face) for face in found[0]) if region else 0
    votes = np.sum([np.roll(_votes(faces), quarters) for quarters, faces in enumerate(found)], 0)
    best, runner_up = np.argsort(-votes)[:2].tolist()
    if votes[best] < max(_LEAST_VOTES, _LEAST_LEAD * votes[runner_up]):
        return Survey(None, outside)
    # A face is still one in a mirror, and furniture that passes for one seldom is.
    if best and _votes(landmarker.predict(_rotated(image, best)[:, ::-1]))[0] < _LEAST_VOTES:
        return Survey(None, outside)
    return Survey(90 * best, outside)


class Surveyor:
    """Surveys a frame now and then, on a thread of its own, for as long as it is asked."""

    def __init__(self, landmarker: Landmarker, region: Box | None) -> None:
        self._landmarker, self._region = landmarker, region
        self._pool = ThreadPoolExecutor(1, "survey")
        self._lock = Lock()
        self._job: Future[None] | None = None
        self._begun: tuple[str, int, bool] | None = None
        self._due = self._confirmed_at = 0.0
        self._source: str | None = None
        self._previous = self._believed = Survey()

    def latest(self, frame: Frame, *, is_still: bool) -> Survey:
        """What is known of this frame's source so far. It never waits for a search."""
        with self._lock:
            is_idle = self._job is None or self._job.done()
            is_new = self._begun != (frame.source, frame.index, is_still)
            if is_idle and is_new and time.monotonic() >= self._due:
                self._begun = frame.source, frame.index, is_still
                with suppress(RuntimeError):  # closed meanwhile
                    self._job = self._pool.submit(self._look, frame, is_still)
            return self._believed if self._source == frame.source else Survey()

    def close(self) -> None:
        self._pool.shutdown()

    def _look(self, frame: Frame, is_still: bool) -> None:
        started = time.thread_time()
        seen = survey(self._landmarker, frame.image[:, :], self._region)
        now = time.monotonic()
        pause = (time.thread_time() - started) * (1 / _CPU_SHARE - 1)
        with self._lock:
            if self._source != frame.source:
                self._source, self._previous, self._believed = frame.source, Survey(), Survey()
            correction = self._believed.correction
            # In moving pictures, one odd frame must not tell anybody to rotate the camera.
            is_confirmed = is_still or seen.correction in (0, self._previous.correction)
            if seen.correction is not None and is_confirmed:
                correction, self._confirmed_at = seen.correction, now
            elif now - self._confirmed_at > _MEMORY_SECONDS:
                correction = None
            self._previous, self._believed = seen, Survey(correction, seen.outside)
            self._due = now + max(pause, _LEAST_PAUSE_SECONDS)


def _rotated(image: Array, quarters: int) -> Array:
    return np.ascontiguousarray(np.rot90(image, -quarters))


def _votes(faces: Sequence[Face]) -> Array:
    """(4,): the evidence for 0 to 3 more clockwise quarter turns."""
    votes = np.zeros(4)
    for face in faces:
        votes[round(-face.pose.roll / 90) % 4 if face.pose else 0] += face.score**_SCORE_POWER
    return votes


def _holds(region: Box, face: Face) -> bool:
    (left, top, width, height), (x, y) = region, face.points.mean(0)
    return bool(left <= x < left + width and top <= y < top + height)
