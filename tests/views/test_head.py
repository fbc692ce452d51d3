from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from edge_shape.runtime.geometry import box_around, similarity, transform_points
from edge_shape.shapes import ibug
from edge_shape.shapes.measures import mean_point_error, percent_of_eye_distance
from edge_shape.training.scheme import Scheme
from edge_shape.views.head import rotate_head
from edge_shape.views.warp import show_as

BOX = similarity(np.array(100 + 0j), np.array(150 + 150j))
NOISE = np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8)


@pytest.fixture(scope="module")
def reference():
    return np.loadtxt(Path(__file__).with_name("mean_face.csv"), delimiter=",")


def turned(points, side):
    """A shape whose middle has slid sideways, as when a head turns."""
    across = (points[:, 0] - points[:, 0].mean()) / (np.ptp(points[:, 0]) / 2)
    slide = 0.2 * side * np.ptp(points[:, 0]) * np.sqrt(np.maximum(1 - across**2, 0))
    return points + np.outer(slide - slide.mean(), (1, 0))


def test_no_turn_changes_nothing(reference):
    points, image = transform_points(reference, BOX), cv2.GaussianBlur(NOISE, (0, 0), 2)
    same_image, same_points = rotate_head(image, points, points, BOX)
    assert_allclose(same_points, points)
    assert_allclose(same_image.astype(int), image, atol=2)


@pytest.mark.parametrize("side", [1, -1])
def test_a_turn_hides_the_far_ear_and_explains_most_of_the_change(reference, side):
    image, points = np.zeros((300, 300, 3), np.uint8), transform_points(reference, BOX)
    far, near = 0, 1
    for channel, x in [(far, 150 + 53 * side), (near, 150 - 53 * side)]:
        image[130:140, x - 1 : x + 2, channel] = 200
    estimate = turned(points, 1.5 * side)
    image, moved = rotate_head(image, points, estimate, BOX)
    assert image[..., far].sum() < 0.2 * image[..., near].sum()
    assert mean_point_error(moved, estimate) < 0.5 * mean_point_error(points, estimate)


@pytest.mark.parametrize("chosen", [[36, 45, 30], [27, 28, 29], [36, 39, 42, 45], range(48, 68)])
def test_few_points_make_no_wild_turn(reference, chosen):
    points = transform_points(reference[list(chosen)], BOX)
    estimate = points + np.random.default_rng(0).normal(0, 0.1, points.shape)
    image = np.broadcast_to(np.linspace(0, 255, 300).astype(np.uint8), (300, 300)).copy()
    change = rotate_head(image, points, estimate, BOX)[0].astype(int) - image
    assert np.abs(change[100:200, 100:200]).mean() < 3


def test_the_bundled_model_sees_the_new_shape_and_the_turn(landmarker, reference, astronaut):
    [face] = landmarker.predict(astronaut, boxes=[(180, 85, 90, 90)])
    yaws = []
    for side in (1, -1):
        estimate = turned(face.points.astype(float), side)
        image = show_as(astronaut, face.points, estimate, Scheme("face", reference))
        [found] = landmarker.predict(image, boxes=[tuple(box_around(estimate))])
        assert percent_of_eye_distance(found.points, estimate, ibug.EYES) < 8
        yaws.append(found.pose.yaw)
    assert abs(yaws[0] - yaws[1]) > 10
