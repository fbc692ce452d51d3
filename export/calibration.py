"""Choose the thresholds that depend on the weights, on scenes and faces that none trained on."""

import logging
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from edge_shape.runtime.detection.finder import Detection, Finder, decide, logit
from edge_shape.runtime.geometry import Array, box_around
from edge_shape.runtime.patches import cut_patch
from edge_shape.runtime.roi import Roi
from edge_shape.runtime.weights import LARGE_SIDE, Calibration, Weights
from export.examples import FaceSampler, degrade
from export.proposals import judge
from export.scenes import CLEAR, LabelledScene, SceneGroups, all_scenes

log = logging.getLogger(__name__)
FALSE_PER_SCENE, FALSE_PER_EMPTY_SCENE = 0.2, 0.04
"""The false faces that the default `min_score` allows in a picture with people, and without."""
_EMPTY, _PEOPLED, _PASTED = range(3)
_PERMISSIVE = Calibration(
    min_proposal_logit=-1.8,
    clear_proposal_logit=-1.5,
    detector_weight=0,
    verifier_weight=1,
    landmark_weight=0,
    size_weight=0,
    bias=0,
    min_verified_logit=-2.5,
    # Scores are shifted to put the threshold here, so that they mean the same with any weights.
    min_score=0.8,
    min_follow_score=0.05,
    context_bonus=0,
    min_large_score=0,
)
_LOST_BY_DETECTOR, _FAINT, _LOST_BY_VERIFIER, _LOST_BY_REFINER = 0.015, 0.08, 0.025, 0.005
"""The share of the faces found with no early threshold that lie below each of those."""
_LARGE_IN_DOUBT = 0.05
"""The share of large faces that must wait for a better frame before they are tracked."""
_MOST_TO_FOLLOW = 0.2
"""A face that is already followed is kept through frames in which it would not be found."""
_BIASES, _BONUSES = np.arange(3, -3, -0.05), np.arange(3, -0.1, -0.25)
"""What is tried, the boldest first."""


def calibrate(
    weights: Weights, groups: SceneGroups, faces: FaceSampler, passes: int
) -> Calibration:
    finder = Finder(weights, calibration=_PERMISSIVE)
    trials = [
        (kind, scene, finder.candidates(scene.image, finder.propose(scene.image)))
        for kind, scene in _trials(groups, faces, passes)
    ]
    rows = [
        # A face counts for less in a crowd, whose context helps it: most cameras see few.
        (is_face, len(scene.faces) ** -0.5 if is_face else 1, *candidate[1:])
        for _, scene, candidates in trials
        for candidate in candidates
        if (is_face := _is_face(scene, candidate.detection)) is not None
    ]
    table = np.reshape(rows, (-1, 6))
    is_face, worths, terms = table[:, 0] == 1, table[:, 1], table[:, 2:]
    if is_face.all() or not is_face.any():
        log.warning("the networks are too poor to be calibrated")
        return _PERMISSIVE
    judged = LogisticRegression().fit(terms, is_face, worths)
    logits, (detector, verifier, landmark, size) = judged.decision_function(terms), judged.coef_[0]
    weighed = replace(
        _PERMISSIVE,
        detector_weight=detector,
        verifier_weight=verifier,
        landmark_weight=landmark,
        size_weight=size,
    )

    def boldest(choices: list[Calibration], kind: int, allowed: float) -> Calibration:
        """The first that draws no more than so many false faces in a scene of this kind."""

        def is_safe(choice: Calibration) -> bool:
            mistakes = [
                sum(_is_face(scene, it) is False for it in decide(found, choice, choice.min_score))
                for each, scene, found in trials
                if each == kind
            ]
            return sum(mistakes) <= allowed * len(mistakes)

        return choices[bisect_left(choices, True, hi=len(choices) - 1, key=is_safe)]

    shifted = [replace(weighed, bias=judged.intercept_[0] + shift) for shift in _BIASES]
    chosen = min(
        boldest(shifted, _EMPTY, FALSE_PER_EMPTY_SCENE),
        boldest(shifted, _PEOPLED, FALSE_PER_SCENE),
        key=lambda choice: choice.bias,
    )
    helped = [replace(chosen, context_bonus=bonus) for bonus in _BONUSES]
    chosen = boldest(helped, _PEOPLED, FALSE_PER_SCENE)
    least = logit(chosen.min_score) + judged.intercept_[0] - chosen.bias
    is_found = is_face & (logits >= min(least, logits[is_face].max()))
    log.info("calibrated on %d faces found, and %d negatives", is_found.sum(), (~is_face).sum())

    is_large = is_found & (terms[:, 3] >= min(np.log(LARGE_SIDE), terms[is_found, 3].max()))

    def losing(share: float, values: Array, among: Array = is_found) -> float:
        weights = worths[among]
        return float(np.quantile(values[among], share, weights=weights, method="inverted_cdf"))

    return replace(
        chosen,
        min_proposal_logit=losing(_LOST_BY_DETECTOR, terms[:, 0]),
        clear_proposal_logit=losing(_FAINT, terms[:, 0]),
        min_verified_logit=losing(_LOST_BY_VERIFIER, terms[:, 1]),
        min_follow_score=min(expit(losing(_LOST_BY_REFINER, terms[:, 2])), _MOST_TO_FOLLOW),
        min_large_score=expit(losing(_LARGE_IN_DOUBT, terms[:, 2], is_large)),
    )


def _is_face(scene: LabelledScene, detection: Detection) -> bool | None:
    return judge(scene, Roi.from_box(*detection.face.box))


def _trials(
    groups: SceneGroups, faces: FaceSampler, passes: int
) -> Iterator[tuple[int, LabelledScene]]:
    """Held-out scenes, each with its kind. An empty one also gets one face pasted in."""
    rng = np.random.default_rng(0)
    scenes = [scene for scene in all_scenes(groups) if scene.is_held_out]
    for scene in scenes:
        is_empty = not len(scene.faces)
        for index in range(passes * (3 if is_empty else 1)):
            longer = rng.uniform(300, 700) if index else 640
            seen = scene.resized(longer / max(scene.image.shape))
            if index % 2:
                seen = replace(seen, image=degrade(seen.image, rng, rough_share=0.2))
            yield _EMPTY if is_empty else _PEOPLED, seen
            if is_empty:
                yield _PASTED, _with_a_face(scene, faces, rng)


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
