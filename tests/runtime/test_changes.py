"""Which parts of a frame are searched again."""

import cv2
import numpy as np
import pytest

from edge_shape.runtime.roi import Roi
from edge_shape.runtime.tracking.changes import RoundRobin, regions_of


def searched(before, after, followed=()):
    parts = (region.part_to_search(after, followed) for region in regions_of(before))
    return [part for part in parts if part]


def with_blob(image, x, y, side):
    return cv2.circle(image.copy(), (x, y), side // 2, (255, 255, 255), cv2.FILLED)


@pytest.mark.parametrize("size", [(200, 151), (331, 330), (640, 480)])
@pytest.mark.parametrize("side", [10, 24, 60, 140])
def test_something_new_is_searched_at_its_centre_on_a_level_that_suits_it(room, size, side):
    before = room(size=size)
    places = np.random.default_rng(side).uniform(side / 2, np.subtract(size, side / 2), (10, 2))
    for x, y in places.astype(int).tolist():
        assert any(
            top <= y >> level < bottom and left <= x >> level < right and 9 <= side >> level <= 36
            for level, top, bottom, left, right in searched(before, with_blob(before, x, y, side))
        )


def test_something_small_is_searched_closely_and_once(room):
    regions, after = regions_of(room()), with_blob(room(), 60, 60, 12)
    (part,) = filter(None, (region.part_to_search(after, []) for region in regions))
    assert part.level == 0
    assert max(part.bottom - part.top, part.right - part.left) <= 24
    assert not any(region.part_to_search(after, []) for region in regions)


def test_noise_a_trembling_edge_and_a_followed_face_are_not_searched(room):
    before = cv2.rectangle(room(), (101, 0), (200, 240), (20, 20, 20), cv2.FILLED)
    noise = np.random.default_rng(0).normal(0, 5, (240, 320, 1))
    assert not searched(before, (before + noise).clip(0, 255).astype(np.uint8))
    assert not searched(
        before,
        cv2.warpAffine(
            before, np.array([[1, 0, 0.5], [0, 1, 0]]), (320, 240), borderMode=cv2.BORDER_REPLICATE
        ),
    )
    assert not searched(before, with_blob(before, 250, 60, 24), [Roi(250 + 60j, 30)])


@pytest.mark.parametrize("rounds", [0.013, 0.25, 0.9, 7])
def test_a_round_robin_is_fair(rounds):
    turns = RoundRobin(range(7))
    given = [item for _ in range(200) for item in turns.advance(rounds)]
    assert given == [index % 7 for index in range(len(given))]
    assert len(given) == pytest.approx(7 * 200 * min(rounds, 1), abs=1.01)
