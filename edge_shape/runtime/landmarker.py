"""Landmarks in single pictures."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from edge_shape.errors import InputError
from edge_shape.runtime.detection.finder import Detection, Finder
from edge_shape.runtime.face import Face
from edge_shape.runtime.inputs import checked_box, checked_image
from edge_shape.runtime.model import Model
from edge_shape.runtime.objects.finder import ObjectFinder, WholePictureFinder
from edge_shape.runtime.picture import Picture
from edge_shape.runtime.roi import Roi
from edge_shape.runtime.weights import Weights


class Landmarker:
    """Finds faces and their landmarks. One may be shared between threads.

    Args:
        model: A file that `edge-shape export` wrote, in place of the weights' 68-point model.
        weights: `research`, `open`, or a folder of networks. By default those that `model` was
            trained with, or else `research` where that is installed.
        threads: How many onnxruntime may use for one call.
        min_score: How sure a found face must be, from 0 to 1. The weights carry a default.
        any_roll: Also find faces on their sides and upside down, at four times the search's cost.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | bytes | None = None,
        *,
        weights: str | os.PathLike[str] | None = None,
        threads: int = 1,
        min_score: float | None = None,
        any_roll: bool = False,
    ) -> None:
        if threads < 1:
            raise InputError(f"threads must be at least 1, not {threads}")
        if min_score is not None and not 0 <= min_score <= 1:
            raise InputError(f"min_score must be from 0 to 1, not {min_score}")
        own = None if model is None else Model(model, threads)
        self.weights = Weights.named(weights or (own.info.weights if own else None))
        self.model = own or Model(self.weights.landmarks, threads)
        self.info = self.model.info
        self._is_own, self._threads = own is not None, threads
        self._min_score, self._any_roll = min_score, any_roll

    def predict(self, image: Picture, boxes: Iterable[Iterable[float]] | None = None) -> list[Face]:
        """The faces in a grey, BGR or BGRA picture, the surest first.

        Given boxes as x, y, width and height, it returns exactly one face for each, in order.
        Raises `InputError`, a `ValueError`, for a picture or box that cannot be used.
        """
        image = checked_image(image)
        if boxes is None:
            return self.faces_of(image, self.finder.find(image))
        checked = [checked_box(box, image) for box in boxes]
        if self.info.kind == "object":
            return [self._object_finder.find_in(image, box).face for box in checked]
        rois = [Roi.from_box(*box) for box in checked]
        if self.model.knows_faces:
            return self.model.locate(image, rois)
        return self.faces_of(image, list(map(Detection, self._guide.locate(image, rois), rois)))

    @cached_property
    def finder(self) -> Finder | ObjectFinder | WholePictureFinder:
        if self.info.kind == "object":
            return self._object_finder
        return Finder(self.weights, self._threads, self._min_score, self._any_roll)

    @property
    def files_besides_model(self) -> list[Path]:
        """The networks that it loads when it needs them."""
        if self.info.kind == "object":
            return []
        weights = self.weights
        guides = [] if self.model.knows_faces else [weights.landmarks]
        return [weights.detector, weights.verifier, weights.refiner, *guides]

    def faces_of(self, image: Picture, detections: Sequence[Detection]) -> list[Face]:
        """What the finder saw, with this landmarker's own points."""
        if not self._is_own or self.info.kind == "object":
            return [detection.face for detection in detections]
        own = self.model.locate(image, [detection.roi for detection in detections])
        return [
            replace(seen, points=face.points, errors=face.errors)
            for face, (seen, _) in zip(own, detections, strict=True)
        ]

    @cached_property
    def _object_finder(self) -> ObjectFinder | WholePictureFinder:
        if self.info.search:
            return ObjectFinder(self.model, self._threads, self._min_score)
        return WholePictureFinder(self.model)

    @cached_property
    def _guide(self) -> Model:
        """Lends its score, pose and signals to a face model that has none."""
        return Model(self.weights.landmarks, self._threads)
