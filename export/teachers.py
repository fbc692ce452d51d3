"""Larger, slower networks that label sharp faces for the small ones to learn from."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from edge_shape.runtime.geometry import Array
from edge_shape.shapes.ibug import POINT_COUNT
from export.examples import Jitter, Window
from export.layers import DEVICE, FAST_FLOAT, Convolution, evenly_lit
from export.networks import FaceNetwork, split


class _Teacher(FaceNetwork):
    """Each cell of a grid with a stride of 8 votes on where each point is."""

    point_unit = 0.02

    def __init__(self, reference: Array, layers: list[Convolution]) -> None:
        super().__init__(reference, layers)
        self.mix = Convolution(128, 128)
        self.vote_head = nn.Linear(128, 3 * POINT_COUNT)
        nn.init.normal_(self.vote_head.weight, std=0.005)
        count = self.window.size // 8
        steps = (torch.arange(count) - (count - 1) / 2) * self.window.extent / count
        self.cells: Tensor
        self.register_buffer("cells", torch.cartesian_prod(steps, steps).flip(1)[:, :, None])

    def vote(self, fine: Tensor, coarse: Tensor) -> Tensor:
        """The flat answers, from maps of 128 channels with strides of 8 and 16."""
        answers = self.answers(self.layers[-1](coarse))
        maps = self.mix(fine + functional.interpolate(coarse, scale_factor=2))
        weights = (part.to(maps.dtype) for part in self.vote_head.parameters())
        votes = functional.linear(maps.permute(0, 2, 3, 1).flatten(1, 2), *weights).float()
        offsets, logits = torch.split(torch.unflatten(votes, 2, (3, -1)), [2, 1], 2)
        rough = split(answers).points.transpose(1, 2)[:, None]
        # The cells near a point's rough place have the most say.
        logits = logits - 15 * (self.cells - rough.detach()).square().sum(2, keepdim=True)
        points = ((self.cells + 0.1 * offsets) * logits.softmax(1)).sum(1, keepdim=True)
        points = torch.lerp(points, rough, 0.25)[:, 0].transpose(1, 2)
        return torch.cat([points.flatten(1), answers[:, 2 * POINT_COUNT :]], dim=1)


class ProfileTeacher(_Teacher):
    """Learns from turned faces, from scratch, and then labels the real profiles."""

    window = Window(
        size=64,
        extent=1.5,
        jitters=[Jitter(0.65, 0.03, 0.05, 5), Jitter(0.35, 0.09, 0.12, 13)],
        sides=(22, 90),
        rough_share=0.25,
    )

    def __init__(self, reference: Array) -> None:
        coarse = [
            Convolution(128, 128, stride=2),
            Convolution(128, 128),
            Convolution(128, 128, kernel=4, padded=False),
        ]
        super().__init__(reference, coarse)
        self.fine = nn.Sequential(
            Convolution(3, 32, kernel=4, stride=2),
            Convolution(32, 64, stride=2),
            Convolution(64, 64),
            Convolution(64, 128, stride=2),
            Convolution(128, 128),
        )

    def forward(self, patches: Tensor) -> Tensor:
        fine = self.fine(evenly_lit(patches))
        return self.vote(fine, self.layers[:-1](fine))


class ResNetTeacher(_Teacher):
    """ResNet-18's first three stages, which learn 300-W's points from few faces."""

    window = Window(
        size=80, extent=1.35, jitters=[Jitter(1, 0.028, 0.05, 5)], sides=(30, 130), rough_share=0.15
    )
    is_pretrained = True

    def __init__(self, reference: Array) -> None:
        coarse = [Convolution(256, 128, kernel=1), Convolution(128, 128, kernel=5, padded=False)]
        super().__init__(reference, coarse)
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(_Residual(64, 64), _Residual(64, 64))
        self.layer2 = nn.Sequential(_Residual(64, 128), _Residual(128, 128))
        self.layer3 = nn.Sequential(_Residual(128, 256), _Residual(256, 256))
        self.fine_norm, self.coarse_norm = nn.BatchNorm2d(128), nn.BatchNorm2d(256)
        for norm in (self.fine_norm, self.coarse_norm):
            nn.init.constant_(norm.weight, 0.5)

    def load_pretrained(self, path: Path) -> None:
        weights = load_file(path)
        weights["conv1.weight"] = weights["conv1.weight"].flip(1)  # From RGB to BGR.
        self.load_state_dict(weights, strict=False)

    def forward(self, patches: Tensor) -> Tensor:
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=torch.bfloat16 == FAST_FLOAT):
            with torch.no_grad():  # The first layer's edges need no change, and it is the dearest.
                stem = functional.max_pool2d(self.conv1(evenly_lit(patches)), 3, 2, 1)
            fine = self.layer2(self.layer1(self.bn1(stem).relu_()))
            coarse = self.coarse_norm(self.layer3(fine))
        return self.vote(self.fine_norm(fine), self.layers[0](coarse))


class _Residual(nn.Module):
    """ResNet's basic block, with the names that the pretrained file uses."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, maps: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu_()))
        return torch.relu_(change + self.downsample(maps))
