import json
from typing import get_args

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from edge_shape.cli.views import MethodName
from edge_shape.datasets import read_points
from edge_shape.datasets.formats import pts
from edge_shape.errors import InputError
from edge_shape.evaluation.plots import refuse_other_files
from edge_shape.views import METHODS
from edge_shape.views.evaluation import compare
from edge_shape.views.pairs import PairedViews, Pairs, read_pairs
from edge_shape.views.plots import FILES
from edge_shape.views.prediction import found_subjects
from edge_shape.views.view_set import ViewSet


def test_the_command_offers_every_method():
    assert set(get_args(MethodName)) == set(METHODS)


def test_fit_then_predict_from_a_label(cli, labels, heads, tmp_path):
    shape = heads(1, seed=1)["frontal"] * 3 + 500
    (tmp_path / "new.pts").write_text(pts.dumps(shape[0]))
    cli("views", "fit", labels, "-o", "views.json", "-k", 4, cwd=tmp_path)
    result = cli(
        "views", "predict", "views.json", "new.pts", "-o", ".", "--view=left", cwd=tmp_path
    )
    assert result.stdout.split() == ["new.view-left.pts", "new.views.png"]
    expected = ViewSet.fit(read_pairs(labels), "npe", 4).predict(shape)["left"]
    assert_allclose(read_points(tmp_path / "new.view-left.pts"), expected, atol=0.01)
    assert cv2.imread(str(tmp_path / "new.views.png")).std() > 5


def test_predict_from_a_photo_of_two_faces(cli, landmarker, astronaut, tmp_path):
    photo = tmp_path / "two.png"
    cv2.imwrite(str(photo), np.hstack([astronaut[:256, 100:356]] * 2))
    noise = np.random.default_rng(0).normal(0, 0.02, (6, 68, 2))
    sources = np.array(landmarker.info.reference_shape) + noise
    pairs = Pairs(list("abcdef"), sources, sources * (0.8, 1))
    ViewSet.fit(PairedViews("1", {"../thin": pairs}, [])).save(tmp_path / "views.json")
    cli("views", "predict", tmp_path / "views.json", photo, "-o", tmp_path / "out")
    for number, x in [(1, 125), (2, 381)]:
        [points] = read_points(tmp_path / f"out/two_{number}.view-.._thin.pts")
        assert_allclose(points[36:48].mean(0), (x, 102), atol=8)
    with pytest.raises(InputError, match="68 points, but the views have 58"):
        found_subjects(photo, None, 58)


def test_evaluate(cli, labels, tmp_path):
    summary = json.loads(cli("views", "evaluate", labels, "--json", "--eyes", "2-3,8-9").stdout)
    errors = summary["mean_error_percent"]
    assert list(errors) == ["mean", "npe", "dlr", "fslr", "dnlr", "fsnlr", "ours"]
    by_view = [view["mean_error_percent"]["ours"] for view in summary["views"].values()]
    assert errors["ours"] == pytest.approx(np.mean(by_view), abs=0.002)
    assert errors["ours"] == pytest.approx(summary["mean_error_pixels"]["ours"] / 0.4, rel=0.1)
    table = cli("views", "evaluate", labels, "--view", "left", "--plots", tmp_path / "plots").stdout
    assert all(
        text in table for text in ("view left", "Procrustes", "eye distance", "1.02", "1.99")
    )
    assert all(
        cv2.imread(str(tmp_path / f"plots/{name}.png")).any() for name in ("errors", "shapes")
    )
    refuse_other_files(tmp_path / "plots", FILES)


def test_refusals_are_one_line_and_lose_nothing(cli, labels):
    label = labels / "p0-left.pts"
    before = label.read_text()
    (labels / "errors.png").write_text("mine")
    for arguments, cause in [
        (["evaluate", labels, "-k", 8], "K is 8, but there are 7 people"),
        (["evaluate", labels, "--plots", labels], "errors.png would be replaced"),
        (["fit", labels, "-o", label], "is also an input"),
        (["fit", labels, "-o", labels / "p0-left.jpg"], "a picture's name"),
    ]:
        result = cli("views", *arguments, check=False)
        assert result.returncode == 1
        [line] = result.stderr.splitlines()
        assert cause in line
    assert label.read_text() == before


def test_ours_is_best_on_imm_people_it_has_not_seen(data):
    pairs = read_pairs(data / "imm").pairs.values()
    scores = {
        name: sum(method().fit(X[:30], y[:30]).score(X[30:], y[30:]) for _, X, y in pairs)
        for name, method in METHODS.items()
    }
    assert min(scores, key=scores.get) == "mean"
    assert max(scores, key=scores.get) == "ours"


def test_imms_eyes_are_worked_out(data):
    few = Pairs(*(part[:5] for part in read_pairs(data / "imm").pairs["2"]))
    eyes = compare(PairedViews("1", {"2": few}, [])).scheme.eyes
    assert eyes == [list(range(21, 29)), list(range(13, 21))]
