"""Do 20 frames plus 20 picked ones beat 40 taken evenly? `python -m benchmarks.picking DATA`.

DATA is labelled frames of one video, such as DeepLabCut's example mouse. Each fifth of them in turn
is the test set, and the rest are the pool. A picked frame's true label stands in for a correction.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from edge_shape import Landmarker
from edge_shape.datasets import Sample, read_dataset
from edge_shape.datasets.picking import FramePicker, evenly
from edge_shape.shapes.measures import mean_point_error
from edge_shape.training import model_bytes, train, work_out_scheme

FOLDS = 5


def trained(samples: Sequence[Sample], seed: int) -> Landmarker:
    ordered = sorted(samples, key=lambda sample: sample.frame or 0)
    return Landmarker(model_bytes(train(ordered, work_out_scheme(ordered), seed=seed)))


def picked(model: Landmarker, first: list[Sample], rest: list[Sample], count: int) -> list[Sample]:
    """As `label` picks, but the frames lie too far apart to track, so each is searched."""
    picker, candidates, lost = FramePicker(model, first), [], []
    for index, sample in enumerate(rest):
        if faces := model.predict(image := sample.image()):
            candidates.append(picker.candidate(index, image, faces))
        else:
            lost.append(index)
    return [rest[index] for index in picker.pick_with_losses(candidates, lost, count)]


def errors(model: Landmarker, test: Sequence[Sample]) -> list[float]:
    """Each frame's mean error in pixels, with no box given: NaN where nothing is found."""
    found = ((model.predict(sample.image()), sample.points) for sample in test)
    return [
        float(mean_point_error(faces[0].points, true)) if faces else np.nan for faces, true in found
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--count", type=int, default=20, help="frames in each round")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    count, seed = options.count, options.seed
    samples = sorted(read_dataset(options.data), key=lambda sample: sample.frame or 0)
    results: dict[str, list[list[float]]] = {}
    for rows in np.array_split(np.arange(len(samples)), FOLDS):
        test, pool = samples[rows[0] : rows[-1] + 1], samples[: rows[0]] + samples[rows[-1] + 1 :]
        first = evenly(pool, count)
        model = trained(first, seed)
        rest = [sample for sample in pool if sample not in first]
        models = {
            f"{count} even": model,
            f"{2 * count} even": trained(evenly(pool, 2 * count), seed),
            f"{count} + {count} picked": trained(first + picked(model, first, rest, count), seed),
        }
        for name, each in models.items():
            results.setdefault(name, []).append(errors(each, test))
    table = []
    for name, folds in results.items():
        every = np.concatenate(folds)
        pixels = [*map(np.nanmean, folds), np.nanmean(every), np.nanmedian(every)]
        table.append([name, *(f"{value:.2f}" for value in pixels), np.isnan(every).sum()])
    fifths = [f"fifth {fold + 1}" for fold in range(FOLDS)]
    print_table(["trained on", *fifths, "mean px", "median px", "not found"], table)


if __name__ == "__main__":
    main()
