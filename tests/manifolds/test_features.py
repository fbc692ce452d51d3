import math

import numpy as np
import pytest

from edge_shape.manifolds.methods.features import add_c1, add_unit_pixels, bands_for
from edge_shape.runtime.session import open_session
from edge_shape.training.graph import BATCH, Graph


def run(add, crops):
    graph = Graph()
    graph.name(add(graph, graph.input("crops", [BATCH, 1, *crops.shape[1:]])), "features")
    session = open_session(graph.model({"features": [BATCH, "d"]}).SerializeToString())
    return session.run(None, {"crops": crops[:, None].astype(np.float32)})[0]


def slow_gabor(size, degrees):
    divisor = 4 - 0.05 * (size - 7) / 2
    wavelength = max(2 * size / divisor, 2.5)
    sigma, angle, reach = 0.8 * wavelength, math.radians(degrees), size // 2
    gabor = np.zeros((size, size))
    for y in range(-reach, reach + 1):
        for x in range(-reach, reach + 1):
            if math.hypot(x, y) <= size / 2:
                u = x * math.cos(angle) + y * math.sin(angle)
                v = -x * math.sin(angle) + y * math.cos(angle)
                envelope = math.exp(-(u**2 + 0.3**2 * v**2) / (2 * sigma**2))
                gabor[y + reach, x + reach] = envelope * math.cos(2 * math.pi * u / wavelength)
    gabor -= gabor.mean()
    return gabor / np.linalg.norm(gabor)


def slow_s1(crop, size, degrees):
    gabor, padded = slow_gabor(size, degrees), np.pad(crop, size // 2, "edge")
    s1 = np.empty(crop.shape)
    for y, x in np.ndindex(crop.shape):
        window = padded[y : y + size, x : x + size]
        s1[y, x] = abs((window * gabor).sum()) / math.sqrt((window**2).sum() + 1)
    return s1


def slow_c1(crop, bands):
    features = []
    for band in bands:
        corners = range(0, len(crop) - band.pool + 1, band.pool // 2)
        for degrees in (0, 45, 90, 135):
            s1 = np.array([slow_s1(crop, size, degrees) for size in band.filter_sizes])
            features += [
                s1[:, y : y + band.pool, x : x + band.pool].max() for y in corners for x in corners
            ]
    return features


@pytest.mark.parametrize("eye_distance", [5, 20, 42])
def test_c1_agrees_with_a_slow_reference(astronaut, eye_distance):
    crops = np.array([astronaut[80:161:3, 185:266:3, 1], np.zeros((27, 27))], float)
    bands = bands_for(eye_distance)
    features = run(lambda graph, tensor: add_c1(graph, tensor, bands), crops)
    np.testing.assert_allclose(features, [slow_c1(crop, bands) for crop in crops], atol=1e-5)


def test_pixels_have_unit_length_unless_all_are_black():
    crop = np.random.default_rng(0).uniform(0, 100, (6, 6))
    features = run(add_unit_pixels, np.array([crop, 2 * crop, 0 * crop]))
    unit = crop.ravel() / np.linalg.norm(crop)
    np.testing.assert_allclose(features, [unit, unit, 0 * unit], atol=1e-6)
