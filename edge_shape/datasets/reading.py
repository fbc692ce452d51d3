"""From a path to checked samples: find the label files, read them, and find their pictures."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_shape.datasets.direction import y_counts_up
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.formats import READERS, read_labels
from edge_shape.datasets.label import Label, NotLabelsError, Size
from edge_shape.datasets.picture_search import PictureSearch, files_under, is_picture, picture_size
from edge_shape.datasets.sample import Sample
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array
from edge_shape.shapes.measures import shape_size

_FAR_OFF = 0.5
"""How far past the picture's edge a point may lie, in picture sizes. Faces do get cut off."""
_IMM_PERSON = re.compile(r"(\d\d)-\d[mf]")
_FLICKR_PHOTO = re.compile(r"((?:helen_|afw_)\d+)_\d+|(\d{6,})_\d")


@dataclass(frozen=True)
class Dataset:
    samples: list[Sample]
    """The sound ones, in the order of their files."""
    label_files: list[Path]
    findings: Findings


class _Pictured(NamedTuple):
    label: Label
    file: Path
    picture: Path
    size: Size


def read_dataset(path: str | os.PathLike[str], *, at_least: int = 1) -> list[Sample]:
    """The samples in a label file or folder. One InputError lists every fault; notes are logged."""
    dataset = check_dataset(path, at_least=at_least)
    dataset.findings.log_notes()
    dataset.findings.raise_faults()
    return dataset.samples


def read_points(path: Path) -> list[Array]:
    """The shapes (n, 2) in one label file. Only `.asf` and TPS need their pictures."""
    findings, labels = Findings(), []
    with findings.at(path):
        labels = read_labels(path, findings)
    findings.raise_faults()
    if any(label.needs_size for label in labels):
        return [sample.points for sample in read_dataset(path)]
    return [label.points for label in labels]


def check_dataset(path: str | os.PathLike[str], *, at_least: int = 1) -> Dataset:
    """Read all that can be read, and say what is wrong with the rest."""
    path, findings = Path(path), Findings()
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    files = list(files_under(path)) if path.is_dir() else [path]
    labels = _read_files(files, findings, named=not path.is_dir())
    labels = _of_one_scheme(labels, findings)
    pictured = list(_with_pictures(labels, path if path.is_dir() else path.parent, findings))
    samples = _samples(_settle_direction(pictured, findings), findings)
    if path.is_dir():
        _refuse_rival_sets(path, samples, findings)
        labelled = {each.picture for each in pictured}
        bare = [file for file in files if is_picture(file) and file not in labelled]
        # A faulty label's picture would seem bare too.
        if bare and not findings.faults:
            findings.note(
                path, f"pictures left out: {len(bare)} have no label, like {bare[0].name}"
            )
    count = sum(map(len, labels.values()))
    if not count and not findings.faults:
        findings.fault(path, f"no labels found: the suffixes read are {' '.join(READERS)}")
    elif count > 0 and len(samples) + len(findings.faults) < at_least:
        findings.fault(path, f"too few samples: {len(samples)}, and at least {at_least} are needed")
    return Dataset([sample for _, sample in samples], list(labels), findings)


def _read_files(files: list[Path], findings: Findings, named: bool) -> dict[Path, list[Label]]:
    labels = {}
    for file in files if named else [file for file in files if file.suffix.lower() in READERS]:
        with findings.at(file):
            try:
                labels[file] = read_labels(file, findings)
            except NotLabelsError as error:
                if named:
                    raise
                findings.note(file, f"file left out: {error}")
    return labels


def _of_one_scheme(labels: dict[Path, list[Label]], findings: Findings) -> dict[Path, list[Label]]:
    """The labels that have points. One with another number of them than most is a fault."""
    kept = defaultdict(list)
    for file, in_file in labels.items():
        for label in in_file:
            if np.isnan(label.points).all():
                findings.note(label.where, "left out because no point is marked")
            else:
                kept[file].append(label)
    counts = Counter(len(label.points) for in_file in kept.values() for label in in_file)
    usual = max(counts, key=counts.__getitem__, default=0)
    for in_file in kept.values():
        for label in in_file:
            if len(label.points) != usual:
                cause = f"mixed point counts: {len(label.points)} here, and {usual} in most labels"
                findings.fault(label.where, cause)
        in_file[:] = [label for label in in_file if len(label.points) == usual]
    return kept


def _with_pictures(
    labels: dict[Path, list[Label]], root: Path, findings: Findings
) -> Iterator[_Pictured]:
    search, size_of = PictureSearch(root), cache(picture_size)
    folders: dict[Path, list[tuple[Path, Label]]] = defaultdict(list)
    for file, in_file in labels.items():
        folders[file.parent] += [(file, label) for label in in_file]
    for folder, in_folder in folders.items():
        found = search.candidates(folder, [label for _, label in in_folder])
        first = next((pictures[0] for pictures in found if pictures), None)
        if first and os.path.relpath(first, root).startswith(".."):
            findings.note(folder, f"pictures taken from another folder: {first.parent}")
        for (file, label), pictures in zip(in_folder, found, strict=True):
            with findings.at(label.where):
                if not pictures:
                    raise InputError(f"picture not found: {label.picture_names[0]}")
                if len(pictures) > 1:
                    raise InputError(f"ambiguous picture: {pictures[0]} or {pictures[1]}")
                yield _Pictured(label, file, pictures[0], size_of(pictures[0]))


def _settle_direction(pictured: list[_Pictured], findings: Findings) -> list[_Pictured]:
    unsure = defaultdict(list)
    for each in pictured:
        if each.label.axes == "y up or down":
            unsure[each.file].append(each)
    upward = set()
    for file, rows in unsure.items():
        with findings.at(file):
            if y_counts_up([row.picture for row in rows], [row.label.points for row in rows]):
                findings.note(file, "y read as counting up: only that way fits the pictures")
                upward.add(file)
    return [
        each._replace(label=replace(each.label, axes="y up")) if each.file in upward else each
        for each in pictured
    ]


def _samples(pictured: list[_Pictured], findings: Findings) -> list[tuple[Path, Sample]]:
    """Each sound label once, with its file."""
    samples, seen, repeats = [], dict[tuple[Path, bytes], str](), defaultdict(list)
    for label, file, picture, size in pictured:
        with findings.at(label.where):
            points = label.in_pixels(size)
            _check_fit(label, points, size)
            key = picture, points.round(2).tobytes()
            if key in seen:
                repeats[file].append(seen[key])
                continue
            seen[key], group = label.where, label.person or _group(picture)
            samples.append((file, Sample(picture, points, group, label.box, origin=label.where)))
    for file, firsts in repeats.items():
        findings.note(file, f"repeated labels read once: {len(firsts)}, like {firsts[0]}")
    return samples


def _check_fit(label: Label, points: Array, size: Size) -> None:
    if label.picture_size not in (None, size):
        stated, real = ("x".join(map(str, each or ())) for each in (label.picture_size, size))
        raise InputError(f"picture resized or turned: it was labelled at {stated} and is {real}")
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
    sets = [str(file.relative_to(path)) for file in pictures if len(pictures[file]) > 1]
    if sets and len(pictures) > 1:
        singles = len(pictures) - len(sets)
        rest = f", or move them away from the {singles} other label files" if singles else ""
        findings.fault(path, f"several sets of labels: name one of {', '.join(sets)}{rest}")
