from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_shape import Landmarker, Tracker
from edge_shape.datasets import Sample, read_dataset
from edge_shape.errors import InputError
from edge_shape.evaluation import protocol, scores
from edge_shape.runtime.geometry import box_around, transform_points
from edge_shape.service.bench import measure
from edge_shape.service.scene import Scene
from edge_shape.shapes.measures import mean_point_error
from edge_shape.training import bundled
from edge_shape.training.export import export_run, holds_samples, model_bytes
from edge_shape.training.recipes import train
from edge_shape.training.run_folder import load_run, save_run
from edge_shape.training.scheme import work_out_scheme


def test_an_object_is_located_in_the_whole_picture_with_honest_errors(kite_run, draw_kite):
    landmarker = Landmarker(model_bytes(kite_run))
    images, truth = zip(*map(draw_kite, range(100, 130)), strict=True)
    found = [landmarker.predict(image)[0] for image in images]
    error = mean_point_error(np.array([face.points for face in found]), np.array(truth)).mean()
    assert error < mean_point_error(np.mean(truth, axis=0), np.array(truth)).mean() / 8
    assert 0.5 < np.mean([face.errors for face in found]) / error < 2
    assert not holds_samples(kite_run)


def test_a_model_of_boxes_anchors_and_missing_points_runs_with_or_without_a_box(kites, draw_kite):
    samples = [replace(s, box=tuple(box_around(s.points))) for s in read_dataset(kites)[:10]]
    for index, sample in enumerate(samples[:5]):
        sample.points[index] = np.nan
    run = train(samples, work_out_scheme(samples, kind="object"), anchors=[[0], [2]])
    image, truth = draw_kite(100)
    landmarker = Landmarker(model_bytes(run))
    assert mean_point_error(landmarker.predict(image)[0].points, truth) < 1.5
    wide = cv2.copyMakeBorder(image, 0, 0, 300, 0, cv2.BORDER_REPLICATE)
    truth += (300, 0)
    (found,) = landmarker.predict(wide, [box_around(truth)])
    assert mean_point_error(found.points, truth) < 1.5


def test_a_model_of_small_objects_refuses_to_guess_without_a_box(draw_kite, tmp_path):
    def far_away(seed):
        image, points = draw_kite(seed)
        image = cv2.copyMakeBorder(image, 0, 300, 0, 300, cv2.BORDER_REPLICATE)
        box = tuple(box_around(points))
        return Sample(Path(str(seed)), points, str(seed), box=box, render=lambda: image)

    *samples, unseen = map(far_away, range(11))
    model = tmp_path / "kites.onnx"
    model.write_bytes(model_bytes(train(samples, work_out_scheme(samples, kind="object"))))
    landmarker = Landmarker(model)
    (found,) = landmarker.predict(unseen.grey(), [unseen.box])
    assert mean_point_error(found.points, unseen.points) < 1.5
    with pytest.raises(InputError, match="needs a box round each object"):
        landmarker.predict(unseen.grey())
    with pytest.raises(InputError, match="needs a box round each object"):
        Tracker(landmarker).update(unseen.grey(), 0)
    assert measure(Scene(), model, threads=1, seconds=0).faces_tracked == 1


def test_objects_may_lie_at_any_angle(kites, draw_kite):
    def turned(seed):
        image, points = draw_kite(seed)
        turn = cv2.getRotationMatrix2D((48, 36), seed * 137.5, 1)
        turn[1, 2] += 12
        image = cv2.warpAffine(image, turn, (96, 96), borderValue=60)
        return Sample(
            Path(str(seed)), transform_points(points, turn.T), str(seed), render=lambda: image
        )

    samples = list(map(turned, range(20)))
    landmarker = Landmarker(model_bytes(train(samples, work_out_scheme(samples, kind="object"))))
    errors = [
        mean_point_error(landmarker.predict(sample.grey())[0].points, sample.points)
        for sample in map(turned, range(100, 120))
    ]
    assert np.median(errors) < 1


def test_two_objects_in_a_picture_need_boxes(kites):
    samples = read_dataset(kites)
    with pytest.raises(
        InputError, match=r"several objects have no boxes in kite0\.png and 19 more"
    ):
        train(samples * 2, work_out_scheme(samples, kind="object"))


@pytest.mark.parametrize("features", ["learned", "gradient"])
def test_a_face_model_finds_its_own_points_unaided(
    features, faces, astronaut, landmarker, seven_points, tmp_path
):
    samples = read_dataset(faces)
    export_run(train(samples, work_out_scheme(samples), features=features), tmp_path / "m.onnx")
    own = Landmarker(tmp_path / "m.onnx")
    face, expected = own.predict(astronaut)[0], landmarker.predict(astronaut)[0]
    assert mean_point_error(face.points, expected.points[seven_points]) < 4
    assert face.pose == pytest.approx(expected.pose, abs=5)
    assert (landmarker.info.terms in own.info.terms) == (features == "learned")


def test_the_seed_decides_the_model_and_the_run_needs_no_bundled_file(faces, tmp_path, monkeypatch):
    samples = read_dataset(faces)
    first, again, other = (train(samples, work_out_scheme(samples), seed=s) for s in (1, 1, 2))
    assert model_bytes(first) == model_bytes(again) != model_bytes(other)
    save_run(first, tmp_path)
    monkeypatch.setattr(bundled, "Weights", None)
    assert model_bytes(load_run(tmp_path)) == model_bytes(first)


def test_imm_at_10_px(data):
    samples = read_dataset(data / "imm")
    landmarker = Landmarker(model_bytes(train(samples[:180], work_out_scheme(samples[:180]))))
    cases = protocol.cases(samples[180:], 10, scheme=protocol.Scheme.of(landmarker.info))
    assert scores.score(scores.locator(landmarker), cases).mean_percent <= 7


def test_a_fold_of_the_wings(data):
    samples = read_dataset(data / "wings/landmark-examples/tps-example.tps")
    training, testing = samples[12:], samples[:12]
    landmarker = Landmarker(model_bytes(train(training, work_out_scheme(training))))
    truth = np.array([sample.points for sample in testing])
    found = np.array([landmarker.predict(sample.grey())[0].points for sample in testing])
    mean = np.mean([sample.points for sample in training], axis=0)
    assert mean_point_error(found, truth).mean() <= mean_point_error(mean, truth).mean() / 5
