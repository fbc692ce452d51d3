"""The eight ways to rotate and mirror a picture."""

from typing import NamedTuple, Self

import cv2

from edge_shape.runtime.geometry import Array


class Orientation(NamedTuple):
    """Transposes first, and then flips."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def from_exif(cls, tag: object) -> Self:
        return cls(tag in (5, 6, 7, 8), tag in (2, 3, 6, 7), tag in (3, 4, 7, 8))

    @classmethod
    def from_matrix(cls, a: float, b: float, c: float, d: float) -> Self:
        """The nearest to a display matrix, which takes (x, y) to (ax + cy, bx + dy)."""
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def apply(self, image: Array) -> Array:
        if self.transpose:
            image = cv2.transpose(image)
        if self.flip_x or self.flip_y:
            image = cv2.flip(image, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return image
