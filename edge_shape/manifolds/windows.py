"""What each of the paper's two stages looks at (section 3.1)."""

import math
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from edge_shape.manifolds.features import add_c1, add_unit_pixels, bands_for
from edge_shape.runtime.geometry import Array, fit_similarity, transform_points
from edge_shape.training.graph import Graph
from edge_shape.training.normaliser import add_crop, add_smoothing
from edge_shape.training.reader import Reader, View

FeatureSpace = Literal["pixels", "c1", "raw"]

PATCH_EXTENT = 2.2
"""The side of the face crop, in face sizes (section 4.3)."""

_EYE_CROPS = 0.75, 1.0, 1.3
_SHAPE_CROPS = 1.8, 2.25, 2.8
_FINEST_EYE_RESOLUTION = 40
_LEVEL_EYES = np.array([[-0.5, 0.0], [0.5, 0.0]])


def patch_size_for(side: float) -> int:
    """The side of the patch that shows a face box `side` pixels wide at its own resolution."""
    return math.ceil(side * PATCH_EXTENT)


@dataclass(frozen=True, eq=False)
class Window:
    """Square crops of a patch. The unit is the box's side or, once aligned, the eye distance."""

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

        def features(graph: Graph, view: View) -> str:
            patch = view.patch
            if self.eyes is None:
                patch = add_smoothing(graph, patch, 1 / self.resolution)
            crops = add_crop(graph, patch, view.affine, side, side / self.resolution, "border")
            if space == "c1":
                return add_c1(graph, crops, bands_for(self.resolution))
            return (
                add_unit_pixels(graph, crops) if space == "pixels" else graph.add("Flatten", crops)
            )

        return Reader.of(features, self.patch_size, PATCH_EXTENT, self.eyes)
