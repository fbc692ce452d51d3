"""Take the jitter out of one face's landmarks without making them lag."""

import math
from typing import Generic, TypeVar

import numpy as np

from edge_shape.runtime.face import Face
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.pose import Pose
from edge_shape.runtime.roi import Roi, as_complex, as_points

Value = TypeVar("Value", complex, Array)

_REST_SECONDS = 0.3
"""How long a face at rest is averaged over."""
_DRIFT_SECONDS = 0.05
"""How long a difference must last to count as movement."""
# How large a drift is followed at half speed, as shares of the face's mean expected error.
_CENTRE_NOISE, _TURN_NOISE, _POINT_NOISE = 0.5, 1.0, 0.7
_DEGREES_OF_NOISE = 4.0


class _Follower(Generic[Value]):
    """An average that lets go as soon as the measurements drift away from it.

    Noise changes sign from frame to frame and cancels in the drift; movement adds up.
    """

    def __init__(self, value: Value) -> None:
        self.value: Value = value
        self._drift: Value = value * 0

    def follow(self, measured: Value, noise: float, rest_gain: float, drift_gain: float) -> Value:
        change = measured - self.value
        self._drift += (change - self._drift) * drift_gain
        unrest = (abs(self._drift) / noise) ** 2
        value: Value = measured - change * ((1 - rest_gain) / (1 + unrest * unrest))
        self.value = value
        return value


class Smoother:
    """Smooths place, size and lean apart from each point, so that a moving head stays steady."""

    def __init__(self, face: Face, roi: Roi, seconds: float) -> None:
        self._seconds = seconds
        self._centre = _Follower(roi.centre)
        self._x_axis = _Follower(complex(roi.x_axis))
        self._shape = _Follower((as_complex(face.points) - roi.centre) / roi.x_axis)
        self._gaze = _Follower(complex(face.pose.yaw, face.pose.pitch) if face.pose else 0j)

    def smooth(self, face: Face, roi: Roi, seconds: float) -> tuple[Array, Pose | None]:
        """The smoothed points and pose."""
        elapsed, self._seconds = seconds - self._seconds, seconds
        gains = -math.expm1(-elapsed / _REST_SECONDS), -math.expm1(-elapsed / _DRIFT_SECONDS)
        noise = float(np.add.reduce(face.errors)) / len(face.errors) + 1e-6
        centre = self._centre.follow(roi.centre, _CENTRE_NOISE * noise, *gains)
        x_axis = self._x_axis.follow(roi.x_axis, _TURN_NOISE * noise, *gains)
        own_shape = (as_complex(face.points) - roi.centre) * (1 / roi.x_axis)
        shape = self._shape.follow(own_shape, _POINT_NOISE * noise / abs(x_axis), *gains)
        pose = face.pose
        if pose:
            gaze = self._gaze.follow(complex(pose.yaw, pose.pitch), _DEGREES_OF_NOISE, *gains)
            correction = x_axis / roi.x_axis
            roll = pose.roll + math.degrees(math.atan2(correction.imag, correction.real))
            pose = Pose(gaze.real, gaze.imag, roll)
        return as_points(shape * x_axis + centre), pose
