"""Automatic gain control: from a deep picture's numbers to eight bits."""

import math

import cv2
import numpy as np

from edge_shape.runtime.geometry import Array

_SAMPLES, _WIDEST_STRIDE = 20_000, 4
_TAIL = 0.02
"""The share of the pixels, at each end, that is outside the bulk."""
_LEAST_BULK_SHARE = 0.5
_LEAST_FILL = 1 / 3
"""A picture that fills this much of a whole number of bits is only divided down."""
_ADAPTATION = 0.04
"""How far each frame moves the curve towards its own."""
_MOST_LOST_CONTRAST = 0.75


class AutoGain:
    """Maps 16-bit and floating-point pictures to uint8. One for each video keeps it steady.

    Cameras store 10 bits in 16, add offsets and have hot pixels, so the type says nothing of the
    range. The tone curve is a line through the values in use. It bends only where a lamp or a hot
    object would otherwise leave the bulk of the picture less than half of the grey levels.
    """

    def __init__(self) -> None:
        self._curve: Array | None = None
        """(2, 4): the values at its knots, and their grey levels."""

    def __call__(self, image: Array) -> Array:
        if (own := _tone_curve(image)) is not None:
            self._curve = own if self._curve is None else _adapted(self._curve, own)
        if self._curve is None:
            return np.zeros(image.shape, np.uint8)
        values, levels = self._curve + np.array([[0], [0.5]])
        if image.dtype == np.uint16:
            table = np.interp(np.arange(int(image.max()) + 1), values, levels).astype(np.uint8)
            return np.asarray(table[image])
        return np.asarray(np.nan_to_num(np.interp(image, values, levels), copy=False), np.uint8)


def _adapted(curve: Array, own: Array) -> Array:
    """A step towards a frame's own curve, or all the way after a cut or a recalibration."""
    kept = np.ptp(np.interp(own[0, 1:3], *curve))
    if kept < (1 - _MOST_LOST_CONTRAST) * np.ptp(own[1, 1:3]):
        return own
    return np.asarray(curve + _ADAPTATION * (own - curve))


def _tone_curve(image: Array) -> Array | None:
    """None for a flat picture."""
    values = _sorted_sample(image)
    if not values.size or values[0] == values[-1]:
        return None
    # Borders, flat backgrounds and saturated lamps say nothing about the rest, however large.
    varied = values[~np.isin(values, values[[0, 1, len(values) // 2, -2, -1]])]
    low, high = values[[0, -1]].tolist()
    bulk = varied[[int(_TAIL * len(varied)), int(-_TAIL * len(varied)) - 1]] if varied.size else ()
    knots = np.array([low, *(bulk if len(set(bulk)) == 2 else (low, high)), high], float)
    spans = np.diff(knots)
    is_fraction = image.dtype.kind == "f" and high <= 1
    white = 1 if is_fraction else 2 ** max(8, math.ceil(high).bit_length()) - 1
    if low >= 0 and spans[1] >= _LEAST_FILL * white:
        knots[[0, -1]] = 0, white
        return np.array([knots, knots * 255 / white])
    tails = np.minimum(spans[::2], spans[1] * (1 / _LEAST_BULK_SHARE - 1))
    shares = np.cumsum([0, tails[0], max(spans[1], tails.sum()), tails[1]])
    return np.array([knots, shares * 255 / shares[-1]])


def _sorted_sample(image: Array) -> Array:
    """Finite values from all over the picture. A median filter takes out hot and dead pixels."""
    stride = min(max(math.isqrt(image.size // _SAMPLES), 1), _WIDEST_STRIDE)
    sample = np.atleast_3d(image)[::stride, ::stride, :3].astype(np.float32)
    # Mirrored, since the filter's own border would repeat a bad corner or edge.
    padded = cv2.copyMakeBorder(sample, 1, 1, 1, 1, cv2.BORDER_REFLECT_101)
    filtered = cv2.medianBlur(padded, 3)[1:-1, 1:-1]
    values = filtered[np.isfinite(filtered)]
    if not values.size:
        return values
    # The filter also flattens true highlights, which lie close to what it leaves.
    low, high = values.min(), values.max()
    near = sample[abs(sample - (low + high) / 2) <= high - low]
    return np.sort(np.append(values, (near.min(initial=low), near.max(initial=high))))
