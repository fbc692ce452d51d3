import cv2
import numpy as np

from edge_shape.manifolds.baselines.appearance_model import (
    AppearanceModel,
    rotation_invariant_kernel,
    to_sphere,
)
from edge_shape.shapes.measures import mean_point_error


def test_the_kernel_is_a_gaussian_of_the_distance_at_the_best_rotation():
    shapes = np.random.default_rng(0).normal(size=(5, 7, 2)) @ (1, 1j)
    first, moved = to_sphere(shapes), to_sphere(shapes * (2 - 3j) + 5j)
    turns = np.exp(1j * np.linspace(0, 2 * np.pi, 5000))[:, None, None, None]
    distances = (np.abs(first[:, None] - turns * first) ** 2).sum(-1).min(0)
    gram = rotation_invariant_kernel(first, moved, 0.7)
    np.testing.assert_allclose(gram, np.exp(-distances / (2 * 0.7**2)), atol=1e-5)


def test_it_follows_a_picture_that_moves_and_bends(astronaut):
    rng = np.random.default_rng(0)
    face = cv2.resize(astronaut[50:180, 160:290, 1], (32, 32), interpolation=cv2.INTER_AREA)
    points = np.array([[x, y, 1] for x in (7, 13, 19, 25) for y in (7, 16, 25)])
    warps = np.eye(2, 3) + rng.normal(size=(90, 2, 3)) * (0.03, 0.03, 0.7)
    crops = np.array([cv2.warpAffine(face, warp, (32, 32)) for warp in warps]).reshape(90, -1)
    shapes = points @ warps.transpose(0, 2, 1)
    found = AppearanceModel().fit(crops[:80], shapes[:80]).predict(crops[80:])
    unmoved = mean_point_error(shapes[:80].mean(0), shapes[80:]).mean()
    assert mean_point_error(found.reshape(10, -1, 2), shapes[80:]).mean() < unmoved / 4
