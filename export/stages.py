"""The landmark model's two networks. Each trains under a linear head that KRR later replaces."""

from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from edge_shape.runtime.geometry import Array, compose, fit_similarity, invert, transform_points
from edge_shape.shapes import ibug
from edge_shape.shapes.measures import eye_distance, percent_of_eye_distance
from edge_shape.training.augmentation import jitter
from edge_shape.training.graph import Graph
from edge_shape.training.kernel import blocks
from edge_shape.training.normaliser import Patch, add_crop
from export.layers import Convolution, as_floats, evenly_lit
from export.optimise import optimise
from export.patch_sets import PATCH_EXTENT

_USUAL_ERROR = 0.025
"""In box sides."""


class StageNetwork(nn.Module):
    """From a crop to features, and from those to points, their errors and a face logit."""

    size: int
    """The crop's side in pixels."""

    def __init__(self, reference: Array, layers: list[Convolution], flat: int, width: int) -> None:
        super().__init__()
        self.reference = reference
        self.layers = nn.Sequential(*layers)
        self.dense = nn.Linear(flat, width, bias=False)
        self.normalise = nn.BatchNorm1d(width)
        self.head = nn.Linear(width, 3 * ibug.POINT_COUNT + 1)
        nn.init.normal_(self.head.weight, std=0.002)
        nn.init.zeros_(self.head.bias)

    def crops(self, patches: Tensor, affines: Array) -> Tensor:
        raise NotImplementedError

    def add_crops(self, graph: Graph, patch: Patch, affine: str) -> str:
        """`crops` as ONNX operators."""
        raise NotImplementedError

    def forward(self, patches: Array, affines: Array) -> Tensor:
        """The features of uint8 patches."""
        crops = self.crops(as_floats(patches), affines)
        with torch.autocast("cpu", torch.bfloat16, enabled=self.training):
            maps = self.layers(evenly_lit(crops))
            dense = self.dense(maps.flatten(1))
        return torch.relu(self.normalise(dense.float()))

    def answers(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Points (batch, 68, 2) in the crop's box sides, their log errors, and the logit."""
        offsets, log_errors, logits = self.head(features).split([136, 68, 1], dim=1)
        points = torch.from_numpy(self.reference).float() + 0.02 * offsets.unflatten(1, (-1, 2))
        return points, 0.3 * log_errors + np.log(_USUAL_ERROR), logits[:, 0]

    @torch.no_grad()
    def apply_to(self, patches: Array, affines: Array) -> tuple[Array, ...]:
        """Features, points, log errors and logits for any number of patches."""
        parts = []
        for rows in blocks(patches, 64):
            features = self(patches[rows], affines[rows])
            parts.append([part.numpy() for part in (features, *self.answers(features))])
        return tuple(np.concatenate(part) for part in zip(*parts, strict=True))


class Aligner(StageNetwork):
    """Sees the whole patch at half size, and says where the face is and whether it is one."""

    size = 32

    def __init__(self, reference: Array) -> None:
        layers = [
            Convolution(1, 32, kernel=4, stride=2),
            Convolution(32, 32, stride=2),
            Convolution(32, 32),
            Convolution(32, 64, stride=2),
            Convolution(64, 64),
            Convolution(64, 64),
        ]
        super().__init__(reference, layers, flat=64 * 4 * 4, width=128)

    def crops(self, patches: Tensor, affines: Array) -> Tensor:
        return functional.avg_pool2d(patches, 2)

    def add_crops(self, graph: Graph, patch: Patch, affine: str) -> str:
        return graph.add("AveragePool", patch.tensor, kernel_shape=[2, 2], strides=[2, 2])

    def affines(self, patches: Array) -> tuple[Array, Array]:
        """Where the face is in each patch (count, 3, 2), and its logit."""
        affines, logits = [], []
        for chunk in np.array_split(patches, 1 + len(patches) // 8192):
            _, points, _, logit = self.apply_to(chunk, upright(len(chunk)))
            affines.append(fit_similarity(self.reference, points))
            logits.append(logit)
        return np.concatenate(affines), np.concatenate(logits)


class Refiner(StageNetwork):
    """Sees the aligned face, and says where each point is."""

    size, extent = 40, 1.4

    def __init__(self, reference: Array) -> None:
        layers = [
            Convolution(1, 32, kernel=4, stride=2),
            Convolution(32, 48, stride=2),
            Convolution(48, 48),
            Convolution(48, 96, stride=2),
            Convolution(96, 96),
            Convolution(96, 128, stride=2),
        ]
        super().__init__(reference, layers, flat=128 * 3 * 3, width=256)
        steps = ((torch.arange(self.size) + 0.5) / self.size - 0.5) * self.extent
        self._grid = functional.pad(torch.cartesian_prod(steps, steps).flip(1), (0, 1), value=1)

    def crops(self, patches: Tensor, affines: Array) -> Tensor:
        grid = self._grid @ torch.from_numpy(affines * (2 / PATCH_EXTENT)).float()
        return functional.grid_sample(
            patches, grid.unflatten(1, (self.size, -1)), align_corners=False
        )

    def add_crops(self, graph: Graph, patch: Patch, affine: str) -> str:
        return add_crop(graph, patch, affine, self.size, self.extent)


def upright(count: int) -> Array:
    return np.broadcast_to(np.eye(3, 2), (count, 3, 2))


class Examples:
    """Patch records, each with the placement that the stage starts from."""

    def __init__(
        self, records: Array, affines: Array | None = None, weights: Array | None = None
    ) -> None:
        self.records = records
        self.affines = upright(len(records)) if affines is None else affines
        self._shares = np.cumsum(np.ones(len(records)) if weights is None else weights, dtype=float)

    def choose(self, count: int, rng: Generator) -> Array:
        return np.searchsorted(self._shares, rng.random(count) * self._shares[-1])

    def draw(self, count: int, rng: Generator) -> tuple[Array, Array]:
        """Copies of some records and their placements, the first half of them mirrored."""
        chosen = self.choose(count, rng)
        records, affines = self.records[chosen], self.affines[chosen]
        mirrored = records[: count // 2]
        for patch in mirrored["patch"]:
            cv2.flip(patch, 1, patch)
        if "points" in records.dtype.names:
            mirrored["points"] = mirrored["points"][:, ibug.MIRROR] * (-1, 1)
        affines[: count // 2] *= [[1, -1], [-1, 1], [-1, 1]]
        return records, affines


def importance(shapes: Array) -> Array:
    """Errors are judged against the eye distance, which is short on a turned head."""
    sides = np.sqrt(np.ptp(shapes, axis=1).prod(1))
    weights: Array = 0.45 / np.maximum(eye_distance(shapes, ibug.EYES), 0.35 * sides)
    return weights


def train_stage(
    network: StageNetwork,
    faces: Examples,
    verdicts: Examples,
    aside: Examples,
    checkpoint: Path,
    *,
    steps: int,
    batch: tuple[int, int],
    verdict_weight: float,
    rate: float = 5e-3,
) -> None:
    """`batch` is how many faces and how many verdicts each step takes."""
    rng = np.random.default_rng(0)
    count = batch[0]

    def batch_loss() -> Tensor:
        (shapes, starts), (judged, judged_starts) = (
            faces.draw(count, rng),
            verdicts.draw(batch[1], rng),
        )
        affines = np.concatenate([starts, judged_starts])
        if isinstance(network, Refiner):
            affines = compose(jitter(rng, len(affines), 0.012, 0.015, 1), affines)
        patches = np.concatenate([shapes["patch"], judged["patch"]])
        points, log_errors, logits = network.answers(network(patches, affines))
        truth = transform_points(shapes["points"], invert(affines[:count])).astype(np.float32)
        distances = (points[:count] - torch.from_numpy(truth)).norm(dim=2)
        # The negative log likelihood of an exponential distribution, whose best scale is the mean.
        surprise = log_errors[:count] + distances.detach() / log_errors[:count].exp()
        is_face = torch.from_numpy(np.append(np.ones(count), judged["is_face"])).float()
        entropy = functional.binary_cross_entropy_with_logits(logits, is_face, reduction="none")
        misaffine: Tensor = (distances.mean(1) * torch.from_numpy(importance(truth))).mean()
        misjudgement = entropy[count:].mean() + 0.5 * entropy[:count].mean()
        return misaffine / _USUAL_ERROR + 0.15 * surprise.mean() + verdict_weight * misjudgement

    def report() -> str:
        points = transform_points(
            network.apply_to(aside.records["patch"], aside.affines)[1], aside.affines
        )
        errors = percent_of_eye_distance(points, aside.records["points"], ibug.EYES)
        return f"error {errors.mean():.2f}%"

    optimise(network, batch_loss, checkpoint, steps=steps, rate=rate, decay=0.03, report=report)
