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

_VERIFIER_REACH, _REFINER_REACH = 0.45, 0.12
"""In sides. If a network moves an ROI further than this, it does better from the new one."""
_BOTH_WAYS = False, True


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
        least, margin = self.calibration.min_proposal_logit, self.calibration.context_margin
        proposals = with_context(self.detector.propose(image, tiles, least - margin))
        return [proposal for proposal in proposals if proposal.logit > least]

    def confirm(self, image: Picture, proposals: Sequence[Proposal]) -> list[Detection]:
        """The faces among some proposals, the surest first, scored by all three networks."""
        fitted = self.candidates(image, proposals)
        logits, least = [*map(self._logit, fitted)], logit(self.min_score)
        margins = [
            each - least if candidate.detection.face.score >= self.min_follow_score else 0
            for candidate, each in zip(fitted, logits, strict=True)
        ]
        found = []
        rois = [each.detection.roi for each in fitted]
        for index in nms_with_parts(rois, margins):
            face, roi = fitted[index].detection
            found.append(Detection(replace(face, score=_probability(logits[index])), roi))
        return found

    def candidates(self, image: Picture, proposals: Sequence[Proposal]) -> list[Candidate]:
        """The proposals that the verifier passes, fitted."""
        weights, starts = self.calibration, [proposal.roi for proposal in proposals]

        def margins() -> list[float]:
            return [
                weights.detector_weight * first.logit
                + weights.verifier_weight * second.logit
                - weights.min_verified_logit
                for first, second in zip(proposals, verified, strict=True)
            ]

        verified = self._verifier(image, starts)
        moved = [
            index
            for index, margin in enumerate(margins())
            if margin > 0 and verified[index].roi.distance_to(starts[index]) > _VERIFIER_REACH
        ]
        again = self._verifier(image, [verified[index].roi for index in moved])
        for index, second in zip(moved, again, strict=True):
            verified[index] = second
        kept = nms([each.roi for each in verified], margins())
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
            scores.append(_probability(self._logit(Candidate.of(fit, first, second.logit))))
        return scores

    def _settled(self, image: Picture, rois: Sequence[Roi]) -> list[Detection]:
        """The mean of two passes, one in a mirror. A face that was far from its ROI goes again."""
        fits = self._fit(image, rois, _BOTH_WAYS)
        moved = [
            index
            for index, (face, roi) in enumerate(fits)
            if face.score >= self.min_follow_score and roi.distance_to(rois[index]) > _REFINER_REACH
        ]
        again = self._fit(image, [fits[index].roi for index in moved], _BOTH_WAYS)
        for index, fit in zip(moved, again, strict=True):
            fits[index] = fit
        return fits

    def _fit(
        self, image: Picture, rois: Sequence[Roi], mirrored: Sequence[bool]
    ) -> list[Detection]:
        faces = self._refiner.locate(image, rois, mirrored)
        return [Detection(face, self._refiner.roi_of(face)) for face in faces]

    def _logit(self, candidate: Candidate) -> float:
        weights = self.calibration
        return (
            weights.detector_weight * candidate.detector_logit
            + weights.verifier_weight * candidate.verifier_logit
            + weights.landmark_weight * candidate.landmark_logit
            + weights.size_weight * candidate.log_side
            + weights.bias
        )


def _probability(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


def logit(probability: float) -> float:
    """Finite at 0 and 1."""
    return math.log((probability + 1e-4) / (1.0001 - probability))
