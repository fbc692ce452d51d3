"""Ultralytics' YOLO-pose: `labels/train/a.txt` is of `images/train/a.jpg`, with a line an object.

A line holds the class, the box's centre and size, and each point's x, y and perhaps visibility, in
fractions of the picture's size. A YAML file above says how many points there are, and their names.
"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_shape.datasets import parsing
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.label import (
    MODEL_LABELLED,
    Label,
    LabelledPicture,
    LabelledSet,
    NotLabelsError,
)
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array

SETTINGS_NAME = "data.yaml"
YAML_SUFFIXES = (".yaml", ".yml")
_LEVELS_ABOVE = 4
_LINE = re.compile(r"\s*\d+(\.0*)?(\s+[01]?[.,]?\d+(e-\d+)?){4}(\s|$)")
_VISIBLE = 2


class _DataYaml(NamedTuple):
    point_count: int
    stride: int
    """How many numbers each point has: 2, or 3 with its visibility."""
    names: dict[str, tuple[str, ...]]
    """The points' names, by class."""
    class_count: int = 1


def is_in_set(path: Path) -> bool:
    """Whether a file lies where a set's YAML file puts the labels."""
    folders = [folder.name.lower() for folder in path.absolute().parents[:_LEVELS_ABOVE]]
    return path.name != "classes.txt" and "labels" in folders and bool(_settings_file(path))


def reads_like(text: str) -> bool:
    """Whether a file opens with a class, a box in fractions, and then only numbers."""
    first = text.lstrip().partition("\n")[0]
    if not _LINE.match(first) or re.search("[a-df-zA-Z]", first):
        return False
    return all(parsing.number(cell) <= 1 for cell in first.split()[1:5])


def suits(file: Path, count: int, names: Sequence[str] | None) -> bool:
    """Whether the settings in this file suit the lines that `dumps` writes of these points."""
    settings = _settings(parsing.read_text(file))
    theirs = settings.names.get("0")
    return settings[:2] == (count, 3) and (not names or theirs in (None, tuple(names)))


def read(path: Path, findings: Findings) -> Iterator[Label]:
    lines, file = parsing.filled_lines(path), _settings_file(path)
    settings = None if file else _guess_settings(lines[0][1].split()[5:])
    if file:
        with findings.at(file):
            settings = _settings(parsing.read_text(file))
    if settings is None:
        return
    if settings.class_count > 1:
        findings.note(file, f"classes read as one: {settings.class_count}")
    folder = _picture_folder(path.parent)
    for row, line in lines:
        where = f"{path}, line {row}"
        with findings.at(where):
            kind, *cells = line.split()
            if len(cells) == 4:
                findings.note(where, "left out because no point is marked")
                continue
            if len(cells) != (expected := 4 + settings.point_count * settings.stride):
                raise InputError(f"wrong count: {len(cells) + 1} numbers, not {expected + 1}")
            x, y, width, height = map(parsing.number, cells[:4])
            if max(x, y) > 2:
                raise InputError("not fractions: YOLO's numbers run from 0 to 1")
            yield Label(
                where,
                (path.stem, f"{path.stem}.jpg"),  # The stem may itself end like a picture.
                _points(cells[4:], settings.stride),
                "fractions",
                parsing.as_box(x - width / 2, y - height / 2, width, height, origin=0),
                names=settings.names.get(str(parsing.whole_number(kind))),
                picture_folder=folder,
            )


def _points(cells: list[str], stride: int) -> Array:
    points = parsing.as_points(list(zip(cells[::stride], cells[1::stride], strict=True)))
    if stride == 3:
        points[[parsing.number(cell) <= 0 for cell in cells[2::3]]] = np.nan
    else:  # Ultralytics takes a negative number for a missing point.
        points[(points < 0).any(1)] = np.nan
    points[(points == 0).all(1)] = np.nan
    return points


def _picture_folder(folder: Path) -> Path | None:
    """The same path with its last `labels` as `images`."""
    for each in folder, folder.absolute():
        for labels in each, *each.parents:
            if labels.name.lower() == "labels":
                images = labels.with_name("images") / each.relative_to(labels)
                return images if images.is_dir() else None
    return None


def _guess_settings(cells: list[str]) -> _DataYaml:
    if not cells:
        raise NotLabelsError("no landmarks: it holds YOLO boxes")
    # With no visibility, points cannot be told from the outlines that YOLO stores the same way.
    if len(cells) % 3 or not {parsing.number(cell) for cell in cells[2::3]} <= {0, 1, 2}:
        raise NotLabelsError("YOLO labels need a data.yaml, with a line like kpt_shape: [17, 2]")
    return _DataYaml(len(cells) // 3, 3, {})


def _settings_file(path: Path) -> Path | None:
    for folder in path.absolute().parents[:_LEVELS_ABOVE]:
        for file in _yaml_files(folder, folder.stat().st_mtime_ns):
            if b"kpt_shape" in file.read_bytes():
                return file
    return None


@lru_cache(maxsize=64)
def _yaml_files(folder: Path, changed: int) -> list[Path]:
    """Cached until the folder changes, as each of its many label files asks."""
    return sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() in YAML_SUFFIXES)


@lru_cache(maxsize=8)
def _settings(text: str) -> _DataYaml:
    import yaml  # Not in the base install.

    try:
        document = yaml.load(text, yaml.BaseLoader)  # All strings: a point may be called `no`.
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from None
    with parsing.laid_out_as("YOLO's settings"):
        count, stride = map(int, document["kpt_shape"])
        if stride not in (2, 3):
            raise ValueError("kpt_shape must end in 2 or 3")
        parsing.check_count(None, count)
        listed = document.get("kpt_names") or {}
        by_class = listed if isinstance(listed, dict) else {"0": listed}
        names = {kind: tuple(map(str.strip, each)) for kind, each in by_class.items()}
        if any(len(each) != count for each in names.values()):
            raise ValueError(f"kpt_names must list {count} points")
        classes = document.get("names")
        return _DataYaml(
            count, stride, names, len(classes) if isinstance(classes, dict | list) else 1
        )


def dumps(picture: LabelledPicture) -> str:
    """Ultralytics drops a picture that has a number outside 0 to 1, so such points are missing."""
    lines = []
    for points, box in picture.shapes:
        low, high = ((np.reshape(box, (2, 2)).cumsum(0) + 0.5) / picture.size).clip(0, 1)
        cells = ["0", *(f"{value:.6f}" for value in (*(low + high) / 2, *high - low))]
        for x, y in (points / picture.size).tolist():
            is_inside = 0 <= x <= 1 and 0 <= y <= 1
            cells.append(f"{x:.6f} {y:.6f} {_VISIBLE}" if is_inside else "0 0 0")
        lines.append(" ".join(cells) + "\n")
    return "".join(lines)


def dumps_settings(labelled: LabelledSet, mirror: Sequence[int] | None) -> str:
    """JSON's strings and lists are YAML too."""
    settings = {
        "train": "images",
        "val": "images",
        "kpt_shape": json.dumps([len(labelled.names), 3]),
        "flip_idx": mirror and json.dumps(mirror),
        "names": f"{{0: {labelled.kind}}}",
        "kpt_names": f"{{0: {json.dumps(labelled.names, ensure_ascii=False)}}}",
    }
    lines = [f"{key}: {value}\n" for key, value in settings.items() if value]
    return "".join([f"# {MODEL_LABELLED}\n", *lines])
