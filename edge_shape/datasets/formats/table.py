"""CSV: a row for each shape (`image, x1, y1, x2, y2`) or for each point (`image, x, y`)."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edge_shape.datasets import parsing
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.formats.columns import BOX, Columns, find_columns
from edge_shape.datasets.label import Axes, Label, NotLabelsError
from edge_shape.datasets.spreadsheet import Row, Sheet, read_sheet
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array

_DIRECTION = re.compile(r"\by (?:counts )?(up|down)\b", re.IGNORECASE)
_AXES: dict[str, Axes] = {"up": "y up", "down": "pixels"}
_UNITS = {"", "-", "px", "pixel", "pixels"}
_INVISIBLE = {"0", "0.0", "0,0", "false", "no"}


def read(path: Path, findings: Findings) -> Iterator[Label]:
    sheet = read_sheet(path, find_columns)
    columns = find_columns(sheet.header) if sheet else None
    if not sheet or not columns or _has_other_headings(sheet, columns):
        raise NotLabelsError("no landmark columns: the header should be like image,x1,y1,x2,y2")
    if columns.unread:
        findings.note(path, f"columns left out: {', '.join(columns.unread)}")
    lines = sheet.rows if columns.has_header else [(sheet.header_line, sheet.header), *sheet.rows]
    shapes = _shapes(lines, columns, path, findings)
    rows = [row for shape in shapes.values() for row in shape]
    _refuse_thousands([row[index] for row in rows for p in columns.points for index in p[:2]])
    named = {columns.cell(row, "point") for row in rows if len(columns.points) == 1}
    names = sorted(named, key=parsing.natural_order)
    parsing.check_count(None, len(names))
    stated = _DIRECTION.search(sheet.title)
    axes = _AXES[stated[1].lower()] if stated else "y up or down"
    for where, shape in shapes.items():
        with findings.at(where):
            label = _label(where, _in_order(shape, names, columns), shape[0], columns, axes)
            if (unplaced := _unplaced(label.points)).any():
                findings.note(where, f"0, 0 read as a missing point: point {unplaced.argmax()}")
                label.points[unplaced] = np.nan
            yield label


def _has_other_headings(sheet: Sheet, columns: Columns) -> bool:
    """Whether rows that seem to have no header lie under headings that are not of landmarks."""
    above = sheet.title.strip().rpartition("\n")[2]
    headings = re.findall(r"[^\t;|,]+", above)
    return not (columns.has_header or above.startswith("#")) and len(headings) >= columns.count


def _unplaced(points: Array) -> Array:
    """Which points (n, 2) are at 0, 0 because many tools write a missing one so.

    It is a real pixel too, and is taken for one if the other points reach both of its edges.
    """
    at_origin = (points == 0).all(1)
    is_apart = (np.fmin.reduce(points[~at_origin], initial=np.inf) > 0).any()
    unplaced: Array = at_origin & is_apart
    return unplaced


def _shapes(
    lines: list[tuple[int, Row]], columns: Columns, path: Path, findings: Findings
) -> dict[str, list[Row]]:
    """The rows of each shape, by the place of its first."""
    shapes, places = defaultdict(list), dict[tuple[str, ...], str]()
    needed = max(max(point.x, point.y) for point in columns.points) + 1
    for line, row in lines:
        where = f"{path}, line {line}"
        if len(row) < needed or any(row[columns.count :]):
            findings.fault(where, f"wrong count: {len(row)} cells under {columns.count} headings")
        elif not all(cell.strip("()[]").lower() in _UNITS for cell in row):
            row += [""] * (columns.count - len(row))
            if len(columns.points) == 1:
                names = tuple(columns.cell(row, role) for role in ("picture", "person", "shape"))
                where = places.setdefault(names, where)
            shapes[where].append(row)
    return shapes


def _refuse_thousands(cells: list[str]) -> None:
    """`1,250` and `1.250` are decimals only if the rest of the file writes decimals that way."""
    for mark, other in ",.", ".,":
        marked = [cell for cell in cells if mark in cell and other not in cell]
        thousands = re.compile(rf"[1-9]\d?[{mark}]\d\d\d")
        if 0 < len(marked) < len(cells) and all(map(thousands.fullmatch, marked)):
            raise InputError(f"ambiguous number: {marked[0]}; save it with no thousands separator")


def _in_order(rows: list[Row], names: list[str], columns: Columns) -> list[Row]:
    """A shape's rows in the order of their points' names. A point with no row gets a blank one."""
    if "point" not in columns.roles or len(columns.points) > 1:
        return rows
    named = {columns.cell(row, "point"): row for row in rows}
    if len(named) < len(rows):
        raise InputError("a point comes twice: tell the faces apart in a column named face")
    return [named.get(name, [""] * columns.count) for name in names]


def _label(where: str, rows: list[Row], first: Row, columns: Columns, axes: Axes) -> Label:
    name = columns.cell(first, "picture")
    if not name:
        raise InputError("names no picture")
    pairs = [
        ("", "") if visible and row[visible].lower() in _INVISIBLE else (row[x], row[y])
        for row in rows
        for x, y, visible in columns.points
    ]
    sides = [columns.cell(first, role) for role in BOX]
    box = parsing.as_box(*sides, origin=0) if any(sides) else None
    person = parsing.folded(columns.cell(first, "person")) or None
    return Label(where, (name,), parsing.as_points(pairs), axes, box, person)
