"""From paths to checked samples: find the label files, read them, and find their pictures."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_shape.datasets.findings import Finding, Findings
from edge_shape.datasets.formats import READERS, deeplabcut, read_labels, yolo
from edge_shape.datasets.frames import place_in_video
from edge_shape.datasets.label import LAYOUTS_READ, Label, NotLabelsError, Size
from edge_shape.datasets.matching import match_points
from edge_shape.datasets.pairing import Pictured, with_pictures
from edge_shape.datasets.picture_search import files_under, is_picture_name
from edge_shape.datasets.sample import Sample
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array
from edge_shape.shapes.measures import shape_size

_FAR_OFF = 0.5
"""How far past the picture's edge a point may lie, in picture sizes. Faces do get cut off."""
_IMM_PERSON = re.compile(r"(\d\d)-\d[mf]")
_FLICKR_PHOTO = re.compile(r"((?:helen_|afw_)\d+)_\d+|(\d{6,})_\d")

DataPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Dataset:
    samples: list[Sample]
    """The sound ones, in the order of their files."""
    label_files: list[Path]
    findings: Findings


@dataclass(frozen=True)
class _LabelSource:
    """What was read from one of the paths."""

    path: Path
    files: list[Path]
    labels: dict[Label, Path]


def read_dataset(path: DataPath, *more: DataPath, at_least: int = 1) -> list[Sample]:
    """The samples in label files or folders. One InputError lists every fault; notes are logged.

    Points are matched by name. Where two of the paths label one picture, the later one counts.
    """
    dataset = check_dataset(path, *more, at_least=at_least)
    dataset.findings.log_notes()
    dataset.findings.raise_faults()
    return dataset.samples


def read_points(path: Path) -> list[Array]:
    """The shapes (n, 2) in one label file. Only `.asf`, TPS and YOLO need their pictures."""
    findings, labels = Findings(), []
    with findings.at(path):
        labels = list(match_points(read_labels(path, findings), findings).values())
    findings.raise_faults()
    if any(label.needs_size for label in labels):
        return [sample.points for sample in read_dataset(path)]
    return [label.points for label in labels]


def check_dataset(path: DataPath, *more: DataPath, at_least: int = 1) -> Dataset:
    """Read all that can be read, and say what is wrong with the rest."""
    findings = Findings()
    sources = [_read_source(Path(each), findings) for each in (path, *more)]
    matched = match_points([label for source in sources for label in source.labels], findings)
    samples, label_files = list[Sample](), list[Path]()
    for source in sources:
        by_file = defaultdict(list)
        for label, file in source.labels.items():
            if label in matched:
                by_file[file].append(matched[label])
        own = _checked_samples(source, by_file, findings)
        samples = [*_not_relabelled(samples, own, source.path, findings), *own]
        label_files += dict.fromkeys(source.labels.values())
    if all(source.labels for source in sources) and len(samples) + len(findings.faults) < at_least:
        findings.fault(path, f"too few samples: {len(samples)}, and at least {at_least} are needed")
    return Dataset(samples, label_files, findings)


def _read_source(path: Path, findings: Findings) -> _LabelSource:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.suffix.lower() in yolo.YAML_SUFFIXES and path.is_file():
        path = path.parent  # YOLO's data.yaml and DeepLabCut's config.yaml stand for their folders.
    files = _files_of(path, findings) if path.is_dir() else [path]
    faults, labels, others = len(findings.faults), dict[Label, Path](), []
    for file in files:
        if file.suffix.lower() not in READERS and file != path:
            continue
        with findings.at(file):
            try:
                labels |= dict.fromkeys(read_labels(file, findings), file)
            except NotLabelsError as error:
                others.append(Finding(str(file), str(error)))
    for label in [label for label in labels if np.isnan(label.points).all()]:
        findings.note(label.where, "left out because no point is marked")
        del labels[label]
    if labels or len(findings.faults) > faults:
        for file_name, cause in others:
            findings.note(file_name, f"file left out: {cause}")
    elif others:
        # The largest file is likelier to hold the labels than a readme or settings are.
        findings.fault(*max(others, key=lambda each: Path(each.where).stat().st_size))
    else:
        findings.fault(path, f"no labels found: the layouts read are {LAYOUTS_READ}")
    return _LabelSource(path, files, labels)


def _files_of(folder: Path, findings: Findings) -> list[Path]:
    """A DeepLabCut project also holds stale copies of its labels, and predictions."""
    files, inner = list(files_under(folder)), folder / deeplabcut.FOLDER
    inside = [file for file in files if file.is_relative_to(inner)] if inner.is_dir() else []
    if not any(file.suffix.lower() == ".csv" for file in inside):
        return files
    if outside := sorted(file for file in {*files} - {*inside} if file.suffix.lower() in READERS):
        findings.note(folder, f"only {inner.name} is read: not {outside[0].relative_to(folder)}")
    return inside


def _checked_samples(
    source: _LabelSource, labels: dict[Path, list[Label]], findings: Findings
) -> list[Sample]:
    path = source.path
    pictured = with_pictures(labels, path if path.is_dir() else path.parent, findings)
    samples = _samples(pictured, findings)
    if path.is_dir():
        _refuse_rival_sets(path, samples, findings)
        labelled = {each.picture for each in pictured}
        bare = [file for file in source.files if is_picture_name(file) and file not in labelled]
        linked = {picture.resolve() for picture in labelled if bare and picture.is_symlink()}
        bare = [file for file in bare if file.resolve() not in linked] if linked else bare
        # A faulty label's picture would seem bare too.
        if bare and not findings.faults:
            findings.note(
                path, f"pictures left out: {len(bare)} have no label, like {bare[0].name}"
            )
    return [sample for _, sample in samples]


def _samples(pictured: list[Pictured], findings: Findings) -> list[tuple[Path, Sample]]:
    """Each sound label once, with its file."""
    samples, seen, repeats = [], dict[tuple[Path, bytes], str](), defaultdict(list)
    for written, file, picture, size, orientation, load in pictured:
        with findings.at(written.where):
            label = written.on_picture(size, orientation)
            _check_fit(label, size)
            key = picture, label.points.round(2).tobytes()
            if key in seen:
                repeats[file].append(seen[key])
                continue
            seen[key] = label.where
            video, frame = place_in_video(label, picture)
            sample = Sample(
                picture,
                label.points,
                label.person or _group(picture),
                label.box,
                origin=label.where,
                names=label.names,
                video=video,
                frame=frame,
                load=load,
            )
            samples.append((file, sample))
    for file, firsts in repeats.items():
        findings.note(file, f"repeated labels read once: {len(firsts)}, like {firsts[0]}")
    return samples


def _check_fit(label: Label, size: Size) -> None:
    points = label.points
    if label.picture_size not in (None, size):
        stated, real = ("x".join(map(str, each or ())) for each in (label.picture_size, size))
        raise InputError(f"picture resized or rotated: it was labelled at {stated} and is {real}")
    beyond = np.fmax.reduce(np.abs(points / size - 0.5), axis=1) - 0.5
    if (beyond > _FAR_OFF).any() or not (beyond <= 0).any():
        index = int(np.nanargmax(beyond))
        (x, y), (width, height) = points[index], size
        raise InputError(
            f"far off the picture: point {index} is at {x:g}, {y:g} in {width}x{height}"
        )
    if shape_size(points) <= 1 and (beyond <= 0).sum() > 1:
        raise InputError("all points lie within one pixel: give them in pixels, not as fractions")
    if label.box:
        corner, sides = np.reshape(label.box, (2, 2))
        low, high = np.fmin.reduce(points), np.fmax.reduce(points)
        if (corner > high + 1).any() or (corner + sides < low - 1).any():
            raise InputError("the box misses its points: give it in pixels, as x, y, width, height")


def _group(picture: Path) -> str:
    """The person or photo that a public set's file name tells of, or else the picture."""
    stem = picture.stem.lower().removesuffix("_mirror")
    if match := _IMM_PERSON.fullmatch(stem):
        return f"person {match[1]}"
    if match := _FLICKR_PHOTO.fullmatch(stem):
        return f"photo {match[1] or match[2]}"
    return str(picture.with_name(picture.stem.removesuffix("_mirror")))


def _refuse_rival_sets(path: Path, samples: list[tuple[Path, Sample]], findings: Findings) -> None:
    """Two files that each label many pictures may be a training and a test set, or two drafts."""
    pictures = defaultdict(set)
    for file, sample in samples:
        pictures[file].add(sample.picture)
    is_disjoint = sum(map(len, pictures.values())) == len({each.picture for _, each in samples})
    if is_disjoint and all(map(deeplabcut.is_part_of_project, pictures)):
        return
    sets = [str(file.relative_to(path)) for file in pictures if len(pictures[file]) > 1]
    if sets and len(pictures) > 1:
        singles = len(pictures) - len(sets)
        rest = f", or move them away from the {singles} other label files" if singles else ""
        cause = f"several sets of labels: name one of {', '.join(sets)}, or each that you want"
        findings.fault(path, cause + rest)


def _not_relabelled(
    earlier: list[Sample], later: list[Sample], path: Path, findings: Findings
) -> list[Sample]:
    if not earlier:
        return earlier
    relabelled = {picture.resolve() for picture in {sample.picture for sample in later}}
    both = {each for each in {sample.picture for sample in earlier} if each.resolve() in relabelled}
    if both:
        findings.note(
            path, f"earlier labels replaced: of {len(both)} pictures, like {min(both).name}"
        )
    return [sample for sample in earlier if sample.picture not in both]
