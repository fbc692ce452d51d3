"""The patches that the networks train on, cut as the runtime cuts them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge_shape.runtime.expression import PARTS, measure
from edge_shape.runtime.geometry import Array, box_around, compose, invert, transform_points
from edge_shape.runtime.patches import cut_patch
from edge_shape.runtime.roi import Roi, RoiFit
from edge_shape.training.augmentation import recolour, relight, roughen, shrink, surroundings
from export.faces import SIDE, SIZE
from export.painting import cover, ellipse, paint, texture
from export.pool import Example
from export.targets import TARGET, flat

_HARSH_SHARE, _BACKLIT_SHARE, _COVERED_SHARE = 0.07, 0.035, 0.13
_SMALLEST_IN_HARSH_LIGHT = 17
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
    hardship: float = 1
    """Multiplies the shares of faces that are covered, backlit, or in harsh light."""

    def jitter(self, rng: Generator) -> Jitter:
        pick = rng.random()
        return next((it for it in self.jitters if (pick := pick - it.share) < 0), self.jitters[-1])

    def film(self, image: Array, affine: Array, rng: Generator, is_backlit: bool = False) -> Array:
        """The patch at an affine, through some camera, with a spare pixel to be shifted by."""
        region, corner = surroundings(image, affine, 0.66 * self.extent)
        # In harsh light, nothing at all would be left of the smallest faces.
        is_harsh = not is_backlit and rng.random() < _HARSH_SHARE * self.hardship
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
    if rng.random() < 2 * _HARSH_SHARE if is_harsh is None else is_harsh:
        dim = 0.15 * 3.3 ** rng.random(), 100 * rng.random() ** 4
        gain, offset = dim if rng.random() < 0.55 else (rng.uniform(1.5, 2.8), 0)
        image = cv2.convertScaleAbs(image, None, gain, offset)
    elif rng.random() < 0.45:
        image = relight(image, rng)
    return roughen(image, rng) if rng.random() < rough_share else image


def _rarity(points: Array) -> Array:
    """Shut eyes and wide mouths count for more, or a network would draw every face at rest."""
    lids, corners, lips, height = (
        np.linalg.norm(points[:, first] - points[:, second], axis=2).mean(1)
        for first, second in (
            ([37, 38, 43, 44], [41, 40, 47, 46]),
            ([36, 42], [39, 45]),
            ([62], [66]),
            ([27], [8]),
        )
    )
    rarity: Array = np.interp(lids / corners, (0.15, 0.22), (3, 1))
    rarity *= np.interp(lips / height, (0.09, 0.14), (1, 2))
    return rarity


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
            worth = np.minimum(faces["side"][rows], SIDE) * _rarity(faces["points"][rows])
            weights.append(share * worth / (worth.sum() or 1))
        self._shares = np.concatenate(weights, dtype=float).cumsum()
        self._fit = RoiFit(reference)

    def draw(self, rng: Generator) -> Array:
        faces, row = self._faces[self._shares.searchsorted(rng.random() * self._shares[-1])]
        face: Array = faces[row]
        return face

    def roi_of(self, face: Array) -> Roi:
        return self._fit(face["points"].copy())

    def staged(
        self, face: Array, rng: Generator, hardship: float = 1, is_bare: bool = False
    ) -> tuple[Array, Array, bool]:
        """Its picture, maybe covered or backlit; which parts are visible; and if it is backlit."""
        image, visible = face["image"].copy(), np.ones(len(_PARTS))
        left, top, right, bottom = face["bounds"].tolist()
        is_tight = max(right - left, bottom - top) < 1.7 * SIDE
        is_backlit = rng.random() < _BACKLIT_SHARE * hardship
        if is_backlit or rng.random() < (0.5 if is_tight else 0.05):
            image = self._on_backdrop(image, is_tight, is_backlit, rng)
        if rng.random() < _COVERED_SHARE * hardship and not is_bare:
            x, y = face["points"].clip(0, SIZE - 1).round().astype(int).T
            hidden = cover(image, face, self.backdrops, rng)[y, x][_PARTS].mean(1)
            visible = (1.2 - 2 * hidden).clip(0, 1)
        return image, visible, is_backlit

    def example(self, window: Window, rng: Generator) -> Example:
        face = self.draw(rng)
        image, visible, is_backlit = self.staged(face, rng, window.hardship)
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
        return window.film(image, affine, rng, is_backlit), flat(target)

    def on_head(self, face: Array, rng: Generator) -> Array:
        """A tight photo's picture, with another person's hair and shoulders."""
        return _inset(self._head(rng), face["image"], (0.5, 0.65), rng)

    def _on_backdrop(self, image: Array, is_tight: bool, is_backlit: bool, rng: Generator) -> Array:
        """A tight photo's edges would give its face's place away, so they are made to vary."""
        if is_tight and rng.random() < 0.5:
            backdrop = self._head(rng)
        else:
            backdrop = texture(self.backdrops, SIZE, rng)
        if is_backlit:
            backdrop = cv2.convertScaleAbs(
                backdrop, None, rng.uniform(0.2, 0.7), rng.uniform(90, 200)
            )
            image = cv2.convertScaleAbs(image, None, rng.uniform(0.12, 0.45), rng.uniform(0, 35))
        return _inset(backdrop, image, (0.6, 0.8) if is_tight else (0.7, 1.1), rng)

    def _head(self, rng: Generator) -> Array:
        image: Array = self._heads[rng.integers(len(self._heads))]["image"].copy()
        return image


def _inset(backdrop: Array, image: Array, reaches: tuple[float, float], rng: Generator) -> Array:
    """In place. The seam does not follow the points, or it would tell where the jaw is."""
    reach = SIDE * rng.uniform(*reaches, (2, 2))
    low, high = SIZE / 2 - reach[0] - (0, 0.1 * SIDE), SIZE / 2 + reach[1]
    if rng.random() < 0.45:
        outline = ellipse((low + high) / 2, 0.58 * (high - low))
    else:
        outline = np.array([low, (high[0], low[1]), high, (low[0], high[1])])
    paint(backdrop, outline, image, rng.choice([0.4, 1.0, 2.5]))
    return backdrop
