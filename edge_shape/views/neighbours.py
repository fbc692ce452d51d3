"""Liu, Cui and Jin's neighbourhood-preserving estimation."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array
from edge_shape.training.kernel import squared_distances
from edge_shape.training.ridge_solvers import RidgePath
from edge_shape.views.estimator import ALPHAS, Grid, ViewEstimator

_NEIGHBOUR_COUNTS = (3, 5, 10, 20, 40, 80)


class NPE(ViewEstimator):
    """Algorithm I: the weights that rebuild a shape from its neighbours rebuild its other view.

    Args:
        n_neighbors: K.
        alpha: The regulariser of equation 7. It may be 0.
    """

    def __init__(self, n_neighbors: int | None = None, *, alpha: float | None = None) -> None:
        self.n_neighbors = n_neighbors
        self.alpha = alpha

    def _grid(self, people: int) -> Grid:
        if self.n_neighbors is not None and not 1 <= self.n_neighbors <= people:
            raise InputError(
                f"K is {self.n_neighbors}, but there are {people} people to learn from: "
                f"choose from 1 to {people}"
            )
        counts = sorted({min(count, people) for count in _NEIGHBOUR_COUNTS})
        return {"n_neighbors": counts, "alpha": ALPHAS}

    def _leave_one_out(self, sources: Array, targets: Array, grid: Grid) -> Iterator[Array]:
        vectors = _as_vectors(sources)
        distances = squared_distances(vectors, vectors)
        np.fill_diagonal(distances, np.inf)
        others = distances.argsort(1, kind="stable")[:, :-1]
        for count in grid["n_neighbors"]:
            yield from _rebuild(vectors, vectors, targets, others[:, :count], grid["alpha"])

    def _solve(self, sources: Array, targets: Array, settings: dict[str, Any]) -> None:
        self.sources_, self.targets_ = sources, targets

    def _estimate(self, sources: Array) -> Array:
        queries, known = _as_vectors(sources), _as_vectors(self.sources_)
        ranked = squared_distances(queries, known).argsort(1, kind="stable")
        nearest = ranked[:, : self.best_params_["n_neighbors"]]
        return next(_rebuild(queries, known, self.targets_, nearest, [self.best_params_["alpha"]]))


def _rebuild(
    queries: Array, sources: Array, targets: Array, nearest: Array, alphas: Sequence[float]
) -> Iterator[Array]:
    """Equations 7 and 8 for each alpha, given the indices (queries, K) of the neighbours."""
    neighbours, their_targets = sources[nearest], _as_vectors(targets)[nearest]
    values, vectors = np.linalg.eigh(neighbours @ neighbours.swapaxes(1, 2))
    path = RidgePath(values, vectors, neighbours @ queries[..., None])
    for alpha in alphas:
        yield (path.dual(alpha).swapaxes(1, 2) @ their_targets).reshape(len(queries), -1, 2)


def _as_vectors(shapes: Array) -> Array:
    """Equation 1."""
    return shapes.reshape(len(shapes), -1)
