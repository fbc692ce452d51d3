"""Turn labelled pictures into many small patches, reading one picture at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import groupby

import numpy as np
from numpy.random import Generator

from edge_shape.datasets.parallel import Progress, in_parallel, no_progress
from edge_shape.datasets.sample import Sample, with_images
from edge_shape.runtime.geometry import (
    Array,
    box_affine,
    compose,
    fit_similarity,
    invert,
    transform_points,
)
from edge_shape.runtime.inputs import whole_picture
from edge_shape.runtime.patches import cut_patch, to_grey
from edge_shape.shapes.alignment import face_affine
from edge_shape.training.augmentation import jitter, relight, roughen, shrink, surroundings
from edge_shape.training.scheme import Scheme, true_shapes

LEAST_GROUPS = 3
_UPRIGHT_DEGREES = 35
"""A face that leans more is cut at its own angle, as the runtime would follow it."""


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
    """With `shift` and `scale`, the standard deviations of the box's wobble."""
    stretch: float = 0.025
    """The same for each entry of a linear distortion, which makes new shapes."""
    wild_share: float = 0.2
    """Copies whose box wobbles twice as much."""
    relit_share: float = 0.6
    rough_share: float = 0.4
    exact_box: bool = False
    """In use the box will not wobble, so the first copy is the picture as it is."""


@dataclass(frozen=True, eq=False)
class Examples:
    patches: Array
    """(count, P, P) uint8."""
    points: Array
    """(count, n, 2) in box sides from the box's centre. Missing points have been filled in."""
    known: Array
    """(count, n): which points were labelled."""
    groups: Array
    """(count,): the number of the person or picture. No group may be split between folds."""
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
    typical = (
        np.broadcast_to(np.arange(copies) == 0, wild.shape) if augmentation.exact_box else ~wild
    )

    def fill(indices: Sequence[int]) -> None:
        pictured = with_images(samples[index] for index in indices)
        for index, (sample, image) in zip(indices, pictured, strict=True):
            rng = np.random.default_rng([seed, index])
            box = start_box(sample, shapes[index], image, scheme)
            jitters = _jitters(augmentation, wild[index], rng)
            jitters[mirrored[index], 0] *= -1
            affines = compose(jitters, box)
            points[index] = transform_points(shapes[index], invert(affines))
            patches[index] = _film(image, box, affines, augmentation, rng)

    by_picture = [
        list(run) for _, run in groupby(range(len(samples)), lambda i: samples[i].picture)
    ]
    list(in_parallel(fill, by_picture, "Reading pictures", progress))
    known = np.repeat([~np.isnan(sample.points[None, :, 0]) for sample in samples], copies, axis=1)
    if scheme.mirror:
        points[mirrored] = points[mirrored][:, scheme.mirror]
        known[mirrored] = known[mirrored][:, scheme.mirror]
    groups = np.repeat(group_numbers(samples)[:, None], copies, axis=1)
    return Examples(
        *(part.reshape(-1, *part.shape[2:]) for part in (patches, points, known, groups, typical))
    )


def group_numbers(samples: Sequence[Sample]) -> Array:
    """Each sample's person or, where there are too few people to hold any out, its picture."""
    names = [sample.group for sample in samples]
    if len(set(names)) < LEAST_GROUPS:
        names = [str(sample.picture) for sample in samples]
    if len(set(names)) < LEAST_GROUPS:
        return np.arange(len(samples))
    return np.unique(names, return_inverse=True)[1]


def start_box(sample: Sample, shape: Array, image: Array, scheme: Scheme) -> Array:
    """The placement of the box from which the model will start, before any wobble."""
    if scheme.kind == "object":
        return box_affine(np.array(sample.box)) if sample.box else whole_picture(image).affine
    fitted = fit_similarity(scheme.reference, shape)
    leans = abs(np.angle(fitted[0] @ (1, 1j), deg=True)) > _UPRIGHT_DEGREES
    return fitted if leans else face_affine(shape, scheme.reference)


def _jitters(plan: Augmentation, is_wild: Array, rng: Generator) -> Array:
    spreads = np.array([plan.shift, plan.scale, plan.degrees])
    tame, wild = (jitter(rng, plan.copies, *(spreads * times)) for times in (1, 2))
    jitters = np.where(is_wild[:, None, None], wild, tame)
    jitters[:, :2] += rng.normal(0, plan.stretch, (plan.copies, 2, 2))
    if plan.exact_box:
        jitters[0] = np.eye(3, 2)
    return jitters


def _film(
    image: Array, box: Array, affines: Array, plan: Augmentation, rng: Generator
) -> list[Array]:
    """A patch for each placement, as some camera would have given it."""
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
        is_done = plan.sides or (plan.exact_box and not patches)
        patches.append(patch if is_done else _degraded(patch, plan, rng))
    return patches


def _degraded(image: Array, plan: Augmentation, rng: Generator) -> Array:
    if rng.random() < plan.relit_share:
        image = relight(image, rng)
    return roughen(image, rng) if rng.random() < plan.rough_share else image
