"""The faces that the networks train on, cut exactly as the runtime cuts them."""

from collections.abc import Sequence

import numpy as np

from edge_shape.runtime import screen
from edge_shape.runtime.geometry import (
    Array,
    box_affine,
    box_around,
    compose,
    fit_similarity,
    invert,
    transform_points,
)
from edge_shape.runtime.patches import cut_patch
from edge_shape.shapes.alignment import align
from edge_shape.training.augmentation import jitter, relight, roughen, shrink
from export.faces import LabelledFace

PATCH_SIZE, PATCH_EXTENT = 64, screen.EXTENT
"""The screen learns from patches that are cut by the same code, only with fewer pixels."""
_SIDES = 9.5, 56
"""In pixels: from 4.3 to 25 between the eyes, past which the patch gains no more detail."""


def face_patches(
    faces: Sequence[LabelledFace],
    weights: Array,
    reference: Array,
    rooms: Sequence[Array],
    count: int,
    size: int = PATCH_SIZE,
) -> Array:
    """Records of a `patch` and its `points`, in box sides.

    The faces are really shrunk, often rough, and cut from a box that is not quite right.
    """
    rng = np.random.default_rng(0)
    shapes = np.array([face.points for face in faces])
    # Turned heads and open mouths are rare, so they are drawn more often.
    weights = weights * np.sqrt(mean_distance_from(reference, shapes) + 1e-6)
    chosen = rng.choice(len(faces), count, p=weights / weights.sum())
    starts = np.where(
        rng.random((count, 1, 1)) < 0.7,
        jitter(rng, count, shift=0.055, scale=0.08, degrees=7),
        jitter(rng, count, shift=0.11, scale=0.16, degrees=18),
    )
    starts[:, :2] += rng.normal(0, 0.025, (count, 2, 2))
    sides = np.abs(fit_similarity(reference, shapes)[:, 0] @ (1, 1j))
    affines = compose(starts, box_affine(box_around(shapes))[chosen])
    records = np.empty(count, [("patch", np.uint8, (size, size)), ("points", np.float32, (68, 2))])
    records["points"] = transform_points(shapes[chosen], invert(affines))
    for record, index, affine in zip(records, chosen, affines, strict=True):
        face = faces[index]
        if rng.random() < 0.2:
            face = face.occluded(rooms, rng)
        side = _SIDES[0] * (_SIDES[1] / _SIDES[0]) ** rng.random()
        image, into = shrink(face.image, side / sides[index])
        if rng.random() < 0.6:
            image = relight(image, rng)
        if rng.random() < 0.5:
            image = roughen(image, rng)
        record["patch"] = cut_patch(image, compose(affine, into), size, PATCH_EXTENT)
    return records


def mean_distance_from(reference: Array, shapes: Array) -> Array:
    distance: Array = np.linalg.norm(align(shapes, reference) - reference, axis=2).mean(1)
    return distance
