"""Check the pictures and boxes that callers pass."""

import math
from collections.abc import Iterable
from typing import TypeVar, cast

import numpy as np

from edge_shape.errors import InputError
from edge_shape.runtime.face import Box
from edge_shape.runtime.gain import AutoGain
from edge_shape.runtime.picture import Picture, Yuv420
from edge_shape.runtime.roi import Roi

_Picture = TypeVar("_Picture", bound=Picture)
_LARGEST_BOX = 100
"""In picture sides. Beyond it a box is surely in other units."""


def checked_image(image: _Picture, gain: AutoGain | None = None) -> _Picture:
    """Planes as they are, or a grey, BGR or BGRA array as uint8. A video's frames share `gain`."""
    if isinstance(image, Yuv420):
        return image
    if not isinstance(image, np.ndarray):
        raise InputError(f"the picture must be a NumPy array, not {type(image).__name__}")
    if not image.size or image.shape[2:] not in ((), (1,), (3,), (4,)) or image.ndim < 2:
        raise InputError(f"the picture must be grey, BGR or BGRA, but its shape is {image.shape}")
    if image.dtype == np.uint8:
        return image
    if image.dtype != np.uint16:
        raise InputError(f"the picture must be uint8 or uint16, not {image.dtype}")
    return cast(_Picture, (gain or AutoGain())(image))


def checked_box(box: Iterable[float], image: Picture) -> Box:
    try:
        x, y, width, height = numbers = tuple(map(float, box))
    except (TypeError, ValueError):
        raise InputError(
            f"each box must be four numbers, x, y, width and height, not {box!r}"
        ) from None
    rows, columns = image.shape[:2]
    if not math.isfinite(x + y + width + height):
        raise InputError(f"the box {numbers} has a number that is not finite")
    if width <= 0 or height <= 0:
        raise InputError(f"the box {numbers} is empty: it must be x, y, width and height")
    if width * height < 1:
        raise InputError(f"the box {numbers} is smaller than a pixel: give it in pixels")
    if x >= columns or y >= rows or x + width <= 0 or y + height <= 0:
        raise InputError(f"the box {numbers} is off the {columns}x{rows} picture")
    if max(width, height) > _LARGEST_BOX * max(rows, columns):
        raise InputError(f"the box {numbers} is far larger than the {columns}x{rows} picture")
    return x, y, width, height


def whole_picture(image: Picture) -> Roi:
    return Roi.from_box(-0.5, -0.5, image.shape[1], image.shape[0])
