"""Fit a cascade, stage by stage."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from edge_shape.datasets.parallel import Progress
from edge_shape.runtime.geometry import Array, fit_similarity
from edge_shape.training.cascade import PointErrors, Stage, aligned_targets
from edge_shape.training.examples import Examples
from edge_shape.training.kernel_ridge import CASCADE_NOISE, KernelRidgeCV
from edge_shape.training.linear_map import LinearMap, main_axes
from edge_shape.training.pointwise import PointwiseRidge
from edge_shape.training.reader import Reader, Reading
from edge_shape.training.shape_modes import ShapeModes

_ALPHAS = 1e-3, 1e-2, 1e-1, 1.0, 10.0, 100.0
_GAMMA_FACTORS = 0.04, 0.2, 1.0
_POINT_GAMMA_FACTORS = 0.2, 0.8
_ROUGH_CENTRES = 192
_CENTRES_WORTH_THREADS = 700
_VARIANCE_KEPT = 0.9999
_HONEST_SHARE = 0.5
"""These examples start each stage from the last one's answer. The rest borrow its errors."""
_ROWS_FOR_AXES = 4000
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


def fit_cascade(
    plans: Sequence[StagePlan], examples: Examples, seed: int, progress: Progress
) -> tuple[list[Stage], PointErrors]:
    """Each stage learns from where the one before puts faces that it did not train on."""
    rng = np.random.default_rng(seed)
    stages, start, looks = [], None, np.empty(0)
    honest = (rng.random(len(examples)) < _HONEST_SHARE) | (len(plans) == 1)
    if examples.typical.mean() < _HONEST_SHARE:
        honest |= examples.typical
    for done, plan in enumerate(plans):
        progress("Solving stages", done, len(plans))
        most = _POINT_CROPS // examples.points.shape[1]
        if plan.pointwise and start is not None and len(examples) > most:
            rows = _some_rows(len(examples), most, rng)
            examples, start, honest, looks = examples[rows], start[rows], honest[rows], looks[rows]
        if start is not None:
            start[~honest] = _with_borrowed_errors(examples, start, honest, rng)
        reader, reading = _read(plan, examples.patches, start, rng)
        # On small matrices, NumPy's and SciPy's threads only get in each other's way.
        with threadpool_limits(1 if plan.centres < _CENTRES_WORTH_THREADS else None):
            stage, start = _fit_stage(plan, reader, reading, examples, start, seed)
        stages.append(stage)
        looks = looks if plan.pointwise else reading.features
    rows = np.flatnonzero(honest)[_some_rows(int(honest.sum()), _ROWS_FOR_ERRORS, rng)]
    assert start is not None
    distances = examples.distances(start)[rows]
    return stages, PointErrors.calibrate(
        looks[rows], distances, examples.groups[rows], examples.typical[rows]
    )


def _fit_stage(
    plan: StagePlan,
    reader: Reader,
    reading: Reading,
    examples: Examples,
    start: Array | None,
    seed: int,
) -> tuple[Stage, Array]:
    """The stage, and its points for each example when that example's fold is left out."""
    targets = aligned_targets(examples.points, reading, start if plan.pointwise else None)
    regressor = KernelRidgeCV(
        _ALPHAS,
        gamma_factors=_GAMMA_FACTORS,
        centres=plan.centres,
        noise=CASCADE_NOISE,
        random_state=seed,
    )
    if plan.pointwise:
        regressor = PointwiseRidge(regressor.set_params(gamma_factors=_POINT_GAMMA_FACTORS))
        decoder = LinearMap(np.eye(targets.shape[1]), np.zeros(targets.shape[1]))
    else:
        modes = ShapeModes(_VARIANCE_KEPT).fit(targets)
        targets, decoder = modes.transform(targets), modes.decoder()
        regressor.set_params(alpha_per_target=True, target_scales=modes.scales_)
    weighting = {}
    if plan.robust:
        rough = clone(regressor).set_params(
            centres=_ROUGH_CENTRES, gamma_factors=_GAMMA_FACTORS[1:2]
        )
        misses = rough.fit(reading.features, targets, groups=examples.groups).held_out_ - targets
        weighting["sample_weight"] = _robust_weights(misses @ decoder.weights)
    regressor.fit(reading.features, targets, groups=examples.groups, **weighting)
    stage = Stage(reader, regressor, decoder, relative=plan.pointwise)
    return stage, stage.points(regressor.held_out_, reading, start)


def _robust_weights(misses: Array) -> Array:
    """Weights under which least squares minds an error, past the usual, about by its root."""
    sizes = np.linalg.norm(misses, axis=1) + np.finfo(float).eps
    weights: Array = np.maximum(sizes / np.median(sizes), 1) ** -1.5
    return weights


def _read(
    plan: StagePlan, patches: Array, start: Array | None, rng: Generator
) -> tuple[Reader, Reading]:
    """The plan's reader with its principal axes built in, and what it reads."""
    if plan.axes is None:
        return plan.reader, plan.reader.read(patches, start)
    rows = _some_rows(len(patches), _ROWS_FOR_AXES, rng)
    raw = plan.reader.read(patches[rows], None if start is None else start[rows])
    axes = main_axes(raw.features, plan.axes)
    reader = plan.reader.projected(axes)
    if len(rows) == len(patches):
        return reader, Reading(axes.transform(raw.features), raw.affines)
    return reader, reader.read(patches, start)


def _with_borrowed_errors(examples: Examples, start: Array, honest: Array, rng: Generator) -> Array:
    """New starts for the other examples: their truth, plus the error of some honest one.

    The copies of one picture all go wrong in the same way, so a small set shows too few errors.
    """
    truth = examples.points[~honest]
    lenders = rng.choice(np.flatnonzero(honest), len(truth))
    turns = fit_similarity(examples.points[lenders], truth)[:, :2]
    errors = (start[lenders] - examples.points[lenders]) @ turns
    borrowed: Array = truth + errors * rng.choice([-1, 1], (len(truth), 1, 1))
    return borrowed


def _some_rows(count: int, most: int, rng: Generator) -> Array:
    return np.sort(rng.permutation(count)[:most])
