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
_OPPONENTS = torch.tensor([[0.2, 0.5, 0.3], [2, -1, -1], [0, -2, 2]])
"""From BGR to luma and two differences, which are otherwise too faint to be learned soon."""


class Convolution(nn.Conv2d):
    """A convolution and ReLU. One that keeps its input's shape adds that input before the ReLU.

    Under Muon these shallow networks need no batch normalisation, which took a quarter of a step.
    """

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, padded: bool = True
    ) -> None:
        super().__init__(inputs, outputs, kernel, stride, padded * (kernel - stride + 1) // 2)
        self.is_residual = inputs == outputs and stride == 1 and padded
        nn.init.kaiming_normal_(self.weight, a=3 if self.is_residual else 0)
        self.shortcut: Tensor
        # Adding the input is the same as adding one to the centre of each channel's own kernel.
        shortcut = nn.init.dirac_(torch.empty(self.weight.shape)) * self.is_residual
        self.register_buffer("shortcut", shortcut, persistent=False)

    def kernels(self) -> Tensor:
        if self.in_channels == 3:
            return torch.einsum("oihw,ic->ochw", self.weight, _OPPONENTS.to(self.weight))
        return self.weight + self.shortcut if self.is_residual else self.weight

    def forward(self, maps: Tensor) -> Tensor:
        assert self.bias is not None
        kernels = self.kernels().to(maps.dtype, memory_format=torch.channels_last)
        convolved: Tensor = self._conv_forward(maps, kernels, self.bias.to(maps.dtype))
        return convolved.relu_()

    def add_to(self, graph: Graph, maps: str) -> str:
        assert self.bias is not None
        weights = as_array(self.kernels()), as_array(self.bias)
        shape = {"strides": self.stride, "pads": [*self.padding] * 2}
        return graph.add("Relu", graph.add("Conv", maps, *weights, **shape))


def channels_first(pictures: Array) -> Tensor:
    """uint8 (batch, height, width, 3) as a tensor (batch, 3, height, width)."""
    return as_tensor(pictures).permute(0, 3, 1, 2)


def evenly_lit(patches: Array) -> Tensor:
    """uint8 patches (batch, size, size, 3) as `add_lighting` leaves them, channel by channel."""
    planes = channels_first(patches).contiguous().float()
    lit = functional.layer_norm(planes, planes.shape[2:], eps=1.0)
    return lit.to(FAST_FLOAT, memory_format=torch.channels_last)


def as_tensor(array: Array) -> Tensor:
    return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(DEVICE)


def as_array(tensor: Tensor) -> Array:
    return tensor.detach().float().cpu().numpy()
