import pytest

from edge_shape import Landmarker
from edge_shape.datasets import read_dataset
from edge_shape.evaluation import protocol, scores
from edge_shape.shapes.measures import mean_point_error
from edge_shape.training import bundled
from edge_shape.training.export import export_run, model_bytes
from edge_shape.training.recipes import train
from edge_shape.training.run_folder import load_run, save_run
from edge_shape.training.scheme import work_out_scheme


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
