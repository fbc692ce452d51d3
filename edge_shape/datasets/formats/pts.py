"""iBUG `.pts`: one shape in a file named after its picture. The top-left pixel is (1, 1)."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edge_shape.datasets import parsing
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.label import Label, names_beside
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array

_COUNT = re.compile(r"n_points\s*:?\s*(\d{1,18})", re.IGNORECASE)


def read(path: Path, findings: Findings) -> Iterator[Label]:
    text = "\n".join(line for _, line in parsing.filled_lines(path))
    header, brace, body = text.rpartition("{")
    body, end, rest = body.partition("}")
    if "{" in header or rest.strip():
        raise InputError("more than one shape: give each a file, as a_1.pts and a_2.pts")
    if brace and not end:
        raise InputError("cut short: the closing brace is missing")
    lines = [line for line in body.splitlines() if line and ":" not in line]
    if not lines:
        raise InputError("holds no points")
    points = parsing.as_points([parsing.split_point(line) for line in lines])
    points[(points == 0).all(1)] = np.nan
    declared = _COUNT.search(text)
    parsing.check_count(int(declared[1]) if declared else None, len(points))
    yield Label(str(path), names_beside(path), points - 1)


def dumps(points: Array) -> str:
    lines = "".join(f"{x:.3f} {y:.3f}\n" for x, y in (points + 1).tolist())
    return f"version: 1\nn_points: {len(points)}\n{{\n{lines}}}\n"
