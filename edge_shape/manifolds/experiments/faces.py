"""Faces as the paper prepares them, and the sizes at which it tests them (section 4.2)."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np

from edge_shape.datasets.parallel import Progress, no_progress
from edge_shape.datasets.sample import Sample
from edge_shape.errors import ConfigError, InputError
from edge_shape.evaluation import protocol
from edge_shape.evaluation.scores import Scores
from edge_shape.manifolds.methods.features import PATCH_EXTENT, patch_size_for
from edge_shape.manifolds.methods.recipe import checked_eyes
from edge_shape.runtime.face import Box
from edge_shape.runtime.geometry import (
    Array,
    box_affine,
    fit_similarity,
    invert,
    iou,
    transform_points,
)
from edge_shape.runtime.patches import cut_patch
from edge_shape.runtime.picture import to_grey
from edge_shape.shapes.alignment import completed
from edge_shape.training.normaliser import anchor_points
from edge_shape.training.scheme import Scheme
from edge_shape.training.selection import group_numbers

CROP_SIZE = 250
LEAST_FACES = 20

_FULL_EYE_DISTANCE = 42
_CASCADE = "haarcascade_frontalface_alt2.xml"
_LEAST_IOU = 0.3
# In the mean face's box, from just below the nose to just above the chin.
_COVER = np.array([[-0.27, 0.03], [0.27, 0.03], [0.27, 0.34], [-0.27, 0.34]])
_COVER_GREYS = 40, 216

_log = logging.getLogger(__name__)


class Condition(NamedTuple):
    crop_size: int
    """The eyes are found in a crop of this many pixels."""
    eye_distance: int
    """The face is then normalised to this many pixels between them."""

    @property
    def name(self) -> str:
        return f"crop-{self.crop_size}-eyes-{self.eye_distance}"

    def patch_size(self, faces: "Faces") -> int:
        """The size to which the crop is averaged down, before it is normalised."""
        if self.eye_distance == _FULL_EYE_DISTANCE:
            return self.crop_size
        return patch_size_for(self.eye_distance / float(np.median(faces.eye_distances)))


EYE_DISTANCE_STUDY = [Condition(CROP_SIZE, pixels) for pixels in (5, 10, 20, _FULL_EYE_DISTANCE)]
CROP_SIZE_STUDY = [Condition(size, _FULL_EYE_DISTANCE) for size in range(50, CROP_SIZE + 1, 50)]
CONDITIONS = list(dict.fromkeys(EYE_DISTANCE_STUDY + CROP_SIZE_STUDY))
COVERED = Condition(CROP_SIZE, 10)
"""Where faces are also tested with the mouth covered."""


class ViolaJones:
    """Start boxes from the detector that the paper used."""

    def __init__(self) -> None:
        classifier = getattr(cv2, "CascadeClassifier", None)
        cascade = Path(cv2.__file__).parent / "data" / _CASCADE
        if classifier is None or not cascade.exists():
            raise ConfigError(
                f"Viola-Jones needs OpenCV 4 with its cascades, and this is {cv2.__version__}: "
                "run `pip install 'opencv-python-headless<5'`, or use --boxes labels"
            )
        self._classifier = classifier(str(cascade))

    def box_at(self, grey: Array, rough: Box) -> Box | None:
        """The detection of the face that is roughly in this box, or None if it is missed."""
        smallest = (round(rough[2] / 2),) * 2
        found = np.reshape(self._classifier.detectMultiScale(grey, minSize=smallest), (-1, 4))
        overlaps = iou(np.array([rough]), found)[0]
        if not (overlaps > _LEAST_IOU).any():
            return None
        x, y, width, height = found[overlaps.argmax()].tolist()
        # OpenCV names a box's first pixel, whose corner lies half a pixel before its centre.
        return x - 0.5, y - 0.5, width, height


@dataclass(frozen=True, eq=False)
class Faces:
    crops: Array
    """(count, 250, 250) uint8, 2.2 face sizes wide."""
    points: Array
    """(count, n, 2) in box sides from the box's centre. Missing points have been filled in."""
    labels: Array
    """The same with NaN for those."""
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
        checked_eyes(scheme, len(samples))
        crops, shapes, kept = [], [], []
        for index, case in enumerate(protocol.cases(samples, None, scheme=scheme)):
            progress("Reading pictures", index, len(samples))
            grey = to_grey(case.image)
            if box := detector.box_at(grey, case.box) if detector else case.box:
                affine = box_affine(np.array(box))
                crops.append(cut_patch(grey, affine, CROP_SIZE, PATCH_EXTENT))
                shapes.append(transform_points(case.truth, invert(affine)))
                kept.append(samples[index])
        if missed := len(samples) - len(kept):
            _log.warning("Viola-Jones missed %d of %d faces: left out", missed, len(samples))
        if len(kept) < LEAST_FACES:
            raise InputError(f"the experiments need {LEAST_FACES} faces, and have {len(kept)}")
        points, groups = np.array(shapes), group_numbers(kept)
        return cls(np.array(crops), completed(points), points, groups, scheme)

    def __len__(self) -> int:
        return len(self.crops)

    def __getitem__(self, rows: Array) -> Self:
        names = "crops", "points", "labels", "groups"
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    @property
    def eyes(self) -> Array:
        """(count, 2, 2): the centres of the eyes."""
        return anchor_points(self.points, self.scheme.eyes)

    @property
    def eye_distances(self) -> Array:
        """(count,) in box sides."""
        return self.scheme.unit(self.points)

    def shrunk(self, size: int) -> Array:
        """The crops at (count, size, size)."""
        shape = size, size
        return np.array([cv2.resize(c, shape, interpolation=cv2.INTER_AREA) for c in self.crops])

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
        return Scores(found, self.labels, self.eye_distances).point_errors.astype(np.float32)


def under_cover(reference: Array) -> Array:
    """(n,): which points of the mean face `with_covered_mouths` hides."""
    inside: Array = ((reference >= _COVER.min(0)) & (reference <= _COVER.max(0))).all(1)
    return inside


def tested_in(condition: Condition, sets: Mapping[str, Faces]) -> dict[str, Faces]:
    """The test sets and, in `COVERED`, a copy of each with covered mouths."""
    if condition != COVERED:
        return dict(sets)
    return {**sets, **{f"{name} covered": f.with_covered_mouths() for name, f in sets.items()}}
