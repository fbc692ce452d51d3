"""Fit a cascade, stage by stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from sklearn.base import BaseEstimator, clone
from threadpoolctl import threadpool_limits

from edge_shape.datasets.parallel import Progress
from edge_shape.runtime.geometry import Array, fit_similarity
from edge_shape.training.cascade import PointErrors, Stage, aligned_targets
from edge_shape.training.examples import Examples
from edge_shape.training.kernel_ridge import CASCADE_NOISE, KernelRidgeCV
from edge_shape.training.linear_map import LinearMap, fit_pca
from edge_shape.training.pointwise import PointwiseRidge
from edge_shape.training.reader import Reader, Reading
from edge_shape.training.shape_modes import ShapeModes

_ALPHAS = 1e-3, 1e-2, 1e-1, 1.0, 10.0, 100.0
_GAMMA_FACTORS = 0.04, 0.2, 1.0
_POINT_GAMMA_FACTORS = 0.2, 0.8
_ROUGH_CENTRES = 192
_CENTRES_WORTH_THREADS = 700
_VARIANCE_KEPT = 0.9999
_CHAINED_SHARE = 0.5
"""These examples start each stage from the last one's answer. The rest resample its errors."""
_ROWS_FOR_PCA = 4000
_ROWS_FOR_ERRORS = 20_000
_POINT_CROPS = 200_000
"""A pointwise stage learns from at most this many crops, for all points together."""


@dataclass(frozen=True)
class StagePlan:
    reader: Reader
    centres: int
    axes: int | None = None
    """Keep only this many principal components of the features."""
    pointwise: bool = False
    """Move each point by the features round it, in place of regressing the whole shape."""
    robust: bool = False
    """Care less for the examples that go far wrong, which suits a last stage."""


def read_features(
    reader: Reader, patches: Array, start: Array | None = None, axes: int | float | None = None
) -> tuple[Reader, Reading]:
    """The reader with a PCA of its features built in, and what it then reads.

    `axes` is a number of components, a share of the variance, or None for no PCA.
    """
    if axes is None:
        return reader, reader.read(patches, start)
    most = _ROWS_FOR_PCA if isinstance(axes, int) else len(patches)
    rows = _some_rows(len(patches), most, np.random.default_rng(0))
    raw = reader.read(patches[rows], None if start is None else start[rows])
    projection = fit_pca(raw.features, axes)
    reader = reader.projected(projection)
    if len(rows) == len(patches):
        return reader, Reading(projection.transform(raw.features), raw.affines)
    return reader, reader.read(patches, start)


def fit_stage(
    reader: Reader,
    reading: Reading,
    points: Array,
    regressor: BaseEstimator,
    modes: ShapeModes | None = None,
    start: Array | None = None,
    **fit_params: Any,
) -> Stage:
    """Fit the regressor from what the reader read to the true points (count, n, 2).

    It learns the parameters of `modes`, which were fitted to `aligned_targets`. With no modes, it
    learns how far each point must move from `start`.
    """
    if modes is None:
        targets = aligned_targets(points, reading, start)
        decoder = LinearMap(np.eye(targets.shape[1]), np.zeros(targets.shape[1]))
    else:
        targets, decoder = modes.transform(aligned_targets(points, reading)), modes.decoder()
    regressor.fit(reading.features, targets, **fit_params)
    return Stage(reader, regressor, decoder, relative=modes is None)


def fit_cascade(
    plans: Sequence[StagePlan], examples: Examples, seed: int, progress: Progress
) -> tuple[list[Stage], PointErrors]:
    """Each stage learns from the out-of-fold predictions of the one before."""
    rng = np.random.default_rng(seed)
    stages, start, error_features = [], None, np.empty(0)
    is_chained = (rng.random(len(examples)) < _CHAINED_SHARE) | (len(plans) == 1)
    for done, plan in enumerate(plans):
        progress("Solving stages", done, len(plans))
        most = _POINT_CROPS // examples.points.shape[1]
        if plan.pointwise and start is not None and len(examples) > most:
            rows = _some_rows(len(examples), most, rng)
            examples, start = examples[rows], start[rows]
            is_chained, error_features = is_chained[rows], error_features[rows]
        if start is not None:
            start[~is_chained] = _with_resampled_errors(examples, start, is_chained, rng)
        reader, reading = read_features(plan.reader, examples.patches, start, plan.axes)
        # On small matrices, NumPy's and SciPy's threads only get in each other's way.
        with threadpool_limits(1 if plan.centres < _CENTRES_WORTH_THREADS else None):
            stage, start = _fit_plan(plan, reader, reading, examples, start, seed)
        stages.append(stage)
        error_features = error_features if plan.pointwise else reading.features
    rows = np.flatnonzero(is_chained)[_some_rows(int(is_chained.sum()), _ROWS_FOR_ERRORS, rng)]
    assert start is not None
    distances = examples.distances(start)[rows]
    return stages, PointErrors.calibrate(
        error_features[rows], distances, examples.groups[rows], examples.typical[rows]
    )


def _fit_plan(
    plan: StagePlan,
    reader: Reader,
    reading: Reading,
    examples: Examples,
    start: Array | None,
    seed: int,
) -> tuple[Stage, Array]:
    """The stage, and its out-of-fold points for each example."""
    regressor = KernelRidgeCV(
        _ALPHAS,
        gamma_factors=_GAMMA_FACTORS,
        centres=plan.centres,
        noise=CASCADE_NOISE,
        random_state=seed,
    )
    modes, shapes = None, aligned_targets(examples.points, reading)
    if plan.pointwise:
        regressor = PointwiseRidge(regressor.set_params(gamma_factors=_POINT_GAMMA_FACTORS))
    else:
        modes = ShapeModes(_VARIANCE_KEPT).fit(shapes)
        regressor.set_params(alpha_per_target=True, target_scales=modes.scales_)

    def fit(regressor: BaseEstimator, **weights: Array) -> tuple[Stage, Array]:
        given = {"groups": examples.groups} | weights
        stage = fit_stage(reader, reading, examples.points, regressor, modes, start, **given)
        return stage, stage.points(regressor.held_out_, reading, start)

    if not plan.robust:
        return fit(regressor)
    rough = clone(regressor).set_params(centres=_ROUGH_CENTRES, gamma_factors=_GAMMA_FACTORS[1:2])
    residuals = aligned_targets(fit(rough)[1], reading) - shapes
    return fit(regressor, sample_weight=_robust_weights(residuals))


def _robust_weights(residuals: Array) -> Array:
    """One step of IRLS, towards a loss that grows as the root of an error past the median."""
    sizes = np.linalg.norm(residuals, axis=1) + np.finfo(float).eps
    weights: Array = np.maximum(sizes / np.median(sizes), 1) ** -1.5
    return weights


def _with_resampled_errors(
    examples: Examples, start: Array, is_chained: Array, rng: Generator
) -> Array:
    """New starts for the other examples: their truth, plus the error of some chained one.

    The copies of one picture all go wrong in the same way, so a small set shows too few errors.
    """
    truth = examples.points[~is_chained]
    donors = rng.choice(np.flatnonzero(is_chained), len(truth))
    rotations = fit_similarity(examples.points[donors], truth)[:, :2]
    errors = (start[donors] - examples.points[donors]) @ rotations
    resampled: Array = truth + errors * rng.choice([-1, 1], (len(truth), 1, 1))
    return resampled


def _some_rows(count: int, most: int, rng: Generator) -> Array:
    return np.sort(rng.permutation(count)[:most])
