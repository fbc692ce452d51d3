"""A frame as people see it: the picture with its faces marked, and each one enlarged below."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import cv2
import numpy as np

from edge_shape.runtime.face import Face
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.sinks import drawing
from edge_shape.sinks.drawing import CAPTION_HEIGHT, GAP, Colour

_LEAST_WIDTH = 640
_TILE_SIDE = 200
_LARGE_TILE_SIDE = 320
_LEGIBLE_SIDE = 28
"""On a smaller face the lines would run together, and hide it."""
_BRACKETED_SIDE = 72
_BRACKETS = np.array([[0.45, 1], [1, 1], [1, 0.45]]) * np.array(
    [[[1, 1]], [[1, -1]], [[-1, 1]], [[-1, -1]]]
)


def annotate(
    image: Array, faces: Sequence[Face], info: ModelInfo, *, one_row: bool = False
) -> Array:
    """The annotated BGR picture. A small one is enlarged by a whole factor, and none is shrunk.

    With `one_row` the strip of tiles has one height whatever is in it, so a video keeps its size,
    and both sides are even, so that the frame need not be copied to pad it.
    """
    zoom = math.ceil(_LEAST_WIDTH / max(image.shape[:2]))
    height, picture_width = (side * zoom for side in image.shape[:2])
    width = max(picture_width, 2 * _TILE_SIDE)
    most = round(width / _TILE_SIDE) + 1
    if one_row:
        columns = min(most, 10)
    else:
        # A few faces get larger tiles, so that they fill their row.
        columns = min(max(len(faces), min(round(width / _LARGE_TILE_SIDE), 6)), most)
    side = (width - GAP) // columns - GAP
    step = side + CAPTION_HEIGHT + GAP // 2
    rows = 1 if one_row else math.ceil(len(faces) / columns)
    size = width, height + (GAP + rows * step if rows else 0)
    canvas = drawing.blank(*(length + length % 2 * one_row for length in size))
    inset = (width - picture_width) // 2
    view, strip = canvas[:height, inset : inset + picture_width], canvas[height + GAP :, GAP:]
    picture = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
    cv2.resize(picture, (picture_width, height), view, interpolation=cv2.INTER_NEAREST)

    is_crowded = len(faces) > rows * columns
    if is_crowded:
        # Two rows of smaller tiles, with no captions.
        step = (step + GAP // 2) // 2
        side = step - GAP
    cards = _cards(strip, side, step)
    numbered = [(face.id or place, face) for place, face in enumerate(faces, 1)]
    for number, face in sorted(numbered, key=lambda pair: pair[0]):
        colour = drawing.PALETTE[(number - 1) % len(drawing.PALETTE)]
        _mark(view, (face.points + 0.5) * zoom - 0.5, number, info, colour)
        if (card := next(cards, None)) is None:
            continue
        card[:side] = drawing.face_tile(image, face.points, info.contours, size=side)
        if is_crowded:
            _badge(card, number, 0, 0, colour)
        else:
            end = _badge(card, number, 0, side + 8, colour)
            drawing.write_text(card, _size(face, info), end + 7, side + 20, scale=0.42)
    return canvas


def _cards(strip: Array, side: int, step: int) -> Iterator[Array]:
    tops = range(0, strip.shape[0] - side + 1, step)
    lefts = range(0, strip.shape[1] - side + 1, side + GAP)
    return (strip[top : top + step, left : left + side] for top, left in product(tops, lefts))


def _size(face: Face, info: ModelInfo) -> str:
    if info.eyes is None:
        return f"{face.box[2]:.0f} px wide"
    distance = math.dist(*(face.points[eye].mean(0) for eye in info.eyes))
    return f"eyes {distance:.{1 if distance < 9.95 else 0}f} px apart"


def _mark(view: Array, points: Array, number: int, info: ModelInfo, colour: Colour) -> None:
    # A large picture is seen shrunk, so its marks are heavier.
    weight = max(1, round(max(view.shape[:2]) / 1400))
    low, high = points.min(0), points.max(0)
    side, centre = float((high - low).max()), (low + high) / 2
    reach = side * 0.7 + 3
    if side >= _LEGIBLE_SIDE:
        drawing.draw_shape(view, points, info.contours)
    if side < _BRACKETED_SIDE * weight:
        for ring in range(2 * weight):
            corners = np.rint(centre + _BRACKETS * (reach + ring)).astype(np.int32)
            cv2.polylines(view, list(corners), False, colour)
    left, top = np.rint(centre - reach - 2 * weight + 1).astype(int).tolist()
    _badge(view, number, max(left, 0), max(top - 18 * weight, 0), colour, weight)


def _badge(view: Array, number: int, left: int, top: int, colour: Colour, weight: int = 1) -> int:
    """Draw a face's number on its colour, and return the x at which that ends."""
    text, scale = str(number), 0.4 * weight
    right, bottom = left + drawing.text_width(text, scale) + 7 * weight, top + 15 * weight
    cv2.rectangle(view, (left, top), (right, bottom), colour, cv2.FILLED)
    baseline = bottom - 3 * weight
    drawing.write_text(view, text, left + 4 * weight, baseline, drawing.BACKGROUND, scale=scale)
    return right
