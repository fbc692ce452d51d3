"""What a face is doing."""

from collections.abc import Sequence
from typing import NamedTuple

from edge_shape.runtime.pose import Pose


class Signals(NamedTuple):
    """Each from 0 to 1, or None where that part is hidden, turned away or too small."""

    mouth_open: float | None = None
    smile: float | None = None
    brow_raise: float | None = None
    left_eye_open: float | None = None
    right_eye_open: float | None = None
    facing: float | None = None


class FacingTarget(NamedTuple):
    """The least and greatest head angles, in degrees, of someone who faces a thing."""

    yaw: tuple[float, float]
    pitch: tuple[float, float]


UNKNOWN = Signals()
MIRRORED_SIGNALS = 0, 1, 2, 4, 3
"""For each of the first five, the one that takes its place in a mirror."""
_MIN_SIDE_FOR_EYES = 15
"""In pixels: about 7 between the eyes. Below it an eye is one pixel."""
_FAR_EYE_YAW = 55
"""Past this the nose hides the far eye."""

AT_CAMERA = FacingTarget(yaw=(-22, 22), pitch=(-40, 40))
"""Pitch is wide, as people turn their heads towards a camera but keep them level at any height.

A level head 1.5 m from a camera that is 0.85 m higher or lower is 30 degrees off its line of sight.
"""


def facing(pose: Pose, target: FacingTarget = AT_CAMERA) -> float:
    """1 in the middle of the target and 0.5 at its edges. It keeps falling, so that it ranks."""
    (left, right), (low, high) = target
    across = (2 * pose.yaw - left - right) / (right - left)
    up = (2 * pose.pitch - low - high) / (high - low)
    return 1 / (1 + across**4 + up**4)


def read_signals(readings: Sequence[Sequence[float]] | None, pose: Pose, side: float) -> Signals:
    """From a model's five values and how visible each one's part is, for a face `side` px wide."""
    if not readings:
        return Signals(facing=facing(pose))
    mouth, smile, brows, left, right = (
        value if visible > 0.5 else None for value, visible in zip(*readings, strict=True)
    )
    if side < _MIN_SIDE_FOR_EYES:
        brows = left = right = None
    elif pose.yaw > _FAR_EYE_YAW:
        left = None
    elif pose.yaw < -_FAR_EYE_YAW:
        right = None
    return Signals(mouth, smile, brows, left, right, facing(pose))


def is_facing(signals: Signals) -> bool:
    return (signals.facing or 0) >= 0.5
