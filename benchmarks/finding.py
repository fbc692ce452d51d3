"""How well faces are found with no box given: in scenes, and alone in a room."""

import csv
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import chosen_landmarker, data_folder, print_table
from benchmarks.films import paste
from edge_shape import Face, Landmarker
from edge_shape.datasets import Sample, read_dataset
from edge_shape.evaluation.protocol import cases
from edge_shape.evaluation.scores import ERROR_CAP
from edge_shape.runtime.geometry import Array, iou
from edge_shape.runtime.picture import to_grey
from edge_shape.shapes import ibug
from edge_shape.shapes.measures import percent_of_eye_distance
from edge_shape.sources.pictures import read_picture


def _closest(faces: Sequence[Face], truth: Array) -> tuple[float, Face | None]:
    """The face that is the true one and its error, or NaN and None."""
    errors = [float(percent_of_eye_distance(face.points, truth, ibug.EYES)) for face in faces]
    if not errors or min(errors) >= ERROR_CAP:
        return np.nan, None
    return min(errors), faces[int(np.argmin(errors))]


def in_scenes(
    landmarker: Landmarker, folder: Path, rooms: Sequence[Array], change: Callable[[Array], Array]
) -> list[object]:
    labels = defaultdict(list)
    with (folder / "boxes.csv").open() as file:
        for name, *numbers in list(csv.reader(file))[1:]:
            labels[name].append(numbers)
    outcomes, false_faces = [], []
    for name, rows in labels.items():
        truth = np.array(rows, float)
        boxes = [face.box for face in landmarker.predict(change(read_picture(folder / name)))]
        matches = iou(truth[:, :4], np.reshape(boxes, (-1, 4))) > 0.3
        false_faces.append((~matches.any(0)).sum())
        outcomes.append(np.c_[truth[:, 2], matches.any(1)][truth[:, 4] == 1])
    widths, found = np.concatenate(outcomes).T
    recalls = [found[np.digitize(widths, [12, 20, 50]) == band].mean() for band in (1, 2, 3)]
    in_rooms = np.mean([len(landmarker.predict(change(room))) for room in rooms])
    return [*(f"{recall:.1%}" for recall in recalls), np.mean(false_faces), in_rooms]


def alone(landmarker: Landmarker, samples: Sequence[Sample], rooms: Sequence[Array]) -> None:
    small_rooms = [cv2.resize(room, (160, 120), interpolation=cv2.INTER_AREA) for room in rooms]
    rows = []
    for size in (5, 10, 20):
        errors = []
        for index, case in enumerate(cases(samples, size)):
            # Every position within the detector's cell of 8x8 pixels gets its turn.
            shift = np.round((76 + index % 8, 56 + index // 8 % 8) - case.truth.mean(0))
            scene = small_rooms[index % len(rooms)].copy()
            paste(scene, case.image, np.vstack([np.eye(2), shift]))
            errors.append(_closest(landmarker.predict(scene), case.truth + shift)[0])
        rows.append([f"{size} px", f"{np.isfinite(errors).mean():.1%}", np.nanmean(errors)])
    print_table(["between the eyes", "found", "error, %"], rows)


def main() -> None:
    data, landmarker = data_folder(), chosen_landmarker()
    samples = read_dataset(data / "300w/test")
    rooms = [read_picture(path) for path in sorted(data.glob("rooms/test/*.jpg"))]
    rows = [
        [name, *in_scenes(landmarker, data / "wider/test", rooms, change)]
        for name, change in {"in colour": np.asarray, "in grey": to_grey}.items()
    ]
    heading = [
        "",
        "found, 12-20 px wide",
        "20-50 px",
        "over 50 px",
        "false faces a scene",
        "a room",
    ]
    print_table(heading, rows)
    alone(landmarker, samples, rooms)


if __name__ == "__main__":
    main()
