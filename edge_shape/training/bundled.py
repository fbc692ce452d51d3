"""The bundled model's alignment and frozen features, as the reader of a new head."""

import onnx
from onnx import helper
from onnx.utils import Extractor

from edge_shape.runtime.model import Model
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.runtime.weights import Weights
from edge_shape.training.graph import BATCH, Graph
from edge_shape.training.reader import Reader

# For each output of the reader: its dimensions, and the graph's tensor.
_TENSORS: dict[str, tuple[list[int | str], str]] = {
    "features": ([BATCH, "features"], "stage1/part0/face_features"),
    "placement": ([BATCH, 3, 2], "stage1/placement"),
}


def bundled_reader(weights: str | None = None) -> tuple[Reader, ModelInfo]:
    """A copy of the graph, so that a run never depends on which release exports it."""
    path = Weights.named(weights).landmarks
    info, model = Model(path).info, onnx.load(path)
    dimensions = Reader(model).outputs
    del dimensions["points"], dimensions["errors"]
    names = {name: name for name in dimensions}
    for name, (size, tensor) in _TENSORS.items():
        names[name], dimensions[name] = tensor, size
        model.graph.value_info.append(
            helper.make_tensor_value_info(tensor, onnx.TensorProto.FLOAT, size)
        )
    needed = Extractor(model).extract_model(["patches"], [*names.values()])
    graph = Graph()
    graph.inputs.extend(needed.graph.input)
    tensors = graph.inline(needed, patches="patches")
    for name, tensor in names.items():
        graph.name(tensors[tensor], name)
    return Reader(graph.model(dimensions)), info
