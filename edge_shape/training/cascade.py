"""The trained model: stages that each re-align the crop and regress a shape from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx
from sklearn.base import BaseEstimator

from edge_shape.runtime.geometry import Array, invert, transform_points
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.training.kernel import KernelExpansion
from edge_shape.training.kernel_ridge import KernelRidgeCV
from edge_shape.training.linear_map import LinearMap
from edge_shape.training.reader import Reader, Reading

_DIFFICULTY_CENTRES = 96
_DIFFICULTY_BOUNDS = 0.3, 5.0
_CHECK_PATCHES = 16


@dataclass(frozen=True, eq=False)
class Stage:
    """patch -> normaliser and features -> regressor -> shape parameters -> decoder -> points."""

    reader: Reader
    regressor: BaseEstimator
    decoder: LinearMap
    """From the regressor's answer to a flat shape, in the reader's aligned coordinates."""
    relative: bool = False
    """The shape is how far each point moves from its start."""

    def predict(self, patches: Array, start: Array | None = None) -> Array:
        """The points (count, n, 2) in box coordinates, from the stage before's points `start`."""
        reading = self.reader.read(patches, start)
        return self.points(self.regressor.predict(reading.features), reading, start)

    def points(self, parameters: Array, reading: Reading, start: Array | None = None) -> Array:
        """The points (count, n, 2) in box coordinates that the regressor's answer stands for."""
        shapes = self.decoder.transform(parameters).reshape(len(parameters), -1, 2)
        if self.relative and start is not None:
            moved: Array = start + shapes @ reading.affines[:, :2]
            return moved
        return transform_points(shapes, reading.affines)


def aligned_targets(points: Array, reading: Reading, start: Array | None = None) -> Array:
    """The flat shapes (count, 2n) that a stage must give. With `start`, those of a relative one."""
    back = invert(reading.affines)
    shapes = transform_points(points, back) if start is None else (points - start) @ back[:, :2]
    return shapes.reshape(len(points), -1)


@dataclass(frozen=True, eq=False)
class PointErrors:
    """Each point's expected error: its usual one, times how hard the crop looks."""

    difficulty: KernelExpansion
    usual: LinearMap

    @classmethod
    def calibrate(
        cls, features: Array, distances: Array, groups: Array, typical: Array | slice = slice(None)
    ) -> "PointErrors":
        """From `Run.error_stage`'s features and out-of-fold errors (count, n), NaN where unknown.

        On the `typical` rows, the mean expected error comes out as the mean true one.
        """
        # One average error more for each point, so that one which is never known has a figure too.
        usual = np.nansum(distances, axis=0) + np.nanmean(distances) + np.finfo(np.float32).eps
        usual /= np.isfinite(distances).sum(0) + 1
        relative = np.nanmean(distances / usual, axis=1, keepdims=True)
        difficulty = KernelRidgeCV(
            (0.1, 1, 10, 100, 1e4), gamma_factors=(0.25, 1), centres=_DIFFICULTY_CENTRES
        ).fit(features, relative.clip(*_DIFFICULTY_BOUNDS), groups=groups)
        usual *= (
            relative[typical].mean()
            / difficulty.held_out_[typical].clip(*_DIFFICULTY_BOUNDS).mean()
        )
        return cls(difficulty, LinearMap(usual[None], np.zeros_like(usual), _DIFFICULTY_BOUNDS))


@dataclass(frozen=True, eq=False)
class Scorer:
    """An object's verifier: from the features at the fitted points to the chance that they fit."""

    reader: Reader
    regressor: KernelExpansion

    def predict(self, patches: Array, points: Array) -> Array:
        """(count, 1), from 0 to 1."""
        features = self.reader.read(patches, points).features.astype(np.float64)
        return self.regressor.predict(features).clip(0, 1)


@dataclass(frozen=True, eq=False)
class Run:
    """All that training learned."""

    stages: Sequence[Stage]
    errors: PointErrors | None
    """None if the last stage's reader gives `errors` itself."""
    info: ModelInfo
    check_patches: Array
    """(count, P, P) or (count, 3, P, P) uint8: real samples, on which export checks its graph."""
    scorer: Scorer | None = None
    detector: onnx.ModelProto | None = None
    """With `scorer` and `info.search`, what finds an object."""

    @property
    def error_stage(self) -> Stage:
        """The one whose features give the expected errors: the last to regress the whole shape."""
        return [stage for stage in self.stages if not stage.relative][-1]

    def described(self, details: dict[str, str]) -> "Run":
        """This run with more lines for `edge-shape info`."""
        return replace(self, info=replace(self.info, details=self.info.details | details))

    def predict(self, patches: Array) -> tuple[Array, Array]:
        """Points (count, n, 2) and errors (count, n) in box sides, by the estimators in float64."""
        points = None
        for stage in self.stages:
            reading = stage.reader.read(patches, points)
            features = reading.features.astype(np.float64)
            points = stage.points(stage.regressor.predict(features), reading, points)
            if stage is self.error_stage:
                error_features = features
        assert points is not None
        if self.errors is None:
            assert reading.errors is not None
            return points, reading.errors
        return points, self.errors.usual.transform(self.errors.difficulty.predict(error_features))


def check_patches(patches: Array, wanted: Array | None = None) -> Array:
    """A few of the training patches, or of those that are `wanted`, evenly spread, for a `Run`."""
    rows = np.arange(len(patches)) if wanted is None else np.flatnonzero(wanted)
    chosen: Array = patches[rows[:: len(rows) // _CHECK_PATCHES + 1]]
    return chosen
