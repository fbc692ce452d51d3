"""TPS, from tpsDig: a record for each specimen, opened by `LM=`. y should count up from the bottom.

The points of curves follow the landmarks. `SCALE=` turns pixels into lengths, so it is not used.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edge_shape.datasets import parsing
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.label import Axes, Label
from edge_shape.errors import InputError


def read(path: Path, findings: Findings) -> Iterator[Label]:
    records: dict[str, list[tuple[str, str]]] = {}
    title: list[tuple[str, str]] = []
    record = title
    for row, line in parsing.filled_lines(path):
        key, _, value = line.partition("=") if "=" in line else ("", "", line)
        key = key.strip().upper()
        if key in ("LM", "LM3"):
            record = records[f"{path}, line {row}"] = []
        record.append((key, value.strip()))
    if not records:
        raise InputError("not TPS: no line begins with LM=")
    axes = parsing.stated_axes("\n".join(value for _, value in title))
    for where, record in records.items():
        with findings.at(where):
            yield _specimen(where, record, axes, findings)


def _specimen(
    where: str, record: list[tuple[str, str]], axes: Axes | None, findings: Findings
) -> Label:
    fields = dict(record)
    if "LM3" in fields:
        raise InputError("3-D points: only points in a picture can be used")
    declared, pairs, in_outline = 0, [], False
    for key, value in record:
        if key in ("CURVES", "OUTLINES"):
            in_outline = key == "OUTLINES"
        elif key in ("LM", "POINTS") and not in_outline:
            declared += parsing.whole_number(value)
        elif not key and not in_outline:
            pairs.append(parsing.split_point(value))
    if "OUTLINES" in fields:
        findings.note(where, "outline left out: its points are not landmarks")
    parsing.check_count(declared, len(pairs))
    name = fields.get("IMAGE") or fields.get("ID")
    if not name:
        raise InputError("names no picture: add a line IMAGE=name.jpg")
    points = parsing.as_points(pairs)
    # tpsDig's -1 -1, after a program has multiplied it by the scale.
    points[(points[:, 0] < 0) & (points[:, 0] == points[:, 1])] = np.nan
    return Label(where, (name.strip('"'),), points, axes or "y up", y_in_doubt=not axes)
