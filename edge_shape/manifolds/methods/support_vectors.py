"""One epsilon-SVR for each output (equations 6 and 7), on LIBSVM."""

from typing import Self

import numpy as np
from sklearn import config_context
from sklearn.model_selection import PredefinedSplit
from sklearn.svm import SVR
from sklearn.utils.validation import validate_data

from edge_shape.runtime.geometry import Array
from edge_shape.training.kernel import FLOATS, KernelExpansion, gram, unit_gamma

_SEARCH_TOLERANCE = 0.05
"""For whitened targets. Beside LIBSVM's own, it halves the time and hardly moves the loss."""


class SupportVectorRegressor(KernelExpansion):
    """All outputs share one kernel, so together they are one expansion, as KRR is.

    Its centres are the union of their support vectors. `cost` is the paper's C.
    """

    def __init__(
        self, cost: float = 1.0, *, epsilon: float = 0.1, gamma: float | None = None
    ) -> None:
        self.cost = cost
        self.epsilon = epsilon
        self.gamma = gamma

    def fit(self, X: Array, y: Array) -> Self:
        """Fit to X (n, d) and y (n, t) or (n,)."""
        X, y = validate_data(self, X, y, dtype=FLOATS, multi_output=True, y_numeric=True)
        gamma = unit_gamma(X) if self.gamma is None else self.gamma
        dual, intercept = solve_dual(gram(X, X, gamma), y, self.cost, self.epsilon)
        support = np.count_nonzero(dual.reshape(len(X), -1), axis=1) > 0
        # Targets that all lie within epsilon leave no support vector, and a graph needs one.
        support[0] |= not support.any()
        return self.set_expansion(X[support], gamma, dual[support], intercept, holds_samples=True)


def solve_dual(
    kernel: Array, y: Array, cost: float, epsilon: float, tolerance: float = 1e-3
) -> tuple[Array, Array]:
    """alpha - alpha* (n, t) and b (t,), from a Gram matrix (n, n) and targets (n, t)."""
    kernel = np.ascontiguousarray(kernel, dtype=np.float64)
    columns = y.reshape(len(y), -1).T
    dual, intercept = np.zeros(columns.shape), np.empty(len(columns))
    # Checking the same Gram matrix for every output would cost a good part of the solving.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for output, targets in enumerate(columns):
            machine = SVR(kernel="precomputed", C=cost, epsilon=epsilon, tol=tolerance)
            machine.fit(kernel, targets)
            dual[output, machine.support_] = machine.dual_coef_[0]
            intercept[output] = machine.intercept_[0]
    return dual.T.reshape(y.shape), intercept.reshape(y.shape[1:])


def out_of_fold(kernel: Array, y: Array, folds: Array, cost: float, epsilon: float) -> Array:
    """Each row of y (n, t) as predicted without its fold, from one Gram matrix for all folds."""
    predicted = np.empty(y.shape)
    for rest, fold in PredefinedSplit(folds).split():
        dual, bias = solve_dual(kernel[rest][:, rest], y[rest], cost, epsilon, _SEARCH_TOLERANCE)
        predicted[fold] = kernel[fold][:, rest] @ dual + bias
    return predicted
