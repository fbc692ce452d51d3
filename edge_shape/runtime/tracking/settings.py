"""What can be set in a `Tracker`. Times are in seconds, and distances in sides of a face's ROI."""

import math
from dataclasses import dataclass, fields

from edge_shape.errors import InputError


@dataclass(frozen=True, kw_only=True)
class TrackerSettings:
    """None of these depends on the weights, which bring their own calibrated thresholds."""

    smooth: float = 1.0
    """The strength of smoothing: 0 is off, and 2 takes twice as much movement for noise."""
    min_score: float = 0.8
    """The probability that starts a track. Video gives a look-alike many chances, so it is high."""
    max_age: float = 2.0
    """How long a lost track keeps its id."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, int | float) or not 0 <= value < math.inf:
                raise InputError(f"{field.name} must be a number from 0 up, not {value!r}")
        if self.min_score > 1:
            raise InputError(f"min_score must be from 0 to 1, not {self.min_score}")
