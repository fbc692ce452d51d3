"""Our training beside dlib's `train_shape_predictor`: `python -m benchmarks.own_models`.

Both learn from the same pictures on one thread, and are scored on the same cases. Our time runs
from the labels to the fitted model; dlib's is that of its one call. Needs `pip install dlib-bin`.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import dlib
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import data_folder, print_table
from edge_shape import Landmarker
from edge_shape.datasets import Sample, read_dataset
from edge_shape.evaluation import protocol
from edge_shape.evaluation.scores import Locate, locator, score
from edge_shape.runtime.face import Box
from edge_shape.runtime.geometry import Array, box_affine, compose, invert, transform_points
from edge_shape.runtime.inputs import whole_picture
from edge_shape.runtime.patches import cut_patch
from edge_shape.shapes.measures import eye_distance
from edge_shape.training import model_bytes, train, work_out_scheme
from edge_shape.training.augmentation import jitter
from edge_shape.training.examples import Augmentation, make_examples

Options = dict[str, float]
Fitted = tuple[Locate, float]
"""A model, and the processor seconds that it took to train."""

# `--tune` starts from the first value of each, in this order: what costs time comes last.
CHOICES = {
    "copies": (16, 1, 48),
    "oversampling_translation_jitter": (0.0, 0.1),
    "tree_depth": (3, 2, 4),
    "feature_pool_region_padding": (0.0, 0.1),
    "lambda_param": (0.1, 0.03, 0.3),
    "feature_pool_size": (400, 1200),
    "num_test_splits": (20, 50),
    "cascade_depth": (10, 18),
    "num_trees_per_cascade_level": (50, 150),
    "nu": (0.15, 0.06),
}
START = {name: values[0] for name, values in CHOICES.items()}
# What `--tune` chose.
TUNED = {
    "wings": START
    | {"num_test_splits": 50, "cascade_depth": 18, "num_trees_per_cascade_level": 150},
    "IMM": START
    | {
        "oversampling_translation_jitter": 0.1,
        "tree_depth": 4,
        "feature_pool_region_padding": 0.1,
        "feature_pool_size": 1200,
    },
}


@dataclass(frozen=True)
class Task:
    name: str
    folds: list[tuple[list[Sample], list[Sample]]]
    """What to train on, and what to test on."""
    eye_pixels: float | None
    dlib_copies: Augmentation
    dlib_examples: int
    """Of each picture: augmented copies, times dlib's own oversampling of start shapes."""

    def cases(self, training: Sequence[Sample], testing: Sequence[Sample]) -> list[protocol.Case]:
        return list(protocol.cases(testing, self.eye_pixels, scheme=work_out_scheme(training)))


def tasks() -> list[Task]:
    wings = read_dataset(data_folder() / "wings/landmark-examples/tps-example.tps")
    imm = read_dataset(data_folder() / "imm")
    # dlib's copies are as clean as the test. It rounds to whole pixels, so faces are enlarged.
    clean = partial(Augmentation, copies=1, wild_share=0, relit_share=0, rough_share=0, degrees=3)
    whole = clean(patch_size=640, patch_extent=1.25, shift=0.03, scale=0.05)
    return [
        Task("wings", [split(wings, fold) for fold in range(5)], None, whole, 192),
        Task("IMM", [(imm[:180], imm[180:])], 10, clean(patch_size=204, patch_extent=1.7), 48),
    ]


def split(samples: Sequence[Sample], fold: int) -> tuple[list[Sample], list[Sample]]:
    """Every fifth person or picture is tested."""
    tested = sorted({sample.group for sample in samples})[fold::5]
    return [s for s in samples if s.group not in tested], [s for s in samples if s.group in tested]


def fit_mean_shape(samples: Sequence[Sample]) -> Fitted:
    scheme = work_out_scheme(samples)
    if scheme.kind == "object":
        return lambda *_: np.mean([sample.points for sample in samples], axis=0), 0.0
    return lambda _, box: transform_points(scheme.reference, box_affine(np.array(box))), 0.0


def fit_ours(samples: Sequence[Sample], **settings: str) -> Fitted:
    start = time.process_time()
    run = train(samples, work_out_scheme(samples), **settings)
    seconds = time.process_time() - start
    landmarker = Landmarker(model_bytes(run))
    if run.info.search:
        return lambda image, _: landmarker.predict(image)[0].points, seconds
    return locator(landmarker), seconds


def whole_pictures(samples: Sequence[Sample], plan: Augmentation) -> Iterator[tuple[Array, Array]]:
    """Each picture as it is and in jittered copies, as a patch and its points."""
    rng = np.random.default_rng(0)
    for sample in samples:
        image, moves = sample.grey(), jitter(rng, plan.copies, plan.shift, plan.scale, plan.degrees)
        moves[:, :2] += rng.normal(0, plan.stretch, (plan.copies, 2, 2))
        moves[0] = np.eye(3, 2)
        for affine in compose(moves, whole_picture(image).affine):
            patch = cut_patch(image, affine, plan.patch_size, plan.patch_extent)
            yield patch, transform_points(sample.points, invert(affine))


def fit_dlib(task: Task, chosen: Options, samples: Sequence[Sample]) -> Fitted:
    scheme, plan = work_out_scheme(samples), replace(task.dlib_copies, copies=chosen["copies"])
    if task.eye_pixels:
        plan = replace(
            plan, sides=(task.eye_pixels / eye_distance(scheme.reference, scheme.eyes),) * 2
        )
        examples = make_examples(samples, scheme, plan)
        patches, points = list(examples.patches), list(examples.points)
    else:
        patches, points = map(list, zip(*whole_pictures(samples, plan), strict=True))
    side, middle = plan.patch_size / plan.patch_extent, (plan.patch_size - 1) / 2
    box = dlib.rectangle(*(round(middle + end * (side - 1) / 2) for end in (-1, -1, 1, 1)))
    labels = [
        [dlib.full_object_detection(box, dlib.points([dlib.point(*point) for point in shape]))]
        for shape in np.rint(np.array(points) * side + middle).astype(int).tolist()
    ]
    options = dlib.shape_predictor_training_options()
    options.num_threads, options.oversampling_amount = 1, task.dlib_examples // plan.copies
    for name in chosen.keys() - {"copies"}:
        setattr(options, name, chosen[name])
    start = time.process_time()
    predictor = dlib.train_shape_predictor(patches, labels, options)
    seconds = time.process_time() - start

    def locate(image: Array, start_box: Box) -> Array:
        affine = box_affine(np.array(start_box))
        found = predictor(cut_patch(image, affine, plan.patch_size, plan.patch_extent), box)
        return transform_points(
            (np.array([(p.x, p.y) for p in found.parts()]) - middle) / side, affine
        )

    return locate, seconds


def tune(task: Task) -> Options:
    """Change one option at a time and keep what helps, within the first fold's training part."""
    training, testing = split(task.folds[0][0], 0)
    cases = task.cases(training, testing)

    def error(options: Options) -> float:
        locate, seconds = fit_dlib(task, options, training)
        percent = score(locate, cases).mean_percent
        print(f"{task.name}: {percent:.3f}% in {seconds:.1f} s with {options}", flush=True)
        return percent

    best, least = START, error(START)
    for name, values in CHOICES.items():
        for candidate in [best | {name: value} for value in values[1:]]:
            if (found := error(candidate)) < least:
                best, least = candidate, found
    return best


def compare(task: Task) -> Iterator[list[object]]:
    fitters: dict[str, Callable[[Sequence[Sample]], Fitted]] = {
        "mean shape": fit_mean_shape,
        "dlib, tuned": partial(fit_dlib, task, TUNED[task.name]),
        "edge-shape": fit_ours,
    }
    if task.eye_pixels:
        fitters["edge-shape, gradient features"] = partial(fit_ours, features="gradient")
    cases = [task.cases(*fold) for fold in task.folds]
    for name, fit in fitters.items():
        locators, seconds = zip(*(fit(training) for training, _ in task.folds), strict=True)
        scores = list(map(score, locators, cases))
        percent = np.concatenate([part.percents for part in scores]).mean()
        pixels = np.concatenate([part.pixels for part in scores]).mean()
        yield [task.name, name, percent, pixels, f"{np.mean(seconds):.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tune", action="store_true", help="search dlib's options and print them")
    if parser.parse_args().tune:
        print({task.name: tune(task) for task in tasks()})
    else:
        heading = ["set", "model", "error, %", "error, px", "training, CPU s"]
        print_table(heading, [row for task in tasks() for row in compare(task)])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
