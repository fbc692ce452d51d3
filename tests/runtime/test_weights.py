import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_shape import EdgeShapeError, Landmarker
from edge_shape.runtime.model import Model
from edge_shape.runtime.weights import Weights

OPEN = Weights.named("open")


@pytest.fixture(scope="module")
def opened():
    return Landmarker(weights="open")


@pytest.mark.parametrize(
    "change", [np.asarray, lambda bgr: bgr[..., 1], lambda bgr: bgr[..., ::-1]]
)
def test_the_open_set_finds_the_same_face_in_colour_grey_and_rgb(
    opened, actors, room, error, change
):
    truth = actors[0].paste(scene := room(), 160, 120, 12)
    (face,) = opened.predict(change(scene))
    assert error(face, truth) < 10
    assert error(opened.predict(change(scene), [face.box])[0], truth) < 10


def test_a_mirrored_pass_is_the_mirror_of_a_pass_on_the_mirrored_picture(opened, actors, room):
    actors[1].paste(scene := room(), 160, 120, 12, degrees=10)
    model, (found,) = Model(OPEN.refiner), opened.finder.find(scene)
    twin = found.roi._replace(
        centre=319 - found.roi.centre.conjugate(), x_axis=found.roi.x_axis.conjugate()
    )
    (face,), (other,) = (
        model.locate(scene, [found.roi], [True]),
        model.locate(cv2.flip(scene, 1), [twin]),
    )
    mirrored = other.points[model.info.mirror] * (-1, 1) + (319, 0)
    np.testing.assert_allclose(face.points, mirrored, atol=0.15)
    assert face.pose == pytest.approx((-other.pose.yaw, other.pose.pitch, -other.pose.roll), abs=1)
    assert face.signals.left_eye_open == pytest.approx(other.signals.right_eye_open, abs=0.03)


@pytest.mark.parametrize("weights", ["research", "open"])
@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_any_roll_finds_a_face_on_its_side_or_upside_down(actors, room, error, weights, degrees):
    truth = actors[0].paste(scene := room(), 160, 120, 12, degrees)
    (face,) = Landmarker(weights=weights, any_roll=True).predict(scene)
    assert error(face, truth) < 12
    assert np.cos(np.radians(face.pose.roll - degrees)) > 0.97


def test_a_folder_is_a_set_and_its_faults_are_named(opened, astronaut, tmp_path):
    folder = shutil.copytree(OPEN.folder, tmp_path / "mine")
    assert Landmarker(weights=folder).predict(astronaut)[0].box == opened.predict(astronaut)[0].box
    (folder / "calibration.json").write_text("[]")
    with pytest.raises(EdgeShapeError, match=r"calibration\.json is missing or damaged"):
        Landmarker(weights=folder).predict(astronaut)
    with pytest.raises(EdgeShapeError, match="research, open, or a folder"):
        Landmarker(weights="opne")


def test_min_score_is_the_least_score_that_is_reported(landmarker, astronaut):
    score = landmarker.predict(astronaut)[0].score
    assert Landmarker(min_score=score - 0.01).predict(astronaut)
    assert not Landmarker(min_score=1).predict(cv2.resize(astronaut, (50, 50)))
    with pytest.raises(ValueError, match="from 0 to 1"):
        Landmarker(min_score=50)


def test_info_gives_the_terms_of_every_file(cli):
    fields = json.loads(cli("info", "--weights", "open", "--json").stdout)
    assert {*map(Path, fields["also_loads"])} == {OPEN.detector, OPEN.verifier, OPEN.refiner}
    assert all(
        text.startswith("CC BY") for text in [fields["terms"], *fields["also_loads"].values()]
    )
    own, *others = cli("info", OPEN.landmarks, "--weights", "research").stdout.split("Also loads")
    assert "Non-commercial" not in own
    assert {"Non-commercial" in other for other in others} == {True}


def test_a_wheel_without_the_research_set_works(astronaut, tmp_path):
    environment = os.environ | {"EDGE_SHAPE_WEIGHTS": "open", "PYTHONPATH": str(tmp_path / "site")}

    def python(*arguments, cwd=tmp_path):
        command = [sys.executable, "-m", *arguments]
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)

    python("hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=Path(__file__).parents[2])
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        wheel.extractall(tmp_path / "site")
    assert {path.parent.name for path in tmp_path.rglob("*.onnx")} == {"open"}
    metadata = next(tmp_path.rglob("METADATA")).read_text()
    assert "License-Expression: MIT AND CC-BY-4.0\n" in metadata
    cv2.imwrite(str(tmp_path / "photo.png"), astronaut)
    assert len(json.loads(python("edge_shape", "run", "photo.png").stdout)["faces"]) == 1
    assert str(tmp_path) in python("edge_shape", "info").stdout
    assert python("edge_shape", "bench", "--seconds", "0").returncode == 0
    assert "not part of this" in python("edge_shape", "info", "--weights", "research").stderr
