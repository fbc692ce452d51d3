"""A picture to draw on: BGR, or the planes that an encoder takes.

With planes, only the parts that are drawn on are ever converted to BGR and back.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import cv2
import numpy as np

from edge_shape.runtime.geometry import Array
from edge_shape.runtime.picture import LumaWeights, Picture, Yuv420, to_bgr, yuv_to_bgr
from edge_shape.sinks import drawing


def new_planes(width: int, height: int, matrix: LumaWeights) -> Yuv420:
    """In video's limited range. The sides are even."""
    half = height // 2, width // 2
    y, u, v = (np.empty(shape, np.uint8) for shape in ((height, width), half, half))
    return Yuv420(y, u, v, True, matrix)


def clear(canvas: Picture, top: int = 0) -> None:
    """Fill it with the background, from this row down."""
    if not isinstance(canvas, Yuv420):
        cv2.rectangle(canvas, (0, top), canvas.shape[1::-1], drawing.BACKGROUND, cv2.FILLED)
        return
    levels = _from_bgr(canvas.matrix) @ (*drawing.BACKGROUND, 1)
    for plane, level in zip(_from(canvas, 0, top), levels, strict=True):
        plane.fill(round(level))


def converted_for(canvas: Picture, picture: Picture) -> Picture:
    """The picture in BGR or in planes, as the canvas is."""
    return _to_planes(picture, canvas.matrix) if isinstance(canvas, Yuv420) else to_bgr(picture)


def paste(canvas: Picture, picture: Picture, left: int, top: int) -> None:
    """Copy a picture onto it. `left` and `top` are even."""
    height, width = picture.shape[:2]
    if not isinstance(canvas, Yuv420):
        canvas[top : top + height, left : left + width] = to_bgr(picture)
        return
    picture = _to_planes(picture, canvas.matrix)
    planes = picture.y, picture.u, picture.v
    for target, plane, span in zip(_from(canvas, left, top), planes, (219, 224, 224), strict=True):
        part = target[: plane.shape[0], : plane.shape[1]]
        if picture.limited:
            part[:] = plane
        else:
            cv2.convertScaleAbs(plane, part, span / 255, 16)


@contextmanager
def editing(canvas: Picture, left: int, top: int, right: int, bottom: int) -> Iterator[Array]:
    """This part in BGR, to draw on. `left` and `top` are even, and on the canvas."""
    part = canvas[top : bottom + bottom % 2, left : right + right % 2]
    yield part
    if isinstance(canvas, Yuv420) and part.size:
        paste(canvas, part, left, top)


def _from(canvas: Yuv420, left: int, top: int) -> tuple[Array, Array, Array]:
    half = np.s_[top // 2 :, left // 2 :]
    return canvas.y[top:, left:], canvas.u[half], canvas.v[half]


def _to_planes(picture: Picture, matrix: LumaWeights) -> Yuv420:
    if isinstance(picture, Yuv420) and picture.matrix == matrix:
        return picture
    bgr, (height, width) = to_bgr(picture), picture.shape[:2]
    if height % 2 or width % 2:
        bgr = cv2.copyMakeBorder(bgr, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    # OpenCV's own conversion takes one pixel's colour in four, which breaks up thin lines.
    y, u, v = cv2.split(cv2.transform(bgr, _from_bgr(matrix)))
    u, v = (cv2.resize(it, None, None, 0.5, 0.5, cv2.INTER_AREA) for it in (u, v))
    return Yuv420(y[:height, :width], u, v, True, matrix)


@cache
def _from_bgr(matrix: LumaWeights) -> Array:
    return np.linalg.inv(np.vstack([yuv_to_bgr(True, matrix), (0, 0, 0, 1)]))[:3]
