"""Lines of text to a file, or to a stream such as standard output."""

import os
import stat
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from edge_shape.files import replacing, writing
from edge_shape.runtime.result import Result
from edge_shape.sinks.record import json_line
from edge_shape.sinks.sink import Sink

STANDARD_OUTPUT = 1
_ATOMIC_PIPE_BYTES = 4096


@dataclass(frozen=True)
class TextFormat:
    lines: Callable[[Result], bytes] = json_line
    header: bytes = b""
    first_lines: Callable[[Result], bytes] | None = None
    """What stands in for `lines` in the first result that a file or a reader gets."""

    def opening(self, result: Result) -> bytes:
        return self.header + (self.first_lines or self.lines)(result)


class TextFile(Sink):
    """For a file source. The file appears when it is complete."""

    def __init__(self, path: Path, text: TextFormat) -> None:
        self._path, self._text = path, text

    def open(self, stack: ExitStack) -> None:
        partial = stack.enter_context(replacing(self._path))
        self._file = stack.enter_context(partial.open("wb"))
        self._lines: Callable[[Result], bytes] = self._text.opening

    def write(self, result: Result) -> None:
        with writing(self._path):
            self._file.write(self._lines(result))
        self._lines = self._text.lines


class Pipe(Sink):
    """Standard output, or a named pipe or device. Each frame's lines go out at once, unbuffered."""

    def __init__(self, path: Path | None, text: TextFormat) -> None:
        self._path, self._text = path, text
        self.name = str(path or "standard output")
        self._descriptor: int | None = None

    def open(self, stack: ExitStack) -> None:
        stack.callback(self._close)

    def write(self, result: Result) -> None:
        lines = (self._text.opening if self._descriptor is None else self._text.lines)(result)
        with writing(self.name):
            if self._descriptor is None:
                # Not sooner, since opening a named pipe waits for its reader.
                path = self._path
                self._descriptor = os.open(path, os.O_WRONLY) if path else STANDARD_OUTPUT
            if len(lines) > _ATOMIC_PIPE_BYTES:
                _wait_for_room(self._descriptor, len(lines))
            write_whole(self._descriptor, lines)

    def _close(self) -> None:
        if self._path and self._descriptor is not None:
            os.close(self._descriptor)


def write_whole(descriptor: int, lines: bytes) -> None:
    """Write all of it. If the disk fills up, take back the part that did fit."""
    done = 0
    try:
        while done < len(lines):
            done += os.write(descriptor, lines[done:])
    except OSError:
        if done and stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.ftruncate(descriptor, os.lseek(descriptor, -done, os.SEEK_CUR))
        raise


def _wait_for_room(descriptor: int, size: int) -> None:
    """Wait until a pipe can take a long line whole, so that stopping never leaves half of one."""
    if sys.platform != "linux" or not stat.S_ISFIFO(os.fstat(descriptor).st_mode):
        return
    import fcntl
    import select
    import termios

    capacity = fcntl.fcntl(descriptor, fcntl.F_GETPIPE_SZ)
    if capacity < 4 * size:
        with suppress(OSError):
            capacity = fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, min(4 * size, 2**20))
    reader_left = select.poll()
    reader_left.register(descriptor, select.POLLERR)
    while True:
        unread = int.from_bytes(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)), sys.byteorder)
        # A pipe holds pages, which may be only half full.
        fits = 2 * unread + size + 3 * os.sysconf("SC_PAGE_SIZE") <= capacity
        if fits or not unread or reader_left.poll(2):
            return
