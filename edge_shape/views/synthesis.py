"""Turned and smiling training samples, warped from frontal ones."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from edge_shape.datasets import Sample
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array, fit_similarity, invert, transform_points
from edge_shape.runtime.patches import cut_patch
from edge_shape.shapes.alignment import align, face_affine
from edge_shape.training.scheme import Scheme
from edge_shape.views.view_set import FittedView, ViewSet
from edge_shape.views.warp import show_as

_log = logging.getLogger(__name__)

# Up to this many samples, each gets two variations of a view. Larger sets vary enough with one.
_SMALL_SET = 300
# People differ most in how far they turn, nod and smile. The rest is largely noise in the labels.
_RESIDUAL_MODES = 3
# A portrait holds all that training reads of a face, so a large photo costs no more to warp.
_PORTRAIT_SIDES, _PIXELS_PER_SIDE = 3, 100
_REMEMBERED_PICTURES = 8


def synthetic_samples(samples: Sequence[Sample], views_file: Path, scheme: Scheme) -> list[Sample]:
    """Each sample in each view of the file, with its source's group, rendered on demand."""
    view_set = ViewSet.load(views_file)
    if (count := len(samples[0].points)) != view_set.point_count:
        raise InputError(
            f"the labels have {count} points, but the views in {views_file} have "
            f"{view_set.point_count}: fit views on labels of the same scheme"
        )
    whole = [sample for sample in samples if np.isfinite(sample.points).all()]
    if not whole:
        raise InputError("every label has missing points, and views need every point of a shape")
    if skipped := len(samples) - len(whole):
        _log.warning("%d of %d labels have missing points and get no views", skipped, len(samples))
    if scheme.kind == "face":
        whole = [_portrait(sample, scheme) for sample in whole]
    shapes = np.array([sample.points for sample in whole])
    rng = np.random.default_rng(0)
    signs = (1, -1) if len(whole) <= _SMALL_SET else (1,)
    varied = []
    for name, estimates in view_set.predict(shapes).items():
        residuals = _resampled_residuals(view_set.views[name], shapes, rng)
        varied += [(name, estimates + sign * residuals) for sign in signs]
    # A source's views follow one another, so each thread decodes its picture once.
    grey = lru_cache(_REMEMBERED_PICTURES)(Sample.grey)
    return [
        replace(
            sample,
            points=estimates[index],
            load=partial(_render, grey, sample, estimates[index], scheme),
            origin=f"{sample.origin}, view {name}",
        )
        for index, sample in enumerate(whole)
        for name, estimates in varied
    ]


def _portrait(face: Sample, scheme: Scheme) -> Sample:
    """The face and its surroundings, cut out at one size."""
    box, size = face_affine(face.points, scheme.reference), _PORTRAIT_SIDES * _PIXELS_PER_SIDE
    return replace(
        face,
        points=transform_points(face.points, invert(box)) * _PIXELS_PER_SIDE + (size - 1) / 2,
        box=None,
        load=lambda: cut_patch(face.grey(), box, size, _PORTRAIT_SIDES),
    )


def _resampled_residuals(view: FittedView, shapes: Array, rng: Generator) -> Array:
    """For each shape, the main ways in which some real person's view differed from their estimate.

    Estimates all turn and smile by the average amount, and real people do not.
    """
    reference = view.estimator.reference_
    sources = align(view.sources, reference)
    residuals = align(view.targets, sources) - view.estimator.predict(sources)
    flat = residuals.reshape(len(residuals), -1)
    modes = np.linalg.svd(flat, full_matrices=False)[2][:_RESIDUAL_MODES]
    main = (flat @ modes.T @ modes).reshape(residuals.shape)
    drawn = np.resize(rng.permutation(len(residuals)), len(shapes))
    moves: Array = main[drawn] @ fit_similarity(reference, shapes)[:, :2]
    return moves


def _render(
    grey: Callable[[Sample], Array], source: Sample, points: Array, scheme: Scheme
) -> Array:
    return show_as(grey(source), source.points, points, scheme)
