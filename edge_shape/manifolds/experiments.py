"""Run the paper's experiments, or carry on with them."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from edge_shape.datasets import Sample, read_dataset
from edge_shape.datasets.parallel import Progress, no_progress
from edge_shape.errors import InputError
from edge_shape.manifolds.conditions import CONDITIONS, COVERED, Condition
from edge_shape.manifolds.faces import LEAST_FACES, Faces, under_cover
from edge_shape.manifolds.report import Outcome, write_report
from edge_shape.manifolds.results import Errors, Results
from edge_shape.manifolds.trial import Trial, share_for_testing, tested_in, with_covered
from edge_shape.manifolds.viola_jones import ViolaJones
from edge_shape.manifolds.windows import PATCH_EXTENT
from edge_shape.runtime.geometry import Array, box_affine, invert, transform_points
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.training.scheme import work_out_scheme
from edge_shape.training.selection import usable

DEFAULT_MODEL = "default model"


@dataclass(frozen=True, eq=False)
class _DataSet:
    faces: Faces
    unseen: Faces | None
    results: Results


def run_experiments(
    paths: Sequence[Path],
    output: Path,
    *,
    trials: int = 10,
    unseen: Path | None = None,
    viola_jones: bool = False,
    progress: Progress = no_progress,
) -> Path:
    """Do what `output` still lacks, trial by trial over all sets. Returns the report's path.

    `unseen` holds faces that no method trains on. Each set in their scheme scores its first
    trial's methods on them, beside the bundled model.
    """
    sets = _open_sets(paths, output, unseen, ViolaJones() if viola_jones else None, progress)
    default_errors = [_default_model_errors(data, progress) for data in sets]

    def report() -> Path:
        return write_report(list(chain(*map(_outcomes, sets, default_errors))), output)

    for number in range(trials):
        was_finished = all(number in data.results.finished_trials() for data in sets)
        for data in sets:
            _run_trial(data, number, progress)
        if not was_finished and number < trials - 1:
            report()
    return report()


def _open_sets(
    paths: Sequence[Path],
    output: Path,
    unseen: Path | None,
    detector: ViolaJones | None,
    progress: Progress,
) -> list[_DataSet]:
    """Every input is checked before the first file is written."""
    names = [_name(path) for path in paths]
    if len(set(names)) < len(names):
        raise InputError("two of the sets have one name: give each its own --output")
    labelled = [usable(read_dataset(path, at_least=LEAST_FACES)) for path in paths]
    others = usable(read_dataset(unseen, at_least=LEAST_FACES)) if unseen else []
    if _pictures(others) & set().union(*map(_pictures, labelled)):
        raise InputError(f"{unseen} shares pictures with the training sets, so it is not unseen")
    extras = [
        others if others and len(others[0].points) == len(s[0].points) else [] for s in labelled
    ]
    if others and not any(extras):
        raise InputError(f"{unseen} has {len(others[0].points)} points a face, and no set does")
    prepared = []
    for samples, extra in zip(labelled, extras, strict=True):
        scheme = work_out_scheme(samples)
        faces = Faces.cut(samples, scheme, detector, progress)
        settings = {
            "labels": _fingerprint(samples),
            "unseen faces": _fingerprint(extra) if extra else None,
            "boxes": "viola-jones" if detector else "labels",
        }
        unseen_faces = Faces.cut(extra, scheme, detector, progress) if extra else None
        prepared.append((faces, unseen_faces, settings))
    return [
        _DataSet(faces, unseen_faces, Results(output / name, settings))
        for name, (faces, unseen_faces, settings) in zip(names, prepared, strict=True)
    ]


def _run_trial(data: _DataSet, number: int, progress: Progress) -> None:
    missing = [condition for condition in CONDITIONS if not data.results.has(number, condition)]
    if not missing:
        return
    trial = Trial(data.faces, None if number else data.unseen, data.results, seed=number)
    for done, condition in enumerate(missing, len(CONDITIONS) - len(missing)):
        progress(f"{data.results.folder.name}, trial {number + 1}", done, len(CONDITIONS))
        data.results.save(number, condition, trial.run(condition))


def _default_model_errors(data: _DataSet, progress: Progress) -> dict[Condition, Errors]:
    """Never stored, so that the row is always that of the model now installed."""
    if (
        data.unseen is None
        or len(data.faces.scheme.reference) != (landmarker := Landmarker()).info.point_count
    ):
        return {}
    tests, errors = with_covered({"unseen": data.unseen}), {}
    for done, condition in enumerate(CONDITIONS):
        progress("Scoring the default model", done, len(CONDITIONS))
        size = condition.patch_size(data.faces)
        errors[condition] = {
            name: {DEFAULT_MODEL: faces.errors(_locate(landmarker, faces.shrunk(size)))}
            for name, faces in tested_in(condition, tests).items()
        }
    return errors


def _locate(landmarker: Landmarker, patches: Array) -> Array:
    side = patches.shape[1] / PATCH_EXTENT
    corner = (patches.shape[1] - 1 - side) / 2
    box = np.array([corner, corner, side, side])
    points = np.array([landmarker.predict(patch, [box])[0].points for patch in patches])
    return transform_points(points, invert(box_affine(box)))


def _outcomes(data: _DataSet, default_errors: dict[Condition, Errors]) -> Iterator[Outcome]:
    errors = {condition: data.results.pooled(condition) for condition in CONDITIONS}
    for condition, tests in default_errors.items():
        for name, row in tests.items():
            errors[condition][name] |= row

    def outcome(test: str, name: str, description: str) -> Outcome:
        return Outcome(
            name=name,
            description=description,
            errors={condition: tests[test] for condition, tests in errors.items()},
            covered=errors[COVERED][f"{test} covered"],
            hidden=under_cover(data.faces.scheme.reference),
        )

    name, count = data.results.folder.name, len(data.faces)
    yield outcome(
        "test",
        name,
        f"Faces: {count}. Trials: {len(data.results.finished_trials())}, each testing on "
        f"{share_for_testing(count):.0%} of the people or photos.",
    )
    if data.unseen:
        description = f"The first trial's models, on {len(data.unseen)} other faces."
        yield outcome("unseen", f"{name}, unseen", description)


def _name(path: Path) -> str:
    path = path.resolve()
    name = path.name if path.is_dir() else path.stem
    return path.parent.name if name.lower() == "train" else name


def _pictures(samples: Sequence[Sample]) -> set[Path]:
    return {sample.picture.resolve() for sample in samples}


def _fingerprint(samples: Sequence[Sample]) -> str:
    return hashlib.sha256(np.array([sample.points for sample in samples]).tobytes()).hexdigest()
