"""Solve a KRR head on each frozen network, and join both stages into the bundled graph."""

import logging
from dataclasses import dataclass

import numpy as np
import onnx
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline

from edge_shape.runtime.face import RADIUS_90
from edge_shape.runtime.geometry import Array, fit_similarity, invert, transform_points
from edge_shape.runtime.session import open_session
from edge_shape.shapes import ibug
from edge_shape.shapes.measures import percent_of_eye_distance, shape_size
from edge_shape.training.converters import add_estimator
from edge_shape.training.export import TOLERANCE, add_points
from edge_shape.training.graph import BATCH, Graph
from edge_shape.training.kernel import unit_gamma
from edge_shape.training.kernel_ridge import KernelRidge
from edge_shape.training.linear_map import LinearMap
from edge_shape.training.shape_modes import ShapeModes
from export.frozen import FrozenFeatures, add_patch
from export.stages import Aligner, Refiner, upright

log = logging.getLogger(__name__)
ALIGNER_CENTRES, REFINER_CENTRES = 48, 160
SHAPE_MODES, _ERROR_MODES = 44, 8
_KERNEL_WIDTH = 0.02
"""In units of `unit_gamma`. The features were trained under a linear head, so wide suits them."""
_LARGEST_PULL = 0.02
"""In box sides. Least squares on residuals cut to this minimises distances, not their squares."""
_SURE_LOGIT = 12
_COVERAGE = 0.925
"""Of the 90% radius on set-aside faces. Pictures from other sources are harder, and get less."""
_AFFINE_STEP = 1 / 128
"""Rounded, a placement is nearly always the same on every processor, and so are the integers."""


@dataclass(frozen=True)
class Patches:
    faces: Array
    """Records of a `patch` and its `points`."""
    verdicts: Array
    """Records of a `patch` and `is_face`."""

    @property
    def pixels(self) -> Array:
        return np.concatenate([self.faces["patch"], self.verdicts["patch"]])


class KernelCascade:
    """Both stages with their KRR heads, as estimators and as a graph."""

    def __init__(
        self, aligner: Aligner, refiner: Refiner, training: Patches, aside: Patches
    ) -> None:
        pixels, count = training.pixels, len(training.faces)
        # What is not a face needs only a score, which is easier to fit than a shape.
        weights = np.where(np.arange(len(pixels)) < count, 1, 0.2)

        # Each head learns the float network's answers from the integer features that will ship.
        starts = upright(len(pixels))
        self._aligner = FrozenFeatures(aligner, pixels, starts)
        features = self._aligner(pixels, starts)
        _, points, _, logits = aligner.apply_to(pixels, starts)
        affines = fit_similarity(aligner.reference, points)
        log_scales = np.log(np.linalg.norm(affines[:, 0], axis=1))
        targets = np.column_stack([affines.reshape(-1, 6), log_scales, _bounded(logits)])
        self._first = _kernel_head(features, targets, weights, ALIGNER_CENTRES)

        affines = _affines_in(self._first.predict(features))
        self._refiner = FrozenFeatures(refiner, pixels, affines, mirrors=True)
        features = self._refiner(pixels, affines)[::2]
        _, points, log_errors, logits = refiner.apply_to(pixels, affines)
        truth = transform_points(training.faces["points"], invert(affines[:count]))
        pull = truth - points[:count]
        points[:count] += pull / np.maximum(
            np.linalg.norm(pull, axis=2, keepdims=True) / _LARGEST_PULL, 1
        )
        self._shapes = ShapeModes(SHAPE_MODES).fit(truth.reshape(count, -1))
        error_modes = ShapeModes(_ERROR_MODES).fit(log_errors[:count])
        self._error_map = error_modes.decoder()
        parameters = self._shapes.transform(points.reshape(len(points), -1))
        targets = np.column_stack([parameters, error_modes.transform(log_errors), _bounded(logits)])
        self._second = _kernel_head(features, targets, weights, REFINER_CENTRES)
        self._calibrate(aside)

    def _calibrate(self, aside: Patches) -> None:
        """Make errors and scores mean what they say, on faces that no network trained on."""
        patches, truth = aside.faces["patch"], aside.faces["points"]
        points, errors, _ = self.predict(patches)
        distances = np.linalg.norm(points - truth, axis=2)
        # The network overstates how much harder one face is than another.
        difficulty = np.log(errors).mean(1) - np.log(shape_size(points))
        slope = np.polyfit(difficulty, np.quantile(np.log(distances / errors), 0.9, axis=1), 1)[0]
        blend = np.eye(ibug.POINT_COUNT) + slope / ibug.POINT_COUNT
        self._error_map = LinearMap(self._error_map.weights @ blend, self._error_map.bias @ blend)
        shortfall = np.quantile(distances / self.predict(patches)[1], _COVERAGE) / RADIUS_90
        self._error_map.bias += np.log(shortfall)
        logits = self.predict(aside.verdicts["patch"])[2]
        self._judge = LogisticRegression().fit(logits, aside.verdicts["is_face"])
        error = percent_of_eye_distance(points, truth, ibug.EYES).mean()
        log.info("with KRR heads: error %.3f%%", error)

    def predict(self, pixels: Array) -> tuple[Array, Array, Array]:
        """Points, errors and each stage's logit, by the estimators."""
        first = self._align(pixels)
        return self._refine(pixels, first, _affines_in(first))

    def _align(self, pixels: Array) -> Array:
        return self._first.predict(self._aligner(pixels, upright(len(pixels))).astype(float))

    def _refine(self, pixels: Array, first: Array, affines: Array) -> tuple[Array, Array, Array]:
        second = self._second.predict(self._refiner(pixels, affines).astype(float))
        answers = np.hstack([first, second.reshape(len(first), -1)])
        shapes, log_errors, logits = (decoder.transform(answers) for decoder in self._decoders())
        return (
            transform_points(shapes.reshape(len(first), -1, 2), affines),
            np.exp(log_errors),
            logits,
        )

    def _decoders(self) -> tuple[LinearMap, LinearMap, LinearMap]:
        """To the shape, log errors and each stage's logit, averaged over the crop and its mirror.

        Each reads all the heads' answers and has zeros for the parts that are not its own, which
        takes fewer operators than cutting those parts out.
        """
        width = SHAPE_MODES + _ERROR_MODES + 1
        first, straight, mirrored = np.split(np.eye(8 + 2 * width), [8, 8 + width], axis=1)

        def mean_of(decoder: LinearMap, part: slice, mirror: Array) -> LinearMap:
            weights = straight[:, part] @ decoder.weights
            weights += mirrored[:, part] @ decoder.weights @ mirror
            return LinearMap(weights / 2, (decoder.bias + decoder.bias @ mirror) / 2)

        swap = np.eye(ibug.POINT_COUNT)[ibug.MIRROR]
        shapes = mean_of(
            self._shapes.decoder(), slice(SHAPE_MODES), np.kron(swap, np.diag([-1, 1]))
        )
        errors = mean_of(self._error_map, slice(SHAPE_MODES, -1), swap)
        logits = np.c_[first[:, -1], (straight + mirrored)[:, -1] / 2]
        return (
            shapes,
            LinearMap(errors.weights + first[:, 6:7], errors.bias),
            LinearMap(logits, np.zeros(2)),
        )

    def model(self, head_axes_matrix: Array) -> onnx.ModelProto:
        graph = Graph()
        patch = add_patch(graph)
        first = add_estimator(graph, self._first, self._aligner.add_to(graph, patch))
        steps = graph.add("Div", graph.add("Slice", first, [0], [6], [1]), _AFFINE_STEP)
        flat = graph.add("Mul", graph.add("Round", steps), _AFFINE_STEP)
        affine = graph.name(graph.add("Reshape", flat, [-1, 3, 2]), "face_placement")

        rows = self._refiner.add_to(graph, patch, affine)
        width = self._second.n_features_in_
        graph.name(graph.add("Reshape", rows, [-1, 2 * width]), "face_features")
        shapes, errors, logits = self._decoders()
        second = add_estimator(graph, self._second, rows)
        both = graph.add("Reshape", second, [-1, len(logits.weights) - 8])
        answers = graph.add("Concat", first, both, axis=1)
        judge = LinearMap(logits.weights @ self._judge.coef_.T, self._judge.intercept_)
        points = graph.name(add_points(graph, answers, shapes, affine), "points")
        graph.name(graph.add("Exp", add_estimator(graph, errors, answers)), "errors")
        graph.name(graph.add("Sigmoid", add_estimator(graph, judge, answers)), "scores")
        graph.name(graph.add("MatMul", head_axes_matrix, points), "head_axes")
        count = ibug.POINT_COUNT
        return graph.model(
            {
                "points": [BATCH, count, 2],
                "errors": [BATCH, count],
                "scores": [BATCH, 1],
                "head_axes": [BATCH, 3, 2],
            }
        )

    def check(self, model: onnx.ModelProto, pixels: Array) -> None:
        """Raise unless the graph gives what the estimators give."""
        probed = onnx.ModelProto.FromString(model.SerializeToString())
        probed.graph.output.add(name="face_placement")
        points, errors, affines = open_session(probed.SerializeToString()).run(
            ["points", "errors", "face_placement"], {"patches": pixels[:, None]}
        )
        first = self._align(pixels)
        np.testing.assert_allclose(affines, _affines_in(first), atol=1.01 * _AFFINE_STEP)
        expected = self._refine(pixels, first, affines)
        np.testing.assert_allclose(points, expected[0], atol=TOLERANCE)
        np.testing.assert_allclose(errors, expected[1], atol=TOLERANCE)


def _kernel_head(features: Array, targets: Array, weights: Array, centres: int) -> Pipeline:
    """KRR along the few directions of the features that bear on the targets.

    On all of them it is no more accurate, and its centres would overflow a small cache.
    """
    features = features.astype(float)
    directions = Ridge().fit(features, targets, weights).coef_.T
    directions /= (features @ directions).std(0)
    axes = LinearMap(directions, -features.mean(0) @ directions)
    along = axes.transform(features)
    head = KernelRidge(1e-4, gamma=_KERNEL_WIDTH * unit_gamma(along), centres=centres)
    return make_pipeline(axes, head.fit(along, targets, weights))


def _bounded(logits: Array) -> Array:
    return logits.clip(-_SURE_LOGIT, _SURE_LOGIT)


def _affines_in(first: Array) -> Array:
    return np.round(first[:, :6].reshape(-1, 3, 2) / _AFFINE_STEP) * _AFFINE_STEP
