"""Label faces: by MediaPipe's mesh where that is sure, and by our own teacher."""

import numpy as np
import torch
from sklearn.linear_model import Ridge

from edge_shape.runtime.geometry import Array, compose, fit_similarity, invert, transform_points
from edge_shape.runtime.patches import cut_patch
from edge_shape.shapes import ibug
from edge_shape.shapes.measures import mean_point_error
from edge_shape.training.kernel import blocks
from export.faces import MIDDLE, SIDE, yaw_of
from export.mesh import MeshRule
from export.networks import FaceNetwork, split
from export.targets import TARGET, mirror

_SURE_MESH_GAP, _SURE_MESH_YAW = 0.024, 48
"""On a profile the mesh stops turning at about 45 degrees, and its mirror image disagrees."""
_SURE_TEACHER_GAP, _MOST_DRIFT = 0.035, 0.6
"""In box sides."""
_TEACHER_SHARE = 0.75


def by_mesh(faces: Array, rule: MeshRule) -> None:
    """In place. Labels that people placed stay, and a face whose mesh is unsure gets no yaw."""
    for face in faces:
        axes = rule.axes(face["mesh"])
        face["axes"], yaw = axes[:, :2], yaw_of(axes[:, :2])
        if not np.isnan(face["points"]).any():
            face["yaw"] = yaw
        elif face["mesh_gap"] < _SURE_MESH_GAP and abs(yaw) < _SURE_MESH_YAW:
            face["points"], face["yaw"] = rule.points(face["mesh"], axes), yaw


def has_sure_mesh(faces: Array) -> Array:
    is_sure: Array = (faces["mesh_gap"] < _SURE_MESH_GAP) & (np.abs(faces["yaw"]) < _SURE_MESH_YAW)
    return is_sure


def label_the_rest(faces: Array, teacher: FaceNetwork, reference: Array) -> None:
    """In place. A face with no labels gets the teacher's, if those agree with its mirror's."""
    for rows in _chunks(np.isnan(faces["yaw"])):
        images, affines = faces["image"][rows], np.tile(MIDDLE.affine, (len(rows), 1, 1))
        for _ in range(2):
            affines = fit_similarity(reference, _look(teacher, images, affines)["points"])
        plain, mirrored = (_look(teacher, images, affines, each) for each in (False, True))
        drift = np.abs(np.log(np.hypot(*affines[:, 0].T) / SIDE))
        drift += np.hypot(*(affines[:, 2] - MIDDLE.affine[2]).T) / SIDE
        gaps = mean_point_error(plain["points"], mirrored["points"])
        for name in ("points", "axes"):
            faces[name][rows] = (plain[name] + mirrored[name]) / 2
        faces["smile"][rows] = ((plain["signals"] + mirrored["signals"])[:, 1] / 2).clip(0, 1)
        faces["mesh_gap"][rows] = np.inf
        is_sure = (gaps < _SURE_TEACHER_GAP * SIDE) & (drift < _MOST_DRIFT)
        faces["yaw"][rows] = np.where(is_sure, [*map(yaw_of, faces["axes"][rows])], np.nan)


def refine(faces: Array, teacher: FaceNetwork, reference: Array) -> None:
    """In place. Points move most of the way to those of a teacher that knows no profiles."""
    shares = np.interp(np.abs(faces["yaw"]), (40, 60), (_TEACHER_SHARE, 0))
    for rows in _chunks(shares > 0):
        images, points = faces["image"][rows], faces["points"][rows]
        affines = fit_similarity(reference, points)
        seen = [_look(teacher, images, affines, each)["points"] for each in (False, True)]
        faces["points"][rows] += shares[rows, None, None] * (np.mean(seen, axis=0) - points)


def _chunks(is_chosen: Array) -> list[Array]:
    rows = np.flatnonzero(is_chosen)
    return [rows[block] for block in blocks(rows, 1024)]


def _look(teacher: FaceNetwork, images: Array, affines: Array, mirrored: bool = False) -> Array:
    """The teacher's answers, as targets in the images' pixels."""
    size, extent = teacher.window.size, teacher.window.extent
    cuts = compose(np.eye(3, 2) * (-1 if mirrored else 1, 1), affines)
    patches = [cut_patch(*pair, size, extent, True) for pair in zip(images, cuts, strict=True)]
    estimate = split(torch.from_numpy(teacher.apply_to(np.array(patches))))
    targets = np.zeros(len(images), TARGET)
    for name in ("points", "axes", "signals"):
        targets[name] = getattr(estimate, name).numpy()
    if mirrored:
        mirror(targets)
    targets["points"] = transform_points(targets["points"], affines)
    targets["axes"] = targets["axes"] @ affines[:, :2]
    return targets


class MeshRegression:
    """From the mesh to the points as people placed them on some faces, by ridge regression."""

    def __init__(self, rule: MeshRule, labelled: Array) -> None:
        self._rule = rule
        meshes, points = labelled["mesh"], labelled["points"]
        meshes = np.concatenate([meshes, meshes[:, rule.mirror] * (-1, 1, 1)])
        points = np.concatenate([points, points[:, ibug.MIRROR] * (-1, 1)])
        features, affines = self._features(meshes)
        targets = transform_points(points, invert(affines))
        self._ridge = Ridge(0.05).fit(features, targets.reshape(len(targets), -1))

    def __call__(self, meshes: Array) -> Array:
        features, affines = self._features(meshes)
        return transform_points(self._ridge.predict(features).reshape(len(meshes), -1, 2), affines)

    def _features(self, meshes: Array) -> tuple[Array, Array]:
        affines = fit_similarity(self._rule.mean[:, :2], meshes[..., :2])
        ruled = [self._rule.points(mesh, self._rule.axes(mesh)) for mesh in meshes]
        flat = transform_points(np.concatenate([meshes[..., :2], ruled], axis=1), invert(affines))
        return flat.reshape(len(meshes), -1), affines


def asymmetry(labelled: Array, rule: MeshRule, reference: Array) -> Array:
    """(68, 2) in box sides: the part of people's labels that a mirror does not mirror.

    300-W's points lie about 1% of the eye distance to the picture's right. Trained on mirror
    images, a network would meet that as noise.
    """
    ruled = np.array([rule.points(mesh, rule.axes(mesh)) for mesh in labelled["mesh"]])
    back = invert(fit_similarity(reference, labelled["points"]))[:, :2]
    usual = np.median((labelled["points"] - ruled) @ back, axis=0)
    odd: Array = (usual - usual[ibug.MIRROR] * (-1, 1)) / 2
    return odd


def symmetrise(faces: Array, odd: Array, reference: Array) -> None:
    """In place."""
    faces["points"] -= odd @ fit_similarity(reference, faces["points"])[:, :2]
