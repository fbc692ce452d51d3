"""A landmark model: from ROIs in a picture to faces."""

import cmath
import math
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge_shape.runtime import expression
from edge_shape.runtime.face import Face
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.model_file import open_model, read_model
from edge_shape.runtime.patches import cut_batches
from edge_shape.runtime.picture import Picture
from edge_shape.runtime.pose import Pose
from edge_shape.runtime.roi import Roi, RoiFit, as_complex, as_points, centres_and_axes
from edge_shape.runtime.signals import MIRRORED_SIGNALS, UNKNOWN, read_signals

Outputs = dict[str, Array]
"""The graph's outputs by name, which docs/architecture.md describes."""
_OUTPUTS = "points", "errors", "scores", "head_axes", "signals"
MIRRORED_AXES = np.array([(1, -1), (-1, 1), (-1, 1)], np.float32)
"""What a mirror does to the head's axes."""


class Model:
    def __init__(self, file: str | os.PathLike[str] | bytes, threads: int = 1) -> None:
        if isinstance(file, bytes):
            self.session, self.info = open_model(file, "the model", threads)
        else:
            self.session, self.info = open_model(read_model(Path(file)), str(file), threads)
        given = {output.name for output in self.session.get_outputs()}
        self.knows_faces = {"scores", "head_axes"} <= given
        """Whether it gives a score and a pose of its own."""
        self._outputs = [name for name in _OUTPUTS if name in given]
        reference = np.array(self.info.reference_shape, np.float32)
        self._fit, self._twins = RoiFit(reference), np.array(self.info.mirror or (), int)
        self._is_ibug = bool(self.info.contours)
        if self.info.mirror:
            # Only the difference from the mean shape is mirrored, as that need not be symmetric.
            self._mirror_offset = as_complex(reference) + as_complex(reference)[self._twins].conj()

    def run(self, patches: Array) -> Outputs:
        """Run the graph on uint8 patches (batch, channels, size, size)."""
        outputs = self.session.run(self._outputs, {"patches": patches})
        return dict(zip(self._outputs, outputs, strict=True))

    def locate(
        self, image: Picture, rois: Sequence[Roi], mirrored: Sequence[bool] = (False,)
    ) -> list[Face]:
        """One face for each ROI: the mean over its patch as it is, in a mirror, or both."""
        size, extent, channels = self.info.patch_size, self.info.patch_extent, self.info.channels
        faces: list[Face] = []
        for batch, patches in cut_batches(image, rois, size, extent, channels):
            outputs, *others = (
                self._run_mirrored(patches) if each else self.run(patches) for each in mirrored
            )
            for other in others:
                outputs = {name: (part + other[name]) * 0.5 for name, part in outputs.items()}
            faces += self._faces(outputs, batch)
        return faces

    def roi_of(self, face: Face) -> Roi:
        """The ROI that puts this model's mean shape closest to a face that it located."""
        return self._fit(face.points)

    def _run_mirrored(self, patches: Array) -> Outputs:
        outputs = self.run(patches[..., ::-1].copy())
        shapes = as_complex(outputs["points"]).take(self._twins, 1)
        outputs["points"] = as_points(self._mirror_offset - shapes.conj())
        outputs["errors"] = outputs["errors"].take(self._twins, 1)
        outputs["head_axes"] *= MIRRORED_AXES
        if "signals" in outputs:
            outputs["signals"] = outputs["signals"].take(MIRRORED_SIGNALS, 2)
        return outputs

    def _faces(self, outputs: Outputs, rois: Sequence[Roi]) -> list[Face]:
        centres, x_axes = centres_and_axes(rois).astype(np.complex64)[..., None]
        shapes = as_points(as_complex(outputs["points"]) * x_axes + centres)
        errors = outputs["errors"] * np.abs(x_axes)
        scores, head_axes, readings = (
            outputs[name].tolist() if name in outputs else None for name in _OUTPUTS[2:]
        )
        faces = []
        for index, (_, x_axis) in enumerate(rois):
            pose, signals = None, UNKNOWN
            if head_axes:
                pose = Pose.from_axes(head_axes[index], math.degrees(cmath.phase(x_axis)))
                reading = readings and readings[index]
                if not reading and self._is_ibug:
                    values = expression.measure(outputs["points"][index], head_axes[index])
                    reading = values, expression.visibility(outputs["errors"][index], abs(x_axis))
                signals = read_signals(reading, pose, abs(x_axis))
            score = scores[index][0] if scores else 1.0
            faces.append(Face(shapes[index], errors[index], score, pose, None, signals))
        return faces
