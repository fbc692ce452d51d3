"""MediaPipe and dlib, each given its best shot at a tiny face. All tuning is on training faces."""

from collections.abc import Sequence

import cv2
import dlib
import numpy as np

from benchmarks.common import DLIB_MODEL
from edge_shape.evaluation.protocol import Case
from edge_shape.evaluation.scores import score
from edge_shape.runtime.face import Box
from edge_shape.runtime.geometry import (
    Array,
    box_affine,
    compose,
    fit_similarity,
    invert,
    transform_points,
)
from export.faces import LabelledFace
from export.labelling import MeshTeacher


class MediaPipe:
    """Face Mesh on an enlarged colour crop, twice, with a learned map from 468 points to 68."""

    def __init__(self, reference: Array, training: Sequence[Case]) -> None:
        self._reference = reference
        self._mesh = MeshTeacher(reference, [LabelledFace(c.image, c.truth) for c in training])

    def __call__(self, image: Array, box: Box) -> Array:
        points = transform_points(self._reference, box_affine(np.array(box)))
        for _ in range(2):
            points = self._mesh.locate([LabelledFace(image, points)])[0]
        return points


class Dlib:
    """The 68-point shape predictor on an enlarged crop, with a tuned box and its offset removed."""

    _SIZE, _EXTENT = 200, 2.0

    def __init__(self, reference: Array, training: Sequence[Case], passes: int) -> None:
        self.predictor = dlib.shape_predictor(str(DLIB_MODEL))
        self._reference, self._passes = reference, passes
        step = self._EXTENT / self._SIZE
        self._pixels_to_box = np.array([[step, 0], [0, step], [-self._EXTENT / 2] * 2])
        self._offset = np.zeros_like(reference)
        errors = {}
        for half in (45, 50, 55):
            for lift in (0, 5, 10):
                self.rectangle = dlib.rectangle(
                    100 - half, 100 - half - lift, 100 + half, 100 + half - lift
                )
                errors[score(self, training[::4]).mean_percent] = self.rectangle
        self.rectangle = errors[min(errors)]
        scores = score(self, training)
        back = invert(fit_similarity(reference, scores.found))
        self._offset = np.median(
            transform_points(scores.truth, back) - transform_points(scores.found, back), axis=0
        )

    def crop(self, image: Array, affine: Array) -> Array:
        warp = compose(self._pixels_to_box, affine).T
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(image, warp, (self._SIZE,) * 2, None, flags, cv2.BORDER_REPLICATE)
        return cv2.cvtColor(crop, cv2.COLOR_BGR2RGB)

    def __call__(self, image: Array, box: Box) -> Array:
        affine = box_affine(np.array(box))
        for _ in range(self._passes):
            parts = self.predictor(self.crop(image, affine), self.rectangle).parts()
            pixels = np.array([(part.x, part.y) for part in parts])
            points = transform_points(pixels, compose(self._pixels_to_box, affine))
            affine = fit_similarity(self._reference, points)
        return points + self._offset @ affine[:2]
