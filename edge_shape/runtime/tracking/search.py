"""Watch a video for change: cuts, and the tiles where a new face may have appeared."""

import math

import cv2

from edge_shape.runtime.detection.detector import Tile, tiles_of, tiles_over
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.patches import to_grey

_ROUND_SECONDS = 0.4
"""Every region is looked at this often, so that a new face is found within half a second."""
_REST_SECONDS = 5.0
"""What has not changed is searched this often, in case a faint face was missed."""
_REGION_SIDE = 160
_CHANGE_IN_GREY_LEVELS = 10
"""Between the means of 4x4 blocks, where sensor noise is a quarter of a pixel's."""
_GLANCE = 32, 24
_CUT_CORRELATION, _CUT_IN_GREY_LEVELS = 0.6, 10


class CutWatcher:
    def __init__(self) -> None:
        self._last: Array | None = None

    def is_cut(self, image: Array) -> bool:
        """Whether this frame shows something else than the last. A change of light does not."""
        last, glance = self._last, to_grey(cv2.resize(image, _GLANCE))
        self._last = glance
        if last is None:
            return True
        if cv2.norm(glance, last, cv2.NORM_L1) < _CUT_IN_GREY_LEVELS * glance.size:
            return False
        return correlation(glance, last) < _CUT_CORRELATION


def correlation(first: Array, second: Array) -> float:
    """The correlation of two grey pictures of one size: 0 if either is blank."""
    if first.min() == first.max() or second.min() == second.max():
        return 0.0
    return float(cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED).item())


class _Round:
    """Hands out tiles in turn, so that each comes up once in `seconds`."""

    def __init__(self, tiles: list[Tile], seconds: float) -> None:
        self._tiles, self._seconds, self._position = tiles, seconds, 0.0

    def advance(self, elapsed: float) -> list[Tile]:
        count, start = len(self._tiles), self._position
        end = start + count * min(elapsed / self._seconds, 1)
        self._position = end % max(count, 1)
        return [self._tiles[index % count] for index in range(math.ceil(start), math.ceil(end))]


class Sweep:
    """Spreads the search over frames, so that none is much slower than the rest.

    `image` is a frame that is searched whole.
    """

    def __init__(self, image: Array) -> None:
        self.tiles = tiles = tiles_of(image.shape[0], image.shape[1], _REGION_SIDE)
        """Small ones, which keep both a frame's time and the memory low."""
        self._blocks = {tile: _blocks_of(image, tile) for tile in tiles if not tile.level}
        self._parts: dict[Tile, Tile | None] = {}
        self._regions = _Round(list(self._blocks), _ROUND_SECONDS)
        self._everything = _Round(tiles, _REST_SECONDS)
        self._put_off: list[Tile] = []

    def due(self, image: Array, elapsed: float) -> list[Tile]:
        """The tiles to search in this frame."""
        due = []
        for region in self._regions.advance(elapsed):
            changed = self._changed_part(image, region)
            # A face that arrives and then holds still gets a second chance.
            if part := changed or self._parts.get(region):
                due += tiles_over(part, *image.shape[:2])
            self._parts[region] = changed
        unchanged = self._put_off + self._everything.advance(elapsed)
        # These can wait for one frame, if this one has other work.
        self._put_off = unchanged if due and not self._put_off else []
        return list(dict.fromkeys(due if self._put_off else due + unchanged))

    def _changed_part(self, image: Array, region: Tile) -> Tile | None:
        blocks = _blocks_of(image, region)
        changed = cv2.absdiff(blocks, self._blocks[region]) > _CHANGE_IN_GREY_LEVELS
        left, top, width, height = (4 * side for side in cv2.boundingRect(changed.view("u1")))
        if not width:
            return None
        self._blocks[region] = blocks
        top, left = region.top + top, region.left + left
        return Tile(0, top, top + height, left, left + width)


def _blocks_of(image: Array, region: Tile) -> Array:
    blocks = image[region.top : region.bottom, region.left : region.right]
    for _ in range(2):  # OpenCV halves far faster than it quarters.
        half = (blocks.shape[1] + 1) // 2, (blocks.shape[0] + 1) // 2
        blocks = cv2.resize(blocks, half, interpolation=cv2.INTER_AREA)
    return to_grey(blocks)
