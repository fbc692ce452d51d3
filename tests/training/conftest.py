"""Small labelled sets, drawn or cut from the public-domain portraits, and a model of one."""

import cv2
import numpy as np
import pytest

from edge_shape.datasets import read_dataset
from edge_shape.datasets.formats import pts
from edge_shape.runtime.geometry import similarity, transform_points
from edge_shape.training.recipes import train
from edge_shape.training.scheme import work_out_scheme

KITE = np.array([(-1, 0), (-0.3, -0.6), (1, -0.1), (0.1, 0.7), (-0.2, 0.05)])


def save(folder, name, image, points):
    cv2.imwrite(str(folder / f"{name}.png"), image)
    (folder / f"{name}.pts").write_text(pts.dumps(points))


@pytest.fixture(scope="session")
def draw_kite():
    """A 96x72 picture of a lopsided kite with a spot, and its corners and spot."""

    def draw(seed):
        rng = np.random.default_rng(seed)
        turn = rng.uniform(24, 32) * np.exp(1j * rng.normal(0, 0.15))
        shift = 48 + 36j + rng.normal(0, 4, 2) @ (1, 1j)
        points = transform_points(
            KITE + rng.normal(0, 0.04, KITE.shape), similarity(np.array(turn), shift)
        )
        image = rng.normal(60, 3, (72, 96)).astype(np.uint8)
        fine = np.round(points * 16).astype(np.int32)
        cv2.fillPoly(image, [fine[:4]], 200, cv2.LINE_AA, shift=4)
        cv2.circle(image, fine[4].tolist(), 40, 20, cv2.FILLED, cv2.LINE_AA, shift=4)
        return image, points

    return draw


@pytest.fixture(scope="session")
def kites(tmp_path_factory, draw_kite):
    folder = tmp_path_factory.mktemp("kites")
    for seed in range(20):
        save(folder, f"kite{seed}", *draw_kite(seed))
    return folder


@pytest.fixture(scope="session")
def kite_run(kites):
    samples = read_dataset(kites)
    return train(samples, work_out_scheme(samples, kind="object"))


@pytest.fixture(scope="session")
def seven_points():
    """A scheme of the user's own: eye corners, nose tip and mouth corners, in an odd order."""
    return [54, 36, 39, 30, 42, 45, 48]


@pytest.fixture(scope="session")
def faces(tmp_path_factory, portraits, landmarker, seven_points):
    """The portraits at several angles, model-labelled with seven points."""
    folder = tmp_path_factory.mktemp("faces")
    for person, portrait in enumerate(portraits):
        points = landmarker.predict(portrait)[0].points[seven_points].astype(float)
        for index, degrees in enumerate([-12, -4, 4, 12]):
            move = cv2.getRotationMatrix2D(points.mean(0), degrees, 30 / np.ptp(points[:, 0]))
            move[:, 2] += 60 - points.mean(0)
            image = cv2.warpAffine(cv2.GaussianBlur(portrait, (5, 5), 0), move, (120, 120))
            save(folder, f"face{person}x{index}", image, transform_points(points, move.T))
    return folder
