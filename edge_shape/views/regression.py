"""The paper's four baselines, in Asthana, Lucey and Goecke's terms.

A dense regression predicts each point from the whole shape, and a fully sparse one from that point
alone. The non-linear ones are kernel ridge regressions.
"""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from edge_shape.runtime.geometry import Array
from edge_shape.training.kernel import gram, unit_gamma
from edge_shape.training.ridge_solvers import ExactSolver, LinearSolver, RidgePath
from edge_shape.views.estimator import ALPHAS, Grid, ViewEstimator

_GAMMA_FACTORS = (0.01, 0.06, 0.4)


class _Regression(ViewEstimator):
    is_dense: ClassVar[bool]

    def _split(self, shapes: Array) -> Array:
        """(problems, people, numbers): one problem for the whole shape, or one for each point."""
        return shapes.reshape(1, len(shapes), -1) if self.is_dense else shapes.swapaxes(0, 1)

    def _join(self, parts: Array) -> Array:
        return parts.swapaxes(0, 1).reshape(parts.shape[1], -1, 2)


class _Linear(_Regression):
    def __init__(self, alpha: float | None = None) -> None:
        self.alpha = alpha

    def _grid(self, people: int) -> Grid:
        return {"alpha": ALPHAS}

    def _solver(self, sources: Array, targets: Array) -> LinearSolver:
        # Equation 5 has no intercept. A lone point needs one, or none near the origin could move.
        X, y = self._split(sources), self._split(targets)
        return LinearSolver(X, y, np.ones(len(sources)), intercept=not self.is_dense)

    def _leave_one_out(self, sources: Array, targets: Array, grid: Grid) -> Iterator[Array]:
        return map(self._join, map(self._solver(sources, targets).leave_one_out, grid["alpha"]))

    def _solve(self, sources: Array, targets: Array, settings: dict[str, Any]) -> None:
        self.coef_, self.intercept_ = self._solver(sources, targets).solve(settings["alpha"])

    def _estimate(self, sources: Array) -> Array:
        return self._join(self._split(sources) @ self.coef_ + self.intercept_)


class _NonLinear(_Regression):
    def __init__(self, alpha: float | None = None, *, gamma_factor: float | None = None) -> None:
        self.alpha = alpha
        self.gamma_factor = gamma_factor

    def _grid(self, people: int) -> Grid:
        return {"gamma_factor": _GAMMA_FACTORS, "alpha": ALPHAS}

    def _leave_one_out(self, sources: Array, targets: Array, grid: Grid) -> Iterator[Array]:
        unit_kernels = np.array([gram(X, X, unit_gamma(X)) for X in self._split(sources)])
        y = self._split(targets - targets.mean(0))
        # Leaving a person out also moves the mean target. The residuals of ones carry that over.
        drift, with_ones = y / (len(targets) - 1), np.insert(y, 0, 1, axis=2)
        for factor in grid["gamma_factor"]:
            path = RidgePath(*np.linalg.eigh(unit_kernels**factor), with_ones)
            for residuals in map(path.residuals, grid["alpha"]):
                yield targets - self._join(residuals[..., 1:] + drift * residuals[..., :1])

    def _solve(self, sources: Array, targets: Array, settings: dict[str, Any]) -> None:
        # `KernelRidge` solves the same, but checking its input for each point takes far longer.
        self.centres_, self.intercept_ = self._split(sources), targets.mean(0)
        self.gammas_ = [settings["gamma_factor"] * unit_gamma(X) for X in self.centres_]
        ones, alpha = np.ones(len(sources)), settings["alpha"]
        offsets = self._split(targets - self.intercept_)
        problems = zip(self.centres_, offsets, self.gammas_, strict=True)
        self.dual_coef_ = [ExactSolver(X, y, ones, gamma).solve(alpha) for X, y, gamma in problems]

    def _estimate(self, sources: Array) -> Array:
        problems = zip(
            self._split(sources), self.centres_, self.gammas_, self.dual_coef_, strict=True
        )
        offsets = [gram(X, centres, gamma) @ dual for X, centres, gamma, dual in problems]
        estimates: Array = self._join(np.array(offsets)) + self.intercept_
        return estimates


class DLR(_Linear):
    """Dense linear regression: equations 3 to 5, with `alpha` for lambda."""

    is_dense = True


class FSLR(_Linear):
    """Fully sparse linear regression: an affine map for each point, with one `alpha` for all."""

    is_dense = False


class DNLR(_NonLinear):
    """Dense non-linear regression. The kernel's gamma is `gamma_factor` times `unit_gamma`."""

    is_dense = True


class FSNLR(_NonLinear):
    """Fully sparse non-linear regression, with one `alpha` and `gamma_factor` for all points."""

    is_dense = False
