import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from edge_shape import EdgeShapeError, Landmarker, Tracker
from edge_shape.runtime.model_file import terms_in
from export import sources
from export.recipe import OpenRecipe, ResearchRecipe

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def built(sets, tmp_path_factory):
    """Both sets. The open one is made first, with no research set there to be read."""
    folder = tmp_path_factory.mktemp("built")
    (folder / "open sets").mkdir()
    for source in sources.SOURCES.values():
        if source.is_open and source.folder:
            (folder / "open sets" / source.folder).symlink_to(sets / source.folder)

    def build(sets, *options):
        command = [sys.executable, "-m", "export", sets, "--effort", "0.0002", *options]
        command += ["--work", folder / "work", "--output", folder / "models"]
        result = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stderr

    build(folder / "open sets", "--weights", "open")
    log = build(sets)
    assert "making ResearchRecipe.refiner" in log
    assert "making OpenRecipe" not in log
    return folder / "models"


def test_it_makes_every_file_that_ships(built):
    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*")} - {Path("README.md")}

    assert files(built) == files(REPOSITORY / "models")


@pytest.mark.parametrize("name", ["", "open"])
def test_what_it_makes_runs(built, name, astronaut):
    landmarker = Landmarker(weights=built / name, min_score=0.9)
    (face,) = landmarker.predict(astronaut, [(178, 80, 95, 95)])
    # So short a training gives little more than the mean shape, in the box.
    assert np.abs(face.points[36:42].mean(0) - (204, 101)).max() < 15
    assert (face.errors > 0).all()
    assert Tracker(landmarker).update(np.zeros((64, 64), np.uint8), 0) == []


def test_terms_are_those_of_the_sources_that_were_used(built):
    everything = set(sources.SOURCES.values())
    only_open = {source for source in everything if source.is_open}
    sets = {
        folder / name: used
        for folder in (built, REPOSITORY / "models")
        for name, used in (("", everything), ("open", only_open))
    }
    for folder, used in sets.items():
        assert {terms_in(path) for path in folder.glob("*.onnx")} == {sources.terms_of(used)}
        credits = (folder / "ATTRIBUTION.md").read_text()
        assert {source for source in everything if source.credit in credits} == used


def test_the_open_recipe_refuses_a_research_set(sets, tmp_path):
    with pytest.raises(EdgeShapeError, match="may not learn from WIDER FACE"):
        OpenRecipe(sets, tmp_path).use(sources.WIDER)


def test_the_open_recipe_refuses_what_a_research_step_made(sets, tmp_path):
    research = ResearchRecipe(sets, tmp_path)
    research.folder_of("labels", lambda _: research.use(sources.W300))
    made = research.folder_of("teacher", lambda _: research.folder_of("labels", print))
    assert json.loads((made / "sources.json").read_text()) == ["300-W"]
    with pytest.raises(EdgeShapeError, match="may not learn from 300-W"):
        OpenRecipe(sets, tmp_path).folder_of("teacher", print)
