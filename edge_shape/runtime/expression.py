"""The first five signals, measured on iBUG's 68 points along the head's own axes.

These are the labels from which a network learns its signals, and the signals of one that has none.
"""

import math
from collections.abc import Sequence

import numpy as np

from edge_shape.runtime.geometry import Array

PARTS = [[48, 51, 54, 57, 62, 66]] * 2 + [[18, 20, 23, 25], [*range(42, 48)], [*range(36, 42)]]
"""The points that must be seen to judge each signal."""
# In box sides: the gaps that read 0 and 1.
_MOUTH, _BROWS, _EYE = (0.005, 0.25), (0.12, 0.24), (0.018, 0.06)
_DEPTH = 0.07
"""How far the brows stand before the eyes' corners, and the nose's base before the mouth's."""
_TEETH = 0.05
"""Lips that part by more than a row of teeth say no more of a smile."""
_HIDDEN_ERROR, _HIDDEN_ERROR_IN_PIXELS = 0.036, 0.14
"""In box sides. A part whose expected error passes the sum of these is taken to be hidden."""


def _means(groups: Sequence[Sequence[int]]) -> Array:
    return np.array([np.bincount(group, minlength=68) / len(group) for group in groups], np.float32)


# From and to: the lips, the brows, each eye's lids, the mouth's corners, the eyes', and the nose.
_SPANS = _means([[65, 66, 67], [36, 39, 42, 45], [46, 47], [40, 41], [54], [45], [33]]) - _means(
    [[61, 62, 63], [19, 20, 23, 24], [43, 44], [37, 38], [48], [36], [48, 54]]
)
_PART_MEANS = _means(PARTS).T


def measure(points: Array, axes: Sequence[Sequence[float]]) -> list[float]:
    """For points (68, 2), and the head's right, down and forward axes in the same units."""
    (right_x, right_y), (down_x, down_y), (forward_x, forward_y) = axes
    *upright, (mouth_x, mouth_y), (eyes_x, eyes_y), nose = (_SPANS @ points).tolist()
    length = down_x * down_x + down_y * down_y + 1e-12
    lips, brows, left, right, lift, depth = (
        (x * down_x + y * down_y) / length for x, y in (*upright, nose, (forward_x, forward_y))
    )
    width = (mouth_x * right_x + mouth_y * right_y) / (eyes_x * right_x + eyes_y * right_y + 1e-12)
    # A logistic regression on the London set's smiling and neutral faces.
    smile = 36 * width + 69 * min(lips, _TEETH) + 52 * (lift - _DEPTH * depth) - 15.8
    return [
        _scaled(lips, *_MOUTH),
        0.5 + 0.5 * math.tanh(smile / 2),
        _scaled(brows + _DEPTH * depth, *_BROWS),
        _scaled(left, *_EYE),
        _scaled(right, *_EYE),
    ]


def visibility(errors: Array, side: float) -> list[bool]:
    """For each signal, from the expected errors (68,) in box sides of a face `side` pixels wide."""
    most = _HIDDEN_ERROR + _HIDDEN_ERROR_IN_PIXELS / side
    return [error < most for error in (errors @ _PART_MEANS).tolist()]


def _scaled(gap: float, least: float, most: float) -> float:
    return min(max((gap - least) / (most - least), 0.0), 1.0)
