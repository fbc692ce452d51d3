"""From MediaPipe's mesh of 468 vertices to iBUG's 68 points and a head pose.

The rule follows iBUG's description of its points. Nothing in it is fitted to their labels.
"""

from collections.abc import Iterable

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from edge_shape.datasets.sample import Sample
from edge_shape.runtime.geometry import Array, compose, transform_points
from edge_shape.runtime.roi import Roi
from edge_shape.shapes import ibug
from export.faces import as_records, cut_face
from export.mediapipe import FaceMesh

# fmt: off
_OVAL = [127, 234, 93, 132, 58, 172, 136, 150, 149, 176, 148, 152]
"""From the temple on the picture's left down to the chin."""
_VERTICES = {
    17: [70, 70, 46, 156], 18: [63, 63, 63, 105, 53], 19: [105, 105, 66],
    20: [66, 66, 107, 107, 65],
    21: [107, 107, 55, 55, 9], 27: [168, 168, 168, 6], 28: [197], 29: [195, 5], 30: [4],
    31: [98, 240, 99], 32: [97], 33: [2, 2, 2, 164],
    36: [33, 246, 7], 37: [160, 159], 38: [158, 158, 157], 39: [133], 40: [153], 41: [144],
    48: [61], 49: [39, 39, 39, 40], 50: [37, 37, 37, 37, 0], 51: [0, 0, 11],
    57: [17], 58: [84], 59: [91, 181], 60: [78], 61: [82], 62: [13], 66: [14], 67: [87],
}
"""Each point of the left half or the midline is the mean of these."""
# fmt: on
_EYE_CORNERS, _NOSE_BASE = [33, 263], 2
_MIDLINE = 0.2
"""In box sides. The nose and lips, which lie nearer than this to it, are no part of the outline."""


def with_meshes(samples: Iterable[Sample], mirror: Array | None = None) -> Array:
    """The samples' records. Given each vertex's twin, the mesh is averaged with a mirror's."""
    network = FaceMesh()

    def record(sample: Sample) -> Array:
        assert sample.box
        face, into = cut_face(sample)
        image, roi = sample.image(), Roi.from_box(*sample.box)
        mesh = network(image, roi.affine)[0]
        if _roi_of(mesh).gap_to(roi) > 0.15 or abs(np.angle(_roi_of(mesh).x_axis)) > 0.2:
            mesh = network(image, _roi_of(mesh).affine)[0]
        if mirror is not None:
            roi = _roi_of(mesh)
            other, logit = network(image, compose(np.eye(3, 2) * (-1, 1), roi.affine))
            gap = np.linalg.norm((other[mirror] - mesh)[:, :2], axis=1).mean() / abs(roi.x_axis)
            face["mesh_gap"] = gap if logit > 0 else np.inf
            mesh = (mesh + other[mirror]) / 2
        face["mesh"] = np.column_stack(
            [transform_points(mesh[:, :2], into), mesh[:, 2] * into[0, 0]]
        )
        return face

    return as_records(map(record, samples))


def _roi_of(mesh: Array) -> Roi:
    points = mesh[:, 0] + 1j * mesh[:, 1]
    across = np.diff(points[_EYE_CORNERS]).item()
    level = points * abs(across) / across
    width, height = np.ptp(level.real), np.ptp(level.imag)
    centre = complex(level.real.min() + width / 2, level.imag.min() + 0.58 * height)
    return Roi(centre * across / abs(across), (0.83 * width * height) ** 0.5 * across / abs(across))


class MeshRule:
    """`fronts` (count, 468, 3) are meshes of level faces that look at the camera."""

    def __init__(self, fronts: Array) -> None:
        sides = np.array([abs(_roi_of(mesh).x_axis) for mesh in fronts])
        mean = ((fronts - fronts.mean(1, keepdims=True)) / sides[:, None, None]).mean(0)
        self.mirror = linear_sum_assignment(cdist(mean, mean * (-1, 1, 1), "sqeuclidean"))[1]
        self.mean = (mean + mean[self.mirror] * (-1, 1, 1)) / 2
        """The mean face, in box sides."""
        x, y, _ = self.mean.T
        self._rigid = y <= y[_NOSE_BASE]
        self._cheek = np.flatnonzero((x < -_MIDLINE) | ((x < 0.01) & (y > y[17] + 0.04)))
        self._blend = np.zeros((ibug.POINT_COUNT, len(mean)))
        for point, vertices in _VERTICES.items():
            np.add.at(self._blend[ibug.MIRROR[point]], self.mirror[vertices], 1)
            np.add.at(self._blend[point], vertices, 1)
        self._blend /= self._blend.sum(1, keepdims=True).clip(1)

    def axes(self, mesh: Array) -> Array:
        """(3, 3): the head's right, down and forward axes, each one box side long."""
        mean, own = (each[self._rigid] - each[self._rigid].mean(0) for each in (self.mean, mesh))
        left, scales, right = np.linalg.svd(mean.T @ own)
        axes: Array = left @ right * scales.sum() / np.square(mean).sum()
        return axes

    def points(self, mesh: Array, axes: Array) -> Array:
        """(68, 2). The jaw's points are evenly spaced along the outline that can be seen."""
        down = axes[1, :2] / np.hypot(*axes[1, :2])
        level = np.array([[down[1], down[0]], [-down[0], down[1]]])
        flat = mesh[:, :2] @ level
        points: Array = self._blend @ mesh[:, :2]
        points[:9] = self._jaw(flat) @ level.T
        points[16:7:-1] = self._jaw(flat[self.mirror] * (-1, 1)) * (-1, 1) @ level.T
        return points

    def _jaw(self, flat: Array) -> Array:
        """The left half's nine points, for the vertices (468, 2) of an upright head."""
        hull = cv2.convexHull(flat[self._cheek].astype(np.float32))[:, 0]
        from_chin = np.roll(hull, -hull[:, 1].argmax(), axis=0)
        edge = from_chin[: from_chin[:, 1].argmin() + 1][::-1]
        oval = flat[_OVAL]
        oval[:-1, 0] = np.minimum(oval[:-1, 0], np.interp(oval[:-1, 1], edge[:, 1], edge[:, 0]))
        lengths = np.append(0, np.linalg.norm(np.diff(oval, axis=0), axis=1).cumsum())
        steps = np.linspace(0, lengths[-1], 9)
        return np.column_stack([np.interp(steps, lengths, column) for column in oval.T])
