"""Write one set of weights: its networks, their calibration, and their terms."""

import json
import shutil
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from edge_shape.runtime.model_info import ModelInfo
from edge_shape.runtime.weights import Weights
from edge_shape.shapes import ibug
from edge_shape.training.export import export_run
from export import assembly
from export.calibration import calibrate
from export.detector import detector_file
from export.recipe import Recipe
from export.sources import Source, terms_of

_OPEN_LICENCE = """\
The files in this folder are licensed under the Creative Commons Attribution 4.0 International
licence (CC BY 4.0): https://creativecommons.org/licenses/by/4.0/

You may use, change and ship them, in a product too. Credit edge-shape, and pass on ATTRIBUTION.md,
which names all that they learned from. They come with no warranty.
"""
_RESEARCH_LICENCE = """\
The files in this folder, but not those in open/, are for non-commercial research only, because of
the data that they learned from. ATTRIBUTION.md names it. They come with no warranty.
"""


def publish(recipe: Recipe, folder: Path) -> None:
    """Nothing in `folder` changes until the whole set has been made."""
    made = recipe.folder_of(f"{type(recipe).__name__}.files", lambda work: _write(recipe, work))
    shutil.copytree(made, folder, ignore=shutil.ignore_patterns("sources.json"), dirs_exist_ok=True)


def _write(recipe: Recipe, folder: Path) -> None:
    weights, reference = Weights(folder), recipe.open.reference()
    faces = recipe.sampler(recipe.faces())
    detector = detector_file(recipe.detector(), recipe.scenes())
    verifier = recipe.frozen_verifier()
    aligner, refiner = (assembly.Frozen(it, faces) for it in (recipe.aligner(), recipe.refiner()))
    terms = terms_of(recipe.sources)
    info = ModelInfo(
        kind="face",
        weights=recipe.name,
        channels=3,
        patch_size=0,
        patch_extent=0,
        reference_shape=(reference + recipe.asymmetry()).round(5).tolist(),
        eyes=[list(eye) for eye in ibug.EYES],
        mirror=ibug.MIRROR.tolist(),
        contours=ibug.CONTOURS,
        terms=terms,
        details={
            "Method": "learned features under kernel ridge regression, "
            f"and {assembly.SHAPE_MODES} PCA shape modes"
        },
    )
    assembler = assembly.Assembler(
        refiner,
        faces,
        recipe.held_out_faces(),
        info,
        count=max(300, recipe.count(20_000)),
        coverage=recipe.coverage,
    )
    for path, model in {
        weights.detector: detector,
        weights.verifier: assembly.verifier_file(verifier, reference),
    }.items():
        model.metadata_props.add(key="terms", value=terms)
        assembly.save_network(model, path)
    export_run(assembler.landmarks(aligner), weights.landmarks)
    export_run(assembler.refiner(), weights.refiner)

    held_out = recipe.sampler(recipe.faces_to_find(), held_out=True)
    calibration = calibrate(weights, recipe.scenes(), held_out, recipe.count(3))
    fields = {name: round(float(value), 4) for name, value in asdict(calibration).items()}
    weights.calibration_file.write_text(json.dumps(fields, indent=1) + "\n")
    (folder / "LICENSE").write_text(_OPEN_LICENCE if recipe.is_open else _RESEARCH_LICENCE)
    (folder / "ATTRIBUTION.md").write_text(attribution(recipe.name, recipe.sources))


def attribution(name: str, sources: Iterable[Source]) -> str:
    rows = [
        f"| [{source.name}]({source.url}) | {source.credit} | {source.terms} | {source.caveat} |"
        for source in sorted(sources)
    ]
    head = ["| source | credit | terms | caveat |", "| --- | --- | --- | --- |"]
    intro = "The recipe wrote this list from what it read. The pictures were cropped and altered."
    return "\n".join([f"# What the {name} weights learned from", "", intro, "", *head, *rows, ""])
