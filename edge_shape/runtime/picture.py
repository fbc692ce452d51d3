"""A frame as cameras and decoders give it, converted to BGR only where it is read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from edge_shape.runtime.geometry import Array

LumaWeights = tuple[float, float]
"""Kr and Kb: the shares of red and of blue in the luma."""
BT601: LumaWeights = 0.299, 0.114
BT709: LumaWeights = 0.2126, 0.0722
BT2020: LumaWeights = 0.2627, 0.0593
_TO_GREY = {3: cv2.COLOR_BGR2GRAY, 4: cv2.COLOR_BGRA2GRAY}


@dataclass(frozen=True, slots=True, eq=False)
class Yuv420:
    """uint8 planes: luma, and two of chroma at half its size, rounded up. The default is JPEG's."""

    y: Array
    u: Array
    v: Array
    limited: bool = False
    """Whether `y` runs from 16 to 235, as in most video, and not from 0 to 255."""
    matrix: LumaWeights = BT601

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.y.shape[0], self.y.shape[1], 3

    @property
    def nbytes(self) -> int:
        return self.y.nbytes + self.u.nbytes + self.v.nbytes

    def __getitem__(self, region: tuple[slice, slice]) -> Array:
        """These rows and columns in BGR. The slices have no step."""
        (top, bottom, _), (left, right, _) = map(slice.indices, region, self.y.shape)
        if bottom <= top or right <= left:
            return np.empty((*self.y[region].shape, 3), np.uint8)
        halves = slice(top // 2, (bottom + 1) // 2), slice(left // 2, (right + 1) // 2)
        u, v = self.u[halves], self.v[halves]
        rows, columns = 2 * u.shape[0], 2 * u.shape[1]
        luma = self.y[top & -2 : (top & -2) + rows, left & -2 : (left & -2) + columns]
        inside = slice(top % 2, bottom - (top & -2)), slice(left % 2, right - (left & -2))
        if self.limited and self.matrix == BT601 and luma.shape == (rows, columns):
            return cv2.cvtColorTwoPlane(luma, cv2.merge((u, v)), cv2.COLOR_YUV2BGR_NV12)[inside]
        luma, u, v = luma[inside], _doubled(u)[inside], _doubled(v)[inside]
        if self.matrix == BT601 and not self.limited:
            pixels = cv2.merge((luma, v, u))
            return cv2.cvtColor(pixels, cv2.COLOR_YCrCb2BGR, pixels)
        pixels = cv2.merge((luma, u, v))
        return cv2.transform(pixels, yuv_to_bgr(self.limited, self.matrix), pixels)


Picture = Array | Yuv420
"""Grey, BGR or BGRA uint8, or planes. `picture[rows, columns]` is an array either way."""


def even(length: float) -> int:
    """The nearest side that planes can have without a half pair of pixels."""
    return max(2 * round(length / 2), 2)


def to_bgr(picture: Picture) -> Array:
    """The whole picture in BGR. One that is so already is not copied."""
    pixels = picture[:, :]
    channels = pixels.shape[2:]
    if channels == (3,):
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR if channels == (4,) else cv2.COLOR_GRAY2BGR)


def to_grey(image: Array) -> Array:
    """A grey (height, width) array from a grey, BGR or BGRA one."""
    if image.ndim == 2:
        return image
    channels = image.shape[2]
    return image[..., 0] if channels == 1 else cv2.cvtColor(image, _TO_GREY[channels])


def luma_source(picture: Picture) -> Array:
    """The cheapest array from which grey can be had, maybe in video's limited range."""
    return picture.y if isinstance(picture, Yuv420) else picture


def cropped(picture: Picture, left: int, top: int, right: int, bottom: int) -> Picture:
    """A part, not converted. From an odd row or column, the colour is a pixel out of step."""
    if not isinstance(picture, Yuv420):
        return picture[top:bottom, left:right]
    y = picture.y[top:bottom, left:right]
    rows, columns = ((side + 1) // 2 for side in y.shape)
    half = np.s_[top // 2 : top // 2 + rows, left // 2 : left // 2 + columns]
    return replace(picture, y=y, u=picture.u[half], v=picture.v[half])


def transformed(picture: Picture, change: Callable[[Array], Array]) -> Picture:
    """A picture after a rotation or a flip, which is done to each plane."""
    if isinstance(picture, Yuv420):
        return replace(picture, y=change(picture.y), u=change(picture.u), v=change(picture.v))
    return change(picture)


def resized(picture: Picture, size: tuple[int, int], interpolation: int) -> Picture:
    """A picture at this width and height."""
    if not isinstance(picture, Yuv420):
        return cv2.resize(picture, size, interpolation=interpolation)
    half = (size[0] + 1) // 2, (size[1] + 1) // 2
    u, v = (cv2.resize(it, half, interpolation=interpolation) for it in (picture.u, picture.v))
    return replace(picture, y=cv2.resize(picture.y, size, interpolation=interpolation), u=u, v=v)


def _doubled(plane: Array) -> Array:
    """Three times as quick as `cv2.resize`."""
    return cv2.merge((plane, plane)).reshape(len(plane), -1).repeat(2, 0)


@cache
def yuv_to_bgr(limited: bool, matrix: LumaWeights) -> Array:
    """(3, 4): the affine map from Y, U and V."""
    red, blue = matrix
    to_blue, to_red = np.array([1, 2 - 2 * blue, 0]), np.array([1, 0, 2 - 2 * red])
    to_green = ((1, 0, 0) - red * to_red - blue * to_blue) / (1 - red - blue)
    linear = np.array([to_blue, to_green, to_red])
    if limited:
        linear *= 255 / 219, 255 / 224, 255 / 224
    return np.column_stack([linear, -linear @ (16 * limited, 128, 128)]).astype(np.float32)
