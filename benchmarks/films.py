"""Made-up scenes and films with known landmarks: real faces moved about in real rooms."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from edge_shape.runtime.geometry import Array, compose, similarity, transform_points
from edge_shape.shapes import ibug
from edge_shape.shapes.measures import eye_distance

_OVERSAMPLING = 4
_SENSOR_NOISE = 4


def paste(canvas: Array, image: Array, affine: Array) -> None:
    size = canvas.shape[1::-1]
    cv2.warpAffine(image, affine.T, size, canvas, borderMode=cv2.BORDER_TRANSPARENT)


def film(
    image: Array,
    points: Array,
    room: Array,
    rng: Generator,
    size: tuple[int, int],
    frames: int = 90,
) -> Iterator[tuple[Array, Array]]:
    """Frames at 30 a second, and their true points.

    A face with 10 px between the eyes rests for half the film, then sways, rolls and comes nearer.
    """
    room = cv2.resize(room, (size[0] * _OVERSAMPLING, size[1] * _OVERSAMPLING))
    middle = points.mean(0) @ (1, 1j)
    enlarge = similarity(np.array(_OVERSAMPLING + 0j), np.array((_OVERSAMPLING - 1) * (0.5 + 0.5j)))
    for index in range(frames):
        seconds = max(index - frames // 2, 0) / 30
        lean = np.exp(-1j * np.radians(15) * np.sin(3 * seconds))
        turn = 10 / eye_distance(points, ibug.EYES) * (1 + 0.2 * seconds) * lean
        centre = complex(*size) / 2 + 40 * np.sin(2 * seconds) + 10j * np.sin(4 * seconds)
        affine = similarity(turn, centre - turn * middle)
        canvas = room.copy()
        paste(canvas, image, compose(affine, enlarge))
        yield (
            with_noise(cv2.resize(canvas, size, interpolation=cv2.INTER_AREA), rng),
            transform_points(points, affine),
        )


def with_noise(frame: Array, rng: Generator) -> Array:
    noise = rng.standard_normal((*frame.shape[:2], 1), np.float32) * _SENSOR_NOISE
    noisy: Array = (frame + noise).clip(0, 255).astype(np.uint8)
    return noisy
