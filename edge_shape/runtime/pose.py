"""Head pose."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self


class Pose(NamedTuple):
    """Degrees, all zero for an upright head that faces the camera."""

    yaw: float
    """Positive when the face turns to the picture's right."""
    pitch: float
    """Positive when it looks up."""
    roll: float
    """Positive when it leans clockwise in the picture."""

    @classmethod
    def from_axes(cls, axes: Sequence[Sequence[float]], patch_roll: float = 0) -> Self:
        """The pose of a head whose right, down and forward axes (3, 2) look so in a patch.

        `patch_roll` is the patch's own roll in the picture.
        """
        (right_x, right_y), (down_x, down_y), (forward_x, forward_y) = axes
        roll = math.atan2(right_y, right_x)
        cos, sin = math.cos(roll), math.sin(roll)
        # Turning shortens the first axis and nodding the second; the third shows which way.
        down = down_y * cos - down_x * sin
        pitch = math.atan2(forward_x * sin - forward_y * cos, down)
        sideways = (forward_x * cos + forward_y * sin) * math.cos(pitch)
        sideways += (down_x * cos + down_y * sin) * math.sin(pitch)
        yaw = math.atan2(sideways, math.hypot(right_x, right_y))
        return cls(
            math.degrees(yaw),
            math.degrees(pitch),
            math.remainder(math.degrees(roll) + patch_roll, 360),
        )
