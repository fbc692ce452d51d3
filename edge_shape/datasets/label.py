"""A shape as its label file gives it, before its picture has been found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np

from edge_shape.errors import InputError
from edge_shape.runtime.face import Box
from edge_shape.runtime.geometry import Array, box_around, invert, transform_points
from edge_shape.sources.orientation import Orientation

UPRIGHT = Orientation()

Size = tuple[int, int]
"""Width and height."""

MODEL_LABELLED = "Model-labelled by edge-shape. Correct the points before training on them."
LAYOUTS_READ = (
    "CSV, COCO, CVAT, DeepLabCut, dlib, LabelMe, YOLO-pose, TPS, WFLW, CelebA, .pts, .asf or .ljson"
)

Axes = Literal["pixels", "fractions", "y up", "before EXIF"]


class NotLabelsError(InputError):
    """A file that holds something else. In a folder it is passed over with a note."""


def unread_layout(what: str = "its") -> NotLabelsError:
    return NotLabelsError(f"{what} layout is not read: use {LAYOUTS_READ}")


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
    """Along `axes` too."""
    person: str | None = None
    picture_size: Size | None = None
    """The size that the file says the picture has."""
    names: tuple[str, ...] | None = None
    omits_missing: bool = False
    """Whether `names` are only those that were marked, and not the whole scheme."""
    y_in_doubt: bool = False
    """Whether files of this kind count y either way, so that `axes` is only the custom."""
    picture_folder: Path | None = None
    """Where the picture must be, if the layout fixes that."""
    video: str | None = None
    frame: int | None = None

    @property
    def needs_size(self) -> bool:
        """Whether the points become pixels only once the picture's size is known."""
        return self.axes in ("fractions", "y up")

    def on_picture(self, size: Size, orientation: Orientation = UPRIGHT) -> Self:
        """This label in the pixels that a viewer shows, given their size and EXIF orientation."""
        if self.axes == "fractions":
            scaled = self._moved(np.array([(size[0], 0), (0, size[1]), (0, 0)]))
            box = scaled.box and (scaled.box[0] - 0.5, scaled.box[1] - 0.5, *scaled.box[2:])
            return replace(scaled, box=box)
        if self.axes == "y up":
            # From `height`, not `height - 1`, as ml-morph does it.
            flip = np.array([(1, 0), (0, -1), (0, size[1])])
            return replace(self, box=self._from_lower_edge())._moved(flip)
        if self.axes == "before EXIF" and orientation != UPRIGHT:
            stored = _size_before_exif(size, orientation)
            # Only a script that applied the orientation itself could state another size.
            if self.picture_size in (None, stored):
                return replace(self._moved(_exif_affine(size, orientation)), picture_size=None)
        return self

    def _moved(self, affine: Array) -> Self:
        box = self.box and _moved_box(self.box, affine)
        return replace(self, points=transform_points(self.points, affine), box=box, axes="pixels")

    def _from_lower_edge(self) -> Box | None:
        """Where y counts up, some tools give a box's lower edge and others its top."""
        if self.box is None:
            return None
        x, y, width, height = self.box
        return x, y - height if np.nanmean(self.points[:, 1]) < y else y, width, height


class LabelledPicture(NamedTuple):
    name: str
    size: Size
    shapes: list[tuple[Array, Box]]
    """Each one's points (n, 2) and box."""
    orientation: Orientation = UPRIGHT
    """The EXIF orientation, which size, points and boxes have had applied."""


class LabelledSet(NamedTuple):
    """What the writers take."""

    pictures: Sequence[LabelledPicture]
    kind: str
    names: Sequence[str]
    """The points' names, or their numbers if they have none."""


def _size_before_exif(size: Size, orientation: Orientation) -> Size:
    return (size[1], size[0]) if orientation.transpose else size


def _exif_affine(size: Size, orientation: Orientation) -> Array:
    """The map (3, 2) from a picture's stored pixels to those shown, which have this size."""
    signs = np.where([orientation.flip_x, orientation.flip_y], -1, 1)
    linear = np.diag(signs)[::-1] if orientation.transpose else np.diag(signs)
    return np.vstack([linear, (signs < 0) * (np.array(size) - 1)]).astype(float)


def before_exif(picture: LabelledPicture) -> LabelledPicture:
    """The same labels on the picture as it is stored."""
    affine = invert(_exif_affine(picture.size, picture.orientation))
    shapes = [(transform_points(p, affine), _moved_box(box, affine)) for p, box in picture.shapes]
    size = _size_before_exif(picture.size, picture.orientation)
    return LabelledPicture(picture.name, size, shapes)


def _moved_box(box: Box, affine: Array) -> Box:
    """A box after a map (3, 2) that keeps it upright."""
    corners = transform_points(np.reshape(box, (2, 2)).cumsum(0), affine)
    x, y, width, height = box_around(corners).tolist()
    return x, y, width, height


def names_beside(path: Path) -> tuple[str, ...]:
    """The picture of a file that names none: `a_2.pts` is of `a_2.jpg`, or else of `a.jpg`."""
    photo, _, count = path.stem.rpartition("_")
    return (path.stem, photo) if photo and count.isdigit() else (path.stem,)
