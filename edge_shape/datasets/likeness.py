"""How alike a landmark's surroundings look across pictures: the mark of a label that fits."""

import cv2
import numpy as np

from edge_shape.runtime.geometry import Array, invert, transform_points
from edge_shape.runtime.patches import cut_patch

_PATCH, _EXTENT = 96, 2.0
_WINDOW = 9
WINDOW_AREA = _WINDOW**2
_FULL_LENGTH = 127
_NOISE = 4.0
"""In grey levels. Plain background, which looks alike everywhere, then counts for nothing."""


def windows_at(grey: Array, shape: Array, affine: Array) -> Array:
    """The pixels round each point (n, WINDOW_AREA), with lighting taken out. int8 keeps them small.

    `placement` (3, 2) is the frame that they are cut in, with the shape about one unit wide.
    A missing point gets zeros.
    """
    patch = cut_patch(grey, affine, _PATCH, _EXTENT).astype(np.float32)
    centres = (
        transform_points(np.nan_to_num(shape), invert(affine)) * _PATCH / _EXTENT + (_PATCH - 1) / 2
    )
    offsets = np.indices((_WINDOW, _WINDOW)).reshape(2, -1).T - _WINDOW // 2
    spots = (centres[:, None] + offsets).astype(np.float32)
    windows = cv2.remap(patch, spots, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    windows -= windows.mean(1, keepdims=True)
    windows[np.isnan(shape[:, 0])] = 0
    windows *= _FULL_LENGTH / (np.linalg.norm(windows, axis=1, keepdims=True) + _NOISE * _WINDOW)
    return windows.round().astype(np.int8)


def likeness(windows: Array) -> Array:
    """(count, n): how each of the windows (count, n, area) correlates with the others'."""
    with_all = np.einsum("cna,na->cn", windows, windows.sum(0, dtype=np.float32))
    with_itself = np.einsum("cna,cna->cn", windows, windows, dtype=np.float32)
    correlation: Array = (with_all - with_itself) / _FULL_LENGTH**2 / max(len(windows) - 1, 1)
    return correlation
