import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from edge_shape import Pose
from edge_shape.runtime.geometry import (
    compose,
    fit_similarity,
    invert,
    iou,
    similarity,
    transform_points,
)
from edge_shape.runtime.patches import cut_patch
from edge_shape.runtime.roi import Roi, nms


def test_a_fitted_similarity_is_the_one_that_moved_the_points():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(7, 2))
    affines = similarity(*rng.normal(size=(2, 5, 2)) @ (1, 1j))
    np.testing.assert_allclose(fit_similarity(points, transform_points(points, affines)), affines)


def test_placements_compose_and_invert():
    points, first, second = np.random.default_rng(0).normal(size=(3, 3, 2))
    both = compose(first, second)
    np.testing.assert_allclose(
        transform_points(points, both), transform_points(transform_points(points, first), second)
    )
    np.testing.assert_allclose(
        transform_points(transform_points(points, both), invert(both)), points
    )


def test_overlap():
    boxes = np.array([[0, 0, 2, 2], [1, 0, 2, 2], [5, 5, 1, 1]])
    np.testing.assert_allclose(iou(boxes[:1], boxes), [[1, 1 / 3, 0]])


def test_the_best_square_on_each_face_is_kept():
    rois = [Roi(10 + 10j, 10), Roi(11 + 10j, 11), Roi(21 + 10j, 10)]
    assert nms(rois, [0.5, 0.9, 0.1]) == [1, 2]


@pytest.mark.parametrize("side", [6, 20, 45, 70, 130, 150])
@pytest.mark.parametrize("degrees", [0, 33, -120])
def test_a_patch_of_a_ramp_holds_its_pixels_coordinates(side, degrees):
    affine = Roi(301.3 + 255.8j, side * np.exp(1j * np.radians(degrees))).affine
    steps = ((np.arange(32) + 0.5) / 32 - 0.5) * 2
    expected = transform_points(np.stack(np.meshgrid(steps, steps), -1), affine)
    ramps = np.meshgrid(np.arange(600, dtype=np.float32), np.arange(500, dtype=np.float32))
    patches = np.stack([cut_patch(ramp, affine, 32, 2) for ramp in ramps], -1)
    np.testing.assert_allclose(patches, expected, atol=0.02 + side / 500)


@pytest.mark.parametrize("side", [128, 384])
def test_shrinking_averages_pixels(side):
    checks = (np.indices((900, 900)).sum(0) % 2 * 200).astype(np.uint8)
    assert np.abs(cut_patch(checks, Roi(450 + 450j, side).affine, 32, 2) - 100.0).max() <= 1


@pytest.mark.parametrize("centre", [0, -500 + 3j, 9 + 900j])
@pytest.mark.parametrize("side", [1, 4000])
def test_a_patch_past_the_picture_repeats_its_edge(centre, side):
    patch = cut_patch(np.full((7, 9, 3), 80, np.uint8), Roi(centre, side).affine, 16, 2)
    assert (patch == 80).all()


@pytest.mark.parametrize(
    "angles", [(0, 0, 0), (30, 0, 0), (0, 20, 0), (-50, -25, 70), (10, 35, -160)]
)
def test_pose_is_the_rotation_that_made_the_axes(angles):
    yaw, pitch, roll = angles
    # With x right, y down and z towards the camera.
    rotation = Rotation.from_euler("xyz", [pitch, yaw, roll], degrees=True).as_matrix()
    assert Pose.from_axes(3 * rotation.T[:, :2]) == pytest.approx(angles, abs=1e-9)
