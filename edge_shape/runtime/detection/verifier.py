"""A quick opinion on each proposal, which spares fitting landmarks to most of the wrong ones."""

from collections.abc import Sequence
from pathlib import Path

from edge_shape.runtime.geometry import Array
from edge_shape.runtime.model_file import BUNDLED_FOLDER, open_bundled
from edge_shape.runtime.patches import cut_batches
from edge_shape.runtime.roi import Roi

BUNDLED_VERIFIER = BUNDLED_FOLDER / "screen.onnx"
SIZE, EXTENT = 32, 2.0
"""The patch's side in pixels, and in box sides."""


class Verifier:
    def __init__(self, path: Path = BUNDLED_VERIFIER, threads: int = 1) -> None:
        self._session = open_bundled(path, threads)

    def logits(self, image: Array, rois: Sequence[Roi]) -> list[float]:
        """How much each square of a uint8 picture looks like a face."""
        return [
            logit
            for _, patches in cut_batches(image, rois, SIZE, EXTENT)
            for logit in self._session.run(None, {"patches": patches})[0].ravel().tolist()
        ]
