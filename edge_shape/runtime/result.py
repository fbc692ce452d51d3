"""Everything that is known of one frame: what outputs receive, and `edge_shape.run` yields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from edge_shape.runtime.face import Face
from edge_shape.runtime.frame import Frame
from edge_shape.runtime.geometry import Array


class Event(NamedTuple):
    type: Literal["enter", "leave", "nod", "shake"]
    id: int
    """The id of the face."""
    zone: str | None = None
    """The zone that was entered or left, or None for the whole view."""
    seconds: float | None = None
    """On leaving: the time from first seen to last seen."""
    facing_seconds: float | None = None
    """On leaving: how much of that time the head pointed at the target."""


@dataclass(frozen=True, slots=True)
class Counts:
    """People who have entered and not left. Unlike the number of faces, these do not flicker."""

    present: int = 0
    facing: int = 0
    zones: Mapping[str, "Counts"] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Result:
    frame: Frame
    faces: Sequence[Face]
    events: Sequence[Event] = ()
    counts: Counts | None = None
    """None where faces have no ids: in pictures and given boxes."""
    frame_count: int | None = None
    """About how many frames its file has."""
    is_closing: bool = False
    """It only closes the visits of a live source that has ended or is away: the picture is old."""
    counts_changed: bool = False
    economy: str | None = None
    """What the tracker is giving up to keep pace with a live source, if anything."""

    @property
    def is_news(self) -> bool:
        return self.counts_changed or bool(self.events)

    @cached_property
    def image(self) -> Array:
        """The frame as a BGR or grey uint8 array. It is converted when it is first asked for."""
        return np.ascontiguousarray(self.frame.image[:, :])
