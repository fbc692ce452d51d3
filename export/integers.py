"""Write convolutions in 8-bit integers: a quarter of the bytes, and often twice the speed."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from edge_shape.runtime.geometry import Array
from edge_shape.training.graph import Graph
from export.layers import Convolution, arrays_of

_LARGEST_WEIGHT = 63
"""Seven bits: x86 without VNNI adds two products in 16 bits, and eight would overflow."""

Steps = dict[nn.Module, float]
"""What one level of each layer's answer stands for."""


class Bytes(NamedTuple):
    """A uint8 tensor that stands for `(tensor - zero) * step`."""

    tensor: str
    step: float
    zero: int = 0


@torch.no_grad()
def measure_steps(network: nn.Module, run: Callable[[], object], quantile: float = 0.97) -> Steps:
    """Steps with which a byte holds all the answers for `quantile` of the samples in `run`."""
    layers = [layer for layer in network.modules() if isinstance(layer, Convolution)]
    peaks: dict[nn.Module, list[float]] = {layer: [] for layer in layers}

    def note(layer: nn.Module, _: object, maps: Tensor) -> None:
        peaks[layer] += maps.amax((1, 2, 3)).tolist()

    hooks = [layer.register_forward_hook(note) for layer in layers]
    run()
    for hook in hooks:
        hook.remove()
    return {layer: float(np.quantile(found, quantile)) / 255 for layer, found in peaks.items()}


def add_float_input(graph: Graph, layers: Iterable[Convolution], crops: str, steps: Steps) -> Bytes:
    """The layers on crops of one channel, with which the first is faster in floats."""
    first, *others = layers
    return add_layers(
        graph, others, to_bytes(graph, first.write(graph, crops), steps[first]), steps
    )


def add_layers(graph: Graph, layers: Iterable[Convolution], maps: Bytes, steps: Steps) -> Bytes:
    for layer in layers:
        weights, bias = arrays_of(layer.fused())
        maps = add_convolution(graph, maps, weights, bias, steps[layer], **layer.attributes)
    return maps


def add_convolution(
    graph: Graph,
    maps: Bytes,
    weights: Array,
    bias: Array,
    step: float,
    zero: int = 0,
    **shape: object,
) -> Bytes:
    """With `zero` at 0, clipping to a byte is also the ReLU."""
    weight_steps = np.abs(weights).max((1, 2, 3)) / _LARGEST_WEIGHT
    tensor = graph.add(
        "QLinearConv",
        maps.tensor,
        *_scale(graph, maps.step, maps.zero),
        graph.constant(np.round(weights / weight_steps[:, None, None, None]), np.int8),
        weight_steps,
        graph.constant(np.zeros(len(weights)), np.int8),
        *_scale(graph, step, zero),
        graph.constant(np.round(bias / weight_steps / maps.step), np.int32),
        **shape,
    )
    return Bytes(tensor, step, zero)


def to_bytes(graph: Graph, floats: str, step: float) -> Bytes:
    return Bytes(graph.add("QuantizeLinear", floats, *_scale(graph, step, 0)), step)


def to_floats(graph: Graph, maps: Bytes) -> str:
    return graph.add("DequantizeLinear", maps.tensor, *_scale(graph, maps.step, maps.zero))


def _scale(graph: Graph, step: float, zero: int) -> tuple[str, str]:
    return graph.constant(float(step)), graph.constant(zero, np.uint8)
