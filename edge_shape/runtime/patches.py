"""Cut the square patch that a model reads out of a picture."""

import math
from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from edge_shape.runtime.geometry import Array
from edge_shape.runtime.picture import Picture, to_bgr, to_grey
from edge_shape.runtime.roi import Roi

_BILINEAR_FROM_PATCH = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
_BATCH = 8
"""A larger batch overflows the cache, and each patch then costs more."""


def cut_patch(
    image: Picture, where: Roi | Array, size: int, extent: float, colour: bool = False
) -> Array:
    """The grey or BGR patch, `size` pixels and `extent` box sides wide, at an ROI or affine.

    The patch has the picture's dtype, and repeats the picture's edge where it reaches past it.
    Only the pixels under the patch are read, and of a huge face only a sample of them.
    """
    # Plain floats: at this size each NumPy call would cost as much as the warp itself.
    (xx, xy), (yx, yy), (x, y) = where.rows if isinstance(where, Roi) else where.tolist()
    step = extent / size
    shrink = max(1, round(step * math.sqrt(abs(xx * yy - xy * yx))))
    height, width = image.shape[:2]
    shrink = min(shrink, height, width)
    left, right = _span(x, (abs(xx) + abs(yx)) * extent / 2, width, shrink)
    top, bottom = _span(y, (abs(xy) + abs(yy)) * extent / 2, height, shrink)
    region = image[top:bottom, left:right]
    convert = to_bgr if colour else to_grey
    region = _shrunk(region, shrink, convert) if shrink > 1 else convert(region)
    step /= shrink
    back = step * (size - 1) / 2
    warp = (
        (xx * step, yx * step, (x - left + 0.5) / shrink - 0.5 - (xx + yx) * back),
        (xy * step, yy * step, (y - top + 0.5) / shrink - 0.5 - (xy + yy) * back),
    )
    return cv2.warpAffine(
        region, np.array(warp), (size, size), None, _BILINEAR_FROM_PATCH, cv2.BORDER_REPLICATE
    )


def cut_batches(
    image: Picture, rois: Sequence[Roi], size: int, extent: float, channels: int
) -> Iterator[tuple[Sequence[Roi], Array]]:
    """A few ROIs at a time, with their uint8 patches (batch, channels, size, size)."""
    for start in range(0, len(rois), _BATCH):
        batch = rois[start : start + _BATCH]
        patches = np.empty((len(batch), channels, size, size), np.uint8)
        for index, roi in enumerate(batch):
            cv2.split(cut_patch(image, roi, size, extent, channels == 3), tuple(patches[index]))
        yield batch, patches


def _shrunk(region: Array, factor: int, convert: Callable[[Array], Array]) -> Array:
    """A pixel is the mean of its block, or of 16 to 64 pixels spread over a large one."""
    height, width = region.shape[0] // factor, region.shape[1] // factor
    if factor > 8:
        region = cv2.resize(region, (4 * width, 4 * height))
    return cv2.resize(convert(region), (width, height), interpolation=cv2.INTER_AREA)


def _span(centre: float, reach: float, length: int, block: int) -> tuple[int, int]:
    """Whole blocks of pixels that cover centre +- reach, as far as the picture goes."""
    blocks = min(int(2 * reach / block) + 5, length // block)
    start = max(0, min(int(centre - reach) - 2 * block, length - blocks * block))
    return start, start + blocks * block
