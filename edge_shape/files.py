"""Read the paths that users type, and write files whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge_shape.errors import OutputError


def expand_home(name: str) -> Path:
    """As a shell does it: `~name` stays as it is if there is no such user, where pathlib raises."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def follow_links(path: Path) -> Path:
    """`Path.resolve`, which before Python 3.13 raises RuntimeError for a loop of links."""
    return Path(os.path.realpath(path))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name beside `path` to write to. It takes `path`'s place only if all goes well."""
    target = follow_links(path)
    # Not made from the target's name, which may be as long as a name can be.
    partial = target.parent / f".{os.urandom(6).hex()}.partial{target.suffix}"
    try:
        if path.exists() and not path.is_file():
            raise OutputError(f"cannot write {path}: it is a folder, a pipe or a device")
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists():  # A private file stays private.
            partial.touch(target.stat().st_mode & 0o666 | 0o600)
        yield partial
        partial.replace(target)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def refuse_to_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    """Raise if `output` is one of the inputs, under any name."""
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise OutputError(f"{output} is also an input: choose another name for the output")
