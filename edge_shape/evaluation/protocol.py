"""The test protocol: shrink each face to a size, and start from a seeded, perturbed box."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from edge_shape.datasets.sample import Sample, with_images
from edge_shape.errors import InputError
from edge_shape.runtime.face import Box
from edge_shape.runtime.geometry import Array, box_affine, box_around, transform_points
from edge_shape.runtime.inputs import whole_picture
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.shapes import ibug
from edge_shape.shapes.alignment import face_affine
from edge_shape.shapes.completion import fit_known
from edge_shape.shapes.measures import Eyes, eye_distance, shape_size
from edge_shape.training.augmentation import shrink, surroundings

_SHIFT_SPREAD = 0.05
"""Of a start box's centre, in box sides."""
_LOG_SCALE_SPREAD = 0.07
_KEPT_REACH = 4
"""In box sides. Only this much round a face is kept, so that a crowd costs no more a face."""
_LENS_BLUR, _SENSOR_NOISE, _JPEG_QUALITY = 0.6, 5, 70


@dataclass(frozen=True, eq=False)
class Scheme:
    """What the protocol needs to know about a set of landmarks."""

    eyes: Eyes | None
    """Errors are in eye distances or, with no eyes, in sizes of the shape."""
    reference: Array | None = None
    """(n, 2): where the points sit in their box. Without it, the box is the one round them."""
    is_object: bool = False

    @classmethod
    def of(cls, info: ModelInfo) -> Self:
        is_object = info.kind == "object"
        return cls(None if is_object else info.eyes, np.array(info.reference_shape), is_object)

    @property
    def unit_name(self) -> str:
        return "eye distance" if self.eyes else "shape size"

    def unit(self, truth: Array) -> float:
        """The length that errors are measured against."""
        shape = self._completed(truth)
        return float(eye_distance(shape, self.eyes) if self.eyes else shape_size(shape))

    def affine(self, truth: Array) -> Array:
        """Where a face's box truly is, brows to chin, though its points may be only a few."""
        shape = self._completed(truth)
        if self.reference is None:
            return box_affine(box_around(shape))
        return face_affine(shape, self.reference)

    def _completed(self, truth: Array) -> Array:
        """The shape with each missing point where the reference would have it."""
        missing = np.isnan(truth)
        if self.reference is None or not missing.any():
            return truth
        return np.where(
            missing, transform_points(self.reference, fit_known(self.reference, truth)), truth
        )


IBUG = Scheme(ibug.EYES)


class Case(NamedTuple):
    image: Array
    """BGR uint8, or grey for a synthetic sample."""
    box: Box
    """Where to start."""
    truth: Array
    """(n, 2) pixels of `image`. A missing point is NaN."""
    unit: float
    """The true eye distance, or the shape's size, in pixels of `image`."""


class CaseMaker:
    """Makes the cases of one size. The same samples in the same order give the same cases."""

    def __init__(self, size: float | None, *, rough: bool = False, scheme: Scheme = IBUG) -> None:
        self._size, self._rough, self._scheme = size, rough, scheme
        self._random = np.random.default_rng(round(size or 0))

    def case(self, sample: Sample, image: Array) -> Case:
        unit = self._scheme.unit(sample.points)
        if not unit > 0:
            raise InputError(f"{sample.origin}: its {self._scheme.unit_name} is zero")
        given = sample.box if sample.box != _whole_box(image) else None
        corner = np.zeros(2, int)
        if not self._scheme.is_object:
            image, corner = surroundings(image, self._scheme.affine(sample.points), _KEPT_REACH)
        image, into_image = shrink(image, (self._size or unit) / unit)
        truth = transform_points(sample.points - corner, into_image)
        if not self._scheme.is_object:
            box = self._perturbed(self._scheme.affine(truth))
        elif given:
            corners = np.reshape(given, (2, 2)).cumsum(0)
            box = self._perturbed(box_affine(box_around(transform_points(corners, into_image))))
        else:
            box = whole_picture(image).box
        image = self._roughened(image) if self._rough else image
        return Case(image, box, truth, self._scheme.unit(truth))

    def _perturbed(self, affine: Array) -> Box:
        side = float(np.hypot(*affine[0]))
        x, y = (affine[2] + self._random.normal(0, _SHIFT_SPREAD, 2) * side).tolist()
        side *= float(np.exp(self._random.normal(0, _LOG_SCALE_SPREAD)))
        return x - side / 2, y - side / 2, side, side

    def _roughened(self, image: Array) -> Array:
        """The picture as a cheap camera would give it."""
        noise = self._random.normal(0, _SENSOR_NOISE, image.shape[:2])
        blurred = cv2.GaussianBlur(image, (0, 0), _LENS_BLUR)
        noisy = blurred + (noise if image.ndim == 2 else noise[..., None])
        quality = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
        _, jpeg = cv2.imencode(".jpg", noisy.clip(0, 255).astype(np.uint8), quality)
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_UNCHANGED))


def cases(
    samples: Iterable[Sample], size: float | None, *, rough: bool = False, scheme: Scheme = IBUG
) -> Iterator[Case]:
    """Each sample with `size` pixels between its eyes, or as it is if that is None or larger."""
    maker = CaseMaker(size, rough=rough, scheme=scheme)
    return (maker.case(sample, image) for sample, image in with_images(samples))


def _whole_box(image: Array) -> Box:
    return -0.5, -0.5, image.shape[1], image.shape[0]
