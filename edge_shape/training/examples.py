"""Turn labelled pictures into many small patches, reading one picture at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.random import Generator

from edge_shape.datasets.parallel import Progress, in_parallel, no_progress
from edge_shape.datasets.sample import Sample, rows_by_picture, with_images
from edge_shape.runtime.geometry import (
    Array,
    compose,
    fit_similarity,
    invert,
    transform_points,
)
from edge_shape.runtime.patches import cut_patch
from edge_shape.runtime.picture import to_grey
from edge_shape.shapes.alignment import face_affine
from edge_shape.training.augmentation import jitter, relight, roughen, shrink, surroundings
from edge_shape.training.scheme import Scheme, true_shapes
from edge_shape.training.selection import group_numbers

_UPRIGHT_DEGREES = 35
"""A face with more roll is cut at its own angle, as the runtime would follow it."""


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """How the copies of a sample are made. Each share is from 0 to 1."""

    patch_size: int
    patch_extent: float
    copies: int
    sides: tuple[float, float] | None = None
    """The picture is really shrunk until the box's side, in pixels, is somewhere in this range."""
    shift: float = 0.055
    scale: float = 0.08
    degrees: float = 6
    """With `shift` and `scale`, the standard deviations of the box's jitter."""
    stretch: float = 0.025
    """The same for each entry of a linear distortion, which makes new shapes."""
    wild_share: float = 0.2
    """Copies whose box is jittered twice as much."""
    relit_share: float = 0.6
    rough_share: float = 0.4


@dataclass(frozen=True, eq=False)
class Examples:
    patches: Array
    """(count, P, P) uint8."""
    points: Array
    """(count, n, 2) in box sides from the box's centre. Missing points have been filled in."""
    known: Array
    """(count, n): which points were labelled."""
    groups: Array
    """(count,): from `group_numbers`. No group may be split between folds."""
    typical: Array
    """(count,): which are no harder than real use, so that expected errors can be set by them."""

    def __len__(self) -> int:
        return len(self.patches)

    def __getitem__(self, rows: Array | slice) -> "Examples":
        return Examples(*(getattr(self, field.name)[rows] for field in fields(self)))

    def distances(self, points: Array) -> Array:
        """(count, n): how far points (count, n, 2) are from the labels, NaN where there is none."""
        return np.where(self.known, np.linalg.norm(points - self.points, axis=-1), np.nan)


def make_examples(
    samples: Sequence[Sample],
    scheme: Scheme,
    augmentation: Augmentation,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Examples:
    """`copies` patches of each sample, one after another. About half are mirrored, if possible."""
    copies, size, shapes = augmentation.copies, augmentation.patch_size, true_shapes(samples)
    patches = np.empty((len(samples), copies, size, size), np.uint8)
    points = np.empty((len(samples), copies, *shapes.shape[1:]), np.float32)
    mirrored = (np.arange(len(samples))[:, None] + np.arange(copies)) % 2 == 1
    mirrored &= scheme.mirror is not None
    wild = np.random.default_rng(seed).random(mirrored.shape) < augmentation.wild_share

    def fill(indices: Sequence[int]) -> None:
        pictured = with_images(samples[index] for index in indices)
        for index, (_, image) in zip(indices, pictured, strict=True):
            rng = np.random.default_rng([seed, index])
            roi = start_roi(shapes[index], scheme)
            rois = np.repeat([roi], copies, axis=0)
            if scheme.mirror:
                reflection = shapes[index, scheme.mirror] * (-1, 1)
                rois[mirrored[index]] = start_roi(reflection, scheme) * (-1, 1)
            affines = compose(_jitters(augmentation, wild[index], rng), rois)
            points[index] = transform_points(shapes[index], invert(affines))
            patches[index] = _patches(image, roi, affines, augmentation, rng)

    list(in_parallel(fill, rows_by_picture(samples), "Reading pictures", progress))
    known = np.repeat([~np.isnan(sample.points[None, :, 0]) for sample in samples], copies, axis=1)
    if scheme.mirror:
        points[mirrored] = points[mirrored][:, scheme.mirror]
        known[mirrored] = known[mirrored][:, scheme.mirror]
    groups = np.repeat(group_numbers(samples)[:, None], copies, axis=1)
    return Examples(
        *(part.reshape(-1, *part.shape[2:]) for part in (patches, points, known, groups, ~wild))
    )


def start_roi(shape: Array, scheme: Scheme) -> Array:
    """The affine transform (3, 2) of the ROI from which the model will start, before any jitter."""
    fitted = fit_similarity(scheme.reference, shape)
    is_rolled = abs(np.angle(fitted[0] @ (1, 1j), deg=True)) > _UPRIGHT_DEGREES
    return fitted if is_rolled or scheme.kind == "object" else face_affine(shape, scheme.reference)


def _jitters(plan: Augmentation, is_wild: Array, rng: Generator) -> Array:
    spreads = np.array([plan.shift, plan.scale, plan.degrees])
    tame, wild = (jitter(rng, plan.copies, *(spreads * times)) for times in (1, 2))
    jitters = np.where(is_wild[:, None, None], wild, tame)
    jitters[:, :2] += rng.normal(0, plan.stretch, (plan.copies, 2, 2))
    return jitters


def _patches(
    image: Array, box: Array, affines: Array, plan: Augmentation, rng: Generator
) -> list[Array]:
    """A patch at each affine transform, as some camera would have given it."""
    side = float(np.hypot(*box[0]))
    region, corner = surroundings(image, box, 0.85 * plan.patch_extent)
    region = to_grey(region)
    # What the patch cannot show is averaged away once, not for each copy.
    finest = max(1.5 * plan.patch_size / plan.patch_extent, plan.sides[1] if plan.sides else 0)
    region, into_region = shrink(region, finest / side)
    affines = compose(affines - [(0, 0), (0, 0), corner], into_region)
    patches: list[Array] = []
    for affine in affines:
        view = region
        if plan.sides:
            wanted = plan.sides[0] * (plan.sides[1] / plan.sides[0]) ** rng.random()
            view, into_view = shrink(region, wanted / min(side, finest))
            affine = compose(affine, into_view)
            view = _degraded(view, plan, rng)
        patch = cut_patch(view, affine, plan.patch_size, plan.patch_extent)
        patches.append(patch if plan.sides else _degraded(patch, plan, rng))
    return patches


def _degraded(image: Array, plan: Augmentation, rng: Generator) -> Array:
    if rng.random() < plan.relit_share:
        image = relight(image, rng)
    return roughen(image, rng) if rng.random() < plan.rough_share else image
