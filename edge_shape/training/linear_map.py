"""Fixed linear steps: the shape decoder, and the PCA of features."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from edge_shape.runtime.geometry import Array
from edge_shape.training.graph import Graph


@dataclass(frozen=True, eq=False)
class LinearMap:
    """clip(X, *bounds) @ weights + bias, for weights (d, t) and bias (t,) that are given."""

    weights: Array
    bias: Array
    bounds: tuple[float, float] | None = None

    def transform(self, X: Array) -> Array:
        """(n, t) for X (n, d)."""
        bounded = X if self.bounds is None else np.clip(X, *self.bounds)
        mapped: Array = bounded @ self.weights + self.bias
        return mapped

    def add_to(self, graph: Graph, values: str) -> str:
        if self.bounds is not None:
            values = graph.add("Clip", values, *map(float, self.bounds))
        return graph.add("Gemm", values, self.weights, self.bias)


def fit_pca(X: Array, keep: int | float) -> LinearMap:
    """The projection of X (n, d) on a number of components, or on a share of the variance."""
    if isinstance(keep, int):
        pca = PCA(min(keep, *X.shape), svd_solver="randomized", iterated_power=1, random_state=0)
        axes = pca.fit(X).components_.T
    elif len(X) >= X.shape[1]:
        axes = PCA(keep, svd_solver="covariance_eigh").fit(X).components_.T
    else:
        # `PCA` has only an SVD for wide X, which at 1,000 by 4,000 takes four times as long.
        centred = X - X.mean(0)
        values, vectors = linalg.eigh(centred @ centred.T, driver="evd", check_finite=False)
        count = np.searchsorted(values[::-1].clip(0).cumsum(), keep * values.clip(0).sum()) + 1
        axes = normalize(centred.T @ vectors[:, ::-1][:, :count], axis=0)
    return LinearMap(axes, -X.mean(0) @ axes)
