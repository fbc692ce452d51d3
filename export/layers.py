"""The layers of the shipped networks."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from edge_shape.runtime.geometry import Array
from edge_shape.training.graph import Graph


class Convolution(nn.Module):
    """A convolution, batch normalisation and ReLU, which onnxruntime runs as one operator.

    One that keeps the shape of its input adds that input before the ReLU.
    """

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__()
        padding = (kernel - stride + 1) // 2
        self.convolve = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
        self.normalise = nn.BatchNorm2d(outputs)
        self.is_residual = inputs == outputs and stride == 1

    def forward(self, maps: Tensor) -> Tensor:
        result = self.normalise(self.convolve(maps))
        return torch.relu_(result + maps if self.is_residual else result)

    def fused(self) -> nn.Conv2d:
        """All but the ReLU, as one convolution."""
        fused: nn.Conv2d = fuse_conv_bn_eval(self.convolve, self.normalise)
        if self.is_residual:
            # Adding the input is the same as adding one to the centre of each channel's own kernel.
            fused.weight.data += nn.init.dirac_(torch.empty(fused.weight.shape))
        return fused

    @property
    def attributes(self) -> dict[str, object]:
        """Its stride and padding, as ONNX's convolutions take them."""
        return {"strides": self.convolve.stride, "pads": [*self.convolve.padding] * 2}

    def write(self, graph: Graph, maps: str) -> str:
        convolved = graph.add("Conv", maps, *arrays_of(self.fused()), **self.attributes)
        return graph.add("Relu", convolved)


def as_floats(patches: Array) -> Tensor:
    """uint8 patches (batch, size, size) as floats (batch, 1, size, size)."""
    return torch.from_numpy(np.ascontiguousarray(patches))[:, None].float()


def evenly_lit(crops: Tensor) -> Tensor:
    """Crops (batch, 1, size, size) as `add_lighting` leaves them, with the channel stored last."""
    lit = functional.layer_norm(crops, crops.shape[2:], eps=1.0)
    return lit[:, 0, :, :, None].permute(0, 3, 1, 2)


def arrays_of(layer: nn.Module) -> list[Array]:
    """Its weights and its bias."""
    return [weight.detach().numpy() for weight in layer.parameters()]
