"""YuNet (Wu et al., 2023): a teacher of the research set, and a peer in the benchmarks."""

from pathlib import Path

import cv2
import numpy as np

from edge_shape.runtime.geometry import Array


class YuNet:
    def __init__(self, path: Path, min_score: float) -> None:
        self._network = cv2.FaceDetectorYN.create(str(path), "", (32, 32), min_score)

    def __call__(self, image: Array) -> Array:
        """(count, 5): the x, y, width, height and score of each face in a BGR picture."""
        self._network.setInputSize(image.shape[1::-1])
        found = self._network.detect(image)[1]
        return np.empty((0, 5)) if found is None else found[:, [0, 1, 2, 3, -1]]
