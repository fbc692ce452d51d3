"""Run the convolutions on 8-bit integers: a quarter of the bytes, and often twice the speed."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnxruntime import quantization

from edge_shape.runtime.geometry import Array

# It advises a preprocessing step for which our graphs have no need.
logging.getLogger().addFilter(lambda record: "quantization" not in record.pathname)


class _Feeds(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, feeds: Iterable[dict[str, Array]]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def quantised(model: onnx.ModelProto, feeds: Iterable[dict[str, Array]]) -> onnx.ModelProto:
    """Each tensor gets the range that it has over `feeds`.

    A first convolution that is given bytes reads them as they are. One that is given floats stays
    in floats, which with three channels is no slower.
    """
    nodes = model.graph.node
    for node in nodes:
        node.name = node.output[0]
    first = next(index for index, node in enumerate(nodes) if node.op_type == "Conv")
    source = nodes[first - 1]
    reads_bytes = source.op_type == "DequantizeLinear"
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}
    scale = dict(zip(("scale", "zero_point"), map(constants.get, source.input[1:]), strict=False))
    with tempfile.TemporaryDirectory() as folder:
        quantization.quantize_static(
            model,
            Path(folder, "model.onnx"),
            _Feeds(feeds),
            quantization.QuantFormat.QOperator,
            # An integer Add is no standard operator. onnxruntime fuses one when it loads the file.
            ["Conv", "Relu", "Resize"],
            per_channel=True,
            # Seven bits: x86 without VNNI adds two products in 16 bits, and eight would overflow.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_exclude=[]
            if reads_bytes
            else [node.name for node in nodes[first : first + 2]],
            extra_options={"TensorQuantOverrides": {source.name: [scale]} if reads_bytes else {}},
        )
        result = onnx.load(Path(folder, "model.onnx"))
    if reads_bytes:
        # Bytes to floats and back to the same bytes.
        to_floats, to_bytes, reader = result.graph.node[first - 1 : first + 2]
        reader.input[0] = to_floats.input[0]
        result.graph.node.remove(to_floats)
        result.graph.node.remove(to_bytes)
        for each in [it for it in result.graph.initializer if it.name in to_floats.input]:
            result.graph.initializer.remove(each)
    # It lists every domain that onnxruntime knows.
    used = {node.domain for node in result.graph.node}
    imports = [each for each in result.opset_import if each.domain in used]
    del result.opset_import[:], result.graph.value_info[:]
    result.opset_import.extend(imports)
    return result
