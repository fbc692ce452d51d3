"""New labelled faces from real ones: turned on a 3D head, blinking, open-mouthed or morphed."""

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial import Delaunay

from edge_shape.runtime.geometry import Array, fit_similarity, transform_points
from edge_shape.shapes import ibug
from export.faces import MIDDLE, SIDE, SIZE, yaw_of
from export.mesh import MeshRule
from export.painting import paint

_PIXELS = np.stack(np.meshgrid(*[np.arange(SIZE, dtype=np.float32)] * 2), axis=-1)
_COARSE = _PIXELS[::2, ::2] @ np.array([1, 1j], np.complex64) + np.complex64(0.5 + 0.5j)
_SKULL_CENTRE, _SKULL_RADII = np.array([0, -0.25, -0.55]), np.array([0.54, 0.72, 0.64])
"""An ellipsoid, in box sides along the head's axes from the mean of the mesh."""


class HeadTurner:
    """Turns a picture as a solid: its face's mesh, on a plain skull, before a flat background.

    This is the face profiling of Zhu et al. (2016). About an upright axis each row of pixels
    slides within itself, so a running maximum does the work of a depth buffer.
    """

    def __init__(self, rule: MeshRule) -> None:
        self._rule, self._triangles = rule, Delaunay(rule.mean[:, :2]).simplices

    def __call__(self, face: Array, degrees: float, is_nod: bool = False) -> Array:
        """The face turned to the picture's right by so much more, or else nodding down."""
        mesh, axes = face["mesh"], self._rule.axes(face["mesh"])
        centre = mesh.mean(0) + _SKULL_CENTRE @ axes
        along = int(is_nod)
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        rotation = np.eye(3)
        rotation[np.ix_([along, 2], [along, 2])] = (cos, -sin), (sin, cos)
        turned = (mesh - centre) @ rotation
        shift = centre.copy()
        shift[along] = MIDDLE.centre.real - turned[:, along].mean()

        depths = self._depths(mesh - (0, 0, centre[2]), axes, centre)
        slid = (_PIXELS[..., along] - centre[along]) * cos + depths * sin + shift[along]
        steps, way = np.arange(SIZE), 1 if degrees > 0 else -1
        rows = way * (slid.T if is_nod else slid)[:, ::way]
        seen = [np.interp(way * steps, row, steps[::way]) for row in np.maximum.accumulate(rows, 1)]
        origins = _PIXELS.copy()
        origins[..., along] = np.transpose(seen) if is_nod else seen

        result: Array = face.copy()
        result["image"] = cv2.remap(face["image"], origins, None, cv2.INTER_LINEAR)
        result["mesh"], new_axes = turned + shift, axes @ rotation
        # Whatever a better labeller saw that the mesh did not turns with the face.
        surplus = (face["points"] - self._rule.points(mesh, axes)) @ rotation[:2, :2]
        result["points"] = self._rule.points(result["mesh"], new_axes) + surplus
        result["axes"] = new_axes[:, :2]
        result["yaw"] = yaw_of(result["axes"])
        return result

    def _depths(self, mesh: Array, axes: Array, centre: Array) -> Array:
        """How far each pixel stands out from the skull's centre."""
        to_sphere = np.linalg.inv(_SKULL_RADII[:, None] * axes)
        rays, inward = (_PIXELS - centre[:2]) @ to_sphere[:2], to_sphere[2]
        half, length = rays @ inward, inward @ inward
        reach = half**2 - length * (np.square(rays).sum(2) - 1)
        depths = np.where(reach > 0, (np.sqrt(reach.clip(0)) - half) / length, 0).astype(np.float32)
        cv2.GaussianBlur(depths, (0, 0), 2, depths)
        corners = mesh[self._triangles]
        corners = corners[np.argsort(corners[..., 2].mean(1))]
        pixels = np.round(corners[..., :2] * 16).astype(np.int32)
        for triangle, depth in zip(pixels, corners[..., 2].mean(1).tolist(), strict=True):
            cv2.fillConvexPoly(depths, triangle, depth, shift=4)
        return cv2.GaussianBlur(depths, (0, 0), 0.9)


def blink(face: Array, rng: Generator) -> Array:
    """Both eyes shut or, now and then, one."""
    result: Array = face.copy()
    image, points, down = result["image"], result["points"], face["axes"][1]
    shade, lashes = rng.uniform(0.7, 1.05), rng.uniform(0.15, 0.65)
    for eye in rng.permutation(ibug.EYES)[: 1 if rng.random() < 0.15 else 2]:
        outline, centre = points[eye], points[eye].mean(0)
        below = cv2.getRectSubPix(image, (5, 3), (centre + 0.1 * down).tolist()).mean((0, 1))
        lid = centre + 1.2 * (outline - centre) + np.outer([0, -1, -1, 0, 0.4, 0.4], 0.018 * down)
        paint(image, lid, below * shade, softness=0.7)
        seam = outline[[5, 4]] + rng.uniform(0, 0.35) * (outline[[1, 2]] - outline[[5, 4]])
        gap = rng.uniform(0.003, 0.01) * down
        points[eye[[1, 2]]], points[eye[[5, 4]]] = seam - gap, seam + gap
        thickness = np.outer([0, -1, -1, 0, 1, 1], rng.uniform(0, 0.007) * down)
        paint(image, points[eye] + thickness, below * lashes, softness=0.5)
    return result


def open_mouth(face: Array, rng: Generator) -> Array:
    """The jaw dropped, with the dark of the mouth and maybe teeth between the lips."""
    points, (right, down, _) = face["points"], face["axes"]
    shares = np.zeros(ibug.POINT_COUNT)
    shares[:17] = np.hanning(17) * 0.85
    shares[[48, 54, 60, 64]], shares[55:60], shares[65:68] = 0.4, (0.8, 1, 1, 1, 0.8), 1
    shares[[49, 50, 51, 52, 53, 61, 62, 63]] = -0.1
    drop = max(0.02, rng.uniform(0.08, 0.28) - np.hypot(*(points[66] - points[62])) / SIDE)
    moves = np.outer(shares, drop * down)
    moves[48:] -= np.outer(
        (points[48:] - points[62]) @ right / SIDE**2, rng.uniform(0, 0.25) * right
    )
    result = _warped(face, points + moves)
    inner, light = result["points"][60:], cv2.mean(face["image"][44:68, 44:68])[2]
    paint(result["image"], inner, light * rng.uniform(0.05, 0.35) * np.array([0.6, 0.55, 1]), 0.5)
    if rng.random() < 0.6:
        teeth = np.vstack([inner[1:4], inner[3:0:-1] + min(drop / 2, rng.uniform(0, 0.05)) * down])
        teeth += (teeth - teeth.mean(0)) * (0.5, 0)
        paint(result["image"], teeth, light * rng.uniform(0.7, 1.1) * np.array([0.8, 0.9, 1]), 0.5)
    result["smile"] = np.nan
    return result


def move_brows(face: Array, rng: Generator) -> Array:
    points = face["points"].copy()
    points[17:27] -= np.outer(rng.normal(1, 0.15, 10), rng.uniform(-0.025, 0.07) * face["axes"][1])
    return _warped(face, points)


def morph(face: Array, partner: Array, rng: Generator) -> Array:
    """A made-up person: one face warped towards the shape of another, and blended with it.

    With only the real ones, a network learns to recognise each person and recall their shape.
    """
    onto_face = fit_similarity(partner["points"], face["points"])
    target = transform_points(partner["points"], onto_face)
    # Smoothed, so that lips and eyelids, whose points nearly touch, are not torn apart.
    nearness = np.exp(-np.square(target[:, None] - target).sum(2) / (0.12 * SIDE) ** 2)
    result = _warped(
        face, face["points"] + nearness @ (target - face["points"]) / nearness.sum(1)[:, None]
    )
    other = partner.copy()
    other["image"] = cv2.warpAffine(
        partner["image"], onto_face.T, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE
    )
    share = rng.uniform(0, 0.5)
    result["image"] = cv2.addWeighted(result["image"], 1 - share, other["image"], share, 0)
    result["points"] += share * (target - result["points"])
    result["smile"] += share * (partner["smile"] - face["smile"])
    return result


def _warped(face: Array, points: Array) -> Array:
    """The face with its points moved there, and its pixels by Shepard's interpolation."""
    offsets = _COARSE[..., None] - (points @ (1, 1j)).astype(np.complex64)
    weights = 1 / np.square(offsets.real**2 + offsets.imag**2 + 0.5)
    pulls = (face["points"] - points).astype(np.float32)
    flow = weights @ pulls / (weights.sum(2, keepdims=True) + (0.25 * SIDE) ** -4)
    origins = _PIXELS + cv2.resize(flow, (SIZE, SIZE))
    result: Array = face.copy()
    result["image"] = cv2.remap(
        face["image"], origins, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE
    )
    result["points"] = points
    return result
