"""Text files with a line for each face: WFLW's lists, CelebA's, and tables saved as `.txt`.

WFLW gives x and y in turn, then perhaps a box's corners and six attributes, then the picture.
CelebA gives a count and the points' headings, then each picture and its numbers.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edge_shape.datasets import parsing
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.formats import table
from edge_shape.datasets.formats.columns import find_columns, find_roles
from edge_shape.datasets.label import Label, unread_layout
from edge_shape.datasets.picture_search import is_picture_name
from edge_shape.datasets.spreadsheet import Sheet, find_sheet, is_units
from edge_shape.errors import InputError

_MOST_TITLE_LINES = 30
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?|nan?", re.IGNORECASE)
_ATTRIBUTES = 6
_WFLW_NUMBERS = 196
_CELEBA_LIST = re.compile(r"list_landmarks_((?:align_)?celeba)")

Lines = list[tuple[int, list[str]]]


def read(text: str, path: Path, findings: Findings) -> Iterator[Label]:
    """A readme may describe such lines, so headings count only with numbers under them."""
    lines = [(row, line.split()) for row, line in enumerate(text.split("\n"), 1)]
    lines = [(row, cells) for row, cells in lines if cells and cells[0][0] != "#"]
    for start, (row, cells) in enumerate(lines[:_MOST_TITLE_LINES]):
        if len(_leading_numbers(cells)) >= 6 and is_picture_name(cells[-1]):
            return _wflw(lines[start:], path, findings)
        if _are_headings(cells) and _has_numbers(lines[start + 1 :]):
            title = "\n".join(" ".join(above) for _, above in lines[:start])
            return _celeba(Sheet(title, cells, row, lines[start + 1 :]), path, findings)
    sheet = None
    with suppress(InputError):
        sheet = find_sheet(text, find_columns)
    # With no headings, the order of the numbers after a name differs from set to set.
    if not sheet or is_picture_name(sheet.header[0]) or not _has_numbers(sheet.rows):
        raise unread_layout()
    return table.read_sheet(sheet, path, findings)


def _are_headings(cells: list[str]) -> bool:
    """Whether spaces part these as headings, and do not lie within them."""
    of_points = [cell for cell in cells if re.fullmatch(r"(?i)[xy]_?\d+|\w*[_\d][xy]", cell)]
    return len(of_points) >= max(4, len(cells) / 2)


def _has_numbers(rows: Lines) -> bool:
    """Whether the first or, under a row of units, the second is mostly numbers."""
    return any(
        2 * sum(map(bool, map(_NUMBER.fullmatch, cells))) >= len(cells) for _, cells in rows[:2]
    )


def _leading_numbers(cells: list[str]) -> list[str]:
    count = next((at for at, cell in enumerate(cells) if not _NUMBER.fullmatch(cell)), len(cells))
    return cells[:count]


def _wflw(lines: Lines, path: Path, findings: Findings) -> Iterator[Label]:
    rows = [(row, _leading_numbers(cells), cells) for row, cells in lines]
    has_attributes = set(rows[0][1][-_ATTRIBUTES:]) <= {"0", "1"}
    folders = (folder / "WFLW_images" for folder in path.absolute().parents[1:3])
    folder = next(filter(Path.is_dir, folders), None)
    for row, numbers, cells in rows:
        where = f"{path}, line {row}"
        with findings.at(where):
            name, box = " ".join(cells[len(numbers) :]), None
            if len(numbers) % 2 or len(numbers) < 4 or not name:
                raise InputError(f"not x and y in turn, then a name: it has {len(numbers)} numbers")
            numbers = numbers[:-_ATTRIBUTES] if has_attributes else numbers
            if len(numbers) > 4 and (has_attributes or len(numbers) == _WFLW_NUMBERS + 4):
                numbers, box = numbers[:-4], parsing.box_between(*numbers[-4:], origin=0)
            points = parsing.as_points(list(zip(numbers[::2], numbers[1::2], strict=True)))
            yield Label(where, (name,), points, box=box, picture_folder=folder)


def _celeba(sheet: Sheet, path: Path, findings: Findings) -> Iterator[Label]:
    if sheet.title.strip().isdecimal() and sheet.title.strip() != str(len(sheet.rows)):
        findings.note(path, f"fewer or more lines than it declares: {len(sheet.rows)}")
    # The pictures' column has no heading, and a name may hold spaces.
    is_named = "picture" in find_roles(sheet.header)
    header = sheet.header if is_named else ["image", *sheet.header]
    rows = [(row, _with_name_joined(cells)) for row, cells in sheet.rows if not is_units(cells)]
    labels = table.read_sheet(sheet._replace(header=header, rows=rows), path, findings)
    # The aligned pictures and the whole ones have the same names.
    match = _CELEBA_LIST.fullmatch(path.stem)
    for label in labels:
        names = (f"img_{match[1]}/{label.picture_names[0]}",) if match else label.picture_names
        yield replace(label, picture_names=names)


def _with_name_joined(cells: list[str]) -> list[str]:
    end = next((at for at, cell in enumerate(cells) if is_picture_name(cell)), 0) + 1
    return [" ".join(cells[:end]), *cells[end:]]
