"""Where `label` writes, in each format's own layout. Nothing that exists is ever replaced."""

import os
import re
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import count
from pathlib import Path

import numpy as np

from edge_shape.datasets.findings import Findings
from edge_shape.datasets.formats import (
    READERS,
    coco,
    cvat,
    deeplabcut,
    imglab,
    pts,
    read_labels,
    yolo,
)
from edge_shape.datasets.frames import frame_name
from edge_shape.datasets.label import (
    Label,
    LabelledPicture,
    LabelledSet,
    NotLabelsError,
    names_beside,
)
from edge_shape.datasets.picture_search import PictureSearch, as_path, files_under
from edge_shape.datasets.reading import check_dataset
from edge_shape.datasets.sample import Sample
from edge_shape.errors import InputError, OutputError
from edge_shape.files import replacing
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.sinks.pictures import encode_picture

_ONE_FILE = {
    "dlib": (".xml", imglab.dumps),
    "cvat": (".xml", cvat.dumps),
    "coco": (".json", coco.dumps),
    "dlc": (".csv", deeplabcut.dumps),
}
_BY_SUFFIX = {".xml": "dlib", ".json": "coco", ".csv": "dlc", ".yaml": "yolo", ".yml": "yolo"}


class Destination(ABC):
    """`pictures` lie under `root`, and are all that will be offered but for videos' frames."""

    def __init__(self, format_name: str, path: Path, root: Path, pictures: Sequence[Path]) -> None:
        self.format_name, self.path, self._root = format_name, path, root
        self._pictures = dict.fromkeys(pictures)
        self._spellings = Counter(_key(picture.with_suffix("")) for picture in pictures)

    @abstractmethod
    def _frame_path(self, video: str, index: int) -> Path:
        """Where a picked frame is saved."""

    @abstractmethod
    def write(self, found: Iterable[LabelledPicture], info: ModelInfo) -> None:
        """Each one's name is its path."""

    def has_label(self, picture: Path) -> bool:
        return False

    def save_frame(self, video: str, index: int, image: Array) -> Path:
        """Unsigned: once it is labelled it is the user's, and no later command may replace it."""
        path = self._frame_path(video, index)
        _write_new(path, encode_picture(image, path))
        return path

    def saved_frames(self, video: str) -> set[int]:
        """The frames whose pictures or labels are there already."""
        example = self._frame_path(video, 0)
        start = re.escape(example.stem.rstrip("0"))
        pattern = re.compile(rf"{start}(\d{{1,9}})[._].*", re.IGNORECASE)
        files = files_under(example.parent, 0, if_readable=True)
        return {int(match[1]) for file in files if (match := pattern.fullmatch(file.name))}

    @cached_property
    def samples(self) -> list[Sample]:
        """The sound labels that are there already. `run`'s results for a video are none."""
        samples = check_dataset(self.path).samples if self.path.is_dir() else []
        return [sample for sample in samples if not sample.load]

    def _stem(self, picture: Path) -> Path:
        """A picture's path without its suffix, unless only that tells it from another."""
        stem = picture.with_suffix("")
        return picture if self._spellings[_key(stem)] > 1 else stem

    def _inside(self, picture: Path) -> Path:
        """A picture's path within the inputs, or a picked frame's name."""
        return picture.relative_to(self._root) if picture in self._pictures else Path(picture.name)


def choose_destination(
    output: Path, format_name: str | None, root: Path, pictures: Sequence[Path], default: str
) -> Destination:
    """The format is told by the output's suffix or layout, unless it is named."""
    suffix = "" if output.is_dir() else output.suffix.lower()
    is_file = suffix in READERS or suffix in _BY_SUFFIX or output.is_file()
    if format_name is None and (output / deeplabcut.FOLDER).is_dir():
        format_name = "dlc"
    elif format_name is None and (output / yolo.SETTINGS_NAME).is_file():
        format_name = "yolo"
    format_name = format_name or _BY_SUFFIX.get(
        suffix, "pts" if is_file or any(output.glob("*.pts")) else default
    )
    if format_name == "yolo" and (suffix in yolo.YAML_SUFFIXES or not is_file):
        return _YoloFolder(output if is_file else output / yolo.SETTINGS_NAME, root, pictures)
    if format_name not in _ONE_FILE and is_file:
        raise OutputError(
            f"{output}: give a folder for {format_name} labels, or a .xml, .json or .csv file"
        )
    if format_name == "pts":
        return _PtsFolder(format_name, output, root, pictures)
    if format_name == "dlc" and not is_file:
        return _DeepLabCutProject(format_name, output, root, pictures)
    wanted = _ONE_FILE[format_name][0]
    if is_file and suffix != wanted:
        raise OutputError(f"{output}: {format_name} labels go in a {wanted} file")
    path = output if is_file else output / f"annotations{wanted}"
    _refuse_existing(path)
    return _OneFile(format_name, path, root, pictures)


class _OneFile(Destination):
    def _frame_path(self, video: str, index: int) -> Path:
        return self.path.parent / frame_name(video, index)

    def write(self, found: Iterable[LabelledPicture], info: ModelInfo) -> None:
        labelled = list(found)
        has_frames = {Path(picture.name) for picture in labelled} - set(self._pictures)
        if has_frames or any(picture.shapes for picture in labelled):
            names = self._names([Path(each.name) for each in labelled])
            named = [each._replace(name=name) for each, name in zip(labelled, names, strict=True)]
            _write_new(self.path, _ONE_FILE[self.format_name][1](_as_set(named, info)))

    def _names(self, pictures: Sequence[Path]) -> list[str]:
        """Paths from the label file. CVAT knows pictures by their names within their folder."""
        short = [self._inside(picture).as_posix() for picture in pictures]
        if self.format_name == "cvat" and _leads_back(self.path.parent, short, pictures):
            return short
        return [_path_from(self.path.parent, picture).as_posix() for picture in pictures]


class _PtsFolder(Destination):
    def _frame_path(self, video: str, index: int) -> Path:
        return self.path / frame_name(video, index)

    def has_label(self, picture: Path) -> bool:
        return _key(self._stem(picture)) in self._labelled_stems

    def write(self, found: Iterable[LabelledPicture], info: ModelInfo) -> None:
        for name, _, shapes, _ in found:
            picture = Path(name)
            for (points, _), path in zip(shapes, self._pts_paths(picture), strict=False):
                _write_new(path, pts.dumps(points))
            if shapes:
                self._labelled_stems.add(_key(self._stem(picture)))
        self._link_unless_found(list(filter(self.has_label, self._pictures)))

    def _link_unless_found(self, pictures: Sequence[Path]) -> None:
        """A `.pts` file names no picture, so those that would not be found get links beside."""
        folders = defaultdict(list)
        for picture in pictures:
            folders[self.path / self._inside(picture).parent].append(picture)
        if not all(
            _leads_back(folder, [self._stem(picture).name for picture in inside], inside)
            for folder, inside in folders.items()
        ):
            for picture in pictures:
                if not os.path.lexists(link := self.path / self._inside(picture)):
                    _link(link, picture)

    def _pts_paths(self, picture: Path) -> Iterator[Path]:
        """`a.pts`, `a_2.pts` and so on, passing over names that other pictures have."""
        own = self._stem(picture)
        stem = self.path / self._inside(picture).with_name(own.name)
        yield Path(f"{stem}.pts")
        for number in count(2):
            if _key(f"{own}_{number}") not in self._spellings:
                yield Path(f"{stem}_{number}.pts")

    @cached_property
    def _labelled_stems(self) -> set[str]:
        done = set()
        for file in filter(_holds_labels, files_under(self.path)) if self.path.is_dir() else []:
            folder = self._root / file.parent.relative_to(self.path)
            keys = [_key(folder / name) for name in names_beside(file)]
            done.update(keys[:1] if keys[0] in self._spellings else keys)
        return done


class _YoloFolder(Destination):
    def __init__(self, settings: Path, root: Path, pictures: Sequence[Path]) -> None:
        super().__init__("yolo", settings.parent, root, pictures)
        self._settings, self._images = settings, self.path.resolve() / "images"

    def _frame_path(self, video: str, index: int) -> Path:
        return self._images / "train" / frame_name(video, index)

    def has_label(self, picture: Path) -> bool:
        return self._paths(picture)[1].exists()

    def write(self, found: Iterable[LabelledPicture], info: ModelInfo) -> None:
        if self._settings.exists() and not yolo.suits(self._settings, info.point_count, info.names):
            raise OutputError(f"{self._settings} is for other points: choose another folder")
        for picture in found:
            if picture.shapes:
                if not self._settings.exists():
                    _write_new(self._settings, yolo.dumps_settings(_as_set([], info), info.mirror))
                image, labels = self._paths(Path(picture.name))
                _link(image, Path(picture.name))
                _write_new(labels, yolo.dumps(picture))

    def _paths(self, picture: Path) -> tuple[Path, Path]:
        """Where Ultralytics looks for a picture, and for its labels."""
        if picture.is_relative_to(self._images):
            inside = picture.relative_to(self._images)
        else:
            inside = "train" / self._inside(picture).with_name(
                self._stem(picture).name + picture.suffix
            )
        return self._images / inside, self.path / "labels" / inside.with_suffix(".txt")


class _DeepLabCutProject(Destination):
    def _frame_path(self, video: str, index: int) -> Path:
        return self._data / video / f"img{index:04}.png"

    def has_label(self, picture: Path) -> bool:
        return picture.resolve() in self._labelled

    def write(self, found: Iterable[LabelledPicture], info: ModelInfo) -> None:
        folders, listed_in = defaultdict(list), cache(_listed_pictures)
        for each in found:
            picture = place = Path(each.name)
            if picture.parent.parent != self._data:
                folder = "_".join([self._root.name, *self._inside(picture).parent.parts])
                _link(place := self._data / folder / picture.name, picture)
            name = f"{deeplabcut.FOLDER}/{place.parent.name}/{place.name}"
            if each.shapes or place.name not in listed_in(place.parent):
                folders[place.parent].append(each._replace(name=name))
        for parent, pictures in folders.items():
            first = parent / deeplabcut.FILE_NAME
            later = (first.with_stem(f"{first.stem}-{number}") for number in count(2))
            path = next(it for it in later if not it.exists()) if first.exists() else first
            _write_new(path, deeplabcut.dumps(_as_set(pictures, info)))

    @cached_property
    def _data(self) -> Path:
        return (self.path / deeplabcut.FOLDER).resolve()

    @cached_property
    def _labelled(self) -> set[Path]:
        return {sample.picture.resolve() for sample in self.samples}


def _listed_pictures(folder: Path) -> set[str]:
    """The names that have a row in a folder's tables, even a blank one."""
    names = set[str]()
    for file in folder.glob("CollectedData*.csv"):
        with suppress(InputError, OSError):
            names |= {as_path(each.picture_names[0]).name for each in read_labels(file, Findings())}
    return names


def _as_set(pictures: Sequence[LabelledPicture], info: ModelInfo) -> LabelledSet:
    return LabelledSet(pictures, info.kind, info.names or list(map(str, range(info.point_count))))


def _holds_labels(file: Path) -> bool:
    """Even faulty ones. A `.txt` or `.json` beside a picture may be only its caption."""
    if file.suffix.lower() not in (".txt", ".json"):
        return file.suffix.lower() in READERS
    try:
        read_labels(file, Findings())
    except (InputError, OSError) as error:
        return not isinstance(error, NotLabelsError)
    return True


def _leads_back(folder: Path, names: Sequence[str], pictures: Sequence[Path]) -> bool:
    """Whether the readers would find these pictures from these names in a file in this folder."""
    labels = [Label("", (name,), np.empty((0, 2))) for name in names]
    found = PictureSearch(folder.resolve()).candidates(folder.resolve(), labels)
    return all(
        len(matches) == 1 and matches[0].samefile(picture)
        for matches, picture in zip(found, pictures, strict=True)
    )


def _path_from(folder: Path, picture: Path) -> Path:
    return Path(os.path.relpath(picture.parent.resolve() / picture.name, folder.resolve()))


def _link(link: Path, picture: Path) -> None:
    try:
        if not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(_path_from(link.parent, picture))
        elif not link.samefile(picture):
            raise OutputError(f"{link} is another picture than {picture}: choose another folder")
    except OSError as error:
        raise OutputError(f"cannot link {link} to its picture: {error.strerror}") from error


def _key(path: Path | str) -> str:
    return str(path).casefold()


def _refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise OutputError(f"{path} exists, and labels are never overwritten: choose another name")


def _write_new(path: Path, content: str | bytes) -> None:
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    with replacing(path) as unfinished:
        unfinished.write_bytes(data)
        _refuse_existing(path)
