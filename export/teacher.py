"""A large, slow landmark network that labels sharp faces for the small ones to learn from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from numpy.random import Generator
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from edge_shape.runtime.geometry import Array, compose, fit_similarity, invert, transform_points
from edge_shape.runtime.patches import cut_patch
from edge_shape.shapes import ibug
from edge_shape.shapes.measures import eye_distance, percent_of_eye_distance
from edge_shape.training.augmentation import jitter, relight, roughen, shrink
from export.faces import LabelledFace
from export.optimise import half_precision, optimise
from export.patch_sets import mean_distance_from

SIZE, EXTENT = 96, 1.45
PRETRAINED = "timm/resnet18.a1_in1k"


class Residual(nn.Module):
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


class Teacher(nn.Module):
    """ResNet-18's first three stages. Each cell of a 12x12 grid votes for where each point is."""

    def __init__(self, reference: Array) -> None:
        super().__init__()
        self.reference = reference
        self.conv1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Residual(64, 64), Residual(64, 64))
        self.layer2 = nn.Sequential(Residual(64, 128), Residual(128, 128))
        self.layer3 = nn.Sequential(Residual(128, 256), Residual(256, 256))
        self.widen = nn.Conv2d(256, 4 * 96, 1)
        self.lateral = nn.Conv2d(128, 96, 1)
        self.mix = nn.Sequential(
            nn.BatchNorm2d(96),
            nn.ReLU(),
            nn.Conv2d(96, 128, 3, 1, 1),
            nn.BatchNorm2d(128),
            nn.ReLU(),
        )
        self.head = nn.Conv2d(128, 3 * ibug.POINT_COUNT, 1)
        nn.init.normal_(self.head.weight, std=0.01)
        steps = (torch.arange(SIZE // 8) + 0.5) * 8 * EXTENT / SIZE - EXTENT / 2
        self.cells = torch.cartesian_prod(steps, steps).flip(1)
        # Starting each point's votes near its usual place saves the first epochs.
        self.prior = -20 * torch.cdist(self.cells, torch.tensor(reference).float()) ** 2

    def load_pretrained(self) -> None:
        weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        weights["conv1.weight"] = weights["conv1.weight"].sum(1, keepdim=True)
        self.load_state_dict(weights, strict=False)

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The votes (batch, cell, point, 2), in box sides, and their log weights."""
        crops = functional.instance_norm(crops[:, None].float(), eps=1.0)
        with half_precision():
            stem = self.bn1(self.conv1(crops.contiguous(memory_format=torch.channels_last)))
            fine = self.layer2(self.layer1(functional.max_pool2d(stem, 3, 2, 1).relu_()))
            coarse = functional.pixel_shuffle(self.widen(self.layer3(fine)), 2)
            maps = self.mix(coarse + self.lateral(fine))
        answers = self.head(maps.float()).permute(0, 2, 3, 1).flatten(1, 2).unflatten(2, (-1, 3))
        weights = (answers[..., 2] * 2 + self.prior).log_softmax(1)
        return self.cells[:, None] + 0.1 * answers[..., :2], weights

    @torch.no_grad()
    def locate(self, faces: Sequence[LabelledFace]) -> Array:
        """Better points (count, 68, 2) for faces whose points are rough."""
        affines = fit_similarity(self.reference, np.array([face.points for face in faces]))
        pairs = zip(faces, affines, strict=True)
        crops = np.array([cut_patch(face.image, where, SIZE, EXTENT) for face, where in pairs])
        shapes = [_tally(*self(batch)) for batch in torch.from_numpy(crops).split(32)]
        return transform_points(torch.cat(shapes).numpy(), affines)


def _tally(votes: Tensor, log_weights: Tensor) -> Tensor:
    return (votes * log_weights.exp()[..., None]).sum(1)


def train_teacher(
    teacher: Teacher,
    training: Sequence[LabelledFace],
    aside: Sequence[LabelledFace],
    rooms: Sequence[Array],
    checkpoint: Path,
    steps: int,
) -> None:
    rng = np.random.default_rng(0)
    teacher.load_pretrained()
    shapes = np.array([face.points for face in training])
    # Turned heads and open mouths are rare in 300-W, so they are drawn more often.
    oddness = mean_distance_from(teacher.reference, shapes)

    def batch_loss() -> Tensor:
        chosen = rng.choice(len(training), 24, p=oddness / oddness.sum())
        samples = [_sample(training[index], teacher.reference, rooms, rng) for index in chosen]
        crops, truth = (torch.from_numpy(np.array(part)) for part in zip(*samples, strict=True))
        votes, log_weights = teacher(crops)
        scatter = ((votes - truth[:, None]).abs().sum(3) * log_weights.exp()).sum(1)
        distance: Tensor = (_tally(votes, log_weights) - truth).norm(dim=2)
        return distance.mean() + 0.15 * scatter.mean()

    def report() -> str:
        truth = np.array([face.points for face in aside])
        return (
            f"error {percent_of_eye_distance(teacher.locate(aside), truth, ibug.EYES).mean():.2f}%"
        )

    optimise(
        teacher, batch_loss, checkpoint, steps=steps, rate=2e-3, orthogonal=False, report=report
    )


def _sample(
    face: LabelledFace, reference: Array, rooms: Sequence[Array], rng: Generator
) -> tuple[Array, Array]:
    """A crop like those of the unlabelled faces, and its points in box sides."""
    if rng.random() < 0.5:
        face = face.mirrored()
    if rng.random() < 0.4:
        face = face.occluded(rooms, rng)
    if rng.random() < 0.2:
        face = _cropped_tight(face, rng)
    image, into = shrink(
        face.image, rng.uniform(14, 44) / float(eye_distance(face.points, ibug.EYES))
    )
    shape, image = transform_points(face.points, into), relight(image, rng)
    if rng.random() < 0.4:
        image = roughen(image, rng)
    noise = jitter(rng, 1, shift=0.035, scale=0.06, degrees=7)[0]
    noise[:2] += rng.normal(0, 0.04, (2, 2))
    affine = compose(noise, fit_similarity(reference, shape))
    points = transform_points(shape, invert(affine)).astype(np.float32)
    return cut_patch(image, affine, SIZE, EXTENT), points


def _cropped_tight(face: LabelledFace, rng: Generator) -> LabelledFace:
    """FairFace's pictures end near the chin and the ears."""
    margins = np.ptp(face.points, axis=0) * rng.uniform(-0.05, 0.25, (2, 2))
    left, top = np.maximum(face.points.min(0) - margins[0], 0).astype(int)
    right, bottom = (face.points.max(0) + margins[1]).astype(int)
    return LabelledFace(face.image[top:bottom, left:right], face.points - (left, top))
