import pytest

from edge_shape.runtime.result import Result
from edge_shape.sinks.preview.status import SourceMonitor


@pytest.fixture
def live(make_frame):
    return Result(make_frame(live=True), [])


@pytest.mark.parametrize(("interval", "fps"), [(1 / 30, None), (2, None), (4, None), (10, 0.1)])
def test_a_slow_source_is_live_between_its_frames_until_it_stalls(live, interval, fps):
    source = SourceMonitor(fps)
    for index in range(40):
        source.arrive(live, index * interval)
        assert source.status((index + 1.2) * interval).kind == "live"
    assert source.frame_rate == pytest.approx(1 / interval)
    assert source.status(42 * interval + 3).kind == "stalled"


def test_a_streams_opening_burst_is_not_taken_for_its_rate(live):
    source = SourceMonitor()
    for now in (0, 0.001, 0.002):
        source.arrive(live, now)
    assert (source.status(4).kind, source.frame_rate) == ("live", None)


def test_one_stall_does_not_hide_the_next(live):
    source = SourceMonitor()
    for now in (0, 0.1, 0.2, 0.3, 60, 60.1):
        source.arrive(live, now)
    assert source.status(64).kind == "stalled"


def test_an_absence_does_not_count_in_the_frame_rate(live):
    source = SourceMonitor()
    source.arrive(live, 0)
    source.away = "the camera is busy"
    assert source.status(1).kind == "away"
    for now in (60, 62):
        source.arrive(live, now)
    assert (source.status(63).kind, source.frame_rate) == ("live", 0.5)


@pytest.mark.parametrize(
    ("frame_count", "kinds"), [(1, ["picture", "picture"]), (90, ["playing", "finished"])]
)
def test_a_file_never_stalls(make_frame, frame_count, kinds):
    source = SourceMonitor()
    assert source.status(0).kind == "waiting"
    source.arrive(Result(make_frame(), [], frame_count=frame_count), 0)
    before = source.status(100).kind
    source.has_ended = True
    assert [before, source.status(100).kind] == kinds
