"""How a set's objects lie in their pictures, which decides where a model will look for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from edge_shape.datasets.parallel import Progress, in_parallel
from edge_shape.datasets.sample import Sample, rows_by_picture
from edge_shape.runtime.geometry import (
    Array,
    box_affine,
    box_around,
    compose,
    fit_similarity,
    invert,
    transform_points,
)
from edge_shape.runtime.inputs import whole_picture
from edge_shape.runtime.model_info import Search
from edge_shape.shapes.alignment import mean_angle
from edge_shape.training.augmentation import shrink, surroundings
from edge_shape.training.scheme import true_shapes

_MOST_BACKDROPS = 120
_BACKDROP_OBJECT_PIXELS = 80
_BACKDROP_REACH = 8
"""In object sizes. No more than this is kept round an object, which bounds the memory."""
_ANGLE_STEP = 22.5
_ANY_ANGLE_SPAN = 45
"""In degrees. Objects that are seen over a wider range are taken to lie at any angle."""
_SIZE_MARGINS = 0.75, 1.5
_QUANTILES = 0.02, 0.98
"""A few stray labels must not widen the search."""


@dataclass(frozen=True, eq=False)
class Backdrop:
    """A training picture, small enough to keep, from which detector and verifier learn."""

    grey: Array
    shapes: Array
    """(count, n, 2): all of the picture's objects, in pixels of `grey`."""
    rois: Array
    """(count, 3, 2): the similarity transforms from the mean shape to each."""
    zoom: float
    """Pixels of `grey` to one of the picture."""
    frame: Array
    """(3, 2): the whole picture's box, in pixels of `grey`."""


@dataclass(frozen=True, eq=False)
class ObjectLayout:
    search: Search
    backdrops: list[Backdrop]
    size: float
    """A usual object's, in pixels."""
    reach: float
    """From an ROI's centre to the farthest point in x or y, in object sizes."""

    @classmethod
    def of(cls, samples: Sequence[Sample], reference: Array, progress: Progress) -> Self:
        shapes = true_shapes(samples)
        rois = fit_similarity(reference, shapes)
        pictures = rows_by_picture(samples)

        def backdrop(rows: list[int]) -> Backdrop:
            image = samples[rows[0]].grey()
            region, corner = surroundings(image, rois[rows[len(rows) // 2]], _BACKDROP_REACH)
            size = float(np.median(np.hypot(*rois[rows, 0].T)))
            grey, scaling = shrink(region, _BACKDROP_OBJECT_PIXELS / size)
            into = compose(np.r_[np.eye(2), [-corner]], scaling)
            placed = transform_points(shapes[rows], into)
            frame = compose(whole_picture(image).affine, into)
            fits = fit_similarity(reference, placed)
            return Backdrop(grey.copy(), placed, fits, scaling[0, 0], frame)

        chosen = pictures[:: (len(pictures) - 1) // _MOST_BACKDROPS + 1]
        backdrops = list(in_parallel(backdrop, chosen, "Measuring objects", progress))
        x_axes = rois[:, 0] @ (1, 1j)
        boxes = [each.box or box_around(shape) for each, shape in zip(samples, shapes, strict=True)]
        degrees = _template_angles(x_axes)
        search = Search(
            sizes=(np.quantile(np.abs(x_axes), _QUANTILES) * _SIZE_MARGINS).round(2).tolist(),
            picture_side=round(float(np.median([b.frame[0, 0] / b.zoom for b in backdrops])), 2),
            degrees=degrees.round(2).tolist(),
            any_angle=len(degrees) * _ANGLE_STEP >= 360,
            in_picture=_usual_pose(
                np.concatenate([compose(each.rois, invert(each.frame)) for each in backdrops])
            ),
            # Points on a line have a box of no area.
            in_box=_usual_pose(
                compose(rois, invert(box_affine(np.array(boxes) + np.array([0, 0, 1, 1]))))
            ),
        )
        reaches = np.abs(transform_points(shapes, invert(rois))).max((1, 2))
        reach = float(np.quantile(reaches, _QUANTILES[1]))
        return cls(search, backdrops, float(np.median(np.abs(x_axes))), reach)

    @property
    def summary(self) -> str:
        (smallest, largest), degrees = self.search["sizes"], self.search["degrees"]
        angles = f"within {(degrees[-1] - degrees[0]) / 2:.0f} degrees of their usual angle"
        angles = "at any angle" if self.search["any_angle"] else angles
        return f"objects {smallest:.0f} to {largest:.0f} px across, {angles}"


def _template_angles(x_axes: Array) -> Array:
    """In degrees: those that the labels show and a step more each way, or the whole circle."""
    mean = np.degrees(mean_angle(x_axes))
    offsets = (np.angle(x_axes, deg=True) - mean + 180) % 360 - 180
    low, high = np.quantile(offsets, _QUANTILES)
    if high - low > _ANY_ANGLE_SPAN:
        return np.arange(0, 360, _ANGLE_STEP)
    steps = np.arange(round(low / _ANGLE_STEP) - 1, round(high / _ANGLE_STEP) + 2)
    angles: Array = mean + _ANGLE_STEP * steps
    return angles


def _usual_pose(rois: Array) -> list[float]:
    """The median centre and size and the mean angle of ROIs (count, 3, 2), as `Search` has it."""
    x_axes = rois[:, 0] @ (1, 1j)
    x_axis = np.median(np.abs(x_axes)) * np.exp(1j * mean_angle(x_axes))
    pose = *np.median(rois[:, 2], 0), x_axis.real, x_axis.imag
    return [round(float(value), 4) for value in pose]
