"""Menpo LJSON, versions 1 to 3, named after its picture. A point is [y, x], or nulls if missing."""

from collections.abc import Iterator
from pathlib import Path

from edge_shape.datasets import parsing
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.label import Label, names_beside


def read(path: Path, findings: Findings) -> Iterator[Label]:
    document = parsing.parse_json(parsing.read_text(path))
    with parsing.laid_out_as("LJSON"):
        groups = document["groups"] if "landmarks" not in document else {"": document}
        if isinstance(groups, list):  # Version 1's groups are the parts of one shape.
            shapes = {"": [mark["point"] for part in groups for mark in part["landmarks"]]}
        else:
            shapes = {name: group["landmarks"]["points"] for name, group in groups.items()}
        most = max(map(len, shapes.values()))
        for name, points in shapes.items():
            where = f"{path}, group {name}" if len(shapes) > 1 else str(path)
            if len(points) == most:
                yield Label(where, names_beside(path), parsing.as_points(points)[:, ::-1])
            else:
                findings.note(where, f"smaller group left out: {len(points)} points, not {most}")
