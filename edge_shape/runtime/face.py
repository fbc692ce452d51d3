"""What is found."""

from dataclasses import dataclass

from edge_shape.runtime.geometry import Array, box_around
from edge_shape.runtime.pose import Pose
from edge_shape.runtime.signals import UNKNOWN, Signals

Box = tuple[float, float, float, float]
"""x, y, width, height."""

RADIUS_90 = 1.712
"""Nine points in ten lie within this many times their expected error (a Rayleigh distribution)."""


@dataclass(frozen=True, slots=True, eq=False)
class Face:
    """One face, in pixels of the caller's picture. (0, 0) is the centre of the top-left pixel."""

    points: Array
    """(n, 2) float32 x and y."""
    errors: Array
    """(n,) float32: how far each point is expected to be from its true place."""
    score: float
    """From 0 to 1: the probability that this is a face, or the model's object."""
    pose: Pose | None
    """None for objects that are not faces."""
    id: int | None = None
    """A `Tracker` gives each person a number, from 1 up."""
    signals: Signals = UNKNOWN

    @property
    def box(self) -> Box:
        """The tightest box round the points."""
        x, y, width, height = box_around(self.points).tolist()
        return x, y, width, height
