"""Where a face is, in plain complex numbers: x + iy. For one face they beat arrays many times."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import chain, compress
from typing import NamedTuple, Self

import cv2
import numpy as np

from edge_shape.runtime.geometry import Array, fit_similarity, iou

_NMS_IOU = 0.35
_FEW = 4000
"""OpenCV's NMS is quadratic, but the faster up to this many ROIs."""
_FACE_RADIUS, _HEAD_RADIUS = 0.6, 0.9
"""In sides. The second takes in the ears and hair."""
_PART_SIZE, _FAINT_SCORE = 0.6, 0.15
"""As shares of the whole face's."""


class Roi(NamedTuple):
    """A face's rotated square. It sends a face's own point z to `centre + x_axis * z`."""

    centre: complex
    x_axis: complex
    """Its length is the side in pixels and its angle the roll."""

    @classmethod
    def from_box(cls, x: float, y: float, width: float, height: float) -> Self:
        return cls(complex(x + width / 2, y + height / 2), math.sqrt(width * height))

    @property
    def rows(self) -> tuple[tuple[float, float], ...]:
        """Those of `affine`, as plain floats."""
        centre, x_axis = self
        return (x_axis.real, x_axis.imag), (-x_axis.imag, x_axis.real), (centre.real, centre.imag)

    @property
    def affine(self) -> Array:
        return np.array(self.rows)

    @property
    def box(self) -> tuple[float, float, float, float]:
        """The upright box with this centre and side."""
        side = abs(self.x_axis)
        return self.centre.real - side / 2, self.centre.imag - side / 2, side, side

    def gap_to(self, other: "Roi") -> float:
        """How far apart two ROIs are in place and size, in sides."""
        side, other_side = abs(self.x_axis), abs(other.x_axis)
        return (abs(self.centre - other.centre) + abs(side - other_side)) / min(side, other_side)

    def distance_to(self, other: "Roi") -> float:
        """As `gap_to`, with the roll too."""
        apart = abs(self.centre - other.centre) + abs(self.x_axis - other.x_axis)
        return apart / abs(other.x_axis)


class RoiFit:
    """The ROI that brings one reference shape (n, 2) closest to any points (n, 2)."""

    def __init__(self, reference: Array) -> None:
        # The fit is linear in the points: what each point contributes is worked out once.
        alone = np.eye(len(reference))[..., None] * (1, 0)
        x_axes, _, centres = (fit_similarity(reference, alone) @ (1, 1j)).T
        self._matrix = np.nan_to_num([centres, x_axes]).astype(np.complex64)

    def __call__(self, points: Array) -> Roi:
        """For float32 points."""
        return Roi(*self._matrix.dot(as_complex(points)).tolist())


def centres_and_axes(rois: Sequence[tuple[complex, complex]]) -> Array:
    """(2, count) complex. `np.array` takes three times as long on named tuples."""
    return np.fromiter(chain.from_iterable(rois), complex).reshape(-1, 2).T


def nms(rois: Sequence[tuple[complex, complex]], scores: Sequence[float]) -> list[int]:
    """Non-maximum suppression: the index of the best ROI on each face, if it scores over 0."""
    if len(rois) < 2:
        return [index for index, score in enumerate(scores) if score > 0]
    centres, x_axes = centres_and_axes(rois)
    sides = np.abs(x_axes)
    boxes = np.column_stack([centres.real - sides / 2, centres.imag - sides / 2, sides, sides])
    if len(rois) <= _FEW:
        return [int(index) for index in cv2.dnn.NMSBoxes(boxes.tolist(), scores, 0, _NMS_IOU)]
    kept, is_open, beside = [], np.array(scores) > 0, _strips(centres)
    for index in np.argsort(np.negative(scores), kind="stable").tolist():
        if is_open[index]:
            kept.append(index)
            near = beside(index, sides[index])
            is_open[near] &= iou(boxes[index, None], boxes[near])[0] <= _NMS_IOU
    return kept


def nms_with_parts(rois: Sequence[Roi], scores: Sequence[float]) -> list[int]:
    """As `nms`, less any small ROI inside a better one, or faint beside it.

    An eye or an ear can pass for a tiny face.
    """
    kept = nms(rois, scores)
    if len(kept) < 2:
        return kept
    centres, x_axes = centres_and_axes(rois)[:, kept]
    sides, ranks = np.abs(x_axes), np.array(scores)[kept]
    is_part, beside = np.zeros(len(kept), bool), _strips(centres)
    for whole in np.flatnonzero(_PART_SIZE * sides > sides.min()):
        near, side, rank = (
            beside(int(whole), _HEAD_RADIUS * sides[whole]),
            sides[whole],
            ranks[whole],
        )
        radii = np.where(ranks[near] < _FAINT_SCORE * rank, _HEAD_RADIUS, _FACE_RADIUS)
        is_inside = np.abs(centres[near] - centres[whole]) < radii * side
        is_part[near] |= is_inside & (sides[near] < _PART_SIZE * side) & (ranks[near] < rank)
    return list(compress(kept, ~is_part))


def _strips(centres: Array) -> Callable[[int, float], Array]:
    """A function that gives the indices of the centres whose x is within a reach of one's."""
    order = np.argsort(centres.real)
    xs = centres.real[order].tolist()

    def beside(index: int, reach: float) -> Array:
        x = centres.item(index).real
        return order[bisect_left(xs, x - reach) : bisect_right(xs, x + reach)]

    return beside


def as_complex(points: Array) -> Array:
    """A view of float32 points (..., 2) as complex numbers (...)."""
    return points.view(np.complex64)[..., 0]


def as_points(numbers: Array) -> Array:
    """A view of complex64 numbers (...) as float32 points (..., 2)."""
    return numbers[..., None].view(np.float32)
