"""How well the preview notices a rotated camera and a cut face, and what its search costs."""

import time
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from benchmarks.common import data_folder, print_table
from edge_shape import Landmarker
from edge_shape.datasets import read_dataset
from edge_shape.evaluation.protocol import Case, cases
from edge_shape.runtime.geometry import Array, box_around
from edge_shape.sinks.preview.advice import measure
from edge_shape.sinks.preview.setup import Setup
from edge_shape.sinks.preview.survey import survey


def rotation_row(landmarker: Landmarker, images: Iterable[Array]) -> list[object]:
    """Each picture is surveyed upright, and rotated by 90, 180 or 270 degrees in turn."""
    rows, seconds = [], 0.0
    for index, image in enumerate(images):
        quarters = 1 + index % 3
        started = time.process_time()
        named = survey(landmarker, np.rot90(image, quarters)).correction
        seconds += time.process_time() - started
        is_false_alarm = bool(survey(landmarker, image).correction)
        is_wrong = named not in (None, 0, 90 * quarters)
        rows.append(
            [1, bool(landmarker.predict(image)), named == 90 * quarters, is_wrong, is_false_alarm]
        )
    return [*np.sum(rows, axis=0), round(1000 * seconds / len(rows))]


def edge_row(landmarker: Landmarker, faces: Sequence[Case], depth: float) -> list[str]:
    """Each of the four edges in turn lies `depth` of the way into a face's labelled points."""
    warnings = []
    for index, case in enumerate(faces):
        x, y, width, height = box_around(case.truth)
        top, left = (max(round(it), 0) for it in (y + depth * height, x + depth * width))
        bottom, right = round(y + (1 - depth) * height + 1), round(x + (1 - depth) * width + 1)
        part = (np.s_[top:], np.s_[:bottom], np.s_[:, left:], np.s_[:, :right])[index % 4]
        image = case.image[part]
        if found := landmarker.predict(image):
            face = max(found, key=lambda face: face.box[2])
            warnings.append(bool(measure(face, landmarker.info, Setup(), image.shape).cut_by))
    return [f"{len(warnings) / len(faces):.0%}", f"{np.mean(warnings):.0%}"]


def main() -> None:
    cv2.setNumThreads(1)
    landmarker, data = Landmarker(), data_folder()
    faces = list(cases(read_dataset(data / "300w/test"), 10))
    sets = {
        name: (cv2.imread(str(path)) for path in sorted((data / name).glob("*.jpg")))
        for name in ("wider/test", "rooms/test")
    } | {"300w/test at 10 px": (case.image for case in faces)}
    print_table(
        ["pictures", "count", "face found", "right", "wrong", "false alarms", "CPU ms"],
        ([name, *rotation_row(landmarker, images)] for name, images in sets.items()),
    )
    print_table(
        ["share of the face beyond the edge", "found", "of those, called cut"],
        ([f"{it:.0%}", *edge_row(landmarker, faces, it)] for it in (-0.15, 0.1, 0.25)),
    )


if __name__ == "__main__":
    main()
