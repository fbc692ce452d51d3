"""Train one of the paper's methods: a cascade of two stages, the eyes and then the shape."""

from collections.abc import Sequence

import numpy as np

from edge_shape.datasets.parallel import Progress, no_progress
from edge_shape.datasets.sample import Sample
from edge_shape.errors import InputError
from edge_shape.manifolds.methods.features import PATCH_EXTENT, StageWindow, patch_size_for
from edge_shape.manifolds.methods.stages import (
    KRR_P,
    METHODS,
    Choice,
    EyeError,
    StageTrainer,
    eye_trainer,
)
from edge_shape.shapes import measures
from edge_shape.training.cascade import PointErrors, Run, check_patches
from edge_shape.training.examples import Augmentation, Examples, make_examples
from edge_shape.training.kernel_ridge import EXACT_LIMIT
from edge_shape.training.normaliser import anchor_points
from edge_shape.training.scheme import Scheme
from edge_shape.training.shape_modes import ShapeModes

SHAPE_VARIANCE = 0.98
EYE_DISTANCES = 4, 50
"""Below, a crop is too small for C1. Above, an exact model nears the 2 GB that ONNX allows."""

_MOST_COPIES = 8
_SEARCH_SIZE = 1600
_STEPS = 4


def train_paper(
    samples: Sequence[Sample],
    scheme: Scheme,
    method: str,
    eye_distance: float,
    *,
    variance: float | None = None,
    mode_limit: float | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Run:
    """Learn one of `METHODS` for faces with `eye_distance` pixels between the eyes.

    Args:
        variance: The share of the shapes' variance that the modes keep.
        mode_limit: Hold each mode within this many standard deviations.
    """
    variance = SHAPE_VARIANCE if variance is None else variance
    eye_points = checked_eyes(scheme, len(samples))
    _check_options(eye_distance, variance, mode_limit)
    side = eye_distance / float(measures.eye_distance(scheme.reference, eye_points))
    examples = _examples(samples, scheme, side, seed, progress)
    patches, points, groups = examples.patches, examples.points, examples.groups
    eyes = anchor_points(points, eye_points)

    progress("Training", 0, _STEPS)
    eye_finder = eye_trainer(patches, eyes, groups, _SEARCH_SIZE, seed)
    eye_choice = eye_finder.search(KRR_P)
    progress("Training", 1, _STEPS)
    eye_stage = eye_finder.fit(KRR_P, eye_choice)
    eye_error = EyeError.cross_validated(eye_finder, eye_choice)
    start = eye_error.perturb(eyes, np.random.default_rng(seed))

    progress("Training", 2, _STEPS)
    window = StageWindow.on_eyes(patches.shape[1], eye_distance, points, eyes)
    modes = ShapeModes(variance, limit=mode_limit)
    trainer = StageTrainer(window, patches, points, groups, modes, start, _SEARCH_SIZE, seed)
    choice = trainer.search(METHODS[method])
    progress("Training", 3, _STEPS)
    stage = trainer.fit(METHODS[method], choice)

    rows = trainer.search_rows(METHODS[method])
    distances = examples[rows].distances(trainer.out_of_fold(METHODS[method], choice, rows))
    features = stage.reader.read(patches[rows], start[rows]).features
    errors = PointErrors.calibrate(features, distances, groups[rows])
    limit = f", each within {mode_limit:g} deviations" if mode_limit else ""
    details = {
        "Method": f"Rivera and Martinez's {method.upper()} at {eye_distance:g} px between the "
        f"eyes, on {len(patches)} crops",
        "Eye stage": _described(eye_choice, "box sides"),
        "Shape stage": _described(choice, "eye distances"),
        "Shape modes": f"{len(modes.scales_)}, for {100 * variance:g}% of the variance{limit}",
    }
    info = scheme.info(patches.shape[1], PATCH_EXTENT, details)
    return Run([eye_stage, stage], errors, info, check_patches(patches))


def checked_eyes(scheme: Scheme, count: int) -> list[list[int]]:
    """Each eye's points. Raises unless the paper's methods can learn from this many such faces."""
    if scheme.kind != "face" or not scheme.eyes:
        raise InputError("the paper's methods align by the eyes, and none were found in the labels")
    if count > EXACT_LIMIT:
        raise InputError(
            f"the paper's methods are exact, and take up to {EXACT_LIMIT} faces, not {count}: "
            "the default method takes any number"
        )
    return scheme.eyes


def _check_options(eye_distance: float, variance: float, mode_limit: float | None) -> None:
    least, most = EYE_DISTANCES
    if not least <= eye_distance <= most:
        raise InputError(f"the paper's methods take an --eye-distance from {least} to {most}")
    if not 0 < variance <= 1:
        raise InputError("--variance must be above 0 and at most 1, such as 0.98")
    if mode_limit is not None and not 0 < mode_limit < np.inf:
        raise InputError("--mode-limit must be a number of standard deviations above 0, such as 3")


def _examples(
    samples: Sequence[Sample],
    scheme: Scheme,
    side: float,
    seed: int,
    progress: Progress,
) -> Examples:
    """As many clean copies as an exact solve can take, of faces `side` pixels wide."""
    augmentation = Augmentation(
        patch_size=patch_size_for(side),
        patch_extent=PATCH_EXTENT,
        copies=min(_MOST_COPIES, -(-EXACT_LIMIT // len(samples))),
        sides=(0.9 * side, 1.1 * side),
        degrees=2,
        stretch=0,
        wild_share=0,
        relit_share=0,
        rough_share=0,
    )
    examples = make_examples(samples, scheme, augmentation, seed, progress)
    copy_numbers = np.arange(len(examples)) % augmentation.copies
    return examples[np.argsort(copy_numbers, kind="stable")[:EXACT_LIMIT]]


def _described(choice: Choice, unit: str) -> str:
    values = {"sigma": (2 * choice.gamma) ** -0.5} | choice.parameters
    listed = ", ".join(f"{name} {value:.3g}" for name, value in values.items())
    return f"a crop {choice.crop:g} {unit} wide, {listed}"
