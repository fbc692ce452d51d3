"""The network that proposes faces. It sees each level of a pyramid that halves at every step."""

from pathlib import Path

import cv2
import numpy as np
import onnx
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from edge_shape.runtime.detection.detector import STRIDE, USUAL_SIDE
from edge_shape.runtime.geometry import Array, box_around, invert, transform_points
from edge_shape.runtime.patches import cut_patch
from edge_shape.runtime.roi import Roi
from edge_shape.training.graph import Graph
from export.examples import FaceSampler, degrade
from export.faces import SIDE, SIZE
from export.layers import FAST_FLOAT, Convolution, Layers, as_array, as_tensor
from export.optimise import optimise
from export.painting import cover, ellipse, paint, texture
from export.pool import Example, Pool
from export.quantising import quantised
from export.scenes import CLEAR, UNCLEAR, UNKNOWN, LabelledScene, SceneGroups

_SIDES = 8.5, 36.0
"""The faces that one level must find. Most faces get a chance on two levels."""
_LEAST_PASTED = 9.5
_CROWDING = 0.7
"""Faces in a crowd are alike, so a crowd counts for this power of its size."""
_CROP, _BATCH, _REUSE = 112, 96, 6
_GRID = _CROP // STRIDE
_CELLS = np.indices((_GRID, _GRID)).reshape(2, -1).T[:, ::-1] * STRIDE + (STRIDE - 1) / 2
_MID_GREY, _CONTRAST = 128, 64


class DetectorNetwork(nn.Module):
    """For each cell of 8x8 pixels: a logit, the centre's offset in cells, and the log side."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = Layers(
            Convolution(3, 24, kernel=6, stride=4),
            Convolution(24, 32, stride=2),
            Convolution(32, 32),
        )
        # At half the resolution a wide view is cheap, and it takes that to know a head in profile.
        self.coarse = Layers(
            Convolution(32, 48, stride=2), Convolution(48, 48), Convolution(48, 32, kernel=1)
        )
        self.both = Layers(Convolution(32, 32))
        self.head = nn.Conv2d(32, 4, 1)
        nn.init.normal_(self.head.weight, std=0.01)
        self.head.state_dict()["bias"][0] = -3

    def forward(self, pictures: Tensor) -> Tensor:
        """BGR uint8 (batch, height, width, 3) to (batch, rows, columns, 4)."""
        fine = self.fine(
            pictures.permute(0, 3, 1, 2).to(FAST_FLOAT).sub_(_MID_GREY).div_(_CONTRAST)
        )
        maps = self.both(fine + functional.interpolate(self.coarse(fine), scale_factor=2))
        features = maps.permute(0, 2, 3, 1).float()
        return functional.linear(features, self.head.weight.flatten(1), self.head.bias)

    def add_to(self, graph: Graph, picture: str) -> str:
        """From uint8 (1, height, width, 3) to (1, rows, columns, 4)."""
        planes = graph.add("Transpose", picture, perm=[0, 3, 1, 2])
        scale = graph.constant(1 / _CONTRAST), graph.constant(_MID_GREY, np.uint8)
        fine = self.fine.add_to(graph, graph.add("DequantizeLinear", planes, *scale))
        coarse = self.coarse.add_to(graph, fine)
        doubled = graph.add("Resize", coarse, "", [1.0, 1, 2, 2], mode="nearest")
        maps = self.both.add_to(graph, graph.add("Add", fine, doubled))
        cells = graph.add("Conv", maps, *map(as_array, self.head.parameters()))
        return graph.add("Transpose", cells, perm=[0, 2, 3, 1])


def detector_file(network: DetectorNetwork, scenes: SceneGroups) -> onnx.ModelProto:
    """From `picture` to `cells`. Some of the scenes set the integers' ranges."""
    graph = Graph()
    picture = graph.input("picture", [1, "height", "width", 3], np.uint8)
    graph.name(network.add_to(graph, picture), "cells")
    images = [scene.image for _, group in scenes for scene in group[:: len(group) // 16 + 1]]
    feeds = ({"picture": cv2.resize(image, (320, 240))[None]} for image in images)
    model = graph.model({"cells": [1, "rows", "columns", 4]})
    return quantised(model, feeds)


def train_detector(
    network: DetectorNetwork,
    scenes: SceneGroups,
    faces: FaceSampler,
    folder: Path,
    *,
    steps: int,
    pasted_share: float,
) -> None:
    """`scenes` are groups with their shares. So many of the crops also get `faces` pasted in."""
    pool = Pool(_Crops(scenes, faces, pasted_share).example, _BATCH, _REUSE)
    mirror = as_tensor(np.array([1, -1, 1, 1, 1], np.float32))

    def batch_loss() -> Tensor:
        (pixels, wanted), half = pool.draw(), _BATCH // 2
        pixels[:half], wanted[:half] = pixels[:half].flip(2), wanted[:half].flip(2) * mirror
        answers, truth = network(pixels).flatten(1, 2), wanted.flatten(1, 2)
        logits, labels = answers[..., 0], truth[..., 0]
        pool.prioritise(logits.masked_fill(labels != 0, -99).amax(1).sigmoid().clamp(0.15, 0.5))
        is_face = (labels == 1).float()
        entropy = functional.binary_cross_entropy_with_logits(logits, is_face, reduction="none")
        focal = entropy * (logits.sigmoid() - is_face).abs() * (labels >= 0)
        misses = (answers[..., 1:] - truth[..., 1:4]).abs()
        box_loss: Tensor = ((misses.sum(2) + misses[..., 2]) * truth[..., 4]).sum()
        loss: Tensor = (focal.sum() + 0.3 * box_loss) / _BATCH
        return loss

    optimise(
        network, batch_loss, [pool], folder, steps=steps, rate=5e-3, head_rate=2e-3, decay=0.02
    )


class _Crops:
    def __init__(
        self,
        groups: SceneGroups,
        faces: FaceSampler,
        pasted_share: float,
    ) -> None:
        self._faces, self._pasted_share = faces, pasted_share
        self._groups = [[each for each in scenes if not each.is_held_out] for _, scenes in groups]
        self._shares = np.cumsum([share for share, _ in groups])
        self._peopled = [
            np.cumsum([len(_learnable(each)) ** _CROWDING for each in scenes])
            for scenes in self._groups
        ]

    def example(self, rng: Generator) -> Example:
        return self._render(*self._view(rng), rng)

    def _view(self, rng: Generator) -> tuple[LabelledScene, Array]:
        """A scene, and the affine that sends a crop's centred pixels into it."""
        kind, group = rng.random(), self._shares.searchsorted(rng.random() * self._shares[-1])
        peopled = self._peopled[group]
        if kind < 0.95 - 0.7 * self._pasted_share and peopled[-1]:
            scene = self._groups[group][peopled.searchsorted(rng.random() * peopled[-1], "right")]
            x, y, side, _ = rng.choice(_learnable(scene))
        else:
            scene = self._groups[group][rng.integers(len(self._groups[group]))]
            x, y = rng.uniform(0.15, 0.85, 2) * scene.image.shape[1::-1]
            side = 18 * np.exp(rng.uniform(0, 1.25) ** 2)
        scale = max(side / np.exp(rng.uniform(*np.log(_SIDES))), 0.8)
        centre = complex(x, y) + scale * _CROP * complex(*rng.uniform(-0.38, 0.38, 2))
        while scale > 2.4:  # OpenCV halves a picture far faster than it shrinks one otherwise.
            scene, centre, scale = scene.resized(0.5), centre / 2, scale / 2
        affine = Roi(centre, scale * _roll(rng, 0.13)).affine
        affine[0] *= np.exp(rng.normal(0, 0.05))
        return scene, affine

    def _render(self, scene: LabelledScene, affine: Array, rng: Generator) -> tuple[Array, Array]:
        crop, faces = cut_patch(scene.image, affine, _CROP, _CROP, True), scene.faces.copy()
        faces[:, :2] = transform_points(faces[:, :2], invert(affine)) + (_CROP - 1) / 2
        faces[:, 2] /= np.hypot(*affine[1])
        if rng.random() < self._pasted_share:
            # Without a piece of some other picture, a pasted edge alone would give a face away.
            for is_face in (False, False, True, True, True)[: rng.integers(4, 6)]:
                faces = self._paste(crop, faces, is_face, rng)
        return degrade(crop, rng, rough_share=0.25), _targets(faces)

    def _paste(self, crop: Array, faces: Array, is_face: bool, rng: Generator) -> Array:
        face = self._faces.draw(rng)
        image, roi = face["image"], Roi.from_box(*box_around(face["points"]))
        reach = min(rng.uniform(0.7, 1.2), 0.1 + np.ptp(face["bounds"][::2]) / 2 / SIDE)
        side, x_axis = _LEAST_PASTED * (_SIDES[1] / _LEAST_PASTED) ** rng.random(), _roll(rng, 0.15)
        if is_face and reach < 0.8 and rng.random() < 0.4:
            image, reach = self._faces.on_head(face, rng), rng.uniform(0.9, 1.15)
        if is_face and side > 14 and rng.random() < 0.16:
            image = image.copy()
            cover(image, face, self._faces.backdrops, rng)
        elif not is_face and rng.random() < 0.5:
            image = texture(self._faces.backdrops, SIZE, rng)
        elif not is_face:
            # Skin is no face by itself: this is a cheek or an ear, upside down.
            roi, x_axis = Roi(roi.centre + SIDE * complex(*rng.normal(0, 0.25, 2)), 0.4 * SIDE), -1
        half = int(side * reach) + 1
        left, top = rng.integers(_CROP - 2 * half + 1, size=2)
        roi = Roi(roi.centre, roi.x_axis * x_axis)
        piece = cut_patch(image, roi, 2 * half, 2 * half / side, colour=True)
        if side > 14 and rng.random() < 0.035:
            cv2.convertScaleAbs(crop, crop, 0.5, rng.uniform(100, 180))
            piece = cv2.convertScaleAbs(piece, None, rng.uniform(0.15, 0.4), rng.uniform(0, 30))
        elif side > 14 and rng.random() < 0.03:
            piece = cv2.convertScaleAbs(piece, None, rng.uniform(1.5, 2.6))
        place = crop[top : top + 2 * half, left : left + 2 * half]
        if rng.random() < 0.5:
            blend = place.copy()
            paint(blend, ellipse(np.full(2, half - 0.5), half * rng.uniform(0.8, 1, 2)), piece, 1)
            piece = blend
        place[:] = piece
        centre = np.array([left, top]) + half - 0.5
        gaps = (np.abs(faces[:, :2] - centre).max(1) - half) / faces[:, 2]
        faces[gaps < 0.25, 3] = UNKNOWN
        faces = faces[gaps > -0.3]
        return np.vstack([faces, (*centre, side, CLEAR)]) if is_face else faces


def _learnable(scene: LabelledScene) -> Array:
    sides, kinds = scene.faces[:, 2:].T
    faces: Array = scene.faces[(kinds == CLEAR) & (sides > _SIDES[0])]
    return faces


def _roll(rng: Generator, wide_share: float) -> complex:
    degrees = rng.uniform(-70, 70) if rng.random() < wide_share else rng.normal(0, 8)
    return complex(np.exp(1j * np.radians(degrees)))


def _targets(faces: Array) -> Array:
    """For each cell: its label (1 a face, 0 none, -1 either), its box, and that box's weight."""
    targets = np.zeros((len(_CELLS), 5), np.float32)
    outside = np.abs(faces[:, :2] - _CROP / 2).max(1) - _CROP / 2
    is_in_range = (faces[:, 2] < 1.6 * _SIDES[1]) | (faces[:, 3] == UNKNOWN)
    faces = faces[(outside < np.maximum(12, faces[:, 2] / 2)) & is_in_range]
    if len(faces):
        offsets = faces[:, :2] - _CELLS[:, None]
        distances = np.maximum(np.abs(offsets[..., 0]), np.abs(offsets[..., 1]))
        targets[(distances < np.maximum(0.5 * faces[:, 2], 8)).any(1), 0] = -1
        nearest, cells = distances.argmin(1), np.arange(len(_CELLS))
        (sides, kinds), distances = faces[nearest, 2:].T, distances[cells, nearest]
        is_wanted = ((kinds == CLEAR) & (sides > 0.95 * _SIDES[0])) | (
            (kinds == UNCLEAR) & (sides > 18)
        )
        targets[is_wanted & (sides < 1.05 * _SIDES[1]) & (distances < 5), 0] = 1
        targets[:, 1:3], targets[:, 3] = (
            offsets[cells, nearest] / STRIDE,
            np.log(sides / USUAL_SIDE),
        )
        # A cell that may fire must also know where the face is.
        is_near = (sides > 6) & (kinds != UNKNOWN) & (distances < np.maximum(0.5 * sides, 10))
        targets[:, 4] = np.where(targets[:, 0] == 1, 1, 0.1 * is_near)
    return targets.reshape(_GRID, _GRID, 5)
