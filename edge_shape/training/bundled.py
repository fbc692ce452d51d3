"""The bundled model's alignment and frozen features, as the reader of a new head."""

import onnx
from onnx import helper
from onnx.utils import Extractor

from edge_shape.runtime.model import Model
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.runtime.weights import Weights
from edge_shape.training.graph import BATCH, Graph
from edge_shape.training.reader import Reader

# For each output of the reader: the bundled graph's tensor, and its dimensions.
_TENSORS: dict[str, tuple[str, list[int | str]]] = {
    "features": ("face_features", [BATCH, "features"]),
    "placement": ("face_placement", [BATCH, 3, 2]),
    "scores": ("scores", [BATCH, 1]),
    "head_axes": ("head_axes", [BATCH, 3, 2]),
}


def bundled_reader(weights: str | None = None) -> tuple[Reader, ModelInfo]:
    """A copy of the graph, so that a run never depends on which release exports it."""
    path = Weights.named(weights).landmarks
    info, model = Model(path).info, onnx.load(path)
    model.graph.value_info.extend(
        helper.make_tensor_value_info(tensor, onnx.TensorProto.FLOAT, dimensions)
        for tensor, dimensions in _TENSORS.values()
    )
    needed = Extractor(model).extract_model(["patches"], [name for name, _ in _TENSORS.values()])
    graph = Graph()
    graph.inputs.extend(needed.graph.input)
    tensors = graph.inline(needed, patches="patches")
    outputs = {graph.name(tensors[tensor], name): size for name, (tensor, size) in _TENSORS.items()}
    return Reader(graph.model(outputs)), info
