from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge_shape.datasets import Sample
from edge_shape.errors import InputError
from edge_shape.shapes.alignment import laid_on, reference_shape
from edge_shape.shapes.measures import mean_point_error
from edge_shape.training.scheme import Scheme
from edge_shape.views.pairs import read_pairs
from edge_shape.views.synthesis import synthetic_samples
from edge_shape.views.view_set import ViewSet
from edge_shape.views.warp import warp

GRID = np.indices((240, 240))[::-1].transpose(1, 2, 0).astype(np.float32)
"""A picture whose two channels hold each pixel's own x and y."""
FAR_OUTLINE = [6, 7]


def read_at(image, points):
    return cv2.remap(image, points[None].astype(np.float32), None, cv2.INTER_LINEAR)[0]


@pytest.fixture
def views_file(labels, tmp_path):
    ViewSet.fit(read_pairs(labels)).save(tmp_path / "views.json")
    return tmp_path / "views.json"


@pytest.fixture
def scheme(heads):
    return Scheme("face", reference_shape(heads(3)["frontal"]))


@pytest.fixture
def samples(heads, tmp_path):
    made = []
    for index, points in enumerate(heads(3, seed=1)["frontal"]):
        spots = np.exp(-((GRID[:, :, None] - points) ** 2).sum(-1) / 18).max(-1)
        cv2.imwrite(str(tmp_path / f"{index}.png"), (255 * spots).astype(np.uint8))
        made.append(Sample(tmp_path / f"{index}.png", points, f"person {index}"))
    return made


def test_a_warp_carries_each_point_to_its_new_place(heads):
    points = heads(1)["frontal"][0] * 0.6 + 40
    new_points = laid_on(heads(1)["left"][0], points)
    warped = warp(GRID, points, new_points)
    assert mean_point_error(read_at(warped, new_points), points) < 0.1 * mean_point_error(
        new_points, points
    )
    assert np.array_equal(warped[200:], GRID[200:])
    assert np.array_equal(warp(GRID, points, points), GRID)


@pytest.mark.parametrize("shift", [0, -110, 2000])
def test_points_may_coincide_or_lie_off_the_picture(heads, shift):
    points = heads(1)["frontal"][0] + shift
    points[1] = points[0]
    assert np.abs(warp(GRID, points, points + 2) - GRID).max() < 3


@pytest.mark.parametrize("kind", ["face", "object"])
def test_each_synthetic_point_shows_what_lay_under_that_point(samples, views_file, scheme, kind):
    """Two ramps give each pixel's own x and y, so the warped pair tells where it came from."""
    ramps = [
        synthetic_samples(
            [replace(sample, load=lambda ramp=ramp: ramp) for sample in samples],
            views_file,
            replace(scheme, kind=kind),
        )
        for ramp in np.moveaxis(GRID, 2, 0).astype(np.uint8, order="C")
    ]
    for index, (x, y) in enumerate(zip(*ramps, strict=True)):
        origins = np.transpose([read_at(each.grey(), each.points) for each in (x, y)])
        misses = np.abs(origins - samples[index // 4].points).max(1)
        # The far cheek hides its own outline, whose labels then stand on that cheek's edge.
        if kind == "face" and x.origin.endswith("left"):
            misses = np.delete(misses, FAR_OUTLINE)
        # In pixels of a face 100 wide. Grey levels round each reading by up to 1.
        assert misses.mean() < 1.2
        assert misses.max() < 3


def test_synthetic_shapes_are_their_persons_named_view(samples, views_file, scheme, heads):
    made, truth = synthetic_samples(samples, views_file, scheme), heads(3, seed=1)
    assert [sample.group for sample in made] == [each.group for each in samples for _ in range(4)]
    for index, sample in enumerate(made):
        errors = {
            view: mean_point_error(laid_on(sample.points, shapes[index // 4]), shapes[index // 4])
            for view, shapes in truth.items()
        }
        assert sample.origin.endswith(f"view {min(errors, key=errors.get)}")


def test_no_picture_is_read_until_it_is_wanted(samples, views_file, scheme):
    samples[0].picture.unlink()
    made = synthetic_samples(samples, views_file, scheme)
    with pytest.raises(InputError, match=r"0\.png"):
        made[0].grey()
    assert made[-1].grey().any()


def test_labels_with_missing_points_are_counted(samples, views_file, scheme, caplog):
    samples[0].points[3] = np.nan
    assert len(synthetic_samples(samples, views_file, scheme)) == 8
    assert "1 of 3 labels have missing points" in caplog.text


def test_another_scheme_is_refused(samples, views_file, scheme):
    with pytest.raises(InputError, match=r"the labels have 5 points, but .* have 15"):
        synthetic_samples([replace(samples[0], points=samples[0].points[:5])], views_file, scheme)
