"""A frame as cameras and decoders give it, converted to BGR only where it is read."""

from dataclasses import dataclass

import cv2

from edge_shape.runtime.geometry import Array


@dataclass(frozen=True, slots=True, eq=False)
class Yuv420:
    """uint8 planes: luma, and two of chroma at half its size, rounded up."""

    y: Array
    u: Array
    v: Array

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.y.shape[0], self.y.shape[1], 3

    def __getitem__(self, region: tuple[slice, slice]) -> Array:
        """These rows and columns in BGR."""
        (top, bottom, _), (left, right, _) = map(slice.indices, region, self.y.shape)
        halves = slice(top // 2, (bottom + 1) // 2), slice(left // 2, (right + 1) // 2)
        chroma = cv2.merge((self.v[halves], self.u[halves]))
        chroma = cv2.resize(chroma, None, None, 2, 2, cv2.INTER_NEAREST)
        chroma = chroma[top % 2 : bottom - top // 2 * 2, left % 2 : right - left // 2 * 2]
        return cv2.cvtColor(cv2.merge((self.y[region], chroma)), cv2.COLOR_YCrCb2BGR)


Picture = Array | Yuv420
"""Grey, BGR or BGRA uint8, or planes. `picture[rows, columns]` is an array either way."""
