"""A shape as its label file gives it, before its picture has been found."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from edge_shape.errors import InputError
from edge_shape.runtime.face import Box
from edge_shape.runtime.geometry import Array

Size = tuple[int, int]
"""Width and height."""

MODEL_LABELLED = "Model-labelled by edge-shape. Correct the points before training on them."

Axes = Literal["pixels", "fractions", "y up", "y up or down"]


class NotLabelsError(InputError):
    """A file that holds something else. In a folder it is passed over with a note."""


@dataclass(frozen=True, eq=False)
class Label:
    where: str
    """The file, and the place in it."""
    picture_names: tuple[str, ...]
    """What the picture may be called, the likeliest first. Folders and suffix are optional."""
    points: Array
    """(n, 2) x and y along `axes`. A point that is marked missing is NaN."""
    axes: Axes = "pixels"
    """Pixels have (0, 0) at the centre of the top-left one. Fractions are of the picture's size."""
    box: Box | None = None
    person: str | None = None
    picture_size: Size | None = None
    """The size that the file says the picture has."""

    @property
    def needs_size(self) -> bool:
        """Whether the points become pixels only once the picture's size is known."""
        return self.axes in ("fractions", "y up")

    def in_pixels(self, size: Size) -> Array:
        """The points as pixels of a picture of this size."""
        if self.axes == "fractions":
            return self.points * size
        return upside_down(self.points, size[1]) if self.axes == "y up" else self.points


class LabelledPicture(NamedTuple):
    """What the writers take."""

    name: str
    size: Size
    shapes: list[tuple[Array, Box]]
    """Each one's points (n, 2) and box."""


def upside_down(points: Array, height: int) -> Array:
    """Points (n, 2) whose y counted up from the bottom, turned over as ml-morph does it."""
    return np.column_stack([points[:, 0], height - points[:, 1]])


def names_beside(path: Path) -> tuple[str, ...]:
    """The picture of a file that names none: `a_2.pts` is of `a_2.jpg`, or else of `a.jpg`."""
    photo, _, count = path.stem.rpartition("_")
    return (path.stem, photo) if photo and count.isdigit() else (path.stem,)
