"""Patches that teach what is a face: the detector's hits and mistakes on the training scenes."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from edge_shape.runtime.detection.detector import Proposal
from edge_shape.runtime.geometry import Array, compose, overlap
from edge_shape.runtime.patches import cut_patch
from edge_shape.runtime.roi import Roi
from edge_shape.training.augmentation import jitter, relight, roughen
from export.patch_sets import PATCH_EXTENT
from export.scenes import SMALLEST_SIDE, Scene


def verdict_patches(
    scenes: Sequence[Scene], propose: Callable[[Array], list[Proposal]], size: int, passes: int
) -> Array:
    """Records of a `patch` and `is_face`."""
    rng = np.random.default_rng(0)
    parts = []
    for original in [*scenes] * passes:
        scene = _filmed_again(original, rng)
        centres, sides = scene.rois[:, :2], scene.rois[:, 2]
        is_wanted = scene.clear & (sides > SMALLEST_SIDE)
        # A lost track looks at a place that its face has left.
        anywhere = [
            Roi(rng.uniform(0, scene.image.shape[::-1]) @ (1, 1j), np.exp(rng.uniform(2.3, 4.5)))
            for _ in range(8)
        ]
        # The detector knows these scenes, and on others it is less exact.
        nearly = [
            Roi(complex(*rng.normal((x, y), 0.08 * side)), side * np.exp(rng.normal(0, 0.12)))
            for x, y, side in rng.permutation(scene.rois[is_wanted])[:8]
        ]
        rois = [roi for roi, _ in propose(scene.image)] + anywhere + nearly
        labelled = np.column_stack([centres - sides[:, None] / 2, sides, sides])
        overlaps = overlap(np.array([roi.box for roi in rois]), labelled)
        is_face = (overlaps[:, is_wanted] > 0.4).any(1)
        chosen = np.flatnonzero(is_face | (overlaps < 0.12).all(1))
        records = _records(len(chosen), size)
        records["is_face"] = is_face[chosen]
        jitters = jitter(rng, len(chosen), shift=0.03, scale=0.05, degrees=7)
        for patch, index, noise in zip(records["patch"], chosen, jitters, strict=True):
            affine = compose(noise, rois[index].affine)
            patch[:] = cut_patch(scene.image, affine, size, PATCH_EXTENT)
        parts.append(records)
    return np.concatenate(parts)


def as_faces(patches: Array) -> Array:
    """The records for patches that are known to show faces."""
    records = _records(len(patches), patches.shape[1])
    records["patch"], records["is_face"] = patches, True
    return records


def balanced(verdicts: Array, weights: Array) -> Array:
    """The weights, scaled so that three draws in ten are faces."""
    is_face = np.array(verdicts["is_face"])
    return weights * np.where(is_face, 0.3 / weights[is_face].sum(), 0.7 / weights[~is_face].sum())


def _records(count: int, size: int) -> Array:
    return np.empty(count, [("patch", np.uint8, (size, size)), ("is_face", bool)])


def _filmed_again(scene: Scene, rng: Generator) -> Scene:
    """The scene at another size and in other light, sometimes through a covered lens."""
    factor = min(np.exp(rng.uniform(-0.7, 0.4)), 1000 / max(scene.image.shape))
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    image = cv2.resize(scene.image, None, None, factor, factor, method)
    boxes, clear = scene.boxes * factor, scene.clear
    if rng.random() < 0.06:
        covered = np.full_like(image, int(255 * rng.random() ** 2))
        covered = roughen(covered, rng) if rng.random() < 0.7 else covered
        return Scene(covered, boxes[:0], clear[:0])
    if rng.random() < 0.25:
        # Upside down, a scene has look-alikes that the detector has never been taught.
        image, clear = cv2.flip(image, 0), np.zeros_like(clear)
        boxes[:, 1] = len(image) - boxes[:, 1] - 1.2 * boxes[:, 3]
    if rng.random() < 0.5:
        image = relight(image, rng)
    if rng.random() < 0.35:
        image = roughen(image, rng)
    return Scene(image, boxes, clear)
