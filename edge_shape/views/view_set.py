"""A fitted estimator for each target view, and the file that stores them."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from edge_shape.errors import InputError
from edge_shape.files import replacing
from edge_shape.runtime.geometry import Array
from edge_shape.shapes.alignment import laid_on
from edge_shape.shapes.measures import mean_point_error
from edge_shape.views import METHODS, new_estimator
from edge_shape.views.estimator import ViewEstimator
from edge_shape.views.pairs import PairedViews, view_named

_log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_VERSION_KEY = "edge_shape_views_version"
# Most turned faces, and few frontal ones, lie this many times the usual distance from the mean.
_OUTLIER_RATIO = 2


@dataclass(frozen=True, eq=False)
class FittedView:
    estimator: ViewEstimator
    sources: Array
    """(people, points, 2): what the estimator was fitted to, like `targets`."""
    targets: Array

    def __post_init__(self) -> None:
        self.estimator.fit(self.sources, self.targets)


@dataclass(frozen=True, eq=False)
class ViewSet:
    source: str
    method: str
    views: dict[str, FittedView]

    @classmethod
    def fit(cls, paired: PairedViews, method: str = "ours", neighbours: int | None = None) -> Self:
        views = {
            name: FittedView(new_estimator(method, neighbours), sources, targets)
            for name, (_, sources, targets) in paired.pairs.items()
        }
        return cls(paired.source, method, views)

    @property
    def _first(self) -> FittedView:
        return next(iter(self.views.values()))

    @property
    def point_count(self) -> int:
        return len(self._first.estimator.reference_)

    def predict(self, shapes: Array, views: Sequence[str] = ()) -> dict[str, Array]:
        """For each view, or each of `views`, the estimates of shapes (count, points, 2)."""
        names = [view_named(name, list(self.views)) for name in views] or list(self.views)
        estimates = {name: self.views[name].estimator.predict(shapes) for name in names}
        known = self._procrustes_distances(self._first.sources)
        limit = max(_OUTLIER_RATIO * np.median(known), known.max())
        if unlike := int((self._procrustes_distances(shapes) > limit).sum()):
            _log.warning(
                "%d of %d shapes look unlike view %s, so their estimates may be poor: "
                "check that they show that view, with the points in the same order",
                *(unlike, len(shapes), self.source),
            )
        return estimates

    def _procrustes_distances(self, shapes: Array) -> Array:
        reference = self._first.estimator.reference_
        return mean_point_error(laid_on(shapes, reference), reference)

    def save(self, path: Path) -> None:
        """Write JSON: the shapes and the chosen settings, from which `load` solves again."""
        views = {
            name: {
                "settings": view.estimator.best_params_,
                "sources": view.sources.tolist(),
                "targets": view.targets.tolist(),
            }
            for name, view in self.views.items()
        }
        stored = {_VERSION_KEY: FORMAT_VERSION, "source": self.source, "method": self.method}
        with replacing(path) as partial:
            partial.write_text(json.dumps(stored | {"views": views}), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_bytes())
            version = stored[_VERSION_KEY]
        except (ValueError, KeyError, TypeError, RecursionError):
            raise InputError(f"{path} is not a whole file from `edge-shape views fit`") from None
        if version != FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer edge-shape: upgrade to open it")
        try:
            views = {
                name: FittedView(
                    METHODS[stored["method"]](**view["settings"]),
                    np.array(view["sources"], float),
                    np.array(view["targets"], float),
                )
                for name, view in stored["views"].items()
            }
            if not views:
                raise ValueError("it holds no views")
            return cls(stored["source"], stored["method"], views)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged ({error}): fit the views again") from error
