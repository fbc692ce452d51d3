"""One small regression for each point, from the features round that point alone."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from edge_shape.runtime.geometry import Array
from edge_shape.training.graph import Graph
from edge_shape.training.kernel import FLOATS, KernelExpansion
from edge_shape.training.kernel_ridge import KernelRidgeCV


class PointwiseRidge(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Fits a copy of `ridge` to each point's block of X (count, n * d) and pair of y (count, 2n).

    A few dozen pictures show few whole shapes, but enough of what each point looks like.
    """

    def __init__(self, ridge: KernelRidgeCV | None = None) -> None:
        self.ridge = ridge

    def fit(self, X: Array, y: Array, groups: ArrayLike | None = None) -> Self:
        """Also sets `held_out_`, like y: the out-of-fold predictions."""
        X, y = validate_data(self, X, y, dtype=FLOATS, multi_output=True, y_numeric=True)
        count = max(y[0].size // 2, 1)
        pairs = zip(np.array_split(X, count, 1), np.array_split(y, count, -1), strict=True)
        ridges = [clone(self.ridge or KernelRidgeCV()).fit(*pair, groups=groups) for pair in pairs]
        self.held_out_ = np.hstack([ridge.held_out_ for ridge in ridges])
        return self.set_ridges(ridges)

    def set_ridges(self, ridges: Sequence[KernelExpansion]) -> Self:
        self.ridges_ = ridges
        self.n_features_in_ = sum(ridge.n_features_in_ for ridge in ridges)
        return self

    def predict(self, X: Array) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=FLOATS)
        pairs = zip(self.ridges_, np.array_split(X, len(self.ridges_), 1), strict=True)
        return np.hstack([ridge.predict(features) for ridge, features in pairs])

    def add_to(self, graph: Graph, features: str) -> str:
        """Add `predict`, with the points as the leading axis of each product."""
        count, width = len(self.ridges_), self.ridges_[0].n_features_in_
        most = max(len(ridge.centres_) for ridge in self.ridges_)
        centres, dual_coef = np.zeros((count, width, most)), np.zeros((count, most, 2))
        for point, ridge in enumerate(self.ridges_):
            centres[point, :, : len(ridge.centres_)] = ridge.centres_.T
            dual_coef[point, : len(ridge.centres_)] = ridge.dual_coef_
        gammas = np.reshape([ridge.gamma_ for ridge in self.ridges_], (count, 1, 1))
        rows = graph.add("Reshape", features, [-1, count, width])
        rows = graph.add("Transpose", rows, perm=[1, 0, 2])
        lengths = graph.add("ReduceSumSquare", rows, axes=[2])
        distances = graph.add("Add", lengths, (centres**2).sum(1, keepdims=True))
        distances = graph.add("Sub", distances, graph.add("MatMul", rows, 2 * centres))
        kernel = graph.add("Exp", graph.add("Mul", distances, -gammas))
        moves = graph.add("Transpose", graph.add("MatMul", kernel, dual_coef), perm=[1, 0, 2])
        intercepts = np.ravel([ridge.intercept_ for ridge in self.ridges_])
        return graph.add("Add", graph.add("Flatten", moves), intercepts)
