"""Tune and fit a stage, the eyes or the shape, by one of the methods (sections 3.1 to 3.4)."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from edge_shape.manifolds.methods.features import FeatureSpace, StageWindow
from edge_shape.manifolds.methods.support_vectors import SupportVectorRegressor, out_of_fold
from edge_shape.runtime.geometry import Array, fit_similarity, invert, transform_points
from edge_shape.training.cascade import Stage
from edge_shape.training.fitting import fit_stage, read_features
from edge_shape.training.kernel import gram, unit_gamma
from edge_shape.training.kernel_ridge import KernelRidge, KernelRidgeCV, assign_folds
from edge_shape.training.reader import Reader, Reading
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
    """One stage's training set."""

    window: StageWindow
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

    def __post_init__(self) -> None:
        self.aligned = self.points
        if self.window.eyes is not None and self.start is not None:
            affines = fit_similarity(self.window.eyes, self.start)
            self.aligned = transform_points(self.points, invert(affines))
        self.targets = self.modes.fit_transform(self.aligned.reshape(len(self.points), -1))

    def search(self, method: Method) -> Choice:
        """The grid's best point, by five-fold cross-validation."""
        rows = self.search_rows(method)
        targets, groups = self.targets[rows, :_SEARCH_MODES], self.groups[rows]
        search, choices = _search_svr if method.is_svr else _search_krr, list[Choice]()
        for crop in self.window.crops:
            choices += search(crop, self._read(method, crop, rows)[1].features, targets, groups)
        return min(choices, key=lambda choice: choice.loss)

    def fit(self, method: Method, choice: Choice) -> Stage:
        reader, reading = self._read(method, choice.crop, slice(None))
        return fit_stage(reader, reading, self.points, _regressor(method, choice), modes=self.modes)

    def out_of_fold(self, method: Method, choice: Choice, rows: Array) -> Array:
        """Points (count, n, 2) for these rows, each from a fit on their other folds."""
        reader, reading = self._read(method, choice.crop, rows)
        regressor, cv = _regressor(method, choice), PredefinedSplit(assign_folds(self.groups[rows]))
        parameters = cross_val_predict(regressor, reading.features, self.targets[rows], cv=cv)
        return Stage(reader, regressor, self.modes.decoder()).points(parameters, reading)

    def search_rows(self, method: Method) -> Array:
        size = round(self.search_size * (_SVR_SEARCH_SHARE if method.is_svr else 1))
        return np.random.default_rng(self.seed).permutation(len(self.points))[:size]

    def _read(self, method: Method, crop: float, rows: Array | slice) -> tuple[Reader, Reading]:
        needs_pca = method.features == "c1" or (method.is_svr and len(self.points) >= LARGE_SET)
        return read_features(
            self.window.reader(method.features, crop),
            self.patches[rows],
            None if self.start is None else self.start[rows],
            _FEATURE_VARIANCE if needs_pca else None,
        )


def _search_krr(crop: float, X: Array, y: Array, groups: Array) -> Iterator[Choice]:
    best = KernelRidgeCV(_ALPHAS, gamma_factors=_GAMMA_FACTORS).fit(X, y, groups=groups)
    yield Choice(crop, best.gamma_, {"alpha": float(best.alpha_)}, best.best_loss_ / y.shape[1])


def _search_svr(crop: float, X: Array, y: Array, groups: Array) -> Iterator[Choice]:
    folds = assign_folds(groups)
    for gamma in (factor * unit_gamma(X) for factor in _GAMMA_FACTORS):
        kernel = gram(X, X, gamma)
        for cost, epsilon in itertools.product(_COSTS, _EPSILONS):
            loss = np.mean((out_of_fold(kernel, y, folds, cost, epsilon) - y) ** 2)
            yield Choice(crop, gamma, {"cost": cost, "epsilon": epsilon}, float(loss))


def _regressor(method: Method, choice: Choice) -> BaseEstimator:
    estimator = SupportVectorRegressor() if method.is_svr else KernelRidge()
    return estimator.set_params(gamma=choice.gamma, **choice.parameters)


def eye_trainer(
    patches: Array, eyes: Array, groups: Array, search_size: int, seed: int
) -> StageTrainer:
    """The stage that regresses eyes (count, 2, 2) from patches. Every method fits it by KRR-P."""
    window = StageWindow.on_box(patches.shape[1])
    return StageTrainer(window, patches, eyes, groups, ShapeModes(4), None, search_size, seed)


@dataclass(frozen=True)
class EyeError:
    """The joint normal distribution of the error in (left x, y, right x, y), in box sides."""

    mean: list[float]
    covariance: list[list[float]]

    @classmethod
    def cross_validated(cls, trainer: StageTrainer, choice: Choice) -> Self:
        # On all rows: a stage fitted to the search's few would err more than the real one.
        found = trainer.out_of_fold(KRR_P, choice, np.arange(len(trainer.points)))
        errors = (found - trainer.points).reshape(-1, 4)
        return cls(errors.mean(0).tolist(), np.cov(errors, rowvar=False).tolist())

    def perturb(self, eyes: Array, rng: np.random.Generator) -> Array:
        """Equation 8, for true eyes (count, 2, 2)."""
        errors = rng.multivariate_normal(self.mean, self.covariance, len(eyes))
        perturbed: Array = eyes + errors.reshape(eyes.shape)
        return perturbed
