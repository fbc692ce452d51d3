"""Carry a face over to the next frame by optical flow, at a sixth of the network's cost."""

import cv2
import numpy as np

from edge_shape.runtime.geometry import Array
from edge_shape.runtime.patches import cut_patch
from edge_shape.runtime.picture import Picture, luma_source
from edge_shape.runtime.roi import Roi

_SIZE, _PIXELS_PER_SIDE, _WINDOW = 27, 22, (21, 21)
"""About the detail that the network sees, so that it would find nothing that this misses."""
_MIDDLE = (_SIZE - 1) / 2
_START = np.array([[_MIDDLE, _MIDDLE]], np.float32)
_CRITERIA = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 5, 0.03
_NOISE = 0.004
"""In sides. Smaller shifts are mostly noise."""


class Template:
    """A face's pixels when it was last fitted."""

    def __init__(self, image: Picture, roi: Roi) -> None:
        self._roi, self._pixels = roi, _patch(image, roi)

    def shift_in(self, image: Picture, predicted: Roi, tolerance: float) -> complex | None:
        """How far the face has moved, by Lucas-Kanade, or None if it has done more than move.

        No spot of it may differ by more than `tolerance` times the face's own contrast.
        """
        pixels = _patch(image, predicted)
        ends, is_found, _ = cv2.calcOpticalFlowPyrLK(
            self._pixels, pixels, _START, _START.copy(), None, None, _WINDOW, 0, _CRITERIA
        )
        if not is_found.item():
            return None
        flow = complex(*ends.ravel().tolist()) - complex(_MIDDLE, _MIDDLE)
        # They meet halfway, so that interpolation blurs both alike.
        before, after = _window(self._pixels, -flow / 2), _window(pixels, flow / 2)
        change = cv2.blur(cv2.subtract(after, before, dtype=cv2.CV_16S), (3, 3))
        largest = cv2.norm(change, cv2.NORM_INF)
        if largest > tolerance * cv2.meanStdDev(before)[1].item():
            return None
        centre, x_axis = predicted
        shift = centre + x_axis * flow / _PIXELS_PER_SIDE - self._roi.centre
        size = abs(shift / x_axis) ** 2
        return shift * size / (size + _NOISE**2)


def _patch(image: Picture, roi: Roi) -> Array:
    return cut_patch(luma_source(image), roi, _SIZE, _SIZE / _PIXELS_PER_SIDE)


def _window(patch: Array, offset: complex) -> Array:
    return cv2.getRectSubPix(patch, _WINDOW, (_MIDDLE + offset.real, _MIDDLE + offset.imag))
