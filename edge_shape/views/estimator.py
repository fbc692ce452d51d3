"""What all view estimators share: alignment, and choosing settings by cross-validation."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array
from edge_shape.shapes.alignment import align, laid_on, reference_shape
from edge_shape.training.kernel import blocks

FEWEST_PEOPLE = 3
ALPHAS = tuple(np.geomspace(1e-4, 100, 13).tolist())

# Cross-validating a kernel takes cubic time, and more people than this hardly change the choice.
_MOST_PEOPLE_TO_TUNE_ON = 300
_SHAPES_AT_ONCE = 256

Grid = dict[str, Sequence[Any]]
"""For each setting, the values to try."""


class ViewEstimator(BaseEstimator):
    """Estimates a person's shape in one view from their shape in another.

    X and y are (people, points, 2), each shape at any position, scale and rotation. A setting that
    is left as None is chosen in `fit`, by leaving out one person at a time.

    Attributes:
        best_params_: The settings in use.
        reference_: (points, 2) the mean source shape, in a unit box. Subclasses see sources that
            are aligned to it, and targets that are each aligned to their own source.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        X, y = checked_shapes(X), checked_shapes(y)
        if X.shape != y.shape:
            raise InputError(f"sources and targets must pair up, but are {X.shape} and {y.shape}")
        if len(X) < FEWEST_PEOPLE:
            raise InputError(f"too few people: {len(X)}, and at least {FEWEST_PEOPLE} are needed")
        self.reference_ = reference_shape(X)
        sources = align(X, self.reference_)
        targets = align(y, sources)
        self.best_params_ = self._choose(sources, targets)
        self._solve(sources, targets, self.best_params_)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The estimates (count, points, 2), each at its input's position, scale and rotation."""
        check_is_fitted(self)
        X = checked_shapes(X)
        if X.shape[1] != len(self.reference_):
            raise InputError(
                f"the shape has {X.shape[1]} points, but the views have {len(self.reference_)}"
            )
        sources = align(X, self.reference_)
        parts = [self._estimate(sources[rows]) for rows in blocks(sources, _SHAPES_AT_ONCE)]
        return align(np.concatenate(parts), X)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Minus the mean point error in y's units, with each estimate laid on its true shape."""
        return -float(_errors(self.predict(X), checked_shapes(y)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.target_tags.required = True
        return tags

    def _choose(self, sources: Array, targets: Array) -> dict[str, Any]:
        given = self.get_params()
        if any(value is not None and not value >= 0 for value in given.values()):
            raise InputError(f"settings cannot be negative: {given}")
        grid = {
            name: values if given[name] is None else [given[name]]
            for name, values in self._grid(len(sources)).items()
        }
        choices = list(itertools.product(*grid.values()))
        best = 0
        if len(choices) > 1:
            rows = np.random.default_rng(0).permutation(len(sources))[:_MOST_PEOPLE_TO_TUNE_ON]
            trials = self._leave_one_out(sources[rows], targets[rows], grid)
            best = int(_errors(np.array(list(trials)), targets[rows]).argmin())
        return dict(zip(grid, choices[best], strict=True))

    def _grid(self, people: int) -> Grid:
        return {}

    def _leave_one_out(self, sources: Array, targets: Array, grid: Grid) -> Iterator[Array]:
        """For each choice in the grid, in product order: everyone as estimated from the others."""
        raise NotImplementedError

    def _solve(self, sources: Array, targets: Array, settings: dict[str, Any]) -> None:
        raise NotImplementedError

    def _estimate(self, sources: Array) -> Array:
        raise NotImplementedError


class MeanShape(ViewEstimator):
    """The target view's mean shape, whoever is asked about."""

    def _solve(self, sources: Array, targets: Array, settings: dict[str, Any]) -> None:
        self.mean_ = targets.mean(0)

    def _estimate(self, sources: Array) -> Array:
        return np.broadcast_to(self.mean_, sources.shape)


def checked_shapes(shapes: ArrayLike) -> Array:
    """The shapes as float64 (count, points, 2), if each can be aligned."""
    checked = np.asarray(shapes, float)
    if checked.ndim != 3 or checked.shape[2] != 2 or not len(checked):
        raise InputError(f"shapes must be an array of (count, points, 2), not {checked.shape}")
    if checked.shape[1] < 3:
        raise InputError(f"too few points: {checked.shape[1]}, and at least 3 are needed")
    if not np.isfinite(checked).all():
        raise InputError("missing points: views need every point of a shape")
    if not np.ptp(checked, axis=1).all():
        raise InputError("flat shape: its points have no width or no height")
    return checked


def _errors(estimates: Array, true_shapes: Array) -> Array:
    """The mean point error after `laid_on`, over the people of estimates (..., people, n, 2)."""
    distances = (laid_on(estimates, true_shapes) - true_shapes).view(complex)
    errors: Array = np.abs(distances).mean((-3, -2, -1))
    return errors
