"""The patches that the networks train on, cut as the runtime cuts them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from edge_shape.runtime.expression import PARTS, measure
from edge_shape.runtime.geometry import Array, box_around, compose, invert, transform_points
from edge_shape.runtime.model import MIRRORED_AXES
from edge_shape.runtime.patches import cut_patch
from edge_shape.runtime.roi import Roi, RoiFit
from edge_shape.runtime.signals import MIRRORED_SIGNALS
from edge_shape.shapes import ibug
from edge_shape.training.augmentation import recolour, relight, roughen, shrink, surroundings
from export.faces import SIDE, SIZE
from export.painting import cover, ellipse, paint, texture

TARGET = np.dtype(
    [
        ("points", np.float32, (ibug.POINT_COUNT, 2)),
        ("axes", np.float32, (3, 2)),
        ("signals", np.float32, len(PARTS)),
        ("visible", np.float32, len(PARTS)),
        ("is_face", np.float32),
    ]
)
"""Lengths are in the patch's own box sides. What is not known is NaN."""
Example = tuple[Array, Array]
"""A BGR patch and its target."""
_HARSH_SHARE, _SMALLEST_IN_HARSH_LIGHT = 0.07, 18
_PARTS = np.array([np.resize(part, 12) for part in PARTS])


class Jitter(NamedTuple):
    """How far off a share of the patches are: standard deviations of place, log size and roll."""

    share: float
    shift: float
    scale: float
    degrees: float
    from_box: bool = False
    """Start from the upright box round the points, which on a turned head is far from its ROI."""

    def of(self, roi: Roi, rng: Generator) -> Array:
        """A random affine near an ROI's."""
        x, y, log_size, roll = rng.normal(0, (self.shift, self.shift, self.scale, self.degrees))
        affine = Roi(complex(x, y), np.exp(complex(log_size, np.radians(roll)))).affine
        affine[:2] += rng.normal(0, 0.025, (2, 2))
        return compose(affine, roi.affine)


@dataclass(frozen=True, kw_only=True)
class Window:
    """What a network reads: `size` pixels over `extent` box sides, of a face that is a bit off."""

    size: int
    extent: float
    jitters: Sequence[Jitter]
    sides: tuple[float, float] = 9.5, 56
    """The faces are really shrunk, to a box of between so many pixels."""
    rough_share: float = 0.5

    def jitter(self, rng: Generator) -> Jitter:
        pick = rng.random()
        return next((it for it in self.jitters if (pick := pick - it.share) < 0), self.jitters[-1])

    def film(self, image: Array, affine: Array, rng: Generator, is_backlit: bool = False) -> Array:
        """The patch at an affine, through some camera, with a spare pixel for `Pool` to shift."""
        region, corner = surroundings(image, affine, 0.66 * self.extent)
        # In harsh light, nothing at all would be left of the smallest faces.
        is_harsh = not is_backlit and rng.random() < _HARSH_SHARE
        least = max(self.sides[0], _SMALLEST_IN_HARSH_LIGHT * (is_backlit or is_harsh))
        side = least * (self.sides[1] / least) ** rng.random()
        region, into = shrink(region, side / np.hypot(*affine[0]))
        region = degrade(region, rng, self.rough_share * (1 - 0.6 * is_backlit), is_harsh)
        affine = compose(affine - ((0, 0), (0, 0), corner), into)
        return cut_patch(region, affine, self.size + 1, self.extent * (1 + 1 / self.size), True)


def degrade(
    image: Array, rng: Generator, rough_share: float, is_harsh: bool | None = None
) -> Array:
    """Other colours and light, and maybe a cheap camera. Harsh light is too much or too little."""
    image = recolour(image, rng)
    if rng.random() < _HARSH_SHARE if is_harsh is None else is_harsh:
        dim = rng.uniform(0.15, 0.5), 100 * rng.random() ** 3
        gain, offset = dim if rng.random() < 0.55 else (rng.uniform(1.3, 2.5), 0)
        image = cv2.convertScaleAbs(image, None, gain, offset)
    elif rng.random() < 0.45:
        image = relight(image, rng)
    return roughen(image, rng) if rng.random() < rough_share else image


def no_shape(is_face: bool) -> Array:
    target = np.full(TARGET.itemsize // 4, np.nan, np.float32).view(TARGET)[0]
    target["is_face"] = is_face
    return np.asarray(target)


class FaceSampler:
    """Draws faces from several groups, each with its share, and stages them.

    `backdrops` are pictures with no face, and `heads` records whose photos reach their edges.
    """

    def __init__(
        self,
        groups: Sequence[tuple[float, Array]],
        reference: Array,
        backdrops: Sequence[Array],
        heads: Array,
        held_out: bool = False,
    ) -> None:
        self.reference, self.backdrops, self._heads = reference, backdrops, heads
        self._faces, weights = [], []
        for share, faces in groups:
            rows = np.flatnonzero((faces["is_held_out"] == held_out) & ~np.isnan(faces["yaw"]))
            self._faces += [(faces, row) for row in rows.tolist()]
            # A blurred photo teaches less about where a point is.
            sharpness = np.minimum(faces["side"][rows], SIDE)
            weights.append(share * sharpness / (sharpness.sum() or 1))
        self._shares = np.concatenate(weights, dtype=float).cumsum()
        self._fit = RoiFit(reference)

    def draw(self, rng: Generator) -> Array:
        faces, row = self._faces[self._shares.searchsorted(rng.random() * self._shares[-1])]
        face: Array = faces[row]
        return face

    def roi_of(self, face: Array) -> Roi:
        return self._fit(face["points"].copy())

    def staged(
        self, face: Array, rng: Generator, is_bare: bool = False
    ) -> tuple[Array, Array, bool]:
        """Its picture, maybe covered or backlit; which parts are visible; and if it is backlit."""
        image, visible = face["image"].copy(), np.ones(len(_PARTS))
        left, top, right, bottom = face["bounds"].tolist()
        is_tight = max(right - left, bottom - top) < 1.7 * SIDE
        is_backlit = rng.random() < 0.04
        if is_backlit or rng.random() < (0.5 if is_tight else 0.05):
            image = self._on_backdrop(image, face, is_tight, is_backlit, rng)
        if rng.random() < 0.13 and not is_bare:
            x, y = face["points"].clip(0, SIZE - 1).round().astype(int).T
            hidden = cover(image, face, self.backdrops, rng)[y, x][_PARTS].mean(1)
            visible = (1.2 - 2 * hidden).clip(0, 1)
        return image, visible, is_backlit

    def example(self, window: Window, rng: Generator) -> Example:
        face = self.draw(rng)
        image, visible, is_backlit = self.staged(face, rng)
        jitter = window.jitter(rng)
        start = Roi.from_box(*box_around(face["points"])) if jitter.from_box else self.roi_of(face)
        affine = jitter.of(start, rng)
        back, target = invert(affine), np.empty((), TARGET)
        target["points"] = transform_points(face["points"], back)
        target["axes"], target["is_face"] = face["axes"] @ back[:2], 1
        target["signals"], target["visible"] = (
            measure(face["points"], face["axes"].tolist()),
            visible,
        )
        target["signals"][1] = face["smile"]
        return window.film(image, affine, rng, is_backlit), target

    def _on_backdrop(
        self, image: Array, face: Array, is_tight: bool, is_backlit: bool, rng: Generator
    ) -> Array:
        """A tight photo's edges would give its face's place away, so they are made to vary."""
        if is_tight and rng.random() < 0.5:
            backdrop: Array = self._heads[rng.integers(len(self._heads))]["image"].copy()
        else:
            backdrop = texture(self.backdrops, SIZE, rng)
        if is_backlit:
            backdrop = cv2.convertScaleAbs(
                backdrop, None, rng.uniform(0.2, 0.7), rng.uniform(90, 200)
            )
            image = cv2.convertScaleAbs(image, None, rng.uniform(0.12, 0.45), rng.uniform(0, 35))
        # Not from the points, or the seam would tell where the jaw is.
        reach = SIDE * (
            rng.uniform(0.6, 0.8, (2, 2)) if is_tight else rng.uniform(0.7, 1.1, (2, 2))
        )
        low, high = SIZE / 2 - reach[0] - (0, 0.1 * SIDE), SIZE / 2 + reach[1]
        if rng.random() < 0.45:
            outline = ellipse((low + high) / 2, 0.58 * (high - low))
        else:
            outline = np.array([low, (high[0], low[1]), high, (low[0], high[1])])
        paint(backdrop, outline, image, rng.choice([0.4, 1.0, 2.5]))
        return backdrop


class Pool:
    """Recent examples, each drawn about `reuse` times, as making one costs more than learning it.

    With `prioritise`, those with a high loss are drawn more often and kept for longer.
    """

    def __init__(
        self,
        make: Callable[[Generator], Example],
        window: Window,
        capacity: int,
        rng: Generator,
        reuse: int,
    ) -> None:
        self._make, self._window, self._rng, self._reuse = make, window, rng, reuse
        self._patches = np.empty((capacity, window.size + 1, window.size + 1, 3), np.uint8)
        self._targets, self._priorities = np.empty(capacity, TARGET), np.ones(capacity)
        self._filled, self._drawn = 0, np.empty(0, int)
        self._is_prioritised = False

    def draw(self, count: int) -> tuple[Array, Array]:
        """Patches (count, size, size, 3) and targets, shifted at random, and half mirrored."""
        rng = self._rng
        # At first there are few, so more are made.
        self._refresh(count if self._filled < 20 * count else count // self._reuse + 1)
        rows = rng.integers(self._filled, size=(count, 4 if self._is_prioritised else 1))
        noise = rng.exponential(size=rows.shape)
        self._drawn = rows[np.arange(count), (self._priorities[rows] / noise).argmax(1)]
        return self._cut(self._drawn)

    def all(self) -> tuple[Array, Array]:
        """As `draw`, with each example once."""
        self._refresh(len(self._targets) - self._filled)
        return self._cut(np.arange(self._filled))

    def _cut(self, rows: Array) -> tuple[Array, Array]:
        count, size = len(rows), self._window.size
        shifts = self._rng.integers(2, size=(count, 2))
        windows = sliding_window_view(self._patches, (size, size, 3), (1, 2, 3))
        patches = np.ascontiguousarray(windows[rows, shifts[:, 1], shifts[:, 0], 0])
        targets = self._targets[rows]
        targets["points"] -= (shifts[:, None] - 0.5) * self._window.extent / size
        rows_of_pixels = patches[: count // 2].reshape(-1, size, 3)
        cv2.flip(rows_of_pixels, 1, rows_of_pixels)
        mirror(targets[: count // 2])
        return patches, targets

    def prioritise(self, priorities: Array) -> None:
        """Those of the examples last drawn, from 0 to 1."""
        self._priorities[self._drawn], self._is_prioritised = priorities, True

    def _refresh(self, count: int) -> None:
        for _ in range(count):
            if self._filled < len(self._targets):
                row, self._filled = self._filled, self._filled + 1
            else:
                rows = self._rng.integers(self._filled, size=3)
                row = rows[self._priorities[rows].argmin()]
            self._patches[row], self._targets[row] = self._make(self._rng)
            self._priorities[row] = 1


def mirror(targets: Array) -> None:
    """In place."""
    targets["points"] = targets["points"][:, ibug.MIRROR] * (-1, 1)
    targets["axes"] *= MIRRORED_AXES
    for name in ("signals", "visible"):
        targets[name] = targets[name][:, MIRRORED_SIGNALS]
