"""Pooled gradient orientations, as ONNX operators: features that need no training."""

from dataclasses import dataclass

import numpy as np

from edge_shape.training.graph import Graph
from edge_shape.training.normaliser import add_crop, add_lighting, add_point_crops, add_smoothing
from edge_shape.training.reader import FeatureInputs

ORIENTATIONS = 8
_SOBEL = np.outer([1, 2, 1], [-1, 0, 1]) / 8
_FLOOR = 1e-3
"""Keeps the square root off zero, where its slope would magnify rounding errors."""


@dataclass(frozen=True)
class Gradients:
    """Features of a crop `extent` box sides wide, as cells x cells histograms."""

    cells: int
    cell_pixels: int
    extent: float
    round_each_point: bool = False
    """Take one crop round each point, in place of one round the whole shape."""

    def __call__(self, graph: Graph, inputs: FeatureInputs) -> str:
        # Neighbouring cells overlap by half, and the gradient filters use up a pixel on each side.
        size = (self.cells + 1) * self.cell_pixels + 2
        patch = add_smoothing(graph, inputs.patch, self.extent / size)
        if self.round_each_point:
            assert inputs.points is not None
            assert inputs.affine is not None
            crops = add_point_crops(graph, patch, inputs.points, inputs.affine, size, self.extent)
        else:
            crops = add_crop(graph, patch, inputs.affine, size, self.extent, padding="border")
        slopes = add_orientations(graph, add_lighting(graph, crops))
        window, step = [2 * self.cell_pixels] * 2, [self.cell_pixels] * 2
        pooled = graph.add("AveragePool", slopes, kernel_shape=window, strides=step)
        roots = graph.add("Flatten", graph.add("Sqrt", graph.add("Add", pooled, _FLOOR)))
        features = graph.add("LpNormalization", roots)
        if self.round_each_point:
            width = inputs.count * ORIENTATIONS * self.cells**2
            return graph.add("Reshape", features, [-1, width])
        return features


def add_orientations(graph: Graph, pixels: str) -> str:
    """The rectified slope in each direction, as channels. A pixel is lost on each side."""
    angles = np.arange(ORIENTATIONS).reshape(-1, 1, 1, 1) * 2 * np.pi / ORIENTATIONS
    filters = np.cos(angles) * _SOBEL + np.sin(angles) * _SOBEL.T
    return graph.add("Relu", graph.add("Conv", pixels, filters))
