"""Find faces: the detector proposes, the screen weeds, and the landmark model's score confirms."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from edge_shape.runtime.detection.context import with_context
from edge_shape.runtime.detection.detector import LEAST_LOGIT, Detector, Proposal, Tile
from edge_shape.runtime.detection.verifier import Verifier
from edge_shape.runtime.face import Face
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.model import Model
from edge_shape.runtime.patches import to_grey
from edge_shape.runtime.roi import Roi, nms_with_parts

# Chosen on the training scenes that were set aside.
_FAINTEST_LOGIT = -1.2
"""Of the detector's proposals that company may raise."""
_EARLY_WEIGHT = 0.5
"""Evidence is this much of the detector's and the screen's logits, plus the landmark model's."""
_WORTH_FITTING, _LEAST_EVIDENCE = -0.5, 1.6
LEAST_SCORE = 0.2
"""Below this the landmark model sees no face, whatever the detector says."""
_WELL_PLACED = 0.2
"""In sides. A fit that ends further than this from its start gains from being done again."""


class Detection(NamedTuple):
    face: Face
    roi: Roi
    """Fitted to the face's points."""


class Finder:
    def __init__(self, model: Model, detector: Detector, screen: Verifier) -> None:
        self.model = model
        self.detector = detector
        self._screen = screen

    def find(self, image: Array, tiles: Sequence[Tile] | None = None) -> list[Detection]:
        """Every face in a uint8 picture, the surest first."""
        grey = to_grey(image)
        proposals = with_context(self.detector.propose(grey, tiles, _FAINTEST_LOGIT))
        return self.confirm(grey, [each for each in proposals if each.logit > LEAST_LOGIT])

    def confirm(self, image: Array, proposals: Sequence[Proposal]) -> list[Detection]:
        """The faces among some proposals, the surest first."""
        proposals = self._screened(image, proposals)
        looks = self.look(image, [proposal.roi for proposal in proposals])
        surplus = [
            _evidence(proposal, face) - _LEAST_EVIDENCE if face.score >= LEAST_SCORE else 0
            for (face, _), proposal in zip(looks, proposals, strict=True)
        ]
        return [looks[index] for index in nms_with_parts([seen.roi for seen in looks], surplus)]

    def look(self, image: Array, rois: Sequence[Roi]) -> list[Detection]:
        """What the landmark model makes of each square, face or not."""
        looks = self._fit(image, rois)
        moved = [
            index
            for index, (face, roi) in enumerate(looks)
            if face.score >= LEAST_SCORE and roi.gap_to(rois[index]) > _WELL_PLACED
        ]
        if moved:
            again = self._fit(image, [looks[index].roi for index in moved])
            for index, seen in zip(moved, again, strict=True):
                looks[index] = seen
        return looks

    def _fit(self, image: Array, rois: Sequence[Roi]) -> list[Detection]:
        faces = self.model.locate(image, rois)
        return [Detection(face, self.model.roi_of(face)) for face in faces]

    def _screened(self, image: Array, proposals: Sequence[Proposal]) -> list[Proposal]:
        """The proposals that are worth fitting, with the evidence so far as their logits."""
        logits = self._screen.logits(image, [proposal.roi for proposal in proposals])
        judged = (
            Proposal(roi, _EARLY_WEIGHT * (first + second))
            for (roi, first), second in zip(proposals, logits, strict=True)
        )
        return [proposal for proposal in judged if proposal.logit > _WORTH_FITTING]


def _evidence(proposal: Proposal, face: Face) -> float:
    return proposal.logit + math.log((face.score + 1e-4) / (1.0001 - face.score))
