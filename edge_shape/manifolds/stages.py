"""Tune and fit one stage by one of the paper's methods (sections 3.3, 3.4 and 4.3)."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edge_shape.manifolds.support_vectors import SupportVectorRegressor, held_out
from edge_shape.manifolds.windows import FeatureSpace, Window
from edge_shape.runtime.geometry import Array, fit_similarity, invert, transform_points
from edge_shape.training.cascade import Stage
from edge_shape.training.kernel import KernelExpansion, gram, unit_gamma
from edge_shape.training.kernel_ridge import KernelRidge, KernelRidgeCV, assign_folds
from edge_shape.training.linear_map import LinearMap, main_axes
from edge_shape.training.reader import Reader
from edge_shape.training.shape_modes import ShapeModes


class Method(NamedTuple):
    features: FeatureSpace
    is_svr: bool


METHODS = {
    "krr-p": Method("pixels", is_svr=False),
    "krr-c1": Method("c1", is_svr=False),
    "svr-p": Method("pixels", is_svr=True),
    "svr-c1": Method("c1", is_svr=True),
}
KRR_P = METHODS["krr-p"]

_GAMMA_FACTORS = 0.125, 0.5, 2.0
_ALPHAS = 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0
_COSTS, _EPSILONS = (1.5, 6.0, 24.0), (0.05, 0.25)
_FEATURE_VARIANCE = 0.99
LARGE_SET = 1000
# Whitened, the many faint modes are mostly noise, and would vote for regressing nothing.
_SEARCH_MODES = 5
# LIBSVM must solve afresh for each mode, fold and grid point, so its search takes fewer crops.
_SVR_SEARCH_SHARE = 0.4


@dataclass(frozen=True)
class Choice:
    """A point of the grid."""

    crop: float
    gamma: float
    parameters: dict[str, float]
    """The regressor's other arguments."""
    loss: float
    """The cross-validated mean squared error of the leading shape parameters."""


@dataclass(eq=False)
class StageTrainer:
    """One stage's training set. Methods that use the same features share them."""

    window: Window
    patches: Array
    """(count, P, P) uint8."""
    points: Array
    """(count, n, 2) in box sides: what the stage must find."""
    groups: Array
    modes: ShapeModes
    start: Array | None = None
    """(count, 2, 2): the eyes that an aligned window is placed by."""
    search_size: int = 2000
    """The grid search draws at most this many crops."""
    seed: int = 0
    _features: dict[tuple[FeatureSpace, float, bool], tuple[Reader, Array]] = field(
        default_factory=dict, init=False
    )

    def __post_init__(self) -> None:
        self.affines = np.broadcast_to(np.eye(3, 2), (len(self.points), 3, 2))
        if self.window.eyes is not None and self.start is not None:
            self.affines = fit_similarity(self.window.eyes, self.start)
        self.aligned = transform_points(self.points, invert(self.affines))
        self.targets = self.modes.fit_transform(self.aligned.reshape(len(self.points), -1))

    def search(self, method: Method) -> Choice:
        """The grid's best point, by five-fold cross-validation."""
        rows = self.search_rows(method)
        search = self._search_svr if method.is_svr else self._search_krr
        choices = (
            choice
            for crop in self.window.crops
            for choice in search(crop, self._read(method, crop, rows)[1], rows)
        )
        return min(choices, key=lambda choice: choice.loss)

    def fit(self, method: Method, choice: Choice) -> Stage:
        key = method.features, choice.crop, self._needs_pca(method)
        if key not in self._features:
            self._features[key] = self._read(method, choice.crop, slice(None))
        reader, features = self._features[key]
        regressor = _regressor(method, choice).fit(features, self.targets)
        return Stage(reader, regressor, self.modes.decoder())

    def held_out(self, method: Method, choice: Choice, rows: Array) -> Array:
        """Points (count, n, 2) for these rows, each from a fit on their other folds."""
        features, targets = self._read(method, choice.crop, rows)[1], self.targets[rows]
        folds, parameters = assign_folds(self.groups[rows]), np.empty_like(targets)
        for fold in np.unique(folds):
            inside = folds == fold
            regressor = _regressor(method, choice).fit(features[~inside], targets[~inside])
            parameters[inside] = regressor.predict(features[inside])
        shapes = self.modes.inverse_transform(parameters).reshape(len(rows), -1, 2)
        return transform_points(shapes, self.affines[rows])

    def search_rows(self, method: Method) -> Array:
        size = round(self.search_size * (_SVR_SEARCH_SHARE if method.is_svr else 1))
        return np.random.default_rng(self.seed).permutation(len(self.points))[:size]

    def _needs_pca(self, method: Method) -> bool:
        return method.features == "c1" or (method.is_svr and len(self.points) >= LARGE_SET)

    def _read(self, method: Method, crop: float, rows: Array | slice) -> tuple[Reader, Array]:
        reader = self.window.reader(method.features, crop)
        start = None if self.start is None else self.start[rows]
        features = reader.read(self.patches[rows], start).features
        if not self._needs_pca(method):
            return reader, features
        projection: LinearMap = main_axes(features, _FEATURE_VARIANCE)
        return reader.projected(projection), projection.transform(features)

    def _search_krr(self, crop: float, features: Array, rows: Array) -> Iterator[Choice]:
        search = KernelRidgeCV(_ALPHAS, gamma_factors=_GAMMA_FACTORS)
        targets = self.targets[rows, :_SEARCH_MODES]
        loss = search.fit(features, targets, groups=self.groups[rows]).best_loss_ / targets.shape[1]
        yield Choice(crop, search.gamma_, {"alpha": float(search.alpha_)}, loss)

    def _search_svr(self, crop: float, features: Array, rows: Array) -> Iterator[Choice]:
        targets, folds = self.targets[rows, :_SEARCH_MODES], assign_folds(self.groups[rows])
        for factor in _GAMMA_FACTORS:
            gamma = factor * unit_gamma(features)
            kernel = gram(features, features, gamma)
            for cost, epsilon in itertools.product(_COSTS, _EPSILONS):
                loss = np.mean((held_out(kernel, targets, folds, cost, epsilon) - targets) ** 2)
                yield Choice(crop, gamma, {"cost": cost, "epsilon": epsilon}, float(loss))


def _regressor(method: Method, choice: Choice) -> KernelExpansion:
    estimator = SupportVectorRegressor() if method.is_svr else KernelRidge()
    estimator.set_params(gamma=choice.gamma, **choice.parameters)
    return estimator
