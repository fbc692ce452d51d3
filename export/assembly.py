"""From trained networks to runs: their integer features, under KRR heads and PCA decoders."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch

from edge_shape.runtime.expression import PARTS
from edge_shape.runtime.face import RADIUS_90
from edge_shape.runtime.geometry import Array, fit_similarity
from edge_shape.runtime.model_file import seal
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.shapes.ibug import POINT_COUNT
from edge_shape.training.cascade import Run, Stage, aligned_targets, check_patches
from edge_shape.training.graph import BATCH, Graph
from edge_shape.training.kernel import unit_gamma
from edge_shape.training.kernel_ridge import KernelRidge
from edge_shape.training.linear_map import LinearMap
from edge_shape.training.normaliser import Patch, add_affine, add_crop, add_lighting
from edge_shape.training.reader import Reader
from edge_shape.training.shape_modes import ShapeModes
from export.examples import FaceSampler, Window
from export.layers import as_array
from export.networks import AlignerNetwork, Estimate, FaceNetwork, RefinerNetwork, split
from export.quantising import quantised
from export.targets import TARGET, mirror
from export.training import fixed_examples

log = logging.getLogger(__name__)
BOX_WINDOW = replace(AlignerNetwork.window, size=64, extent=2.0)
"""What `landmarks.onnx` reads."""
ALIGNER_MODES, ALIGNER_CENTRES, SHAPE_MODES, REFINER_CENTRES = 8, 96, 52, 176
_KERNEL_WIDTH = 0.01
"""In units of `unit_gamma`. The features were trained under a linear head, so wide suits them."""
_LARGEST_PULL = 0.02
"""In box sides. Least squares on residuals cut to this minimises distances, not their squares."""
_AFFINE_STEP = 1 / 128
"""Rounded, an affine is nearly always the same on every processor, and so are the integers."""
_RANGE_SAMPLES = 256


class Frozen:
    """A trained network as it ships: integer features, and linear maps from them to its answers."""

    def __init__(self, network: FaceNetwork, faces: FaceSampler) -> None:
        self.window = window = network.window
        graph, shape = Graph(), [3, window.size, window.size]
        maps = graph.input("crops", [BATCH, *shape])
        if network.keeps_hue:
            maps = add_lighting(graph, graph.add("Reshape", maps, [0, 1, -1]))
            maps = graph.add("Reshape", maps, [0, *shape])
        else:
            maps = add_lighting(graph, maps, 3)
        graph.name(graph.add("Flatten", network.layers.add_to(graph, maps)), "features")
        crops = _planes(fixed_examples(faces, window, _RANGE_SAMPLES)[0]).astype(np.float32)
        width = network.head.in_features
        self._model = quantised(graph.model({"features": [BATCH, width]}), [{"crops": crops}])
        # The head is affine, so its answers to no feature and to each one alone describe it.
        probes = torch.eye(width + 1, width).to(network.usual).roll(1, 0)
        answers = split(network.answers(probes))
        self.rows = {name: as_array(getattr(answers, name)) for name in Estimate._fields}

    def add_features(self, graph: Graph, crops: str) -> str:
        return graph.inline(self._model, crops=crops)["features"]

    def head(self, name: str, with_mirror: bool = False) -> LinearMap:
        """From the features to an answer or, from a crop's and then its mirror's, to their mean."""
        rows = self.rows[name].astype(float)
        views = [rows, _mirrored(name, rows)][: 1 + with_mirror]
        flat = [view.reshape(len(view), -1) / len(views) for view in views]
        weights = np.vstack([view[1:] - view[0] for view in flat])
        return LinearMap(weights, np.sum([view[0] for view in flat], axis=0))


def verifier_file(verifier: Frozen, reference: Array) -> onnx.ModelProto:
    """From `patches` to `rois` (batch, 5): the logit, and the face's centre and x axis."""
    graph, size = Graph(), verifier.window.size
    patches = graph.input("patches", [BATCH, 3, size, size], np.uint8)
    crops = Patch.from_bytes(graph, patches, size, verifier.window.extent).tensor
    affines = fit_similarity(reference, verifier.rows["points"])
    rows = np.column_stack([verifier.rows["logits"], affines[:, 2], affines[:, 0]])
    head = LinearMap(rows[1:] - rows[0], rows[0])
    graph.name(head.add_to(graph, verifier.add_features(graph, crops)), "rois")
    return graph.model({"rois": [BATCH, 5]})


def save_network(model: onnx.ModelProto, path: Path) -> Path:
    path.write_bytes(seal(model.SerializeToString()))
    return path


class Assembler:
    """Solves the heads on `faces`, and sets the expected errors on `held_out` ones.

    So many of their points, `coverage`, are to lie within the 90% radius.
    """

    def __init__(
        self,
        refiner: Frozen,
        faces: FaceSampler,
        held_out: FaceSampler,
        info: ModelInfo,
        *,
        count: int,
        coverage: float,
    ) -> None:
        self._refiner, self._faces, self._held_out = refiner, faces, held_out
        self._info, self._count, self._coverage = info, count, coverage

    def landmarks(self, aligner: Frozen) -> Run:
        """From a box: the refiner reads the crop that the aligner gives, and its mirror."""
        patches, targets = fixed_examples(self._faces, BOX_WINDOW, self._count)
        patches, truth = _planes(patches), targets["points"]
        graph = Graph()
        patch = _add_patch(graph, BOX_WINDOW)
        crops = add_crop(graph, patch, None, aligner.window.size, aligner.window.extent)
        graph.name(aligner.add_features(graph, crops), "features")
        reader = Reader(graph.model({"features": [BATCH, "features"]}))
        head = aligner.head("points")
        first = _kernel_stage(reader, head, patches, None, truth, ALIGNER_MODES, ALIGNER_CENTRES)
        return self._run([first], BOX_WINDOW, patches, first.predict(patches), truth)

    def refiner(self) -> Run:
        """The second stage alone, on a face that is already aligned."""
        patches, targets = fixed_examples(self._faces, RefinerNetwork.window, self._count)
        return self._run([], RefinerNetwork.window, _planes(patches), None, targets["points"])

    def _run(
        self, first: list[Stage], window: Window, patches: Array, start: Array | None, truth: Array
    ) -> Run:
        head, reader = self._refiner.head("points", bool(first)), self._reader(window, bool(first))
        stage = _kernel_stage(reader, head, patches, start, truth, SHAPE_MODES, REFINER_CENTRES)
        info = replace(self._info, patch_size=window.size, patch_extent=window.extent)
        run = Run([*first, stage], None, info, check_patches(patches))

        trial, targets = fixed_examples(self._held_out, window, self._count // 10)
        points, errors = run.predict(_planes(trial))
        distances = np.linalg.norm(points - targets["points"], axis=2)
        log.info("held-out error %.4f box sides", distances.mean())
        gain = float(np.quantile(distances / errors, self._coverage)) / RADIUS_90
        axes = _mode_axes(head, stage.decoder)
        asymmetry = (info.reference_shape - self._faces.reference).ravel()
        stage = replace(
            stage,
            reader=self._reader(window, bool(first), gain).projected(axes),
            decoder=replace(stage.decoder, bias=stage.decoder.bias + asymmetry),
        )
        return replace(run, stages=[*first, stage])

    def _reader(self, window: Window, aligns: bool, error_gain: float = 1) -> Reader:
        graph, refiner = Graph(), self._refiner
        patch, size = _add_patch(graph, window, takes_grey=aligns), refiner.window.size
        outputs: dict[str, list[int | str]] = {
            "features": [BATCH, "features"],
            "errors": [BATCH, POINT_COUNT],
            "scores": [BATCH, 1],
            "head_axes": [BATCH, 3, 2],
            "signals": [BATCH, 2, len(PARTS)],
        }
        if aligns:
            start = graph.input("start", [BATCH, POINT_COUNT, 2])
            steps = graph.add("Div", add_affine(graph, start, self._faces.reference), _AFFINE_STEP)
            affine = graph.add("Mul", graph.add("Round", steps), _AFFINE_STEP)
            outputs[graph.name(affine, "placement")] = [BATCH, 3, 2]
            crop = add_crop(graph, patch, affine, size, refiner.window.extent, "border")
            flipped = graph.add("MatMul", crop, np.eye(size)[::-1])
            pairs = graph.add(
                "Reshape", graph.add("Concat", crop, flipped, axis=1), [-1, 3, size, size]
            )
            width = len(refiner.head("logits", True).weights)
            features = graph.add("Reshape", refiner.add_features(graph, pairs), [-1, width])
        else:
            features = refiner.add_features(graph, patch.tensor)
        graph.name(graph.name(features, "face_features"), "features")

        log_errors, axes, values, visible, logits = (
            refiner.head(name, aligns) for name in Estimate._fields[1:]
        )
        log_errors = replace(log_errors, bias=log_errors.bias + np.log(error_gain))
        errors = graph.add("Exp", log_errors.add_to(graph, features))
        head_axes = graph.add("Reshape", axes.add_to(graph, features), [-1, 3, 2])
        if aligns:
            linear = graph.add("Slice", affine, [0], [2], [1])
            scale = graph.add("ReduceL2", graph.add("Flatten", linear), axes=[1])
            errors = graph.add("Mul", errors, graph.add("Mul", scale, 0.5**0.5))
            head_axes = graph.add("MatMul", head_axes, linear)
        # Only the side of one half on which a visibility lies is used, so a line serves as sigmoid.
        both = LinearMap(
            np.hstack([values.weights, visible.weights / 8]),
            np.r_[values.bias, 0.5 + visible.bias / 8],
        )
        signals = graph.add("Clip", both.add_to(graph, features), 0.0, 1.0)
        graph.name(errors, "errors")
        graph.name(head_axes, "head_axes")
        graph.name(graph.add("Sigmoid", logits.add_to(graph, features)), "scores")
        graph.name(graph.add("Reshape", signals, [-1, 2, len(PARTS)]), "signals")
        return Reader(graph.model(outputs))


def _kernel_stage(
    reader: Reader,
    head: LinearMap,
    patches: Array,
    start: Array | None,
    truth: Array,
    modes: int,
    centres: int,
) -> Stage:
    """KRR along the few directions of the features that bear on the shape.

    On all of them it is no more accurate, and its centres would overflow a small cache.
    """
    reading = reader.read(patches, start)
    targets, linear = aligned_targets(truth, reading), head.transform(reading.features)
    shapes = ShapeModes(modes).fit(targets)
    pull = (targets - linear).reshape(len(targets), -1, 2)
    pull /= np.maximum(np.linalg.norm(pull, axis=2, keepdims=True) / _LARGEST_PULL, 1)
    axes = _mode_axes(head, shapes.decoder())
    along = axes.transform(reading.features)
    regressor = KernelRidge(1e-4, gamma=_KERNEL_WIDTH * unit_gamma(along), centres=centres)
    regressor.fit(along, shapes.transform(linear + pull.reshape(linear.shape)))
    answers = shapes.inverse_transform(regressor.predict(along))
    errors = (np.hypot(*(each - targets).reshape(-1, 2).T).mean() for each in (linear, answers))
    log.info("training error in box sides: linear head %.4f, KRR %.4f", *errors)
    return Stage(reader.projected(axes), regressor, shapes.decoder())


def _mode_axes(head: LinearMap, decoder: LinearMap) -> LinearMap:
    """From the features to the shape parameters that the linear head gives."""
    encoder = np.linalg.pinv(decoder.weights)
    return LinearMap(head.weights @ encoder, (head.bias - decoder.bias) @ encoder)


def _add_patch(graph: Graph, window: Window, takes_grey: bool = True) -> Patch:
    patches = graph.input("patches", [BATCH, "channels", window.size, window.size], np.uint8)
    if takes_grey:
        patches = graph.add("Expand", patches, [3, 1, 1])
    return Patch.from_bytes(graph, patches, window.size, window.extent)


def _mirrored(name: str, rows: Array) -> Array:
    """Answers about a mirror image, as answers about the crop itself."""
    if name == "logits":
        return rows
    targets, field = np.zeros(len(rows), TARGET), name.removesuffix("_logits")
    part = targets["points"][..., 1] if name == "log_errors" else targets[field]
    part[:] = rows
    mirror(targets)
    return np.array(part, float)


def _planes(patches: Array) -> Array:
    return np.ascontiguousarray(patches.transpose(0, 3, 1, 2))
