"""Write a model's answers as labels for a person to correct. No label is ever overwritten."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from edge_shape.datasets.formats import READERS, coco, cvat, imglab, pts
from edge_shape.datasets.label import Label, LabelledPicture, LabelledSet, names_beside
from edge_shape.datasets.parallel import Progress, in_parallel, no_progress
from edge_shape.datasets.picture_search import PictureSearch, files_under, picture_header
from edge_shape.errors import InputError, OutputError
from edge_shape.files import replacing
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.sources.folders import is_picture, list_files
from edge_shape.sources.pictures import read_picture

_log = logging.getLogger(__name__)

_WRITERS = {
    "dlib": (".xml", imglab.dumps),
    "cvat": (".xml", cvat.dumps),
    "coco": (".json", coco.dumps),
}


@dataclass
class Tally:
    labels: int = 0
    labelled: int = 0
    """This and the rest count pictures."""
    empty: int = 0
    kept: int = 0
    unreadable: int = 0


class Labelling:
    """A checked plan: which pictures are still to do, and where their labels will go."""

    def __init__(self, inputs: Sequence[Path], output: Path, format_name: str | None) -> None:
        self.format_name, self.output = _destination(output, format_name)
        self._root, pictures = _pictures(inputs)
        self._spellings = Counter(_key(picture.with_suffix("")) for picture in pictures)
        if self.format_name != "pts":
            _refuse_existing(self.output)
        done = self._labelled_already()
        self._kept = [picture for picture in pictures if _key(self._stem(picture)) in done]
        self._pictures = sorted(set(pictures) - set(self._kept), key=str)
        self.tally = Tally(kept=len(self._kept))

    def write(self, landmarker: Landmarker, progress: Progress = no_progress) -> None:
        answers = in_parallel(partial(_label, landmarker), self._pictures, "Labelling", progress)
        found = self._counted(answers)
        if self.format_name == "pts":
            self._write_pts(found)
            return
        labelled = list(found)
        if self.tally.labels:
            names = self._names([Path(each.name) for each in labelled])
            named = [each._replace(name=name) for each, name in zip(labelled, names, strict=True)]
            info = landmarker.info
            points = info.names or list(map(str, range(info.point_count)))
            text = _WRITERS[self.format_name][1](LabelledSet(named, info.kind, points))
            _write_new(self.output, text)

    def _counted(self, answers: Iterable[LabelledPicture | str]) -> Iterator[LabelledPicture]:
        for answer in answers:
            if isinstance(answer, str):
                _log.error("%s", answer)
                self.tally.unreadable += 1
                continue
            if answer.shapes:
                self.tally.labels += len(answer.shapes)
                self.tally.labelled += 1
            else:
                _log.warning("%s: no face found", answer.name)
                self.tally.empty += 1
            yield answer

    def _write_pts(self, found: Iterable[LabelledPicture]) -> None:
        labelled = list(self._kept)
        for name, _, shapes, _ in found:
            picture = Path(name)
            for (points, _), path in zip(shapes, self._pts_paths(picture), strict=False):
                _write_new(path, pts.dumps(points))
            labelled += [picture] if shapes else []
        self._link_unless_found(labelled)

    def _link_unless_found(self, pictures: Sequence[Path]) -> None:
        """A `.pts` file names no picture, so those that would not be found get links beside."""
        folders = defaultdict(list)
        for picture in pictures:
            folders[self._in_output(picture.parent)].append(picture)
        if all(
            _leads_back(folder, [self._stem(picture).name for picture in inside], inside)
            for folder, inside in folders.items()
        ):
            return
        for picture in pictures:
            link = self._in_output(picture)
            if not os.path.lexists(link):
                link.symlink_to(os.path.relpath(picture, link.parent.resolve()))

    def _pts_paths(self, picture: Path) -> Iterator[Path]:
        """`a.pts`, `a_2.pts` and so on, passing over names that other pictures have."""
        stem = self._in_output(self._stem(picture))
        yield Path(f"{stem}.pts")
        for number in count(2):
            if _key(f"{self._stem(picture)}_{number}") not in self._spellings:
                yield Path(f"{stem}_{number}.pts")

    def _stem(self, picture: Path) -> Path:
        """A picture's path without its suffix, unless only that tells it from another."""
        stem = picture.with_suffix("")
        return picture if self._spellings[_key(stem)] > 1 else stem

    def _in_output(self, path: Path) -> Path:
        return self.output / path.relative_to(self._root)

    def _labelled_already(self) -> set[str]:
        """The stems of the pictures that have a label file in the output folder."""
        done = set()
        for file in files_under(self.output) if self.output.is_dir() else []:
            if file.suffix.lower() in READERS:
                folder = self._root / file.parent.relative_to(self.output)
                keys = [_key(folder / name) for name in names_beside(file)]
                done.update(keys[:1] if keys[0] in self._spellings else keys)
        return done

    def _names(self, pictures: Sequence[Path]) -> list[str]:
        """Paths from the label file. CVAT knows pictures by their names within their folder."""
        short = [picture.relative_to(self._root).as_posix() for picture in pictures]
        if self.format_name == "cvat" and _leads_back(self.output.parent, short, pictures):
            return short
        folder = self.output.parent.resolve()
        return [Path(os.path.relpath(picture, folder)).as_posix() for picture in pictures]


def _destination(output: Path, format_name: str | None) -> tuple[str, Path]:
    """The format, and the file or, for `.pts`, the folder to write."""
    suffix = "" if output.is_dir() else output.suffix.lower()
    format_name = format_name or {".xml": "dlib", ".json": "coco"}.get(suffix, "pts")
    if format_name == "pts":
        if suffix in READERS or output.is_file():
            raise OutputError(f"{output}: give a folder for .pts files, or a .xml or .json file")
        return format_name, output
    wanted = _WRITERS[format_name][0]
    if suffix in READERS and suffix != wanted:
        raise OutputError(f"{output}: {format_name} labels go in a {wanted} file")
    return format_name, output if suffix == wanted else output / f"annotations{wanted}"


def _pictures(inputs: Sequence[Path]) -> tuple[Path, list[Path]]:
    """The folder that holds all the inputs, and their pictures, each once."""
    folders, pictures = [], dict[Path, Path]()
    for path in inputs:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        folders.append((path if path.is_dir() else path.parent).resolve())
        listed = list_files([folders[-1] if path.is_dir() else folders[-1] / path.name])
        if videos := [file for file in listed if not is_picture(file)]:
            if len(videos) == len(listed):
                raise InputError(f"{path}: only pictures can be labelled")
            _log.warning("%s: videos left out: %d", path, len(videos))
        listed = list(filter(is_picture, listed))
        # An earlier run's links may lie among them.
        for picture in sorted(listed, key=Path.is_symlink):
            pictures.setdefault(picture.resolve(), picture)
    return Path(os.path.commonpath(folders)), sorted(pictures.values(), key=str)


def _label(landmarker: Landmarker, picture: Path) -> LabelledPicture | str:
    """A picture's shapes, or why it cannot be read."""
    try:
        image = read_picture(picture, grey=True)
    except InputError as error:
        return str(error)
    height, width = image.shape
    faces = landmarker.predict(image)
    if landmarker.info.kind == "face":
        shapes = [(face.points, landmarker.model.roi_of(face).box) for face in faces]
    else:
        # With any other box, a model trained on these labels would need to be given boxes.
        shapes = [(face.points, (-0.5, -0.5, width, height)) for face in faces]
    return LabelledPicture(str(picture), (width, height), shapes, picture_header(picture)[1])


def _leads_back(folder: Path, names: Sequence[str], pictures: Sequence[Path]) -> bool:
    """Whether the readers would find these pictures from these names in a file in this folder."""
    labels = [Label("", (name,), np.empty((0, 2))) for name in names]
    found = PictureSearch(folder.resolve()).candidates(folder.resolve(), labels)
    return all(
        len(matches) == 1 and matches[0].samefile(picture)
        for matches, picture in zip(found, pictures, strict=True)
    )


def _key(path: Path | str) -> str:
    return str(path).casefold()


def _refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise OutputError(f"{path} exists, and labels are never overwritten: choose another name")


def _write_new(path: Path, text: str) -> None:
    with replacing(path) as unfinished:
        unfinished.write_text(text, encoding="utf-8", errors="surrogateescape")
        _refuse_existing(path)
