"""Whether labels fit their pictures: normalised cross-correlation (NCC) of patches at points."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from edge_shape.datasets.label import Label
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array, box_around, invert, similarity, transform_points
from edge_shape.runtime.patches import cut_patch
from edge_shape.sources.pictures import read_picture

_PATCH, _EXTENT = 96, 2.0
_WINDOW = 9
WINDOW_AREA = _WINDOW**2
_FULL_LENGTH = 127
_NOISE = 4.0
"""In grey levels. Plain background, which looks alike everywhere, then counts for nothing."""
_FEWEST_PICTURES, _MOST_PICTURES = 3, 12
_CLEAR_LEAD, _DOUBTFUL_LEAD = 0.1, 0.05


def windows_at(grey: Array, shape: Array, affine: Array) -> Array:
    """The pixels round each point (n, WINDOW_AREA), normalised. int8 keeps them small.

    `affine` (3, 2) is the frame that they are cut in, with the shape about one unit wide.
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


def mean_ncc(windows: Array) -> Array:
    """(count, n): how each of the windows (count, n, area) correlates with the others'."""
    with_all = np.einsum("cna,na->cn", windows, windows.sum(0, dtype=np.float32))
    with_itself = np.einsum("cna,cna->cn", windows, windows, dtype=np.float32)
    correlation: Array = (with_all - with_itself) / _FULL_LENGTH**2 / max(len(windows) - 1, 1)
    return correlation


def with_y_reversed(label: Label) -> Label:
    return replace(label, axes="pixels" if label.axes == "y up" else "y up")


def is_y_reversed(labels: Sequence[tuple[Path, Label]]) -> bool:
    """Whether the pictures clearly fit with y counting the other way. Raises on weak evidence."""
    one_each = list(dict(labels).items())
    if len(one_each) < _FEWEST_PICTURES:
        return False
    chosen = np.unique(np.linspace(0, len(one_each) - 1, _MOST_PICTURES).astype(int))
    both_ways = np.stack([_both_ways(*one_each[index]) for index in chosen], axis=1)
    usual, other = (float(mean_ncc(windows).mean()) for windows in both_ways)
    if _DOUBTFUL_LEAD < other - usual < _CLEAR_LEAD:
        raise InputError("y may count up or down: add a first line that says `y up` or `y down`")
    return other - usual >= _CLEAR_LEAD


def _both_ways(picture: Path, label: Label) -> Array:
    grey = read_picture(picture, grey=True)
    ways = []
    for way in label, with_y_reversed(label):
        points = way.on_picture((grey.shape[1], grey.shape[0])).points
        x, y, width, height = box_around(points[~np.isnan(points[:, 0])])
        side, centre = np.array([max(width, height, 1), x + width / 2 + 1j * (y + height / 2)])
        ways.append(windows_at(grey, points, similarity(side, centre)))
    return np.array(ways)
