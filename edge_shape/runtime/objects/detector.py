"""Propose ROIs for an object: a sliding window over an image pyramid, with a template per angle."""

import cmath
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from edge_shape.runtime.face import Box
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.roi import Roi, nms
from edge_shape.runtime.session import open_session

OBJECT_PIXELS = 24
"""An object's size on the pyramid level that finds it."""
CELL_PIXELS = 4
"""The window's stride."""
LEVELS_PER_OCTAVE = 3
MIN_RESPONSE = 0.35

_MOST_PER_TILE = 400
_TILE, _TILE_MARGIN = 24.0, 1.0
"""In object sizes. A large picture is searched in tiles, which bounds the memory."""
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Peak(NamedTuple):
    roi: Roi
    response: float
    """About 1 on a typical object, and 0 on the background."""


class ObjectDetector:
    """`graph` takes grey `pictures` and gives `responses` (batch, angles, rows, columns)."""

    def __init__(self, graph: bytes, degrees: Iterable[float], threads: int = 1) -> None:
        self._session = open_session(graph, threads)
        self._rotations = [cmath.rect(1, math.radians(angle)) for angle in degrees]

    def propose(self, grey: Array, sizes: Iterable[float], region: Box, least: int) -> list[Peak]:
        """A region's strong peaks, with the `least` best of each level and tile; best first."""
        peaks = [
            peak
            for size in sizes
            for tile in _tiles(region, size, *grey.shape)
            for peak in self._peaks(grey, size, tile, least)
        ]
        # NMS drops scores under zero, and a poor peak is still the best guess inside a box.
        kept = nms([peak.roi for peak in peaks], [math.exp(peak.response) for peak in peaks])
        return [peaks[index] for index in kept]

    def _peaks(self, grey: Array, size: float, tile: Array, least: int) -> list[Peak]:
        (x_low, y_low), (x_high, y_high) = tile
        margin = _TILE_MARGIN * size
        left, top = max(0, int(x_low - margin)), max(0, int(y_low - margin))
        part = grey[top : math.ceil(y_high + margin), left : math.ceil(x_high + margin)]
        level, xs, ys = pyramid_level(part, size)
        xs, ys = xs + left, ys + top
        responses = self._session.run(None, {"pictures": level[None, None]})[0][0]
        best = responses.max(0)
        best[(ys < y_low) | (ys >= y_high)] = best[:, (xs < x_low) | (xs >= x_high)] = -np.inf
        rows, columns = np.nonzero((best >= cv2.dilate(best, _NEIGHBOURS)) & (best > -np.inf))
        strong = min(int((best[rows, columns] > MIN_RESPONSE).sum()), _MOST_PER_TILE)
        order = np.argsort(-best[rows, columns], kind="stable")[: max(least, strong)]
        rows, columns = rows[order], columns[order]
        angles = responses[:, rows, columns].argmax(0)
        return [
            Peak(Roi(complex(xs[x], ys[y]), size * self._rotations[angle]), float(best[y, x]))
            for y, x, angle in zip(rows.tolist(), columns.tolist(), angles.tolist(), strict=True)
        ]


def pyramid_sizes(smallest: float, largest: float) -> list[float]:
    """The levels' object sizes, in pixels, that are nearest to those in this range."""
    low, high = (round(LEVELS_PER_OCTAVE * math.log2(size)) for size in (smallest, largest))
    return [2 ** (step / LEVELS_PER_OCTAVE) for step in range(low, high + 1)]


def pyramid_level(grey: Array, size: float) -> tuple[Array, Array, Array]:
    """The picture scaled for objects of `size` pixels, and the x and y in it of the cells."""
    cell = size * CELL_PIXELS / OBJECT_PIXELS
    height, width = grey.shape
    rows, columns = max(1, round(height / cell)), max(1, round(width / cell))
    level = columns * CELL_PIXELS, rows * CELL_PIXELS
    # OpenCV averages quickly only by whole factors, so interpolate to twice the level first.
    if size > 2 * OBJECT_PIXELS:
        grey = cv2.resize(grey, (2 * level[0], 2 * level[1]))
    method = cv2.INTER_AREA if size > OBJECT_PIXELS else cv2.INTER_LINEAR
    xs, ys = (np.arange(columns) + 0.5) * width / columns, (np.arange(rows) + 0.5) * height / rows
    return cv2.resize(grey, level, interpolation=method), xs - 0.5, ys - 0.5


def _tiles(region: Box, size: float, height: int, width: int) -> Iterator[Array]:
    """The low and high corners (2, 2) of the tiles that cover the region's part of the picture."""
    corners = np.reshape(region, (2, 2)).cumsum(0).clip(-0.5, (width - 0.5, height - 0.5))
    counts = np.ceil((corners[1] - corners[0]) / (_TILE * size)).astype(int)
    xs, ys = (np.linspace(corners[0, i], corners[1, i], counts[i] + 1) for i in (0, 1))
    for across, down in itertools.product(itertools.pairwise(xs), itertools.pairwise(ys)):
        yield np.transpose([across, down])
