from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_shape import Landmarker, Tracker
from edge_shape.datasets import Sample, read_dataset
from edge_shape.runtime.geometry import box_around, transform_points
from edge_shape.runtime.roi import Roi
from edge_shape.shapes.measures import mean_point_error
from edge_shape.training import model_bytes, train, work_out_scheme


@pytest.fixture(scope="module")
def scene(draw_kite):
    """A picture with a kite at each (seed, x, y, degrees), and their points."""

    def draw(*kites, size=(320, 240)):
        image, shapes = np.full(size[::-1], 60, np.uint8), []
        cv2.rectangle(image, (4, 4), (size[0] - 5, size[1] - 5), 120, 3)
        for seed, x, y, degrees in kites:
            kite, points = draw_kite(seed)
            move = cv2.getRotationMatrix2D((48, 36), degrees, 1)
            move[:, 2] += x - 48, y - 36
            cv2.warpAffine(kite, move, size, image, borderMode=cv2.BORDER_TRANSPARENT)
            shapes.append(transform_points(points, move.T))
        return image, shapes

    return draw


@pytest.fixture(scope="module")
def roaming(scene):
    """A model of small kites, two to a picture, with no boxes and some points missing."""
    rng, samples = np.random.default_rng(0), []
    for number in range(10):
        kites = [(2 * number + i, 80 + 150 * i, *rng.uniform((60, 0), (180, 180))) for i in (0, 1)]
        image, shapes = scene(*kites)
        shapes[0][number % 5] = np.nan
        names = "tail", "top", "nose", "bottom", "spot"
        samples += [
            Sample(Path(str(number)), shape, str(number), names=names, load=image.copy)
            for shape in shapes
        ]
    run = train(samples, work_out_scheme(samples, kind="object"), anchors=[[0], [2]])
    return Landmarker(model_bytes(run))


def errors(faces, shapes):
    """For each shape, the error of the nearest result."""
    return [min(mean_point_error(face.points, shape) for face in faces) for shape in shapes]


def test_an_object_that_fills_its_picture_is_placed_with_calibrated_errors(kite_run, draw_kite):
    landmarker = Landmarker(model_bytes(kite_run))
    images, truth = zip(*map(draw_kite, range(100, 130)), strict=True)
    found = [face for image in images for face in landmarker.predict(image)]
    error = mean_point_error(np.array([face.points for face in found]), np.array(truth)).mean()
    assert error < mean_point_error(np.mean(truth, axis=0), np.array(truth)).mean() / 8
    assert 0.5 < np.mean([face.errors for face in found]) / error < 2


def test_each_object_is_found_once_at_any_place_and_angle(roaming, scene):
    for degrees in range(0, 360, 50):
        image, shapes = scene(
            *[(100 + i, 60 + 100 * i, 60 + 55 * i, degrees + i) for i in range(3)]
        )
        found = roaming.predict(image)
        assert len(found) == 3
        assert max(errors(found, shapes)) < 1.5
    assert roaming.info.names[2] == "nose"


def test_objects_on_the_seams_of_a_large_pictures_tiles_are_found(roaming, scene):
    kites = [(100 + i, 80 + 120 * i, 600 + 7 * i, 30 * i) for i in range(20)]
    image, shapes = scene(*kites, size=(2500, 1340))
    found = roaming.predict(image)
    assert len(found) == 20
    assert max(errors(found, shapes)) < 1.5


@pytest.mark.parametrize("zoom", [0.5, 3])
def test_the_same_view_at_another_resolution(roaming, scene, zoom):
    image, (shape,) = scene((100, 150, 100, 70))
    (face,) = roaming.predict(cv2.resize(image, None, fx=zoom, fy=zoom))
    assert mean_point_error((face.points + 0.5) / zoom - 0.5, shape) < 1.5


def test_with_no_object_there_is_no_result(roaming, kite_run, scene, portraits):
    noise = np.random.default_rng(0).integers(0, 256, (240, 320), np.uint8)
    blanks = [np.full(size, 255, np.uint8) for size in [(1, 1), (3, 700), (72, 96)]]
    for landmarker in (roaming, Landmarker(model_bytes(kite_run))):
        for image in [scene()[0], noise, *blanks, *portraits]:
            assert landmarker.predict(image) == []
        for image in blanks:
            assert landmarker.predict(image, [(0, 0, 50, 50)])[0].score < 0.1


def test_a_box_chooses_its_object_however_loose_it_is(roaming, scene):
    image, shapes = scene((100, 100, 120, 200), (101, 190, 110, 20))
    for margin in (0, 20):
        boxes = [box_around(shape) + np.multiply(margin, (-1, -1, 2, 2)) for shape in shapes]
        found = np.array([face.points for face in roaming.predict(image, boxes)])
        assert mean_point_error(found, np.array(shapes)).max() < 1.5


def test_an_object_is_followed_and_found_again_with_its_id(roaming, scene):
    tracker, ids = Tracker(roaming), set()
    for frame in range(60):
        is_hidden = 25 <= frame < 35
        image, shapes = scene(*[(100, 70 + 3 * frame, 120, 6 * frame)][is_hidden:])
        found = tracker.update(image, frame / 30)
        assert len(found) == len(shapes)
        assert max(errors(found, shapes), default=0) < 2
        ids |= {face.id for face in found}
    assert ids == {1}


def test_a_fit_that_starts_end_for_end_is_turned_round(roaming, scene):
    image, shapes = scene((100, 150, 120, 40))
    ((_, roi),) = roaming.finder.find(image)
    ((face, _),) = roaming.finder.follow(image, [Roi(roi.centre, -roi.x_axis)])
    assert errors([face], shapes)[0] < 1.5


def test_a_fold_of_the_wings(data):
    samples = read_dataset(data / "wings/landmark-examples/tps-example.tps")
    training, testing = samples[12:], samples[:12]
    landmarker = Landmarker(model_bytes(train(training, work_out_scheme(training))))
    truth = np.array([sample.points for sample in testing])
    found = np.array([landmarker.predict(sample.grey())[0].points for sample in testing])
    mean = np.mean([sample.points for sample in training], axis=0)
    assert mean_point_error(found, truth).mean() <= mean_point_error(mean, truth).mean() / 5
