"""The network that proposes faces. It sees each level of a pyramid that halves at every step."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from edge_shape.runtime.detection.detector import STRIDE, USUAL_SIDE
from edge_shape.runtime.geometry import Array, box_around, invert, similarity, transform_points
from edge_shape.runtime.patches import cut_patch
from edge_shape.training.augmentation import relight, roughen
from export.faces import LabelledFace
from export.layers import Convolution
from export.optimise import half_precision, optimise
from export.scenes import Scene

_SIDES = 9.0, 36.0
"""The faces that one level must find. Most faces get a chance on two levels."""
_CROP = 112
_CELLS = np.stack(np.meshgrid(*[np.arange(0, _CROP, STRIDE) + (STRIDE - 1) / 2] * 2), -1).reshape(
    -1, 2
)


class Proposer(nn.Module):
    """For each cell of 8x8 pixels: a logit, the centre's offset in cells, and the log side."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            Convolution(1, 32, kernel=6, stride=4),
            Convolution(32, 32, stride=2),
            Convolution(32, 32),
        )
        # At half the resolution a wide view is cheap, and it takes that to know a head in profile.
        self.coarse = nn.Sequential(
            Convolution(32, 64, stride=2), Convolution(64, 64), Convolution(64, 32, kernel=1)
        )
        self.both = nn.Sequential(Convolution(32, 32), Convolution(32, 32, kernel=1))
        self.head = nn.Conv2d(32, 4, 1)
        nn.init.normal_(self.head.weight, std=0.01)
        self.head.state_dict()["bias"][0] = -4

    def forward(self, pictures: Tensor) -> Tensor:
        """Grey uint8 (batch, height, width) to (batch, 4, rows, columns)."""
        with half_precision():
            fine = self.fine(pictures[..., None].permute(0, 3, 1, 2).float() - 128)
            maps = self.both(fine + functional.interpolate(self.coarse(fine), scale_factor=2))
        answers: Tensor = self.head(maps.float())
        return answers


@dataclass(frozen=True)
class View:
    """The part of a scene that one crop shows: `placement` sends its centred pixels there."""

    image: Array
    squares: Array
    clear: Array
    affine: Array


class Cutout(NamedTuple):
    """A piece of another picture, pasted over a crop to show a face with no body under it."""

    image: Array
    square: Array
    is_face: bool


def train_proposer(
    proposer: Proposer,
    scenes: Sequence[Scene],
    portraits: Sequence[LabelledFace],
    checkpoint: Path,
    steps: int,
) -> None:
    rng = np.random.default_rng(0)
    whole = [(scene.image, scene.squares, scene.clear) for scene in scenes]
    # Faces in a crowd are alike, so a crowd is drawn less often than its size would have it.
    faces = [
        (index, square)
        for index, (_, squares, clear) in enumerate(whole)
        for square in squares[clear & (squares[:, 2] > 9)]
        for _ in range(1 + 12 // (2 + clear.sum()))
    ]
    rooms = [scene.image for scene in scenes if not len(scene.boxes)]
    mistakes: list[View] = []

    def draw_view() -> View:
        kind = rng.random()
        if kind < 0.52:
            index, square = faces[rng.integers(len(faces))]
            return View(*whole[index], _affine_on(square, rng))
        if kind < 0.72 and mistakes:
            return mistakes[-1 - rng.integers(min(len(mistakes), 8000))]
        image, squares, clear = whole[rng.integers(len(whole))]
        square = np.array(
            [*rng.uniform(0, image.shape[::-1]), 14 * np.exp(rng.uniform(0, 1.3) ** 2)]
        )
        return View(image, squares, clear, _affine_on(square, rng))

    def draw_cutouts() -> list[Cutout]:
        if rng.random() < 0.6:
            return []
        # Without the piece of a room, a pasted edge alone would give a face away.
        room = rooms[rng.integers(len(rooms))]
        anywhere = np.array([*rng.uniform(0.2, 0.8, 2) * room.shape[::-1], rng.uniform(20, 60)])
        chosen = [portraits[index] for index in rng.integers(len(portraits), size=2)]
        return [Cutout(room, anywhere, is_face=False), *map(_cutout_of, chosen)]

    def batch_loss() -> Tensor:
        views = [draw_view() for _ in range(24)]
        samples = zip(*(_render(view, draw_cutouts(), rng) for view in views), strict=True)
        crops, labels, targets = (torch.from_numpy(np.array(part)) for part in samples)
        answers = proposer(crops).permute(0, 2, 3, 1).flatten(1, 2)
        logits, is_face = answers[..., 0], labels == 1
        mistakes.append(views[int(logits.masked_fill(labels != 0, -99).amax(1).argmax())])
        entropy = functional.binary_cross_entropy_with_logits(
            logits, is_face.float(), reduction="none"
        )
        focus = (logits.sigmoid() - is_face.float()).abs()
        misaffine = (answers[..., 1:] - targets[..., :3]).abs() @ torch.tensor([1, 1, 2.0])
        box_loss: Tensor = (misaffine * targets[..., 3]).sum()
        return ((entropy * focus)[labels >= 0].sum() + 0.3 * box_loss) / 100

    optimise(proposer, batch_loss, checkpoint, steps=steps, rate=4e-3, decay=0.02)


def _affine_on(square: Array, rng: Generator) -> Array:
    """A crop, maybe mirrored, with this face somewhere in it at a size that a level must find."""
    side = np.exp(rng.uniform(*np.log(_SIDES)))
    scale = max(square[2] / side, 0.8)
    turn = np.array(scale * np.exp(1j * np.radians(rng.normal(0, 8))))
    centre = (square[:2] + scale * rng.uniform(-0.42, 0.42, 2) * _CROP) @ (1, 1j)
    affine = similarity(turn, centre)
    affine[0] *= rng.choice([-1, 1]) * np.exp(rng.normal(0, 0.05))
    return affine


def _cutout_of(face: LabelledFace) -> Cutout:
    x, y, width, height = box_around(face.points)
    square = np.array([x + width / 2, y + height / 2, np.sqrt(width * height)])
    return Cutout(face.image, square, is_face=True)


def _paste(crop: Array, cutout: Cutout, rng: Generator) -> tuple[Array, float, float]:
    """Returns the centre and side of its square in the crop, and how far round that it reaches."""
    side = _SIDES[0] * (_SIDES[1] / _SIDES[0]) ** rng.random() ** 1.4
    reach = int(side * rng.uniform(0.8, 1.25))
    left, top = rng.integers(_CROP - 2 * reach + 1, size=2)
    turn = cutout.square[2] * np.exp(1j * np.radians(rng.normal(0, 13)))
    affine = similarity(turn, cutout.square[:2] @ (1, 1j))
    affine[0] *= rng.choice([-1, 1])
    piece = cut_patch(cutout.image, affine, 2 * reach, 2 * reach / side)
    crop[top : top + 2 * reach, left : left + 2 * reach] = piece
    return np.array([left, top]) + reach - 0.5, side, reach


def _render(view: View, cutouts: Sequence[Cutout], rng: Generator) -> tuple[Array, Array, Array]:
    """A crop, each cell's label (1 a face, 0 none, -1 either) and its box with a weight."""
    crop, clear = cut_patch(view.image, view.affine, _CROP, _CROP), view.clear
    centres = transform_points(view.squares[:, :2], invert(view.affine)) + (_CROP - 1) / 2
    sides = view.squares[:, 2] / np.sqrt(abs(np.linalg.det(view.affine[:2])))
    for cutout in cutouts:
        centre, side, reach = _paste(crop, cutout, rng)
        gaps = np.abs(centres - centre).max(1) - reach
        kept = gaps > -0.3 * sides
        centres, sides, clear = centres[kept], sides[kept], (clear & (gaps > 0.25 * sides))[kept]
        if cutout.is_face:
            centres = np.vstack([centres, centre])
            sides, clear = np.append(sides, side), np.append(clear, True)
    if rng.random() < 0.6:
        crop = relight(crop, rng)
    if rng.random() < 0.25:
        crop = roughen(crop, rng)
    elif rng.random() < 0.2:
        crop = cv2.convertScaleAbs(crop, None, rng.uniform(0.3, 0.8), rng.uniform(0, 50))
    labels = np.zeros(len(_CELLS), int)
    targets = np.zeros((len(_CELLS), 4), np.float32)
    shown = (np.abs(centres - _CROP / 2).max(1) < _CROP / 2 + 12) & (sides < 1.6 * _SIDES[1])
    if shown.any():
        centres, sides, clear = centres[shown], sides[shown], clear[shown]
        offsets = centres - _CELLS[:, None]
        distances = np.maximum(np.abs(offsets[..., 0]), np.abs(offsets[..., 1]))
        labels[(distances < np.maximum(0.5 * sides, 8)).any(1)] = -1
        nearest, cells = distances.argmin(1), np.arange(len(_CELLS))
        wanted = clear & (sides > 0.95 * _SIDES[0]) & (sides < 1.05 * _SIDES[1])
        labels[wanted[nearest] & (distances[cells, nearest] < 5)] = 1
        targets[:, :2] = offsets[cells, nearest] / STRIDE
        targets[:, 2] = np.log(sides[nearest] / USUAL_SIDE)
        # A cell that may fire must also know where the face is.
        is_near = (sides[nearest] > 6) & (
            distances[cells, nearest] < np.maximum(0.5 * sides[nearest], 10)
        )
        targets[:, 3] = np.where(labels == 1, 1, 0.1 * is_near)
    return crop, labels, targets
