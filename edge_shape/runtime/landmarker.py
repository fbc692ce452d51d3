"""Landmarks in single pictures."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property

from edge_shape.errors import InputError
from edge_shape.runtime.detection.detector import Detector
from edge_shape.runtime.detection.finder import Detection, Finder
from edge_shape.runtime.detection.verifier import Verifier
from edge_shape.runtime.face import Face
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.inputs import checked_image, checked_roi, whole_picture
from edge_shape.runtime.model import BUNDLED_MODEL, Model


class Landmarker:
    """Finds faces and their landmarks. One may be shared between threads.

    `model` is a file that `edge-shape export` wrote, or else the bundled 68-point model is used.
    `threads` is how many onnxruntime may use for one call.
    """

    def __init__(
        self, model: str | os.PathLike[str] | bytes | None = None, *, threads: int = 1
    ) -> None:
        if threads < 1:
            raise InputError(f"threads must be at least 1, not {threads}")
        self.model = Model(BUNDLED_MODEL if model is None else model, threads)
        self.info = self.model.info
        self._threads = threads
        # A face model with no score or pose of its own borrows the bundled model's.
        is_guided = self.info.kind == "face" and not self.model.knows_faces
        self._guide = Model(BUNDLED_MODEL, threads) if is_guided else self.model

    def predict(self, image: Array, boxes: Iterable[Iterable[float]] | None = None) -> list[Face]:
        """The faces in a grey, BGR or BGRA picture, the surest first.

        Given boxes as x, y, width and height, it returns exactly one face for each, in order.
        Raises `InputError`, a `ValueError`, for a picture or box that cannot be used.
        """
        image = checked_image(image)
        if boxes is not None:
            rois = [checked_roi(box, image) for box in boxes]
        elif self.info.needs_boxes:
            raise InputError("this model needs a box round each object: pass `boxes`")
        elif self.info.kind == "object":
            rois = [whole_picture(image)]
        else:
            found = sorted(self.finder.find(image), key=lambda seen: -seen.face.score)
            return self.faces_of(image, found)
        faces = self._guide.locate(image, rois)
        return self.faces_of(image, list(map(Detection, faces, rois)))

    @cached_property
    def finder(self) -> Finder:
        return Finder(self._guide, Detector(threads=self._threads), Verifier(threads=self._threads))

    def faces_of(self, image: Array, detections: Sequence[Detection]) -> list[Face]:
        """What the finder saw, with this landmarker's own points."""
        if self._guide is self.model:
            return [detection.face for detection in detections]
        own = self.model.locate(image, [detection.roi for detection in detections])
        return [
            Face(face.points, face.errors, seen.score, seen.pose)
            for face, (seen, _) in zip(own, detections, strict=True)
        ]
