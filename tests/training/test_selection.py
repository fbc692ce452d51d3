from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edge_shape.datasets import Sample
from edge_shape.errors import InputError
from edge_shape.training.selection import group_numbers, set_aside, usable


def samples(count, each=1):
    return [Sample(Path(f"{i}.png"), np.eye(3, 2), f"person {i // each}") for i in range(count)]


def test_whole_people_are_set_aside_by_the_seed():
    everyone = samples(120, each=6)
    kept, aside = set_aside(everyone, 0.1)
    assert (len(kept), len(aside)) == (108, 12)
    assert not {sample.group for sample in kept} & {sample.group for sample in aside}
    assert set_aside(everyone, 0.1)[1] == aside != set_aside(everyone, 0.1, seed=1)[1]


@pytest.mark.parametrize(
    ("count", "share", "aside"), [(5, 0.1, 0), (6, 0.1, 1), (50, 0, 0), (9000, 0.1, 500)]
)
def test_how_many_are_set_aside(count, share, aside):
    assert len(set_aside(samples(count), share)[1]) == aside


def test_one_persons_pictures_share_a_group_unless_there_is_nobody_else():
    def numbers(people):
        return group_numbers([replace(s, group=p) for s, p in zip(samples(4), people, strict=True)])

    assert numbers("abac").tolist() == [0, 1, 0, 2]
    assert numbers("aaaa").tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("seed", range(3))
def test_a_video_gives_up_its_last_frames_in_whatever_order_they_are_listed(seed):
    frames = [replace(each, video="v", frame=i) for i, each in enumerate(samples(100))]
    shuffled = list(np.random.default_rng(seed).permutation(frames))
    assert sorted(s.frame for s in set_aside(shuffled, 0.2, seed)[1]) == list(range(80, 100))
    assert group_numbers(frames).reshape(10, 10).std(1).max() == 0


def test_many_videos_are_set_aside_whole():
    frames = [replace(each, video=str(i // 8), frame=i % 8) for i, each in enumerate(samples(160))]
    kept, aside = set_aside(frames, 0.1)
    assert len(aside) == 16
    assert not {sample.video for sample in kept} & {sample.video for sample in aside}


def test_frames_are_known_by_their_labels_when_the_format_says_nothing():
    steps = np.random.default_rng(0).normal(0, 3, (100, 1, 2))
    walk, photos = (
        [replace(s, points=s.points + move) for s, move in zip(samples(100), moves, strict=True)]
        for moves in (steps.cumsum(0), steps)
    )
    assert set_aside(walk, 0.1)[1] == walk[90:]
    assert len(set(group_numbers(photos))) == 100


def test_a_shape_with_one_point_is_named_and_left_out(caplog):
    some = samples(6)
    some[2].points[1:] = np.nan
    assert len(usable(some)) == 5
    assert "2.png is left out" in caplog.text


def test_a_point_that_is_never_labelled_is_refused():
    some = samples(6)
    for sample in some:
        sample.points[1] = np.nan
    with pytest.raises(InputError, match="no shape has point 1"):
        usable(some)


def test_synthetic_views_do_not_hide_that_their_sources_are_frames():
    rng = np.random.default_rng(0)
    moves = rng.normal(0, 3, (100, 1, 2)).cumsum(0)
    walk = [replace(s, points=s.points + move) for s, move in zip(samples(100), moves, strict=True)]
    views = [replace(each, points=rng.normal(0, 3, (3, 2))) for each in walk]
    assert group_numbers(walk + views).tolist() == 2 * group_numbers(walk).tolist()
