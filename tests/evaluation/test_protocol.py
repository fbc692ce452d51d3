from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_shape.datasets import Sample
from edge_shape.evaluation.protocol import Case, Scheme, cases
from edge_shape.evaluation.scores import score
from edge_shape.runtime.geometry import box_around
from edge_shape.shapes import ibug

FIVE = [36, 39, 42, 45, 33]


@pytest.fixture(scope="module")
def reference(landmarker):
    return np.array(landmarker.info.reference_shape)


@pytest.fixture(scope="module")
def sample(reference):
    """A face 100 px wide in a large picture, with a bright spot on point 30."""
    points = (reference * 100 + (700, 600)).round()
    picture = np.zeros((1000, 1500), np.uint8)
    cv2.circle(picture, points[30].astype(int).tolist(), 12, 255, cv2.FILLED)
    return Sample(Path("face.png"), points, "face", load=lambda: picture)


@pytest.mark.parametrize("size", [5, 10, 20])
def test_the_truth_shrinks_with_the_picture(sample, size):
    [case] = cases([sample], size)
    moments = cv2.moments(case.image)
    spot = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    np.testing.assert_allclose(case.truth[30], spot, atol=0.05)
    assert case.unit == pytest.approx(size, rel=0.01)


def test_a_face_is_never_enlarged(sample):
    assert next(cases([sample], 500)).unit == pytest.approx(next(cases([sample], None)).unit)


def test_start_boxes_are_seeded_and_spread_as_stated(sample):
    boxes = np.array([case.box for case in cases([sample] * 300, None)])
    np.testing.assert_array_equal(boxes[:3], [case.box for case in cases([sample] * 3, None)])
    x, y, width, height = box_around(next(cases([sample], None)).truth)
    side = np.sqrt(width * height)
    shifts = (boxes[:, :2] + boxes[:, 2:] / 2 - (x + width / 2, y + height / 2)) / side
    assert np.sqrt((shifts**2).mean()) == pytest.approx(0.05, rel=0.1)
    assert np.sqrt((np.log(boxes[:, 2] / side) ** 2).mean()) == pytest.approx(0.07, rel=0.1)


def test_five_points_start_from_the_whole_face(sample, reference):
    scheme = Scheme("face", reference[FIVE], [[0, 1], [2, 3]])
    [few] = cases([replace(sample, points=sample.points[FIVE])], None, scheme=scheme)
    [every] = cases([sample], None)
    assert few.box[2] == pytest.approx(every.box[2], rel=0.05)


def test_a_missing_eye_still_has_a_distance(sample, reference):
    points = sample.points.copy()
    points[list(ibug.EYES[0])] = np.nan
    scheme = Scheme("face", reference, ibug.EYES)
    assert scheme.unit(points) == pytest.approx(scheme.unit(sample.points), rel=0.02)


def test_an_object_starts_from_the_whole_picture_unless_it_has_a_box(sample, reference):
    boxes = [None, (-0.5, -0.5, 1500, 1000), (650, 550, 100, 100)]
    samples = [replace(sample, box=box) for box in boxes]
    bare, whole, boxed = cases(samples, None, scheme=Scheme("object", reference))
    assert bare.box == whole.box
    assert bare.box[2] ** 2 == pytest.approx(1500 * 1000)
    np.testing.assert_allclose(boxed.box, boxes[2], atol=25)


def test_rough_cases_are_noisy_and_repeatable(sample):
    clean, rough, again = (next(cases([sample], 10, rough=each)) for each in (False, True, True))
    np.testing.assert_array_equal(rough.image, again.image)
    assert rough.image.shape == clean.image.shape
    assert rough.image[:10].any()


def test_scores_of_known_errors():
    truth = np.array([[0, 0], [10, 0], [np.nan, np.nan]])
    made = [Case(None, (miss, 0, 1, 1), truth, 20) for miss in (1, 3, 100)]
    scores = score(lambda _, box: np.nan_to_num(truth) + np.array(box[:2]), made)
    np.testing.assert_allclose(scores.pixels, [1, 3, 100])
    np.testing.assert_allclose(scores.percents, [5, 15, 50])
    np.testing.assert_allclose(scores.point_percents, [70 / 3, 70 / 3, np.nan])
    assert scores.summary()["failure_rate_percent"] == pytest.approx(200 / 3, abs=0.001)


def test_the_mean_shape_of_a_case_leaves_that_case_out():
    truths = np.random.default_rng(0).normal(0, 1, (4, 3, 2))
    scores = score(lambda *_: truths[0], [Case(None, (2, 3, 5, 5), each, 1) for each in truths])
    np.testing.assert_allclose(scores.of_mean_shape().found[0], truths[1:].mean(0))
