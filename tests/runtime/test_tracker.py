import itertools
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edge_shape import Tracker
from edge_shape.runtime.picture import Yuv420
from edge_shape.runtime.tracking import tracker as tracker_module
from edge_shape.runtime.tracking.settings import TrackerSettings


@pytest.fixture
def play(landmarker, room):
    """Track a noisy film whose frames `direct(index, canvas)` draws, returning what it returns."""

    def run(direct, frames, rate=30, **options):
        tracker, rng, results = Tracker(landmarker, **options), np.random.default_rng(0), []
        for index in range(frames):
            truth = direct(index, canvas := room())
            noisy = (canvas + rng.normal(0, 3, (240, 320, 1))).clip(0, 255).astype(np.uint8)
            results.append((tracker.update(noisy, index / rate), truth))
        return results

    return run


def ids(results):
    return [[face.id for face in faces] for faces, _ in results]


def test_smoothing_steadies_a_still_face(play, actors):
    def jitter(smooth):
        results = play(lambda _, canvas: actors[0].paste(canvas, 160, 120), 40, smooth=smooth)
        points = np.array([faces[0].points for faces, _ in results[10:]])
        return np.linalg.norm(np.diff(points, axis=0), axis=2).mean()

    assert jitter(True) < jitter(False) / 3


@pytest.mark.parametrize("speed", [0.1, 1, 6])
def test_a_moving_face_does_not_lag(play, actors, speed):
    def walk(index, canvas):
        return actors[0].paste(canvas, 40 + speed * max(index - 10, 0), 120)

    results = play(walk, 40)
    assert ids(results) == [[1]] * 40
    assert max(abs((faces[0].points - truth)[:, 0].mean()) for faces, truth in results) < 0.5


@pytest.mark.parametrize("direction", [1, -1])
def test_a_head_is_followed_as_it_rolls_past_60_degrees(play, actors, error, direction):
    results = play(lambda i, canvas: actors[0].paste(canvas, 160, 120, 10, 3 * i * direction), 24)
    assert ids(results) == [[1]] * 24
    ((first,), _), ((last,), truth) = results[0], results[-1]
    assert error(last, truth) < 8
    assert last.pose.roll - first.pose.roll == pytest.approx(69 * direction, abs=4)


@pytest.mark.parametrize("rate", [5, 30, 90])
@pytest.mark.parametrize(("x", "y", "eye_px"), [(30, 40, 6), (160, 120, 10), (250, 170, 30)])
def test_a_new_face_is_found_within_half_a_second(play, actors, rate, x, y, eye_px):
    def enter(index, canvas):
        return index >= rate // 2 and actors[0].paste(canvas, x, y, eye_px)

    seen = ids(play(enter, 2 * (rate // 2) + 1, rate))
    assert not any(seen[: rate // 2])
    assert seen[-1] == [1]


def test_an_id_outlasts_a_short_occlusion_but_not_a_long_absence(play, actors):
    def come_and_go(index, canvas):
        if index < 10 or 25 <= index < 45 or index >= 120:
            actors[0].paste(canvas, 60 + index, 120)

    seen = ids(play(come_and_go, 140))
    assert (seen[9], seen[44], seen[139]) == ([1], [1], [2])
    assert not any(seen[10:25] + seen[45:120])


@pytest.mark.parametrize("front", [0, 1])
@pytest.mark.parametrize(("speed", "gap"), [(1, 0), (2, 8), (4, 0)])
@pytest.mark.parametrize("twins", [False, True])
def test_ids_stay_with_people_who_cross(play, actors, error, front, speed, gap, twins):
    def cross(index, canvas):
        places = [(160 - (60 - speed * index), 120), (160 + (60 - speed * index), 120 + gap)]
        truths = {
            i: actors[0 if twins else i].paste(canvas, *places[i]) for i in (1 - front, front)
        }
        return truths[0], truths[1]

    def who_is_who(faces, truths):
        return [[face.id for face in faces if error(face, truth) < 20] for truth in truths]

    results = play(cross, 130 // speed + 8)
    assert who_is_who(*results[-1]) == who_is_who(*results[0]) in ([[1], [2]], [[2], [1]])


def test_a_face_that_walks_out_leaves_no_ghost(play, actors):
    seen = ids(play(lambda index, canvas: actors[0].paste(canvas, 280 + 3 * index, 120), 30))
    assert seen[0] == [1]
    assert not any(seen[15:])


@pytest.mark.parametrize("level", [0, 12, 230])
def test_a_covered_lens_ends_a_track_at_once(play, actors, level):
    def cover(index, canvas):
        actors[0].paste(canvas, 160, 120)
        if index >= 5:
            canvas[:] = level

    assert ids(play(cover, 25)) == [[1]] * 5 + [[]] * 20


def test_a_cut_finds_the_new_faces_at_once_and_gives_them_new_ids(play, actors, room):
    def cut(index, canvas):
        canvas[:] = room(seed=index // 5)
        actors[index // 5].paste(canvas, 160, 120)

    assert ids(play(cut, 10)) == [[1]] * 5 + [[2]] * 5


def test_a_change_of_light_is_no_cut(play, actors):
    def dim(index, canvas):
        actors[0].paste(canvas, 160, 120)
        canvas //= 1 + index // 5

    assert ids(play(dim, 10)) == [[1]] * 10


def test_frames_that_all_have_one_time_are_followed(landmarker, actors, room, error):
    tracker = Tracker(landmarker)
    for index in range(20):
        truth = actors[0].paste(frame := room(), 100 + 2 * index, 120)
        (face,) = tracker.update(frame, 0)
    assert error(face, truth) < 8


@pytest.mark.parametrize("start", [5, 9, 13])
@pytest.mark.parametrize("hidden", [8, 44])
def test_a_still_face_is_back_with_its_id_soon_after_being_hidden(play, actors, start, hidden):
    def hide(index, canvas):
        if not start + 5 <= index < start + 5 + hidden:
            actors[0].paste(canvas, 100, 100)

    assert ids(play(hide, start + hidden + 20))[-1] == [1]


def test_odd_times_and_sizes_are_survived(landmarker, astronaut):
    tracker, small = Tracker(landmarker), cv2.resize(astronaut, (128, 128))
    for frame, seconds in [(small, 5), (small, 5), (small, 1e9), (small, 0), (astronaut, 1)]:
        (face,) = tracker.update(frame, seconds)
        assert np.isfinite(face.points).all()
    assert [tracker.update(small[:2, :2], seconds) for seconds in (2, 3)] == [[], []]
    with pytest.raises(ValueError, match="finite"):
        tracker.update(small, np.nan)


@pytest.mark.parametrize("name", ["again", "bird", "book"])
def test_a_signer_is_one_face(landmarker, data, name):
    tracker, video, counts = (
        Tracker(landmarker),
        cv2.VideoCapture(str(data / f"video/asl-{name}.mkv")),
        [],
    )
    while (frame := video.read()[1]) is not None:
        counts.append(len(tracker.update(frame, video.get(cv2.CAP_PROP_POS_MSEC) / 1000)))
    assert counts.count(1) >= 0.9 * len(counts) > 0


@pytest.mark.parametrize("level", [0, 255])
def test_an_id_survives_one_blank_frame(play, actors, level):
    def flash(index, canvas):
        actors[0].paste(canvas, 100 + 2 * index, 120)
        if index == 8:
            canvas[:] = level

    assert ids(play(flash, 14)) == [[1]] * 8 + [[]] + [[1]] * 5


def test_an_id_survives_a_glitch_that_looks_like_a_cut(play, actors, room):
    def glitch(index, canvas):
        actors[0].paste(canvas, 100, 120)
        if index == 4:
            canvas[:] = room(seed=1)

    assert ids(play(glitch, 8)) == [[1]] * 4 + [[]] + [[1]] * 3


def test_walkers_keep_their_ids_at_three_frames_a_second(play, actors, error):
    def walk(index, canvas):
        return [
            actors[0].paste(canvas, 30 + 50 * index, 100, 8 + index),
            actors[1].paste(canvas, 290 - 50 * index, 150, 10),
        ]

    for faces, truths in play(walk, 6, rate=3):
        assert [face.id for face in faces] == [1, 2]
        assert max(map(error, faces, truths)) < 12


@pytest.mark.parametrize(("second", "expected"), [(0, 1), (1, 2)])
def test_whoever_takes_a_place_a_second_later_keeps_the_id_only_if_the_same(
    play, actors, second, expected
):
    def swap(index, canvas):
        if not 3 <= index < 13:
            actors[second if index > 3 else 0].paste(canvas, 160, 120, 10 + index / 10, index / 2)

    assert ids(play(swap, 19, rate=10))[-1] == [expected]


@pytest.mark.parametrize(("max_age", "expected"), [(0.5, 2), (4, 1)])
def test_max_age_is_how_long_an_id_is_kept(play, actors, max_age, expected):
    def hide(index, canvas):
        if not 2 <= index < 11:
            actors[0].paste(canvas, 160, 120)

    assert ids(play(hide, 13, rate=3, max_age=max_age))[-1] == [expected]


def test_min_score_is_what_starts_a_track(landmarker, actors, room):
    actors[0].paste(frame := room(), 160, 120)
    score = landmarker.predict(frame)[0].score
    assert len(Tracker(landmarker, min_score=score - 0.02).update(frame, 0)) == 1
    assert not Tracker(landmarker, min_score=1).update(frame, 0)


def test_a_doubtful_face_gets_an_id_only_if_it_is_detected_again(play, actors):
    def blink_then_stay(index, canvas):
        if index == 0 or index >= 10:
            actors[0].paste(canvas, 160, 120)

    seen = ids(play(blink_then_stay, 27, settings=TrackerSettings(instant_score=2)))
    assert not any(seen[:12])
    assert seen[-1] == [1]


@pytest.mark.parametrize(
    "options", [{"smooth": -1}, {"smooth": "no"}, {"min_score": 80}, {"max_age": np.nan}]
)
def test_bad_options_are_named(landmarker, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Tracker(landmarker, **options)


def test_planes_give_what_their_bgr_gives(landmarker, actors, room, error):
    trackers = Tracker(landmarker), Tracker(landmarker)
    for index in range(20):
        frame = room()
        if index > 2:
            actors[0].paste(frame, 100 + index, 120)
        y, *chroma = cv2.split(cv2.cvtColor(frame, cv2.COLOR_BGR2YCrCb))
        v, u = (cv2.resize(plane, (160, 120), interpolation=cv2.INTER_AREA) for plane in chroma)
        planes = Yuv420(y, u, v)
        faces = [
            it.update(picture, index / 30)
            for it, picture in zip(trackers, (planes, planes[:, :]), strict=True)
        ]
    (first,), (second,) = faces
    assert error(first, second.points) < 1.5


def test_a_glint_does_not_change_the_scale_of_deep_frames(landmarker, actors, room, error):
    tracker = Tracker(landmarker)
    for index in range(10):
        truth = actors[0].paste(frame := room(), 160, 120)
        deep = frame[..., 1].astype(np.uint16) * 4
        deep[:6, :6] = 65535 * (index % 3 == 2)
        (face,) = tracker.update(deep, index / 30)
        assert face.id == 1
        assert error(face, truth) < 10


def test_only_what_has_changed_is_searched(play, actors, landmarker, monkeypatch):
    areas, propose = [], landmarker.finder.detector.propose

    def count(image, tiles, *rest):
        areas.append(sum((it.bottom - it.top) * (it.right - it.left) for it in tiles))
        return propose(image, tiles, *rest)

    monkeypatch.setattr(landmarker.finder.detector, "propose", count)
    settings = TrackerSettings(rescan_seconds=1e9)
    play(lambda index, canvas: actors[0].paste(canvas, 60 + index, 60), 45, settings=settings)
    whole, *parts = areas
    # Three rounds, and the one region that the rescan begins with.
    assert sum(parts) < 0.5 * whole


def test_dropped_frames_cut_the_work_and_keep_the_faces(
    landmarker, actors, room, error, monkeypatch
):
    clock, fits, follow = itertools.count(0, 0.03), [], landmarker.finder.follow
    monkeypatch.setattr(tracker_module, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    monkeypatch.setattr(
        landmarker.finder, "follow", lambda *given: fits.append(len(given[1])) or follow(*given)
    )
    tracker, notes = Tracker(landmarker), []
    for index in range(130):
        if index == 100:
            fits.clear()
        frame = room()
        truths = [actors[it].paste(frame, 40 + index, 60 + 100 * it) for it in (0, 1)]
        faces = tracker.update(frame, index / 30, dropped=index)
        notes.append(tracker.economy)
        assert [face.id for face in faces] == [1, 2]
        assert max(min(error(face, truth) for truth in truths) for face in faces) < 12
    assert notes[0] is None
    assert "every third frame" in notes[-1]
    assert sum(fits) == 2 * 30 / 3


def test_in_a_crowd_only_faces_that_just_move_skip_fits(
    play, actors, landmarker, error, monkeypatch
):
    fitted, follow = [], landmarker.finder.follow
    monkeypatch.setattr(
        landmarker.finder, "follow", lambda *given: fitted.extend(given[1]) or follow(*given)
    )

    def crowd(index, canvas):
        if index == 6:
            fitted.clear()
        x = 150 + 12 * np.sin(index / 8)
        truths = [actors[0].paste(canvas, x + 5 * row, 35 + 55 * row) for row in range(4)]
        if index % 2:  # The first one speaks.
            cv2.circle(canvas, truths[0][66].round().astype(int).tolist(), 2, (30, 30, 30), -1)
        return truths

    results = play(crowd, 26)
    assert ids(results) == [[1, 2, 3, 4]] * 26
    rows = [round((roi.centre.imag - 35) / 55) for roi in fitted]
    assert rows.count(0) >= 20
    assert 30 <= len(rows) - rows.count(0) <= 40
    for faces, truths in results:
        assert (
            max(
                abs((it.points - truth)[:, 0].mean())
                for it, truth in zip(faces[1:], truths[1:], strict=True)
            )
            < 0.5
        )


@pytest.mark.parametrize("shade", [20, 235])
def test_a_face_that_comes_out_of_cover_keeps_its_id(play, actors, shade):
    def pass_a_board(index, canvas):
        actors[1].paste(canvas, 160, 120)
        canvas[max(150 - 4 * index, 0) : 290 - 4 * index, 130:190] = shade

    seen = ids(play(pass_a_board, 62))
    assert seen[0] == seen[-1] == [1]
    assert [] in seen


def test_a_track_that_the_verifier_keeps_doubting_ends_sooner_the_younger_it_is(
    landmarker, actors, room, monkeypatch
):
    def frames_held(trusted_frames):
        tracker = Tracker(landmarker)
        actors[0].paste(frame := room(), 160, 120)
        with monkeypatch.context() as patch:
            for index in range(200):
                if index == trusted_frames:
                    patch.setattr(landmarker.finder, "rescore", lambda _, fits: [0.1] * len(fits))
                    patch.setattr(landmarker.finder, "confirm", lambda *_: [])
                if not tracker.update(frame, index / 10):
                    return index - trusted_frames
        return None

    assert frames_held(1) < 12 < frames_held(40) < 100
