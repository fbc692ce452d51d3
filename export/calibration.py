"""Choose the thresholds that depend on the weights, on scenes and faces that none trained on."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from edge_shape.runtime.detection.finder import Candidate, Finder
from edge_shape.runtime.geometry import Array, box_around
from edge_shape.runtime.patches import cut_patch
from edge_shape.runtime.roi import Roi, nms_with_parts
from edge_shape.runtime.weights import Calibration, Weights
from export.examples import FaceSampler, degrade
from export.proposals import judge
from export.scenes import CLEAR, LabelledScene, SceneGroups

log = logging.getLogger(__name__)
FALSE_PER_SCENE, FALSE_PER_EMPTY_SCENE = 0.2, 0.04
"""The false faces that the default `min_score` allows in a picture with people, and without."""
_PERMISSIVE = Calibration(
    min_proposal_logit=-1.8,
    min_video_logit=0,
    detector_weight=0,
    verifier_weight=1,
    landmark_weight=0,
    size_weight=0,
    bias=0,
    min_verified_logit=-2.5,
    min_score=0,
    min_follow_score=0.05,
)
_LOST_BY_DETECTOR, _LOST_IN_VIDEO, _LOST_BY_VERIFIER, _LOST_BY_REFINER = 0.015, 0.06, 0.005, 0.005
"""The share of the faces found with no early threshold that each of those may cost."""
_LEAST_LOGIT = -2
"""No threshold is set lower, however few mistakes the held-out scenes draw."""
_MIN_SCORE = 0.8
"""Scores are shifted to put the threshold here, so that they mean the same with any weights."""
_MOST_TO_FOLLOW = 0.2
"""A face that is already followed is kept through frames in which it would not be found."""


def calibrate(
    weights: Weights, groups: SceneGroups, faces: FaceSampler, passes: int
) -> Calibration:
    finder, counts = Finder(weights, calibration=_PERMISSIVE), np.zeros(3)
    trials, labels = [], []
    for kind, scene in _trials(groups, faces, passes):
        counts[kind] += 1
        trials.append(finder.candidates(scene.image, finder.propose(scene.image)))
        boxes = (candidate.detection.face.box for candidate in trials[-1])
        # A face counts for less in a crowd, whose context helps it: most cameras see few.
        worth = max(len(scene.faces), 1) ** -0.5
        labels += [(judge(scene, Roi.from_box(*box)), kind, worth) for box in boxes]
    terms = np.reshape([candidate[1:] for trial in trials for candidate in trial], (-1, 4))
    truth, kinds, worths = np.array(labels, float).reshape(-1, 3).T
    is_face, is_false = truth == 1, truth == 0
    if not (is_face.any() and is_false.any()):
        log.warning("the networks are too poor to be calibrated")
        return _PERMISSIVE
    judged = LogisticRegression().fit(terms, is_face, np.where(is_face, worths, is_false))
    logits, (detector, verifier, landmark, size) = judged.decision_function(terms), judged.coef_[0]
    is_false &= _survivors(trials, logits)
    least = max(
        _threshold(logits[is_false & (kinds == kind)], rate * counts[kind])
        for kind, rate in enumerate((FALSE_PER_EMPTY_SCENE, FALSE_PER_SCENE))
    )
    is_found = is_face & (logits >= min(least, logits[is_face].max()))
    log.info("calibrated on %d faces found, and %d negatives", is_found.sum(), is_false.sum())

    def losing(share: float, values: Array) -> float:
        weights = worths[is_found]
        return float(np.quantile(values[is_found], share, weights=weights, method="inverted_cdf"))

    return replace(
        _PERMISSIVE,
        min_proposal_logit=losing(_LOST_BY_DETECTOR, terms[:, 0]),
        min_video_logit=losing(_LOST_IN_VIDEO, terms[:, 0]),
        detector_weight=detector,
        verifier_weight=verifier,
        landmark_weight=landmark,
        size_weight=size,
        bias=judged.intercept_[0] - least + logit(_MIN_SCORE),
        min_verified_logit=losing(_LOST_BY_VERIFIER, terms[:, :2] @ (detector, verifier)),
        min_score=_MIN_SCORE,
        min_follow_score=min(expit(losing(_LOST_BY_REFINER, terms[:, 2])), _MOST_TO_FOLLOW),
    )


def _survivors(trials: Sequence[Sequence[Candidate]], logits: Array) -> Array:
    """Which of the trials' candidates, end to end, NMS would keep."""
    is_kept, start = np.zeros(len(logits), bool), 0
    for trial in trials:
        margins = (logits[start : start + len(trial)] - _LEAST_LOGIT).tolist()
        is_kept[start:][nms_with_parts([each.detection.roi for each in trial], margins)] = True
        start += len(trial)
    return is_kept


def _threshold(negatives: Array, allowed: float) -> float:
    """The logit that so many of the negatives pass."""
    padded = np.append(negatives, np.full(int(allowed) + 1, _LEAST_LOGIT))
    return float(np.sort(padded)[-1 - int(allowed)])


def _trials(
    groups: SceneGroups, faces: FaceSampler, passes: int
) -> Iterator[tuple[int, LabelledScene]]:
    """Held-out scenes of three kinds: 0 is empty, 1 has people, and 2 has one face pasted in."""
    rng = np.random.default_rng(0)
    scenes = [scene for _, group in groups for scene in group if scene.is_held_out]
    for scene in scenes:
        is_empty = not len(scene.faces)
        for index in range(passes * (3 if is_empty else 1)):
            longer = rng.uniform(300, 700) if index else 640
            seen = scene.resized(longer / max(scene.image.shape))
            if index % 2:
                seen = replace(seen, image=degrade(seen.image, rng, rough_share=0.2))
            yield 1 - is_empty, seen
            if is_empty:
                yield 2, _with_a_face(scene, faces, rng)


def _with_a_face(scene: LabelledScene, faces: FaceSampler, rng: Generator) -> LabelledScene:
    """Crowds alone would teach the calibration to doubt a face that has no other beside it."""
    image, side = (
        cv2.resize(scene.image, (160, 120), interpolation=cv2.INTER_AREA),
        10 * 4 ** rng.random(),
    )
    face, half = faces.draw(rng), int(side)
    box = Roi.from_box(*box_around(face["points"]))
    piece = cut_patch(faces.staged(face, rng)[0], box, 2 * half, 2 * half / side, True)
    image[60 - half : 60 + half, 80 - half : 80 + half] = piece
    return LabelledScene(scene.name, image, np.array([[79.5, 59.5, side, CLEAR]]))
