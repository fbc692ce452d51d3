"""A second opinion on each proposal, which also says where its face lies and how it is rolled."""

from collections.abc import Sequence
from pathlib import Path

from edge_shape.runtime.detection.detector import Proposal
from edge_shape.runtime.model_file import open_network
from edge_shape.runtime.patches import cut_batches
from edge_shape.runtime.picture import Picture
from edge_shape.runtime.roi import Roi

SIZE, EXTENT = 32, 2.0
"""The patch's side in pixels, and in box sides."""


class Verifier:
    def __init__(self, path: Path, threads: int = 1) -> None:
        self._session = open_network(path, threads)

    def __call__(self, image: Picture, rois: Sequence[Roi]) -> list[Proposal]:
        """For each ROI, that of the face in it and the logit that there is one."""
        verified = []
        for batch, patches in cut_batches(image, rois, SIZE, EXTENT, channels=3):
            rows = self._session.run(None, {"patches": patches})[0].tolist()
            verified += [
                Proposal(Roi(centre + x_axis * complex(x, y), x_axis * complex(cos, sin)), logit)
                for (centre, x_axis), (logit, x, y, cos, sin) in zip(batch, rows, strict=True)
            ]
        return verified
