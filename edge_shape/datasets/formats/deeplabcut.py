"""DeepLabCut's CSV: a row for each picture, under a header of three rows, or four for many animals.

    scorer,,,Ann,Ann
    bodyparts,,,snout,snout
    coords,,,x,y
    labeled-data,clip,img0012.png,21.5,265.4

The picture's path fills one cell or three. The top-left pixel is (0, 0).
"""

import csv
import io
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile
from pathlib import Path, PurePosixPath

import numpy as np

from edge_shape.datasets import parsing
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.label import Label, LabelledSet, NotLabelsError
from edge_shape.datasets.picture_search import as_path
from edge_shape.datasets.spreadsheet import (
    Row,
    Sheet,
    find_sheet,
    from_text,
    full_row,
    refuse_thousands,
)
from edge_shape.errors import InputError
from edge_shape.sinks.table import as_text

FOLDER = "labeled-data"
_SCORER = "edge-shape"
FILE_NAME = f"CollectedData_{_SCORER}.csv"
_LEVELS = ("scorer", "individuals", "bodyparts", "coords")
_SCENE = "single"
"""The `individual` that holds the points which belong to no animal."""
_FRAME = re.compile(r"\d{1,9}$")

Parts = dict[str, dict[str, int]]
"""For each body part, the columns of its x and y."""


def find_table(text: str) -> Sheet | None:
    sheet = find_sheet(text, lambda row: row[0].lower() in _LEVELS)
    return sheet if sheet and any(row[0].lower() == "coords" for _, row in sheet.rows[:3]) else None


def is_part_of_project(file: Path) -> bool:
    """A project has a label file for each of its videos, and they make one set."""
    return file.absolute().parent.parent.name == FOLDER


def read(sheet: Sheet, path: Path, findings: Findings) -> Iterator[Label]:
    above = list(takewhile(lambda row: row[0].lower() in _LEVELS, (r for _, r in sheet.rows[:3])))
    levels = {row[0].lower(): row for row in [sheet.header, *above]}
    with parsing.laid_out_as("DeepLabCut's CSV"):
        animals = _animals(levels)
        columns = [
            part[axis] for each in animals.values() for part in each.values() for axis in "xy"
        ]
        first, needed = min(columns), max(columns) + 1
    rows = [(line, row) for line, row in sheet.rows if row not in above]
    is_predicted = path.stem.startswith("machinelabels") or (rows and rows[0][1][0].isdecimal())
    if is_predicted and "likelihood" in levels["coords"]:
        raise NotLabelsError("not labels: it holds DeepLabCut's predictions")
    if len(animals) > 1 and (scene := animals.pop(_SCENE, None)):
        findings.note(path, f"unique body parts left out: {', '.join(scene)}")
    refuse_thousands([cell for _, row in rows for cell in row[first:needed]])
    folder_of = cache(partial(_picture_folder, path))
    for line, cells in rows:
        where = f"{path}, line {line}"
        with findings.at(where):
            row = full_row(cells, needed, len(levels["coords"]))
            picture = as_path("/".join(map(from_text, filter(None, row[:first]))))
            for label in _labels(where, picture, row, animals):
                yield replace(label, picture_folder=folder_of(picture.parent.name))


def _picture_folder(file: Path, name: str) -> Path | None:
    """In a project, the folder of this name, or else the label file's own: it may be renamed."""
    if not is_part_of_project(file):
        return None
    named = Path(os.path.normpath(file.parent / ".." / name))
    return named if name and os.path.isdir(named) else file.parent  # noqa: PTH112


def _animals(levels: dict[str, Row]) -> dict[str, Parts]:
    count = len(levels["coords"])
    owners = _filled(levels.get("individuals", []), count)
    names = _filled(levels["bodyparts"], count)
    animals: dict[str, Parts] = defaultdict(lambda: defaultdict(dict))
    for column, axis in enumerate(map(str.lower, levels["coords"])):
        if axis in ("x", "y"):
            part = animals[owners[column]][from_text(names[column])]
            if part.setdefault(axis, column) != column:
                raise InputError(f"two points have one name: {names[column]}")
    return animals


def _filled(row: Row, count: int) -> Row:
    """A spreadsheet's merged cells leave blanks, which mean the cell before."""
    cells = [""]
    for cell in [*row, *[""] * count][:count]:
        cells.append(cell or cells[-1])
    return cells[1:]


def _labels(where: str, picture: PurePosixPath, row: Row, animals: dict[str, Parts]) -> list[Label]:
    if not picture.name:
        raise InputError("names no picture")
    frame = _FRAME.search(picture.stem)
    labels = [
        Label(
            f"{where}, {animal}" if animal else where,
            (str(picture),),
            parsing.as_points([(row[part["x"]], row[part["y"]]) for part in parts.values()]),
            names=tuple(parts),
            video=picture.parent.name if frame and FOLDER in picture.parts else None,
            frame=int(frame[0]) if frame else None,
        )
        for animal, parts in animals.items()
    ]
    # Most frames lack some of the animals, which is worth no note.
    return [label for label in labels if not np.isnan(label.points).all()] or labels[:1]


def dumps(labelled: LabelledSet) -> str:
    """A picture with no shape gets a blank row, for a person to fill in."""
    pictures, _, names = labelled
    most = max(1, *(len(picture.shapes) for picture in pictures))
    columns = [(n, as_text(name), axis) for n in range(most) for name in names for axis in "xy"]
    paths = [PurePosixPath(picture.name).parts for picture in pictures]
    is_split = all(len(parts) == 3 and parts[0] == FOLDER for parts in paths)
    header = {
        "scorer": [_SCORER] * len(columns),
        "individuals": [f"individual{n + 1}" for n, _, _ in columns] if most > 1 else [],
        "bodyparts": [name for _, name, _ in columns],
        "coords": [axis for _, _, axis in columns],
    }
    rows = [[level, *["", ""] * is_split, *cells] for level, cells in header.items() if cells]
    for picture, parts in zip(pictures, paths, strict=True):
        cells = [f"{value:.2f}" for points, _ in picture.shapes for value in points.ravel()]
        name = map(as_text, parts if is_split else [picture.name])
        rows.append([*name, *cells, *[""] * (len(columns) - len(cells))])
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
