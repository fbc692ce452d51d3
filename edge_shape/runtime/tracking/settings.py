"""What can be set in a `Tracker`. Times are in seconds, and distances in sides of a face's ROI."""

import math
from dataclasses import dataclass, fields
from numbers import Real

from edge_shape.errors import InputError

USUAL_FRAME_SECONDS = 1 / 30
"""Assumed where a source's clock does not advance."""


@dataclass(frozen=True, kw_only=True)
class TrackerSettings:
    """None of these depends on the weights, which bring their own calibrated thresholds."""

    smooth: float = 1.0
    """The strength of smoothing: 0 is off, and 2 takes twice as much movement for noise."""
    min_score: float = 0.8
    """The probability that starts a track. Video gives a look-alike many chances, so it is high."""
    max_age: float = 2.0
    """How long a lost track keeps its id."""

    instant_score: float = 0.97
    """A less probable face starts a tentative track, which has no id and is not reported."""
    tentative_seconds: float = 0.06
    """A tentative track is confirmed once it has been detected in every frame for this long."""
    review_score: float = 0.5
    """A track's probability is reviewed now and then. It ends if that is mostly under this."""

    search_seconds: float = 0.46
    """Whatever has changed is searched this often, which finds a new face within half a second."""
    rescan_seconds: float = 20.0
    """What has not changed is searched this often, in case a faint face was missed."""
    recovery_seconds: float = 0.45
    """How long the surroundings of a lost face are searched in every frame."""

    crowd: int = 4
    """From this many faces up, one that has only moved skips every other fit."""
    max_flow_residual: float = 0.3
    """It has done more than move if a spot has changed by this share of its contrast."""

    gate: float = 2.9
    """How far from its predicted place a track can be matched."""
    max_speed: float = 6.0
    """In sides a second, which is a walk. The gate widens at this rate, for a third of a second."""
    max_appearance_distance: float = 0.45
    """A face that differs by more from a lost track's gallery is someone else."""
    contested_seconds: float = 0.2
    """One that differs by up to three times that may be half hidden, and is tentative so long."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
                raise InputError(f"{field.name} must be a number from 0 up, not {value!r}")
        if self.min_score > 1:
            raise InputError(f"min_score must be from 0 to 1, not {self.min_score}")
        if not self.search_seconds or not self.rescan_seconds:
            raise InputError("search_seconds and rescan_seconds must be more than 0")


FOR_OBJECTS = TrackerSettings(min_score=0, tentative_seconds=0, contested_seconds=0)
"""A true object may have a modest score, so its finder's own threshold is the only gate."""
