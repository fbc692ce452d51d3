"""What a cheap camera and a careless box do to a picture, for training on."""

import cv2
import numpy as np
from numpy.random import Generator

from edge_shape.runtime.geometry import Array, similarity

_LUMA = np.array([0.114, 0.587, 0.299])
_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)
# Drawing fresh noise for each face would take longer than everything else here.
_NOISE = np.random.default_rng(0).standard_normal((1024, 1024), dtype=np.float32)


def surroundings(image: Array, affine: Array, reach: float) -> tuple[Array, Array]:
    """The part of a picture within `reach` box sides of an affine, and its corner's x and y."""
    reach *= np.hypot(*affine[0])
    low = np.clip(affine[2] - reach, 0, np.array(image.shape[1::-1]) - 1).astype(int)
    right, bottom = np.maximum(affine[2] + reach, low).astype(int) + 1
    return image[low[1] : bottom, low[0] : right], low


def shrink(image: Array, factor: float) -> tuple[Array, Array]:
    """The picture as a sensor with fewer pixels sees it, and the affine (3, 2) into that."""
    height, width = image.shape[:2]
    size = [max(round(side * min(factor, 1)), 1) for side in (width, height)]
    across, down = size[0] / width, size[1] / height
    affine = np.array([[across, 0], [0, down], [(across - 1) / 2, (down - 1) / 2]])
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA), affine


def relight(image: Array, rng: Generator) -> Array:
    """Change gamma and exposure, and sometimes light the picture unevenly."""
    curve = _LEVELS ** np.exp(rng.normal(0, 0.25)) * (255 * np.exp(rng.normal(-0.03, 0.12)))
    lit: Array = cv2.LUT(image, curve.astype(np.float32))
    if rng.random() < 0.3:
        cells = rng.integers(2, 7)
        shade = rng.uniform(0.35, 1.15, (cells, cells)).astype(np.float32)
        lit *= _like(image, cv2.resize(shade, image.shape[1::-1]))
    return cv2.convertScaleAbs(lit)


def roughen(image: Array, rng: Generator) -> Array:
    """Add some of lens blur, motion blur, dimness, sensor noise and compression."""
    rough: Array = image.astype(np.float32)
    if rng.random() < 0.8:
        rough = cv2.GaussianBlur(rough, (5, 5), rng.uniform(0.3, 0.9))
    if rng.random() < 0.1:
        streak = np.zeros((5, 5), np.float32)
        reach_x, reach_y = rng.integers(-2, 3, 2).tolist()
        cv2.line(streak, (2 - reach_x, 2 - reach_y), (2 + reach_x, 2 + reach_y), 1)
        rough = cv2.filter2D(rough, -1, streak / streak.sum())
    if rng.random() < 0.1:
        rough *= rng.uniform(0.25, 0.8)
    height, width = image.shape[:2]
    top, left = rng.integers(1025 - height), rng.integers(1025 - width)
    rough += _like(image, _NOISE[top : top + height, left : left + width] * rng.uniform(0, 7))
    if image.ndim == 3 and rng.random() < 0.3:
        speckle = _NOISE.ravel()[rng.integers(_NOISE.size // 2) :][: image.size]
        rough += np.resize(speckle, image.shape) * rng.uniform(0, 4)
    result = cv2.convertScaleAbs(np.maximum(rough, 0))
    if rng.random() < 0.7:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))]
        _, packed = cv2.imencode(".jpg", result, quality)
        return np.asarray(cv2.imdecode(packed, cv2.IMREAD_UNCHANGED))
    return result


def recolour(image: Array, rng: Generator) -> Array:
    """A BGR picture as another camera or lamp gives it: grey, pale, tinted, or sent as RGB."""
    kind = rng.random()
    saturation = (
        0 if kind < 0.13 else rng.uniform(0.1, 0.6) if kind < 0.19 else rng.uniform(0.75, 1.25)
    )
    mix = _LUMA + saturation * (np.eye(3) - _LUMA)
    if kind > 0.1:
        gains = np.exp(rng.normal(0, 0.35 if rng.random() < 0.1 else 0.05, (3, 1)))
        mix *= gains / gains.max()
    return cv2.transform(image, mix[::-1] if kind > 0.96 else mix)


def _like(image: Array, plane: Array) -> Array:
    """The plane with the image's channels. NumPy is slow to broadcast along so short an axis."""
    return plane if image.ndim == 2 else cv2.cvtColor(plane, cv2.COLOR_GRAY2BGR)


def jitter(rng: Generator, count: int, shift: float, scale: float, degrees: float) -> Array:
    """Random affines (count, 3, 2) near the identity, given each part's standard deviation."""
    turn = np.exp(rng.normal(0, scale, count) + 1j * rng.normal(0, np.radians(degrees), count))
    return similarity(turn, rng.normal(0, shift, (count, 2)) @ (1, 1j))
