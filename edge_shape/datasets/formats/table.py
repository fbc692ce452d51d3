"""CSV: a row for each shape (`image, x1, y1, x2, y2`) or for each point (`image, x, y`)."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_shape.datasets import parsing
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.formats.columns import BoxColumns, Columns, PointColumns, find_columns
from edge_shape.datasets.label import Axes, Label, NotLabelsError, unread_layout
from edge_shape.datasets.spreadsheet import Row, Sheet, find_sheet, full_row, refuse_thousands
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array

_INVISIBLE = {"0", "0.0", "0,0", "false", "no"}
_ROWS_TO_JUDGE_BY = 50


def read(text: str, path: Path, findings: Findings) -> Iterator[Label]:
    sheet = find_sheet(text, find_columns)
    columns = find_columns(sheet.header) if sheet else None
    if not sheet or not columns or _has_other_headings(sheet, columns):
        raise NotLabelsError(
            "no landmark columns, so its layout is not read: use a header like image,x1,y1,x2,y2"
        )
    return read_sheet(sheet, path, findings)


def read_sheet(sheet: Sheet, path: Path, findings: Findings) -> Iterator[Label]:
    columns = find_columns(sheet.header)
    if columns and columns.box and columns.box.may_be_points:
        if _box_holds_points(sheet, columns.box, columns.points):
            headings = ", ".join(sheet.header[index] for index in columns.box.indices)
            findings.note(path, f"columns read as a box: {headings}")
        else:
            columns = find_columns(sheet.header, doubtful_box=False)
    if not columns:
        raise unread_layout()
    if columns.unread:
        findings.note(path, f"columns left out: {', '.join(columns.unread)}")
    lines = sheet.rows if columns.has_header else [(sheet.header_line, sheet.header), *sheet.rows]
    shapes = _shapes(lines, columns, path, findings)
    rows = [row for shape in shapes.values() for row in shape]
    named = {columns.cell(row, "point"): None for row in rows if len(columns.points) == 1}
    names = sorted(named, key=parsing.natural_order)
    parsing.check_count(None, len(names))
    if len(names) > 1:
        columns = replace(columns, names=tuple(names))
    axes = parsing.stated_axes(sheet.title)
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


def _box_holds_points(sheet: Sheet, box: BoxColumns, pairs: list[PointColumns]) -> bool:
    """Whether nearly all the points lie in or near their rows' boxes."""
    inside = []
    for _, row in sheet.rows[:_ROWS_TO_JUDGE_BY]:
        with suppress(InputError, IndexError):
            if not (found := box.read(row)):
                continue
            corner, sides = np.reshape(found, (2, 2))
            # A box's first corner is on its left, where an animal's head may be on either side.
            if box.form == "corners" and parsing.number(row[box.indices[0]]) > corner[0]:
                return False
            points = parsing.as_points([(row[x], row[y]) for x, y, _ in pairs])
            offsets = points[~np.isnan(points[:, 0])] - corner - sides / 2
            inside += (np.abs(offsets) <= 0.75 * sides).all(1).tolist()
    return sum(inside) >= 0.8 * len(inside)


def _unplaced(points: Array) -> Array:
    """Which points (n, 2) are at 0, 0 because many tools write a missing one so.

    It is a real pixel too, and is taken for one if the other points reach both of its edges.
    """
    unplaced: Array = (points == 0).all(1)
    if unplaced.any():
        unplaced &= (np.fmin.reduce(points[~unplaced], initial=np.inf) > 0).any()
    return unplaced


def _shapes(
    lines: list[tuple[int, Row]], columns: Columns, path: Path, findings: Findings
) -> dict[str, list[Row]]:
    """The rows of each shape, by the place of its first."""
    shapes, places = defaultdict(list), dict[tuple[str, ...], str]()
    indices = [index for point in columns.points for index in point[:2]]
    needed, numbers = max(indices) + 1, []
    for line, cells in lines:
        where = f"{path}, line {line}"
        with findings.at(where):
            row = full_row(cells, needed, columns.count)
            numbers += [row[index] for index in indices]
            if len(columns.points) == 1:
                roles = ("picture", "frame", "person", "shape")
                where = places.setdefault(tuple(columns.cell(row, role) for role in roles), where)
            shapes[where].append(row)
    refuse_thousands(numbers)
    return shapes


def _in_order(rows: list[Row], names: list[str], columns: Columns) -> list[Row]:
    """A shape's rows in the order of their points' names. A point with no row gets a blank one."""
    if "point" not in columns.roles or len(columns.points) > 1:
        return rows
    named = {columns.cell(row, "point"): row for row in rows}
    if len(named) < len(rows):
        raise InputError("a point comes twice: tell the faces apart in a column named face")
    return [named.get(name, [""] * columns.count) for name in names]


def _label(where: str, rows: list[Row], first: Row, columns: Columns, axes: Axes | None) -> Label:
    name = columns.cell(first, "picture")
    if not name:
        raise InputError("names no picture")
    pairs = [
        ("", "") if visible and row[visible].lower() in _INVISIBLE else (row[x], row[y])
        for row in rows
        for x, y, visible in columns.points
    ]
    box = columns.box and columns.box.read(first)
    person, video, frame = (
        None if parsing.is_missing(cell := columns.cell(first, role)) else cell
        for role in ("person", "video", "frame")
    )
    is_number = frame and frame[0].isdigit() and frame[-1].isdigit()
    return Label(
        where,
        (name,),
        parsing.as_points(pairs),
        axes or "pixels",
        box and parsing.as_box(*box, origin=0),
        person and parsing.folded(person),
        names=columns.names if len(columns.names or ()) == len(pairs) else None,
        y_in_doubt=not axes,
        video=video,
        frame=parsing.whole_number(frame) if is_number else None,
    )
