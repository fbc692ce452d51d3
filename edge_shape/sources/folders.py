"""Turn the files and folders that a user names into a list of pictures and videos."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from edge_shape.errors import InputError
from edge_shape.sources.pictures import PICTURE_SUFFIXES, read_header
from edge_shape.sources.video import VIDEO_SUFFIXES

_UNREAD_SUFFIXES = frozenset({".jxl"})
"""Pictures that we cannot read. They are listed, so that each is named and not passed over."""
_PICTURES = PICTURE_SUFFIXES | _UNREAD_SUFFIXES


def list_files(paths: Iterable[Path]) -> list[Path]:
    """The paths in order, each folder replaced by the pictures and videos under it, by name."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
        elif found := list(_walk(path)):
            files += found
        else:
            raise InputError(f"{path}: the folder holds no pictures or videos")
    return files


def is_picture(path: Path) -> bool:
    """Go by the extension, or by the content if that is none that we know."""
    suffix = path.suffix.lower()
    if suffix not in _PICTURES and suffix not in VIDEO_SUFFIXES:
        with suppress(InputError):
            return read_header(path).format != "GIF"
    return suffix in _PICTURES


def _walk(folder: Path) -> Iterator[Path]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        # Listed as a file, so that it is named as unreadable and does not stop the others.
        yield folder
        return
    for entry in entries:
        # Hidden files are thumbnails, unfinished outputs and macOS's ._ twins.
        if entry.name.startswith("."):
            continue
        path = folder / entry.name
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(path)
        elif (suffix := path.suffix.lower()) in _PICTURES or suffix in VIDEO_SUFFIXES:
            yield path
