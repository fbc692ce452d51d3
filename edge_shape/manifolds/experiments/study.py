"""Run the paper's experiments, or carry on with them."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_shape.datasets import Sample, read_dataset
from edge_shape.datasets.parallel import Progress, no_progress
from edge_shape.errors import InputError
from edge_shape.manifolds.experiments.faces import (
    CONDITIONS,
    LEAST_FACES,
    Condition,
    Faces,
    ViolaJones,
    tested_in,
    under_cover,
)
from edge_shape.manifolds.experiments.report import (
    REPORT,
    SetReport,
    check_destination,
    write_report,
)
from edge_shape.manifolds.experiments.results import Errors, ResultsFolder
from edge_shape.manifolds.experiments.trial import Trial, share_for_testing
from edge_shape.manifolds.methods.features import PATCH_EXTENT
from edge_shape.runtime.geometry import Array, box_affine, invert, transform_points
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.training.scheme import work_out_scheme
from edge_shape.training.selection import usable

DEFAULT_MODEL = "default model"


@dataclass(frozen=True, eq=False)
class _StudySet:
    faces: Faces
    unseen: Faces | None
    results: ResultsFolder
    default_errors: dict[Condition, Errors]
    """Never stored, so that the row is always that of the model now installed."""

    def run_trial(self, number: int, progress: Progress) -> None:
        trial = Trial(self.faces, None if number else self.unseen, self.results, seed=number)
        for done, condition in enumerate(CONDITIONS):
            if not self.results.has(number, condition):
                progress(f"{self.results.folder.name}, trial {number + 1}", done, len(CONDITIONS))
                self.results.save(number, condition, trial.run(condition))

    def reports(self) -> Iterator[SetReport]:
        errors = {condition: self.results.pooled(condition) for condition in CONDITIONS}
        for condition, tests in self.default_errors.items():
            for name, row in tests.items():
                errors[condition][name] |= row
        name, count = self.results.folder.name, len(self.faces)
        hidden = under_cover(self.faces.scheme.reference)
        description = (
            f"Faces: {count}. Trials: {self.results.finished_trials()}, each testing on "
            f"{share_for_testing(count):.0%} of the people or photos."
        )
        yield SetReport(name, description, errors, "test", hidden)
        if self.unseen:
            description = f"The first trial's models, on {len(self.unseen)} other faces."
            yield SetReport(f"{name}, unseen", description, errors, "unseen", hidden)


def run_experiments(
    paths: Sequence[Path],
    output: Path,
    *,
    trials: int = 10,
    unseen: Path | None = None,
    viola_jones: bool = False,
    weights: str | None = None,
    progress: Progress = no_progress,
) -> Path:
    """Do what `output` still lacks, trial by trial over all sets. Returns the report's path.

    `unseen` holds faces that no method trains on. Each set in their scheme scores its first
    trial's methods on them, beside the bundled model of these `weights`.
    """
    check_destination(output)
    detector = ViolaJones() if viola_jones else None
    sets = _open_sets(paths, output, unseen, detector, weights, progress)
    for number in range(trials):
        unfinished = [data for data in sets if data.results.finished_trials() <= number]
        for data in unfinished:
            data.run_trial(number, progress)
        # A long run that is stopped still leaves a report of its finished trials.
        if unfinished or number == trials - 1:
            write_report([each for data in sets for each in data.reports()], output)
    return output / REPORT


def _open_sets(
    paths: Sequence[Path],
    output: Path,
    unseen: Path | None,
    detector: ViolaJones | None,
    weights: str | None,
    progress: Progress,
) -> list[_StudySet]:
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
        scheme = work_out_scheme(samples, weights=weights)
        faces = Faces.cut(samples, scheme, detector, progress)
        settings = {
            "labels": _fingerprint(samples),
            "unseen faces": _fingerprint(extra) if extra else None,
            "boxes": "viola-jones" if detector else "labels",
        }
        unseen_faces = Faces.cut(extra, scheme, detector, progress) if extra else None
        default = _default_model_errors(faces, unseen_faces, weights, progress)
        prepared.append((faces, unseen_faces, settings, default))
    return [
        _StudySet(faces, unseen_faces, ResultsFolder(output / name, settings), default)
        for name, (faces, unseen_faces, settings, default) in zip(names, prepared, strict=True)
    ]


def _default_model_errors(
    trained: Faces, unseen: Faces | None, weights: str | None, progress: Progress
) -> dict[Condition, Errors]:
    landmarker, errors = Landmarker(weights=weights), dict[Condition, Errors]()
    if unseen is None or landmarker.info.point_count != len(unseen.scheme.reference):
        return errors
    for done, condition in enumerate(CONDITIONS):
        progress("Scoring the default model", done, len(CONDITIONS))
        size = condition.patch_size(trained)
        errors[condition] = {
            name: {DEFAULT_MODEL: faces.errors(_locate(landmarker, faces.shrunk(size)))}
            for name, faces in tested_in(condition, {"unseen": unseen}).items()
        }
    return errors


def _locate(landmarker: Landmarker, patches: Array) -> Array:
    side = patches.shape[1] / PATCH_EXTENT
    corner = (patches.shape[1] - 1 - side) / 2
    box = np.array([corner, corner, side, side])
    points = np.array([landmarker.predict(patch, [box])[0].points for patch in patches])
    return transform_points(points, invert(box_affine(box)))


def _name(path: Path) -> str:
    path = path.resolve()
    name = path.name if path.is_dir() else path.stem
    return path.parent.name if name.lower() == "train" else name


def _pictures(samples: Sequence[Sample]) -> set[Path]:
    return {sample.picture.resolve() for sample in samples}


def _fingerprint(samples: Sequence[Sample]) -> str:
    return hashlib.sha256(np.array([sample.points for sample in samples]).tobytes()).hexdigest()
