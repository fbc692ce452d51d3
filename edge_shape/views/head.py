"""Turn the picture of a frontal face as a solid head, whose near parts hide the far ones.

Lengths are in box sides: x and y from the centre of the face's box, and depth in front of the ears.
"""

import cv2
import numpy as np

from edge_shape.runtime.geometry import Array, compose, invert, similarity, transform_points

# Slices of a plain head, from crown to chin: y, half the width, and the depth in the middle.
_SLICES = np.array(
    [
        [-1.3, 0.01, 0],
        [-1.15, 0.3, 0.2],
        [-0.9, 0.5, 0.45],
        [-0.55, 0.54, 0.6],
        [-0.3, 0.51, 0.57],
        [0, 0.48, 0.6],
        [0.2, 0.42, 0.62],
        [0.35, 0.31, 0.58],
        [0.46, 0.17, 0.55],
        [0.53, 0.01, 0.4],
    ]
)
_CHIN = _SLICES[-1, 0]
_NOSE = (-0.4, -0.03, 0.08), (0, 0.12, 0)
_NECK = (-0.1, 0, 0.55, 0.9), (0, 0.35, 0.35, 0)
"""Like `_NOSE`: some y, and the depth at each."""
_NOSE_WIDTH, _NECK_WIDTH = 0.08, 0.38

_STEPS = np.linspace(-1.8, 1.8, 128)
_GRID = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1)
_FROM_GRID = similarity(np.array(_STEPS[1] - _STEPS[0] + 0j), np.array(_STEPS[0] * (1 + 1j)))
_BEHIND = np.linspace(0, 0.3, 31)
_FIT_ROUNDS = 3
_TELLING_DEPTH = 0.02
"""Points whose depths differ by less than this cannot tell how far the head has turned."""
_TELLING_SPREAD = 0.01
"""Points that lie this near to one line cannot tell how the picture stretches across it."""


def rotate_head(image: Array, points: Array, estimate: Array, box: Array) -> tuple[Array, Array]:
    """The picture and its points (n, 2), with the head turned to come near `estimate`.

    `box` (3, 2) maps the face's box into the picture. The head stays where the estimate is, so the
    background slides.
    """
    boxed, wanted = transform_points(np.array([points, estimate]), invert(box))
    affine, parallax, depths = _fit_camera(boxed, wanted)
    affine = compose(affine, box)
    # Along these axes each row of the head slides within itself.
    axes = similarity(np.exp(1j * np.angle(parallax @ (1, 1j))), np.array(0j))
    slid = _STEPS + np.hypot(*parallax) * _depth(transform_points(_GRID, axes))
    seen = np.array([np.interp(_STEPS, row, _STEPS) for row in np.maximum.accumulate(slid, 1)])
    slid_back = np.dstack([seen, _GRID[..., 1]])
    origins: Array = transform_points(slid_back, compose(axes, box)).astype(np.float32)
    into_picture, edge = compose(_FROM_GRID, compose(axes, affine)).T, cv2.BORDER_REPLICATE
    origins = cv2.warpAffine(origins, into_picture, image.shape[1::-1], borderMode=edge)
    turned = cv2.remap(image, origins, None, cv2.INTER_LINEAR, borderMode=edge)
    return turned, transform_points(boxed + depths[:, None] * parallax, affine)


def _fit_camera(points: Array, wanted: Array) -> tuple[Array, Array, Array]:
    """An affine camera: `points + depths * parallax`, sent through `affine`, is near `wanted`."""
    depths = _depth(points)
    prior = np.diag([_TELLING_SPREAD] * 2 + [0, _TELLING_DEPTH]) * np.sqrt(len(points))
    moves = np.vstack([wanted - points, np.zeros((4, 2))])
    for _ in range(_FIT_ROUNDS):
        solid = np.vstack([np.column_stack([points, np.ones(len(points)), depths]), prior])
        camera = np.linalg.lstsq(solid, moves)[0] + np.eye(4, 2)
        parallax = camera[3] @ np.linalg.pinv(camera[:2])
        # A point that goes out of sight is labelled on the edge that hides it.
        lead = _BEHIND / (np.hypot(*parallax) + 1e-9)
        depths = (_depth(points[:, None] - lead[:, None] * parallax) - lead).max(1)
    return camera[:3], parallax, depths


def _depth(points: Array) -> Array:
    """How far the head or its neck stands out at points (..., 2)."""
    x, y = points[..., 0], points[..., 1]
    width, middle = (np.interp(y, _SLICES[:, 0], column) for column in _SLICES.T[1:])
    nose = np.interp(y, *_NOSE) * np.exp(-((x / _NOSE_WIDTH) ** 2))
    head = (middle * _round(x / width) + nose) * (y < _CHIN)
    depths: Array = np.maximum(head, np.interp(y, *_NECK) * _round(x / _NECK_WIDTH))
    return depths


def _round(across: Array) -> Array:
    heights: Array = np.sqrt(np.maximum(1 - across**2, 0))
    return heights
