"""The sizes at which the paper's two studies test each method (section 4.2)."""

from typing import NamedTuple

import numpy as np

from edge_shape.manifolds.faces import CROP_SIZE, Faces
from edge_shape.manifolds.windows import patch_size_for

_FULL_EYE_DISTANCE = 42


class Condition(NamedTuple):
    crop_size: int
    """The eyes are found in a crop of this many pixels."""
    eye_distance: int
    """The face is then normalised to this many pixels between them."""

    @property
    def name(self) -> str:
        return f"crop-{self.crop_size}-eyes-{self.eye_distance}"

    def patch_size(self, faces: Faces) -> int:
        """The size to which the crop is averaged down, before it is normalised."""
        if self.eye_distance == _FULL_EYE_DISTANCE:
            return self.crop_size
        return patch_size_for(self.eye_distance / float(np.median(faces.eye_distances)))


EYE_DISTANCE_STUDY = [Condition(CROP_SIZE, pixels) for pixels in (5, 10, 20, _FULL_EYE_DISTANCE)]
CROP_SIZE_STUDY = [Condition(size, _FULL_EYE_DISTANCE) for size in range(50, CROP_SIZE + 1, 50)]
CONDITIONS = list(dict.fromkeys(EYE_DISTANCE_STUDY + CROP_SIZE_STUDY))
COVERED = Condition(CROP_SIZE, 10)
"""Where faces are also tested with the mouth covered."""
