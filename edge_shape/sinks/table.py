"""Results as CSV: a row for each face, or a row for each event."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import datetime

import numpy as np

from edge_shape.runtime.pose import Pose
from edge_shape.runtime.result import Counts, Result
from edge_shape.runtime.signals import Signals
from edge_shape.sinks.decimals import join_decimals
from edge_shape.sinks.record import face_numbers, face_record, frame_record
from edge_shape.sinks.text import TextFormat

_FORMULA_STARTS = ("=", "+", "-", "@")


def face_table(point_count: int, names: Sequence[str] = ()) -> TextFormat:
    """A frame with no face has a row with empty face columns. `names` adds named copies of x, y."""
    first = ["source", "frame", "time", "utc", "dropped", "width", "height", "id", "score"]
    first += Pose._fields
    lengths = [f"box_{part}" for part in ("x", "y", "width", "height")]
    lengths += [f"{axis}{index}" for index in range(point_count) for axis in "xy"]
    lengths += [f"error{index}" for index in range(point_count)]
    named = [f"{'box_point' if name == 'box' else name}_{axis}" for name in names for axis in "xy"]
    columns = [*first, *lengths, *Signals._fields, *named]
    separators = np.array([b","] * (len(lengths) - 1) + [b" "], "S4")

    def rows(result: Result) -> bytes:
        frame = frame_record(result.frame)
        if not result.faces:
            return _cells([*map(frame.get, first), *[None] * (len(columns) - len(first))]) + b"\n"
        lines = []
        texts = join_decimals(face_numbers(result.faces), separators).split()
        for face, text in zip(result.faces, texts, strict=True):
            record = face_record(face)
            record |= frame | (record["pose"] or {}) | (record["signals"] or {})
            parts = [_cells(map(record.get, first)), text, _cells(map(record.get, Signals._fields))]
            if named:
                parts += text.split(b",")[4 : 4 + len(named)]
            lines.append(b",".join(parts) + b"\n")
        return b"".join(lines)

    return TextFormat(rows, _cells(columns) + b"\n")


def event_table(zones: Iterable[str]) -> TextFormat:
    """Each row ends in the counts after its frame. A change in those alone is the event "count"."""
    columns = ["source", "frame", "time", "utc", "local_time"]
    columns += ["event", "id", "zone", "seconds", "facing_seconds", "present", "facing"]
    columns += [f"{zone}_{count}" for zone in zones for count in ("present", "facing")]

    def rows(result: Result) -> bytes:
        if not result.is_news:
            return b""
        frame, counts = frame_record(result.frame), result.counts or Counts()
        # Spreadsheets take this form for a date, and leave ISO 8601's as text.
        local = result.frame.utc and f"{datetime.fromtimestamp(result.frame.utc):%Y-%m-%d %H:%M:%S}"
        start = [*map(frame.get, columns[:4]), local]
        end = [n for it in (counts, *counts.zones.values()) for n in (it.present, it.facing)]
        events: Sequence[Sequence[object]] = result.events or [("count", None, None, None, None)]
        return b"".join(_cells([*start, *event, *end]) + b"\n" for event in events)

    return TextFormat(rows, _cells(columns) + b"\n")


def as_text(cell: str) -> str:
    """With an apostrophe before it, if a spreadsheet would run it as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell


def _cells(values: Iterable[object]) -> bytes:
    """Part of a row."""
    text = io.StringIO()
    csv.writer(text).writerow(as_text(it) if isinstance(it, str) else it for it in values)
    return text.getvalue().removesuffix("\r\n").encode(errors="backslashreplace")
