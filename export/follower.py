"""Cut `models/refiner.onnx` out of the research set's `landmarks.onnx`, which predates the recipe.

It is that graph's second stage alone, for one pass on a patch that is aligned already. No weight
is changed. Run it as `python -m export.follower`.
"""

from dataclasses import replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edge_shape.runtime.model import Model
from edge_shape.runtime.weights import Weights
from edge_shape.training.export import write_model

_FIRST_ANSWERS = 8
"""The decoders read the first stage's answers, which end in its logit, and then each pass's."""


def main() -> None:
    weights = Weights.named("research")
    model, info = onnx.load(weights.landmarks), Model(weights.landmarks).info
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    nodes: list[onnx.NodeProto] = list(model.graph.node)
    makers = {node.output[0]: node for node in nodes}
    first_of = {node.op_type: node for node in reversed(nodes)}

    def bypass(node: onnx.NodeProto, source: str) -> None:
        node.CopyFrom(helper.make_node("Identity", [source], list(node.output)))

    def reader_of(node: onnx.NodeProto) -> onnx.NodeProto:
        return next(other for other in nodes if node.output[0] in other.input)

    sampler, answers = first_of["GridSample"], first_of["Concat"]
    grid = numpy_helper.to_array(constants[first_of["MatMul"].input[0]])
    size, step = round(len(grid) ** 0.5), float(grid[1, 0] - grid[0, 0])
    bypass(sampler, sampler.input[0])
    mirror = reader_of(reader_of(sampler))
    bypass(mirror, mirror.input[0])
    for decoder in (node for node in nodes if answers.output[0] in node.input):
        tensor = constants[decoder.input[1]]
        matrix = numpy_helper.to_array(tensor)
        plain = 2 * np.split(matrix[_FIRST_ANSWERS:], 2)[0]
        # The second stage's logit stands in for the first's.
        plain[-1] += matrix[_FIRST_ANSWERS - 1]
        tensor.CopyFrom(numpy_helper.from_array(plain, tensor.name))
    bypass(answers, makers[answers.input[1]].input[0])
    placing = makers[makers["points"].input[0]]
    # The decoded points are (x, y, 1), ready for an affine map that is now the identity.
    model.graph.initializer.append(numpy_helper.from_array(np.eye(3, 2, dtype="f4"), "identity"))
    placing.input[1] = "identity"

    for dimension in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        dimension.dim_value = size
    del model.graph.value_info[:]
    outputs = [output.name for output in model.graph.output]
    cut = onnx.utils.Extractor(model).extract_model(["patches"], outputs)
    extent = round(size * step * info.patch_extent / 2, 4)
    details = info.details | {"Method": "the second stage of landmarks.onnx alone"}
    info = replace(info, patch_size=size, patch_extent=extent, details=details)
    write_model(cut, info, weights.refiner)


if __name__ == "__main__":
    main()
