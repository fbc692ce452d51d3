"""A trained stage's features as they ship: ONNX operators, mostly on integers."""

import math

import numpy as np
from torch.nn.utils import fuse_linear_bn_eval

from edge_shape.runtime.geometry import Array
from edge_shape.runtime.session import open_session
from edge_shape.training.graph import BATCH, Graph
from edge_shape.training.kernel import blocks
from edge_shape.training.normaliser import Patch, add_lighting
from export.integers import add_convolution, add_float_input, measure_steps, to_floats
from export.layers import arrays_of
from export.patch_sets import PATCH_EXTENT, PATCH_SIZE
from export.stages import StageNetwork

_SAMPLES = 2000


def add_patch(graph: Graph, size: int = PATCH_SIZE) -> Patch:
    patches = graph.input("patches", [BATCH, 1, size, size], np.uint8)
    return Patch.from_bytes(graph, patches, size, PATCH_EXTENT)


class FrozenFeatures:
    """The first of `patches` and `placements` set each layer's range.

    With `mirrors`, each patch gives two rows: its crop's, and that of the crop's mirror image.
    """

    def __init__(
        self, network: StageNetwork, patches: Array, affines: Array, mirrors: bool = False
    ) -> None:
        self._mirrors = mirrors
        self._network, sample = network, (patches[:_SAMPLES], affines[:_SAMPLES])
        self._steps = measure_steps(network, lambda: network.apply_to(*sample))
        self._last_step = float(network.apply_to(*sample)[0].max()) / 255
        graph = Graph()
        affine = graph.input("placements", [BATCH, 3, 2])
        graph.name(self.add_to(graph, add_patch(graph), affine), "features")
        model = graph.model({"features": ["rows", network.dense.out_features]})
        self._session = open_session(model.SerializeToString())

    def __call__(self, patches: Array, affines: Array) -> Array:
        affines = affines.astype(np.float32)
        feeds = (
            {"patches": patches[rows, None], "placements": affines[rows]}
            for rows in blocks(patches, 16)
        )
        return np.concatenate([self._session.run(None, feed)[0] for feed in feeds])

    def add_to(self, graph: Graph, patch: Patch, affine: str = "") -> str:
        network = self._network
        crops = add_lighting(graph, network.add_crops(graph, patch, affine))
        if self._mirrors:
            same = np.eye(network.size)
            pairs = graph.add("MatMul", crops, np.stack([same, same[::-1]]))
            crops = graph.add("Reshape", pairs, [-1, 1, *same.shape])
        maps = add_float_input(graph, network.layers, crops, self._steps)
        # The dense layer is a convolution as large as its input.
        weights, bias = arrays_of(fuse_linear_bn_eval(network.dense, network.normalise))
        side = math.isqrt(weights.shape[1] // network.layers[-1].convolve.out_channels)
        kernels = weights.reshape(len(weights), -1, side, side)
        features = add_convolution(graph, maps, kernels, bias, self._last_step)
        return graph.add("Flatten", to_floats(graph, features))
