"""CSV as spreadsheets save it: any separator, blank rows, and a title above the header."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from edge_shape.datasets.parsing import folded, is_missing, read_text
from edge_shape.errors import InputError

_MOST_TITLE_ROWS = 30
_UNITS = {"", "-", "px", "pixel", "pixels"}

Row = list[str]


class Sheet(NamedTuple):
    title: str
    header: Row
    header_line: int
    rows: list[tuple[int, Row]]
    """The stripped cells of each row below the header and any units, after its line number."""


def find_sheet(text: str, is_header: Callable[[Row], object]) -> Sheet | None:
    """The table under the first row that passes for a header, if one does."""
    lines = io.StringIO(text).readlines()
    filled = [index for index, line in enumerate(lines) if line.strip(" \t\n,;")]
    for start in filled[:_MOST_TITLE_ROWS]:
        for separator in "\t;|,":
            _, header = next(_rows(lines[start : start + 1], separator), (0, []))
            if len(header) > 1 and is_header(header):
                rows = [(start + line, row) for line, row in _rows(lines[start:], separator)]
                rows = [(line, row) for line, row in rows if row != header and not is_units(row)]
                return Sheet("".join(lines[:start]), header, start + 1, rows)
    return None


def read_records(path: Path, headings: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells by heading. These headings must be among them."""
    sheet = find_sheet(read_text(path), lambda row: set(headings) <= set(map(plain_heading, row)))
    if sheet is None:
        raise InputError(f"no header with the columns {', '.join(headings)}")
    names = [plain_heading(cell) for cell in sheet.header]
    blank = dict.fromkeys(names, "")
    return [(line, blank | dict(zip(names, row, strict=False))) for line, row in sheet.rows]


def plain_heading(cell: str) -> str:
    """`Nose X (px)` and `noseX` as `nose_x`."""
    words = re.sub(r"(?<=[a-z])(?=[XY]$)|\(px\)|\[px\]", " ", cell)
    return re.sub(r"\W+", "_", folded(words)).strip("_")


def refuse_thousands(cells: list[str]) -> None:
    """`1,250` and `1.250` are decimals only if the rest of the file writes decimals that way."""
    for mark, other in ",.", ".,":
        marked = [cell for cell in cells if mark in cell and other not in cell]
        thousands = re.compile(rf"[1-9]\d?[{mark}]\d\d\d")
        if not marked or not all(map(thousands.fullmatch, marked)):
            continue
        if len(marked) < sum(not is_missing(cell) for cell in cells):
            raise InputError(f"ambiguous number: {marked[0]}; save it with no thousands separator")


def full_row(row: Row, needed: int, headings: int) -> Row:
    """The row with a cell under every heading.

    Spreadsheets add and drop blank cells at a row's end, but filled ones must line up.
    """
    if len(row) < needed or any(row[headings:]):
        raise InputError(f"wrong count: {len(row)} cells under {headings} headings")
    return row + [""] * (headings - len(row))


def is_units(row: Row) -> bool:
    """Whether this is a second header row, of units."""
    return all(cell.strip("()[]").lower() in _UNITS for cell in row)


def from_text(cell: str) -> str:
    """A cell without the apostrophe that stops a spreadsheet from running it as a formula."""
    return re.sub(r"^'(?=\s*[=+@-])", "", cell)


def _rows(lines: list[str], separator: str) -> Iterator[tuple[int, Row]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and not cells[0].startswith("# "):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"not valid CSV: {error}") from None
