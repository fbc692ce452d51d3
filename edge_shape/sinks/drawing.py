"""Draw shapes so that a person can judge them: enlarged, anti-aliased and sub-pixel.

Canvases are BGR uint8, and (0, 0) is the centre of the top-left pixel, as everywhere.
"""

import math
from collections.abc import Sequence, Set
from functools import lru_cache
from itertools import chain, groupby

import cv2
import numpy as np

from edge_shape.runtime.geometry import Array, box_around
from edge_shape.runtime.picture import Picture, to_bgr

Colour = tuple[int, int, int]
Contours = Sequence[Sequence[int]]

BACKGROUND: Colour = (28, 22, 18)
TEXT: Colour = (245, 240, 235)
MINT: Colour = (176, 245, 61)
AMBER: Colour = (64, 196, 255)
PALETTE: tuple[Colour, ...] = (MINT, AMBER, (255, 205, 92), (196, 140, 255), (90, 245, 205))

GAP = 12
CAPTION_HEIGHT = 28

# OpenCV's own anti-aliasing has whole-pixel widths only, so strokes are drawn larger and shrunk.
_OVERSAMPLING = 2
_FRACTION_BITS = 4
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_DOTTED_SIDE = 72
"""On a smaller shape, dots would hide the lines that join them."""
_FAINT = 70
_TILE_EXTENT = 1.45
_TILE_BRIGHTNESS = 0.84
"""Slightly dimmed, so that the points stand out on pale skin."""


def draw_shape(
    canvas: Array,
    points: Array,
    contours: Contours = (),
    colour: Colour = MINT,
    faint: Set[int] = frozenset(),
) -> None:
    """Draw points (n, 2) as dots, joined along `contours`. NaN points are left out.

    The points numbered in `faint`, and the lines to them, are only hinted at.
    """
    missing: Set[int] = set()
    if not math.isfinite(points.sum()):
        known = np.isfinite(points.sum(1))
        if not known.any():
            return
        missing = set(np.flatnonzero(~known).tolist())
        points = np.where(known[:, None], points, points[known][0])
    xs, ys = points.T.tolist()
    side = max(max(xs) - min(xs), max(ys) - min(ys))
    weight = max(1.0, side / 180)
    left, top = (int(max(min(it) - 4 * weight, 0)) for it in (xs, ys))
    right, bottom = (int(max(max(it) + 4 * weight + 1, 0)) for it in (xs, ys))
    region = canvas[top:bottom, left:right]
    if not region.size:
        return
    unit = _OVERSAMPLING * 2**_FRACTION_BITS
    origin = np.array([left, top]) - 0.5 + 0.5 / _OVERSAMPLING
    fixed = np.rint((points - origin) * unit).astype(np.int32)
    height, width = region.shape[:2]
    mask = np.zeros((height * _OVERSAMPLING, width * _OVERSAMPLING), np.uint8)
    undotted = set(missing).union(*contours) if side < _DOTTED_SIDE else missing
    dot = round(weight * (5 if side > 120 else 4) * (1 if contours else 1.5))

    def stroke(left_out: Set[int], level: int) -> None:
        lines = [fixed.take(run, 0) for run in _runs(contours, left_out)]
        line = round(1.4 * weight)
        cv2.polylines(mask, lines, False, 0.92 * level, line, cv2.LINE_AA, _FRACTION_BITS)
        if dotted := list(set(range(len(points))) - undotted - left_out):
            # A stroke from a point to itself is a round dot, and one call draws them all.
            dots = list(fixed.take(dotted, 0)[:, None].repeat(2, 1))
            cv2.polylines(mask, dots, False, level, dot, cv2.LINE_AA, _FRACTION_BITS)

    if faint:
        stroke(missing, _FAINT)
    stroke(missing | faint, 255)
    _paint(region, cv2.resize(mask, (width, height), interpolation=cv2.INTER_AREA), colour)


def _runs(contours: Contours, left_out: Set[int]) -> Contours:
    """The contours, broken at the points that are left out."""
    if not left_out:
        return contours
    pieces = (groupby(contour, left_out.__contains__) for contour in contours)
    return [list(run) for is_out, run in chain.from_iterable(pieces) if not is_out]


def _paint(region: Array, cover: Array, colour: Colour) -> None:
    """Lay colour on through a mask, over a soft shadow that keeps it legible on pale skin."""
    shade = cv2.bitwise_not(cv2.max(cover, cv2.blur(cover, (3, 3))))
    ink = cv2.merge([cv2.convertScaleAbs(cover, alpha=level / 255) for level in colour])
    region[:] = cv2.add(cv2.multiply(region, cv2.merge([shade] * 3), scale=1 / 255), ink)


def enlarge(image: Picture, points: Array, size: int = 192) -> tuple[Array, float, Array]:
    """The (size, size) view round points (n, 2), and the `scale` and `shift` that lead into it.

    A point `p` of the picture lies at `p * scale + shift`. Enlarged pixels stay square, so the
    view shows how little the model had to go on.
    """
    x, y, width, height = box_around(points[np.isfinite(points).all(1)]).tolist()
    side = max(width, height, 4) * _TILE_EXTENT
    centre = np.array([x + width / 2, y + height / 2])
    scale = size / side
    shift = (size - 1) / 2 - centre * scale
    # Whole blocks are averaged first, or a large face would alias.
    block = max(1, round(1 / scale))
    start = np.maximum(centre - side / 2 - block, 0).astype(int)
    end = np.maximum(centre + side / 2 + 2 * block + 1, 0).astype(int)
    region = image[start[1] : end[1], start[0] : end[0]]
    if min(region.shape[:2]) < block:
        return blank(size, size), scale, shift
    if block > 1:
        region = cv2.resize(region, None, fx=1 / block, fy=1 / block, interpolation=cv2.INTER_AREA)
    origin = (start + (block - 1) / 2) * scale + shift
    warp = np.array([[scale * block, 0, origin[0]], [0, scale * block, origin[1]]])
    flags = cv2.INTER_NEAREST if scale >= 3 else cv2.INTER_LINEAR
    view = cv2.warpAffine(to_bgr(region), warp, (size, size), flags=flags, borderValue=BACKGROUND)
    return view, scale, shift


def face_tile(
    image: Picture,
    points: Array,
    contours: Contours = (),
    *,
    size: int = 192,
    colour: Colour = MINT,
    truth: Array | None = None,
    faint: Set[int] = frozenset(),
) -> Array:
    """One enlarged face (size, size, 3) with its points. `truth` is drawn under them in amber."""
    tile, scale, shift = enlarge(image, points if truth is None else truth, size)
    tile = cv2.convertScaleAbs(tile, alpha=_TILE_BRIGHTNESS)
    if truth is not None:
        draw_shape(tile, truth * scale + shift, contours, AMBER)
    draw_shape(tile, points * scale + shift, contours, colour, faint)
    return tile


def write_text(
    canvas: Array,
    text: str,
    left: int,
    baseline: int,
    colour: Colour = TEXT,
    *,
    scale: float = 0.45,
) -> int:
    """Write one line, and return the x at which it ends."""
    cv2.putText(canvas, text, (left, baseline), _FONT, scale, colour, 1, cv2.LINE_AA)
    return left + text_width(text, scale)


@lru_cache(256)
def text_width(text: str, scale: float = 0.45) -> int:
    return int(cv2.getTextSize(text, _FONT, scale, 1)[0][0])


def blank(width: int, height: int) -> Array:
    canvas = np.empty((height, width, 3), np.uint8)
    cv2.rectangle(canvas, (0, 0), (width, height), BACKGROUND, cv2.FILLED)
    return canvas


def contact_sheet(tiles: Sequence[Array], captions: Sequence[str] = (), columns: int = 6) -> Array:
    """Tiles of one size in rows, each over its caption. A caption too long loses its start."""
    height, width = tiles[0].shape[:2]
    columns = min(columns, len(tiles))
    step_x, step_y = width + GAP, height + GAP + (CAPTION_HEIGHT if captions else 0)
    sheet = blank(columns * step_x + GAP, math.ceil(len(tiles) / columns) * step_y + GAP)
    for index, tile in enumerate(tiles):
        left, top = GAP + index % columns * step_x, GAP + index // columns * step_y
        sheet[top : top + height, left : left + width] = tile
        if captions:
            caption = captions[index]
            while len(caption) > 4 and text_width(caption) > width:
                caption = "..." + caption[4:]
            write_text(sheet, caption, left, top + height + CAPTION_HEIGHT - 8)
    return sheet
