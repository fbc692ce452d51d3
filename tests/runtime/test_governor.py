"""A simulated board and camera, in simulated time."""

import math

from edge_shape.runtime.tracking.governor import EFFORTS, Governor


def simulate(cost, seconds, lost=0):
    """Each frame's time and level. `cost(time, level)` is the tracker's time, in camera frames."""
    governor, frame, dropped, history = Governor(), 0, 0, []
    while frame < 30 * seconds:
        level = EFFORTS.index(governor.effort)
        history.append((frame / 30, level))
        busy = cost(frame / 30, level)
        step = math.ceil(busy) + lost
        frame, dropped = frame + step, dropped + step - 1
        governor.note(step / 30, busy / 30, dropped)
    return history


def test_a_slow_board_soon_keeps_nearly_every_frame_at_the_most_effort_that_fits():
    history = simulate(lambda _, level: (2.5, 1.3, 0.45, 0.3)[level], 600)
    assert len(history) > 0.97 * 30 * 600
    assert {level for time, level in history if time > 3} == {1, 2}


def test_full_effort_comes_back_when_the_crowd_has_gone():
    history = simulate(lambda time, level: (4 if time < 20 else 0.3) / (1 + level), 40)
    assert max(level for _, level in history) == len(EFFORTS) - 1
    assert history[-1][1] == 0


def test_frames_lost_to_something_else_cost_no_effort():
    assert {level for _, level in simulate(lambda *_: 0.1, 20, lost=1)} == {0}


def test_a_busy_board_that_keeps_up_is_left_alone():
    assert {level for _, level in simulate(lambda *_: 0.95, 20)} == {0}
