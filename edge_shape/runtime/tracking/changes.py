"""Watch a video for change: cuts, and the tiles where a new face may have appeared."""

import math
from collections.abc import Sequence
from typing import Generic, TypeVar

import cv2
import numpy as np

from edge_shape.runtime.detection.detector import STRIDE, Tile, tiles_of
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.picture import Picture, luma_source, to_grey
from edge_shape.runtime.roi import Roi

Item = TypeVar("Item")

_THUMBNAIL = 32, 24
_CUT_CORRELATION, _CUT_CHANGE = 0.6, 10
_BLANK_DEVIATION = 4
"""In grey levels, as are the other differences and thresholds here."""

_REGION_SIDE = 160
"""Small regions keep both a frame's time and the memory low."""
_BLOCK = 4
"""Blocks of this many pixels across are compared, which quarters the sensor's noise."""
_LOWEST_THRESHOLD, _HIGHEST_THRESHOLD = 3, 12
_THRESHOLD_PER_NOISE, _THRESHOLD_PER_CONTRAST = 3.5, 0.2
_TREMBLE = 0.18
"""The share of the contrast round a block by which a shift of about a pixel changes it."""
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_FINEST_BLOB, _COARSER_BLOB = (3, 2), (5, 10)
"""A window's side in blocks, and how many in it the level's smallest face would change."""
_FACE_REACH = 0.55
"""In sides. Change this near the centre of a followed face is that face's own."""


class CutDetector:
    def __init__(self) -> None:
        self._last: Array | None = None

    def is_cut(self, image: Picture) -> bool:
        """Whether this is a first frame or another shot. A flash or a change of light is not."""
        last, thumbnail = self._last, to_grey(cv2.resize(luma_source(image), _THUMBNAIL))
        is_cut = last is None
        if last is not None and cv2.norm(thumbnail, last, cv2.NORM_L1) / last.size > _CUT_CHANGE:
            if _is_blank(thumbnail):
                return False
            correlation = cv2.matchTemplate(thumbnail, last, cv2.TM_CCOEFF_NORMED).item()
            is_cut = _is_blank(last) or correlation < _CUT_CORRELATION
        self._last = thumbnail
        return is_cut


def _is_blank(grey: Array) -> bool:
    return bool(cv2.meanStdDev(grey)[1].item() < _BLANK_DEVIATION)


class RoundRobin(Generic[Item]):
    """Hands out items in turn, evenly over time."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._items, self._position = items, 0.0

    def advance(self, rounds: float) -> list[Item]:
        count, start = len(self._items), self._position
        end = start + count * min(rounds, 1)
        self._position = end % max(count, 1)
        return [self._items[index % count] for index in range(math.ceil(start), math.ceil(end))]


class Region:
    """A tile of the detector's pyramid, and how it looked when it was last searched."""

    def __init__(self, image: Picture, tile: Tile) -> None:
        self.tile = tile
        self.is_due_whole = False
        self._reference = self._blocks(image)

    def part_to_search(self, image: Picture, followed: Sequence[Roi]) -> Tile | None:
        blocks = self._blocks(image)
        if self.is_due_whole:
            x, y, (height, width), self.is_due_whole = 0, 0, blocks.shape, False
        else:
            x, y, width, height = self._changed_box(blocks, followed)
        if not width:
            return None
        # The rest keeps its reference, so that slow change adds up.
        self._reference[y : y + height, x : x + width] = blocks[y : y + height, x : x + width]
        level, top, bottom, left, right = self.tile
        rows = _cells(y, height, top, bottom, image.shape[0] >> level)
        return Tile(level, *rows, *_cells(x, width, left, right, image.shape[1] >> level))

    def _changed_box(self, blocks: Array, followed: Sequence[Roi]) -> Sequence[int]:
        """x, y, width and height in blocks, round every change that could be a new face."""
        level, top, _, left, _ = self.tile
        differences = cv2.absdiff(blocks, self._reference)
        threshold = _LOWEST_THRESHOLD + _THRESHOLD_PER_NOISE * cv2.mean(differences)[0]
        if level:  # Here the mean is of movement and not of noise, and would hide a dim face.
            contrast = cv2.meanStdDev(blocks)[1].item()
            threshold = min(threshold, _LOWEST_THRESHOLD + _THRESHOLD_PER_CONTRAST * contrast)
        threshold = min(threshold, _HIGHEST_THRESHOLD)
        if cv2.norm(differences, cv2.NORM_INF) <= threshold:
            return 0, 0, 0, 0
        # An edge that was there before and has only trembled is no news.
        edges = cv2.min(_local_contrast(blocks), _local_contrast(self._reference))
        differences = cv2.addWeighted(differences, 1, edges, -_TREMBLE, 0)
        changed = cv2.threshold(differences, threshold, 1, cv2.THRESH_BINARY)[1]
        scale, corner = 1 / (_BLOCK << level), complex(left, top) / _BLOCK
        for centre, x_axis in followed:
            middle, reach = centre * scale - corner, _FACE_REACH * abs(x_axis) * scale
            if -reach < middle.real < blocks.shape[1] + reach:
                changed[_span(middle.imag, reach), _span(middle.real, reach)] = 0
        side, least = _COARSER_BLOB if level else _FINEST_BLOB
        counts = cv2.boxFilter(changed, -1, (side, side), normalize=False)
        blobs = cv2.threshold(counts, least - 1, 1, cv2.THRESH_BINARY)[1]
        return cv2.boundingRect(cv2.bitwise_and(blobs, changed))

    def _blocks(self, image: Picture) -> Array:
        level, top, bottom, left, right = self.tile
        rows, columns = (bottom - top) // _BLOCK, (right - left) // _BLOCK
        top, left, factor = top << level, left << level, _BLOCK << level
        blocks = luma_source(image)[top : top + rows * factor, left : left + columns * factor]
        # OpenCV halves far faster than it shrinks by more, or converts to grey.
        while factor := factor // 2:
            size = columns * factor, rows * factor
            blocks = cv2.resize(blocks, size, interpolation=cv2.INTER_AREA)
        return to_grey(blocks)


def regions_of(image: Picture) -> list[Region]:
    height, width = image.shape[:2]
    return [Region(image, tile) for tile in tiles_of(height, width, _REGION_SIDE)]


def _local_contrast(blocks: Array) -> Array:
    return cv2.morphologyEx(blocks, cv2.MORPH_GRADIENT, _NEIGHBOURS)


def _span(middle: float, reach: float) -> slice:
    return slice(max(round(middle - reach), 0), max(round(middle + reach), 0))


def _cells(first: int, count: int, start: int, end: int, length: int) -> tuple[int, int]:
    """The pixels of the detector's cells that hold some blocks of the span from start to end.

    At either end of the span a face may lie across the border, so one more cell is taken.
    """
    low = start + first * _BLOCK // STRIDE * STRIDE
    high = start + math.ceil((first + count) * _BLOCK / STRIDE) * STRIDE
    return max(low - STRIDE * (low == start), 0), min(high + STRIDE * (high >= end), length)
