"""Propose where faces may be, with a small network on a pyramid that halves at every level."""

import math
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge_shape.runtime.geometry import Array
from edge_shape.runtime.model_file import BUNDLED_FOLDER, open_bundled
from edge_shape.runtime.patches import cut_patch, to_grey
from edge_shape.runtime.roi import Roi, nms

BUNDLED_DETECTOR = BUNDLED_FOLDER / "detector.onnx"
STRIDE = 8
USUAL_SIDE = 16.0
"""The network gives a face's side as the log of its ratio to this."""
LEAST_LOGIT = -0.8
"""Chosen on the training scenes that were set aside."""
_LOGIT_PER_LEVEL = 0.5
"""Each level has a quarter of the cells of the last, and so fewer look-alikes for each face."""
_COARSEST_STRIDE = 16
_MARGIN = 3 * STRIDE
"""How far past its edges a tile is read, so that the faces on them are seen whole."""
_TILE_SIDE = 640
"""Tiles keep the network's memory the same for any picture. Smaller ones read more margin."""
_SMALLEST_LEVEL = 12
_SMALLEST_PART = 8
"""Half the side of a level's usual face, which may lie across two parts."""
_LARGE_PART = 128
"""A part of this size, or of a quarter of a small picture, may belong to a face of any size."""
_NEARBY = 80
"""The side of the patch that is searched round a lost face, which is five faces wide."""


class Proposal(NamedTuple):
    roi: Roi
    logit: float


_Cell = tuple[complex, complex, float]
"""A proposal's centre, turn and logit. Most are dropped, and plain tuples are quicker to make."""


class Tile(NamedTuple):
    """A part of one level of the pyramid, in that level's pixels."""

    level: int
    top: int
    bottom: int
    left: int
    right: int


def tiles_of(height: int, width: int, side: int = _TILE_SIDE) -> list[Tile]:
    """Tiles about `side` pixels across at most that cover every level of a picture's pyramid."""

    def spans(length: int) -> list[tuple[int, int]]:
        step = STRIDE * math.ceil(length / math.ceil(length / side) / STRIDE)
        return list(pairwise([*range(0, length, step), length]))

    return [
        Tile(level, *rows, *columns)
        for level in _levels(height, width)
        for rows in spans(height >> level)
        for columns in spans(width >> level)
    ]


def tiles_over(part: Tile, height: int, width: int) -> list[Tile]:
    """The tiles that hold any face of which this part of a picture is a good share."""

    def span(start: int, end: int, length: int, level: int) -> tuple[int, int]:
        first, last = (start >> level) // STRIDE - 1, math.ceil((end >> level) / STRIDE) + 1
        return max(first * STRIDE, 0), min(last * STRIDE, length >> level)

    _, top, bottom, left, right = part
    large = min(_LARGE_PART, min(height, width) // 4)
    return [
        Tile(level, *span(top, bottom, height, level), *span(left, right, width, level))
        for level in _levels(height, width)
        if not level or min(_SMALLEST_PART << level, large) <= max(bottom - top, right - left)
    ]


def _levels(height: int, width: int) -> range:
    return range((min(height, width) // _SMALLEST_LEVEL).bit_length())


class Pyramid:
    """A picture's levels, each made when it is first needed."""

    def __init__(self, image: Array) -> None:
        self._levels = [image]

    def pixels(self, tile: Tile) -> Array:
        """The tile in grey, with its margin."""
        while len(self._levels) <= tile.level:
            larger = to_grey(self._levels[-1])
            height, width = larger.shape[0] // 2, larger.shape[1] // 2
            even = larger[: 2 * height, : 2 * width]
            self._levels.append(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))
        rows = slice(max(tile.top - _MARGIN, 0), tile.bottom + _MARGIN)
        columns = slice(max(tile.left - _MARGIN, 0), tile.right + _MARGIN)
        return to_grey(self._levels[tile.level][rows, columns])


class Detector:
    def __init__(self, path: Path = BUNDLED_DETECTOR, threads: int = 1) -> None:
        self._session = open_bundled(path, threads)

    def propose(
        self, image: Array, tiles: Iterable[Tile] | None = None, least_logit: float = LEAST_LOGIT
    ) -> list[Proposal]:
        """The proposals for some tiles of a uint8 picture, or else for all of it, best first."""
        pyramid, likely = Pyramid(image), []
        for tile in tiles_of(image.shape[0], image.shape[1]) if tiles is None else tiles:
            level, top, bottom, left, right = tile
            above, before, scale = min(top, _MARGIN), min(left, _MARGIN), 1 << level
            cells = self._cells(pyramid.pixels(tile))[
                :,
                above // STRIDE : math.ceil((above + bottom - top) / STRIDE),
                before // STRIDE : math.ceil((before + right - left) / STRIDE),
            ]
            corner = complex(left, top) * scale - (0.5 + 0.5j)
            likely += _read(cells, corner, scale, least_logit)
        return _best_of(likely)

    def propose_near(self, image: Array, roi: Roi) -> list[Proposal]:
        """The proposals round a square, for faces of about its size and lean."""
        extent = _NEARBY / USUAL_SIDE
        cells = self._cells(cut_patch(image, roi.affine, _NEARBY, extent))
        corner = roi.centre - roi.x_axis * extent * (0.5 + 0.5j)
        return _best_of(_read(cells, corner, roi.x_axis / USUAL_SIDE, LEAST_LOGIT))

    def _cells(self, pixels: Array) -> Array:
        """(4, rows, columns): a logit, the offset of the centre in cells, and the log side."""
        below, beyond = -pixels.shape[0] % _COARSEST_STRIDE, -pixels.shape[1] % _COARSEST_STRIDE
        if below or beyond:
            pixels = cv2.copyMakeBorder(pixels, 0, below, 0, beyond, cv2.BORDER_REPLICATE)
        cells: Array = self._session.run(None, {"picture": pixels[None, None]})[0][0]
        return cells


def _read(cells: Array, corner: complex, pixel: complex, least_logit: float) -> list[_Cell]:
    """The likely cells, given their top left corner in the picture and one pixel's step."""
    bonus = _LOGIT_PER_LEVEL * max(0, math.log2(abs(pixel)))
    rows, columns = np.nonzero(cells[0] > least_logit - bonus)
    likely = zip(rows.tolist(), columns.tolist(), cells[:, rows, columns].T.tolist(), strict=True)
    step, usual = pixel * STRIDE, pixel * USUAL_SIDE
    corner += step * (0.5 + 0.5j)
    return [
        (corner + step * complex(column + x, row + y), usual * math.exp(log_side), logit + bonus)
        for row, column, (logit, x, y, log_side) in likely
    ]


def _best_of(cells: list[_Cell]) -> list[Proposal]:
    kept = nms([cell[:2] for cell in cells], [math.exp(cell[2]) for cell in cells])
    return [Proposal(Roi(*cells[index][:2]), cells[index][2]) for index in kept]
