"""Faces as cameras meet them: turned, masked, backlit, rolled, blinking, and of every skin tone.

python -m benchmarks.field [YUNET.onnx]

Given YuNet's file, it stands beside both sets of weights wherever only finding counts.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import data_folder, print_table
from benchmarks.films import paste
from edge_shape import Face, Landmarker
from edge_shape.datasets import read_dataset
from edge_shape.evaluation.protocol import Case, cases
from edge_shape.runtime.geometry import Array, transform_points
from edge_shape.runtime.roi import Roi
from edge_shape.shapes import ibug
from edge_shape.shapes.measures import eye_distance, percent_of_eye_distance
from edge_shape.sources.pictures import read_picture
from export.yunet import YuNet

_ROOM, _MIDDLE, _FACE_WIDTH = (160, 120), np.array([80, 60]), 23
_LIGHTS = {
    "backlit": ((0.2, 20), (0.5, 170), 1.5),
    "dark": ((0.2, 0), (0.2, 0), 4),
    "overexposed": ((2.2, 0), (0.3, 0), 1.5),
}
"""The gain and offset of the face, those of the room, and the noise."""
_PLAIN_LIGHT = (1, 0), (1, 0), 1.5
Detect = Callable[[Array], Sequence[Sequence[float]]]
"""From a picture to its faces' boxes."""


def eye_opening(points: Array) -> Array:
    """(2,): the height of each eye over its width, the picture's left one first."""
    eyes = points[np.array(ibug.EYES)]
    heights = np.linalg.norm(eyes[:, 1:3] - eyes[:, :3:-1], axis=2).mean(1)
    return heights / np.linalg.norm(eyes[:, 0] - eyes[:, 3], axis=1)


def mouth_opening(points: Array) -> float:
    gap = np.linalg.norm(points[61:64].mean(0) - points[65:68].mean(0))
    return float(gap / eye_distance(points, ibug.EYES))


def shrunk(path: Path, side: int) -> Array:
    return cv2.resize(read_picture(path), (side, side), interpolation=cv2.INTER_AREA)


def in_the_middle(boxes: Iterable[Sequence[float]]) -> int | None:
    """The index of the first box that could be the pasted face."""
    for index, (x, y, width, height) in enumerate(boxes):
        is_near = np.hypot(*(_MIDDLE - (x + width / 2, y + height / 2))) < _FACE_WIDTH
        if is_near and 0.5 < max(width, height) / _FACE_WIDTH < 2:
            return index
    return None


class Field:
    """Each face has about 10 px between the eyes, and is pasted near the middle of a small room."""

    def __init__(self, data: Path) -> None:
        self._data = data
        paths = sorted(data.glob("rooms/test/*.jpg"))
        self._rooms = [
            cv2.resize(read_picture(p), _ROOM, None, 0, 0, cv2.INTER_AREA) for p in paths
        ]

    def finding(self, detect: Detect) -> dict[str, float]:
        def found(scenes: Iterable[Array]) -> float:
            return 100 * np.mean([in_the_middle(detect(scene)) is not None for scene in scenes])

        rows = {"profiles found": found(self._portraits("turned/*profile.jpg", 67))}
        rows["masked faces found"] = found(self._portraits("masked/*.jpg", 58))
        for name, light in _LIGHTS.items():
            rows[f"found {name}"] = found(scene for scene, _ in self._staged(light=light))
        for folder in sorted((self._data / "groups").iterdir()):
            name = folder.name.replace("_", " ").title()
            rows[f"found of FairFace's {name}"] = found(
                self._portraits(f"groups/{folder.name}/*", 30)
            )
        animals = [read_picture(path) for path in sorted(self._data.glob("animals/*.jpg"))]
        sizes = (
            cv2.resize(it, None, None, k, k, cv2.INTER_AREA)
            for it in animals
            for k in (1, 0.5, 0.25)
        )
        rows["animal pictures with a false face"] = 100 * np.mean(
            [len(detect(it)) > 0 for it in sizes]
        )
        return rows

    def fitting(self, weights: str) -> dict[str, float]:
        landmarker, rows = Landmarker(weights=weights), {}
        for view in ("3quarter", "profile"):
            faces = [
                self._face(landmarker, it) for it in self._portraits(f"turned/*{view}.jpg", 67)
            ]
            rows[f"median yaw of {view} views, °"] = np.median(
                [abs(f.pose.yaw) for f in faces if f]
            )
        for any_roll, angles in {False: (45, 60, 90, 180), True: (90, 180)}.items():
            finder = Landmarker(weights=weights, any_roll=any_roll)
            for degrees in angles:
                errors = np.array([self._error(finder, *pair) for pair in self._staged(degrees)])
                case = f"at {degrees}° of roll" + ", with `any_roll`" * any_roll
                rows[f"right {case}"] = 100 * np.mean(errors < 25)
                rows[f"wrong {case}"] = 100 * np.mean(errors > 50)
        return rows | self._expression(landmarker)

    def _expression(self, landmarker: Landmarker) -> dict[str, float]:
        samples, rows = [*self._test, *read_dataset(self._data / "300w/hard")], {}
        for size in (10, 20):
            made = list(cases(samples, size))
            pairs = [(it.truth, landmarker.predict(it.image, [it.box])[0].points) for it in made]
            labelled, drawn = np.array([[eye_opening(p).mean() for p in pair] for pair in pairs]).T
            rows[f"shut eyes drawn shut at {size} px"] = 100 * np.mean(drawn[labelled < 0.15] < 0.2)
            rows[f"open eyes drawn shut at {size} px"] = 100 * np.mean(drawn[labelled > 0.25] < 0.2)
            labelled, drawn = np.array([[*map(mouth_opening, pair)] for pair in pairs]).T
            wide = labelled > 0.2
            rows[f"a wide mouth's opening kept at {size} px"] = 100 * np.mean(
                drawn[wide] / labelled[wide]
            )
        return rows

    @cached_property
    def _test(self) -> list:
        return read_dataset(self._data / "300w/test")

    @cached_property
    def _cases(self) -> list[Case]:
        return list(cases(self._test, 10))[::3]

    def _portraits(self, pattern: str, side: int) -> Iterator[Array]:
        for index, path in enumerate(sorted(self._data.glob(pattern))):
            room = self._rooms[index % len(self._rooms)].copy()
            paste(room, shrunk(path, side), self._move(np.full(2, side / 2), index, 0))
            yield room

    def _staged(
        self, degrees: float = 0, light: tuple = _PLAIN_LIGHT
    ) -> Iterator[tuple[Array, Array]]:
        rng, (on_face, on_room, noise) = np.random.default_rng(0), light
        for index, case in enumerate(self._cases):
            room = cv2.convertScaleAbs(self._rooms[index % len(self._rooms)], None, *on_room)
            move = self._move(case.truth.mean(0), index, degrees * (-1) ** index)
            paste(room, cv2.convertScaleAbs(case.image, None, *on_face), move)
            noisy = room + rng.normal(0, noise, (*room.shape[:2], 1))
            yield noisy.clip(0, 255).astype(np.uint8), transform_points(case.truth, move)

    def _move(self, anchor: Array, index: int, degrees: float) -> Array:
        """By whole pixels, and to each position within the detector's cell in turn."""
        x_axis = np.exp(-1j * np.radians(degrees))
        place = complex(*_MIDDLE) + complex(index % 8 - 4, index // 8 % 8 - 4)
        return Roi(np.round(place - x_axis * complex(*anchor)), x_axis).affine

    def _face(self, landmarker: Landmarker, scene: Array) -> Face | None:
        faces = landmarker.predict(scene)
        index = in_the_middle(face.box for face in faces)
        return None if index is None else faces[index]

    def _error(self, landmarker: Landmarker, scene: Array, truth: Array) -> float:
        face = self._face(landmarker, scene)
        return float(percent_of_eye_distance(face.points, truth, ibug.EYES)) if face else np.nan


def yunet(path: str) -> Detect:
    network = YuNet(Path(path), min_score=0.6)
    return lambda image: network(image)[:, :4]


def main() -> None:
    field, columns = Field(data_folder()), {}
    for weights in ("research", "open"):
        predict = Landmarker(weights=weights).predict
        found = field.finding(lambda image, predict=predict: [face.box for face in predict(image)])
        columns[f"`{weights}`"] = found | field.fitting(weights)
    if sys.argv[1:]:
        columns["YuNet"] = field.finding(yunet(sys.argv[1]))
    rows = [
        [name, *(f"{column[name]:.1f}" if name in column else "" for column in columns.values())]
        for name in columns["`open`"]
    ]
    print_table(["in percent", *columns], rows)


if __name__ == "__main__":
    main()
