"""Give each label its picture or video frame, and settle which way its y counts."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_shape.datasets.appearance import is_y_reversed, with_y_reversed
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.frames import MOST_HELD, hold_frames, is_in_video
from edge_shape.datasets.label import UPRIGHT, Label, Size
from edge_shape.datasets.picture_search import PictureSearch, checked_header
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array
from edge_shape.sources.orientation import Orientation
from edge_shape.sources.video import VIDEO_SUFFIXES

Labels = list[tuple[Path, Label]]
"""Each after its label file."""


class Pictured(NamedTuple):
    label: Label
    file: Path
    picture: Path
    size: Size
    orientation: Orientation
    load: Callable[[], Array] | None = None


def with_pictures(
    labels: dict[Path, list[Label]], root: Path, findings: Findings
) -> list[Pictured]:
    listed = [(file, label) for file, in_file in labels.items() for label in in_file]
    of_stills = [(file, label) for file, label in listed if not is_in_video(label)]
    of_videos = [(file, label) for file, label in listed if is_in_video(label)]
    pictured, header_of = [], cache(checked_header)
    for file, label, picture in _found(of_stills, PictureSearch(root), root, findings):
        with findings.at(label.where):
            header = header_of(picture)
            pictured.append(Pictured(label, file, picture, header.size, header.orientation))
    pictured = _settle_direction(pictured, findings)
    videos = defaultdict(list)
    for file, label, video in _found(
        of_videos, PictureSearch(root, VIDEO_SUFFIXES), root, findings
    ):
        videos[video].append((file, label))
    for video, in_video in videos.items():
        with findings.at(in_video[0][0]):
            pictured += _with_frames(video, in_video, findings)
    return pictured


def _found(
    labels: Labels, search: PictureSearch, root: Path, findings: Findings
) -> Iterator[tuple[Path, Label, Path]]:
    folders: dict[Path, Labels] = defaultdict(list)
    for file, label in labels:
        folders[label.picture_folder or file.parent].append((file, label))
    for folder, in_folder in folders.items():
        found = search.candidates(folder, [label for _, label in in_folder])
        first = next((pictures[0] for pictures in found if pictures), None)
        if first and os.path.relpath(first, root).startswith(".."):
            findings.note(
                in_folder[0][0].parent, f"pictures taken from another folder: {first.parent}"
            )
        for (file, label), pictures in zip(in_folder, found, strict=True):
            if len(pictures) == 1:
                yield file, label, pictures[0]
            elif pictures:
                findings.fault(label.where, f"ambiguous picture: {pictures[0]} or {pictures[1]}")
            elif is_in_video(label):
                findings.fault(file, f"video not found: {label.picture_names[0]}")
            else:
                findings.fault(label.where, f"picture not found: {label.picture_names[0]}")


def _with_frames(video: Path, labels: Labels, findings: Findings) -> Iterator[Pictured]:
    indices = np.unique([label.frame or 0 for _, label in labels])
    wanted = set(indices[np.linspace(0, len(indices) - 1, MOST_HELD).round().astype(int)].tolist())
    if len(wanted) < len(indices):
        findings.note(video, f"frames thinned: {len(wanted)} of {len(indices)}, evenly spaced")
    held = hold_frames(video, wanted)
    if lost := wanted - held.keys():
        raise InputError(f"frame not found: {video} ends before frame {min(lost)}, counting from 0")
    for file, label in labels:
        if frame := held.get(label.frame or 0):
            picture = video / f"frame {label.frame}"
            yield Pictured(
                replace(label, video=video.stem), file, picture, frame.size, UPRIGHT, frame.load
            )


def _settle_direction(pictured: list[Pictured], findings: Findings) -> list[Pictured]:
    in_doubt = defaultdict(list)
    for each in pictured:
        if each.label.y_in_doubt:
            in_doubt[each.file].append((each.picture, each.label))
    reversed_files = set()
    for file, labels in in_doubt.items():
        with findings.at(file):
            if is_y_reversed(labels):
                way = "down" if labels[0][1].axes == "y up" else "up"
                findings.note(file, f"y read as counting {way}: only that way fits the pictures")
                reversed_files.add(file)
    return [
        each._replace(label=with_y_reversed(each.label)) if each.file in reversed_files else each
        for each in pictured
    ]
