"""Learn an object's detector: a linear template per angle on HOG-like channel features.

The templates are fitted together by ridge regression, with rounds of hard-negative mining.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import onnx
from numpy.random import Generator
from sklearn.linear_model import Ridge

from edge_shape.runtime.geometry import Array, compose, similarity
from edge_shape.runtime.model_info import Search
from edge_shape.runtime.objects.detector import (
    CELL_PIXELS,
    OBJECT_PIXELS,
    pyramid_level,
    pyramid_sizes,
)
from edge_shape.runtime.patches import cut_patch
from edge_shape.runtime.session import open_session
from edge_shape.training.gradients import ORIENTATIONS, add_orientations
from edge_shape.training.graph import BATCH, Graph
from edge_shape.training.objects import Backdrop

_WINDOW = 9
"""In cells: one and a half object sizes."""
_CONTRAST_WINDOW = 5
_CONTRAST_FLOOR = 0.5
"""In grey levels a pixel. Weaker gradients are noise, and are not scaled up."""
_POSITIVES = 3200
_SHIFT, _SCALE, _DEGREES = 0.04, 0.08, 7
"""Standard deviations of the positives' jitter: about what the grid of windows leaves."""
_ANGLE_WIDTH = 14
"""In degrees. A template's target falls off as a Gaussian of its angle from the object's."""
_NEGATIVES_PER_ROUND, _ROUNDS, _MINED_LEVELS = 3000, 3, 100
_CLEARANCE = 0.3
"""In object sizes. A window any nearer to an object is no negative, unless its size is far off."""
_ALPHA = 30.0
_CLUTTER_PICTURES = 12


def fit_detector(backdrops: Sequence[Backdrop], search: Search, rng: Generator) -> onnx.ModelProto:
    """The graph that `ObjectDetector` runs."""
    features = open_session(_graph().SerializeToString())

    def windows(pictures: Array) -> Array:
        """(count, rows, columns, channels, window, window): a view, for grey (count, h, w)."""
        maps = features.run(None, {"pictures": pictures[:, None]})[0]
        maps = np.pad(maps, [(0, 0)] * 2 + [(_WINDOW // 2,) * 2] * 2)
        view = np.lib.stride_tricks.sliding_window_view(maps, (_WINDOW, _WINDOW), (2, 3))
        return np.moveaxis(view, 1, 3)

    crops, offsets = _positives(backdrops, np.array(search["degrees"]), rng)
    middle = crops.shape[1] // CELL_PIXELS // 2
    rows = [windows(part)[:, middle, middle].copy() for part in np.array_split(crops, 32)]
    targets = np.exp(-0.5 * (offsets / _ANGLE_WIDTH) ** 2).astype(np.float32)
    model = None
    for _ in range(_ROUNDS):
        scanner = model and open_session(model.SerializeToString())
        for level, is_clear in _levels(backdrops, search, rng):
            merit = rng.random(is_clear.shape)
            if scanner:
                merit = scanner.run(None, {"pictures": level[None, None]})[0][0].max(0)
            order = np.argsort(-merit[is_clear])[: _NEGATIVES_PER_ROUND // _MINED_LEVELS]
            ys, xs = np.argwhere(is_clear)[order].T
            rows.append(windows(level[None])[0, ys, xs])
        inputs = np.concatenate(rows).reshape(-1, rows[0][0].size)
        ridge = Ridge(_ALPHA).fit(inputs, np.pad(targets, [(0, len(inputs) - len(crops)), (0, 0)]))
        gain = 1 / max(np.median(ridge.predict(inputs[: len(crops)]).max(1)), 1e-3)
        templates = ridge.coef_.reshape(-1, *rows[0].shape[1:])
        model = _graph((templates * gain, ridge.intercept_ * gain))
    assert model
    return model


def clutter(rng: Generator, side: int = 160) -> Array:
    """A grey picture of nothing: a dead-leaves image, from blank to busy, with blur and noise."""
    image = np.full((side, side), rng.integers(256), np.uint8)
    for _ in range(int(400 ** rng.random()) - 1):
        centre, reach = rng.uniform(0, side, 2), side * 0.02 * 20 ** rng.random()
        shade, sides = int(rng.integers(256)), reach * rng.uniform(0.05, 1.5, 2)
        box = centre.tolist(), sides.tolist(), rng.uniform(0, 180)
        if rng.random() < 0.5:
            cv2.ellipse(image, box, shade, cv2.FILLED, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), shade, cv2.LINE_AA)
    noise = rng.normal(0, 60 * rng.random() ** 4, image.shape)
    return cv2.convertScaleAbs(cv2.GaussianBlur(image + noise, (0, 0), rng.uniform(0.3, 1.5)))


def _graph(templates: tuple[Array, Array] | None = None) -> onnx.ModelProto:
    """Grey pictures to feature maps or, given the templates and their biases, to responses."""
    graph = Graph()
    pictures = graph.input("pictures", [BATCH, 1, "height", "width"], np.uint8)
    pixels = graph.add("Cast", pictures, to=onnx.TensorProto.FLOAT)
    padded = graph.add("Pad", pixels, [0, 0, 1, 1] * 2, mode="edge")

    def pooled(maps: str, window: int, stride: int) -> str:
        shape = {"kernel_shape": [window] * 2, "strides": [stride] * 2}
        return graph.add("AveragePool", maps, pads=[(window - stride) // 2] * 4, **shape)

    cells = pooled(add_orientations(graph, padded), CELL_PIXELS + 2, CELL_PIXELS)
    contrast = pooled(graph.add("ReduceMean", cells, axes=[1]), _CONTRAST_WINDOW, 1)
    contrast = graph.add("Add", contrast, _CONTRAST_FLOOR)
    edges = graph.add("Sqrt", graph.add("Div", cells, contrast))
    shades = pooled(pixels, CELL_PIXELS, CELL_PIXELS)
    shades = graph.add("Sub", shades, pooled(shades, _CONTRAST_WINDOW, 1))
    shades = graph.add("Div", shades, graph.add("Mul", contrast, 2.0 * ORIENTATIONS))
    maps = graph.add("Concat", edges, graph.add("Tanh", shades), axis=1)
    if templates:
        maps = graph.add("Conv", maps, *templates, pads=[_WINDOW // 2] * 4)
    return graph.model({graph.name(maps, "responses"): [BATCH, "angles", "rows", "columns"]})


def _positives(
    backdrops: Sequence[Backdrop], degrees: Array, rng: Generator
) -> tuple[Array, Array]:
    """Crops with an object in the middle cell, and its angle from each template's in degrees."""
    objects = [(each.grey, roi) for each in backdrops for roi in each.rois if _is_inside(roi, each)]
    side = (_WINDOW + _CONTRAST_WINDOW - 1) * CELL_PIXELS
    count = _POSITIVES * max(len(degrees), 6) // 16
    angles = rng.choice(degrees, count) + rng.normal(0, _DEGREES, count)
    scales = np.exp(rng.normal(0, _SCALE, count) - 1j * np.radians(angles))
    moves = similarity(scales, rng.normal(0, _SHIFT, (count, 2)) @ (1, 1j))
    crops = np.empty((count, side, side), np.uint8)
    for crop, move, index in zip(crops, moves, rng.choice(len(objects), count), strict=True):
        grey, roi = objects[index]
        double = cut_patch(grey, compose(move, roi), 2 * side, side / OBJECT_PIXELS)
        crop[:] = cv2.resize(double, (side, side), interpolation=cv2.INTER_AREA)
    return crops, (angles[:, None] - degrees + 180) % 360 - 180


def _is_inside(roi: Array, backdrop: Backdrop) -> bool:
    reach = np.hypot(*roi[0]) / 2
    return bool((-reach < roi[2]).all() and (roi[2] - reach < backdrop.grey.shape[::-1]).all())


def _levels(
    backdrops: Sequence[Backdrop], search: Search, rng: Generator
) -> Iterator[tuple[Array, Array]]:
    """Pyramid levels to mine, each with a mask of the cells that show no object."""
    for _ in range(_CLUTTER_PICTURES):
        level, xs, ys = pyramid_level(clutter(rng), 2 * OBJECT_PIXELS)
        yield level, np.ones((len(ys), len(xs)), bool)
    sizes = pyramid_sizes(*search["sizes"])
    for index in np.resize(rng.permutation(len(backdrops)), _MINED_LEVELS - _CLUTTER_PICTURES):
        backdrop = backdrops[int(index)]
        size = rng.choice(sizes) * backdrop.zoom
        level, xs, ys = pyramid_level(backdrop.grey, size)
        x_axes, _, centres = (backdrop.rois @ (1, 1j)).T
        alike = np.abs(np.log2(np.abs(x_axes) / size)) < 0.7
        gaps = np.abs((xs + 1j * ys[:, None])[..., None] - centres[alike])
        is_clear = (gaps > _CLEARANCE * size).all(-1)
        quarter_turns = int(rng.integers(4)) if search["any_angle"] else 0
        yield np.rot90(level, quarter_turns).copy(), np.rot90(is_clear, quarter_turns)
