"""ADA-H: boosted regression on Haar features, as in section 4.3 of the paper."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from edge_shape.runtime.geometry import Array

# Viola and Jones's edges, lines and chequer, as the weights of equal rectangles.
_PATTERNS = ([[1, -1]], [[1], [-1]], [[1, -2, 1]], [[1], [-2], [1]], [[1, -1], [-1, 1]])
# The paper's lambda = 0.1 / n, on its mean squared error, is 0.1 on the sum.
_RIDGE = 0.1


def random_haar_features(side: int, count: int, rng: np.random.Generator) -> sparse.csr_array:
    """Weights (count, (side + 1) ** 2) on the flattened integral image of a square crop."""
    rows, columns, weights = [], [], []
    for row in range(count):
        pattern = np.array(_PATTERNS[row % len(_PATTERNS)])
        corners = np.diff(np.diff(np.pad(pattern, 1), axis=0), axis=1)
        edges = []
        for cells in pattern.shape:
            cell = rng.integers(1, max(1, side // (2 * cells)) + 1)
            edges.append(rng.integers(side - cell * cells + 1) + cell * np.arange(cells + 1))
        rows.append(np.full(corners.size, row))
        columns.append((edges[0][:, None] * (side + 1) + edges[1]).ravel())
        weights.append(corners.ravel())
    entries = np.concatenate(weights), (np.concatenate(rows), np.concatenate(columns))
    return sparse.csr_array(entries, shape=(count, (side + 1) ** 2), dtype=np.float32)


def haar_responses(features: sparse.csr_array, crops: Array) -> Array:
    """Responses (features, count) of flat crops, each scaled to unit spread."""
    crops = crops.reshape(len(crops), math.isqrt(crops[0].size), -1)
    crops = crops - crops.mean((1, 2), keepdims=True, dtype=np.float32)
    crops /= crops.std((1, 2), keepdims=True) + 1e-6
    integrals = np.pad(crops, ((0, 0), (1, 0), (1, 0))).cumsum(1).cumsum(2)
    responses: Array = features @ integrals.reshape(len(crops), -1).T
    return responses


@dataclass(kw_only=True, eq=False)
class HaarBoosting:
    """One strong learner for each output: a sum of piecewise linear functions of Haar features.

    A crop has millions of Haar features. `pool` of them are drawn, and each round takes the best
    of the next `candidates`.
    """

    rounds: int = 400
    shrinkage: float = 0.1
    knots: int = 40
    pool: int = 3000
    candidates: int = 150
    random_state: int = 0

    def fit(self, X: Array, y: Array) -> Self:
        """X is flat crops (count, side * side) and y is (count, outputs)."""
        rng = np.random.default_rng(self.random_state)
        self.features_ = random_haar_features(math.isqrt(X.shape[1]), self.pool, rng)
        responses = haar_responses(self.features_, X)
        self.low_ = responses.min(1, keepdims=True)
        self.range_ = np.ptp(responses, axis=1, keepdims=True) + np.float32(1e-6)
        bins, offsets = self._locate(responses)
        starts = range(0, self.pool, self.candidates)
        blocks = [slice(start, start + self.candidates) for start in starts]
        bases = [_Lines(bins[block], offsets[block], self.knots - 1) for block in blocks]

        self.intercept_ = y.mean(0)
        residuals = np.ascontiguousarray(y - self.intercept_, dtype=np.float32)
        outputs = np.arange(y.shape[1])
        self.chosen_ = np.empty((self.rounds, len(outputs)), int)
        self.lines_ = np.empty((self.rounds, len(outputs), self.knots - 1, 2), np.float32)
        for index in range(self.rounds):
            block = index % len(blocks)
            best, lines = bases[block].best_fit(residuals)
            self.chosen_[index] = starts[block] + best
            self.lines_[index] = self.shrinkage * lines
            residuals -= self._weak_learner(index, bins, offsets)
        return self

    def predict(self, X: Array) -> Array:
        bins, offsets = self._locate(haar_responses(self.features_, X))
        learners = (self._weak_learner(index, bins, offsets) for index in range(self.rounds))
        predictions: Array = self.intercept_ + sum(learners)
        return predictions

    def _locate(self, responses: Array) -> tuple[Array, Array]:
        """Each response's bin, and its offset from that bin's middle in bin widths."""
        position = np.clip((responses - self.low_) / self.range_, 0, 1) * (self.knots - 1)
        bins = np.minimum(position.astype(np.int16), self.knots - 2)
        return bins, position - bins - np.float32(0.5)

    def _weak_learner(self, index: int, bins: Array, offsets: Array) -> Array:
        chosen = self.chosen_[index]
        lines = self.lines_[index][np.arange(len(chosen))[:, None], bins[chosen]]
        values: Array = lines[..., 0] + lines[..., 1] * offsets[chosen]
        return values.T


class _Lines:
    """Ridge fits of a line in every bin of many features, by one sparse product."""

    def __init__(self, bins: Array, offsets: Array, bin_count: int) -> None:
        features, count = bins.shape
        cells = (bins.T + bin_count * np.arange(features, dtype=np.int32)).ravel()
        offsets = offsets.T.ravel()
        values = np.stack([np.ones_like(offsets), offsets], axis=1).ravel()
        rows = np.stack([2 * cells, 2 * cells + 1], axis=1).ravel()
        starts = 2 * features * np.arange(count + 1, dtype=np.int32)
        size = features * bin_count
        self.design = sparse.csc_array((values, rows, starts), shape=(2 * size, count))
        moments = [np.bincount(cells, offsets**power, size) for power in range(3)]
        normal = np.stack(moments, axis=1)[:, [[0, 1], [1, 2]]] + _RIDGE * np.eye(2)
        self.inverse = np.linalg.inv(normal).astype(np.float32).reshape(features, bin_count, 2, 2)

    def best_fit(self, residuals: Array) -> tuple[Array, Array]:
        """For each output, the feature that lowers the loss most, and its lines (bins, 2)."""
        sums = (self.design @ residuals).reshape(*self.inverse.shape[:3], -1)
        lines = self.inverse @ sums
        best = np.einsum("fbco,fbco->fo", lines, sums).argmax(0)
        return best, lines[best, :, :, np.arange(len(best))]
