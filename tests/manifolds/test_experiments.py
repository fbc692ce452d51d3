import shutil
from functools import partial

import cv2
import numpy as np
import pytest

from edge_shape.datasets import read_dataset
from edge_shape.errors import InputError, OutputError
from edge_shape.manifolds.experiments import trial
from edge_shape.manifolds.experiments.faces import Faces, ViolaJones, under_cover
from edge_shape.manifolds.experiments.study import run_experiments
from edge_shape.manifolds.methods import features, stages
from edge_shape.training.scheme import work_out_scheme

METHODS = ["KRR-P", "KRR-C1", "SVR-P", "SVR-C1", "AAM-RIK", "ADA-H", "mean shape"]
HAS_VIOLA_JONES = hasattr(cv2, "CascadeClassifier")


@pytest.fixture(scope="module")
def run(sets):
    """The experiments on a smaller grid, and with less searching by the baselines."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(features, "_SHAPE_CROPS", (2.0,))
        patch.setattr(stages, "_GAMMA_FACTORS", (0.125,))
        patch.setattr(stages, "_COSTS", (6.0,))
        patch.setattr(trial, "HaarBoosting", partial(trial.HaarBoosting, rounds=10, pool=50))
        patch.setattr(trial, "AppearanceModel", partial(trial.AppearanceModel, starts=1))
        yield partial(run_experiments, sets[:1], trials=1, unseen=sets[1])


@pytest.fixture(scope="module")
def finished(run, tmp_path_factory):
    return run(tmp_path_factory.mktemp("results")).parent


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def table(folder, heading, occurrence=1):
    text = (folder / "report.md").read_text(encoding="utf-8").split(f"### {heading}")[occurrence]
    rows = [line.strip("| ").split(" | ") for line in text.split("\n\n")[1].splitlines()[2:]]
    return {name.strip(): [float(c.split()[0].rstrip("%")) for c in cells] for name, *cells in rows}


def test_the_report_holds_every_method_and_study(finished):
    by_eyes, by_crop = table(finished, "By distance"), table(finished, "By size")
    assert list(by_eyes) == list(by_crop) == list(table(finished, "With the mouth")) == METHODS
    unseen = table(finished, "By distance", 2)
    assert list(unseen) == [*METHODS, "default model"]
    assert np.less(by_eyes["KRR-P"], by_eyes["mean shape"]).all()
    assert by_eyes["KRR-P"][-1] == by_crop["KRR-P"][-1]
    assert max(np.divide(unseen["default model"], [5, 10, 20, 42])) < 0.15
    assert all(cv2.imread(str(finished / name)).std() for name in ("errors.png", "curves.png"))


def test_a_stopped_run_does_only_what_is_missing_and_ends_the_same(run, finished, copy):
    lost, *kept = sorted(copy.glob("studio/trial-1/*.npz"), key=lambda p: "eyes-5" not in p.name)
    lost.unlink()
    before = [path.stat().st_ino for path in kept]
    assert run(copy).read_bytes() == (finished / "report.md").read_bytes()
    assert [path.stat().st_ino for path in kept] == before


def test_results_of_other_settings_and_damaged_ones_are_not_mixed_in(run, copy):
    with pytest.raises(InputError, match="differ in unseen faces"):
        run(copy, unseen=None)
    (copy / "studio/trial-1/crop-50-eyes-42.npz").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"crop-50-eyes-42\.npz is damaged"):
        run(copy)


@pytest.mark.parametrize("name", ["report.md", "errors.png"])
def test_a_users_file_of_one_of_our_names_is_kept(run, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(OutputError, match="would be replaced"):
        run(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_training_faces_cannot_pass_as_unseen(cli, sets, tmp_path):
    result = cli("experiments", sets[0], "--unseen", sets[0], "-o", tmp_path / "out", check=False)
    assert result.returncode == 1
    assert "is not unseen" in result.stderr
    assert not (tmp_path / "out").exists()


def test_the_cover_hides_the_mouth_and_leaves_the_eyes(sets):
    samples = read_dataset(sets[0])
    faces = Faces.cut(samples, work_out_scheme(samples))
    # A wide smile's corners may show.
    lips, hidden = np.r_[50:53, 56:59, 61:64, 65:68], under_cover(faces.scheme.reference)
    assert hidden[lips].all()
    assert not hidden[36:48].any()
    x, y = ((faces.points[0] / 2.2 + 0.5) * 250).astype(int).T
    covered = faces.with_covered_mouths().crops[0]
    assert not np.ptp(covered[y[lips], x[lips]])
    np.testing.assert_array_equal(covered[y[17:31], x[17:31]], faces.crops[0][y[17:31], x[17:31]])


def test_viola_jones_finds_a_face_or_says_what_it_needs(cli, sets, astronaut, tmp_path):
    if HAS_VIOLA_JONES:
        detector = ViolaJones()
        x, y, width, height = detector.box_at(astronaut[..., 1].copy(), (180, 80, 90, 90))
        assert np.hypot(x + width / 2 - 225, y + height / 2 - 115) < 10
        assert detector.box_at(np.zeros((200, 200), np.uint8), (50, 50, 90, 90)) is None
    else:
        result = cli("experiments", sets[0], "--boxes", "viola-jones", "-o", tmp_path, check=False)
        assert result.returncode
        assert "pip install 'opencv-python-headless<5'" in result.stderr
