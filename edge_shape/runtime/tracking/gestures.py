"""Nods and shakes, from the last second of one head's pose."""

import math
from collections import deque
from collections.abc import Sequence
from statistics import median
from typing import Literal, NamedTuple

from edge_shape.runtime.pose import Pose


class Gesture(NamedTuple):
    type: Literal["nod", "shake"]
    axis: int
    """0 for yaw and 1 for pitch."""
    swings: int
    """How many movements in alternate directions it takes."""
    seconds: float
    """The time that they must fit into."""
    least_degrees: float
    most_degrees: float


GESTURES = (
    # A slower or deeper dip is a look at something.
    Gesture("nod", axis=1, swings=2, seconds=0.9, least_degrees=7, most_degrees=45),
    # Two swings would be a glance aside and back.
    Gesture("shake", axis=0, swings=3, seconds=1.3, least_degrees=8, most_degrees=120),
)
_LONGEST_SECONDS = max(gesture.seconds for gesture in GESTURES)
_CROSS_AXIS_SHARE = 0.75
"""The other angle may move this much, as a share of the gesture's own."""
_MEDIAN_SECONDS = 0.15
"""Three frames are median-filtered if they lie within this time, so one bad pose is no swing."""
_GAP_SECONDS = 0.3
"""A head that goes unseen for longer may have done anything meanwhile."""
_PAUSE_SECONDS = 0.5
"""Gestures with a shorter pause between them are one."""


class GestureDetector:
    def __init__(self) -> None:
        self._raw: deque[tuple[float, float, float]] = deque(maxlen=3)
        self._history: deque[tuple[float, float, float]] = deque()
        self._matched_at = dict.fromkeys(GESTURES, -math.inf)

    def update(self, pose: Pose, seconds: float) -> Gesture | None:
        """The gesture that this pose completes. `seconds` must rise from call to call."""
        raw, history = self._raw, self._history
        if raw and seconds - raw[-1][2] > _GAP_SECONDS:
            raw.clear()
            history.clear()
        raw.append((pose.yaw, pose.pitch, seconds))
        if len(raw) < 3:
            return None
        yaws, pitches, times = zip(*raw, strict=True)
        is_dense = seconds - times[0] <= _MEDIAN_SECONDS
        history.append((median(yaws), median(pitches), seconds) if is_dense else raw[-1])
        while seconds - history[0][2] > _LONGEST_SECONDS:
            history.popleft()
        for gesture in GESTURES:
            if _matches(gesture, [it for it in history if seconds - it[2] <= gesture.seconds]):
                last, self._matched_at[gesture] = self._matched_at[gesture], seconds
                return gesture if seconds - last > _PAUSE_SECONDS else None
        return None


def _matches(gesture: Gesture, window: Sequence[tuple[float, float, float]]) -> bool:
    angles = [sample[gesture.axis] for sample in window]
    extent = max(angles) - min(angles)
    if not gesture.least_degrees <= extent <= gesture.most_degrees:
        return False
    others = [sample[1 - gesture.axis] for sample in window]
    if max(others) - min(others) > _CROSS_AXIS_SHARE * extent:
        return False
    # A wobble at the end of one long turn is not a swing back.
    return count_swings(angles, max(gesture.least_degrees, extent / 3)) >= gesture.swings


def count_swings(angles: Sequence[float], least: float) -> int:
    """How many alternate rises and falls of at least `least` there are: a zigzag filter."""
    low = high = angles[0]
    swings = direction = 0
    for angle in angles:
        low, high = min(low, angle), max(high, angle)
        if direction <= 0 and angle - low >= least:
            swings, direction, high = swings + 1, 1, angle
        elif direction >= 0 and high - angle >= least:
            swings, direction, low = swings + 1, -1, angle
    return swings
