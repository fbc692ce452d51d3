import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from edge_shape.errors import InputError
from edge_shape.views import METHODS, evaluation
from edge_shape.views.pairs import read_pairs
from edge_shape.views.view_set import ViewSet


@pytest.mark.parametrize("method", METHODS)
def test_a_file_gives_the_same_estimates(labels, heads, tmp_path, method):
    fitted, new = ViewSet.fit(read_pairs(labels), method), heads(3, seed=1)["frontal"]
    fitted.save(tmp_path / "views.json")
    loaded = ViewSet.load(tmp_path / "views.json").predict(new)
    assert list(loaded) == ["left", "smile"]
    assert_allclose(list(loaded.values()), list(fitted.predict(new).values()))


@pytest.mark.parametrize("method", METHODS)
def test_a_file_of_the_first_release_gives_the_estimates_that_it_gave_then(method):
    folder = Path(__file__).parent / "release_0.1"
    then = json.loads((folder / "estimates.json").read_text())
    estimates = ViewSet.load(folder / f"{method}.json").predict(np.array(then["frontal"]))
    assert_allclose(estimates["left"], then[method], atol=2e-5)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('version": 1', 'version": 2', "newer edge-shape"),
        ("}}}", "", "not a whole file"),
        ("edge_shape_views", "other", "not a whole file"),
        ('"ours"', '"theirs"', "damaged"),
        ('"targets": [[[', '"targets": [[[1, ', "damaged"),
    ],
)
def test_a_bad_file_is_named(labels, tmp_path, old, new, cause):
    path = tmp_path / "views.json"
    ViewSet.fit(read_pairs(labels)).save(path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        ViewSet.load(path)


def test_shapes_of_another_kind_are_pointed_out(labels, heads, caplog):
    view_set, new = ViewSet.fit(read_pairs(labels)), heads(20, seed=1)["frontal"]
    view_set.predict(new)
    assert not caplog.text
    view_set.predict(new[:, ::-1])
    assert "20 of 20 shapes look unlike view frontal" in caplog.text


def test_a_tested_persons_answer_never_reaches_their_estimate(labels):
    paired = read_pairs(labels, views=["left"])
    before = evaluation.compare(paired).scores
    paired.pairs["left"].targets[0, 3] += 30
    for method, scores in evaluation.compare(paired).scores.items():
        old, new = before[method]["left"].found, scores["left"].found
        assert_allclose(evaluation.laid_on(old[0], new[0]), new[0])
        assert not np.allclose(old[1], new[1])


def test_many_people_are_tested_in_folds(labels, monkeypatch):
    monkeypatch.setattr(evaluation, "MOST_PEOPLE_ONE_BY_ONE", 5)
    monkeypatch.setattr(evaluation, "_FOLDS", 2)
    comparison = evaluation.compare(read_pairs(labels, views=["smile"]))
    assert comparison.protocol == "2 folds of people"
    assert comparison.percents("ours") < comparison.percents("mean")
