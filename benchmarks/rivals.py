"""MediaPipe and dlib, each given its best shot at a tiny face. All tuning is on training faces."""

from collections.abc import Sequence

import cv2
import dlib
import numpy as np
from sklearn.linear_model import Ridge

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
from edge_shape.training.augmentation import jitter
from export.mediapipe import FaceMesh


class MediaPipe:
    """Face Mesh on an enlarged colour crop, twice, with a learned map from 468 points to 68."""

    def __init__(self, reference: Array, training: Sequence[Case]) -> None:
        self._reference, self._mesh = reference, FaceMesh()
        truth = np.array([case.truth for case in training] * 2)
        # Placed exactly, the crop itself would give the answer away.
        noise = jitter(np.random.default_rng(0), len(truth), 0.03, 0.04, 3)
        affines = compose(noise, fit_similarity(reference, truth))
        pairs = zip([*training, *training], affines, strict=True)
        meshes = [self._features(case.image, affine) for case, affine in pairs]
        targets = transform_points(truth, invert(affines)).reshape(len(truth), -1)
        self._map = Ridge(0.05).fit(meshes, targets)

    def __call__(self, image: Array, box: Box) -> Array:
        affine = box_affine(np.array(box))
        for _ in range(2):
            shape = self._map.predict([self._features(image, affine)]).reshape(-1, 2)
            points = transform_points(shape, affine)
            affine = fit_similarity(self._reference, points)
        return points

    def _features(self, image: Array, affine: Array) -> Array:
        mesh = self._mesh(image, affine)[0]
        flat = transform_points(mesh[:, :2], invert(affine))
        return np.append(flat, mesh[:, 2] / np.hypot(*affine[0]))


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
