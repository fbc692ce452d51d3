"""Read labels that show the same people in several views, and pair them up."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_shape.datasets import read_dataset
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.formats import READERS, read_labels
from edge_shape.datasets.label import Label, NotLabelsError
from edge_shape.datasets.matching import match_points
from edge_shape.datasets.parsing import folded, natural_order
from edge_shape.datasets.picture_search import (
    PictureSearch,
    checked_header,
    files_under,
    is_picture_name,
)
from edge_shape.datasets.spreadsheet import read_records
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array
from edge_shape.shapes.alignment import in_own_box
from edge_shape.views.estimator import FEWEST_PEOPLE, checked_shapes

_COLUMNS = ("person", "view", "file")
_TABLE_SUFFIXES = (".csv", ".tsv")
_FRONTAL_NAMES = ("1", "frontal", "front", "neutral")
# IMM ends each name with the person's sex: 07-3m is person 07 in view 3.
_FILE_NAME = re.compile(r"(?P<person>.+)-(?:(?P<number>\d+)[mf]|(?P<view>[^-]+))", re.IGNORECASE)


class Pairs(NamedTuple):
    """The people who have both the source view and one target view."""

    people: list[str]
    sources: Array
    """(people, points, 2) pixels, like `targets`."""
    targets: Array


@dataclass(frozen=True)
class PairedViews:
    source: str
    """The name of the view that estimates start from."""
    pairs: dict[str, Pairs]
    """By the name of the target view."""
    files: list[Path]

    def source_shapes(self) -> Array:
        """(people, points, 2), each person once."""
        shapes = {
            person: shape
            for people, sources, _ in self.pairs.values()
            for person, shape in zip(people, sources, strict=True)
        }
        return np.array(list(shapes.values()))


class _Entry(NamedTuple):
    person: str
    view: str
    file: Path
    label: Label


def read_pairs(
    path: Path,
    *,
    source: str | None = None,
    views: Sequence[str] = (),
    at_least: int = FEWEST_PEOPLE,
) -> PairedViews:
    """Pair each target view, or only `views`, with the source view.

    `path` is a CSV of person, view and file, or labels whose names are PERSON-VIEW. One InputError
    lists every fault, and whatever is left out is logged.
    """
    findings = Findings()
    entries = list(_read_entries(path, findings))
    shapes = _by_view_and_person(entries, findings)
    findings.raise_faults()
    if len(shapes) < 2:
        raise InputError(
            f"{path}: no paired labels found: name them PERSON-VIEW, like 07-3m.asf or "
            f"ada-left.pts, for two views or more, or give a CSV of {', '.join(_COLUMNS)}"
        )
    source = _source_view(list(shapes), source)
    targets = [name for name in shapes if name != source]
    pairs = {}
    for view in [view_named(name, targets) for name in views] or targets:
        people = _paired_people(shapes, source, view, findings)
        if len(people) >= at_least:
            sides = (np.array([shapes[side][who] for who in people]) for side in (source, view))
            pairs[view] = Pairs(people, *sides)
        else:
            findings.fault(
                f"view {view}",
                f"too few people: {len(people)} also have view {source}, and at least {at_least} "
                "are needed; add labels, or name the other views with --view",
            )
    findings.log_notes()
    findings.raise_faults()
    return PairedViews(source, pairs, [path, *(entry.file for entry in entries)])


def view_named(name: str, views: Sequence[str]) -> str:
    """The one of `views` that a user means."""
    if (plain := _plain(name)) not in views:
        raise InputError(f"there is no view {name} to choose here, only {', '.join(views)}")
    return plain


def _plain(name: str) -> str:
    """`Left` is `left`, and both `01` and a spreadsheet's `1.0` are `1`."""
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", folded(name.strip()))


def _source_view(views: list[str], wanted: str | None) -> str:
    if wanted is not None:
        return view_named(wanted, views)
    frontal = [name for name in _FRONTAL_NAMES if name in views]
    if len(frontal) != 1:
        raise InputError(f"say with --from which view is the frontal one: {', '.join(views)}")
    return frontal[0]


def _read_entries(path: Path, findings: Findings) -> Iterator[_Entry]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir():
        search = PictureSearch(path)
        for file in files_under(path):
            if file.suffix.lower() in READERS and (name := _person_and_view(file, findings)):
                with findings.at(file):
                    try:
                        yield _Entry(*name, file, _read_label(file, search))
                    except NotLabelsError as error:
                        findings.note(file, f"left out: {error}")
    elif path.suffix.lower() in _TABLE_SUFFIXES:
        with findings.at(path):
            yield from _read_table(path, findings)
    else:
        for sample in read_dataset(path):
            if name := _person_and_view(sample.picture, findings):
                yield _Entry(*name, sample.picture, Label(sample.origin, (), sample.points))


def _person_and_view(file: Path, findings: Findings) -> tuple[str, str] | None:
    if match := _FILE_NAME.fullmatch(file.stem):
        return match["person"], match["number"] or match["view"]
    findings.note(file, "left out: its name is not PERSON-VIEW")
    return None


def _read_table(path: Path, findings: Findings) -> Iterator[_Entry]:
    search = PictureSearch(path.parent)
    for line, record in read_records(path, _COLUMNS):
        person, view, name = (record[column] for column in _COLUMNS)
        if empty := [column for column in _COLUMNS if not record[column]]:
            findings.fault(f"{path}, line {line}", f"empty cell: no {' or '.join(empty)}")
            continue
        file = path.parent / name.replace("\\", "/")
        with findings.at(f"{path}, line {line}: {name}"):
            file = _label_beside(file) if is_picture_name(file) else file
            yield _Entry(person, view, file, _read_label(file, search))


def _label_beside(picture: Path) -> Path:
    named = [picture.with_suffix(case(each)) for each in READERS for case in (str.lower, str.upper)]
    label = next(filter(Path.is_file, named), None)
    if label is None:
        raise InputError("no label file: none beside this picture has its name")
    return label


def _read_label(file: Path, search: PictureSearch) -> Label:
    """One search serves all files, where `read_points` would list the folder again for each."""
    findings = Findings()
    labels = read_labels(file, findings)
    if findings.faults:
        raise InputError(findings.faults[0].cause)
    if len(labels) != 1:
        raise InputError(f"not one shape: it holds {len(labels)}")
    if not labels[0].needs_size:
        return labels[0]
    [pictures] = search.candidates(file.parent, labels)
    if len(pictures) != 1:
        raise InputError(f"needs its picture's size: {len(pictures)} pictures have its name")
    return labels[0].on_picture(checked_header(pictures[0]).size)


def _by_view_and_person(entries: list[_Entry], findings: Findings) -> dict[str, dict[str, Array]]:
    matched = match_points([entry.label for entry in entries], findings)
    shapes = defaultdict[str, dict[str, Array]](dict)
    for person, view, file, label in entries:
        if label not in matched:
            continue
        with findings.at(file):
            points = matched[label].points
            checked_shapes([points])
            first = shapes[_plain(view)].setdefault(_plain(person), points)
            if not np.array_equal(first, points):
                raise InputError(f"two shapes: person {person} already has another in view {view}")
    return {view: shapes[view] for view in sorted(shapes, key=natural_order)}


def _paired_people(
    shapes: dict[str, dict[str, Array]], source: str, view: str, findings: Findings
) -> list[str]:
    """Those with both views. A copy of another would count twice, and give a test its answer."""
    people, seen = [], dict[bytes, str]()
    for person in sorted(shapes[source].keys() | shapes[view].keys(), key=natural_order):
        where = f"person {person}, view {view}"
        if lacking := [side for side in (source, view) if person not in shapes[side]]:
            findings.note(where, f"unpaired, so left out: there is no label of view {lacking[0]}")
            continue
        both = in_own_box(np.array([shapes[source][person], shapes[view][person]]))
        first = seen.setdefault(both.astype(np.float16).tobytes(), person)
        if first == person:
            people.append(person)
        else:
            findings.note(where, f"duplicate, so left out: the shapes are person {first}'s")
    return people
