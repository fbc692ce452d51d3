"""Everything that is known of one frame: what outputs receive, and `edge_shape.run` yields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from edge_shape.runtime.face import Face
from edge_shape.runtime.frame import Frame


@dataclass(frozen=True, slots=True)
class Event:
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


@dataclass(frozen=True, slots=True, eq=False)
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
