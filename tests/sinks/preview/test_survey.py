from itertools import product
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edge_shape.runtime.frame import Frame
from edge_shape.sinks.preview import survey as module
from edge_shape.sinks.preview.setup import Setup
from edge_shape.sinks.preview.survey import Survey, Surveyor, survey

FLIPS = {"none": (), "horizontal": 1, "vertical": 0, "both": (0, 1)}


@pytest.fixture(scope="module")
def pair(astronaut):
    """Two faces side by side, in 240x120."""
    small = cv2.resize(astronaut[:280, 90:370], (120, 120), interpolation=cv2.INTER_AREA)
    return np.hstack([small, small])


@pytest.mark.parametrize("quarters", range(4))
def test_the_correction_undoes_the_rotation(landmarker, pair, quarters):
    assert survey(landmarker, np.rot90(pair, quarters)).correction == 90 * quarters


def test_an_empty_view_says_nothing(landmarker, astronaut):
    assert survey(landmarker, astronaut[300:]) == Survey(None, 0)


def test_faces_outside_the_region_are_counted(landmarker, pair):
    regions = (0, 0, 240, 120), (0, 0, 120, 120), (0, 100, 240, 20)
    assert [survey(landmarker, pair, region).outside for region in regions] == [0, 1, 2]


def test_the_advised_setting_turns_the_frame_by_the_correction():
    def view(rotate, flip):
        return np.flip(np.rot90(np.arange(6).reshape(2, 3), -rotate // 90), FLIPS[flip])

    for rotate, correction, flip in product(range(0, 360, 90), range(0, 360, 90), FLIPS):
        advised = Setup(rotate=rotate, flip=flip).rotate_after(correction)
        assert np.array_equal(view(advised, flip), np.rot90(view(rotate, flip), -correction // 90))


@pytest.fixture
def beliefs(monkeypatch):
    """What a surveyor believes after each of some findings, which come 20 s apart."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now, thread_time=lambda: 0)
    monkeypatch.setattr(module, "time", clock)

    def follow(corrections, is_still=False):
        surveyor = Surveyor(None, None)
        for index, correction in enumerate(corrections):
            monkeypatch.setattr(module, "survey", lambda *_, found=correction: Survey(found))
            frame = Frame(np.zeros((2, 2), np.uint8), "camera", index)
            clock.now += 20
            surveyor.latest(frame, is_still=is_still)
            surveyor._job.result()
            yield surveyor.latest(frame, is_still=is_still).correction
        assert surveyor.latest(Frame(frame.image, "another"), is_still=True) == Survey()
        surveyor.close()

    return lambda *arguments: list(follow(*arguments))


def test_a_video_must_look_rotated_twice_running_and_a_picture_once(beliefs):
    assert beliefs([90, None, 90, 270, 270, 0]) == [None, None, None, None, 270, 0]
    assert beliefs([90], True) == [90]


def test_a_rotation_is_remembered_for_a_while_after_people_leave(beliefs):
    assert beliefs([90, 90, None, None, None, None]) == [None, 90, 90, 90, 90, None]
