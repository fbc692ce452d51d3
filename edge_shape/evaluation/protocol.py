"""The test protocol: shrink each face to a size, and start from a seeded, perturbed box."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from edge_shape.datasets.sample import Sample, with_images
from edge_shape.errors import InputError
from edge_shape.runtime.face import Box
from edge_shape.runtime.geometry import Array, box_affine, box_around, transform_points
from edge_shape.runtime.inputs import whole_picture
from edge_shape.shapes import ibug
from edge_shape.shapes.alignment import face_affine, filled, reference_shape
from edge_shape.training.augmentation import shrink, surroundings
from edge_shape.training.scheme import Scheme

__all__ = ["Case", "CaseMaker", "Scheme", "cases"]

_SHIFT_SPREAD = 0.05
"""Of a start box's centre, in box sides."""
_LOG_SCALE_SPREAD = 0.07
_KEPT_REACH = 4
"""In box sides. Only this much round a face is kept, so that a crowd costs no more a face."""
_LENS_BLUR, _SENSOR_NOISE, _JPEG_QUALITY = 0.6, 5, 70


class Case(NamedTuple):
    image: Array
    """BGR uint8, or grey for a synthetic sample."""
    box: Box
    """Where to start."""
    truth: Array
    """(n, 2) pixels of `image`. A missing point is NaN."""
    unit: float
    """The true eye distance, or the shape's size, in pixels of `image`."""
    is_boxed: bool = True
    """False for an object whose label has no box. `box` is then the whole picture."""


class CaseMaker:
    """Makes the cases of one size. The same samples in the same order give the same cases."""

    def __init__(self, scheme: Scheme, size: float | None, *, rough: bool = False) -> None:
        self._size, self._rough, self._scheme = size, rough, scheme
        self._random = np.random.default_rng(round(size or 0))

    def case(self, sample: Sample, image: Array) -> Case:
        scheme, points = self._scheme, sample.points
        unit = float(scheme.unit(points))
        if not unit > 0:
            raise InputError(f"{sample.origin}: its {scheme.unit_name} is zero")
        given = sample.box if sample.box != (-0.5, -0.5, *image.shape[1::-1]) else None
        if scheme.kind == "face":
            image, corner = surroundings(image, self._face_box(points), _KEPT_REACH)
            points = points - corner
        image, into_image = shrink(image, (self._size or unit) / unit)
        truth = transform_points(points, into_image)
        if scheme.kind == "face":
            box = self._perturbed(self._face_box(truth))
        elif given:
            corners = np.reshape(given, (2, 2)).cumsum(0)
            box = self._perturbed(box_affine(box_around(transform_points(corners, into_image))))
        else:
            box = whole_picture(image).box
        image = self._roughened(image) if self._rough else image
        is_boxed = scheme.kind == "face" or given is not None
        return Case(image, box, truth, float(scheme.unit(truth)), is_boxed)

    def _face_box(self, points: Array) -> Array:
        return face_affine(filled(points, self._scheme.reference), self._scheme.reference)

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
    samples: Iterable[Sample],
    size: float | None,
    *,
    rough: bool = False,
    scheme: Scheme | None = None,
) -> Iterator[Case]:
    """Each sample with `size` pixels between its eyes, or as it is if that is None or larger.

    With no `scheme`, the points are iBUG's 68.
    """
    samples = list(samples)
    if scheme is None:
        mean = reference_shape(np.array([sample.points for sample in samples]))
        scheme = Scheme("face", mean, [list(eye) for eye in ibug.EYES])
    maker = CaseMaker(scheme, size, rough=rough)
    return (maker.case(sample, image) for sample, image in with_images(samples))
