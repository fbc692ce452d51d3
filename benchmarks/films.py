"""Films: real clips, and made-up ones in which labelled faces are moved about in real rooms."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from edge_shape.datasets import Sample
from edge_shape.evaluation.protocol import cases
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
        roll = np.exp(-1j * np.radians(15) * np.sin(3 * seconds))
        x_axis = 10 / eye_distance(points, ibug.EYES) * (1 + 0.2 * seconds) * roll
        centre = complex(*size) / 2 + 40 * np.sin(2 * seconds) + 10j * np.sin(4 * seconds)
        affine = similarity(x_axis, centre - x_axis * middle)
        canvas = room.copy()
        paste(canvas, image, compose(affine, enlarge))
        yield (
            with_noise(cv2.resize(canvas, size, interpolation=cv2.INTER_AREA), rng),
            transform_points(points, affine),
        )


def crowd(samples: Sequence[Sample], room: Array, rng: Generator) -> Iterator[Array]:
    """Endless frames of up to eight faces of 10 px, each going round a circle in two seconds."""
    faces, (height, width) = list(cases(samples, 10)), room.shape[:2]
    for index in itertools.count():
        canvas = room.copy()
        for number, face in enumerate(faces):
            row, column = divmod(number, 4)
            centre = complex((column + 0.5) * width / 4, (row + 0.5) * height / 2)
            centre += 12 * np.exp(1j * (np.pi * index / 30 + number))
            paste(
                canvas,
                face.image,
                similarity(np.array(1 + 0j), centre - face.truth.mean(0) @ (1, 1j)),
            )
        yield with_noise(canvas, rng)


def clip(path: Path, width: int | None = None) -> Iterator[Array]:
    """A video's frames in BGR, shrunk to a width."""
    video = cv2.VideoCapture(str(path))
    while (frame := video.read()[1]) is not None:
        scale = (width or frame.shape[1]) / frame.shape[1]
        yield cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def with_noise(frame: Array, rng: Generator) -> Array:
    noise = rng.standard_normal((*frame.shape[:2], 1), np.float32) * _SENSOR_NOISE
    noisy: Array = (frame + noise).clip(0, 255).astype(np.uint8)
    return noisy
