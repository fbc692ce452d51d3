"""Work out a landmark scheme's mirror pairs and eyes from its mean shape."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from edge_shape.runtime.geometry import Array, fit_similarity, transform_points
from edge_shape.shapes import ibug

_ROUNDS = 3
_LARGEST_ASYMMETRY = 0.06
"""How far a point may be from its partner's mirror image, as a fraction of the shape's size."""
_LARGEST_FACE_ASYMMETRY = 0.15
"""The same on average and in box sides, when the mirror stands on the face's midline."""

_EYE_REACH = np.array([0.15, 0.085])
"""In box sides: the half-axes of an ellipse round an eye that leaves out its brow."""


def mirror_pairs(shape: Array) -> list[int] | None:
    """For each point of an upright mean shape (n, 2), its partner. None if it is not symmetric."""
    mirrored = (shape - shape.mean(0)) * (-1, 1) + shape.mean(0)
    for _ in range(_ROUNDS):
        partners = linear_sum_assignment(cdist(shape, mirrored, "sqeuclidean"))[1]
        if len(shape) > 1:
            mirrored = transform_points(mirrored, fit_similarity(mirrored[partners], shape))
    gap = np.linalg.norm(mirrored[partners] - shape, axis=1).max()
    mutual = (partners[partners] == np.arange(len(shape))).all()
    symmetric = mutual and gap <= _LARGEST_ASYMMETRY * np.ptp(shape, axis=0).max()
    return partners.tolist() if symmetric else None


def face_mirror_pairs(shape: Array) -> list[int] | None:
    """`mirror_pairs` for a mean face (n, 2) in box sides from the centre of its box.

    One brow is symmetric in itself, but a mirrored face has the other brow in its place.
    """
    partners = mirror_pairs(shape)
    if partners is None:
        return None
    gaps = np.linalg.norm(shape[partners] * (-1, 1) - shape, axis=1)
    return partners if gaps.mean() <= _LARGEST_FACE_ASYMMETRY else None


def find_eyes(shape: Array, centres: Array) -> list[list[int]] | None:
    """The points of each eye, the picture's left first. None if either eye has none.

    `shape` (n, 2) is a mean face in box sides from the centre of its box, brows to chin, and
    `centres` (2, 2) is where its eyes are.
    """
    if is_ibug(shape):
        return [list(eye) for eye in ibug.EYES]
    near = np.linalg.norm((shape - centres[:, None]) / _EYE_REACH, axis=-1) < 1
    return [np.flatnonzero(eye).tolist() for eye in near] if near.any(1).all() else None


def is_ibug(shape: Array) -> bool:
    """Whether an upright mean shape (n, 2) follows iBUG's 68-point scheme."""
    if len(shape) != ibug.POINT_COUNT:
        return False
    centred = shape - shape.mean(0)
    gaps = np.linalg.norm(centred[ibug.MIRROR] * (-1, 1) - centred, axis=1)
    return bool(gaps.mean() < 0.15 * np.ptp(shape, axis=0).max())
