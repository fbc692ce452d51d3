"""Sizes of shapes and errors between them. Each takes (..., n, 2) and returns (...).

A missing point is NaN and is left out. With nothing left to measure, the result is NaN.
"""

from collections.abc import Sequence

import numpy as np

from edge_shape.runtime.geometry import Array

Eyes = Sequence[Sequence[int]]
"""The indices of each eye's points."""


def eye_distance(shapes: Array, eyes: Eyes) -> Array:
    """The distance between the centres of the two eyes."""
    first, second = (mean_of_known(shapes[..., list(eye), :], -2) for eye in eyes)
    distance: Array = np.linalg.norm(first - second, axis=-1)
    return distance


def shape_size(shapes: Array) -> Array:
    """The longer side of the box round the points."""
    size: Array = (np.fmax.reduce(shapes, axis=-2) - np.fmin.reduce(shapes, axis=-2)).max(-1)
    return size


def mean_point_error(shapes: Array, true_shapes: Array) -> Array:
    """The mean distance between matching points."""
    return mean_of_known(np.linalg.norm(shapes - true_shapes, axis=-1), -1)


def percent_of_eye_distance(shapes: Array, true_shapes: Array, eyes: Eyes) -> Array:
    """The mean point error in percent of the true distance between the eyes."""
    error: Array = 100 * mean_point_error(shapes, true_shapes) / eye_distance(true_shapes, eyes)
    return error


def mean_of_known(values: Array, axis: int) -> Array:
    """`np.nanmean`, without its warning where nothing is known."""
    with np.errstate(invalid="ignore"):
        mean: Array = np.nansum(values, axis) / (~np.isnan(values)).sum(axis)
    return mean
