"""Read the socket's records back, and sum them up for a person at a terminal."""

import json
import socket
import time
from collections import deque
from collections.abc import Iterator
from datetime import datetime

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from edge_shape.errors import InputError, printable
from edge_shape.sinks.record import Record

_SILENCE_SECONDS = 2.0
_MOST_ROWS = 20
_MOST_EVENTS = 5
_SIGNALS = {"facing": "facing", "smile": "smile", "mouth_open": "mouth"}


def read_lines(reader: socket.socket) -> Iterator[list[bytes]]:
    """Whole lines as they arrive, until the other end closes. An empty list marks a silence."""
    reader.settimeout(_SILENCE_SECONDS)
    rest = b""
    while True:
        try:
            received = reader.recv(2**20)
        except TimeoutError:
            yield []
            continue
        except ConnectionResetError:
            return
        if not received:
            return
        *lines, rest = (rest + received).split(b"\n")
        if lines:
            yield lines


class Monitor:
    """What `edge-shape watch` shows. rich draws it afresh a few times a second."""

    def __init__(self) -> None:
        self._record: Record | None = None
        self._arrivals: deque[tuple[float, int]] = deque(maxlen=60)
        self._events: deque[Text] = deque(maxlen=_MOST_EVENTS)

    def update(self, lines: list[bytes]) -> None:
        if not lines:
            # A run that gives only events has no faces in its lines, and is silent by design.
            if self._record and "faces" in self._record:
                self._record = None
                self._arrivals.clear()
            return
        if not lines[-1].startswith(b'{"source":'):
            raise InputError("this socket does not carry edge-shape's JSON Lines")
        for record in (json.loads(line) for line in lines if b'"events":[{' in line):
            self._events.extend(_event_line(record, event) for event in record["events"])
        self._record = json.loads(lines[-1])
        self._arrivals.append((time.monotonic(), len(lines)))

    def __rich__(self) -> RenderableType:
        record = self._record
        if record is None:
            return Text("Connected, and waiting for frames. Is the camera there?", "yellow")
        source = printable(record["source"])
        parts: list[RenderableType] = [Text.assemble((source, "bold"), "  ", self._facts(record))]
        if counts := record.get("counts"):
            zones = (f"{name}: {_people(zone)}" for name, zone in counts.get("zones", {}).items())
            parts.append(Text(printable("  |  ".join([_people(counts), *zones]))))
        if faces := record.get("faces"):
            parts += ["", _table(faces[:_MOST_ROWS])]
        if events := list(self._events):
            parts += ["", *events]
        return Group(*parts)

    def _facts(self, record: Record) -> str:
        facts = [f"{record['width']}x{record['height']}"]
        if "faces" not in record:
            return f"{facts[0]}  events only"
        facts.append(f"frame {record['frame']:,}")
        if len(arrivals := list(self._arrivals)) > 1:
            frames = sum(count for _, count in arrivals[1:])
            facts.append(f"{frames / (arrivals[-1][0] - arrivals[0][0]):.1f} fps")
        if "dropped" in record:
            facts.append(f"{record['dropped']:,} dropped")
        facts.append("1 face" if len(record["faces"]) == 1 else f"{len(record['faces'])} faces")
        return "  ".join(facts)


def _people(counts: Record) -> str:
    return f"{counts['present']} present, {counts['facing']} facing"


def _event_line(record: Record, event: Record) -> Text:
    when = f"{record['time']:.1f} s"
    if "utc" in record:
        when = f"{datetime.fromisoformat(record['utc']).astimezone():%H:%M:%S}"
    words = [event["type"], printable(event.get("zone", ""))]
    if "seconds" in event:
        words.append(f"after {event['seconds']:.1f} s, {event['facing_seconds']:.1f} s facing")
    what = " ".join(filter(None, words))
    return Text.assemble((when, "dim"), "  ", (str(event["id"]), "bold green"), "  ", what)


def _table(faces: list[Record]) -> Table:
    table = Table(box=None, header_style="dim", pad_edge=False, padding=(0, 1, 0, 0))
    angles = "yaw", "pitch", "roll"
    for name in ("id", "score", "x", "y", "width", *angles, "error px", *_SIGNALS.values()):
        table.add_column(name, justify="right", min_width=5)
    for face in faces:
        x, y, width, height = face["box"]
        signals = map((face.get("signals") or {}).get, _SIGNALS)
        table.add_row(
            Text(str(face["id"] or "-"), "bold green"),
            f"{face['score']:.2f}",
            *(f"{length:.0f}" for length in (x + width / 2, y + height / 2, width)),
            *(f"{round(face['pose'][name])}°" if face["pose"] else "-" for name in angles),
            f"{sum(face['errors']) / len(face['errors']):.2f}",
            *("-" if value is None else f"{value:.2f}" for value in signals),
        )
    return table
