"""Score anything that locates landmarks on the protocol's cases."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from edge_shape.evaluation.protocol import Case
from edge_shape.runtime.face import Box
from edge_shape.runtime.geometry import Array, box_affine, invert, transform_points
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.shapes.measures import mean_of_known, mean_point_error

Locate = Callable[[Array, Box], Array]
"""From a picture and a start box to points (n, 2)."""

BASELINE = "mean shape"
"""Plots draw the line with this name grey and dashed."""
ERROR_CAP = 50.0
"""In percent. No error counts for more, so that one lost face does not decide a mean."""
FAILURE = 10.0
"""In percent. A larger error is a failure."""


@dataclass(frozen=True, eq=False)
class Scores:
    """Found points beside the true ones, and the errors between them."""

    found: Array
    """(count, n, 2), NaN where nothing was found."""
    truth: Array
    """(count, n, 2), NaN where a point is missing."""
    units: Array
    """(count,): the eye distances or shape sizes."""
    boxes: Array | None = None
    """(count, 4): where each started."""

    @classmethod
    def gather(cls, answers: Iterable[tuple[Array, Array, float, Box]]) -> Self:
        """From the four fields of each case."""
        return cls(*(np.array(column, float) for column in zip(*answers, strict=True)))

    def of_mean_shape(self, reference: Array | None = None) -> Self:
        """The baseline on the same cases: a mean shape (n, 2) put in each start box.

        Without a `reference`, each case gets the mean of the other cases' truths in their boxes.
        """
        affines = box_affine(np.asarray(self.boxes))
        if reference is None:
            boxed = transform_points(self.truth, invert(affines))
            known, filled = ~np.isnan(boxed), np.nan_to_num(boxed)
            reference = (filled.sum(0) - filled) / np.maximum(known.sum(0) - known, 1)
        return replace(self, found=transform_points(reference, affines))

    @cached_property
    def pixels(self) -> Array:
        """(count,): each case's mean point error."""
        return mean_point_error(self.found, self.truth)

    @cached_property
    def percents(self) -> Array:
        """(count,): the same in percent of its unit, up to `ERROR_CAP`."""
        capped: Array = np.fmin(100 * self.pixels / self.units, ERROR_CAP)
        return capped

    @property
    def point_errors(self) -> Array:
        """(count, n): each point's distance from its label, in units."""
        errors: Array = np.linalg.norm(self.found - self.truth, axis=-1) / self.units[:, None]
        return errors

    @property
    def point_percents(self) -> Array:
        """(n,): each point's mean error, NaN for one that is never both labelled and found."""
        return mean_of_known(np.minimum(100 * self.point_errors, ERROR_CAP), 0)

    @property
    def mean_percent(self) -> float:
        return float(self.percents.mean())

    def summary(self) -> dict[str, float | None]:
        """A miss counts as the cap in percent, and is left out in pixels."""
        found = self.pixels[~np.isnan(self.pixels)]
        figures = {
            "mean_error_percent": self.mean_percent,
            "std_error_percent": self.percents.std(),
            "median_error_percent": np.median(self.percents),
            "p90_error_percent": np.percentile(self.percents, 90),
            "mean_error_pixels": found.mean() if len(found) else None,
            "std_error_pixels": found.std() if len(found) else None,
            "failure_rate_percent": 100 * (self.percents > FAILURE).mean(),
            "capped_percent": 100 * (self.percents >= ERROR_CAP).mean(),
            "missed_percent": 100 * np.isnan(self.pixels).mean(),
        }
        return {key: None if x is None else round(float(x), 3) for key, x in figures.items()}


def score(locate: Locate, cases: Iterable[Case]) -> Scores:
    return Scores.gather((locate(c.image, c.box), c.truth, c.unit, c.box) for c in cases)


def locator(landmarker: Landmarker) -> Locate:
    return lambda image, box: landmarker.predict(image, [box])[0].points
