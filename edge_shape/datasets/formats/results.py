"""The CSV that `edge-shape run` writes, of pictures or of a video's frames.

Its points are `x0,y0` and so on. Named points follow again as `NAME_x,NAME_y`.
"""

import os
from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from edge_shape.datasets import parsing
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.label import Label, NotLabelsError
from edge_shape.datasets.spreadsheet import (
    Row,
    Sheet,
    find_sheet,
    from_text,
    full_row,
    plain_heading,
    refuse_thousands,
)
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array

_HEADINGS = {"source", "frame", "utc", "width", "height", "x0", "y0"}


def find_table(text: str) -> Sheet | None:
    return find_sheet(text, lambda row: set(map(plain_heading, row)) >= _HEADINGS)


def read(sheet: Sheet, path: Path, findings: Findings) -> Iterator[Label]:
    at = {plain_heading(cell): index for index, cell in reversed(list(enumerate(sheet.header)))}
    numbers = takewhile(lambda n: f"x{n}" in at and f"y{n}" in at, count())
    pairs = [(at[f"x{n}"], at[f"y{n}"]) for n in numbers]
    named = _named_columns(sheet.header)
    if named and len(named) != len(pairs):
        findings.note(path, f"named columns left out: {len(named)} for {len(pairs)} points")
        named = {}
    needed = max(at[heading] for heading in _HEADINGS - {"x0", "y0"}) + 1
    rows = []
    for line, cells in sheet.rows:
        with findings.at(f"{path}, line {line}"):
            # A frame in which nothing was found has no points.
            is_empty = all(map(parsing.is_missing, cells[pairs[0][0] :]))
            row = full_row(cells, needed if is_empty else np.max(pairs) + 1, len(sheet.header))
            if not is_empty:
                rows.append((line, row))
    if any(not parsing.is_missing(row[at["utc"]]) for _, row in rows):
        raise NotLabelsError("not labels: it is of a camera or stream, whose frames are gone")
    refuse_thousands([row[index] for _, row in rows for pair in pairs for index in pair])
    for line, row in rows:
        where = f"{path}, line {line}"
        with findings.at(where):
            points = _points(row, pairs)
            again = _points(row, [*named.values()]) if named else points
            if not np.array_equal(points, again, equal_nan=True):
                raise InputError(
                    "named and numbered columns differ: correct both, or delete the named"
                )
            sides = {side: row[at[side]] for side in ("width", "height")}
            # The box is left out: it is only the points' extent, and stale once they are corrected.
            yield Label(
                where,
                (_source(from_text(row[at["source"]]), path),),
                points,
                picture_size=parsing.stated_size(sides),
                names=tuple(named) or None,
                frame=parsing.whole_number(row[at["frame"]]),
            )


def _named_columns(header: Row) -> dict[str, tuple[int, int]]:
    plain = list(map(plain_heading, header))
    last = {heading: index for index, heading in enumerate(plain)}
    # A point may be called `box` too.
    box = plain.index("box_x") if "box_x" in last else None
    return {
        from_text(header[index])[:-1].rstrip("_ "): (index, last[f"{heading[:-1]}y"])
        for index, heading in enumerate(plain)
        if heading.endswith("_x") and f"{heading[:-1]}y" in last and index != box
    }


def _points(row: Row, pairs: list[tuple[int, int]]) -> Array:
    return parsing.as_points([(row[x], row[y]) for x, y in pairs])


def _source(name: str, table: Path) -> str:
    """`run` names a file as it was typed, from the folder that it ran in."""
    is_here = not os.path.isfile(table.parent / name) and os.path.isfile(name)  # noqa: PTH113
    return str(Path(name).absolute()) if is_here else name
