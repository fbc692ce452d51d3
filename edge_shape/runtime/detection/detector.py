"""Propose where faces may be, with a small network on a pyramid that halves at every level."""

import math
from collections.abc import Iterable
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge_shape.runtime.geometry import Array
from edge_shape.runtime.model_file import open_network
from edge_shape.runtime.patches import cut_patch
from edge_shape.runtime.picture import Picture, resized, to_bgr
from edge_shape.runtime.roi import Roi, nms

STRIDE = 8
USUAL_SIDE = 16.0
"""The network gives a face's side as the log of its ratio to this."""
_LOGIT_PER_LEVEL = 0.5
"""Each level has a quarter of the cells of the last, and so fewer look-alikes for each face."""
_COARSEST_STRIDE = 16
_MARGIN = 3 * STRIDE
"""How far past its edges a tile is read, so that the faces on them are seen whole."""
_TILE_SIDE = 640
"""Tiles keep the network's memory the same for any picture. Smaller ones read more margin."""
_SMALLEST_LEVEL = 12


class Proposal(NamedTuple):
    roi: Roi
    logit: float


_Cell = tuple[complex, complex, float]
"""A proposal's centre, x axis and logit. Most are dropped, and plain tuples are quicker to make."""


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


def _levels(height: int, width: int) -> range:
    return range((min(height, width) // _SMALLEST_LEVEL).bit_length())


class Pyramid:
    """A picture's levels, each made when it is first needed."""

    def __init__(self, image: Picture) -> None:
        self._levels = [image]

    def pixels(self, tile: Tile, margin: int) -> Array:
        """The tile with its margin."""
        while len(self._levels) <= tile.level:
            larger = self._levels[-1]
            height, width = larger.shape[0] // 2, larger.shape[1] // 2
            if isinstance(larger, np.ndarray):
                larger = larger[: 2 * height, : 2 * width]
            self._levels.append(resized(larger, (width, height), cv2.INTER_AREA))
        rows = slice(max(tile.top - margin, 0), tile.bottom + margin)
        columns = slice(max(tile.left - margin, 0), tile.right + margin)
        return self._levels[tile.level][rows, columns]


class Detector:
    """With `any_roll`, each tile is also read on its sides and upside down."""

    def __init__(self, path: Path, threads: int = 1, any_roll: bool = False) -> None:
        self._session = open_network(path, threads)
        self._quarter_turns = range(4 if any_roll else 1)

    def propose(
        self,
        image: Picture,
        tiles: Iterable[Tile] | None,
        min_logit: float,
        margin: int = _MARGIN,
    ) -> list[Proposal]:
        """The proposals for some tiles of a uint8 picture, or else for all of it, best first."""
        pyramid = Pyramid(image)
        # Each roll has its own NMS, as the detector can hardly tell a face from one upside down.
        likely: list[list[_Cell]] = [[] for _ in self._quarter_turns]
        for tile in tiles_of(image.shape[0], image.shape[1]) if tiles is None else tiles:
            level, top, bottom, left, right = tile
            above, before, scale = min(top, margin), min(left, margin), 1 << level
            pixels = _padded(pyramid.pixels(tile, margin))
            inside = (
                slice(above // STRIDE, math.ceil((above + bottom - top) / STRIDE)),
                slice(before // STRIDE, math.ceil((before + right - left) / STRIDE)),
            )
            corner = complex(left, top) * scale - (0.5 + 0.5j)
            for turns in self._quarter_turns:
                cells = self._cells(np.rot90(pixels, turns) if turns else pixels)
                cells = np.rot90(cells, -turns) if turns else cells
                likely[turns] += _read(cells[inside], corner, scale, min_logit, 1j**turns)
        return sorted(chain(*map(_best_of, likely)), key=lambda proposal: -proposal.logit)

    def propose_near(
        self, image: Picture, roi: Roi, min_logit: float, sides: int = 5
    ) -> list[Proposal]:
        """The proposals for faces of about an ROI's size and roll, in a patch of so many sides."""
        size = int(sides * USUAL_SIDE)
        cells = self._cells(cut_patch(image, roi, size, sides, colour=True))
        corner = roi.centre - roi.x_axis * sides * (0.5 + 0.5j)
        return _best_of(_read(cells, corner, roi.x_axis / USUAL_SIDE, min_logit))

    def _cells(self, pixels: Array) -> Array:
        """(rows, columns, 4): a logit, the offset of the centre in cells, and the log side."""
        cells: Array = self._session.run(None, {"picture": to_bgr(pixels)[None]})[0][0]
        return cells


def _padded(pixels: Array) -> Array:
    below, beyond = -pixels.shape[0] % _COARSEST_STRIDE, -pixels.shape[1] % _COARSEST_STRIDE
    return cv2.copyMakeBorder(pixels, 0, below, 0, beyond, cv2.BORDER_REPLICATE)


def _read(
    cells: Array, corner: complex, pixel: complex, min_logit: float, roll: complex = 1
) -> list[_Cell]:
    """The likely cells, given their top left corner in the picture and one pixel's step."""
    bonus = _LOGIT_PER_LEVEL * max(0, math.log2(abs(pixel)))
    rows, columns = np.nonzero(cells[..., 0] > min_logit - bonus)
    likely = zip(rows.tolist(), columns.tolist(), cells[rows, columns].tolist(), strict=True)
    step, usual = pixel * STRIDE, pixel * USUAL_SIDE * roll
    corner += step * (0.5 + 0.5j)
    return [
        (
            corner + step * (complex(column, row) + complex(x, y) * roll),
            usual * math.exp(log_side),
            logit + bonus,
        )
        for row, column, (logit, x, y, log_side) in likely
    ]


def _best_of(cells: list[_Cell]) -> list[Proposal]:
    kept = nms([cell[:2] for cell in cells], [math.exp(cell[2]) for cell in cells])
    return [Proposal(Roi(*cells[index][:2]), cells[index][2]) for index in kept]
