"""The filters, on made-up measurements whose truth is known."""

import numpy as np
import pytest

from edge_shape import Face, Pose
from edge_shape.runtime.detection.finder import Detection
from edge_shape.runtime.roi import Roi
from edge_shape.runtime.signals import Signals
from edge_shape.runtime.tracking.lookahead import smooth_without_lag
from edge_shape.runtime.tracking.smoothing import FilterState, Measurement, filtered

SHAPE = np.random.default_rng(0).uniform(-30, 30, (12, 2))
TIMES = np.arange(150) / 30
NOISE = 0.1


def face_of(points, pitch=0.0, roll=0.0, mouth=0.5):
    """Its expected error is far above the noise, as a real face's is."""
    errors = np.full(len(points), 1.5, np.float32)
    return Face(points.astype(np.float32), errors, 1.0, Pose(0, pitch, roll), 1, Signals(mouth))


def noisy(truths, seed=0):
    return truths + np.random.default_rng(seed).normal(0, NOISE, np.shape(truths))


def detection_of(face):
    return Detection(face, Roi(complex(*face.points.mean(0)), 60 + 0j))


def causal(faces, strength=1, times=TIMES, signs=None):
    state, signs = FilterState(), signs or [0] * len(faces)
    return [
        filtered([state], [Measurement(detection_of(face), sign)], [1], seconds, strength)[0]
        for face, seconds, sign in zip(faces, times, signs, strict=False)
    ]


def ahead(faces, strength=1, times=TIMES):
    frames = ((seconds, [face], None) for face, seconds in zip(faces, times, strict=False))
    return [face for _, (face,), _ in smooth_without_lag(frames, strength)]


def points_of(faces):
    return np.array([face.points for face in faces])


both = pytest.mark.parametrize("smooth", [causal, ahead])


@both
def test_more_strength_leaves_less_jitter_and_none_changes_nothing(smooth):
    faces = [face_of(points) for points in noisy([SHAPE] * 150)]
    off, weak, default = (points_of(smooth(faces, strength)) for strength in (0, 0.4, 1))
    np.testing.assert_allclose(off, points_of(faces), atol=1e-4)
    jitters = [np.abs(np.diff(it[20:-20], axis=0)).mean() for it in (off, weak, default)]
    assert jitters[0] > jitters[1] > jitters[2]
    assert jitters[2] < jitters[0] / 3


@both
def test_movements_below_the_expected_error_are_kept(smooth):
    """A word, a nod and a blink, beside points that stay steady."""
    wave = np.sin(2 * np.pi * 3 * TIMES) * (TIMES > 2)
    truths = np.array([SHAPE] * 150)
    truths[:, 0, 1] += wave
    truths[90:93, 1, 1] += 1
    pitches, mouths = noisy(3 * wave, 1), 0.5 + noisy(2 * wave, 2) / 10
    faces = smooth(
        [face_of(*each) for each in zip(noisy(truths), pitches, 0 * wave, mouths, strict=True)]
    )
    points = points_of(faces) - SHAPE
    for values, amplitude in [
        (points[:, 0, 1], 1),
        ([face.pose.pitch for face in faces], 3),
        ([face.signals.mouth_open - 0.5 for face in faces], 0.2),
    ]:
        assert np.dot(values, wave) / np.dot(wave, wave) / amplitude > 0.88
    assert points[90:93, 1, 1].min() > 0.7
    assert points[60:, 2:].std() < 0.7 * NOISE


@both
def test_roll_passes_through_180_degrees(smooth):
    rolls = np.remainder(noisy(np.full(60, 180.0)) + 180, 360) - 180
    assert (
        min(abs(face.pose.roll) for face in smooth([face_of(SHAPE, roll=it) for it in rolls])) > 179
    )


@both
def test_an_unknown_signal_stays_unknown_and_leaves_no_trace(smooth):
    mouths = [None] * 10 + [0.9] * 20 + [None] * 20 + [0.1] * 20
    values = [it.signals.mouth_open for it in smooth([face_of(SHAPE, mouth=it) for it in mouths])]
    assert set(values[:10] + values[30:50]) == {None}
    assert values[11:30] + values[51:] == pytest.approx([0.9] * 19 + [0.1] * 19, abs=0.02)


def test_a_signal_that_only_one_pass_can_judge_does_not_flicker():
    faces = causal([face_of(SHAPE, mouth=it) for it in [None, 0.5] * 10], signs=[1, -1] * 10)
    assert {face.signals.mouth_open for face in faces} == {None}


def test_the_bias_between_passes_is_cancelled_with_no_lag():
    truths = SHAPE + 40 * np.sin(2 * TIMES)[:, None, None]
    bias, signs = np.random.default_rng(1).normal(0, 0.4, SHAPE.shape), [1, -1] * 75
    faces = [face_of(truth + sign * bias) for truth, sign in zip(truths, signs, strict=True)]
    assert np.abs(points_of(causal(faces, 0, signs=signs)) - truths)[60:].max() < 0.01


def test_with_a_twin_the_first_answer_is_the_mean_of_both_passes():
    plain, mirrored = (detection_of(face_of(it)) for it in noisy([SHAPE] * 2))
    (face,) = filtered([FilterState()], [Measurement(mirrored, -1, plain)], [1], 0, 1)
    np.testing.assert_allclose(
        face.points, (plain.face.points + mirrored.face.points) / 2, atol=1e-4
    )


def test_faces_filtered_together_come_out_as_they_do_alone():
    films = [[face_of(points) for points in noisy([SHAPE * k] * 30, k)] for k in (1, 2, 3)]
    states = [FilterState() for _ in films]
    for faces, seconds in zip(zip(*films, strict=True), TIMES, strict=False):
        measurements = [Measurement(detection_of(face)) for face in faces]
        together = filtered(states, measurements, [1, 2, 3], seconds, 1)
    alone = [causal(film)[-1] for film in films]
    np.testing.assert_allclose(points_of(together), points_of(alone), atol=1e-4)


def test_looking_ahead_is_the_same_backwards_so_it_cannot_lag():
    walk = noisy(SHAPE + np.random.default_rng(2).normal(0, 0.2, (150, 1, 2)).cumsum(0))
    faces = [face_of(points) for points in walk]
    np.testing.assert_allclose(
        points_of(ahead(faces)), points_of(ahead(faces[::-1]))[::-1], atol=1e-4
    )


def test_looking_ahead_leaves_steady_movement_alone_at_uneven_times():
    times = np.random.default_rng(3).uniform(0.01, 0.06, 60).cumsum()
    truths = SHAPE + 9 * times[:, None, None]
    np.testing.assert_allclose(
        points_of(ahead([*map(face_of, truths)], 1, times)), truths, atol=1e-3
    )


@pytest.mark.parametrize("step", [0, 0.001, 1 / 30, 5, -1])
def test_looking_ahead_holds_few_frames_and_loses_none_to_an_error(step):
    given, received = [], []

    def frames():
        for index in range(50):
            assert len(given) - len(received) <= 16
            given.append(index)
            yield index * step, [face_of(SHAPE)] * (index % 7 > 0), index
        raise OSError

    with pytest.raises(OSError):  # noqa: PT011
        received.extend(index for _, _, index in smooth_without_lag(frames()))
    assert received == given
