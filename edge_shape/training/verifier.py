"""Learn an object's score: kernel ridge regression from a fit's features to right or wrong.

The negatives are what the finished cascade makes of the detector's false proposals, of starts that
are far off, and of pictures of nothing, so they are the mistakes that it will make in use.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from edge_shape.runtime.geometry import Array, compose, invert, similarity, transform_points
from edge_shape.runtime.objects.detector import ObjectDetector
from edge_shape.runtime.objects.finder import picture_starts
from edge_shape.runtime.patches import cut_patch
from edge_shape.training.augmentation import jitter
from edge_shape.training.cascade import Run, Scorer
from edge_shape.training.detector import clutter
from edge_shape.training.examples import Examples
from edge_shape.training.gradients import Gradients
from edge_shape.training.graph import Graph
from edge_shape.training.kernel_ridge import CASCADE_NOISE, KernelRidge
from edge_shape.training.linear_map import fit_pca
from edge_shape.training.objects import Backdrop, ObjectLayout
from edge_shape.training.reader import FeatureInputs, Reader

_POSITIVES, _FALSE_STARTS, _CLUTTER_PICTURES, _STARTS_IN_CLUTTER = 1500, 600, 150, 3
_JITTER = 0.025, 0.04, 4.0
"""Of the positives' shift, scale and degrees: a right fit is never exact."""
_WRONG = 0.3
"""In object sizes: a fit whose points are this far off on average is a negative."""
_WHOLE, _PARTS = Gradients(8, 3, 1.2), Gradients(3, 3, 0.35, round_each_point=True)
_MOST_PARTS, _PARTS_WEIGHT = 8, 1.2
_COMPONENTS, _CENTRES, _ALPHA = 128, 384, 0.3
_HINGE_ROUNDS = 3
_BATCH = 128


def fit_scorer(
    run: Run, detector: ObjectDetector, examples: Examples, layout: ObjectLayout, rng: Generator
) -> Scorer:
    size, extent = run.info.patch_size, run.info.patch_extent
    reader = Reader.of(_features, size, extent, np.array(run.info.reference_shape))
    right = examples[np.sort(rng.permutation(len(examples))[:_POSITIVES])]
    points = transform_points(right.points, jitter(rng, len(right), *_JITTER))
    parts = [reader.read(right.patches, points).features]
    starts = list(_false_starts(layout, detector, rng))
    for first in range(0, len(starts), _BATCH):
        batch = starts[first : first + _BATCH]
        patches = np.array([cut_patch(each.grey, start, size, extent) for each, start in batch])
        fits = run.predict(patches)[0]
        is_wrong = [_is_wrong(fit, *case) for fit, case in zip(fits, batch, strict=True)]
        parts.append(reader.read(patches, fits).features[is_wrong])
    projection = fit_pca(features := np.concatenate(parts), _COMPONENTS)
    features = projection.transform(features)
    labels = (np.arange(len(features)) < len(right)).astype(float)[:, None]
    # With no intercept, whatever is unlike all that it has seen scores 0.
    regressor = KernelRidge(_ALPHA, centres=_CENTRES, fit_intercept=False, noise=CASCADE_NOISE)
    weights = np.ones(len(labels))
    for _ in range(_HINGE_ROUNDS):
        scores = regressor.fit(features, labels, weights).predict(features)[:, 0]
        # Scores are clipped, so rows past 0 or 1 cost nothing: a squared hinge loss.
        weights = np.where((scores < 0) | (scores > 1), 0.01, 1)
        regressor.set_params(centres=regressor.centres_, gamma=regressor.gamma_)
    return Scorer(reader.projected(projection), regressor)


def _features(graph: Graph, inputs: FeatureInputs) -> str:
    """Of the whole object, and round a few of its points, which tell head from tail."""
    assert inputs.points
    chosen = np.unique(np.linspace(0, inputs.count - 1, _MOST_PARTS).astype(int))
    points = graph.add("Gather", inputs.points, chosen, axis=1)
    parts = _PARTS(graph, replace(inputs, points=points, count=len(chosen)))
    parts = graph.add("Mul", parts, _PARTS_WEIGHT / len(chosen) ** 0.5)
    return graph.add("Concat", _WHOLE(graph, inputs), parts, axis=1)


def _false_starts(
    layout: ObjectLayout, detector: ObjectDetector, rng: Generator
) -> Iterator[tuple[Backdrop, Array]]:
    """Pictures, each with an ROI (3, 2) from which the cascade may go wrong."""
    backdrops = layout.backdrops
    each_gives = -(-_FALSE_STARTS // len(backdrops))
    for backdrop in backdrops:
        search = layout.search.copy()
        search["sizes"] = [size * backdrop.zoom for size in search["sizes"]]
        search["picture_side"] = float(np.sqrt(backdrop.grey.size))
        proposed = [roi.affine for roi in picture_starts(detector, search, backdrop.grey)]
        rois = backdrop.rois[rng.choice(len(backdrop.rois), each_gives)]
        angles = rng.choice([0, 0.5, 1, 1, 1.5], each_gives) * np.pi
        x_axes = np.exp(rng.normal(0, 0.3, each_gives) + 1j * angles)
        shifts = rng.normal(0, 1, (each_gives, 2)) @ (1, 1j) * rng.choice([0.1, 0.6], each_gives)
        displaced = list(compose(similarity(x_axes, shifts), rois))
        for start in (proposed[: max(4, 2 * each_gives // 3)] + displaced)[: max(6, each_gives)]:
            yield backdrop, start
    nothing = backdrops[0].shapes[:0]
    for _ in range(_CLUTTER_PICTURES):
        grey = clutter(rng, 256)
        backdrop = Backdrop(grey, nothing, nothing, 1, np.eye(3, 2))
        for roi, _ in detector.propose(grey, [64, 100], (0, 0, 256, 256), 4)[:_STARTS_IN_CLUTTER]:
            yield backdrop, roi.affine


def _is_wrong(fit: Array, backdrop: Backdrop, start: Array) -> bool:
    if not len(backdrop.shapes):
        return True
    errors = (transform_points(fit, start) - backdrop.shapes) @ invert(backdrop.rois)[:, :2]
    return bool(np.linalg.norm(errors, axis=-1).mean(-1).min() > _WRONG)
