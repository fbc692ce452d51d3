"""Nods and shakes, from the last second of one head's pose."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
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
_LEAST_DEGREES = 6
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
        self._times: deque[float] = deque()
        self._angles: tuple[deque[float], ...] = deque(), deque()
        self._matched_at = dict.fromkeys(GESTURES, -math.inf)

    def update(self, pose: Pose, width: float, seconds: float) -> Gesture | None:
        """The gesture that this pose completes, of a face `width` pixels wide. `seconds` rises."""
        self._remember(pose, seconds)
        extents = [max(angles) - min(angles) if angles else 0 for angles in self._angles]
        for gesture in GESTURES:
            extent, other = extents[gesture.axis], extents[1 - gesture.axis]
            least = _LEAST_DEGREES * max(gesture.clear_width / max(width, 1), 1) ** 2
            if not least <= extent <= gesture.most_degrees or other > _CROSS_AXIS_SHARE * extent:
                continue
            start = bisect_left(self._times, seconds - gesture.seconds)
            window = list(self._angles[gesture.axis])[start:]
            if count_swings(window, max(least, gesture.least_share * extent)) >= gesture.swings:
                last, self._matched_at[gesture] = self._matched_at[gesture], seconds
                return gesture if seconds - last > _PAUSE_SECONDS else None
        return None

    def _remember(self, pose: Pose, seconds: float) -> None:
        raw, history = self._raw, (*self._angles, self._times)
        if raw and seconds - raw[-1][2] > _GAP_SECONDS:
            for values in (raw, *history):
                values.clear()
        raw.append((pose.yaw, pose.pitch, seconds))
        if len(raw) < 3:
            return
        is_dense = seconds - raw[0][2] <= _MEDIAN_SECONDS
        for values, last_three in zip(history, zip(*raw, strict=True), strict=True):
            values.append(sorted(last_three)[1] if is_dense else last_three[2])
        while seconds - self._times[0] > _LONGEST_SECONDS:
            for values in history:
                values.popleft()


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
