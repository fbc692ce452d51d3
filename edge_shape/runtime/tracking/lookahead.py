"""Smooth a recording's faces with no lag, by reading a little ahead."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from edge_shape.runtime.face import Face
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.tracking.channels import (
    NOISE_CEILINGS,
    POINT_NOISE_CEILING,
    numbers_of,
    with_numbers,
)

Payload = TypeVar("Payload")
_Samples = tuple[float, dict[int | None, Array]]
"""A frame's time, and each id's points, pose and signals in one row."""

_REACH_SECONDS, _MOST_FRAMES = 0.25, 16
_RANGE = 2.0
"""A pair that departs by this many standard deviations of noise has half the weight."""
_MEDIAN_THIRD_DIFFERENCE = 0.6745 * 20**0.5
"""Of white noise with a standard deviation of 1."""


def smooth_without_lag(
    frames: Iterable[tuple[float, list[Face], Payload]], strength: float = 1
) -> Iterator[tuple[float, list[Face], Payload]]:
    """Smooth each frame's (seconds, faces, anything) from `Tracker(smooth=False)`, in order.

    It holds back a quarter of a second, and 16 frames at most. If `frames` raises an error, the
    frames before it come out first.
    """
    waiting: deque[tuple[float, list[Face], Payload]] = deque()
    future: deque[_Samples] = deque()
    past: deque[_Samples] = deque(maxlen=_MOST_FRAMES)

    def release() -> tuple[float, list[Face], Payload]:
        (seconds, faces, payload), present = waiting.popleft(), future.popleft()
        if strength:
            faces = [_smoothed(face, past, present, future, strength) for face in faces]
        past.appendleft(present)
        return seconds, faces, payload

    try:
        for seconds, faces, payload in frames:
            waiting.append((seconds, faces, payload))
            future.append((seconds, {face.id: _row_of(face) for face in faces}))
            while len(waiting) > _MOST_FRAMES or abs(seconds - waiting[0][0]) > _REACH_SECONDS:
                yield release()
    except Exception:
        while waiting:
            yield release()
        raise
    while waiting:
        yield release()


def _row_of(face: Face) -> Array:
    return np.concatenate([face.points.ravel(), np.array(numbers_of(face), np.float32)])


def _smoothed(
    face: Face,
    past: Sequence[_Samples],
    present: _Samples,
    future: Sequence[_Samples],
    strength: float,
) -> Face:
    """A Savitzky-Golay filter with an adaptive window, over pairs of frames round this one.

    Each pair is interpolated to the present, so steady movement is left exactly as it is.
    """
    now, rows = present
    before, after, shares = [], [], []
    for (start, earlier), (end, later) in zip(past, future, strict=False):
        is_near = now - _REACH_SECONDS <= start <= now <= end <= now + _REACH_SECONDS
        if not (is_near and face.id in earlier and face.id in later):
            break
        before.append(earlier[face.id])
        after.append(later[face.id])
        shares.append([(now - start) / (end - start) if end > start else 0.5])
    if not shares:
        return face
    row, count = rows[face.id], len(shares)
    window = np.array([*reversed(before), row, *after]) - row
    # An unknown signal, which is NaN, then counts as unchanged.
    window[np.isnan(window)] = 0
    noise = _noise_of(window, face)
    starts, ends = window[count - 1 :: -1], window[count + 1 :]
    offsets = starts + (ends - starts) * shares
    weights = _weights(offsets, _RANGE * strength * noise + 1e-6)
    row = row + (weights * offsets).sum(0) / (1 + weights.sum(0))
    points = row[: face.points.size].astype(np.float32).reshape(-1, 2)
    return with_numbers(face, points, row[face.points.size :].tolist(), face.id)


def _noise_of(window: Array, face: Face) -> Array:
    """Each channel's standard deviation, from the median of its third differences."""
    ceilings = np.concatenate([POINT_NOISE_CEILING * face.errors.repeat(2) + 1e-6, NOISE_CEILINGS])
    if len(window) < 4:
        return ceilings
    thirds = np.sort(np.abs(np.diff(window, 3, axis=0)), axis=0)
    shares = thirds[len(thirds) // 2] / _MEDIAN_THIRD_DIFFERENCE / ceilings
    # The points share one figure, since a blink or a word fills much of so short a window.
    points = shares[: face.points.size]
    points[:] = np.sort(points)[len(points) // 2]
    noise: Array = ceilings * np.minimum(shares, 1)
    return noise


def _weights(offsets: Array, tolerances: Array) -> Array:
    """Of each pair (pairs, channels), nearest first, where the present frame's is 1."""
    distances = np.arange(1, len(offsets) + 1)[:, None]
    # A pair is judged against the mean of the frames inside it, and an odd one ends the window.
    inside = 2 * distances - 1
    departures = offsets - 2 * (offsets.cumsum(0) - offsets) / inside
    surprise = np.square(departures / tolerances) / (0.5 + 1 / inside)
    taper = 1 - inside / (2 * len(offsets) + 3)
    weights: Array = 2 * taper * np.minimum.accumulate(1 / (1 + np.square(surprise)))
    # These give the top of a fitted parabola, where a mean would flatten every peak.
    squares = np.square(distances)
    weights *= 1 - squares * (weights * squares).sum(0) / ((weights * squares**2).sum(0) + 1)
    return weights
