"""Rank labels by how likely they are to be wrong, by comparing each with the rest of its set.

A swapped or stray point gives an odd shape. A label that has slipped, or is another picture's, has
a fine shape, but its points lie on the wrong things.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_shape.datasets.appearance import WINDOW_AREA, mean_ncc, windows_at
from edge_shape.datasets.sample import Sample
from edge_shape.runtime.geometry import Array, fit_similarity, invert, transform_points
from edge_shape.shapes.alignment import mean_shape
from edge_shape.shapes.measures import shape_size

WORTH_A_LOOK = 4
_FEWEST_SAMPLES = 5
"""Fewer cannot say what is usual."""
_FOLDS = 10
_MOST_COMPARED = 256
"""Of a dense scheme's points, this many stand for the rest when pictures are compared."""
_PRECISION = 0.004
"""In shape sizes: no label is expected to be more exact."""


class Outlier(NamedTuple):
    sample: Sample
    score: float
    """How far it is from the usual label, in robust standard deviations."""
    reason: str
    point: int | None
    """The point to look at, if one stands out."""


class OutlierSearch:
    """Is shown the samples' pictures one by one, so that they are never in memory together."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._samples = samples
        self._shapes = np.array([sample.points for sample in samples])
        self.mean_shape, self._affines = _align(self._shapes)
        """(n, 2), of size 1. A point that is never labelled is NaN."""
        self._compared = slice(None, None, -(-len(self.mean_shape) // _MOST_COMPARED))
        compared = len(self.mean_shape[self._compared])
        self._windows = np.zeros((len(samples), compared, WINDOW_AREA), np.int8)
        self._seen = np.zeros(len(samples), bool)

    def look_at(self, index: int, grey: Array) -> None:
        affine = self._affines[index]
        if np.isfinite(affine).all():
            self._windows[index] = windows_at(grey, self._shapes[index, self._compared], affine)
            self._seen[index] = True

    def outliers(self) -> list[Outlier]:
        """The samples that were looked at, the most doubtful first."""
        seen = np.flatnonzero(self._seen).tolist()
        if len(seen) < _FEWEST_SAMPLES:
            return []
        distances = _out_of_fold_residuals(
            transform_points(self._shapes[seen], invert(self._affines[seen]))
        )
        relative = (distances + _PRECISION) / (np.median(distances, axis=0) + 2 * _PRECISION)
        shape_scores = _robust_z_scores(np.log(relative.max(1)))
        known = ~np.isnan(self._shapes[seen][:, self._compared, 0])
        fit = mean_ncc(self._windows[seen]).sum(1) / np.maximum(known.sum(1), 1)
        ncc_scores = _robust_z_scores(-fit)
        outliers = []
        for row, index in enumerate(seen):
            sample, point = self._samples[index], int(relative[row].argmax())
            score = float(max(shape_scores[row], ncc_scores[row]))
            # An odd shape looks odd too, and naming the point helps more.
            if shape_scores[row] >= min(score, WORTH_A_LOOK):
                gap = distances[row, point] * np.hypot(*self._affines[index, 0])
                name = f" ({sample.names[point]})" if sample.names else ""
                reason = f"point {point}{name} is {gap:.1f} px from where the other points put it"
                outliers.append(Outlier(sample, score, reason, point))
            else:
                reason = "the picture under the points is unlike that under other labels"
                outliers.append(Outlier(sample, score, reason, None))
        return sorted(outliers, key=lambda outlier: -outlier.score)


def _align(shapes: Array) -> tuple[Array, Array]:
    """The mean shape, and its similarity fit (count, 3, 2) to each shape: NaN on a lone point."""
    usable = shape_size(shapes) > 0
    mean, affines = np.fmin.reduce(shapes) * 0, np.full((len(shapes), 3, 2), np.nan)
    if usable.any():
        labelled = ~np.isnan(shapes[usable]).all((0, 2))
        mean[labelled] = np.nan_to_num(mean_shape(shapes[usable][:, labelled]))
        affines[usable] = fit_similarity(mean, shapes[usable])
    affines[~(np.abs(affines[:, 0]).sum(1) > 0)] = np.nan
    return mean, affines


def _out_of_fold_residuals(aligned: Array) -> Array:
    """(count, n): how far each point is from where the rest of its shape predicts it.

    The prediction is a Gaussian's, fitted to other shapes so that no fault explains itself.
    """
    count, n, _ = aligned.shape
    # The median, since a mean would be moved by the very faults that are being looked for.
    median = np.nanmedian(np.where(np.isnan(aligned).all(0), 0, aligned), axis=0)
    deviations = np.nan_to_num(aligned - median).reshape(count, 2 * n)
    missing = np.isnan(aligned).reshape(count, 2 * n)
    # Nor may one gross fault pass for a usual way to vary, and hide another like it.
    lengths = np.linalg.norm(deviations, axis=1, keepdims=True) + 1e-9
    clipped = deviations * np.minimum(1, np.median(lengths) / lengths) ** 2
    distances, folds = np.zeros((count, n)), np.arange(count) % _FOLDS
    for fold in range(min(count, _FOLDS)):
        others, held_out = clipped[folds != fold], deviations[folds == fold]
        covariance = others.T @ others / len(others)
        ridge = covariance.diagonal().mean() * (0.05 + 5 / count) + _PRECISION**2
        precision = np.linalg.inv(covariance + ridge * np.eye(2 * n))
        for row, gaps in zip(held_out, missing[folds == fold], strict=True):
            if gaps.any():
                row[gaps] = -np.linalg.solve(precision[gaps][:, gaps], precision[gaps] @ row)
        residuals = (held_out @ precision / precision.diagonal()).reshape(-1, n, 2)
        distances[folds == fold] = np.linalg.norm(residuals, axis=-1)
    return distances


def _robust_z_scores(values: Array) -> Array:
    deviations = values - np.median(values)
    scores: Array = deviations / max(1.4826 * np.median(np.abs(deviations)), 0.01)
    return scores
