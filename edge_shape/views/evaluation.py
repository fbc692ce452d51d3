"""The paper's test: estimate each person's other views from everyone else's."""

from dataclasses import dataclass
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from edge_shape.datasets.parallel import Progress, no_progress
from edge_shape.evaluation.scores import Scores
from edge_shape.evaluation.tables import format_table
from edge_shape.shapes.alignment import laid_on, reference_shape
from edge_shape.shapes.symmetry import find_eyes, is_ibug, mirror_pairs
from edge_shape.training.scheme import Scheme, check_points
from edge_shape.views import METHODS, new_estimator
from edge_shape.views.estimator import FEWEST_PEOPLE
from edge_shape.views.pairs import PairedViews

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


@dataclass(frozen=True)
class Comparison:
    paired: PairedViews
    scheme: Scheme
    protocol: str
    scores: dict[str, dict[str, Scores]]
    """By method, then by target view. Each estimate is laid on its true shape."""

    def percents(self, method: str) -> list[float]:
        """The mean error of each view."""
        return [each.mean_percent for each in self.scores[method].values()]

    def pixels(self, method: str) -> float:
        return fmean(each.pixels.mean() for each in self.scores[method].values())

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "mean_error_percent": {m: round(fmean(self.percents(m)), 3) for m in METHODS},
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
        rows: list[list[Any]] = [["method", *views, "all", "all, px", "paper: IMM", "BU-3DFE"]]
        for method in METHODS:
            percents = self.percents(method)
            theirs = [table.get(method) for table in PAPER_TABLE_1.values()]
            rows.append([method, *percents, fmean(percents), self.pixels(method), *theirs])
        return format_table(rows)


def compare(
    paired: PairedViews,
    *,
    neighbours: int | None = None,
    eyes: list[list[int]] | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """Test every method on every view. Each fold chooses its settings from its own people."""
    reference = reference_shape(paired.source_shapes())
    check_points(eyes or [], len(reference), "--eyes")
    # A lopsided shape is no frontal face, whatever points lie where its eyes would be.
    if not eyes and (is_ibug(reference) or mirror_pairs(reference)):
        eyes = find_eyes(reference, _EYE_CENTRES)
    scheme = Scheme("face", reference, eyes)
    most = max(len(pairs.people) for pairs in paired.pairs.values())
    folds = most if most <= MOST_PEOPLE_ONE_BY_ONE else _FOLDS
    protocol = "leave one person out" if folds == most else f"{folds} folds of people"
    scores: dict[str, dict[str, Scores]] = {method: {} for method in METHODS}
    jobs = list(product(paired.pairs.items(), METHODS))
    for done, ((view, (_, X, y)), method) in enumerate(jobs):
        progress("Testing", done, len(jobs))
        estimator, estimates = new_estimator(method, neighbours), np.empty_like(y)
        for train, test in PredefinedSplit(np.arange(len(X)) % folds).split():
            estimates[test] = estimator.fit(X[train], y[train]).predict(X[test])
        scores[method][view] = Scores(laid_on(estimates, y), y, scheme.unit(y))
    return Comparison(paired, scheme, protocol, scores)
