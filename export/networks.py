"""The shipped networks that read one face: the verifier, the aligner and the refiner."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from edge_shape.runtime.expression import PARTS
from edge_shape.runtime.geometry import Array
from edge_shape.shapes.ibug import POINT_COUNT
from edge_shape.training.kernel import blocks
from export.examples import Jitter, Window
from export.layers import Convolution, Layers, as_array, as_tensor, evenly_lit

USUAL_ERROR = 0.025
"""In box sides."""
_WIDTHS = 2 * POINT_COUNT, POINT_COUNT, 6, len(PARTS), len(PARTS), 1


class Estimate(NamedTuple):
    """Lengths are in the patch's own box sides."""

    points: Tensor
    log_errors: Tensor
    axes: Tensor
    signals: Tensor
    visible_logits: Tensor
    logits: Tensor


class FaceNetwork(nn.Module):
    """From a patch to features, and through a linear head, which KRR replaces, to an `Estimate`."""

    window: Window
    is_pretrained = keeps_hue = False
    point_unit = 0.03
    """In box sides: about how far from its mean place a point lies."""

    def __init__(self, reference: Array, layers: list[Convolution]) -> None:
        super().__init__()
        self.layers = Layers(*layers)
        self.head = nn.Linear(layers[-1].out_channels, sum(_WIDTHS))
        nn.init.normal_(self.head.weight, std=0.002)
        nn.init.zeros_(self.head.bias)
        usual = _row(reference.ravel(), np.log(USUAL_ERROR), np.eye(3, 2).ravel(), 0.4, 2, 0)
        self.usual = nn.Buffer(usual)
        self.units = nn.Buffer(_row(self.point_unit, 0.15, 2.5 * self.point_unit, 0.05, 0.4, 0.5))

    def forward(self, patches: Tensor) -> Tensor:
        """The flat answers for uint8 patches (batch, size, size, 3)."""
        return self.answers(self.layers(evenly_lit(patches, self.keeps_hue)))

    def answers(self, features: Tensor) -> Tensor:
        answers: Tensor = self.usual + self.units * self.head(features.flatten(1).float())
        return answers

    @torch.no_grad()
    def apply_to(self, patches: Array) -> Array:
        parts = (as_tensor(patches[rows]) for rows in blocks(patches, 128))
        return np.concatenate([as_array(self(part)) for part in parts])


def _row(*parts: Array | float) -> Tensor:
    """Flat answers, from a value for each field of an `Estimate`."""
    row = [np.zeros(width) + part for width, part in zip(_WIDTHS, parts, strict=True)]
    return torch.tensor(np.concatenate(row), dtype=torch.float32)


def split(answers: Tensor) -> Estimate:
    points, log_errors, axes, signals, visible, logits = torch.split(answers, list(_WIDTHS), 1)
    points, axes = points.reshape(-1, POINT_COUNT, 2), axes.reshape(-1, 3, 2)
    return Estimate(points, log_errors, axes, signals, visible, logits[:, 0])


class VerifierNetwork(FaceNetwork):
    """Sees a head and its surroundings, and says whether it is a face and where that is."""

    window = Window(
        size=32,
        extent=2.0,
        jitters=[
            Jitter(0.25, 0.05, 0.08, 6),
            Jitter(0.53, 0.075, 0.13, 7, from_box=True),
            Jitter(0.22, 0.08, 0.13, 48, from_box=True),
        ],
        sides=(9.5, 44),
        hardship=1.8,
    )
    point_unit, keeps_hue = 0.12, True

    def __init__(self, reference: Array) -> None:
        layers = [
            Convolution(3, 32, kernel=4, stride=2),
            Convolution(32, 48, stride=2),
            Convolution(48, 48),
            Convolution(48, 64, stride=2),
            Convolution(64, 64),
            Convolution(64, 128, kernel=4, padded=False),
        ]
        super().__init__(reference, layers)


class AlignerNetwork(VerifierNetwork):
    """Sees a given box, and says where its face lies. With no score to learn, it is more exact."""

    window = Window(
        size=32,
        extent=1.7,
        jitters=[
            Jitter(0.6, 0.055, 0.08, 5, from_box=True),
            Jitter(0.22, 0.1, 0.16, 13, from_box=True),
            Jitter(0.04, 0.06, 0.1, 35, from_box=True),
            Jitter(0.14, 0.03, 0.04, 3),
        ],
        sides=(9.5, 36),
        rough_share=0.6,
    )
    point_unit, keeps_hue = 0.06, False


class RefinerNetwork(FaceNetwork):
    """Sees an aligned face, and says where each point is."""

    window = Window(
        size=40,
        extent=1.4,
        # Wider than the verifier's errors, or on a blurred face it would trust its start too much.
        jitters=[
            Jitter(0.3, 0.02, 0.035, 2.5),
            Jitter(0.52, 0.04, 0.06, 5),
            Jitter(0.14, 0.07, 0.09, 10),
            Jitter(0.04, 0.055, 0.08, 6, from_box=True),
        ],
        sides=(9.5, 42),
        rough_share=0.6,
    )

    def __init__(self, reference: Array) -> None:
        layers = [
            Convolution(3, 24, kernel=4, stride=2),
            Convolution(24, 48, stride=2),
            Convolution(48, 48),
            Convolution(48, 80, stride=2),
            Convolution(80, 80),
            Convolution(80, 160, stride=2, padded=False),
            Convolution(160, 256, kernel=2, padded=False),
        ]
        super().__init__(reference, layers)
