"""A small builder of ONNX graphs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import compose, helper, numpy_helper

# Left alone, onnx stamps versions that are newer than onnxruntime accepts.
OPSET = 17
IR_VERSION = 8
BATCH = "batch"

Dimensions = Sequence[int | str]


class Graph:
    """Collects operators. Tensors are known by name."""

    def __init__(self, floats: type = np.float32) -> None:
        self._floats = floats
        self.inputs: list[onnx.ValueInfoProto] = []
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def input(self, name: str, dimensions: Dimensions, dtype: DTypeLike = np.float32) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs.append(helper.make_tensor_value_info(name, element, dimensions))
        return name

    def constant(self, value: ArrayLike, dtype: type | None = None) -> str:
        """Unless `dtype` is given, store integers as int64 and any other numbers as `floats`."""
        array = np.asarray(value)
        array = array.astype(dtype or (np.int64 if array.dtype.kind in "iu" else self._floats))
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def add(self, operator: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Add an operator on tensors' names and constants, and return its output's name."""
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        output = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def name(self, tensor: str, name: str) -> str:
        """Give a tensor a name of its own. onnxruntime drops the operator that this adds."""
        self.nodes.append(helper.make_node("Identity", [tensor], [name]))
        return name

    def inline(self, model: onnx.ModelProto, prefix: str = "", /, **inputs: str) -> dict[str, str]:
        """Add a whole model, fed by the named tensors. Returns the tensors of its outputs.

        Its tensors keep their names, behind `prefix`.
        """
        prefix = prefix or f"part{len(self.nodes)}/"
        part = compose.add_prefix_graph(model.graph, prefix)
        feeds = {item.name: inputs[item.name.removeprefix(prefix)] for item in part.input}
        for node in part.node:
            node.input[:] = [feeds.get(name, name) for name in node.input]
        self.nodes.extend(part.node)
        self.constants.extend(part.initializer)
        return {item.name.removeprefix(prefix): item.name for item in part.output}

    def model(self, outputs: Mapping[str, Dimensions]) -> onnx.ModelProto:
        """The model with these named float tensors as its outputs."""
        element = helper.np_dtype_to_tensor_dtype(np.dtype(self._floats))
        described = [
            helper.make_tensor_value_info(name, element, dimensions)
            for name, dimensions in outputs.items()
        ]
        graph = helper.make_graph(self.nodes, "edge-shape", self.inputs, described, self.constants)
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="edge-shape"
        )
