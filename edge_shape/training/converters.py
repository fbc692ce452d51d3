"""Our estimators in skl2onnx. Importing this module registers their converters.

Each estimator says how it is computed in its `add_to(graph, input)`; one converter serves all.
"""

from typing import Any

import numpy as np
from onnx import helper, numpy_helper
from skl2onnx import convert_sklearn, update_registered_converter
from skl2onnx.common.data_types import FloatTensorType
from sklearn.base import BaseEstimator

from edge_shape.training.graph import OPSET, Graph
from edge_shape.training.kernel import KernelExpansion
from edge_shape.training.kernel_ridge import KernelRidge, KernelRidgeCV
from edge_shape.training.linear_map import LinearMap
from edge_shape.training.shape_modes import ShapeModes


def add_estimator(graph: Graph, estimator: BaseEstimator | LinearMap, values: str) -> str:
    """Convert a fitted estimator or pipeline with skl2onnx, and apply it to a tensor (batch, d)."""
    if isinstance(estimator, LinearMap):
        return estimator.add_to(graph, values)
    if hasattr(estimator, "add_to"):
        register(type(estimator))
    inputs = [("X", FloatTensorType([None, estimator.n_features_in_]))]
    model = convert_sklearn(estimator, "estimator", inputs, target_opset=OPSET)
    (output,) = graph.inline(model, X=values).values()
    return output


def register(estimator_class: type) -> None:
    """Teach skl2onnx a class that has `add_to`."""
    alias = f"EdgeShape{estimator_class.__name__}"
    update_registered_converter(estimator_class, alias, _set_output_type, _convert)


def _set_output_type(operator: Any) -> None:
    estimator = operator.raw_operator
    apply = estimator.predict if hasattr(estimator, "predict") else estimator.transform
    width = apply(np.zeros((1, estimator.n_features_in_))).size
    operator.outputs[0].type = FloatTensorType([operator.inputs[0].get_first_dimension(), width])


def _convert(scope: Any, operator: Any, container: Any) -> None:
    graph = Graph()
    output = operator.raw_operator.add_to(graph, "X")
    names = {"X": operator.inputs[0].full_name, output: operator.outputs[0].full_name}
    for constant in graph.constants:
        name = names[constant.name] = scope.get_unique_variable_name(constant.name)
        values = numpy_helper.to_array(constant)
        container.add_initializer(name, constant.data_type, values.shape, values)
    for node in graph.nodes:
        result = names.setdefault(node.output[0], scope.get_unique_variable_name(node.output[0]))
        container.add_node(
            node.op_type,
            [names[name] for name in node.input],
            result,
            name=scope.get_unique_operator_name(node.op_type),
            op_version=OPSET,
            **{item.name: helper.get_attribute_value(item) for item in node.attribute},
        )


for _class in (KernelExpansion, KernelRidge, KernelRidgeCV, ShapeModes):
    register(_class)
