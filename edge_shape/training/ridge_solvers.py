"""The linear algebra of ridge regression, for many regularisers and folds at once.

All of it minimises sum_i w_i |y_i - f(x_i)|^2 + alpha |f|^2. Weights are above 0, and `folds` (n,)
numbers each row's fold from 0.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from edge_shape.runtime.geometry import Array
from edge_shape.training.kernel import blocks, gram

_LEAST_ALPHA = 1e-10
"""Keeps a system solvable when rows repeat."""


class RidgePath:
    """Ridge regression for any alpha, from one eigendecomposition of the Gram matrix.

    It takes eigenvalues (..., k), eigenvectors (..., n, k) and targets (..., n, t). Leading axes
    hold separate problems. Eigenvalues of 0 may be left out.
    """

    def __init__(self, values: Array, vectors: Array, targets: Array) -> None:
        self._values = np.maximum(values, 0)[..., None]
        self._vectors, self._targets = vectors, targets
        self._rotated = vectors.swapaxes(-1, -2) @ targets

    def dual(self, alpha: float) -> Array:
        """The dual coefficients (..., n, t)."""
        dual: Array = self._vectors @ (self._rotated / (self._values + max(alpha, _LEAST_ALPHA)))
        return dual

    def residuals(self, alpha: float, folds: Array | None = None) -> Array:
        """The targets less their out-of-fold predictions. With no `folds`, leave one out."""
        alpha = max(alpha, _LEAST_ALPHA)
        kept = 1 - alpha / (self._values + alpha)
        residuals: Array = self._targets - self._vectors @ (kept * self._rotated)
        # With the hat matrix H, leaving out the rows f turns residuals r into (I - H_ff)^-1 r_f.
        if folds is None:
            residuals /= 1 - self._vectors**2 @ kept
            return residuals
        for rows in _members(folds):
            part = self._vectors[rows] * np.sqrt(kept.T)
            residuals[rows] = _solve_positive(np.eye(len(rows)) - part @ part.T, residuals[rows])
        return residuals


class LinearSolver:
    """f(x) = x W + b, for X (problems, n, d) and y (problems, n, t). b is not penalised."""

    def __init__(self, X: Array, y: Array, weights: Array, *, intercept: bool) -> None:
        shares = intercept * weights[None] / weights.sum()
        self._y, self._means, self._roots = y, (shares @ X, shares @ y), np.sqrt(weights)[:, None]
        self._centred = (X - self._means[0]) * self._roots
        vectors, spreads, _ = np.linalg.svd(self._centred, full_matrices=False)
        # The intercept is one more direction, which no alpha shrinks.
        values = np.insert(spreads**2, 0, np.inf, axis=1)
        vectors = np.insert(vectors, 0, np.sqrt(shares), axis=2)
        self._path = RidgePath(values, vectors, (y - self._means[1]) * self._roots)

    def solve(self, alpha: float) -> tuple[Array, Array]:
        """W (problems, d, t) and b (problems, 1, t)."""
        matrix = self._centred.swapaxes(1, 2) @ self._path.dual(alpha)
        return matrix, self._means[1] - self._means[0] @ matrix

    def leave_one_out(self, alpha: float) -> Array:
        """Each row of y as predicted by a fit to the others."""
        predicted: Array = self._y - self._path.residuals(alpha) / self._roots
        return predicted


class ExactSolver:
    """The RBF kernel with a centre on every sample, for centred targets (n, t)."""

    def __init__(
        self, X: Array, y: Array, weights: Array, gamma: float, folds: Array | None = None
    ) -> None:
        self._roots = np.sqrt(weights)[:, None]
        self._targets = y * self._roots
        self._folds = folds
        X = X.astype(np.float64)
        self._kernel = gram(X, X, gamma)
        self._kernel *= self._roots
        self._kernel *= self._roots.T

    def solve(self, alpha: float) -> Array:
        """The dual coefficients (n, t). For one alpha, Cholesky is far cheaper than a path."""
        system = self._kernel.copy()
        system.flat[:: len(system) + 1] += max(alpha, _LEAST_ALPHA)
        return np.asarray(self._roots * _solve_positive(system, self._targets))

    def losses(self, alphas: Sequence[float]) -> Array:
        """(alphas, t): the weighted squared out-of-fold error of each target."""
        values, vectors = linalg.eigh(self._kernel, driver="evd", check_finite=False)
        path = RidgePath(values, vectors, self._targets)
        self._residuals = {alpha: path.residuals(alpha, self._folds) for alpha in alphas}
        return np.array([(self._residuals[alpha] ** 2).sum(0) for alpha in alphas])

    def held_out(self, alphas: Array) -> Array:
        """After `losses`: the out-of-fold predictions, given each target's alpha."""
        residuals = [self._residuals[alpha][:, target] for target, alpha in enumerate(alphas)]
        predicted: Array = (self._targets - np.transpose(residuals)) / self._roots
        return predicted


class NystromSolver:
    """The same with given centres. One pass over the rows serves every alpha and fold."""

    def __init__(
        self,
        X: Array,
        y: Array,
        weights: Array,
        gamma: float,
        folds: Array,
        centres: Array,
        noise: float,
    ) -> None:
        self._X, self._gamma, self._centres, self._noise = X, gamma, centres, noise
        self._folds = _members(folds)
        self._penalty = gram(centres.astype(np.float64), centres, gamma)
        self._squares = np.zeros((len(self._folds), len(centres), len(centres)))
        self._products = np.zeros((len(self._folds), len(centres), y.shape[1]))
        self._weights = np.bincount(folds, weights)
        self._energy = weights @ y**2
        for fold, members in enumerate(self._folds):
            for block in blocks(members):
                rows = members[block]
                roots = np.sqrt(weights[rows])[:, None]
                kernel = gram(X[rows], centres, gamma) * roots
                self._squares[fold] += kernel.T @ kernel
                self._products[fold] += kernel.T @ (y[rows] * roots)

    def solve(self, alpha: float) -> Array:
        """The dual coefficients (m, t)."""
        return self._solve(self._squares.sum(0), self._products.sum(0), self._weights.sum(), alpha)

    def losses(self, alphas: Sequence[float]) -> Array:
        """(alphas, t): the weighted squared out-of-fold error of each target."""
        all_squares, all_products = self._squares.sum(0), self._products.sum(0)
        losses = np.tile(self._energy, (len(alphas), 1))
        self._duals = {}
        for fold, (squares, products) in enumerate(zip(self._squares, self._products, strict=True)):
            weight = self._weights.sum() - self._weights[fold]
            rest = all_squares - squares, all_products - products, weight
            for loss, alpha in zip(losses, alphas, strict=True):
                dual = self._duals[fold, alpha] = self._solve(*rest, alpha)
                loss += (dual * (squares @ dual - 2 * products)).sum(0)
        return losses

    def held_out(self, alphas: Array) -> Array:
        """After `losses`: the out-of-fold predictions, given each target's alpha."""
        predicted = np.empty((len(self._X), len(alphas)))
        for fold, members in enumerate(self._folds):
            dual = np.transpose([self._duals[fold, a][:, t] for t, a in enumerate(alphas)])
            for block in blocks(members):
                rows = members[block]
                predicted[rows] = gram(self._X[rows], self._centres, self._gamma) @ dual
        return predicted

    def _solve(self, squares: Array, products: Array, weight: float, alpha: float) -> Array:
        system = alpha * self._penalty
        system += squares
        system.flat[:: len(system) + 1] += weight * self._noise**2
        return _solve_positive(system, products)


def _members(folds: Array) -> list[Array]:
    return [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]


def _solve_positive(system: Array, right: Array) -> Array:
    # The transpose of a symmetric matrix is itself, in the order that LAPACK takes with no copy.
    # SciPy's wrappers take longer than the small systems, of which there are thousands.
    _, solution, fault = linalg.lapack.dposv(system.T, right, lower=True, overwrite_a=True)
    if fault:
        raise linalg.LinAlgError("the kernel matrix is singular: raise alpha")
    return np.asarray(solution)
