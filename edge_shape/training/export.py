"""Turn a run into one ONNX file."""

import base64
import json
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import onnx
from onnx import ModelProto, TensorProto
from sklearn.base import BaseEstimator

from edge_shape.errors import EdgeShapeError
from edge_shape.files import replacing
from edge_shape.runtime.model import Model
from edge_shape.runtime.model_file import seal
from edge_shape.runtime.model_info import DETECTOR_KEY, FORMAT_VERSION, METADATA_KEY, ModelInfo
from edge_shape.runtime.session import open_session
from edge_shape.shapes.measures import shape_size
from edge_shape.training.cascade import Run
from edge_shape.training.converters import add_estimator
from edge_shape.training.graph import BATCH, Graph
from edge_shape.training.kernel_ridge import without_samples
from edge_shape.training.linear_map import LinearMap
from edge_shape.training.reader import with_channels

TOLERANCE = 0.0005
"""How far the graph may be from the estimators, as a fraction of the shape's size."""


def export_run(run: Run, path: str | Path) -> float:
    """Write the run's model if it passes the check. Returns the largest difference found."""
    model, difference = _checked_graph(run)
    write_model(model, run.info, Path(path))
    return difference


def model_bytes(run: Run) -> bytes:
    """What `export_run` would write. `Landmarker` takes it in place of a file."""
    return _sealed(_checked_graph(run)[0], run.info)


def _checked_graph(run: Run) -> tuple[ModelProto, float]:
    """The graph with its regressors in float32 if that passes the check, or else in float64.

    A wide kernel's terms nearly cancel, so float32 can move a stage's points by 0.01% of the shape.
    The next stage usually mends that, but one that has lost the object magnifies it.
    """
    for add_regressor in (add_estimator, _add_in_float64):
        model = _graph_of(run, add_regressor)
        if (difference := _difference(model, run)) <= TOLERANCE:
            return model, difference
    raise EdgeShapeError(
        f"the ONNX graph differs from the trained estimators by {difference:.3%} of the "
        f"shape's size, and {TOLERANCE:.2%} is allowed: nothing was written"
    )


def _graph_of(run: Run, add_regressor: Callable[[Graph, BaseEstimator, str], str]) -> ModelProto:
    graph = Graph()
    size, count = run.info.patch_size, run.info.point_count
    channels = 1 if run.info.channels == 1 else "channels"
    inputs = {"patches": graph.input("patches", [BATCH, channels, size, size], np.uint8)}
    outputs: dict[str, list[int | str]] = {"points": [BATCH, count, 2], "errors": [BATCH, count]}
    for index, stage in enumerate(run.stages):
        tensors = graph.inline(stage.reader.model, f"stage{index}/", **inputs)
        features, affine = tensors.pop("features"), tensors.pop("placement", None)
        parameters = add_regressor(graph, stage.regressor, features)
        start = inputs["start"] if stage.relative else None
        inputs["start"] = add_points(graph, parameters, stage.decoder, affine, start)
        if run.errors and stage is run.error_stage:
            difficulty = add_regressor(graph, run.errors.difficulty, features)
            graph.name(add_estimator(graph, run.errors.usual, difficulty), "errors")
        for name, tensor in tensors.items():
            outputs[graph.name(tensor, name)] = stage.reader.outputs[name]
    graph.name(inputs["start"], "points")
    if run.scorer:
        features = graph.inline(run.scorer.reader.model, "scorer/", **inputs)["features"]
        scores = graph.add("Clip", add_regressor(graph, run.scorer.regressor, features), 0.0, 1.0)
        outputs[graph.name(scores, "scores")] = [BATCH, 1]
    model = graph.model(outputs)
    if run.detector:
        packed = base64.b64encode(run.detector.SerializeToString()).decode()
        model.metadata_props.add(key=DETECTOR_KEY, value=packed)
    return model


def _add_in_float64(graph: Graph, regressor: BaseEstimator, features: str) -> str:
    part = Graph(np.float64)
    answer = regressor.add_to(part, part.input("X", [BATCH, "features"], np.float64))
    wide = graph.add("Cast", features, to=TensorProto.DOUBLE)
    (answer,) = graph.inline(part.model({answer: [BATCH, "targets"]}), X=wide).values()
    return graph.add("Cast", answer, to=TensorProto.FLOAT)


def add_points(
    graph: Graph,
    parameters: str,
    decoder: LinearMap,
    affine: str | None,
    start: str | None = None,
) -> str:
    """Decode shape parameters and place them, as (batch, n, 2). With `start`, they move it."""
    count = len(decoder.bias) // 2
    if affine is None:
        return graph.add("Reshape", add_estimator(graph, decoder, parameters), [-1, count, 2])
    # The decoder also writes each point's third coordinate, so that placing is one MatMul.
    after_each_point = np.arange(1, count + 1) * 2
    weights = np.insert(decoder.weights, after_each_point, 0, axis=1)
    bias = np.insert(decoder.bias, after_each_point, start is None)
    rows = add_estimator(graph, LinearMap(weights, bias, decoder.bounds), parameters)
    points = graph.add("MatMul", graph.add("Reshape", rows, [-1, count, 3]), affine)
    return points if start is None else graph.add("Add", start, points)


def _difference(model: ModelProto, run: Run) -> float:
    """The largest distance between the graph's answers and the estimators', in shape sizes."""
    session = open_session(model.SerializeToString())
    feeds = {"patches": with_channels(run.check_patches)}
    points, errors = session.run(["points", "errors"], feeds)
    true_points, true_errors = run.predict(run.check_patches)
    distances = np.maximum(np.linalg.norm(points - true_points, axis=-1), abs(errors - true_errors))
    distances /= shape_size(np.array(run.info.reference_shape)) or 1
    if run.scorer:
        true_scores = run.scorer.predict(run.check_patches, points)
        distances = np.maximum(distances, abs(session.run(["scores"], feeds)[0] - true_scores))
    return float(distances.max())


def _sealed(model: ModelProto, info: ModelInfo) -> bytes:
    entries = {entry.key: entry.value for entry in model.metadata_props}
    entries[METADATA_KEY] = json.dumps(asdict(replace(info, format_version=FORMAT_VERSION)))
    onnx.helper.set_model_props(model, entries)
    return seal(model.SerializeToString())


def write_model(model: ModelProto, info: ModelInfo, path: Path) -> None:
    """Stamp a graph, check that it is valid ONNX and that the runtime takes it, and write it."""
    onnx.checker.check_model(model, full_check=True)
    content = _sealed(model, info)
    Model(content)
    with replacing(path) as partial:
        partial.write_bytes(content)


def holds_samples(run: Run) -> bool:
    """Whether the model would carry the features of its training crops."""
    return any(_is_exact(stage.regressor) for stage in run.stages)


def reduced(run: Run) -> Run:
    """The run with each exact regressor replaced by one that holds no training crop."""
    if not holds_samples(run):
        return run
    stages, errors = list(run.stages), run.errors
    for index, stage in enumerate(run.stages):
        if _is_exact(stage.regressor):
            samples = stage.regressor.centres_
            stages[index] = replace(stage, regressor=without_samples(stage.regressor, samples))
            # The expected errors' centres are means of a few of this stage's crops.
            if errors and stage is run.error_stage:
                errors = replace(errors, difficulty=without_samples(errors.difficulty, samples))
    note = {"Reduced": "each centre is a blend of all crops; any error above is the full model's"}
    return replace(run, stages=stages, errors=errors).described(note)


def _is_exact(regressor: object) -> bool:
    return getattr(regressor, "holds_samples_", False)
