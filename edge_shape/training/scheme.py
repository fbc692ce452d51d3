"""Work out what a set of labels describes: a face or another object, its eyes, its mirror pairs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from edge_shape.datasets.sample import Sample, with_images
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array, fit_similarity, invert, similarity, transform_points
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.runtime.picture import to_grey
from edge_shape.runtime.weights import Weights
from edge_shape.shapes import ibug
from edge_shape.shapes.alignment import completed, filled, in_own_box, laid_on, mean_shape
from edge_shape.shapes.measures import eye_distance, shape_size
from edge_shape.shapes.symmetry import face_mirror_pairs, find_eyes, is_ibug
from edge_shape.training.augmentation import shrink, surroundings

Kind = Literal["face", "object"]

OWN_TERMS = "Learned from your data alone: its terms are those of your data."
_PROBES = 12
_LEAST_SHARE_OF_FACES = 0.4
_PROBE_SHAPE_PIXELS = 48
_PROBE_REACH = 2.5
"""In sizes of the shape, which may be only the eyes or the mouth."""
_FACE_SHAPE_SIZES = 0.15, 1.9
"""In box sides. Points that spread wider than this are on a body, not a face."""
_SIDES = re.compile("left|right|(?<![a-z])[lr](?![a-z])")
_OTHER_SIDE = {"left": "right", "right": "left", "l": "r", "r": "l"}
_LARGEST_ASYMMETRY = 0.08
"""In sizes of the shape. An animal filmed from one side has pairs, but no mirror image."""


@dataclass(frozen=True, eq=False)
class Scheme:
    kind: Kind
    reference: Array
    """(n, 2): the mean shape. A face's is in its box, brows to chin; an object's has size 1."""
    eyes: list[list[int]] | None = None
    mirror: list[int] | None = None
    names: list[str] | None = None
    weights: str | None = None
    """The bundled set that a face model is built on, and finds its faces with."""

    @classmethod
    def of(cls, info: ModelInfo) -> Self:
        eyes = info.eyes if info.kind == "face" else None
        return cls(
            info.kind, np.array(info.reference_shape), eyes, info.mirror, info.names, info.weights
        )

    @property
    def unit_name(self) -> str:
        return "eye distance" if self.eyes else "shape size"

    def unit(self, shapes: Array) -> Array:
        """The length that errors are measured against, for shapes (..., n, 2)."""
        shapes = filled(shapes, self.reference)
        return eye_distance(shapes, self.eyes) if self.eyes else shape_size(shapes)

    def info(
        self, patch_size: int, patch_extent: float, details: dict[str, str], terms: str = OWN_TERMS
    ) -> ModelInfo:
        return ModelInfo(
            kind=self.kind,
            patch_size=patch_size,
            patch_extent=patch_extent,
            reference_shape=self.reference.round(5).tolist(),
            names=self.names,
            weights=self.weights,
            eyes=self.eyes,
            mirror=self.mirror,
            contours=ibug.CONTOURS if self.kind == "face" and is_ibug(self.reference) else [],
            terms=terms,
            details=details,
        )


def work_out_scheme(
    samples: Sequence[Sample],
    *,
    kind: Kind | None = None,
    eyes: Sequence[Sequence[int]] | None = None,
    mirror: Sequence[Sequence[int]] | bool = True,
    weights: str | None = None,
) -> Scheme:
    """The scheme of the samples, but for what is given.

    Args:
        eyes: The points of each eye.
        mirror: The pairs of points that swap in a mirror. True finds a face's, or an
            object's from `left` and `right` in its points' names. False has none.
        weights: `research`, `open` or a folder: the networks that a face model is built on.
    """
    # A model names its weights unless they are the usual ones, which another machine may lack.
    if (chosen := Weights.named(weights)).name != "research" or weights:
        weights = chosen.name or str(chosen.folder.resolve())
    mean = mean_shape(np.array([sample.points for sample in samples]))
    if np.isnan(mean).any():
        raise InputError(
            "the shapes share too few points to be laid on one another: label all points of some"
        )
    pairs = None if isinstance(mirror, bool) else _partners(mirror, len(mean))
    if eyes:
        check_points(eyes, len(mean), "--eyes")
        if kind == "object":
            raise InputError("--eyes is for faces: give an object's --anchors instead")
        kind = "face"
    names = list(samples[0].names) if samples[0].names else None
    an_object = Scheme(
        "object", mean, None, _named_pairs(names, mean) if mirror is True else pairs, names
    )
    if kind == "object":
        return an_object
    found_eyes: list[list[int]] | None
    if len(mean) == ibug.POINT_COUNT and is_ibug(level := _levelled(mean, ibug.EYES)):
        reference, found_eyes = in_own_box(level), [list(eye) for eye in ibug.EYES]
        found_pairs = ibug.MIRROR.tolist()
    else:
        landmarker = Landmarker(weights=weights)
        detections = _seen_in_face_boxes(samples, landmarker)
        if not kind and len(detections) < _LEAST_SHARE_OF_FACES * min(len(samples), _PROBES):
            return an_object
        reference = mean
        if detections:
            into_box = np.median(fit_similarity(mean, np.array(detections)), axis=0)
            reference = transform_points(mean, into_box)
        bundled = np.array(landmarker.info.reference_shape)
        found_eyes = find_eyes(reference, bundled[np.array(ibug.EYES)].mean(1))
        found_pairs = face_mirror_pairs(reference)
    if eyes:
        found_eyes = sorted((list(eye) for eye in eyes), key=lambda eye: reference[eye, 0].mean())
    return Scheme(
        "face", reference, found_eyes, found_pairs if mirror is True else pairs, names, weights
    )


def true_shapes(samples: Sequence[Sample]) -> Array:
    """The samples' points (count, n, 2), with likely places for those that are missing."""
    return completed(np.array([sample.points for sample in samples], float))


def check_points(groups: Sequence[Sequence[int]], count: int, option: str) -> None:
    """Raise unless the groups name points of the scheme, each at most once."""
    points = [point for group in groups for point in group]
    if wrong := [point for point in points if not 0 <= point < count]:
        raise InputError(f"{option} names point {wrong[0]}, and the points are 0 to {count - 1}")
    if len(set(points)) < len(points):
        raise InputError(f"{option} names a point twice")


def _partners(pairs: Sequence[Sequence[int]], count: int) -> list[int]:
    check_points(pairs, count, "--mirror")
    partners = list(range(count))
    for first, second in pairs:
        partners[first], partners[second] = second, first
    return partners


def _named_pairs(names: list[str] | None, mean: Array) -> list[int] | None:
    """Each point's partner by name, if that makes the mean shape its own mirror image."""
    words = [name.lower() for name in names or []]
    swapped = [_SIDES.sub(lambda side: _OTHER_SIDE[side[0]], word) for word in words]
    if swapped == words or sorted(swapped) != sorted(set(words)):
        return None
    partners = [words.index(word) for word in swapped]
    gaps = laid_on(mean[partners] * (-1, 1), mean) - mean
    return partners if np.abs(gaps).max() < _LARGEST_ASYMMETRY else None


def _levelled(shape: Array, eyes: Sequence[Sequence[int]]) -> Array:
    centres = shape[np.array(eyes)].mean(1)
    return transform_points(shape, fit_similarity(centres, np.eye(2, k=-1)))


def _seen_in_face_boxes(samples: Sequence[Sample], landmarker: Landmarker) -> list[Array]:
    """Of a few samples, those whose points lie on a face that is found, in that face's box."""
    probes = np.unique(np.linspace(0, len(samples) - 1, _PROBES).astype(int))
    detections = []
    for sample, image in with_images(samples[index] for index in probes):
        size, centre = shape_size(sample.points), np.nanmean(sample.points, axis=0) @ (1, 1j)
        region, corner = surroundings(image, similarity(size + 0j, centre), _PROBE_REACH)
        region, into_region = shrink(to_grey(region), _PROBE_SHAPE_PIXELS / float(size))
        points = transform_points(sample.points - corner, into_region)
        for face in landmarker.predict(region):
            boxed = transform_points(points, invert(landmarker.model.roi_of(face).affine))
            fits = _FACE_SHAPE_SIZES[0] < shape_size(boxed) < _FACE_SHAPE_SIZES[1]
            if fits and np.abs(np.nanmean(boxed, axis=0)).max() < 0.5:
                detections.append(boxed)
                break
    return detections
