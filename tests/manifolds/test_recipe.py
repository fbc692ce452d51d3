import json

import numpy as np
import pytest

from edge_shape import Landmarker
from edge_shape.datasets import read_dataset
from edge_shape.errors import InputError
from edge_shape.evaluation import protocol
from edge_shape.evaluation.scores import locator, score
from edge_shape.manifolds import train_paper
from edge_shape.manifolds.methods import recipe, stages
from edge_shape.training import export, run_folder
from edge_shape.training.scheme import Scheme, work_out_scheme


@pytest.fixture(scope="module")
def samples(sets):
    return read_dataset(sets[0])[:8]


@pytest.fixture(scope="module")
def scheme(samples):
    return work_out_scheme(samples)


@pytest.mark.parametrize("method", stages.METHODS)
def test_each_method_is_stored_exported_and_beats_the_mean_shape(
    samples, scheme, method, tmp_path, monkeypatch
):
    # So that SVR-P, too, reduces its pixels by PCA.
    monkeypatch.setattr(stages, "LARGE_SET", 1)
    run_folder.save_run(train_paper(samples, scheme, method, 10), tmp_path / "run")
    run = run_folder.load_run(tmp_path / "run")
    cases = list(protocol.cases(samples, 10, scheme=Scheme.of(run.info)))
    for version, holds_samples in [(run, True), (export.reduced(run), False)]:
        assert export.holds_samples(version) == holds_samples
        assert export.export_run(version, tmp_path / "model.onnx") < export.TOLERANCE
        scores = score(locator(Landmarker(tmp_path / "model.onnx")), cases)
        assert scores.mean_percent < scores.of_mean_shape(scheme.reference).mean_percent


def test_the_commands_train_export_and_run(cli, sets, samples, tmp_path):
    run, model = tmp_path / "run", tmp_path / "model.onnx"
    options = "--method", "svr-c1", "--eye-distance", 8, "--variance", 0.9, "--mode-limit", 3
    trained = cli("train", sets[0], "-o", run, *options).stdout
    assert "SVR-C1 at 8 px" in trained
    assert "90% of the variance, each within 3 deviations" in trained
    assert "--reduced" in cli("export", run, "-o", model).stdout
    (face,) = json.loads(cli("run", samples[1].picture, "--model", model).stdout)["faces"]
    assert np.abs(face["points"] - samples[1].points).mean() < 3


def test_a_tight_limit_leaves_only_the_mean_shape(samples, scheme):
    run = train_paper(samples, scheme, "krr-p", 5, mode_limit=1e-9)
    shapes = run.predict(run.check_patches)[0] @ (1, 1j)
    shapes = (shapes - shapes[:, :1]) / (shapes[:, 1:2] - shapes[:, :1])
    np.testing.assert_allclose(shapes - shapes[0], 0, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"eye_distance": 3}, "--eye-distance"),
        ({"eye_distance": 120}, "--eye-distance"),
        ({"variance": 98}, "--variance"),
        ({"variance": np.nan}, "--variance"),
        ({"mode_limit": 0}, "--mode-limit"),
    ],
)
def test_bad_options_are_named(samples, scheme, options, cause):
    with pytest.raises(InputError, match=cause):
        train_paper(samples, scheme, "krr-p", **{"eye_distance": 10} | options)


def test_objects_and_huge_sets_are_refused_at_once(samples, scheme):
    with pytest.raises(InputError, match="align by the eyes"):
        train_paper(samples, Scheme("object", scheme.reference), "krr-p", 10)
    with pytest.raises(InputError, match=f"up to {recipe.EXACT_LIMIT} faces"):
        train_paper(samples * recipe.EXACT_LIMIT, scheme, "krr-p", 10)
