"""Whole pictures with the place of every face in them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edge_shape.runtime.geometry import Array, iou
from export.faces import is_held_out

CLEAR, UNCLEAR, UNKNOWN = 2, 1, 0
"""What a box holds: a face, one that is blurred, hidden or oddly posed, or maybe one."""
_LONGEST_SIDE = 704


@dataclass(frozen=True, eq=False)
class LabelledScene:
    name: str
    image: Array
    """BGR uint8."""
    faces: Array
    """(count, 4): centre x, centre y, side and kind of the box that the landmarks would have."""

    @property
    def is_held_out(self) -> bool:
        return is_held_out(self.name)

    def resized(self, factor: float) -> "LabelledScene":
        method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
        image = cv2.resize(self.image, None, None, factor, factor, method)
        half = (0.5, 0.5, 0, 0)
        return LabelledScene(
            self.name, image, (self.faces + half) * (factor, factor, factor, 1) - half
        )

    def overlaps(self, squares: Array) -> Array:
        """(count, faces): the IoU of squares (count, 3), as centre and side, with each face."""
        return iou(boxes_of(squares), boxes_of(self.faces))


SceneGroups = Sequence[tuple[float, Sequence[LabelledScene]]]
"""Scenes, with the share of the draws that each lot gets."""


def boxes_of(squares: Array) -> Array:
    """x, y, width and height."""
    sides = squares[:, 2:3]
    return np.hstack([squares[:, :2] - sides / 2, sides, sides])


def all_scenes(groups: SceneGroups) -> list[LabelledScene]:
    """In the order by which a proposal numbers its scene."""
    return [scene for _, group in groups for scene in group]


def save_scenes(scenes: Iterable[LabelledScene], folder: Path) -> None:
    """Decoded and end to end, so that training maps them and decodes nothing."""
    names, shapes, faces = [], [], []
    with (folder / "pixels").open("wb") as file:
        for scene in scenes:
            small = scene.resized(min(1, _LONGEST_SIDE / max(scene.image.shape)))
            file.write(small.image.tobytes())
            names.append(scene.name)
            shapes.append(small.image.shape)
            faces.append(small.faces)
    counts = list(map(len, faces))
    np.savez(
        folder / "index.npz", names=names, shapes=shapes, counts=counts, faces=np.vstack(faces)
    )


def load_scenes(folder: Path) -> list[LabelledScene]:
    index = dict(np.load(folder / "index.npz"))
    pixels = np.asarray(np.memmap(folder / "pixels", mode="r"))
    images = np.split(pixels, index["shapes"].prod(1).cumsum()[:-1])
    faces = np.split(index["faces"], index["counts"].cumsum()[:-1])
    return [
        LabelledScene(str(name), image.reshape(shape), own)
        for name, image, shape, own in zip(
            index["names"], images, index["shapes"], faces, strict=True
        )
    ]
