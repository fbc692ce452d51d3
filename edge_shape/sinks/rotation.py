"""Files for a live source, which never outgrow a cap."""

import json
import logging
import os
import re
from abc import abstractmethod
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from edge_shape.errors import ConfigError, OutputError
from edge_shape.files import follow_links, replacing, writing
from edge_shape.runtime.result import Result
from edge_shape.sinks.sink import Sink
from edge_shape.sinks.text import TextFormat, write_whole

log = logging.getLogger(__name__)

_PARTS = 5


class LiveFile(Sink):
    """A file that outlasts a full disk: once it is open, a failure only loses frames."""

    def __init__(self, path: Path) -> None:
        self.path = follow_links(path)
        self._failing = False

    def open(self, stack: ExitStack) -> None:
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(self.path.parent, os.W_OK):
            raise ConfigError(f"cannot write {self.path}: its folder is read-only to this user")

    def write(self, result: Result) -> None:
        try:
            with writing(self.path):
                self.store(result)
        except OutputError as error:
            if not self._failing:
                log.warning("%s; frames are left out until it can be written again", error)
            self._failing = True
        else:
            self._failing = False

    @abstractmethod
    def store(self, result: Result) -> None: ...


class RotatingFile(LiveFile):
    """The newest part has the plain name, and older ones are NAME.000001.EXT and so on upwards.

    Numbers rather than times, since a device's clock may jump. A file left by an earlier run
    becomes a part too, once there is a result to write. A hidden ledger lists the parts with
    their sizes, and no file is deleted that it does not list, whatever its name.
    """

    def __init__(self, path: Path, max_bytes: int) -> None:
        super().__init__(path)
        self.part_bytes = max_bytes // _PARTS
        self._max_bytes = max_bytes
        self._ledger = self.path.with_name(f".{self.path.name}.parts")

    def open(self, stack: ExitStack) -> None:
        super().open(stack)
        if self.path.exists() and self.path.stat().st_size > self._max_bytes - self.part_bytes:
            raise ConfigError(
                f"{self.path} is too large to keep under the size cap: move it, or raise the cap"
            )
        stack.callback(self.end_part)

    @abstractmethod
    def end_part(self) -> None:
        """Close the part being written, if there is one."""

    def rotate(self, least_room: int = 0) -> None:
        """Free the plain name, and delete the oldest parts to make room for a new one."""
        self.end_part()
        parts = self._read_ledger()
        size = self.path.stat().st_size if self.path.exists() else 0
        number = self._next_number(parts)
        room = self._max_bytes - max(self.part_bytes, least_room) - size
        for older in sorted(parts, reverse=True):
            room -= parts[older]
            if room < 0:
                self._part(older).unlink()
                del parts[older]
        if size:
            # Listed before it is renamed, so that a crash leaves no part that is never deleted.
            with replacing(self._ledger) as partial:
                partial.write_text(json.dumps(parts | {number: size}))
            self.path.rename(self._part(number))

    def _part(self, number: int) -> Path:
        return self.path.with_name(f"{self.path.stem}.{number:06}{self.path.suffix}")

    def _read_ledger(self) -> dict[int, int]:
        """The sizes by number of the parts that are still as we left them."""
        listed, parts = {}, {}
        with suppress(FileNotFoundError, ValueError, TypeError):
            listed = dict(json.loads(self._ledger.read_bytes()))
        for number, size in listed.items():
            with suppress(FileNotFoundError, ValueError):
                if self._part(int(number)).lstat().st_size == size:
                    parts[int(number)] = size
        return parts

    def _next_number(self, parts: Iterable[int]) -> int:
        """Past our own, and past other files that would sort among them."""
        pattern = rf"{re.escape(self.path.stem)}\.(0\d{{5}}){re.escape(self.path.suffix)}"
        alike = (re.fullmatch(pattern, path.name) for path in self.path.parent.iterdir())
        last = max([0, *parts, *(int(match[1]) for match in alike if match)])
        return next(it for it in count(last + 1) if not os.path.lexists(self._part(it)))


class RotatingText(RotatingFile):
    def __init__(self, path: Path, text: TextFormat, max_bytes: int) -> None:
        super().__init__(path, max_bytes)
        self._text = text
        self._descriptor: int | None = None

    def store(self, result: Result) -> None:
        lines = self._text.lines(result)
        if self._descriptor is None or not self._has_room(self._descriptor, len(lines)):
            self.rotate()
            self._descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        is_empty = not os.fstat(self._descriptor).st_size
        write_whole(self._descriptor, self._text.opening(result) if is_empty else lines)

    def _has_room(self, descriptor: int, size: int) -> bool:
        status = os.fstat(descriptor)
        was_deleted = not status.st_nlink
        return not was_deleted and status.st_size + size <= self.part_bytes

    def end_part(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)
