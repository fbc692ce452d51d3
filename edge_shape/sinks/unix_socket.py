"""JSON Lines on a Unix socket, for any number of programs on this machine."""

import errno
import grp
import logging
import os
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

from edge_shape.errors import ConfigError, OutputError, SourceUnavailableError
from edge_shape.files import writing
from edge_shape.runtime.result import Result
from edge_shape.sinks.sink import Sink
from edge_shape.sinks.text import TextFormat

log = logging.getLogger(__name__)

MOST_READERS = 64
_PATIENCE_SECONDS = 5.0


class SocketSink(Sink):
    """Readers get whole lines from the moment they connect. Only its owner and `group` may.

    With a live source, a reader that falls behind misses frames. With a file source the run waits
    for it, and disconnects it if it reads nothing for five seconds.
    """

    def __init__(
        self,
        path: Path,
        text: TextFormat | None = None,
        *,
        group: str | None = None,
        live: bool = True,
    ) -> None:
        self._text = text or TextFormat()
        self._path, self._group, self._live = Path(path), group, live
        self._group_id = None if group is None else _group_id(group)
        self._unsent: dict[socket.socket, bytes] = {}
        """Each reader, with the rest of a line that did not fit into its buffer."""

    def open(self, stack: ExitStack) -> None:
        self._listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        with writing(self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._remove_stale()
            self._listener.bind(str(self._path))
            stack.callback(self._path.unlink, missing_ok=True)
            # Nobody can connect before `listen`, so there is no moment of wider access.
            self._restrict(self._group_id)
            self._listener.listen(MOST_READERS)
        self._listener.setblocking(False)
        stack.callback(self._hang_up)

    def _remove_stale(self) -> None:
        if not os.path.lexists(self._path):
            return
        if not self._path.is_socket():
            raise ConfigError(f"{self._path} exists and is not a socket: choose another name")
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            if probe.connect_ex(str(self._path)) != errno.ECONNREFUSED:
                raise OutputError(f"{self._path} is in use: is edge-shape already running?")
        self._path.unlink()

    def _restrict(self, group_id: int | None) -> None:
        # A hardened service has the group already, and may not call chown.
        if group_id is not None and self._path.stat().st_gid != group_id:
            try:
                os.chown(self._path, -1, group_id)
            except PermissionError as error:
                raise ConfigError(
                    f"cannot open {self._path} to the group {self._group}: this user is not in it"
                ) from error
        self._path.chmod(0o600 if group_id is None else 0o660)

    def write(self, result: Result) -> None:
        old = set(self._unsent)
        self._admit()
        line = self._text.lines(result) if old else b""
        for reader in list(self._unsent):
            try:
                self._send(reader, line if reader in old else self._text.opening(result))
            except OSError as error:
                if isinstance(error, TimeoutError):
                    log.warning("a reader of %s stopped reading, and was cut off", self._path)
                del self._unsent[reader]
                reader.close()

    def _admit(self) -> None:
        for _ in range(MOST_READERS):
            try:
                reader, _ = self._listener.accept()
            except OSError:
                return
            if len(self._unsent) < MOST_READERS:
                reader.settimeout(0 if self._live else _PATIENCE_SECONDS)
                self._unsent[reader] = b""
            else:
                reader.close()

    def _send(self, reader: socket.socket, line: bytes) -> None:
        if not self._live:
            reader.sendall(line)
            return
        with suppress(BlockingIOError):
            if rest := self._unsent[reader]:
                self._unsent[reader] = rest[reader.send(rest) :]
            if not self._unsent[reader]:
                self._unsent[reader] = line[reader.send(line) :]

    def _hang_up(self) -> None:
        for reader, rest in self._unsent.items():
            with reader, suppress(OSError):
                if rest:
                    # Make room for the end of the line, so that the last one is whole too.
                    size = reader.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF)
                    reader.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, size + len(rest))
                    reader.send(rest)
        self._unsent.clear()


def connect(path: Path) -> socket.socket:
    """Connect as a reader, or say why that is not possible."""
    reader = socket.socket(socket.AF_UNIX)
    reader.settimeout(_PATIENCE_SECONDS)
    try:
        reader.connect(str(path))
    except OSError as error:
        reader.close()
        if isinstance(error, PermissionError):
            raise ConfigError(f"{path} is closed to you: {_way_in(path)}") from error
        if isinstance(error, FileNotFoundError | ConnectionRefusedError):
            raise SourceUnavailableError(
                f"nothing is running at {path}: see `systemctl status edge-shape`, "
                "or start `edge-shape run` with --socket"
            ) from error
        raise SourceUnavailableError(f"cannot read {path}: {error.strerror or error}") from error
    reader.settimeout(None)
    return reader


def _way_in(path: Path) -> str:
    # The folder may hide the socket itself.
    status = next(place for place in (path, *path.parents) if os.access(place, os.F_OK)).stat()
    with suppress(KeyError):
        if status.st_gid and status.st_mode & 0o070:
            group = grp.getgrgid(status.st_gid).gr_name
            return f"run `sudo usermod -aG {group} $USER`, then log in again"
    return "it is open to its owner only"


def _group_id(name: str) -> int:
    try:
        return grp.getgrnam(name).gr_gid
    except KeyError:
        raise ConfigError(f"there is no group {name!r}: make it with `sudo groupadd`") from None
