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
from edge_shape.runtime.patches import to_grey
from edge_shape.runtime.picture import Picture
from edge_shape.runtime.roi import Roi, nms, nms_with_parts
from edge_shape.runtime.weights import Calibration, Weights

_VERIFIER_REACH, _ALIGNER_REACH = 0.45, 0.2
"""In sides. If a network moves an ROI further than this, it does better from the new one."""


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
    """`landmarks` is the weights' landmark model, if the caller has loaded it already."""

    def __init__(
        self,
        weights: Weights,
        threads: int = 1,
        min_score: float | None = None,
        any_roll: bool = False,
        calibration: Calibration | None = None,
        landmarks: Model | None = None,
    ) -> None:
        self.calibration = calibration or weights.calibration
        self.min_score = self.calibration.min_score if min_score is None else min_score
        self.min_follow_score = self.calibration.min_follow_score
        self.detector = Detector(weights.detector, threads, any_roll)
        self._verifier = Verifier(weights.verifier, threads)
        self._follower = Model(weights.follower, threads)
        self._is_whole = not weights.refiner.exists()
        self._refiner = self._follower
        if self._is_whole:
            self._refiner = landmarks or Model(weights.landmarks, threads)

    def find(self, image: Picture, tiles: Sequence[Tile] | None = None) -> list[Detection]:
        """Every face in a uint8 picture, or in some tiles of it, the surest first."""
        if self._follower.info.channels == 1:
            image = to_grey(image[:, :])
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
        for index in nms_with_parts(rois, margins, self.calibration.max_iou):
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
        return _fit(self._follower, image, rois, (mirrored,))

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
        """One pass aligns each face, and the mean of two more, one in a mirror, fits it.

        A whole landmark model does all that within itself, and goes again only if it moved far.
        """
        fits, is_whole = _fit(self._refiner, image, rois, (False,)), self._is_whole
        likely = [
            index
            for index, (face, roi) in enumerate(fits)
            if face.score >= self.min_follow_score
            and (not is_whole or roi.gap_to(rois[index]) > _ALIGNER_REACH)
        ]
        mirrored = (False,) if is_whole else (False, True)
        again = _fit(self._refiner, image, [fits[index].roi for index in likely], mirrored)
        for index, fit in zip(likely, again, strict=True):
            fits[index] = fit
        return fits

    def _logit(self, candidate: Candidate) -> float:
        weights = self.calibration
        return (
            weights.detector_weight * candidate.detector_logit
            + weights.verifier_weight * candidate.verifier_logit
            + weights.landmark_weight * candidate.landmark_logit
            + weights.size_weight * candidate.log_side
            + weights.bias
        )


def _fit(
    model: Model, image: Picture, rois: Sequence[Roi], mirrored: Sequence[bool]
) -> list[Detection]:
    return [Detection(face, model.roi_of(face)) for face in model.locate(image, rois, mirrored)]


def _probability(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


def logit(probability: float) -> float:
    """Finite at 0 and 1."""
    return math.log((probability + 1e-4) / (1.0001 - probability))
