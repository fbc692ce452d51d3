"""Choose the thresholds that depend on the weights, on scenes and faces that none trained on."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from edge_shape.runtime.detection.finder import Finder
from edge_shape.runtime.geometry import Array, box_around
from edge_shape.runtime.patches import cut_patch
from edge_shape.runtime.roi import Roi
from edge_shape.runtime.weights import Calibration, Weights
from export.examples import FaceSampler, degrade
from export.proposals import judge
from export.scenes import CLEAR, LabelledScene, SceneGroups

log = logging.getLogger(__name__)
FALSE_PER_SCENE, FALSE_PER_EMPTY_SCENE = 0.2, 0.04
"""The false faces that the default `min_score` allows in a picture with people, and without."""
_PERMISSIVE = Calibration(
    min_proposal_logit=-2,
    min_video_logit=0,
    detector_weight=0,
    verifier_weight=1,
    landmark_weight=0,
    size_weight=0,
    bias=0,
    min_verified_logit=-3.5,
    min_score=0,
    min_follow_score=0.05,
)
_LOST_BY_DETECTOR, _LOST_IN_VIDEO, _LOST_BY_VERIFIER, _LOST_BY_REFINER = 0.03, 0.1, 0.005, 0.005
"""The share of the faces found with no early threshold that each of those may cost."""
_MOST_TO_FOLLOW = 0.3
"""A face that is already followed is kept through frames in which it would not be found."""


def calibrate(
    weights: Weights, groups: SceneGroups, faces: FaceSampler, passes: int
) -> Calibration:
    finder, rows, counts = Finder(weights, calibration=_PERMISSIVE), [], np.zeros(3)
    for kind, scene in _trials(groups, faces, passes):
        counts[kind] += 1
        for (face, _), *own_terms in finder.candidates(scene.image, finder.propose(scene.image)):
            if (is_face := judge(scene, Roi.from_box(*face.box))) is not None:
                rows.append((is_face, kind, *own_terms))
    table = np.array(rows, float).reshape(-1, 6)
    is_face, kinds, terms = table[:, 0] == 1, table[:, 1], table[:, 2:]
    if is_face.all() or not is_face.any():
        log.warning("the networks are too poor to be calibrated")
        return _PERMISSIVE
    judged = LogisticRegression(class_weight="balanced").fit(terms, is_face)
    logits, (detector, verifier, landmark, size) = judged.decision_function(terms), judged.coef_[0]
    least = max(
        _threshold(logits[~is_face & (kinds == kind)], rate * counts[kind])
        for kind, rate in enumerate((FALSE_PER_EMPTY_SCENE, FALSE_PER_SCENE))
    )
    found = terms[is_face & (logits >= min(least, logits[is_face].max()))]
    log.info("calibrated on %d faces found, and %d negatives", len(found), (~is_face).sum())
    return replace(
        _PERMISSIVE,
        min_proposal_logit=np.quantile(found[:, 0], _LOST_BY_DETECTOR),
        min_video_logit=np.quantile(found[:, 0], _LOST_IN_VIDEO),
        detector_weight=detector,
        verifier_weight=verifier,
        landmark_weight=landmark,
        size_weight=size,
        bias=judged.intercept_[0],
        min_verified_logit=np.quantile(found[:, :2] @ (detector, verifier), _LOST_BY_VERIFIER),
        min_score=expit(least),
        min_follow_score=min(expit(np.quantile(found[:, 2], _LOST_BY_REFINER)), _MOST_TO_FOLLOW),
    )


def _threshold(negatives: Array, allowed: float) -> float:
    """The logit that so many of the negatives pass. A face must at least be likelier than not."""
    return float(np.sort(np.append(negatives, np.zeros(int(allowed) + 1)))[-1 - int(allowed)])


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
        rng.uniform(10, 40),
    )
    face, half = faces.draw(rng), int(side)
    box = Roi.from_box(*box_around(face["points"]))
    piece = cut_patch(faces.staged(face, rng)[0], box, 2 * half, 2 * half / side, True)
    image[60 - half : 60 + half, 80 - half : 80 + half] = piece
    return LabelledScene(scene.name, image, np.array([[79.5, 59.5, side, CLEAR]]))
