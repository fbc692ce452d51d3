"""The default ways to train: which copies are made, and which stages learn from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from edge_shape.datasets.parallel import Progress, no_progress
from edge_shape.datasets.sample import Sample
from edge_shape.errors import InputError
from edge_shape.runtime.objects.detector import ObjectDetector
from edge_shape.shapes.measures import eye_distance
from edge_shape.training.bundled import bundled_reader
from edge_shape.training.cascade import Run, check_patches
from edge_shape.training.detector import fit_detector
from edge_shape.training.examples import Augmentation, Examples, make_examples
from edge_shape.training.fitting import StagePlan, fit_cascade
from edge_shape.training.gradients import Gradients
from edge_shape.training.normaliser import Anchors
from edge_shape.training.objects import ObjectLayout
from edge_shape.training.reader import Reader
from edge_shape.training.scheme import OWN_TERMS, Scheme, check_points
from edge_shape.training.verifier import fit_scorer

FeatureKind = Literal["learned", "gradient"]

_FACE_SIDES = 9.5, 56.0
"""In pixels: from 4.3 to 25 between the eyes, past which the patch gains no more detail."""
_USUAL_EYE_DISTANCE = 0.45
"""In box sides."""
_MANY_FACES = 1000
_MOST_POINTS_TO_MOVE = 200
_PATCH_BYTES = 1e9
_PATCH_STEP = 48
"""An object's patch is a multiple of this wide, so that it can be averaged down by many factors."""
_LARGEST_PATCH = 480
_OBJECT_PIXELS = 240
"""How large a usual object is in its patch."""
_POINT_CROP_WIDTHS = 0.4, 0.2, 0.1, 0.06


@dataclass(frozen=True)
class _Recipe:
    description: str
    augmentation: Augmentation
    plans: Sequence[StagePlan]
    terms: str = OWN_TERMS


def train(
    samples: Sequence[Sample],
    scheme: Scheme,
    *,
    features: FeatureKind | None = None,
    anchors: Anchors | None = None,
    eye_pixels: float | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Run:
    """Learn a model from all of the samples.

    Args:
        features: By default, learned ones for faces and gradients for other objects.
        anchors: Two groups of points by which gradient stages align, in place of the whole shape.
        eye_pixels: Train for faces about this many pixels between the eyes, not for all sizes.
    """
    is_face = scheme.kind == "face"
    features = features or ("learned" if is_face else "gradient")
    if not is_face and (features == "learned" or eye_pixels):
        option = "--eye-distance" if eye_pixels else "--features learned"
        raise InputError(f"{option} is for faces, and these are not: if they are, add --kind face")
    if anchors:
        check_points(anchors, len(scheme.reference), "--anchors")
        if features == "learned":
            raise InputError("learned features have their own alignment: add --features gradient")
    if not is_face:
        return _train_object(samples, scheme, anchors, seed, progress)
    sides = _face_sides(scheme, eye_pixels)
    if features == "learned":
        recipe = _learned_recipe(len(samples), sides, scheme)
    else:
        recipe = _gradient_recipe(len(samples), sides, scheme, anchors)
    examples = make_examples(samples, scheme, recipe.augmentation, seed, progress)
    return _fit(recipe, examples, scheme, seed, progress)


def _fit(recipe: _Recipe, examples: Examples, scheme: Scheme, seed: int, progress: Progress) -> Run:
    stages, errors = fit_cascade(recipe.plans, examples, seed, progress)
    details = {"Method": recipe.description}
    if pointwise := sum(plan.pointwise for plan in recipe.plans):
        details["Method"] += f", then {pointwise} more round each point"
    size, extent = recipe.augmentation.patch_size, recipe.augmentation.patch_extent
    info = scheme.info(size, extent, details, recipe.terms)
    return Run(stages, errors, info, check_patches(examples.patches, examples.typical))


def _train_object(
    samples: Sequence[Sample],
    scheme: Scheme,
    anchors: Anchors | None,
    seed: int,
    progress: Progress,
) -> Run:
    """The cascade, then the detector that will start it, then the verifier of both."""
    layout = ObjectLayout.of(samples, scheme.reference, progress)
    recipe = _object_recipe(len(samples), layout, scheme, anchors)
    examples = make_examples(samples, scheme, recipe.augmentation, seed, progress)
    run = _fit(recipe, examples, scheme, seed, progress)
    search, rng = layout.search, np.random.default_rng(seed)
    with threadpool_limits(1):
        progress("Learning to find it", 0, 2)
        graph = fit_detector(layout.backdrops, search, rng)
        progress("Learning to find it", 1, 2)
        detector = ObjectDetector(graph.SerializeToString(), search["degrees"])
        scorer = fit_scorer(run, detector, examples, layout, rng)
    run = run.described({"Finds": layout.summary})
    return replace(run, info=replace(run.info, search=search), scorer=scorer, detector=graph)


def _learned_recipe(count: int, sides: tuple[float, float], scheme: Scheme) -> _Recipe:
    reader, info = bundled_reader(scheme.weights)
    size, extent = info.patch_size, info.patch_extent
    copies = _copies(count, examples=36_000, most=48)
    augmentation = Augmentation(patch_size=size, patch_extent=extent, copies=copies, sides=sides)
    head = StagePlan(reader, centres=min(768, max(320, count // 4)), robust=True)
    return _Recipe(
        "a KRR head on the bundled model's alignment and frozen features",
        augmentation,
        [head, *_pointwise_finish(count, scheme, size, extent)],
        f"Those of your data, and of the bundled features: {info.terms}",
    )


def _gradient_recipe(
    count: int, sides: tuple[float, float], scheme: Scheme, anchors: Anchors | None
) -> _Recipe:
    size, extent = 80, 2.0
    copies = _copies(count, examples=40_000, most=60)
    centres, axes = min(1536, max(384, count // 2)), 192 if count < _MANY_FACES else 384

    def aligned(features: Gradients) -> Reader:
        return Reader.of(features, size, extent, scheme.reference, anchors)

    plans = [
        StagePlan(Reader.of(Gradients(7, 3, 1.7), size, extent), centres // 2, axes=192),
        StagePlan(aligned(Gradients(9, 2, 1.3)), centres // 2, axes=axes * 2 // 3),
        StagePlan(aligned(Gradients(14, 2, 1.2)), centres, axes=axes, robust=True),
    ]
    augmentation = Augmentation(patch_size=size, patch_extent=extent, copies=copies, sides=sides)
    plans += _pointwise_finish(count, scheme, size, extent)
    return _Recipe("3 KRR stages on gradient features", augmentation, plans)


def _pointwise_finish(count: int, scheme: Scheme, size: int, extent: float) -> list[StagePlan]:
    """A few dozen people show too few whole shapes, so a last stage moves each point alone."""
    if count >= _MANY_FACES or len(scheme.reference) > _MOST_POINTS_TO_MOVE:
        return []
    features = Gradients(3, 2, 0.27, round_each_point=True)
    return [StagePlan(Reader.of(features, size, extent, scheme.reference), 48, pointwise=True)]


def _object_recipe(
    count: int, layout: ObjectLayout, scheme: Scheme, anchors: Anchors | None
) -> _Recipe:
    extent = round(2 * layout.reach + 0.7, 2)
    wanted = extent * min(_OBJECT_PIXELS, 1.2 * layout.size)
    examples = 2400 if layout.search["any_angle"] else 1100
    copies = _copies(count, examples=examples, most=128, least=1 + (count < 4000))
    affordable = math.sqrt(_PATCH_BYTES / (count * copies))
    size = _PATCH_STEP * max(2, int(min(wanted, affordable, _LARGEST_PATCH) / _PATCH_STEP))
    centres = min(1024, max(384, count))

    def aligned(cells: int, cell_pixels: int, width: float, each: bool = True) -> Reader:
        features = Gradients(cells, cell_pixels, width, round_each_point=each)
        return Reader.of(features, size, extent, scheme.reference, anchors)

    plans = [
        StagePlan(Reader.of(Gradients(8, 4, extent - 0.1), size, extent), centres, axes=128),
        StagePlan(aligned(10, 4, extent - 0.4, each=False), centres, axes=160),
        *(StagePlan(aligned(4, 3, width), 96, pointwise=True) for width in _POINT_CROP_WIDTHS),
    ]
    augmentation = Augmentation(
        patch_size=size,
        patch_extent=extent,
        copies=copies,
        shift=0.06,
        scale=0.09,
        degrees=9,
        stretch=0.04,
        relit_share=0.1,
        rough_share=0.05,
    )
    return _Recipe("2 KRR stages on gradient features", augmentation, plans)


def _copies(count: int, *, examples: int, most: int, least: int = 2) -> int:
    """How many copies of each sample give about so many examples."""
    return min(most, max(least, round(examples / count)))


def _face_sides(scheme: Scheme, eye_pixels: float | None) -> tuple[float, float]:
    if eye_pixels is None:
        return _FACE_SIDES
    between = eye_distance(scheme.reference, scheme.eyes) if scheme.eyes else _USUAL_EYE_DISTANCE
    side = min(eye_pixels / float(between), _FACE_SIDES[1])
    return 0.75 * side, 1.35 * side
