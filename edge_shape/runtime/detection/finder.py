"""Find faces: the detector proposes, the verifier aligns or rejects, and the refiner fits."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from edge_shape.runtime.detection.context import with_context
from edge_shape.runtime.detection.detector import Detector, Proposal, Tile
from edge_shape.runtime.detection.verifier import Verifier
from edge_shape.runtime.face import Face
from edge_shape.runtime.model import Model
from edge_shape.runtime.picture import Picture
from edge_shape.runtime.roi import Roi, nms, nms_with_parts
from edge_shape.runtime.weights import Calibration, Weights

_VERIFIER_REACH = 0.45
"""In sides. If the verifier moves an ROI further than this, it does better from the new one."""
_PROPOSAL_BONUS, _MOST_FAINT = 2.0, 5
"""A cluttered scene has dozens of faint proposals, and a lone face is among the first."""


class Detection(NamedTuple):
    face: Face
    roi: Roi
    """Fitted to the face's points."""


class Candidate(NamedTuple):
    """A proposal that has been fitted, with the terms of its logit."""

    detection: Detection
    detector_logit: float
    verifier_logit: float
    landmark_logit: float
    log_side: float

    @classmethod
    def of(cls, fit: Detection, detector_logit: float, verifier_logit: float) -> "Candidate":
        log_side = math.log(abs(fit.roi.x_axis) + 1)
        return cls(fit, detector_logit, verifier_logit, logit(fit.face.score), log_side)

    def total_logit(self, weights: Calibration) -> float:
        return (
            weights.detector_weight * self.detector_logit
            + weights.verifier_weight * self.verifier_logit
            + weights.landmark_weight * self.landmark_logit
            + weights.size_weight * self.log_side
            + weights.bias
        )


class Finder:
    def __init__(
        self,
        weights: Weights,
        threads: int = 1,
        min_score: float | None = None,
        any_roll: bool = False,
        calibration: Calibration | None = None,
    ) -> None:
        self.calibration = calibration or weights.calibration
        self.min_score = self.calibration.min_score if min_score is None else min_score
        self.min_follow_score = self.calibration.min_follow_score
        self.detector = Detector(weights.detector, threads, any_roll)
        self._verifier = Verifier(weights.verifier, threads)
        self._refiner = Model(weights.refiner, threads)

    def find(self, image: Picture, tiles: Sequence[Tile] | None = None) -> list[Detection]:
        """Every face in a uint8 picture, or in some tiles of it, the surest first."""
        return self.confirm(image, self.propose(image, tiles))

    def propose(self, image: Picture, tiles: Sequence[Tile] | None = None) -> list[Proposal]:
        found = self.detector.propose(image, tiles, self.calibration.min_proposal_logit)
        return self.worth_verifying(with_context(found, _PROPOSAL_BONUS), _MOST_FAINT)

    def worth_verifying(self, proposals: Sequence[Proposal], most_faint: int) -> list[Proposal]:
        """All that are clear, and the best few of the faint ones."""
        clear = sum(each.logit > self.calibration.clear_proposal_logit for each in proposals)
        return sorted(proposals, key=lambda each: -each.logit)[: clear + most_faint]

    def confirm(self, image: Picture, proposals: Sequence[Proposal]) -> list[Detection]:
        """The faces among some proposals, the surest first."""
        return decide(self.candidates(image, proposals), self.calibration, self.min_score)

    def candidates(self, image: Picture, proposals: Sequence[Proposal]) -> list[Candidate]:
        """The proposals that the verifier passes, fitted."""
        starts, least = [it.roi for it in proposals], self.calibration.min_verified_logit
        verified = self._verifier(image, starts)
        moved = [
            index
            for index, (roi, logit) in enumerate(verified)
            if logit > least and roi.distance_to(starts[index]) > _VERIFIER_REACH
        ]
        again = self._verifier(image, [verified[index].roi for index in moved])
        for index, second in zip(moved, again, strict=True):
            verified[index] = second
        kept = nms([each.roi for each in verified], [each.logit - least for each in verified])
        fits = self._settled(image, [verified[index].roi for index in kept])
        return [
            Candidate.of(fit, proposals[index].logit, verified[index].logit)
            for index, fit in zip(kept, fits, strict=True)
        ]

    def follow(self, image: Picture, rois: Sequence[Roi], mirrored: bool) -> list[Detection]:
        """One pass of the refiner on each ROI, which must be about right already."""
        return self._fit(image, rois, (mirrored,))

    def rescore(self, image: Picture, fits: Sequence[Detection]) -> list[float]:
        """The probability that each followed fit is a face, by all three networks."""
        scores, least = [], self.calibration.min_proposal_logit
        for fit, second in zip(fits, self._verifier(image, [it.roi for it in fits]), strict=True):
            proposals = self.detector.propose_near(image, fit.roi, least, sides=3)
            first = max(
                (logit for roi, logit in proposals if roi.distance_to(fit.roi) < 1), default=least
            )
            scores.append(
                _probability(Candidate.of(fit, first, second.logit).total_logit(self.calibration))
            )
        return scores

    def _settled(self, image: Picture, rois: Sequence[Roi]) -> list[Detection]:
        """One pass aligns each face, and the mean of two more, one in a mirror, fits it."""
        fits = self._fit(image, rois, (False,))
        likely = [
            index for index, fit in enumerate(fits) if fit.face.score >= self.min_follow_score
        ]
        again = self._fit(image, [fits[index].roi for index in likely], (False, True))
        for index, fit in zip(likely, again, strict=True):
            fits[index] = fit
        return fits

    def _fit(
        self, image: Picture, rois: Sequence[Roi], mirrored: Sequence[bool]
    ) -> list[Detection]:
        faces = self._refiner.locate(image, rois, mirrored)
        return [Detection(face, self._refiner.roi_of(face)) for face in faces]


def decide(
    candidates: Sequence[Candidate], calibration: Calibration, min_score: float
) -> list[Detection]:
    """The faces among them, the surest first, scored by all three networks and their context."""
    ranked = sorted(
        (each for each in candidates if each.detection.face.score >= calibration.min_follow_score),
        key=lambda each: -each.total_logit(calibration),
    )
    faces = [each.detection.face for each in ranked]
    rois = [each.detection.roi for each in ranked]
    # Which faces are sure enough to vouch for others does not depend on the user's threshold.
    usual, least = logit(calibration.min_score), logit(min_score)
    alone = [Proposal(each.detection.roi, each.total_logit(calibration) - usual) for each in ranked]
    logits = [usual + each.logit for each in with_context(alone, calibration.context_bonus)]
    return [
        Detection(replace(faces[index], score=_probability(logits[index])), rois[index])
        for index in nms_with_parts(rois, [each - least for each in logits])
    ]


def _probability(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


def logit(probability: float) -> float:
    """Finite at 0 and 1."""
    return math.log((probability + 1e-4) / (1.0001 - probability))
