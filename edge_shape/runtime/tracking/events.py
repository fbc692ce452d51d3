"""From tracked faces to visits: who came and left, where, and for how long they looked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edge_shape.runtime.face import Box, Face
from edge_shape.runtime.geometry import box_around
from edge_shape.runtime.result import Counts, Event
from edge_shape.runtime.signals import is_facing
from edge_shape.runtime.tracking.gestures import GestureDetector
from edge_shape.runtime.tracking.settings import USUAL_FRAME_SECONDS

_ENTER_SECONDS = 0.4
"""How long a face must have been seen, in all, to enter. False detections seldom last so long."""
_OUTSIDE_SECONDS = 0.5
"""A person who is seen outside a zone has left it after this time."""
_ZONE_MARGIN = 0.5
"""In face widths: how far outside that is, so that standing on the edge is one visit."""
_FACING_SECONDS = {False: 0.3, True: 1.0}
"""Debounce of the facing count: how long a person must look, or look away, to change it."""
_FLICKER_SECONDS = 2.0
"""A face that goes unseen for longer has turned away, though a long `max_age` keeps its visit."""


@dataclass(slots=True)
class _Stay:
    """One person's time in one zone, or in the whole view."""

    first_seen: float
    last_seen: float
    seen_seconds: float = 0.0
    facing_seconds: float = 0.0
    has_entered: bool = False


class _Visit:
    def __init__(self, number: int) -> None:
        self.id = number
        self.stays: dict[str | None, _Stay] = {}
        """By zone. The whole view is None, and comes first."""
        self.is_facing = False
        self._contrary_seconds = 0.0
        self._gestures = GestureDetector()

    def see(
        self, face: Face, box: Box, zones: Sequence[str | None], now: float, elapsed: float
    ) -> Iterator[Event]:
        faces_target = is_facing(face.signals)
        # A leaky count, so that a stray frame sets it back but does not start it again.
        step = elapsed if faces_target != self.is_facing else -2 * elapsed
        self._contrary_seconds = max(self._contrary_seconds + step, 0)
        if self._contrary_seconds >= _FACING_SECONDS[self.is_facing]:
            self.is_facing, self._contrary_seconds = faces_target, 0
        for zone in zones:
            stay = self.stays.setdefault(zone, _Stay(now, now))
            gap = now - stay.last_seen
            stay.facing_seconds += faces_target * (gap if gap - elapsed < _FLICKER_SECONDS else 0)
            stay.seen_seconds += elapsed
            stay.last_seen = now
            if not stay.has_entered and stay.seen_seconds >= _ENTER_SECONDS:
                stay.has_entered = True
                yield Event("enter", self.id, zone)
        gesture = face.pose and self._gestures.update(face.pose, box, now)
        if gesture and self.stays[None].has_entered:
            yield Event(gesture.type, self.id)

    def miss(self, now: float) -> None:
        if now - self.stays[None].last_seen >= _FLICKER_SECONDS:
            self.is_facing, self._contrary_seconds = False, 0

    def leave(self, unseen_since: float) -> Iterator[Event]:
        """End the stays that were last seen by that time, zones first."""
        for zone in reversed(list(self.stays)):
            if self.stays[zone].last_seen <= unseen_since:
                stay = self.stays.pop(zone)
                if stay.has_entered:
                    seconds = round(stay.last_seen - stay.first_seen, 2)
                    yield Event("leave", self.id, zone, seconds, round(stay.facing_seconds, 2))

    def is_in(self, zone: str | None) -> bool:
        return zone in self.stays and self.stays[zone].has_entered


class Visits:
    """The events of one source. A visit lasts as long as its id, which is `max_age` unseen."""

    def __init__(self, zones: Mapping[str, Box], max_age: float) -> None:
        self._zones, self._max_age = zones, max_age
        self._visits: dict[int, _Visit] = {}
        self._given: float | None = None
        self._now = 0.0

    def update(self, faces: Sequence[Face], seconds: float) -> list[Event]:
        """The events of a frame, whose faces come from a `Tracker`."""
        elapsed = 0.0 if self._given is None else seconds - self._given
        if self._given is not None and elapsed <= 0:
            elapsed = USUAL_FRAME_SECONDS
        self._given, self._now = seconds, self._now + elapsed
        seen = {face.id: face for face in faces if face.id is not None}
        events: list[Event] = []
        for number in self._visits.keys() - seen.keys():
            unseen = self._visits[number]
            unseen.miss(self._now)
            events += unseen.leave(self._now - self._max_age)
            if not unseen.stays:
                del self._visits[number]
        # All at once, which is several times quicker than `Face.box`.
        boxes = box_around(np.array([it.points for it in seen.values()])).tolist() if seen else []
        for (number, face), box in zip(seen.items(), boxes, strict=True):
            if not (visit := self._visits.get(number)):
                visit = self._visits[number] = _Visit(number)
            events += visit.see(face, box, self._zones_of(box, visit), self._now, elapsed)
            events += visit.leave(self._now - _OUTSIDE_SECONDS)
        return events

    def close(self) -> list[Event]:
        """Everyone leaves, as the source has ended."""
        visits, self._visits = self._visits, {}
        self._given = None
        return [event for visit in visits.values() for event in visit.leave(self._now)]

    def counts(self) -> Counts:
        zones = {name: Counts(*self._count(name)) for name in self._zones}
        return Counts(*self._count(None), zones)

    def _count(self, zone: str | None) -> tuple[int, int]:
        are_facing = [visit.is_facing for visit in self._visits.values() if visit.is_in(zone)]
        return len(are_facing), sum(are_facing)

    def _zones_of(self, box: Box, visit: _Visit) -> list[str | None]:
        found: list[str | None] = [None]
        x, y = box[0] + box[2] / 2, box[1] + box[3] / 2
        for name, (left, top, width, height) in self._zones.items():
            outside = max(left - x, x - left - width, top - y, y - top - height)
            if outside < _ZONE_MARGIN * box[2] * visit.is_in(name):
                found.append(name)
        return found
