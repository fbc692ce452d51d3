"""What the verifier and the refiner learn to score: hard negatives, and faces in scenes."""

from itertools import groupby
from operator import itemgetter

import cv2
import numpy as np
from numpy.random import Generator

from edge_shape.runtime.detection.detector import Detector
from edge_shape.runtime.detection.verifier import Verifier
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.roi import Roi
from export.examples import FaceSampler, Window, degrade
from export.faces import MIDDLE, SIDE, SIZE
from export.mediapipe import BlazeFace
from export.networks import RefinerNetwork
from export.painting import texture
from export.pool import Example
from export.scenes import CLEAR, UNCLEAR, UNKNOWN, LabelledScene, SceneGroups, all_scenes
from export.targets import no_shape

_PROPOSAL = np.dtype(
    [("scene", int), ("centre", complex), ("x_axis", complex), ("logit", float), ("is_face", bool)]
)
_MIN_LOGIT, _DOUBTFUL_LOGIT, _MIN_VERIFIED_LOGIT = -1.6, -0.6, -3
_MOST_PER_VIEW = 80


def mine(detector: Detector, groups: SceneGroups, passes: int, has_all_faces: bool) -> Array:
    """The detector's hits and mistakes on the training scenes, at other sizes and in other light.

    Unless `has_all_faces`, a mistake in which MediaPipe sees a face is left out.
    """
    rng, second_opinion, rows = np.random.default_rng(0), BlazeFace(), []
    scenes = all_scenes(groups)
    for index, scene in [*enumerate(scenes)] * passes:
        if scene.is_held_out:
            continue
        factor = np.exp(rng.uniform(-0.6, 0.15)) * max(1, 450 / max(scene.image.shape))
        image = degrade(scene.resized(factor).image, rng, rough_share=0.15)
        # Upside down, a scene has look-alikes that the detector has never been taught.
        way = -1 if rng.random() < 0.2 else 1
        corner = complex(*image.shape[1::-1]) - (1 + 1j) if way < 0 else 0
        found = detector.propose(cv2.flip(image, -1) if way < 0 else image, None, _MIN_LOGIT)
        for (centre, x_axis), logit in found[:_MOST_PER_VIEW]:
            centre = (corner + way * centre + 0.5 + 0.5j) / factor - 0.5 - 0.5j
            roi = Roi(centre, way * x_axis / factor)
            is_face = judge(scene, roi)
            if is_face is None or (is_face and way < 0):
                continue
            if not (is_face or has_all_faces) and logit > _DOUBTFUL_LOGIT:
                seen = second_opinion(scene.image, Roi(centre, 4 * abs(roi.x_axis)).affine)
                if (np.abs(seen[:, :2] @ (1, 1j) - centre) < abs(roi.x_axis) / 2)[
                    seen[:, 3] > 0.45
                ].any():
                    continue
            rows.append((index, *roi, logit, is_face))
    return np.array(rows, _PROPOSAL)


def verified(mined: Array, verifier: Verifier, groups: SceneGroups) -> Array:
    """The proposals as the refiner meets them: with the verifier's logits, and aligned by it."""
    scenes, rows = all_scenes(groups), []
    for index, group in groupby(mined.tolist(), itemgetter(0)):
        rois = [Roi(centre, x_axis) for _, centre, x_axis, *_ in group]
        for start, (roi, logit) in zip(rois, verifier(scenes[index].image, rois), strict=True):
            is_face = judge(scenes[index], roi) if logit > _MIN_VERIFIED_LOGIT else None
            # It may have moved onto a face, which is upside down if the proposal was.
            if is_face is not None and not (is_face and start.x_axis.real < 0):
                rows.append((index, *roi, logit, is_face))
    return np.array(rows, _PROPOSAL)


def judge(scene: LabelledScene, roi: Roi) -> bool | None:
    """Whether an ROI is on a face that is worth finding, on none, or None if that is unclear."""
    side = abs(roi.x_axis)
    overlaps = scene.overlaps(np.array([[roi.centre.real, roi.centre.imag, side]]))[0]
    x, y, sides, kinds = scene.faces.T
    is_wanted = ((kinds == CLEAR) & (sides > 8)) | ((kinds == UNCLEAR) & (sides > 16))
    if (overlaps[is_wanted] > 0.4).any():
        return True
    is_inside = (
        (np.abs(x + 1j * y - roi.centre) < sides / 2) & (kinds == UNKNOWN) & (side > sides / 8)
    )
    return (
        None
        if (overlaps > np.where(kinds == CLEAR, 0.25, 0.14)).any() or is_inside.any()
        else False
    )


class ProposalSampler:
    def __init__(self, mined: Array, groups: SceneGroups, faces: FaceSampler) -> None:
        self._scenes, self._faces = all_scenes(groups), faces
        shares = np.concatenate(
            [np.full(len(group), share / len(group)) for share, group in groups]
        )
        # Crowds count for less than their size, and so does what the detector hardly believes.
        crowding = np.bincount(mined["scene"], mined["is_face"])[mined["scene"]]
        weights = shares[mined["scene"]] ** 0.5 * np.where(
            mined["is_face"], (1 + crowding) ** -0.3, np.exp(0.7 * mined["logit"].clip(max=1.5))
        )
        self._lots = [
            (mined[rows], weights[rows].cumsum()) for rows in (~mined["is_face"], mined["is_face"])
        ]

    def example(self, window: Window, rng: Generator) -> Example:
        kind = rng.random()
        is_face = kind > 0.72
        mined, weights = self._lots[is_face]
        if kind < 0.24 or not len(mined):
            image, roi = self._made_up(kind / 0.24, window, rng)
            return window.film(image, window.jitters[0].of(roi, rng), rng), no_shape(False)
        index, centre, x_axis, _, _ = mined[weights.searchsorted(rng.random() * weights[-1])].item()
        roll = np.exp(1j * rng.normal(0, 0.5 if rng.random() < 0.15 else 0.05))
        affine = window.jitters[0].of(Roi(centre, x_axis * roll), rng)
        return window.film(self._scenes[index].image, affine, rng), no_shape(is_face)

    def _made_up(self, kind: float, window: Window, rng: Generator) -> tuple[Array, Roi]:
        """What is no face, or no face as it is cut, and yet is staged just as the faces are."""
        face, is_aligned = self._faces.draw(rng).copy(), window is RefinerNetwork.window
        centre, x_axis = self._faces.roi_of(face)
        if kind < 0.3:
            x_axis *= np.exp(
                1j * np.radians(rng.uniform(50 if is_aligned else 125, 180)) * rng.choice([-1, 1])
            )
        elif kind < 0.44:
            # An eye, an ear or a collar.
            centre += x_axis * complex(*rng.normal(0, 0.45, 2))
            x_axis *= rng.uniform(0.15, 0.36)
        elif kind < 0.68:
            # An ear and its hair can pass for a profile.
            way = np.exp(1j * rng.normal(0, 0.8)) * rng.choice([-1, 1])
            centre += x_axis * way * rng.uniform(0.5 if is_aligned else 0.62, 1)
            x_axis *= rng.uniform(0.55, 1.1)
        elif kind < 0.7:
            return np.full((SIZE, SIZE, 3), 255 * rng.random() ** 2, np.uint8), MIDDLE
        else:
            face["image"], x_axis = texture(self._faces.backdrops, SIZE, rng), SIDE
            return self._faces.staged(face, rng, window.hardship, is_bare=True)[0], Roi(
                centre, x_axis
            )
        return self._faces.staged(face, rng, window.hardship)[0], Roi(centre, x_axis)
