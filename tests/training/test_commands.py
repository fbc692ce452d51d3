import json
import shutil

import numpy as np
import pytest

from edge_shape import Landmarker
from edge_shape.datasets.formats import pts


def test_train_export_info_and_run(cli, faces, tmp_path):
    run, model = tmp_path / "mein lauf ü", tmp_path / "mine.onnx"
    trained = cli("train", faces, "-o", run, "--eyes", "1-2, 4+5", "--mirror", "none").stdout
    assert "% at 10 px" in trained
    assert "Next: edge-shape export" in trained
    assert "on 1 set aside" in trained
    exported, described = cli("export", run, "-o", model).stdout, cli("info", model).stdout
    terms = json.loads(cli("info", "--json").stdout)["terms"]
    assert terms in exported
    assert terms in described
    assert "1-2,4-5" in described
    assert "training crops" not in exported
    frame = json.loads(cli("run", faces / "face0x0.png", "--model", model).stdout)
    assert [len(face["points"]) for face in frame["faces"]] == [7]


def test_labels_that_mean_nothing_get_a_warning_and_still_export(cli, kites, tmp_path):
    rng = np.random.default_rng(0)
    for index in range(20):
        (folder := tmp_path / f"set{index % 2}").mkdir(exist_ok=True)
        shutil.copy(kites / f"kite{index}.png", folder)
        (folder / f"kite{index}.pts").write_text(pts.dumps(rng.uniform(10, 60, (3, 2))))
    result = cli("train", tmp_path / "set0", tmp_path / "set1", "-o", tmp_path / "run")
    assert "18 objects" in result.stdout
    assert "Next" not in result.stdout
    assert "little better than the mean shape. Likely causes" in result.stderr
    cli("export", tmp_path / "run", "-o", tmp_path / "poor.onnx")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--eyes", "1,2,3"], "two groups of points"),
        (["--mirror", "1-2"], "pairs of points"),
        (["--set-aside", "nan"], "from 0 to 0.5"),
        (["--features", "learned"], "--kind face"),
    ],
)
def test_a_bad_option_gets_one_line_and_writes_nothing(cli, kites, tmp_path, options, message):
    result = cli("train", kites, "-o", tmp_path / "run", *options, check=False)
    assert result.returncode == 1
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert not any(tmp_path.iterdir())


def test_what_is_not_a_run_or_a_model_is_named(cli, kites, tmp_path):
    assert (
        "not a folder that" in cli("export", kites, "-o", tmp_path / "m.onnx", check=False).stderr
    )
    assert "not an ONNX model" in cli("info", kites / "kite0.png", check=False).stderr


def test_a_model_on_the_open_features_has_open_terms_and_needs_no_research_file(
    cli, faces, astronaut, tmp_path
):
    cli("train", faces, "--weights", "open", "-o", tmp_path / "run")
    cli("export", tmp_path / "run", "-o", tmp_path / "mine.onnx")
    described = cli("info", tmp_path / "mine.onnx").stdout
    assert "CC BY 4.0" in described
    assert "research" not in described.replace("Face Research Lab", "")
    landmarker = Landmarker(tmp_path / "mine.onnx")
    assert landmarker.weights.name == "open"
    (face,) = landmarker.predict(astronaut)
    assert np.linalg.norm(face.points - (204, 101), axis=1).min() < 12
    assert landmarker.predict(astronaut, [(178, 80, 95, 95)])[0].signals.smile > 0.5
