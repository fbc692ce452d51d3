"""RBF kernel ridge regression: exact for small sets, Nystrom's approximation for large ones."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.utils.validation import validate_data

from edge_shape.runtime.geometry import Array
from edge_shape.training.kernel import FLOATS, KernelExpansion, cluster_means, unit_gamma
from edge_shape.training.ridge_solvers import ExactSolver, NystromSolver

EXACT_LIMIT = 8000
"""Past this many samples the exact Gram matrix would take more than half a gigabyte."""

CASCADE_NOISE = 1.5e-4
"""The `noise` for a stage whose rounding errors later stages may magnify."""

_NOISE = 2e-5
_LEAST_WEIGHT = 1e-12
"""Stands for 0, since a row that counts for nothing still gets an out-of-fold prediction."""
_CENTRES_PAST_LIMIT = 2000
_SAMPLES_PER_REDUCED_CENTRE = 4


@dataclass(kw_only=True, eq=False, repr=False)
class _KernelRidgeBase(KernelExpansion):
    centres: int | Array | None = None
    fit_intercept: bool = True
    noise: float = _NOISE
    random_state: int | None = 0

    def _prepare(
        self, X: Array, y: Array, sample_weight: ArrayLike | None
    ) -> tuple[Array, Array, Array, Array]:
        """Checked X, centred targets (n, t), their mean in y's own shape, and weights (n,)."""
        X, y = validate_data(self, X, y, dtype=FLOATS, multi_output=True, y_numeric=True)
        weights = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, float)
        if weights.shape != (len(X),) or not (weights >= 0).all() or not weights.any():
            raise ValueError("sample_weight needs a weight of 0 or more for each row, not all zero")
        weights = np.maximum(weights, _LEAST_WEIGHT * weights.max())
        intercept = np.average(y, axis=0, weights=weights) * self.fit_intercept
        return X, (y - intercept).reshape(len(y), -1), intercept, weights

    def _choose_centres(self, X: Array) -> Array | None:
        if self.centres is None and len(X) <= EXACT_LIMIT:
            return None
        wanted = _CENTRES_PAST_LIMIT if self.centres is None else self.centres
        if isinstance(wanted, int | np.integer):
            return cluster_means(X, int(wanted), self.random_state)
        return np.array(wanted)

    def _solver(
        self, X: Array, y: Array, weights: Array, gamma: float, folds: Array, centres: Array | None
    ) -> ExactSolver | NystromSolver:
        if centres is None:
            return ExactSolver(X, y, weights, gamma, folds)
        return NystromSolver(X, y, weights, gamma, folds, centres, self.noise)

    def _finish(
        self, X: Array, centres: Array | None, gamma: float, dual: Array, intercept: Array
    ) -> Self:
        kept = X.copy() if centres is None else centres
        dual = dual.reshape(len(kept), *np.shape(intercept))
        return self.set_expansion(kept, gamma, dual, intercept, holds_samples=centres is None)


@dataclass(eq=False, repr=False)
class KernelRidge(_KernelRidgeBase):
    """Minimises sum_i w_i |y_i - f(x_i)|^2 + alpha |f|^2, with the kernel exp(-gamma |x - c|^2).

    Args:
        gamma: None takes `unit_gamma(X)`.
        centres: None solves exactly, up to EXACT_LIMIT samples. A number takes up to that many
            k-means means, none of them a training sample. An array (m, d) is used as it is.
        fit_intercept: Regress the targets' distance from their weighted mean.
        noise: With centres, solve as if each kernel value carried this much. That keeps the
            coefficients small enough for the device's float32, however wide the kernel is.
    """

    alpha: float = 1.0
    _: KW_ONLY
    gamma: float | None = None

    def fit(self, X: Array, y: Array, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to X (n, d) and y (n, t) or (n,)."""
        X, targets, intercept, weights = self._prepare(X, y, sample_weight)
        gamma = unit_gamma(X, weights) if self.gamma is None else self.gamma
        centres = self._choose_centres(X)
        solver = self._solver(X, targets, weights, gamma, np.zeros(len(X), int), centres)
        return self._finish(X, centres, gamma, solver.solve(self.alpha), intercept)


@dataclass(eq=False, repr=False)
class KernelRidgeCV(_KernelRidgeBase):
    """`KernelRidge` with gamma and alpha chosen on a grid, by cross-validation over groups.

    Args:
        gamma_factors: The gammas to try, as multiples of `unit_gamma(X)`.
        cv: A number of folds, or (train, test) rows whose tests cover each row once.
        alpha_per_target: Let each target choose its own alpha.
        target_scales: (t,) units of the targets in the squared error, such as the modes' spreads.

    Attributes:
        gamma_, alpha_: What was chosen. With `alpha_per_target`, alpha_ is (t,).
        held_out_: Like y: the out-of-fold predictions.
        losses_: (gammas, alphas) mean held-out squared error. `best_loss_` is that of the choice.
    """

    alphas: Sequence[float] = (1e-3, 1e-2, 1e-1, 1.0, 10.0)
    _: KW_ONLY
    gamma_factors: Sequence[float] = (0.125, 0.5, 2.0)
    cv: int | Sequence[tuple[Array, Array]] = 5
    alpha_per_target: bool = False
    target_scales: Array | None = None

    def fit(
        self,
        X: Array,
        y: Array,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit to X (n, d) and y (n, t) or (n,). Rows of one group (n,) stay in one fold."""
        X, targets, intercept, weights = self._prepare(X, y, sample_weight)
        folds = assign_folds(np.arange(len(X)) if groups is None else groups, self.cv)
        centres = self._choose_centres(X)
        scales = 1 if self.target_scales is None else self.target_scales
        self.losses_ = np.empty((len(self.gamma_factors), len(self.alphas)))
        self.best_loss_, unit = np.inf, unit_gamma(X, weights)
        for row, gamma in enumerate(np.multiply(self.gamma_factors, unit).tolist()):
            solver = self._solver(X, targets, weights, gamma, folds, centres)
            losses = solver.losses(self.alphas) * np.square(scales) / weights.sum()
            self.losses_[row] = losses.sum(1)
            shared = np.full(targets.shape[1], self.losses_[row].argmin())
            choices = losses.argmin(0) if self.alpha_per_target else shared
            if (loss := losses[choices, np.arange(len(choices))].sum()) < self.best_loss_:
                self.best_loss_, best = float(loss), (solver, gamma, np.take(self.alphas, choices))
        solver, gamma, alphas = best
        duals = {alpha: solver.solve(alpha) for alpha in set(alphas)}
        dual = np.transpose([duals[alpha][:, target] for target, alpha in enumerate(alphas)])
        self.alpha_ = alphas if self.alpha_per_target else float(alphas[0])
        self.held_out_ = solver.held_out(alphas).reshape(len(X), *np.shape(intercept)) + intercept
        return self._finish(X, centres, gamma, dual, intercept)


def assign_folds(groups: ArrayLike, cv: int | Sequence[tuple[Array, Array]] = 5) -> Array:
    """A fold's number for each row, the same for all rows of a group. Few groups give few folds."""
    names, numbers = np.unique(np.asarray(groups), return_inverse=True)
    if len(names) < 2:
        raise ValueError("cross-validation needs more than one sample, in two groups or more")
    splitter = GroupKFold(min(cv, len(names))) if isinstance(cv, int) else check_cv(cv)
    folds = np.zeros(len(numbers), int)
    for fold, (_, rows) in enumerate(splitter.split(numbers, groups=numbers)):
        folds[rows] = fold
    return folds


def without_samples(fitted: KernelExpansion, samples: Array) -> KernelExpansion:
    """Nearly the same function on `samples`, with centres that each blend all of them at random.

    Means of neighbours would not do: a face's nearest neighbours are its own perturbed copies.
    """
    wanted = len(samples) // _SAMPLES_PER_REDUCED_CENTRE + 1
    count = min(wanted, len(fitted.centres_), _CENTRES_PAST_LIMIT)
    weights = np.random.default_rng(0).standard_normal((count, len(samples)), np.float32)
    mean = samples.mean(0)
    centres = mean + weights @ (samples - mean) / len(samples) ** 0.5
    reduced = KernelRidge(1e-6, gamma=fitted.gamma_, centres=centres, noise=CASCADE_NOISE)
    return reduced.fit(samples, fitted.predict(samples))
