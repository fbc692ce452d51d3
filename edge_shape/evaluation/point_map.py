"""Lay out each point's error on the mean shape, in the units of the report's SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from edge_shape.evaluation.protocol import Scheme
from edge_shape.runtime.geometry import Array, iou
from edge_shape.shapes.measures import shape_size

_WIDTH, _MARGIN = 340, 36
_LETTER_WIDTH, _LINE_HEIGHT = 7.3, 14
"""Of the page's 12 px monospace font."""
_LONGEST_LABEL = 24
_MOST_NAMED, _NAMED_OF_MANY = 20, 5
"""A larger scheme has room only for the names of its worst points."""
_DIRECTIONS = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_GAPS = 7, 18, 32


@dataclass(frozen=True)
class PointMark:
    name: str
    percent: float
    centre: Array
    radius: float
    """The mean error, at the drawing's scale."""
    colour: str
    label: str
    label_box: Array
    """x, y, width and height."""
    is_named: bool
    """Other labels show only while their point is touched."""


def point_map(
    scheme: Scheme, names: Sequence[str], contours: list[list[int]], percents: Array, worst: float
) -> dict[str, Any]:
    """The drawing's size, its lines, and a `PointMark` for each measured point, the worst first."""
    scale = (_WIDTH - 2 * _MARGIN) / shape_size(scheme.reference)
    shape = (scheme.reference - scheme.reference.min(0)) * scale
    size = np.array([_WIDTH, shape[:, 1].max() + 2 * _MARGIN])
    shape += (size - shape.max(0)) / 2
    radii = percents / 100 * scheme.unit(shape)
    named = len(shape) if len(shape) <= _MOST_NAMED else _NAMED_OF_MANY
    taken, marks = np.hstack([shape - 4, np.full_like(shape, 8)]), list[PointMark]()
    for point in np.argsort(-percents, kind="stable")[: np.isfinite(percents).sum()]:
        name, percent = names[point], percents[point]
        label = name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 1]}…"
        box, is_named = _label_box(shape[point], label, taken, size), len(marks) < named
        if is_named:
            taken = np.vstack([taken, box])
        colour = to_hex(colormaps["YlOrRd"](0.1 + 0.8 * percent / (worst or 1)))
        marks.append(
            PointMark(name, percent, shape[point], radii[point], colour, label, box, is_named)
        )
    return {"size": size, "lines": [shape[run] for run in contours], "marks": marks}


def _label_box(point: Array, label: str, taken: Array, size: Array) -> Array:
    """The place near a point, inside the drawing, that covers least of the `taken` boxes."""
    extent = np.array([_LETTER_WIDTH * len(label), _LINE_HEIGHT])
    centres = np.vstack([point + _DIRECTIONS * (extent / 2 + gap) for gap in _GAPS])
    corners = np.clip(centres - extent / 2, 0, size - extent)
    boxes = np.hstack([corners, np.broadcast_to(extent, corners.shape)])
    best: Array = boxes[iou(boxes, taken).sum(1).argmin()]
    return best
