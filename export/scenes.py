"""Whole pictures with the place of every face in them: WIDER FACE's scenes, and empty rooms."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_shape.runtime.geometry import Array, place
from edge_shape.runtime.roi import Roi
from edge_shape.training.augmentation import surroundings
from export.faces import LabelledFace, is_set_aside, read_grey

SMALLEST_SIDE, _SMALLEST_UNCLEAR_SIDE = 8, 13
"""Of the faces that are worth learning from."""


@dataclass(frozen=True)
class Scene:
    image: Array
    """Grey uint8."""
    boxes: Array
    """(count, 4) as WIDER FACE draws them, from the hairline to the chin."""
    clear: Array
    """(count,) false for heavy blur, occlusion or an odd pose."""

    @property
    def rois(self) -> Array:
        """(count, 3) centre x, centre y and side of the box that the landmarks would have."""
        side = np.sqrt(self.boxes[:, 2] * self.boxes[:, 3]).clip(1) / 1.1
        x, y = (self.boxes[:, :2] + self.boxes[:, 2:] / 2 - 0.5).T
        return np.column_stack([x, y + 0.1 * side, side])

    def faces(self, reference: Array) -> list[LabelledFace]:
        """Each face with its surroundings, and with the mean shape for its points."""
        least = np.where(self.clear, SMALLEST_SIDE, _SMALLEST_UNCLEAR_SIDE)
        faces = []
        for x, y, side in self.rois[self.rois[:, 2] > least]:
            affine = Roi(complex(x, y), side).affine
            image, corner = surroundings(self.image, affine, 2)
            faces.append(LabelledFace(image, place(reference, affine) - corner))
        return faces


def load_scenes(data: Path) -> tuple[list[Scene], list[Scene]]:
    """The training scenes and rooms, as those to train on and those set aside."""
    labels = defaultdict(list)
    with (data / "wider/train/boxes.csv").open() as file:
        for name, *numbers in list(csv.reader(file))[1:]:
            labels[name].append(numbers)
    training: list[Scene] = []
    aside: list[Scene] = []
    for path in sorted([*data.glob("wider/train/*.jpg"), *data.glob("rooms/train/*.jpg")]):
        rows = np.array(labels[path.name], float).reshape(-1, 5)
        scene = Scene(read_grey(path), rows[:, :4], rows[:, 4] == 1)
        (aside if is_set_aside(path.name) else training).append(scene)
    return training, aside
