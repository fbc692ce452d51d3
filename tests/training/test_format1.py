"""Runs and models that commit 6829257 stored still open, and give the points that it gave."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_shape import Landmarker, Tracker
from edge_shape.errors import InputError
from edge_shape.training import load_run, model_bytes

STORED = Path(__file__).parent / "format1"
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture
def picture(astronaut):
    return cv2.cvtColor(astronaut, cv2.COLOR_BGR2GRAY)[:220, 115:335]


@pytest.mark.parametrize("stored", ["model", "run"])
@pytest.mark.parametrize("name", EXPECTED)
def test_the_points_and_errors_are_the_same(name, stored, picture):
    model = STORED / f"{name}.onnx" if stored == "model" else model_bytes(load_run(STORED / name))
    (face,) = Landmarker(model).predict(picture, None if name == "object" else [(65, 75, 90, 90)])
    np.testing.assert_allclose(np.c_[face.points, face.errors], EXPECTED[name], atol=0.1)


@pytest.mark.parametrize("name", EXPECTED)
def test_each_still_runs_on_video(name, picture):
    tracker = Tracker(Landmarker(STORED / f"{name}.onnx"))
    for frame in range(3):
        (face,) = tracker.update(picture, frame / 30)
    assert face.id == 1
    assert np.abs(face.points - np.array(EXPECTED[name])[:, :2]).max() < 4


def test_an_object_model_that_needs_boxes_still_says_so(picture):
    run = load_run(STORED / "object")
    landmarker = Landmarker(model_bytes(replace(run, info=replace(run.info, needs_boxes=True))))
    with pytest.raises(InputError, match="needs a box round each object"):
        landmarker.predict(picture)
    with pytest.raises(InputError, match="needs a box round each object"):
        Tracker(landmarker).update(picture, 0)
    (face,) = landmarker.predict(picture, [(-0.5, -0.5, 220, 220)])
    np.testing.assert_allclose(face.points, np.array(EXPECTED["object"])[:, :2], atol=0.1)
