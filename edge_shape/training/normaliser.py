"""The normaliser, as ONNX operators: re-align a crop and even out its light.

Training runs these same operators, so it cannot disagree with the device. Tensors are in box sides
from the box's centre. A crop's own coordinates are those of the reference shape, and pixel i of a
crop of size S and extent E lies at ((i + 0.5) / S - 0.5) * E.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from edge_shape.runtime.geometry import Array, fit_similarity
from edge_shape.training.graph import Graph

Anchors = Sequence[Sequence[int]]
"""Groups of points whose centres decide an alignment, such as the two eyes."""


@dataclass(frozen=True)
class Patch:
    """A model's input as floats from 0 to 255."""

    tensor: str
    """(batch, 1, size, size)."""
    size: int
    extent: float

    @classmethod
    def from_bytes(cls, graph: Graph, patches: str, size: int, extent: float) -> "Patch":
        return cls(graph.add("Cast", patches, to=TensorProto.FLOAT), size, extent)


def anchor_points(shapes: Array, anchors: Anchors | None) -> Array:
    """The centre of each group (..., groups, 2), or with no anchors the points themselves."""
    if anchors is None:
        return shapes
    return np.stack([shapes[..., list(group), :].mean(-2) for group in anchors], axis=-2)


def add_affine(graph: Graph, points: str, reference: Array, anchors: Anchors | None = None) -> str:
    """The similarity (batch, 3, 2) that brings `reference` (n, 2) closest to points (batch, n, 2).

    The fit is linear in the points, so it is one constant matrix.
    """
    each_coordinate = np.eye(reference.size).reshape(-1, *reference.shape)
    fits = fit_similarity(
        anchor_points(reference, anchors), anchor_points(each_coordinate, anchors)
    )
    flat = graph.add("MatMul", graph.add("Flatten", points), fits.reshape(-1, 6))
    return graph.add("Reshape", flat, [-1, 3, 2])


def add_crop(
    graph: Graph,
    patch: Patch,
    affine: str | None,
    size: int,
    extent: float,
    padding: str = "zeros",
) -> str:
    """The bilinear crop (batch, 1, size, size) at an affine transform, or with None of the box.

    `padding`, "zeros" or "border", is what lies outside the patch.
    """
    if affine is None:
        positions = (_pixel_centres(size, extent) / patch.extent + 0.5) * patch.size - 0.5
        if padding == "border":
            positions = positions.clip(0, patch.size - 1)
        blend = np.maximum(1 - np.abs(positions[:, None] - np.arange(patch.size)), 0)
        return graph.add("MatMul", blend, graph.add("MatMul", patch.tensor, blend.T))
    grid = np.c_[_grid(size, extent), np.ones(size * size)] * (2 / patch.extent)
    where = graph.add("Reshape", graph.add("MatMul", grid, affine), [-1, size, size, 2])
    return graph.add("GridSample", patch.tensor, where, padding_mode=padding)


def add_point_crops(
    graph: Graph, patch: Patch, points: str, affine: str, size: int, extent: float
) -> str:
    """A crop round each of the points (batch, n, 2), as (batch * n, 1, size, size)."""
    scale = 2 / patch.extent
    offsets = graph.add("MatMul", np.c_[_grid(size, extent), np.zeros(size**2)] * scale, affine)
    centres = graph.add("Unsqueeze", graph.add("Mul", points, scale), [2])
    where = graph.add("Add", centres, graph.add("Unsqueeze", offsets, [1]))
    crops = graph.add("GridSample", patch.tensor, where, padding_mode="border")
    return graph.add("Reshape", crops, [-1, 1, size, size])


def add_smoothing(graph: Graph, patch: Patch, step: float) -> Patch:
    """The patch averaged down, so that a crop with pixels `step` box sides apart does not alias."""
    widest = max(1, int(1.25 * step * patch.size / patch.extent))
    factor = max(factor for factor in range(1, widest + 1) if patch.size % factor == 0)
    if factor == 1:
        return patch
    pooled = graph.add("AveragePool", patch.tensor, kernel_shape=[factor] * 2, strides=[factor] * 2)
    return Patch(pooled, patch.size // factor, patch.extent)


def add_lighting(graph: Graph, crop: str, channels: int = 1) -> str:
    """Each channel with zero mean and unit spread. A flat one stays flat: epsilon is one level."""
    return graph.add("InstanceNormalization", crop, [1.0] * channels, [0.0] * channels, epsilon=1.0)


def _pixel_centres(size: int, extent: float) -> Array:
    return ((np.arange(size) + 0.5) / size - 0.5) * extent


def _grid(size: int, extent: float) -> Array:
    """(size * size, 2): the x and y of each pixel, row by row."""
    centres = _pixel_centres(size, extent)
    return np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2)
