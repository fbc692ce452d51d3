"""Bend a picture so that one shape lands on another."""

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator

from edge_shape.runtime.geometry import Array, box_around, fit_similarity
from edge_shape.training.scheme import Scheme
from edge_shape.views.head import rotate_head

# Nothing moves beyond this many times the distance of the farthest point: about the top of a head.
_REACH = 1.5
_ANCHOR_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_ANCHORS = np.column_stack([np.cos(_ANCHOR_ANGLES), np.sin(_ANCHOR_ANGLES)])
# The spline is solved on a coarse grid, so a large photo costs no more of it than a small one.
_GRID = 64
# Lets points coincide, as closed lips do.
_SMOOTHING = 1e-5


def show_as(image: Array, points: Array, estimate: Array, scheme: Scheme) -> Array:
    """The picture of a frontal face or an object, as it would be with the estimated shape."""
    if scheme.kind == "face":
        box = fit_similarity(scheme.reference, points)
        image, points = rotate_head(image, points, estimate, box)
    return warp(image, points, estimate)


def warp(image: Array, points: Array, new_points: Array) -> Array:
    """A copy of the picture in which what lay at `points` (n, 2) lies at `new_points`."""
    both = np.concatenate([points, new_points])
    corner, extent = box_around(both).reshape(2, 2)
    centre = corner + extent / 2
    radius = _REACH * np.linalg.norm(both - centre, axis=1).max()
    size = image.shape[1::-1]
    left, top = np.clip(centre - radius, 0, size).astype(int)
    right, bottom = np.clip(centre + radius + 1, 0, size).astype(int)
    warped = image.copy()
    if left == right or top == bottom:
        return warped

    spline = RBFInterpolator(
        np.concatenate([(new_points - centre) / radius, _ANCHORS]),
        np.concatenate([points - new_points, np.zeros_like(_ANCHORS)]),
        kernel="thin_plate_spline",
        smoothing=_SMOOTHING,
    )
    window = np.array([right - left, bottom - top])
    cells = (np.indices((_GRID, _GRID))[::-1].reshape(2, -1).T + 0.5) / _GRID
    grid = (cells * window + (left - 0.5, top - 0.5) - centre) / radius
    inside = np.linalg.norm(grid, axis=1) < 1
    moves = np.zeros_like(grid, np.float32)
    moves[inside] = spline(grid[inside])
    origins = cv2.resize(moves.reshape(_GRID, _GRID, 2), window.tolist())
    origins[..., 0] += np.arange(left, right, dtype=np.float32)
    origins[..., 1] += np.arange(top, bottom, dtype=np.float32)[:, None]
    warped[top:bottom, left:right] = cv2.remap(
        image, origins[..., 0], origins[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return warped
