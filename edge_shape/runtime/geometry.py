"""Affines: the affine maps that put a face's own coordinates into a picture.

An affine is a (3, 2) array `p` that sends the row `[x, y, 1]` to `[x, y, 1] @ p`. A face's own
coordinates have their origin at the centre of its box and that box's side as their unit. Every
function here also takes a batch along leading axes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def similarity(x_axis: Array, shift: Array) -> Array:
    """The affine z -> x_axis * z + shift, with points written as complex numbers."""
    rows = np.stack(np.broadcast_arrays(x_axis, 1j * x_axis, shift), axis=-1)
    return np.stack([rows.real, rows.imag], axis=-1)


def fit_similarity(source: Array, target: Array) -> Array:
    """The rotation, scale and shift that bring `source` (..., n, 2) closest to `target`.

    A point that is NaN on either side is left out. With fewer than two left, the result is NaN.
    """
    before, after = (np.ascontiguousarray(p, float).view(complex)[..., 0] for p in (source, target))
    known = ~np.isnan(before + after)
    if not known.all():
        before, after = np.where(known, before, 0), np.where(known, after, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        centre, target_centre = before.sum(-1) / known.sum(-1), after.sum(-1) / known.sum(-1)
        centred = (before - centre[..., None]) * known
        moment, spread = (np.einsum("...i,...i", centred.conj(), z) for z in (after, centred))
        return similarity(moment / spread, target_centre - moment / spread * centre)


def transform_points(points: Array, affine: Array) -> Array:
    """Send points (..., n, 2) through an affine (..., 3, 2)."""
    placed: Array = points @ affine[..., :2, :] + affine[..., 2:, :]
    return placed


def compose(first: Array, second: Array) -> Array:
    """The affine that applies `first` and then `second`."""
    both: Array = first @ second[..., :2, :]
    both[..., 2, :] += second[..., 2, :]
    return both


def invert(affine: Array) -> Array:
    """The affine that undoes this one."""
    linear = np.linalg.inv(affine[..., :2, :])
    return np.concatenate([linear, -affine[..., 2:, :] @ linear], axis=-2)


def box_around(points: Array) -> Array:
    """The tightest x, y, width, height round points (..., n, 2)."""
    low = points.min(-2)
    return np.concatenate([low, points.max(-2) - low], axis=-1)


def box_affine(box: Array) -> Array:
    """The upright affine of the square with a box's centre and area."""
    x, y, width, height = np.moveaxis(np.asarray(box, float), -1, 0)
    return similarity(np.sqrt(width * height) + 0j, x + width / 2 + 1j * (y + height / 2))


def iou(boxes: Array, others: Array) -> Array:
    """Intersection over union of each of `boxes` (a, 4) with each of `others` (b, 4), as (a, b)."""
    rows, columns = boxes[:, None], others[None]
    far = np.minimum(rows[..., :2] + rows[..., 2:], columns[..., :2] + columns[..., 2:])
    sides = np.maximum(far - np.maximum(rows[..., :2], columns[..., :2]), 0)
    shared = sides[..., 0] * sides[..., 1]
    areas = rows[..., 2] * rows[..., 3] + columns[..., 2] * columns[..., 3]
    ratio: Array = shared / (areas - shared + 1e-9)
    return ratio
