"""Procrustes alignment of sets of shapes."""

import numpy as np

from edge_shape.runtime.geometry import (
    Array,
    box_affine,
    box_around,
    fit_similarity,
    invert,
    similarity,
    transform_points,
)
from edge_shape.shapes import ibug
from edge_shape.shapes.completion import filled, mean_shape
from edge_shape.shapes.measures import shape_size


def in_own_box(shapes: Array) -> Array:
    """Shapes (..., n, 2) moved and scaled so that their boxes are centred and of unit area."""
    return transform_points(shapes, invert(box_affine(box_around(shapes))))


def align(shapes: Array, reference: Array) -> Array:
    """Shapes (..., n, 2) in the coordinates of the reference that was fitted to each."""
    return transform_points(shapes, invert(fit_similarity(reference, shapes)))


def reference_shape(shapes: Array) -> Array:
    """`mean_shape` in a box of unit area, at the angle of the mean of the boxed shapes."""
    mean = mean_shape(shapes)
    upright = in_own_box(filled(shapes, mean)).mean(0)
    return in_own_box(transform_points(mean, fit_similarity(mean, upright)))


def face_affine(points: Array, reference: Array) -> Array:
    """The upright affine map of a face's box, brows to chin, though its points may be only a few.

    `points` is (..., n, 2) with none missing, and `reference` (n, 2) is their mean in that box.
    """
    if len(reference) == ibug.POINT_COUNT and shape_size(reference) > 0.9:
        return box_affine(box_around(points))
    fitted = fit_similarity(reference, points) @ (1, 1j)
    return similarity(np.abs(fitted[..., 0]) + 0j, fitted[..., 2])
