"""The default ways to train: which copies are made, and which stages learn from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from edge_shape.datasets.parallel import Progress, no_progress
from edge_shape.datasets.sample import Sample
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array, fit_similarity, similarity, transform_points
from edge_shape.shapes.measures import eye_distance
from edge_shape.training.bundled import bundled_reader
from edge_shape.training.cascade import Run, check_patches
from edge_shape.training.examples import Augmentation, make_examples
from edge_shape.training.fitting import StagePlan, fit_cascade
from edge_shape.training.gradients import Gradients
from edge_shape.training.normaliser import Anchors
from edge_shape.training.objects import Layout, refuse_crowds_without_boxes, with_whole_pictures
from edge_shape.training.reader import Reader
from edge_shape.training.scheme import OWN_TERMS, Scheme, check_points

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
_POSE_SHARE = 0.7
"""Copies are moved, scaled and turned by this share of what the set itself shows."""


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
        refuse_crowds_without_boxes(samples)
        samples = with_whole_pictures(samples, scheme)
        recipe = _object_recipe(samples, scheme, anchors)
    elif features == "learned":
        recipe = _learned_recipe(len(samples), _face_sides(scheme, eye_pixels), scheme)
    else:
        recipe = _gradient_recipe(len(samples), _face_sides(scheme, eye_pixels), scheme, anchors)
    augmentation = recipe.augmentation
    examples = make_examples(samples, scheme, augmentation, seed, progress)
    stages, errors = fit_cascade(recipe.plans, examples, seed, progress)
    details = {"Method": recipe.description}
    if pointwise := sum(plan.pointwise for plan in recipe.plans):
        details["Method"] += f", then {pointwise} more round each point"
    needs_boxes = not is_face and all(sample.box for sample in samples)
    if not is_face:
        scheme = replace(scheme, reference=_usual_place(scheme, examples.points[examples.typical]))
        details["Box"] = "give `run` a box for each object" if needs_boxes else "the whole picture"
    info = scheme.info(augmentation.patch_size, augmentation.patch_extent, details, recipe.terms)
    checks = check_patches(examples.patches, examples.typical)
    return Run(stages, errors, replace(info, needs_boxes=needs_boxes), checks)


def _learned_recipe(count: int, sides: tuple[float, float], scheme: Scheme) -> _Recipe:
    reader, info = bundled_reader()
    size, extent = info.patch_size, info.patch_extent
    copies = _copies(count, examples=36_000, most=48)
    augmentation = Augmentation(patch_size=size, patch_extent=extent, copies=copies, sides=sides)
    head = StagePlan(reader, centres=min(768, max(320, count // 4)), robust=True)
    return _Recipe(
        "a KRR head on the bundled model's alignment and frozen features",
        augmentation,
        [head, *_face_finish(count, scheme, augmentation)],
        f"Inherited from the bundled model: {info.terms}",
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
    plans += _face_finish(count, scheme, augmentation)
    return _Recipe("3 KRR stages on gradient features", augmentation, plans)


def _face_finish(count: int, scheme: Scheme, patches: Augmentation) -> list[StagePlan]:
    """A few dozen people show too few whole shapes, so a last stage moves each point alone."""
    if count >= _MANY_FACES or len(scheme.reference) > _MOST_POINTS_TO_MOVE:
        return []
    features = Gradients(3, 2, 0.27, round_each_point=True)
    reader = Reader.of(features, patches.patch_size, patches.patch_extent, scheme.reference)
    return [StagePlan(reader, 48, pointwise=True)]


def _object_recipe(samples: Sequence[Sample], scheme: Scheme, anchors: Anchors | None) -> _Recipe:
    layout = Layout.of(samples, scheme)
    examples = 2400 if layout.is_loose else 1000
    copies = _copies(len(samples), examples=examples, most=128, least=1 + (len(samples) < 4000))
    extent = round(max(1.5, 2 * layout.reach + 0.35), 2)
    affordable = math.sqrt(_PATCH_BYTES / (len(samples) * copies))
    wanted = extent * min(_OBJECT_PIXELS / layout.unit, 1.2 * layout.box_pixels)
    size = _PATCH_STEP * max(2, int(min(wanted, affordable, _LARGEST_PATCH) / _PATCH_STEP))
    centres = min(1024, max(512 if layout.is_loose else 256, len(samples)))

    def aligned(cells: int, cell_pixels: int, width: float, each: bool = True) -> Reader:
        features = Gradients(cells, cell_pixels, width, layout.unit, round_each_point=each)
        return Reader.of(features, size, extent, scheme.reference, anchors)

    widths = (2.0, 1.5, 1.2) if layout.is_loose else (1.2,)
    plans = [
        StagePlan(Reader.of(Gradients(8, 4, extent - 0.2), size, extent), centres, axes=128),
        *(StagePlan(aligned(10, 4, width, each=False), centres, axes=160) for width in widths),
        *(StagePlan(aligned(4, 3, width), 96, pointwise=True) for width in (0.2, 0.1, 0.06)),
    ]
    augmentation = Augmentation(
        patch_size=size,
        patch_extent=extent,
        copies=copies,
        shift=max(0.05, _POSE_SHARE * layout.shift),
        scale=max(0.07, _POSE_SHARE * layout.scale),
        degrees=max(4, _POSE_SHARE * layout.degrees),
        wild_share=0.1,
        relit_share=0.1,
        rough_share=0.05,
        exact_box=not any(sample.box for sample in samples),
    )
    return _Recipe(f"{1 + len(widths)} KRR stages on gradient features", augmentation, plans)


def _copies(count: int, *, examples: int, most: int, least: int = 2) -> int:
    """How many copies of each sample give about so many examples."""
    return min(most, max(least, round(examples / count)))


def _face_sides(scheme: Scheme, eye_pixels: float | None) -> tuple[float, float]:
    if eye_pixels is None:
        return _FACE_SIDES
    between = eye_distance(scheme.reference, scheme.eyes) if scheme.eyes else _USUAL_EYE_DISTANCE
    side = min(eye_pixels / float(between), _FACE_SIDES[1])
    return 0.75 * side, 1.35 * side


def _usual_place(scheme: Scheme, boxed: Array) -> Array:
    """An object's mean shape at its mean place and size in the box."""
    turns, _, shifts = (fit_similarity(scheme.reference, boxed) @ (1, 1j)).T
    return transform_points(scheme.reference, similarity(np.abs(turns).mean() + 0j, shifts.mean()))
