"""A frame as people see it: the picture with its faces marked, and each one enlarged below."""

import math
from collections.abc import Sequence
from itertools import product
from operator import itemgetter
from typing import NamedTuple, Self

import cv2
import numpy as np

from edge_shape.runtime.face import Face
from edge_shape.runtime.geometry import Array, box_around
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.runtime.picture import Picture, resized
from edge_shape.sinks import drawing
from edge_shape.sinks.canvas import clear, converted_for, editing, paste
from edge_shape.sinks.drawing import CAPTION_HEIGHT, GAP, Colour

_LEAST_WIDTH = 640
_TILE_SIDE = 200
_LARGE_TILE_SIDE = 320
_BELOW_TILE = CAPTION_HEIGHT + GAP // 2
_HIDDEN_ERROR_RATIO, _HIDDEN_ERROR_SIDES = 3, 0.07
"""A hidden point's error is over this many times the lower quartile, and this share of the side."""
_LEGIBLE_SIDE = 28
"""On a smaller face the lines would run together, and hide it."""
_BRACKETED_SIDE = 72
_BRACKETS = np.array([[0.45, 1], [1, 1], [1, 0.45]]) * np.array(
    [[[1, 1]], [[1, -1]], [[-1, 1]], [[-1, -1]]]
)


class Composition(NamedTuple):
    """A small picture is enlarged by a whole factor, and none is shrunk. Sides are in pixels."""

    zoom: int
    size: tuple[int, int]
    columns: int
    rows: int
    tile_side: int

    @classmethod
    def of(cls, image: Picture, face_count: int | None = None) -> Self:
        """Without a count the strip has one row and both sides are even, as a video needs."""
        zoom = math.ceil(_LEAST_WIDTH / max(image.shape[:2]))
        height, width = image.shape[0] * zoom, max(image.shape[1] * zoom, 2 * _TILE_SIDE)
        most = round(width / _TILE_SIDE) + 1
        if face_count is None:
            columns, rows, width = min(most, 10), 1, width + width % 2
        else:
            # A few faces get larger tiles, so that they fill their row.
            columns = min(max(face_count, min(round(width / _LARGE_TILE_SIDE), 6)), most)
            rows = math.ceil(face_count / columns)
        side = ((width - GAP) // columns - GAP) & -2
        if rows:
            height += height % 2 + GAP + rows * (side + _BELOW_TILE)
        return cls(zoom, (width, height), columns, rows, side)


def annotate(image: Picture, faces: Sequence[Face], info: ModelInfo) -> Array:
    """The annotated BGR picture, with a tile for every face."""
    layout = Composition.of(image, len(faces))
    canvas = drawing.blank(*layout.size)
    annotate_onto(canvas, layout, image, faces, info)
    return canvas


def annotate_onto(
    canvas: Picture, layout: Composition, image: Picture, faces: Sequence[Face], info: ModelInfo
) -> None:
    """Draw all of a canvas that has the layout's size."""
    zoom, side = layout.zoom, layout.tile_side
    height, width = (length * zoom for length in image.shape[:2])
    inset, strip = (layout.size[0] - width) // 2 & -2, height + height % 2
    clear(canvas, 0 if layout.size[0] > width else height)
    # Converted before it is enlarged, while it has a fraction of the pixels.
    whole = converted_for(canvas, image)
    enlarged = whole if zoom == 1 else resized(whole, (width, height), cv2.INTER_NEAREST)
    paste(canvas, enlarged, inset, 0)

    numbered = sorted(
        ((face.id or place, face) for place, face in enumerate(faces, 1)), key=itemgetter(0)
    )
    faint = [_hidden_points(face) for _, face in numbered]
    for (number, face), hidden in zip(numbered, faint, strict=True):
        points = (face.points + 0.5) * zoom + (inset - 0.5, -0.5)
        _mark(canvas, (inset + width, height), points, hidden, number, info)

    step, is_crowded = side + _BELOW_TILE, len(faces) > layout.rows * layout.columns
    if is_crowded:
        # Two rows of smaller tiles, with no captions.
        step = (step + GAP // 2) // 2 & -2
        side = step - GAP
    tops = range(strip + GAP, layout.size[1] - side + 1, step)
    lefts = range(GAP, layout.size[0] - side + 1, side + GAP)
    for (number, face), hidden, (top, left) in zip(
        numbered, faint, product(tops, lefts), strict=False
    ):
        card = drawing.blank(side, side if is_crowded else side + CAPTION_HEIGHT)
        card[:side] = drawing.face_tile(image, face.points, info.contours, size=side, faint=hidden)
        end = _badge(card, number, 0, 0 if is_crowded else side + 8)
        if not is_crowded:
            drawing.write_text(card, _size(face, info), end + 7, side + 20, scale=0.42)
        paste(canvas, card, left, top)


def _hidden_points(face: Face) -> set[int]:
    """Those that the model only guesses at, such as a profile's far side, by their errors."""
    errors = face.errors.tolist()
    limit = _HIDDEN_ERROR_RATIO * sorted(errors)[len(errors) // 4]
    if max(errors) <= limit:
        return set()
    limit = max(limit, _HIDDEN_ERROR_SIDES * max(face.box[2:]))
    return {index for index, error in enumerate(errors) if error > limit}


def apparent_size(face: Face, info: ModelInfo) -> float:
    """Pixels between the eyes, or the width of a shape that has none."""
    if not info.eyes:
        return face.box[2]
    return math.dist(*(face.points[eye].mean(0) for eye in info.eyes))


def _size(face: Face, info: ModelInfo) -> str:
    size = apparent_size(face, info)
    return f"eyes {size:.{int(size < 9.95)}f} px apart" if info.eyes else f"{size:.0f} px wide"


def _mark(
    canvas: Picture,
    size: tuple[int, int],
    points: Array,
    hidden: set[int],
    number: int,
    info: ModelInfo,
) -> None:
    """Draw on a face, within the picture's own part of the canvas."""
    # A large picture is seen shrunk, so its marks are heavier.
    weight = max(1, round(max(size) / 1400))
    x, y, width, height = box_around(points).tolist()
    side, x, y = max(width, height), x + width / 2, y + height / 2
    reach = side * 0.7 + 3
    badge_x = max(round(x - reach) - 2 * weight + 1, 0)
    badge_y = max(round(y - reach) - 20 * weight + 1, 0)
    left, top = max(badge_x - 1, 0) & -2, badge_y & -2
    right = max(math.ceil(x + reach) + 2 * weight + 1, badge_x + 12 * weight * len(f" {number}"))
    bottom = max(math.ceil(y + reach) + 2 * weight + 1, badge_y + 16 * weight)
    with editing(canvas, left, top, min(right, size[0]), min(bottom, size[1])) as part:
        if not part.size:
            return
        if side >= _LEGIBLE_SIDE:
            drawing.draw_shape(part, points - (left, top), info.contours, faint=hidden)
        if side < _BRACKETED_SIDE * weight:
            for ring in range(2 * weight):
                corners = np.rint(_BRACKETS * (reach + ring) + (x - left, y - top))
                cv2.polylines(part, list(corners.astype(np.int32)), False, _colour(number))
        _badge(part, number, badge_x - left, badge_y - top, weight)


def _colour(number: int) -> Colour:
    return drawing.PALETTE[(number - 1) % len(drawing.PALETTE)]


def _badge(view: Array, number: int, left: int, top: int, weight: int = 1) -> int:
    """Draw a face's number on its colour, and return the x at which that ends."""
    text, scale = str(number), 0.4 * weight
    right, bottom = left + drawing.text_width(text, scale) + 7 * weight, top + 15 * weight
    cv2.rectangle(view, (left, top), (right, bottom), _colour(number), cv2.FILLED)
    baseline = bottom - 3 * weight
    drawing.write_text(view, text, left + 4 * weight, baseline, drawing.BACKGROUND, scale=scale)
    return right
