import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_shape.datasets import Sample
from edge_shape.training.examples import Augmentation, make_examples
from edge_shape.training.scheme import Scheme

SHAPE = np.array([(-0.3, -0.3), (0.3, -0.3), (0, 0.3)])
SCHEME = Scheme("face", SHAPE, mirror=[1, 0, 2])
CLEAN = {"patch_size": 64, "patch_extent": 2, "relit_share": 0, "rough_share": 0}


def spotted(side, spot=0):
    """A sample whose picture is dark but for a blob on one point."""
    points = SHAPE * side + 1.5 * side

    def render():
        image = np.zeros((3 * side, 3 * side), np.uint8)
        return cv2.circle(image, points[spot].round().astype(int).tolist(), side // 8, 255, -1)

    return Sample(Path("spot.png"), points, "one", load=render)


@pytest.mark.parametrize("sides", [None, (10, 40)])
def test_points_follow_their_pixels_through_shrinking_jitter_and_mirroring(sides):
    examples = make_examples([spotted(200)], SCHEME, Augmentation(copies=20, sides=sides, **CLEAN))
    for index, (patch, points) in enumerate(zip(examples.patches, examples.points, strict=True)):
        moments = cv2.moments(patch)
        centre = (np.array([moments["m10"], moments["m01"]]) / moments["m00"] - 31.5) / 32
        np.testing.assert_allclose(centre, points[index % 2], atol=0.015)


def test_faces_really_lose_their_detail():
    stripes = np.tile(np.arange(600) // 10 % 2 * 255, (600, 1)).astype(np.uint8)
    sample = Sample(Path("stripes.png"), SHAPE * 200 + 300, "one", load=lambda: stripes)
    small, large = (
        make_examples([sample], SCHEME, Augmentation(copies=4, sides=(side, side), **CLEAN)).patches
        for side in (10, 50)
    )
    assert small.std() < 0.3 * large.std()


def test_a_missing_point_is_filled_in_and_stays_marked_in_the_mirror():
    gap = spotted(40, spot=1)
    gap.points[0] = np.nan
    examples = make_examples(
        [gap, spotted(40), spotted(40)], SCHEME, Augmentation(copies=2, **CLEAN)
    )
    assert np.isfinite(examples.points).all()
    assert examples.known[:2].tolist() == [[False, True, True], [True, False, True]]


def test_large_pictures_are_not_kept():
    tracemalloc.start()
    make_examples([spotted(600)] * 30, SCHEME, Augmentation(copies=2, **CLEAN))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * 1800**2
