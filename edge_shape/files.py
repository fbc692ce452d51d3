"""Read the paths that users type, and write files whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Self

from edge_shape.errors import OutputError


def expand_home(name: str) -> Path:
    """As a shell does it: `~name` stays as it is if there is no such user, where pathlib raises."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def follow_links(path: Path) -> Path:
    """`Path.resolve`, which before Python 3.13 raises RuntimeError for a loop of links."""
    return Path(os.path.realpath(path))


class Staging:
    """A context manager. Files written through it take their places together, if all goes well.

    They wait in a hidden folder, which is locked for as long as this process lives. So a later run
    can tell what a killed one has left, and clears it.
    """

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._folders: dict[Path, Path] = {}
        self._moves: list[tuple[Path, Path]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        with self._stack:
            for partial, target in self._moves if kind is None else ():
                with writing(target):
                    partial.replace(target)

    def add(self, path: Path) -> Path:
        """The name to write to in place of `path`."""
        target = follow_links(path)
        with writing(path):
            if path.exists() and not path.is_file():
                raise OutputError(f"cannot write {path}: it is a folder, a pipe or a device")
            if target.parent not in self._folders:
                self._folders[target.parent] = self._stack.enter_context(_stage_in(target.parent))
            partial = self._folders[target.parent] / f"{len(self._moves)}{target.suffix}"
            if target.exists():  # A private file stays private.
                partial.touch(target.stat().st_mode & 0o666 | 0o600)
        self._moves.append((partial, target))
        return partial


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write to. It takes `path`'s place only if all goes well."""
    with Staging() as staging, writing(path):
        yield staging.add(path)


def refuse_to_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    """Raise if `output` is one of the inputs, under any name."""
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise OutputError(f"{output} is also an input: choose another name for the output")


@contextmanager
def writing(name: object) -> Iterator[None]:
    """Put the output's name to a failure of the disk. A closed pipe is no failure."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {name}: {error.strerror or error}") from error


@contextmanager
def _stage_in(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(parent)
    unlocked = parent / f".edge-shape-{os.urandom(6).hex()}"
    folder = unlocked.with_suffix(".partial")
    unlocked.mkdir()
    # It gets the name that other runs look for only once it is locked.
    with _locked(unlocked):
        unlocked.rename(folder)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@cache
def _clear_abandoned(parent: Path) -> None:
    """Once for each folder, which may hold very many files."""
    for folder in parent.glob(f".edge-shape-{'[0-9a-f]' * 12}.partial"):
        with _locked(folder) as is_abandoned:
            if is_abandoned:
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """False if another process has the lock, or the file system has no locks."""
    with ExitStack() as stack:
        is_locked = False
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                is_locked = True
        yield is_locked
