"""Our estimator: carry a face's own features over, then weigh other people region by region."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.linear_model import ridge_regression

from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array
from edge_shape.shapes.alignment import align
from edge_shape.shapes.symmetry import mirror_pairs
from edge_shape.training.ridge_solvers import LinearSolver
from edge_shape.views.estimator import ALPHAS, Grid, ViewEstimator

_REGION_COUNTS = (4, 8)
_REACHES = (1.0, 3.0, 9.0)
_ROBUST_ROUNDS = 8
_TINY = 1e-9


class RegionalNPE(ViewEstimator):
    """The view's mean shape, plus a share of what sets this face apart, plus regional corrections.

    Forty people cannot span every face, so a blend of whole shapes loses a person's own details.
    Here the input's difference from the mean goes straight into the estimate. Only what is still
    missing is taken from other people, with equation 7's weights found anew for each region.

    Args:
        regions: How many soft regions to spread over the shape.
        reach: How far round its centre a region compares faces, in radii of a region.
        alpha: The regulariser of equation 7.

    Attributes:
        mirror_: For each point, its partner in a mirror. None if the mean shape is lopsided.
        carry_: The shares of the input's own difference and, with `mirror_`, of its mirror image's.
        person_weights_: (people,) low for those who turned or smiled unlike the others.
    """

    def __init__(
        self, regions: int | None = None, *, reach: float | None = None, alpha: float | None = None
    ) -> None:
        self.regions = regions
        self.reach = reach
        self.alpha = alpha

    def _grid(self, people: int) -> Grid:
        if 0 in (self.regions, self.reach):
            raise InputError("regions and reach must be above 0")
        return {"regions": _REGION_COUNTS, "reach": _REACHES, "alpha": ALPHAS}

    def _leave_one_out(self, sources: Array, targets: Array, grid: Grid) -> Iterator[Array]:
        # One or two numbers fitted to every point of every person: no one person moves them.
        missing = self._fit_carry(sources, targets)
        carried, weights = targets - missing, _robust_weights(missing)
        for count in grid["regions"]:
            distances = _region_distances(self.reference_, count)
            for reach in grid["reach"]:
                solver = _solver(sources, missing, _feature_scales(distances, reach), weights)
                for alpha in grid["alpha"]:
                    yield carried + _blend(solver.leave_one_out(alpha), distances)

    def _solve(self, sources: Array, targets: Array, settings: dict[str, Any]) -> None:
        missing = self._fit_carry(sources, targets)
        self.person_weights_ = _robust_weights(missing)
        distances = _region_distances(self.reference_, settings["regions"])
        feature_scales = _feature_scales(distances, settings["reach"])
        solver = _solver(sources, missing, feature_scales, self.person_weights_)
        # Weighing people is linear in the input, so all regions fold into one matrix.
        matrices, intercepts = solver.solve(settings["alpha"])
        self.coef_ = _blend(feature_scales.swapaxes(1, 2) * matrices, distances)
        self.intercept_ = _blend(intercepts, distances)

    def _estimate(self, sources: Array) -> Array:
        corrections = np.tensordot(sources.reshape(len(sources), -1), self.coef_, 1)
        carried = self._with_mirror_images(sources) @ self.carry_
        estimates: Array = carried + corrections + self.intercept_
        return estimates

    def _with_mirror_images(self, sources: Array) -> Array:
        """(people, points, 2, 1 or 2): each shape and, where there is one, its mirror image."""
        if self.mirror_ is None:
            return sources[..., None]
        mirrored = align(sources[:, self.mirror_] * (-1, 1), self.reference_)
        return np.stack([sources, mirrored], axis=-1)

    def _fit_carry(self, sources: Array, targets: Array) -> Array:
        """Set `mirror_` and `carry_`, and return what the carry leaves of the targets."""
        self.mirror_ = mirror_pairs(self.reference_)
        images = self._with_mirror_images(sources)
        differences = (images - images.mean(0)).reshape(targets.size, -1)
        wanted = (targets - targets.mean(0)).ravel()
        self.carry_ = ridge_regression(differences, wanted, _TINY, check_input=False)
        missing: Array = targets - images @ self.carry_
        return missing


def _robust_weights(missing: Array) -> Array:
    """Weiszfeld's weights, of mean 1: the error that counts is a distance, not its square."""
    weights = np.ones(len(missing))
    for _ in range(_ROBUST_ROUNDS):
        offsets = missing - np.average(missing, axis=0, weights=weights)
        distances = np.linalg.norm(offsets, axis=-1).mean(-1)
        weights = 1 / np.maximum(distances, np.median(distances) / 2 + _TINY)
    return weights / float(weights.mean())


def _region_distances(reference: Array, count: int) -> Array:
    """(count, points): from centres spread as far apart as they go, in radii of a region."""
    rows: list[Array] = []
    nearest = np.linalg.norm(reference - reference.mean(0), axis=1)
    for _ in range(count):
        rows.append(np.linalg.norm(reference - reference[nearest.argmax()], axis=1))
        nearest = np.min(rows, axis=0)
    # The reference fills a unit box, which the regions share.
    distances: Array = np.array(rows) * 2 * np.sqrt(count)
    return distances


def _feature_scales(distances: Array, reach: float) -> Array:
    """(regions, 1, 2 * points): what each coordinate is multiplied by when faces are compared."""
    shares = np.exp((distances.min(1, keepdims=True) - distances) / reach)
    scales: Array = np.sqrt(shares / shares.mean(1, keepdims=True))
    return np.repeat(scales, 2, axis=1)[:, None]


def _solver(sources: Array, missing: Array, feature_scales: Array, weights: Array) -> LinearSolver:
    features = sources.reshape(len(sources), -1) * feature_scales
    targets = missing.reshape(1, len(missing), -1)
    return LinearSolver(features, targets, weights, intercept=True)


def _blend(answers: Array, distances: Array) -> Array:
    """(rows, points, 2) from each region's (rows, 2 * points). A point heeds the nearest most."""
    shares = np.repeat(np.exp(-2 * distances), 2, axis=1)
    blended: Array = (answers * (shares / shares.sum(0))[:, None]).sum(0)
    return blended.reshape(len(blended), -1, 2)
