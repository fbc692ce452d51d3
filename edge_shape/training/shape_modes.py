"""Whitened PCA of shapes."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.utils.validation import check_is_fitted, validate_data

from edge_shape.runtime.geometry import Array
from edge_shape.training.graph import Graph
from edge_shape.training.linear_map import LinearMap

_NO_SPREAD = 1e-6
"""A mode this much smaller than the first is rounding error, and whitening would blow it up."""


class ShapeModes(TransformerMixin, BaseEstimator):
    """Turns flat shapes (count, 2n) into uncorrelated parameters of unit variance, and back.

    Args:
        keep: A number of modes, or the fraction of the variance to keep.
        limit: The decoder holds each parameter within this many standard deviations.

    Attributes:
        mean_: (2n,). components_: (modes, 2n), orthonormal. scales_: (modes,) standard deviations.
    """

    def __init__(self, keep: int | float = 0.999, *, limit: float | None = None) -> None:
        self.keep = keep
        self.limit = limit

    def fit(self, X: Array, y: None = None) -> Self:
        X = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        # Shapes that never vary make PCA divide 0 by 0 for its ratios.
        with np.errstate(invalid="ignore"):
            pca = PCA().fit(X)
        variances = np.maximum(pca.explained_variance_, np.finfo(np.float32).tiny)
        count = int(self.keep)
        if isinstance(self.keep, float):
            count = int(np.searchsorted(variances.cumsum(), self.keep * variances.sum())) + 1
        count = min(count, int((variances > variances[0] * _NO_SPREAD**2).sum()))
        self.mean_, self.components_ = pca.mean_, pca.components_[:count]
        self.scales_ = np.sqrt(variances[:count])
        return self

    def transform(self, X: Array) -> Array:
        """The parameters (count, modes) of flat shapes."""
        check_is_fitted(self)
        return self.encoder().transform(validate_data(self, X, reset=False))

    def inverse_transform(self, X: Array) -> Array:
        """The flat shapes (count, 2n) that parameters stand for."""
        return self.decoder().transform(X)

    def encoder(self) -> LinearMap:
        weights = self.components_.T / self.scales_
        return LinearMap(weights, -self.mean_ @ weights)

    def decoder(self) -> LinearMap:
        bounds = None if self.limit is None else (-self.limit, self.limit)
        return LinearMap(self.components_ * self.scales_[:, None], self.mean_, bounds)

    def add_to(self, graph: Graph, shapes: str) -> str:
        return self.encoder().add_to(graph, shapes)
