"""Files for a live source, which never outgrow a cap."""

import logging
import os
import re
from abc import abstractmethod
from contextlib import ExitStack
from pathlib import Path

from edge_shape.errors import ConfigError, OutputError
from edge_shape.files import follow_links
from edge_shape.runtime.result import Result
from edge_shape.sinks.sink import Sink, writing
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
    becomes a part too, once there is a result to write.
    """

    def __init__(self, path: Path, max_bytes: int) -> None:
        super().__init__(path)
        self.part_bytes = max_bytes // _PARTS
        self._max_bytes = max_bytes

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
        stem, suffix = self.path.stem, self.path.suffix
        pattern = re.compile(rf"{re.escape(stem)}\.(\d{{6,}}){re.escape(suffix)}")
        matches = (pattern.fullmatch(path.name) for path in self.path.parent.iterdir())
        parts = {int(match[1]): self.path.with_name(match[0]) for match in matches if match}
        if self.path.exists() and self.path.stat().st_size:
            number = max(parts, default=0) + 1
            parts[number] = self.path.rename(self.path.with_name(f"{stem}.{number:06}{suffix}"))
        total = max(self.part_bytes, least_room)
        for number in sorted(parts, reverse=True):
            total += parts[number].stat().st_size
            if total > self._max_bytes:
                parts[number].unlink()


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
