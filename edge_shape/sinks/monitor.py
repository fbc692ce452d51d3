"""Read the socket's records back, and sum them up for a person at a terminal."""

import json
import socket
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from edge_shape.errors import InputError, printable

_SILENCE_SECONDS = 2.0
_MOST_ROWS = 20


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
        self._record: dict[str, Any] | None = None
        self._arrivals: deque[tuple[float, int]] = deque(maxlen=60)

    def update(self, lines: list[bytes]) -> None:
        if not lines:
            self._record = None
            self._arrivals.clear()
            return
        if not lines[-1].startswith(b'{"source":'):
            raise InputError("this socket does not carry edge-shape's JSON Lines")
        self._record = json.loads(lines[-1])
        self._arrivals.append((time.monotonic(), len(lines)))

    def __rich__(self) -> RenderableType:
        record = self._record
        if record is None:
            return Text("Connected, and waiting for frames. Is the camera there?", "yellow")
        faces = record["faces"]
        facts = [f"{record['width']}x{record['height']}", f"frame {record['frame']:,}"]
        if len(arrivals := list(self._arrivals)) > 1:
            frames = sum(count for _, count in arrivals[1:])
            facts.append(f"{frames / (arrivals[-1][0] - arrivals[0][0]):.1f} fps")
        if "dropped" in record:
            facts.append(f"{record['dropped']:,} dropped")
        facts.append("1 face" if len(faces) == 1 else f"{len(faces)} faces")
        heading = Text.assemble((printable(record["source"]), "bold"), "  ", "  ".join(facts))
        return Group(heading, "", _table(faces[:_MOST_ROWS])) if faces else heading


def _table(faces: list[dict[str, Any]]) -> Table:
    table = Table(box=None, header_style="dim", pad_edge=False)
    for name in ("id", "score", "x", "y", "width", "yaw", "pitch", "roll", "error px"):
        table.add_column(name, justify="right", min_width=5)
    for face in faces:
        x, y, width, height = face["box"]
        angles = [f"{round(angle)}°" for angle in (face["pose"] or {}).values()] or ["-"] * 3
        table.add_row(
            Text(str(face["id"] or "-"), "bold green"),
            f"{face['score']:.2f}",
            *(f"{length:.0f}" for length in (x + width / 2, y + height / 2, width)),
            *angles,
            f"{sum(face['errors']) / len(face['errors']):.2f}",
        )
    return table
