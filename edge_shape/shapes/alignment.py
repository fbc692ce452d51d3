"""Procrustes alignment, mean shapes, and likely places for points that are missing (NaN)."""

import numpy as np

from edge_shape.runtime.geometry import (
    Array,
    box_affine,
    box_around,
    fit_similarity,
    invert,
    similarity,
    transform_points,
)
from edge_shape.shapes import ibug
from edge_shape.shapes.measures import shape_size

_PROCRUSTES_ROUNDS = 4
_FILLING_ROUNDS = 12
_FILLING_MODES = 16


def in_own_box(shapes: Array) -> Array:
    """Shapes (..., n, 2) moved and scaled so that their boxes are centred and of unit area."""
    return transform_points(shapes, invert(box_affine(box_around(shapes))))


def align(shapes: Array, reference: Array) -> Array:
    """Shapes (..., n, 2) in the coordinates of the reference that was fitted to each."""
    return transform_points(shapes, invert(fit_similarity(reference, shapes)))


def laid_on(shapes: Array, targets: Array) -> Array:
    """Procrustes superimposition: each shape moved, scaled and rotated onto its target."""
    return transform_points(shapes, fit_similarity(shapes, targets))


def mean_angle(x_axes: Array) -> float:
    """The circular mean, in radians, of complex numbers' angles. 0 and NaN are left out."""
    with np.errstate(invalid="ignore"):
        return float(np.angle(np.nansum(x_axes / np.abs(x_axes))))


def mean_shape(shapes: Array) -> Array:
    """The Procrustes mean (n, 2) of shapes (count, n, 2): centred, of size 1, at their mean angle.

    Each shape needs two points, and each point a shape. It is NaN if the shapes share too few.
    """
    mean = shapes[np.isnan(shapes).sum((1, 2)).argmin()]
    for _ in range(_PROCRUSTES_ROUNDS):
        fits = fit_similarity(mean, shapes)
        aligned = np.ma.masked_invalid(transform_points(shapes, invert(fits)))
        mean = np.ma.filled(aligned.mean(0), np.nan)
    angle = mean_angle(fits[:, 0] @ (1, 1j))
    mean = transform_points(mean, similarity(np.exp(1j * angle), np.array(0j)))
    centred: Array = (mean - (mean.min(0) + mean.max(0)) / 2) / shape_size(mean)
    return centred


def reference_shape(shapes: Array) -> Array:
    """`mean_shape` in a box of unit area, at the angle of the mean of the boxed shapes."""
    mean = mean_shape(shapes)
    upright = in_own_box(filled(shapes, mean)).mean(0)
    return in_own_box(laid_on(mean, upright))


def filled(shapes: Array, reference: Array) -> Array:
    """Shapes (..., n, 2) with each missing point where the reference would have it."""
    gaps = np.isnan(shapes)
    if not gaps.any():
        return shapes
    return np.where(gaps, laid_on(reference, shapes), shapes)


def completed(shapes: Array) -> Array:
    """Shapes (count, n, 2) with each missing point where the set's main modes would have it."""
    if not np.isnan(shapes).any():
        return shapes
    mean, gaps = mean_shape(shapes), np.isnan(shapes)
    known = ~gaps.reshape(len(shapes), -1)
    guess = filled(shapes, mean)
    count = min(_FILLING_MODES, mean.size // 2, len(shapes) // 2)
    for _ in range(_FILLING_ROUNDS):
        fits = fit_similarity(mean, guess)
        offsets = (transform_points(guess, invert(fits)) - mean).reshape(len(shapes), -1)
        # Probabilistic PCA: the largest mode left out counts as the noise on each coordinate.
        # It is NumPy's, since reading labels must not need scikit-learn.
        variances, axes = np.linalg.eigh(offsets.T @ offsets / len(offsets))
        modes = axes[:, -count:] * np.sqrt(np.abs(variances[-count:]))
        noise = max(variances[:-count].max(), 1e-10) * np.eye(count)
        normal = np.tensordot(known, modes[:, :, None] * modes[:, None], 1) + noise
        weights = np.linalg.solve(normal, ((offsets * known) @ modes)[..., None])[..., 0]
        likely = transform_points(mean + (weights @ modes.T).reshape(shapes.shape), fits)
        guess = np.where(gaps, likely, shapes)
    return guess


def face_affine(points: Array, reference: Array) -> Array:
    """The upright affine map of a face's box, brows to chin, though its points may be only a few.

    `points` is (..., n, 2) with none missing, and `reference` (n, 2) is their mean in that box.
    """
    if len(reference) == ibug.POINT_COUNT and shape_size(reference) > 0.9:
        return box_affine(box_around(points))
    fitted = fit_similarity(reference, points) @ (1, 1j)
    return similarity(np.abs(fitted[..., 0]) + 0j, fitted[..., 2])
