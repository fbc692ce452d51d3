"""The network that tells faces from the detector's mistakes, before any landmarks are fitted."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_shape.runtime.detection.verifier import SIZE
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.model_file import seal
from edge_shape.training.graph import BATCH, Graph
from edge_shape.training.kernel import blocks
from edge_shape.training.normaliser import add_lighting
from export.frozen import add_patch
from export.integers import add_float_input, measure_steps, to_floats
from export.layers import Convolution, arrays_of, as_floats, evenly_lit
from export.optimise import half_precision, optimise
from export.stages import Examples
from export.verdicts import balanced


class Screener(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            Convolution(1, 32, kernel=4, stride=2),
            Convolution(32, 32, stride=2),
            Convolution(32, 32),
            Convolution(32, 64, stride=2),
            Convolution(64, 64),
            Convolution(64, 64, stride=2),
        )
        self.head = nn.Linear(64 * (SIZE // 16) ** 2, 1)

    def forward(self, patches: Array) -> Tensor:
        """A logit for each uint8 patch."""
        crops = evenly_lit(as_floats(patches))
        with half_precision():
            maps = self.layers(crops)
        logits: Tensor = self.head(maps.flatten(1).float())[:, 0]
        return logits

    @torch.no_grad()
    def apply_to(self, patches: Array) -> Array:
        return np.concatenate([self(patches[rows]).numpy() for rows in blocks(patches, 256)])


def train_screener(screener: Screener, verdicts: Array, checkpoint: Path, steps: int) -> None:
    rng = np.random.default_rng(0)
    examples = Examples(verdicts, weights=balanced(verdicts, np.ones(len(verdicts))))

    def batch_loss() -> Tensor:
        records = examples.draw(256, rng)[0]
        is_face = torch.from_numpy(records["is_face"].astype(np.float32))
        return functional.binary_cross_entropy_with_logits(screener(records["patch"]), is_face)

    optimise(screener, batch_loss, checkpoint, steps=steps, rate=5e-3, decay=0.1)


def screener_file(screener: Screener, patches: Array) -> bytes:
    """An ONNX model from `patches` (batch, 1, size, size) to `logits`. `patches` set its ranges."""
    graph, steps = Graph(), measure_steps(screener, lambda: screener.apply_to(patches))
    crops = add_lighting(graph, add_patch(graph, SIZE).tensor)
    maps = add_float_input(graph, screener.layers, crops, steps)
    features = graph.add("Flatten", to_floats(graph, maps))
    graph.name(graph.add("Gemm", features, *arrays_of(screener.head), transB=1), "logits")
    return seal(graph.model({"logits": [BATCH, 1]}).SerializeToString())
