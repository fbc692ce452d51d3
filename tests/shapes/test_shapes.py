import numpy as np
import pytest

from edge_shape.runtime.geometry import fit_similarity, similarity, transform_points
from edge_shape.runtime.model_info import IBUG_NAMES
from edge_shape.shapes import ibug
from edge_shape.shapes.alignment import align, completed, face_affine, mean_shape
from edge_shape.shapes.measures import eye_distance, mean_point_error, shape_size
from edge_shape.shapes.symmetry import find_eyes, is_ibug, mirror_pairs

rng = np.random.default_rng(0)
BASE = rng.normal(size=(12, 2))
POSES = similarity(rng.uniform(5, 50, 80) * np.exp(7j * rng.random(80)), rng.normal(0, 99, 80) + 0j)
SHAPES = transform_points(
    BASE + np.tensordot(rng.normal(0, 0.1, (80, 2)), rng.normal(size=(2, 12, 2)), 1), POSES
)
GAPPY = np.where(rng.random((80, 12, 1)) < 0.15, np.nan, SHAPES)


@pytest.fixture
def face(landmarker):
    return np.array(landmarker.info.reference_shape)


def test_a_fit_leaves_out_missing_points():
    for shape in GAPPY:
        known = ~np.isnan(shape[:, 0])
        np.testing.assert_allclose(
            fit_similarity(BASE, shape), fit_similarity(BASE[known], shape[known])
        )


def test_the_mean_shape_ignores_pose_and_gaps():
    mean = mean_shape(GAPPY)
    assert shape_size(mean) == pytest.approx(1)
    np.testing.assert_allclose(align(mean, BASE), BASE, atol=0.08)


def test_missing_points_are_filled_in_far_better_than_by_the_mean():
    filled, gaps = completed(GAPPY), np.isnan(GAPPY)
    by_mean = transform_points(BASE, fit_similarity(BASE, GAPPY))
    np.testing.assert_array_equal(filled[~gaps], SHAPES[~gaps])
    assert np.abs(filled - SHAPES)[gaps].mean() < 0.5 * np.abs(by_mean - SHAPES)[gaps].mean()


def test_measures_leave_out_missing_points():
    shape = np.array([(0, 0), (np.nan, np.nan), (3, 4.0)])
    assert eye_distance(shape, [[0, 1], [2]]) == 5
    assert mean_point_error(np.zeros((3, 2)), shape) == 2.5
    assert shape_size(shape) == 4


def test_pairs_and_eyes_are_found_in_a_shuffled_face(face):
    order = rng.permutation(68)
    assert is_ibug(face)
    assert not is_ibug(face[order])
    np.testing.assert_array_equal(order[mirror_pairs(face[order])], ibug.MIRROR[order])
    eyes = find_eyes(face[order], face[np.array(ibug.EYES)].mean(1))
    assert [tuple(sorted(order[eye])) for eye in eyes] == list(ibug.EYES)


def test_a_lopsided_scheme_has_no_pairs_and_a_mouth_no_eyes(face):
    assert mirror_pairs(face[[0, 4, 8, 30, 36, 45, 48]]) is None
    assert find_eyes(face[48:], face[np.array(ibug.EYES)].mean(1)) is None


def test_a_few_points_give_the_whole_faces_box(face):
    few = face[[36, 45, 30, 48, 54]]
    np.testing.assert_allclose(
        face_affine(few * 40 + 7, few), [(40, 0), (0, 40), (7, 7)], atol=1e-9
    )


def test_the_mirror_swaps_left_and_right_in_the_points_names():
    other = {"left": "right", "right": "left"}
    swapped = ["_".join(other.get(word, word) for word in name.split("_")) for name in IBUG_NAMES]
    assert swapped == [IBUG_NAMES[point] for point in ibug.MIRROR]
    assert len(set(IBUG_NAMES)) == ibug.POINT_COUNT
    assert all(IBUG_NAMES[point].startswith("right_eye") for point in ibug.EYES[0])
