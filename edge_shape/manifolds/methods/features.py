"""What a stage looks at (section 3.1), in either feature space (3.2), as ONNX operators."""

import math
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from edge_shape.runtime.geometry import Array, fit_similarity, transform_points
from edge_shape.training.graph import Graph
from edge_shape.training.normaliser import add_crop, add_smoothing
from edge_shape.training.reader import FeatureInputs, Reader

FeatureSpace = Literal["pixels", "c1", "raw"]

PATCH_EXTENT = 2.2
"""The side of the face crop, in face sizes (section 4.3)."""

_EYE_CROPS = 0.75, 1.0, 1.3
_SHAPE_CROPS = 1.8, 2.25, 2.8
_FINEST_EYE_RESOLUTION = 40
_LEVEL_EYES = np.array([[-0.5, 0.0], [0.5, 0.0]])

ORIENTATIONS = 4
_ASPECT_RATIO = 0.3
_SHORTEST_WAVELENGTH = 2.5


@dataclass(frozen=True)
class Band:
    """C1 units take the maximum over two filter sizes and over half-overlapping squares."""

    filter_sizes: tuple[int, int]
    pool: int


# The last two are Serre's first two. The others continue the series down to crops of a few pixels.
_BANDS = Band((3, 5), 2), Band((5, 7), 4), Band((7, 9), 8), Band((11, 13), 10)
_FIRST_BAND_CHANGES_AT = 15, 30


def bands_for(eye_distance: float) -> tuple[Band, ...]:
    """The two bands that suit a face with this many pixels between the eyes."""
    first = sum(eye_distance >= threshold for threshold in _FIRST_BAND_CHANGES_AT)
    return _BANDS[first : first + 2]


def add_unit_pixels(graph: Graph, crops: str) -> str:
    """The pixels row by row, scaled to unit length. A black crop stays zero."""
    pixels = graph.add("Flatten", crops)
    return graph.add("Div", pixels, graph.add("Max", graph.add("ReduceL2", pixels, axes=[1]), 1.0))


def gabor_filters(size: int) -> Array:
    """Serre's S1 filters (orientations, size, size): round, with zero mean and unit length."""
    wavelength = max(2 * size / (4 - 0.025 * (size - 7)), _SHORTEST_WAVELENGTH)
    rows, columns = np.indices((size, size)) - size // 2
    angles = np.arange(ORIENTATIONS)[:, None, None] * np.pi / ORIENTATIONS
    across = columns * np.cos(angles) + rows * np.sin(angles)
    along = rows * np.cos(angles) - columns * np.sin(angles)
    envelope = np.exp(-(across**2 + (_ASPECT_RATIO * along) ** 2) / (2 * (0.8 * wavelength) ** 2))
    filters = envelope * np.cos(2 * np.pi * across / wavelength)
    filters *= np.hypot(rows, columns) <= size / 2
    filters -= filters.mean((1, 2), keepdims=True)
    unit: Array = filters / np.linalg.norm(filters, axis=(1, 2), keepdims=True)
    return unit


def add_c1(graph: Graph, crops: str, bands: tuple[Band, ...]) -> str:
    """C1 features, ordered by band, orientation, row and column."""
    # Every filter is padded to the largest size: one wide convolution beats several narrow ones.
    sizes = [size for band in bands for size in band.filter_sizes]
    reach = max(sizes) // 2
    filters, windows = [], []
    for size in sizes:
        margins = [(0, 0), *[(reach - size // 2,) * 2] * 2]
        filters.append(np.pad(gabor_filters(size), margins))
        windows.append(np.pad(np.ones((ORIENTATIONS, size, size)), margins))
    padded = graph.add("Pad", crops, [0, 0, reach, reach] * 2, mode="edge")
    responses = graph.add("Conv", padded, np.concatenate(filters)[:, None])
    squares = graph.add("Mul", padded, padded)
    # The bias of one grey level keeps black regions finite.
    bias = np.ones(len(sizes) * ORIENTATIONS)
    energies = graph.add("Conv", squares, np.concatenate(windows)[:, None], bias)
    s1 = graph.add("Div", graph.add("Abs", responses), graph.add("Sqrt", energies))

    def scale(index: int) -> str:
        return graph.add("Slice", s1, [index * ORIENTATIONS], [(index + 1) * ORIENTATIONS], [1])

    pooled = []
    for index, band in enumerate(bands):
        over_scale = graph.add("Max", scale(2 * index), scale(2 * index + 1))
        square = {"kernel_shape": [band.pool] * 2, "strides": [band.pool // 2] * 2}
        pooled.append(graph.add("Flatten", graph.add("MaxPool", over_scale, **square)))
    return graph.add("Concat", *pooled, axis=1)


def patch_size_for(side: float) -> int:
    """The side of the patch that shows a face box `side` pixels wide at its own resolution."""
    return math.ceil(side * PATCH_EXTENT)


@dataclass(frozen=True, eq=False)
class StageWindow:
    """Crops of a patch. The unit is the box's side or, once aligned, the eye distance."""

    patch_size: int
    resolution: float
    """Pixels to the unit."""
    crops: tuple[float, ...]
    """The sides that the grid search tries, in units."""
    eyes: Array | None = None
    """(2, 2): where the eyes are brought to, from the crop's centre."""

    @classmethod
    def on_box(cls, patch_size: int) -> Self:
        """For finding the eyes."""
        return cls(patch_size, min(patch_size / PATCH_EXTENT, _FINEST_EYE_RESOLUTION), _EYE_CROPS)

    @classmethod
    def on_eyes(cls, patch_size: int, eye_distance: float, shapes: Array, eyes: Array) -> Self:
        """Upright, and centred on the mean of shapes (count, n, 2) with eyes (count, 2, 2)."""
        centre = transform_points(shapes, fit_similarity(eyes, _LEVEL_EYES)).mean((0, 1))
        return cls(patch_size, eye_distance, _SHAPE_CROPS, _LEVEL_EYES - centre)

    def side(self, crop: float) -> int:
        """A crop's side in pixels."""
        return round(crop * self.resolution)

    def reader(self, space: FeatureSpace, crop: float) -> Reader:
        side = self.side(crop)

        def features(graph: Graph, inputs: FeatureInputs) -> str:
            patch = inputs.patch
            if self.eyes is None:
                patch = add_smoothing(graph, patch, 1 / self.resolution)
            crops = add_crop(graph, patch, inputs.affine, side, side / self.resolution, "border")
            if space == "c1":
                return add_c1(graph, crops, bands_for(self.resolution))
            if space == "pixels":
                return add_unit_pixels(graph, crops)
            return graph.add("Flatten", crops)

        return Reader.of(features, self.patch_size, PATCH_EXTENT, self.eyes)
