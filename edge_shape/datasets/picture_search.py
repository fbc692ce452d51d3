"""Find the picture that a label means, wherever the set was made and however it was moved."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path, PurePath, PurePosixPath

from edge_shape.datasets.label import Label
from edge_shape.datasets.parsing import folded
from edge_shape.errors import InputError
from edge_shape.sources.pictures import PICTURE_SUFFIXES, Header, read_header, read_picture

_DEPTH_BELOW_LABELS = 4
_DEPTH_BELOW_PARENT = 2
_ENDINGS = {"JPEG": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}


def files_under(folder: Path, depth: int = 16, *, if_readable: bool = False) -> Iterator[Path]:
    """The files in a folder and `depth` levels below it, in order, hidden ones aside."""
    if if_readable and not os.access(folder, os.R_OK | os.X_OK):
        return
    with os.scandir(folder) as entries:
        listed = sorted((entry.name, entry.is_dir()) for entry in entries)
    for name, is_folder in listed:
        path = folder / name
        if name.startswith((".", "__MACOSX")):
            continue
        if not is_folder:
            yield path
        elif depth and not (path.is_symlink() and folder.resolve().is_relative_to(path.resolve())):
            yield from files_under(path, depth - 1, if_readable=if_readable)


def is_picture_name(name: str | Path) -> bool:
    return PurePath(name).suffix.lower() in PICTURE_SUFFIXES


def checked_header(path: Path) -> Header:
    """The header of a picture that is whole. Only one that may be cut short is decoded."""
    try:
        header = read_header(path)
        with path.open("rb") as file:
            file.seek(-8, os.SEEK_END)
            if not file.read().endswith(_ENDINGS.get(header.format, b"")):
                read_picture(path)
    except InputError as error:
        raise InputError(f"unreadable picture: {error}") from None
    return header


class NameIndex:
    """Files by their names, whatever the letter case and the suffix."""

    def __init__(self, files: Iterable[Path], suffixes: Collection[str]) -> None:
        self._suffixes, self._files = suffixes, defaultdict[str, list[Path]](list)
        for path in files:
            self._files[folded(path.stem)].append(path)
            self._files[folded(f"{path.parent.name}/{path.stem}")].append(path)

    def matches(self, name: str, folder: Path) -> list[Path]:
        """The files that best fit a name which was written in this folder."""
        written = as_path(name)
        stem = written.stem if written.suffix.lower() in self._suffixes else written.name
        in_folder = f"{written.parent.name or folder.name}/{stem}"
        alike = self._files.get(folded(in_folder)) or self._files.get(folded(stem), [])
        if len(alike) < 2:
            return alike
        # By its folders, then by its suffix, then by its letter case.
        fits = [
            (
                shared_folders(path, folder / written),
                path.name.casefold() == written.name.casefold(),
                written.name in (path.name, path.stem),
            )
            for path in alike
        ]
        best = max(fits)
        return [path for path, fit in zip(alike, fits, strict=True) if fit == best]


class PictureSearch:
    """Looks beside the labels, then below them, then in sibling folders, then in the whole set."""

    def __init__(self, root: Path, suffixes: Collection[str] = PICTURE_SUFFIXES) -> None:
        self._root, self._suffixes = root, suffixes
        self._indices: dict[tuple[Path, int], NameIndex] = {}

    def candidates(self, folder: Path, labels: Sequence[Label]) -> list[list[Path]]:
        """For each label from one folder, the pictures that fit its name best.

        The nearest place that holds any of them serves them all: a picture that is missing there
        must not be made up for by a stranger of the same name further off.
        """
        parent = Path(os.path.normpath(folder / ".."))
        places = [(folder, 0), (folder, _DEPTH_BELOW_LABELS), (parent, _DEPTH_BELOW_PARENT)]
        all_names = {label.picture_names for label in labels}
        places.append((self._root, 2 * _DEPTH_BELOW_LABELS))
        # Where the layout fixes the folder, its siblings hold other pictures of the same names.
        for place in places[:2] if all(label.picture_folder for label in labels) else places:
            index = self._index(*place)
            found = {names: self._matches(names, folder, index) for names in all_names}
            if any(found.values()):
                break
        return [found[label.picture_names] for label in labels]

    def _index(self, folder: Path, depth: int) -> NameIndex:
        if (folder, depth) not in self._indices:
            files = files_under(folder, depth, if_readable=True)
            fitting = (file for file in files if file.suffix.lower() in self._suffixes)
            self._indices[folder, depth] = NameIndex(fitting, self._suffixes)
        return self._indices[folder, depth]

    def _matches(self, names: Sequence[str], folder: Path, index: NameIndex) -> list[Path]:
        for name in names:
            written = as_path(name)
            is_whole = written.suffix.lower() in self._suffixes and len(written.parts) > 1
            # os.path, as Path.is_file raises on a name that is too long.
            if is_whole and os.path.isfile(folder / written):  # noqa: PTH113
                return [Path(os.path.normpath(folder / written))]
            if alike := index.matches(name, folder):
                return alike
        return []


def as_path(name: str) -> PurePosixPath:
    """A name as Windows or any other system wrote it."""
    return PurePosixPath(name.replace("\\", "/"))


def shared_folders(path: PurePath, other: PurePath) -> int:
    """How many of two files' nearest folders have the same names."""
    pairs = zip(reversed(path.parent.parts), reversed(other.parent.parts), strict=False)
    return len(list(takewhile(lambda pair: folded(pair[0]) == folded(pair[1]), pairs)))
