"""The layers of the networks, and where they train."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_shape.runtime.geometry import Array
from edge_shape.training.graph import Graph

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_HAS_BFLOAT16 = (
    torch.cuda.is_bf16_supported(including_emulation=False)
    if DEVICE.type == "cuda"
    else torch.cpu._is_avx512_bf16_supported()
)
FAST_FLOAT = torch.bfloat16 if _HAS_BFLOAT16 else torch.float32
"""bfloat16 doubles the speed of a processor that has it, and is far slower on any other."""
_OPPONENTS = torch.tensor([[0.2, 0.5, 0.3], [2, -1, -1], [0, -2, 2]], device=DEVICE)
"""From BGR to luma and two differences, which are otherwise too faint to be learned soon."""


class Convolution(nn.Conv2d):
    """A convolution, batch normalisation and ReLU, which ship as one layer.

    One that keeps its input's shape adds that input before the ReLU.
    """

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, padded: bool = True
    ) -> None:
        padding = padded * (kernel - stride + 1) // 2
        super().__init__(inputs, outputs, kernel, stride, padding, bias=False)
        self.is_residual = inputs == outputs and stride == 1 and padded
        self.norm = nn.BatchNorm2d(outputs, momentum=0.03)
        nn.init.normal_(self.weight, std=0.08)
        nn.init.constant_(self.norm.weight, 0.4 if self.is_residual else 1)

    def forward(self, maps: Tensor) -> Tensor:
        kernels = self._kernels().to(maps.dtype, memory_format=torch.channels_last)
        change: Tensor = self.norm(self._conv_forward(maps, kernels, None))
        return (change + maps if self.is_residual else change).relu_()

    def add_to(self, graph: Graph, maps: str) -> str:
        norm = self.norm
        assert norm.running_mean is not None
        assert norm.running_var is not None
        gains = norm.weight / (norm.running_var + norm.eps).sqrt()
        kernels = self._kernels() * gains[:, None, None, None]
        if self.is_residual:
            # Adding the input is the same as adding one to the centre of each channel's kernel.
            kernels = kernels + nn.init.dirac_(torch.empty_like(kernels))
        weights = as_array(kernels), as_array(norm.bias - gains * norm.running_mean)
        shape = {"strides": self.stride, "pads": [*self.padding] * 2}
        return graph.add("Relu", graph.add("Conv", maps, *weights, **shape))

    def _kernels(self) -> Tensor:
        if self.in_channels == 3:
            return torch.einsum("oihw,ic->ochw", self.weight, _OPPONENTS)
        return self.weight


class Layers(nn.Sequential):
    def add_to(self, graph: Graph, maps: str) -> str:
        for layer in self:
            assert isinstance(layer, Convolution)
            maps = layer.add_to(graph, maps)
        return maps


def evenly_lit(patches: Tensor, keeps_hue: bool = False) -> Tensor:
    """uint8 patches (batch, size, size, 3) as `add_lighting` leaves them.

    With `keeps_hue` the three channels share one mean and one spread.
    """
    planes = patches.permute(0, 3, 1, 2).contiguous().float()
    lit = functional.layer_norm(planes, planes.shape[1 if keeps_hue else 2 :], eps=1.0)
    return lit.to(FAST_FLOAT, memory_format=torch.channels_last)


def as_tensor(array: Array) -> Tensor:
    return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(DEVICE)


def as_array(tensor: Tensor) -> Array:
    return tensor.detach().float().cpu().numpy()
