"""Paint things over a face's picture: masks, glasses, hands and pieces of other pictures."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from edge_shape.runtime.geometry import Array
from export.faces import SIDE

_CIRCLE = np.column_stack([f(np.linspace(0, 2 * np.pi, 14)[1:]) for f in (np.cos, np.sin)])
_MASK_COLOURS = np.array([(235, 232, 230), (225, 195, 150), (205, 205, 150), (35, 32, 30)])


def paint(
    image: Array, outline: Array, fill: Array, softness: float = 0.5, opacity: float = 1
) -> Array:
    """Fill a polygon (n, 2), in place, with a colour or from a picture. Returns its alpha."""
    mask = np.zeros(image.shape[:2], np.uint8)
    cv2.fillPoly(mask, [np.round(outline * 16).astype(np.int32)], 255, shift=4)
    alpha: Array = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), softness) * (opacity / 255)
    if fill.ndim == 1:
        fill = cv2.repeat(fill.clip(0, 255).astype(np.uint8)[None, None], *image.shape[:2])
    cv2.blendLinear(fill, image, alpha, 1 - alpha, image)
    return alpha


def texture(pictures: Sequence[Array], size: int, rng: Generator) -> Array:
    """A random square of one of some pictures, (size, size, 3)."""
    picture = pictures[int(rng.integers(len(pictures)))]
    side = max(1, int(min(*picture.shape[:2], 2 * size) * rng.uniform(0.15, 1)))
    top, left = (rng.integers(length - side + 1) for length in picture.shape[:2])
    return cv2.resize(picture[top : top + side, left : left + side], (size, size))


def ellipse(centre: Array, radii: Array, radians: float = 0) -> Array:
    cos, sin = np.cos(radians), np.sin(radians)
    outline: Array = centre + (_CIRCLE * radii) @ [[cos, sin], [-sin, cos]]
    return outline


def cover(image: Array, face: Array, pictures: Sequence[Array], rng: Generator) -> Array:
    """Hide a part of the face, in place. Returns how much of each pixel is hidden."""
    kind, points = rng.random(), face["points"]
    if kind < 0.36:
        hidden = _mask(image, face, pictures, rng)
        return cv2.max(hidden, _glasses(image, face, rng)) if kind < 0.02 else hidden
    if kind < 0.48:
        return _glasses(image, face, rng)
    centre = points[rng.integers(len(points))] + rng.normal(0, 0.15 * SIDE, 2)
    radii = SIDE * rng.uniform((0.05, 0.15), (0.28, 0.55))
    if kind < 0.66:
        # A hand: the face's own skin, streaked like fingers.
        cheek = cv2.getRectSubPix(image, (7, 7), points[29].tolist()).mean((0, 1))
        fill, centre = _shaded(cheek, len(image), 0.18, rng), (centre + points[57]) / 2
    elif kind < 0.77:
        fill = np.full(3, rng.choice([10, 250])) + rng.normal(0, 15, 3)
    else:
        fill = texture(pictures, len(image), rng)
    return paint(image, ellipse(centre, radii, rng.uniform(0, np.pi)), fill, rng.uniform(0.4, 1.2))


def _mask(image: Array, face: Array, pictures: Sequence[Array], rng: Generator) -> Array:
    points, (_, down, forward) = face["points"], face["axes"]
    first = rng.integers(1, 4)
    top = points[28] + rng.uniform(-0.7, 1.6) * (points[29] - points[28])
    cup = [points[30] + 0.03 * forward, points[57] + rng.uniform(0.05, 0.2) * forward]
    jaw = points[30] + (points[first : 17 - first] - points[30]) * rng.uniform(0.88, 1.12)
    jaw += rng.uniform(-0.02, 0.08) * down
    outline = cv2.convexHull(np.vstack([jaw, top, *cup]).astype(np.float32))[:, 0]
    colour = _MASK_COLOURS[rng.integers(4)] if rng.random() < 0.8 else rng.uniform(0, 255, 3)
    colour = colour * min(
        1.05, cv2.mean(image[40:72, 40:72])[2] / rng.uniform(130, 210)
    ) + rng.normal(0, 6, 3)
    for corner, ear in ((first, 0), (16 - first, 16)):
        ends = np.round([points[corner], points[ear] - 0.1 * forward]).astype(int).tolist()
        cv2.line(image, ends[0], ends[1], colour.tolist(), 1, cv2.LINE_AA)
    is_plain = rng.random() < 0.85
    fill = _shaded(colour, len(image), 0.1, rng) if is_plain else texture(pictures, len(image), rng)
    return paint(image, outline, fill)


def _glasses(image: Array, face: Array, rng: Generator) -> Array:
    points, (right, down, forward) = face["points"], face["axes"]
    lens = (_CIRCLE * rng.uniform((0.15, 0.09), (0.21, 0.16))) @ np.array([right, down])
    centres = points[36:48].reshape(2, 6, 2).mean(1) + 0.07 * forward + 0.02 * down
    tint, opacity = rng.uniform(0, 50) + rng.normal(0, 8, 3), min(1, rng.uniform(0.6, 1.4))
    frame = np.round([points[0], *(centres - 0.04 * down), points[16]]).astype(np.int32)
    cv2.polylines(image, [frame], False, tint.tolist(), 1, cv2.LINE_AA)
    first, second = (paint(image, centre + lens, tint, opacity=opacity) for centre in centres)
    return cv2.max(first, second)


def _shaded(colour: Array, size: int, spread: float, rng: Generator) -> Array:
    """A picture of one colour with folds in it."""
    shade = rng.normal(0.95, spread, (*rng.permutation([6, int(rng.integers(8, 30))]), 1))
    return cv2.resize((shade * colour).clip(0, 255).astype(np.uint8), (size, size))
