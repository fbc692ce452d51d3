"""Scenes with known landmarks, made by moving the portraits about."""

from dataclasses import dataclass

import cv2
import numpy as np
import pytest

from edge_shape.runtime.geometry import compose, similarity, transform_points
from edge_shape.shapes import ibug
from edge_shape.shapes.measures import eye_distance, percent_of_eye_distance
from edge_shape.training.augmentation import shrink


@dataclass
class Actor:
    """A portrait, with the points that the model gives it at full size."""

    image: np.ndarray
    points: np.ndarray

    def paste(self, canvas, x, y, eye_px=10, degrees=0):
        """Draw the head with its centre at x, y, and return its points there."""
        small, into = shrink(self.image, eye_px / eye_distance(self.points, ibug.EYES))
        centre = transform_points(self.points, into).mean(0)
        x_axis = np.exp(1j * np.radians(degrees))
        move = similarity(x_axis, complex(x, y) - x_axis * complex(*centre))
        head = cv2.warpAffine(small, move.T, canvas.shape[1::-1], flags=cv2.INTER_CUBIC)
        mask = np.zeros(canvas.shape[:2], np.uint8)
        cv2.ellipse(mask, ((x, y - 0.4 * eye_px), (3 * eye_px, 4 * eye_px), degrees), 1, cv2.FILLED)
        cv2.copyTo(head, mask, canvas)
        return transform_points(self.points, compose(into, move))


@pytest.fixture(scope="session")
def actors(portraits, landmarker):
    return [Actor(image, landmarker.predict(image)[0].points) for image in portraits]


@pytest.fixture(scope="session")
def room():
    """Makes a picture of soft blotches, with no face in it."""

    def make(seed=0, size=(320, 240)):
        blotches = np.random.default_rng(seed).integers(60, 200, (6, 8, 3), np.uint8)
        return cv2.resize(blotches, size, interpolation=cv2.INTER_CUBIC)

    return make


@pytest.fixture(scope="session")
def error():
    return lambda face, truth: percent_of_eye_distance(face.points, truth, ibug.EYES)
