"""The RBF kernel, and the function that every kernel regressor here ends up as."""

from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from edge_shape.runtime.geometry import Array
from edge_shape.training.graph import Graph

FLOATS = (np.float64, np.float32)
BLOCK_ROWS = 4096
"""Gram matrices are made this many rows at a time, which bounds their memory."""

_LARGEST_SAFE_EXPONENT = 20
_SAMPLES_PER_MEAN, _LEAST_PER_MEAN = 24, 2
_LLOYD_ROUNDS = 4


def squared_distances(X: Array, centres: Array) -> Array:
    """From each row of X (n, d) to each centre (m, d), as (n, m) in X's precision."""
    # Rounding errors grow with the distance from the origin.
    origin = centres.mean(0)
    X, centres = X - origin.astype(X.dtype), (centres - origin).astype(X.dtype)
    distances: Array = X @ (-2 * centres.T)
    distances += np.einsum("ij,ij->i", X, X)[:, None]
    distances += np.einsum("ij,ij->i", centres, centres)
    np.maximum(distances, 0, out=distances)
    return distances


def gram(X: Array, centres: Array, gamma: float) -> Array:
    """exp(-gamma |x - c|^2) for each row and centre, as (n, m) in X's precision."""
    kernel = squared_distances(X, centres)
    kernel *= -gamma
    np.exp(kernel, out=kernel)
    return kernel


def unit_gamma(X: Array, weights: Array | None = None) -> float:
    """The gamma at which two typical rows of X have a kernel of 1 / e."""
    step = len(X) // BLOCK_ROWS + 1
    rows, shares = X[::step], None if weights is None else weights[::step]
    offsets = rows - np.average(rows, 0, shares).astype(X.dtype)
    spread = 2 * float(np.average(np.einsum("ij,ij->i", offsets, offsets), weights=shares))
    return 1 / spread if spread > 0 else 1.0


def cluster_means(X: Array, count: int, seed: int | None = 0) -> Array:
    """Up to `count` k-means centres. Each is the mean of two rows or more, so none is a row."""
    X = X[np.random.default_rng(seed).permutation(len(X))[: count * _SAMPLES_PER_MEAN]]
    centres = X[: max(1, min(count, len(X) // _LEAST_PER_MEAN))]
    for _ in range(_LLOYD_ROUNDS):
        nearest = np.concatenate([squared_distances(X[r], centres).argmin(1) for r in blocks(X)])
        members = sparse.csr_array((np.ones(len(X), X.dtype), (nearest, np.arange(len(X)))))
        sizes = np.bincount(nearest)
        kept = sizes >= min(_LEAST_PER_MEAN, sizes.max())
        centres = (members @ X)[kept] / sizes[kept, None].astype(X.dtype)
    return centres


def blocks(rows: Array, size: int = BLOCK_ROWS) -> list[slice]:
    """Slices that cover the rows in order."""
    return [slice(start, start + size) for start in range(0, len(rows), size)]


class KernelExpansion(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """f(x) = exp(-gamma |x - centres|^2) @ dual_coef + intercept.

    A subclass whose `fit` calls `set_expansion` can be stored in a run and exported.
    """

    def set_expansion(
        self, centres: Array, gamma: float, dual_coef: Array, intercept: Array, holds_samples: bool
    ) -> Self:
        """Take centres (m, d), dual_coef (m, t) and intercept (t,) as the fitted function.

        `holds_samples` says that the centres are training samples, which export then tells.
        """
        self.centres_ = centres
        self.gamma_ = float(gamma)
        self.dual_coef_ = dual_coef
        self.intercept_ = intercept
        self.holds_samples_ = bool(holds_samples)
        self.n_features_in_ = centres.shape[1]
        return self

    def fit(self, X: Array, y: Array) -> Self:
        raise NotImplementedError("a subclass chooses how to fit")

    def predict(self, X: Array) -> Array:
        """(n, t) float64 for X (n, d). The kernel is computed in X's precision."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=FLOATS)
        parts = [gram(X[rows], self.centres_, self.gamma_) @ self.dual_coef_ for rows in blocks(X)]
        predicted: Array = np.concatenate(parts) + self.intercept_
        return predicted

    def add_to(self, graph: Graph, features: str) -> str:
        """Add `predict` as a Gram row and a matrix product, in four operators if that is safe."""
        centres, gamma = self.centres_.astype(np.float64), self.gamma_
        dual_coef = self.dual_coef_.reshape(len(centres), -1)
        origin = centres.mean(0)
        if gamma * (origin @ origin) > 1:
            features, centres = graph.add("Sub", features, origin), centres - origin
        lengths = graph.add("ReduceSumSquare", features, axes=[1])
        exponent = graph.add("Gemm", features, 2 * gamma * centres.T, lengths, beta=-gamma)
        offsets = gamma * (centres**2).sum(1)
        if offsets.max() < _LARGEST_SAFE_EXPONENT:
            dual_coef = dual_coef * np.exp(-offsets)[:, None]
        else:
            exponent = graph.add("Sub", exponent, offsets)
        return graph.add("Gemm", graph.add("Exp", exponent), dual_coef, np.ravel(self.intercept_))
