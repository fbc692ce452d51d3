"""Nods and shakes, from the last second of one head's pose and place."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from edge_shape.runtime.face import Box
from edge_shape.runtime.pose import Pose


class Gesture(NamedTuple):
    type: Literal["nod", "shake"]
    axis: int
    """0 for yaw and 1 for pitch."""
    swings: int
    """How many movements in alternate directions it takes."""
    seconds: float
    """The time that they must fit into."""
    least_share: float
    """The least that a swing may be of the whole movement."""
    most_degrees: float
    clear_width: float
    """In pixels. The pose of a narrower face is noisier, so its swings must be larger."""


GESTURES = (
    # A slower or deeper dip is a look at something.
    Gesture("nod", 1, swings=2, seconds=0.9, least_share=0.6, most_degrees=45, clear_width=24),
    # Two swings would be a glance aside and back. The first and last start from the middle.
    Gesture("shake", 0, swings=3, seconds=1.3, least_share=0.3, most_degrees=120, clear_width=14),
)
_CLEAR_DEGREES, _LEAST_DEGREES = 6, 4
"""A swing that counts by itself, and one that counts if the face moves with it."""
_LEAST_TRAVEL, _MOST_TRAVEL, _LEAST_CORRELATION = 0.06, 0.6, 0.7
"""Of that movement, in face widths."""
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
        self._raw: deque[tuple[float, ...]] = deque(maxlen=3)
        self._times: deque[float] = deque()
        self._angles: tuple[deque[float], ...] = deque(), deque()
        self._places: tuple[deque[float], ...] = deque(), deque()
        """The face's centre, rightwards and upwards, as yaw and pitch go."""
        self._matched_at = dict.fromkeys(GESTURES, -math.inf)

    def update(self, pose: Pose, box: Box, seconds: float) -> Gesture | None:
        """The gesture that this frame completes. `seconds` must rise from call to call."""
        x, y, width, height = box
        self._remember((pose.yaw, pose.pitch, x + width / 2, -y - height / 2, seconds))
        extents = list(map(_extent, self._angles))
        for gesture in GESTURES:
            extent, other = extents[gesture.axis], extents[1 - gesture.axis]
            is_in_range = _LEAST_DEGREES <= extent <= gesture.most_degrees
            if not is_in_range or other > _CROSS_AXIS_SHARE * extent:
                continue
            least = _CLEAR_DEGREES * max(gesture.clear_width / max(width, 1), 1) ** 2
            if self._swings(gesture, self._angles, least) or self._pivots(gesture, width):
                last, self._matched_at[gesture] = self._matched_at[gesture], seconds
                return gesture if seconds - last > _PAUSE_SECONDS else None
        return None

    def _swings(self, gesture: Gesture, series: Sequence[deque[float]], least: float) -> bool:
        values = list(series[gesture.axis])
        start = bisect_left(self._times, self._times[-1] - gesture.seconds)
        least = max(least, gesture.least_share * _extent(values))
        return count_swings(values[start:], least) >= gesture.swings

    def _pivots(self, gesture: Gesture, width: float) -> bool:
        """Whether the face moves to and fro in step with its angle, as it does about the neck.

        A small face's place is known far better than its pose.
        """
        along, across = self._places[gesture.axis], self._places[1 - gesture.axis]
        return (
            2 * _extent(across) <= _extent(along) <= _MOST_TRAVEL * width
            and self._swings(gesture, self._places, _LEAST_TRAVEL * max(width, 1))
            and np.corrcoef(along, self._angles[gesture.axis])[0, 1] >= _LEAST_CORRELATION
        )

    def _remember(self, sample: tuple[float, ...]) -> None:
        raw, history, seconds = self._raw, (*self._angles, *self._places, self._times), sample[-1]
        if raw and seconds - raw[-1][-1] > _GAP_SECONDS:
            raw.clear()
            for values in history:
                values.clear()
        raw.append(sample)
        if len(raw) < 3:
            return
        is_dense = seconds - raw[0][-1] <= _MEDIAN_SECONDS
        for values, last_three in zip(history, zip(*raw, strict=True), strict=True):
            values.append(sorted(last_three)[1] if is_dense else last_three[2])
        while seconds - self._times[0] > _LONGEST_SECONDS:
            for values in history:
                values.popleft()


def _extent(values: Sequence[float]) -> float:
    return max(values) - min(values) if values else 0


def count_swings(values: Sequence[float], least: float) -> int:
    """How many alternate rises and falls of at least `least` there are: a zigzag filter."""
    low = high = values[0]
    swings = direction = 0
    for value in values:
        low, high = min(low, value), max(high, value)
        if direction <= 0 and value - low >= least:
            swings, direction, high = swings + 1, 1, value
        elif direction >= 0 and high - value >= least:
            swings, direction, low = swings + 1, -1, value
    return swings
