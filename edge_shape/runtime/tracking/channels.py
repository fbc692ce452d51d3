"""A face's pose and signals as plain numbers, which are filtered beside its points."""

import math
from collections.abc import Sequence

from edge_shape.runtime.face import Face
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.pose import Pose
from edge_shape.runtime.signals import Signals, facing

_EXPRESSIONS = len(Signals._fields) - 1
"""All but `facing`, which follows from the pose."""
_DEGREES, _RADIANS = 0.8, math.radians(0.8)

NOISE_CEILINGS = (_DEGREES, _DEGREES, _RADIANS, _RADIANS, *[0.05] * _EXPRESSIONS)
"""For each number. Changes larger than noise of this standard deviation are always movement."""
POINT_NOISE_CEILING = 0.22
"""The same for a point's x or y, as a share of its expected error, which is mostly steady bias."""


def numbers_of(face: Face) -> tuple[float | None, ...]:
    """Yaw, pitch, the cosine and sine of roll, which do not wrap, and the expression signals."""
    yaw, pitch, roll = face.pose or (0, 0, 0)
    roll = math.radians(roll)
    return yaw, pitch, math.cos(roll), math.sin(roll), *face.signals[:_EXPRESSIONS]


def with_numbers(face: Face, points: Array, numbers: Sequence[float], id: int | None) -> Face:
    """The face with filtered values. What it lacked, or is NaN, is None."""
    yaw, pitch, cos, sin, *values = numbers
    if not face.pose:
        return Face(points, face.errors, face.score, None, id)
    pose = Pose(yaw, pitch, math.degrees(math.atan2(sin, cos)))
    expressions = [
        None if known is None or value != value else 0.0 if value < 0 else min(value, 1.0)
        for known, value in zip(face.signals, values, strict=False)
    ]
    looks = None if face.signals.facing is None else facing(pose)
    return Face(points, face.errors, face.score, pose, id, Signals._make([*expressions, looks]))
