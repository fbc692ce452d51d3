"""Visits and gestures, from made-up tracks."""

import random
from collections import Counter

import numpy as np
import pytest

from benchmarks.puppet import swing
from edge_shape import Counts, Event, Face, Pose, Signals
from edge_shape.runtime.signals import FacingTarget, facing
from edge_shape.runtime.tracking.events import Visits
from edge_shape.runtime.tracking.gestures import count_swings


def face(number=1, x=50, yaw=0, pitch=0, width=40, y=50):
    points = np.add([[x, y]], [[-width / 2], [width / 2]])
    pose = Pose(yaw, pitch, 0)
    return Face(points, np.ones(2), 1.0, pose, number, Signals(facing=facing(pose)))


def play(faces_at, seconds, fps=30, zones=(), max_age=2):
    """The events with their times, and each different count in turn."""
    visits, events, counts = Visits(dict(zones), max_age), [], []
    for now in np.arange(0, seconds, 1 / fps).tolist():
        events += [(now, event) for event in visits.update(faces_at(now), now)]
        if counts[-1:] != [visits.counts()]:
            counts.append(visits.counts())
    return events + [(seconds, event) for event in visits.close()], counts


def gestures(events):
    return [event.type for _, event in events if event.type in ("nod", "shake")]


@pytest.mark.parametrize("fps", [1, 5, 30])
def test_a_visit_has_its_length_and_its_time_facing(fps):
    events, counts = play(lambda t: [face(yaw=60 * (t > 6))] * (2 <= t <= 12), 20, fps)
    (entered, enter), (left, leave) = events
    assert enter == Event("enter", 1)
    assert (entered, left) == pytest.approx((2.2, 14), abs=0.25)
    assert (leave.seconds, leave.facing_seconds) == pytest.approx((10, 4), abs=0.05)
    assert [(it.present, it.facing) for it in counts] == [(0, 0), (1, 1), (1, 0), (0, 0)]


@pytest.mark.parametrize("seed", range(10))
def test_flicker_changes_nothing(seed):
    chance = random.Random(seed).random

    def faces_at(t):
        is_seen = t < 20 and not 8 < t < 9.5 and chance() < 0.7
        return [face(yaw=50 * (t > 1 and chance() < 0.2))] * is_seen + [face(2)] * (5 < t < 5.2)

    events, counts = play(faces_at, 25)
    visits = [event[:2] for _, event in events if event.seconds or event.type == "enter"]
    assert visits == [("enter", 1), ("leave", 1)]
    assert counts == [Counts(0, 0), Counts(1, 1), Counts(0, 0)]


@pytest.mark.parametrize("fps", [1, 30])
def test_a_long_time_with_the_back_turned_is_not_time_facing(fps):
    events, counts = play(lambda t: [face()] * (t <= 3 or 23 <= t <= 26), 27, fps, max_age=30)
    _, (_, leave) = events
    assert (leave.seconds, leave.facing_seconds) == pytest.approx((26, 6), abs=0.1)
    assert [(it.present, it.facing) for it in counts][-3:] == [(1, 1), (1, 0), (1, 1)]


def test_zones_count_apart_and_their_edge_does_not_flicker():
    def faces_at(t):
        x = 50 if t < 3 else 100 + 10 * np.sin(9 * t) if t < 8 else 150
        return [face(x=x), face(2, x=300)]

    zones = {"door": (0, 0, 100, 100), "till": (125, 0, 100, 100)}
    events, counts = play(faces_at, 12, zones=zones)
    assert [(it.type, it.zone) for _, it in events if it.id == 1] == [
        *(("enter", zone) for zone in (None, "door", "till")),
        *(("leave", zone) for zone in ("door", "till", None)),
    ]
    stays = {it.zone: it.seconds for _, it in events if it.id == 1 and it.seconds}
    assert stays == pytest.approx({"door": 8, "till": 4, None: 12}, abs=0.1)
    assert counts[-1] == Counts(2, 2, {"door": Counts(0, 0), "till": Counts(1, 1)})


@pytest.mark.parametrize("seed", range(20))
def test_the_counts_are_always_the_enters_less_the_leaves(seed):
    draw = random.Random(seed)
    visits, inside, now = Visits({"door": (0, 0, 100, 100)}, draw.choice([0, 0.2, 2])), Counter(), 0
    for step in range(301):
        now += draw.choice([0.03, 0.03, 0.1, 0, -1, 0.9])
        faces = [face(n, draw.uniform(0, 200), draw.gauss(0, 30)) for n in (1, 2, 3)]
        faces = draw.sample(faces, draw.randint(0, 2))
        for event in visits.update(faces, now) if step < 300 else visits.close():
            inside[event.id, event.zone] += {"enter": 1, "leave": -1}.get(event.type, 0)
            assert 0 <= inside[event.id, "door"] <= inside[event.id, None] <= 1
            assert 0 <= (event.facing_seconds or 0) <= (event.seconds or 0)
        counts = visits.counts()
        for zone, count in ((None, counts), ("door", counts.zones["door"])):
            assert count.facing <= count.present == sum(inside[n, zone] for n in (1, 2, 3))
    assert not inside.total()


@pytest.mark.parametrize("fps", [10, 15, 30, 60])
@pytest.mark.parametrize(
    ("pose_at", "expected"),
    [
        (lambda t: (0, -12 * swing(t, 1, 1.2, 0.5)), ["nod"]),
        (lambda t: (0, 8 * swing(t, 1, 0.6, 5)), ["nod"]),
        (lambda t: (30, -20 - 12 * (swing(t, 1, 1, 0.5) + swing(t, 4, 1, 0.5))), ["nod", "nod"]),
        (lambda t: (12 * swing(t, 1, 0.7, 1.5), 0), ["shake"]),
        (lambda t: (35 * swing(t, 1, 1, 4), 0), ["shake"]),
        (lambda t: (40 * swing(t, 1, 1.2, 0.5), 0), []),
        (lambda t: (0, -25 * (1 < t < 3)), []),
        (lambda t: (0, -20 * swing(t, 1, 6, 0.5)), []),
        (lambda t: (12 * swing(t, 1, 0.6, 3), 12 * swing(t, 1, 0.6, 3)), []),
        (lambda t: (0, 25 * (t > 1) - 10 * (t > 1.3)), []),
    ],
    ids=[
        "nod",
        "nodding",
        "two",
        "shake",
        "wide",
        "glance",
        "reading",
        "slow",
        "diagonal",
        "looking-up",
    ],
)
def test_gestures(pose_at, expected, fps):
    noise = random.Random(0).gauss

    def faces_at(t):
        yaw, pitch = pose_at(t)
        return [face(yaw=yaw + noise(0, 0.7), pitch=pitch + noise(0, 0.7))]

    assert gestures(play(faces_at, 6, fps)[0]) == expected


def test_neither_one_bad_pose_nor_a_tiny_faces_noise_is_a_nod():
    noise = random.Random(0).gauss
    assert not gestures(play(lambda t: [face(pitch=-30 * (1 < t < 1.04))], 3)[0])
    assert not gestures(play(lambda t: [face(pitch=noise(0, 4), width=11)], 30)[0])


@pytest.mark.parametrize(("degrees", "expected"), [(8, ["nod"]), (0, []), (-8, [])])
def test_a_tiny_face_nods_if_it_dips_with_its_pitch_but_not_if_it_bobs(degrees, expected):
    noise = random.Random(0).gauss

    def faces_at(t):
        dip = swing(t, 1, 1.2, 1.5) ** 2
        return [face(y=50 + 2 * dip, pitch=noise(0, 1.5) - degrees * dip, width=12)]

    assert gestures(play(faces_at, 4)[0]) == expected


def test_swings_are_counted_from_turning_points():
    assert count_swings([0, 3, 6, 9, 12, 20], 5) == 1
    assert count_swings([0, 9, 6, 12, 2, 4, 1, 6], 5) == 3


def test_facing_takes_in_a_high_or_low_camera_and_keeps_ranking():
    assert min(facing(Pose(5, pitch, 0)) for pitch in (-30, 30)) > 0.7
    values = [facing(Pose(yaw, -10, 0)) for yaw in range(0, 91, 5)]
    assert values == sorted(set(values), reverse=True)
    assert values[3] > 0.5 > values[6]


def test_facing_is_a_half_at_the_edges_of_its_target():
    screen = FacingTarget(yaw=(0, 30), pitch=(-50, -10))
    poses = [(15, -30), (0, -30), (30, -30), (15, -50), (15, -10)]
    assert [facing(Pose(*pose, 0), screen) for pose in poses] == [1, 0.5, 0.5, 0.5, 0.5]
