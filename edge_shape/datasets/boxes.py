"""A CSV of boxes, for `edge-shape run --boxes`."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from edge_shape.datasets import parsing
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.formats.columns import Columns, find_box_columns
from edge_shape.datasets.picture_search import NameIndex, as_path, shared_folders
from edge_shape.datasets.spreadsheet import Sheet, find_sheet, full_row, refuse_thousands
from edge_shape.errors import InputError, printable
from edge_shape.runtime.face import Box
from edge_shape.sources.folders import is_picture
from edge_shape.sources.pictures import PICTURE_SUFFIXES
from edge_shape.sources.video import VIDEO_SUFFIXES

_log = logging.getLogger(__name__)

_SUFFIXES = PICTURE_SUFFIXES | VIDEO_SUFFIXES
_MOST_NAMED = 5


class _BoxRow(NamedTuple):
    line: int
    name: str
    frame: int | None
    box: Box | None


class BoxTable:
    """Called with a file and a frame's number, it gives that frame's boxes in the table's order."""

    def __init__(self, table: Path, rows: dict[Path, list[_BoxRow]]) -> None:
        self._table, self._reached = table, dict[Path, int]()
        self._rows: dict[Path, dict[int | None, list[_BoxRow]]] = {}
        for file, in_file in rows.items():
            by_frame, is_still = self._rows.setdefault(file, {}), is_picture(file)
            for row in in_file:
                by_frame.setdefault(None if is_still else row.frame, []).append(row)

    def __call__(self, file: Path, frame: int) -> list[Box]:
        self._reached[file] = frame
        by_frame = self._rows.get(file, {})
        rows = sorted([*by_frame.get(None, []), *by_frame.get(frame, [])], key=lambda row: row.line)
        return [row.box for row in rows if row.box]

    def warn_of_frames_not_reached(self) -> None:
        for file, last in self._reached.items():
            by_frame = self._rows.get(file, {}).items()
            if late := [row for frame, rows in by_frame if (frame or 0) > last for row in rows]:
                cause = f"are past frame {last}, the last one read of {file}, counting from 0"
                _log.warning("%s: rows %s: %s", self._table, cause, _listed(late))


def read_boxes(table: Path, files: Sequence[Path]) -> BoxTable:
    """The boxes of `files`, which rows name as labels name their pictures. The rest are logged."""
    findings, rows, by_file = Findings(), [], {}
    with findings.at(table):
        sheet = find_sheet(parsing.read_text(table), find_box_columns)
        columns = find_box_columns(sheet.header) if sheet else None
        if not sheet or not columns:
            raise InputError("no header with the columns image, x, y, w, h")
        if parsing.stated_axes(sheet.title) == "y up":
            raise InputError("y must count down from the top of the picture")
        if "picture" not in columns.roles and len(files) > 1:
            raise InputError("no column names the picture: add one with the heading image")
        rows = _read_rows(sheet, columns, table, findings)
        by_file = _match(rows, table, files) if "picture" in columns.roles else {files[0]: rows}
    findings.raise_faults()
    used = {row.line for in_file in by_file.values() for row in in_file}
    unused = [row for row in rows if row.line not in used]
    if not used:
        named = f": it names {_listed(unused)}" if unused else ""
        raise InputError(f"{table} has no box for any of these files{named}")
    if unused:
        _log.warning("%s: rows match none of the files: %s", table, _listed(unused))
    if bare := [file for file in files if file not in by_file]:
        _log.warning("%s: files with no row: %d, like %s", table, len(bare), bare[0])
    return BoxTable(table, by_file)


def _read_rows(sheet: Sheet, columns: Columns, table: Path, findings: Findings) -> list[_BoxRow]:
    indices = columns.box.indices if columns.box else ()
    refuse_thousands([row[at] for _, row in sheet.rows for at in indices if at < len(row)])
    rows = []
    for line, cells in sheet.rows:
        with findings.at(f"{table}, line {line}"):
            row = full_row(cells, max(indices) + 1, columns.count)
            cell = columns.cell(row, "frame")
            frame = None if parsing.is_missing(cell) else parsing.whole_number(cell)
            if frame is not None and frame < 0:
                raise InputError(f"no such frame: {frame}; frames count from 0")
            box = columns.box and columns.box.read(row)
            rows.append(_BoxRow(line, columns.cell(row, "picture"), frame, box))
    return rows


def _match(rows: list[_BoxRow], table: Path, files: Sequence[Path]) -> dict[Path, list[_BoxRow]]:
    spellings = defaultdict(list)
    for file in dict.fromkeys(files):
        spellings[Path(os.path.abspath(file))].append(file)  # noqa: PTH100
    index, folder = NameIndex(spellings, _SUFFIXES), table.parent.absolute()
    names_of = defaultdict(list)
    for name, line in {row.name: row.line for row in reversed(rows)}.items():
        written = as_path(name)
        # With no folder, a name could mean any file of that name, unless one lies beside the table.
        exact = Path(os.path.normpath(folder / written))
        matches = [exact] if exact in spellings else index.matches(name, Path())
        if len(matches) > 1:
            raise InputError(f"line {line}: several files are called {name}: add its folder")
        is_other = len(written.parts) > 1 and exact not in spellings and os.path.isfile(exact)  # noqa: PTH113
        if matches and (
            not is_other or shared_folders(matches[0], written) or exact.samefile(matches[0])
        ):
            names_of[matches[0]].append(name)
    file_of = {name: file for file, names in names_of.items() for name in _closest(names, file)}
    by_file = defaultdict(list)
    for row in rows:
        for file in spellings[file_of[row.name]] if row.name in file_of else []:
            by_file[file].append(row)
    return by_file


def _closest(names: list[str], file: Path) -> list[str]:
    """Of `day1/a.jpg`, `day2/a.jpg` and `a.png`, only the first is of the file `day1/a.jpg`."""
    if len(names) == 1:
        return names
    paths = {name: as_path(name) for name in names}
    depths = {
        name: shared_folders(file, path) for name, path in paths.items() if len(path.parts) > 1
    }
    deepest = max(depths.values(), default=0)
    if not deepest and len({parsing.folded(paths[name].parent.name) for name in depths}) > 1:
        raise InputError(f"{file} could be any of {', '.join(list(depths)[:_MOST_NAMED])}")
    names = [name for name in names if depths.get(name, deepest) == deepest]
    suffixes = {name: paths[name].suffix.lower() for name in names}
    if file.suffix.lower() not in suffixes.values():
        return names
    return [name for name in names if suffixes[name] not in _SUFFIXES - {file.suffix.lower()}]


def _listed(rows: Iterable[_BoxRow]) -> str:
    named = [f"{row.name[:80]} (line {row.line})".lstrip() for row in rows]
    more = f" and {len(named) - _MOST_NAMED} more" if named[_MOST_NAMED:] else ""
    return printable(", ".join(named[:_MOST_NAMED]) + more)
