import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from edge_shape.runtime.session import open_session
from edge_shape.training.converters import add_estimator
from edge_shape.training.graph import BATCH, Graph
from edge_shape.training.kernel_ridge import KernelRidge, KernelRidgeCV
from edge_shape.training.linear_map import fit_pca
from edge_shape.training.pointwise import PointwiseRidge
from edge_shape.training.shape_modes import ShapeModes

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 12)).astype(np.float32)
Y = np.tanh(X @ rng.normal(size=(12, 6)) / 3)


def through_onnx(estimator, values):
    graph = Graph()
    graph.name(add_estimator(graph, estimator, graph.input("X", [BATCH, values.shape[1]])), "Y")
    model = graph.model({"Y": [BATCH, "outputs"]})
    assert {node.domain for node in model.graph.node} == {""}
    return open_session(model.SerializeToString()).run(None, {"X": values})[0]


@pytest.mark.parametrize(
    ("regressor", "offset"),
    [
        (KernelRidge(0.01), 0),
        (KernelRidge(0.01), 1000),
        (KernelRidge(0.01, gamma=5.0), 0),
        (KernelRidge(1e-9, gamma=1e-3, centres=100), 0),
        (KernelRidgeCV(centres=30), 1),
        (PointwiseRidge(KernelRidgeCV(centres=90)), 0),
        (make_pipeline(ShapeModes(5), KernelRidge(0.1)), 0),
    ],
    ids=["exact", "far from 0", "narrow", "wide", "tuned", "pointwise", "pipeline"],
)
def test_regressors_give_the_same_answers_in_onnx(regressor, offset):
    values = X + np.float32(offset)
    expected = regressor.fit(values, Y).predict(values.astype(float))
    np.testing.assert_allclose(through_onnx(regressor, values), expected, atol=2e-3)


@pytest.mark.parametrize("step", [ShapeModes(12, limit=1).fit(X).decoder(), fit_pca(X, 0.8)])
def test_linear_steps_give_the_same_answers_in_onnx(step):
    np.testing.assert_allclose(through_onnx(step, X), step.transform(X), atol=1e-5)
