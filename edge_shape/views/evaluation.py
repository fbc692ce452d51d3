"""The paper's test: estimate each person's other views from everyone else's."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edge_shape.datasets.parallel import Progress, no_progress
from edge_shape.evaluation.protocol import Scheme
from edge_shape.runtime.geometry import Array
from edge_shape.shapes import ibug
from edge_shape.shapes.alignment import reference_shape
from edge_shape.shapes.measures import Eyes, mean_point_error
from edge_shape.shapes.symmetry import find_eyes, is_ibug, mirror_pairs
from edge_shape.training.scheme import check_points
from edge_shape.views.estimator import FEWEST_PEOPLE, ViewEstimator, laid_on
from edge_shape.views.methods import METHODS, new_estimator
from edge_shape.views.pairs import PairedViews, Pairs

FEWEST_PEOPLE_TO_TEST = FEWEST_PEOPLE + 1
MOST_PEOPLE_ONE_BY_ONE = 100
"""Leaving out one at a time costs the square of their number, so more are tested in folds."""
_FOLDS = 10
# In box sides from the centre of a face's box, brows to chin.
_EYE_CENTRES = np.array([[-0.24, -0.345], [0.24, -0.345]])

PAPER_TABLE_1 = {
    "imm": {"npe": 1.0195, "dlr": 1.9895, "fslr": 1.4519, "dnlr": 1.7362, "fsnlr": 1.5889},
    "bu_3dfe": {"npe": 1.9381, "dlr": 2.3685, "fslr": 1.5883, "dnlr": 1.7098, "fsnlr": 1.5731},
}
"""Liu, Cui and Jin's mean errors, in pixels. They give neither their scale nor their alignment."""

ALIGNMENT = "each estimate is moved, scaled and rotated onto its true shape (Procrustes)"


class Outcome(NamedTuple):
    """One method on one view."""

    estimates: Array
    """(people, points, 2), each laid on its true shape."""
    pixels: Array
    """(people,): the mean point errors."""
    percents: Array


@dataclass(frozen=True)
class Comparison:
    paired: PairedViews
    scheme: Scheme
    protocol: str
    outcomes: dict[str, dict[str, Outcome]]
    """By method, then by target view."""

    def percents(self, method: str) -> list[float]:
        """The mean error of each view."""
        return [float(each.percents.mean()) for each in self.outcomes[method].values()]

    def pixels(self, method: str) -> float:
        return float(np.mean([each.pixels.mean() for each in self.outcomes[method].values()]))

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "mean_error_percent": {m: round(float(np.mean(self.percents(m))), 3) for m in METHODS},
            "mean_error_pixels": {m: round(self.pixels(m), 3) for m in METHODS},
            "views": {
                view: {
                    "people": len(pairs.people),
                    "mean_error_percent": {m: round(self.percents(m)[index], 3) for m in METHODS},
                }
                for index, (view, pairs) in enumerate(self.paired.pairs.items())
            },
            "source_view": self.paired.source,
            "protocol": self.protocol,
            "unit": self.scheme.unit_name,
            "eyes": self.scheme.eyes,
            "alignment": ALIGNMENT,
            "paper_table_1_pixels": PAPER_TABLE_1,
        }

    def table(self) -> str:
        """The figures beside the paper's, as Markdown."""
        views = [f"view {view}" for view in self.paired.pairs]
        rows = [["method", *views, "all", "all, px", "paper: IMM", "BU-3DFE"]]
        for method in METHODS:
            percents = self.percents(method)
            figures = [*percents, float(np.mean(percents)), self.pixels(method)]
            theirs = [f"{px[method]:.2f}" if method in px else "" for px in PAPER_TABLE_1.values()]
            rows.append([method, *(f"{figure:.2f}" for figure in figures), *theirs])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.rjust, row, widths))} |" for row in rows)


def compare(
    paired: PairedViews,
    *,
    neighbours: int | None = None,
    eyes: Eyes | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """Test every method on every view. Each fold chooses its settings from its own people."""
    reference = reference_shape(paired.source_shapes())
    check_points(eyes or [], len(reference), "--eyes")
    scheme = Scheme(eyes or _eyes_of(reference))
    most = max(len(pairs.people) for pairs in paired.pairs.values())
    folds = most if most <= MOST_PEOPLE_ONE_BY_ONE else _FOLDS
    protocol = "leave one person out" if folds == most else f"{folds} folds of people"
    outcomes: dict[str, dict[str, Outcome]] = {method: {} for method in METHODS}
    jobs = [(method, view) for view in paired.pairs for method in METHODS]
    for done, (method, view) in enumerate(jobs):
        progress("Testing", done, len(jobs))
        pairs = paired.pairs[view]
        estimates = _held_out(new_estimator(method, neighbours), pairs, folds)
        units = np.array([scheme.unit(target) for target in pairs.targets])
        pixels = mean_point_error(estimates, pairs.targets)
        outcomes[method][view] = Outcome(estimates, pixels, 100 * pixels / units)
    return Comparison(paired, scheme, protocol, outcomes)


def _eyes_of(reference: Array) -> Eyes | None:
    if is_ibug(reference):
        return ibug.EYES
    # A lopsided shape is no frontal face, whatever points lie where its eyes would be.
    return find_eyes(reference, _EYE_CENTRES) if mirror_pairs(reference) else None


def _held_out(estimator: ViewEstimator, pairs: Pairs, folds: int) -> Array:
    estimates = np.empty_like(pairs.targets)
    fold_of = np.arange(len(estimates)) % folds
    for fold in np.unique(fold_of):
        tested = fold_of == fold
        estimator.fit(pairs.sources[~tested], pairs.targets[~tested])
        estimates[tested] = estimator.predict(pairs.sources[tested])
    return laid_on(estimates, pairs.targets)
