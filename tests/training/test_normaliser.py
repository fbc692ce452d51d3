import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from edge_shape.runtime.geometry import fit_similarity, similarity, transform_points
from edge_shape.training.normaliser import add_crop, add_lighting, add_point_crops, anchor_points
from edge_shape.training.reader import Reader

rng = np.random.default_rng(0)
PATCHES = rng.integers(0, 256, (3, 32, 32), dtype=np.uint8)
REFERENCE = rng.uniform(-0.5, 0.5, (5, 2))
STARTS = transform_points(
    REFERENCE, similarity(np.array([1, 0.8 + 0.3j, 1.4j]), np.array([0, 0.1, 0.5j]))
)
STARTS += rng.normal(0, 0.02, STARTS.shape)


def slow_crop(patch, affine, size, extent, mode):
    steps = [((index + 0.5) / size - 0.5) * extent for index in range(size)]
    spots = transform_points(np.array([(x, y) for y in steps for x in steps]), affine)
    pixels = (spots / 2 + 0.5) * len(patch) - 0.5
    return map_coordinates(patch.astype(float), pixels.T[::-1], order=1, mode=mode)


def read(add, reference=REFERENCE, anchors=None):
    def features(graph, view):
        return graph.add("Flatten", add(graph, view))

    reader = Reader.of(features, 32, 2, reference, anchors)
    return reader.read(PATCHES, None if reference is None else STARTS)


@pytest.mark.parametrize("reference", [None, REFERENCE])
@pytest.mark.parametrize(("padding", "mode"), [("zeros", "grid-constant"), ("border", "nearest")])
def test_crops_match_a_slow_reference(reference, padding, mode):
    reading = read(lambda g, v: add_crop(g, v.patch, v.affine, 9, 2.4, padding), reference)
    for patch, affine, crop in zip(PATCHES, reading.affines, reading.features, strict=True):
        np.testing.assert_allclose(crop, slow_crop(patch, affine, 9, 2.4, mode), atol=0.01)


@pytest.mark.parametrize("anchors", [None, [[0], [3]], [[0, 1], [2, 4]]])
def test_the_placement_is_the_best_similarity(anchors):
    reading = read(lambda g, v: add_crop(g, v.patch, v.affine, 2, 1), anchors=anchors)
    expected = fit_similarity(anchor_points(REFERENCE, anchors), anchor_points(STARTS, anchors))
    np.testing.assert_allclose(reading.affines, expected, atol=1e-5)


def test_point_crops_are_centred_on_their_points():
    reading = read(lambda g, v: add_point_crops(g, v.patch, v.points, v.affine, 4, 0.3))
    affine = np.vstack([reading.affines[1, :2], STARTS[1, 3]])
    expected = slow_crop(PATCHES[1], affine, 4, 0.3, "nearest")
    np.testing.assert_allclose(reading.features.reshape(3, 5, 16)[1, 3], expected, atol=0.01)


def test_lighting_gives_zero_mean_and_unit_spread():
    crops = read(lambda g, v: add_lighting(g, add_crop(g, v.patch, v.affine, 8, 1))).features
    np.testing.assert_allclose([crops.mean(1), crops.std(1) - 1], 0, atol=1e-3)
