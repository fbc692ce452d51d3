"""Faces as the paper prepares them: a crop 2.2 face sizes wide, at 250 pixels (section 4.2)."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from edge_shape.datasets.parallel import Progress, no_progress
from edge_shape.datasets.sample import Sample
from edge_shape.errors import InputError
from edge_shape.evaluation import protocol
from edge_shape.manifolds.recipe import checked_eyes
from edge_shape.manifolds.viola_jones import ViolaJones
from edge_shape.manifolds.windows import PATCH_EXTENT
from edge_shape.runtime.geometry import Array, box_affine, fit_similarity, invert, transform_points
from edge_shape.runtime.patches import cut_patch, to_grey
from edge_shape.shapes.completion import completed
from edge_shape.training.examples import group_numbers
from edge_shape.training.normaliser import anchor_points
from edge_shape.training.scheme import Scheme

CROP_SIZE = 250
LEAST_FACES = 20

# In the mean face's box, from just below the nose to just above the chin.
_COVER = np.array([[-0.27, 0.03], [0.27, 0.03], [0.27, 0.34], [-0.27, 0.34]])
_COVER_GREYS = 40, 216

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Faces:
    crops: Array
    """(count, 250, 250) uint8."""
    points: Array
    """(count, n, 2) in box sides from the box's centre. Missing points have been filled in."""
    known: Array
    """(count, n): which points were labelled."""
    groups: Array
    scheme: Scheme

    @classmethod
    def cut(
        cls,
        samples: Sequence[Sample],
        scheme: Scheme,
        detector: ViolaJones | None = None,
        progress: Progress = no_progress,
    ) -> Self:
        """Each face round the detector's box, or else its own, perturbed as `evaluate` does."""
        measured = protocol.Scheme(checked_eyes(scheme, len(samples)), scheme.reference)
        crops, shapes, kept = [], [], []
        for index, case in enumerate(protocol.cases(samples, None, scheme=measured)):
            progress("Reading pictures", index, len(samples))
            grey = to_grey(case.image)
            if box := detector.box_at(grey, case.box) if detector else case.box:
                affine = box_affine(np.array(box))
                crops.append(cut_patch(grey, affine, CROP_SIZE, PATCH_EXTENT))
                shapes.append(transform_points(case.truth, invert(affine)))
                kept.append(samples[index])
        if missed := len(samples) - len(kept):
            logger.warning("Viola-Jones missed %d of %d faces: left out", missed, len(samples))
        if len(kept) < LEAST_FACES:
            raise InputError(f"the experiments need {LEAST_FACES} faces, and have {len(kept)}")
        points, groups = np.array(shapes), group_numbers(kept)
        return cls(np.array(crops), completed(points), ~np.isnan(points[..., 0]), groups, scheme)

    def __len__(self) -> int:
        return len(self.crops)

    def __getitem__(self, rows: Array) -> Self:
        names = "crops", "points", "known", "groups"
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    @property
    def eyes(self) -> Array:
        """(count, 2, 2): the centres of the eyes."""
        return anchor_points(self.points, self.scheme.eyes)

    @property
    def eye_distances(self) -> Array:
        """(count,) in box sides."""
        distances: Array = np.linalg.norm(np.diff(self.eyes, axis=1)[:, 0], axis=1)
        return distances

    def shrunk(self, size: int) -> Array:
        """The crops at (count, size, size)."""
        if size == CROP_SIZE:
            return self.crops
        return np.array(
            [cv2.resize(c, (size, size), interpolation=cv2.INTER_AREA) for c in self.crops]
        )

    def with_covered_mouths(self) -> Self:
        """The faces with a flat rectangle, of a random grey, over each mouth."""
        corners = transform_points(_COVER, fit_similarity(self.scheme.reference, self.points))
        corners = np.round((corners / PATCH_EXTENT + 0.5) * CROP_SIZE - 0.5).astype(np.int32)
        greys = np.random.default_rng(0).integers(*_COVER_GREYS, len(self)).tolist()
        crops = self.crops.copy()
        for crop, polygon, grey in zip(crops, corners, greys, strict=True):
            cv2.fillConvexPoly(crop, polygon, grey)
        return replace(self, crops=crops)

    def errors(self, found: Array) -> Array:
        """(count, n): how far each found point is from its label, in true eye distances."""
        distances = np.linalg.norm(found - self.points, axis=-1) / self.eye_distances[:, None]
        return np.where(self.known, distances, np.nan).astype(np.float32)


def under_cover(reference: Array) -> Array:
    """(n,): which points of the mean face `with_covered_mouths` hides."""
    inside: Array = ((reference >= _COVER.min(0)) & (reference <= _COVER.max(0))).all(1)
    return inside
