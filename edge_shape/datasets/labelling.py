"""Write a model's answers as labels for a person to correct, for pictures and picked frames."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from edge_shape.datasets.destinations import choose_destination
from edge_shape.datasets.frames import read_frames
from edge_shape.datasets.label import LabelledPicture
from edge_shape.datasets.parallel import Progress, in_parallel, no_progress
from edge_shape.datasets.picking import FramePicker
from edge_shape.datasets.sample import Sample
from edge_shape.errors import InputError
from edge_shape.runtime.face import Box, Face
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.sources.folders import is_picture, list_files
from edge_shape.sources.pictures import read_header, read_picture

_log = logging.getLogger(__name__)

_OBJECT_MARGIN = 0.15
"""Round the points, as a share of their box's longer side."""


@dataclass
class Tally:
    labels: int = 0
    labelled: int = 0
    """This and the rest count pictures."""
    picked: int = 0
    empty: int = 0
    kept: int = 0
    unreadable: int = 0


class Labelling:
    """A checked plan: which pictures and videos are to do, and where their labels will go."""

    def __init__(
        self, inputs: Sequence[Path], output: Path, format_name: str | None, *, kind: str = "face"
    ) -> None:
        root, pictures, self._videos = _list_inputs(inputs)
        # A .pts file holds no names, and no row to fill in for a frame where the object was lost.
        default = "dlc" if self._videos and kind == "object" else "pts"
        self.destination = choose_destination(output, format_name, root, pictures, default)
        self._pictures = [each for each in pictures if not self.destination.has_label(each)]
        self.tally = Tally(kept=len(pictures) - len(self._pictures))

    def write(
        self,
        landmarker: Landmarker,
        progress: Progress = no_progress,
        *,
        frames: int = 20,
        labelled: Sequence[Sample] = (),
    ) -> None:
        """`frames` of each video are picked, unlike `labelled` and the destination's labels."""
        stills = in_parallel(partial(_label, landmarker), self._pictures, "Labelling", progress)
        answers = chain(self._picked(landmarker, frames, labelled, progress), stills)
        self.destination.write(self._counted(answers, landmarker.info.kind), landmarker.info)

    def _picked(
        self, landmarker: Landmarker, count: int, labelled: Sequence[Sample], progress: Progress
    ) -> Iterator[LabelledPicture | str]:
        if not self._videos:
            return
        labelled = [*labelled, *self.destination.samples]
        picker = FramePicker(landmarker, labelled)
        for video, name in self._videos.items():
            taken = {sample.frame or 0 for sample in labelled if sample.video == name}
            taken |= self.destination.saved_frames(name)
            drafts, faults = picker.from_video(video, count, taken, progress)
            for index, image in read_frames(video, drafts) if drafts else []:
                path = self.destination.save_frame(name, index, image)
                self.tally.picked += 1
                shapes = [(face.points, _box(landmarker, face)) for face in drafts[index]]
                yield LabelledPicture(str(path), (image.shape[1], image.shape[0]), shapes)
            yield from faults

    def _counted(
        self, answers: Iterable[LabelledPicture | str], kind: str
    ) -> Iterator[LabelledPicture]:
        for answer in answers:
            if isinstance(answer, str):
                _log.error("%s", answer)
                self.tally.unreadable += 1
                continue
            if answer.shapes:
                self.tally.labels += len(answer.shapes)
                self.tally.labelled += 1
            else:
                _log.warning("%s: no %s found", answer.name, kind)
                self.tally.empty += 1
            yield answer


def _list_inputs(inputs: Sequence[Path]) -> tuple[Path, list[Path], dict[Path, str]]:
    """The folder that holds all the inputs, their pictures, and their videos with a name each."""
    folders, files = [], dict[Path, Path]()
    for path in inputs:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        folders.append((path if path.is_dir() else path.parent).resolve())
        listed = list_files([folders[-1] if path.is_dir() else folders[-1] / path.name])
        pictures = list(filter(is_picture, listed))
        if 0 < len(pictures) < len(listed):
            left_out = len(listed) - len(pictures)
            _log.warning("%s: videos left out: %d; name them to pick their frames", path, left_out)
        # An earlier run's links may lie among them.
        for file in sorted(pictures or listed, key=Path.is_symlink):
            files.setdefault(file.resolve(), file)
    root, ordered = Path(os.path.commonpath(folders)), sorted(files.values(), key=str)
    videos = [file for file in ordered if not is_picture(file)]
    stems = Counter(video.stem.casefold() for video in videos)
    names = {
        video: "_".join(video.relative_to(root).parts)
        if stems[video.stem.casefold()] > 1
        else video.stem
        for video in videos
    }
    return root, [file for file in ordered if file not in names], names


def _label(landmarker: Landmarker, picture: Path) -> LabelledPicture | str:
    """A picture's shapes, or why it cannot be read."""
    try:
        image = read_picture(picture)
        header = read_header(picture)
    except InputError as error:
        return str(error)
    shapes = [(face.points, _box(landmarker, face)) for face in landmarker.predict(image)]
    return LabelledPicture(str(picture), header.size, shapes, header.orientation)


def _box(landmarker: Landmarker, face: Face) -> Box:
    if landmarker.info.kind == "face":
        return landmarker.model.roi_of(face).box
    x, y, width, height = face.box
    margin = _OBJECT_MARGIN * max(width, height, 1)
    return x - margin, y - margin, width + 2 * margin, height + 2 * margin
