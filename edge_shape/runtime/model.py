"""A landmark model: from squares in a picture to faces."""

import cmath
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_shape.runtime.face import Face
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.model_file import BUNDLED_FOLDER, open_model, read_model
from edge_shape.runtime.patches import cut_batches
from edge_shape.runtime.pose import Pose
from edge_shape.runtime.roi import Roi, as_complex, as_points

BUNDLED_MODEL = BUNDLED_FOLDER / "landmarks.onnx"


class Answers(NamedTuple):
    """The graph's outputs. Lengths are in box sides, from the box's centre."""

    points: Array
    """(batch, n, 2)"""
    errors: Array
    """(batch, n)"""
    scores: Array | None = None
    """(batch, 1)"""
    head_axes: Array | None = None
    """(batch, 3, 2)"""


class Model:
    def __init__(self, file: str | os.PathLike[str] | bytes, threads: int = 1) -> None:
        if isinstance(file, bytes):
            self._session, self.info = open_model(file, "the model", threads)
        else:
            self._session, self.info = open_model(read_model(Path(file)), str(file), threads)
        self.knows_faces = set(Answers._fields) <= {out.name for out in self._session.get_outputs()}
        """Whether it gives a score and a pose of its own."""
        self._outputs = Answers._fields[: 4 if self.knows_faces else 2]
        reference = as_complex(np.array(self.info.reference_shape, np.float32))
        # Least squares written out, as LAPACK would take 3 MB of memory.
        centred = reference - reference.mean()
        to_x_axis = centred.conj() / (np.square(np.abs(centred)).sum() or 1)
        self._roi_fit = np.array([1 / len(reference) - reference.mean() * to_x_axis, to_x_axis])

    def run(self, patches: Array) -> Answers:
        """Run the graph on uint8 patches (batch, 1, size, size)."""
        return Answers(*self._session.run(self._outputs, {"patches": patches}))

    def locate(self, image: Array, rois: Sequence[Roi]) -> list[Face]:
        """One face for each square of a uint8 picture."""
        size, extent = self.info.patch_size, self.info.patch_extent
        faces = []
        for batch, patches in cut_batches(image, rois, size, extent):
            points, errors, scores, head_axes = self.run(patches)
            shapes = as_complex(points)
            for index, (centre, x_axis) in enumerate(batch):
                score, pose = 1.0, None
                if scores is not None and head_axes is not None:
                    score = scores.item(index)
                    pose = Pose.from_axes(
                        head_axes[index].tolist(), math.degrees(cmath.phase(x_axis))
                    )
                placed = as_points(shapes[index] * x_axis + centre)
                faces.append(Face(placed, errors[index] * abs(x_axis), score, pose))
        return faces

    def roi_of(self, face: Face) -> Roi:
        """The square that puts this model's mean shape closest to a face that it located."""
        return Roi(*self._roi_fit.dot(as_complex(face.points)).tolist())
