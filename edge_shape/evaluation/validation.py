"""`train`'s closing figure: how a new model does on the samples that were set aside."""

from collections.abc import Sequence

import numpy as np

from edge_shape.datasets.sample import Sample
from edge_shape.evaluation.comparison import Evaluation, Size
from edge_shape.evaluation.scores import FAILURE
from edge_shape.runtime.geometry import transform_points
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.runtime.objects.finder import usual_roi
from edge_shape.runtime.roi import Roi
from edge_shape.training.cascade import Run
from edge_shape.training.export import model_bytes

_EYE_DISTANCES = 5, 10, 20
_LITTLE_BETTER = 0.75
"""As a share of the mean shape's error."""


def validate(
    run: Run, aside: Sequence[Sample], eye_distance: float | None
) -> tuple[str, str | None]:
    """A line that gives the error and, for a model that is not worth using, what is wrong."""
    if not aside:
        return "not measured, as nothing was set aside", None
    evaluation = Evaluation({"model": Landmarker(model_bytes(run))}, aside)
    sizes: Sequence[Size] = [eye_distance]
    if evaluation.scheme.eyes and not eye_distance:
        sizes = [size for size in evaluation.sweep() if size in _EYE_DISTANCES] or sizes
    figures = []
    for size, scores in evaluation.run(sizes).items():
        pixels, error = scores["model"].pixels, scores["model"].mean_percent
        missed = int(np.isnan(pixels).sum())
        notes = [f"{np.nanmean(pixels):.2f} px"] if missed < len(pixels) else []
        notes += [f"{missed} not found"] if missed else []
        where = f"at {evaluation.size_name(size)}" if size else f"({', '.join(notes)})"
        figures.append(f"{error:.2f}% {where}")
    reference = np.array(run.info.reference_shape)
    if search := run.info.search:
        # Where it lay in training: the mean of a stretch of near copies would be no fair rival.
        usual = search["in_box"] if all(sample.box for sample in aside) else search["in_picture"]
        reference = transform_points(reference, usual_roi(usual, Roi(0j, 1)).affine)
    baseline = scores["model"].of_mean_shape(reference).mean_percent
    measure = f"of the {evaluation.scheme.unit_name}, on {len(aside)} set aside"
    line = f"{', '.join(figures)}, {measure}; the mean shape gets {baseline:.1f}%"
    if error > _LITTLE_BETTER * baseline:
        return line, "is little better than the mean shape"
    # The mean shape is far off an object that moves about, so beating it says little.
    if run.info.kind == "object" and error > FAILURE:
        return line, f"errs by over {FAILURE:g}% of the object's size"
    return line, None
