"""Head pose."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

_LEAST_FRONTAL = 0.5
"""The cosine of the yaw past which the line through the eyes is trusted less and less."""
_QUARTER = math.pi / 2


class Pose(NamedTuple):
    """Degrees, all zero for an upright head that faces the camera."""

    yaw: float
    """Positive when the face turns to the picture's right."""
    pitch: float
    """Positive when it looks up."""
    roll: float
    """Positive when it rolls clockwise in the picture."""

    @classmethod
    def from_axes(cls, axes: Sequence[Sequence[float]], patch_roll: float = 0) -> Self:
        """The pose of a head whose right, down and forward axes (3, 2) look so in a patch.

        `patch_roll` is the patch's own roll in the picture.
        """
        (right_x, right_y), (down_x, down_y), (forward_x, forward_y) = axes
        roll = math.atan2(right_y, right_x)
        # In profile the line through the eyes shrinks to a point, and a nod and a roll look the
        # same. The camera is then taken to be level, or on its side.
        length = math.hypot(right_x, right_y, down_x, down_y, forward_x, forward_y) or 1
        frontal = math.hypot(right_x, right_y) * math.sqrt(2) / length
        if frontal < _LEAST_FRONTAL:
            upright = math.atan2(-down_x, down_y) + math.radians(patch_roll)
            level = _QUARTER * round(upright / _QUARTER) - math.radians(patch_roll)
            trust = max(0, 2 * frontal / _LEAST_FRONTAL - 1)
            roll = level + trust * math.remainder(roll - level, math.tau)
        cos, sin = math.cos(roll), math.sin(roll)
        # Turning shortens the first axis and nodding the second; the third shows which way.
        down = down_y * cos - down_x * sin
        pitch = math.atan2(forward_x * sin - forward_y * cos, down)
        sideways = (forward_x * cos + forward_y * sin) * math.cos(pitch)
        sideways += (down_x * cos + down_y * sin) * math.sin(pitch)
        yaw = math.atan2(sideways, right_x * cos + right_y * sin)
        return cls(
            math.degrees(yaw),
            math.degrees(pitch),
            math.remainder(math.degrees(roll) + patch_roll, 360),
        )
