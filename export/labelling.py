"""Label the unlabelled faces with two teachers, and keep the faces on which they agree."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

from edge_shape.runtime.geometry import (
    Array,
    box_affine,
    compose,
    fit_similarity,
    invert,
    transform_points,
)
from edge_shape.shapes import ibug
from edge_shape.shapes.measures import mean_point_error, percent_of_eye_distance
from edge_shape.training.augmentation import jitter
from export.face_mesh import FaceMesh
from export.faces import LabelledFace, read_grey

log = logging.getLogger(__name__)
Locate = Callable[[Sequence[LabelledFace]], Array]
"""Better points (count, 68, 2) for faces whose points are rough."""

_USUAL_BOXES = {"wider": (35, 41, 57, 57), "fairface": (8, 14, 63, 63)}
_MESH_SHARE = 0.2
_MOST_DISAGREEMENT = 0.05
"""In box sides. Past it the faces are mostly profiles, which 68 points do not fit."""


class MeshTeacher:
    """MediaPipe's 468 points, turned into 300-W's 68 by a linear map."""

    def __init__(self, reference: Array, training: Sequence[LabelledFace]) -> None:
        self._reference, self._mesh = reference, FaceMesh()
        faces = [*training, *(face.mirrored() for face in training)]
        truth = np.array([face.points for face in faces])
        # Placed exactly, the crop itself would give the answer away.
        noise = jitter(np.random.default_rng(0), len(faces), 0.03, 0.04, 3)
        affines = compose(noise, fit_similarity(reference, truth))
        targets = transform_points(truth, invert(affines)).reshape(len(faces), -1)
        self._map = Ridge(0.05).fit(self._meshes(faces, affines), targets)

    def _meshes(self, faces: Sequence[LabelledFace], affines: Array) -> Array:
        pairs = zip(faces, affines, strict=True)
        return np.array([self._mesh(face.image, where).ravel() for face, where in pairs], float)

    def locate(self, faces: Sequence[LabelledFace]) -> Array:
        affines = fit_similarity(self._reference, np.array([face.points for face in faces]))
        shapes = self._map.predict(self._meshes(faces, affines))
        return transform_points(shapes.reshape(len(faces), -1, 2), affines)


def load_unlabelled(data: Path, name: str, reference: Array) -> list[LabelledFace]:
    """Each unlabelled face, with the mean shape where its set usually has the face."""
    points = transform_points(reference, box_affine(np.array(_USUAL_BOXES[name])))
    return [
        LabelledFace(read_grey(path), points)
        for path in sorted((data / "unlabelled" / name).glob("*.jpg"))
    ]


def relabelled(faces: Sequence[LabelledFace], shapes: Array) -> list[LabelledFace]:
    return [LabelledFace(face.image, points) for face, points in zip(faces, shapes, strict=True)]


def label(
    faces: Sequence[LabelledFace], network: Locate, mesh: Locate, aside: Sequence[LabelledFace]
) -> Array:
    """Points (count, 68, 2) for each face: NaN where the teachers disagree."""
    everything = [*faces, *aside]
    for locate in (mesh, network):
        everything = relabelled(everything, locate(everything))
    ours, theirs = (_with_mirror(locate, everything) for locate in (network, mesh))
    shapes: Array = ours + _MESH_SHARE * (theirs - ours)
    truth = np.array([face.points for face in aside])
    for name, answer in {"network": ours, "mesh": theirs, "both": shapes}.items():
        error = percent_of_eye_distance(answer[len(faces) :], truth, ibug.EYES).mean()
        log.info("teacher %s: error %.2f%%", name, error)
    sides = np.sqrt(np.ptp(shapes, axis=1).prod(1))
    shapes[mean_point_error(ours, theirs) > _MOST_DISAGREEMENT * sides] = np.nan
    return shapes[: len(faces)]


def _with_mirror(locate: Locate, faces: Sequence[LabelledFace]) -> Array:
    mirrored = relabelled(faces, locate([face.mirrored() for face in faces]))
    return (locate(faces) + np.array([face.mirrored().points for face in mirrored])) / 2
