"""The mean of shapes in which some points are missing (NaN), and likely places for those points."""

import numpy as np

from edge_shape.runtime.geometry import Array, fit_similarity, invert, similarity, transform_points
from edge_shape.shapes.measures import shape_size

_ROUNDS = 4
_FILLING_ROUNDS = 12
_MODES = 16


def mean_shape(shapes: Array) -> Array:
    """The Procrustes mean (n, 2) of shapes (count, n, 2): centred, of size 1, at their mean angle.

    Each shape needs two points, and each point a shape. It is NaN if the shapes share too few.
    """
    mean = shapes[np.isnan(shapes).sum((1, 2)).argmin()]
    for _ in range(_ROUNDS):
        fits = fit_similarity(mean, shapes)
        aligned = np.ma.masked_invalid(transform_points(shapes, invert(fits)))
        mean = np.ma.filled(aligned.mean(0), np.nan)
    x_axes = fits[:, 0] @ (1, 1j)
    with np.errstate(invalid="ignore"):
        angle = np.angle(np.nansum(x_axes / np.abs(x_axes)))
    mean = transform_points(mean, similarity(np.exp(1j * angle), np.array(0j)))
    centred: Array = (mean - (mean.min(0) + mean.max(0)) / 2) / shape_size(mean)
    return centred


def filled(shapes: Array, reference: Array) -> Array:
    """Shapes (..., n, 2) with each missing point where the reference would have it."""
    gaps = np.isnan(shapes)
    if not gaps.any():
        return shapes
    return np.where(gaps, transform_points(reference, fit_similarity(reference, shapes)), shapes)


def completed(shapes: Array) -> Array:
    """Shapes (count, n, 2) with each missing point where the set's main modes would have it."""
    if not np.isnan(shapes).any():
        return shapes
    mean, gaps = mean_shape(shapes), np.isnan(shapes)
    known = ~gaps.reshape(len(shapes), -1)
    guess = filled(shapes, mean)
    count = min(_MODES, mean.size // 2, len(shapes) // 2)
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
