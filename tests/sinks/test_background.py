"""Consumers that are slow, stuck or gone."""

import json
import os
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edge_shape.errors import OutputError
from edge_shape.runtime.result import Event, Result
from edge_shape.sinks.background import Background
from edge_shape.sinks.outputs import output_sink
from edge_shape.sinks.sink import AllOf, Sink


class Recorder(Sink):
    def __init__(self, error=None):
        self.seen, self.error, self.awake = [], error, threading.Event()
        self.awake.set()

    def open(self, stack):
        stack.callback(self.seen.append, "closed")

    def write(self, result):
        self.awake.wait()
        if self.error:
            raise self.error
        self.seen.append(result.frame.index)


@pytest.mark.parametrize("draws", [False, True])
def test_a_stuck_output_holds_up_neither_frames_nor_memory(make_frame, eventually, caplog, draws):
    stuck, images = Recorder(), []
    stuck.draws = draws
    stuck.awake.clear()
    with Background(stuck, "it", live=True) as sink:
        for index in range(500):
            image = np.empty((480, 640), np.uint8)
            images.append(weakref.ref(image))
            sink.write(Result(make_frame(index, image=image), []))
        assert sum(image() is not None for image in images) < 20
        stuck.awake.set()
        eventually(lambda: 499 in stuck.seen)
    assert len(stuck.seen) < 70
    assert caplog.text.count("not keeping up") == 1


def test_a_file_source_waits_and_loses_nothing(make_frame):
    slow = Recorder()
    slow.awake.clear()
    threading.Timer(0.4, slow.awake.set).start()
    with Background(slow, "it", live=False) as sink:
        for index in range(300):
            sink.write(Result(make_frame(index), []))
    assert slow.seen == [*range(300), "closed"]


@pytest.mark.parametrize("live", [False, True])
def test_an_error_reaches_the_caller(make_frame, eventually, live):
    with (
        pytest.raises(OutputError),
        Background(Recorder(OutputError()), "it", live=live) as sink,
    ):
        eventually(lambda: sink.write(Result(make_frame(), [])))


def test_a_closed_pipe_ends_the_run_only_when_it_is_the_last_output(make_frame):
    other = Recorder()
    with AllOf([Recorder(BrokenPipeError()), other]) as sink:
        sink.write(Result(make_frame(0), []))
        sink.write(Result(make_frame(1), []))
        other.error = BrokenPipeError()
        with pytest.raises(BrokenPipeError):
            sink.write(Result(make_frame(2), []))
    assert other.seen == [0, 1, "closed"]


def test_a_named_pipe_that_nobody_opens_stalls_nothing(tmp_path, info, make_frame, caplog):
    os.mkfifo(tmp_path / "pipe")
    with output_sink(str(tmp_path / "pipe"), info, live=True) as sink:
        for index in range(200):
            sink.write(Result(make_frame(index), []))
    assert "not keeping up" in caplog.text
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize("count", [0, 5, 200])
def test_a_pipe_gets_every_line_of_a_file_source(tmp_path, info, make_frame, make_faces, count):
    os.mkfifo(tmp_path / "pipe")
    faces = make_faces(count)
    with ThreadPoolExecutor() as pool:
        text = pool.submit((tmp_path / "pipe").read_text)
        with output_sink(str(tmp_path / "pipe"), info) as sink:
            for index in range(20):
                sink.write(Result(make_frame(index), faces))
    assert [json.loads(line)["frame"] for line in text.result().splitlines()] == [*range(20)]


@pytest.mark.parametrize("count", [1, 3, 60])
def test_a_stuck_pipe_never_holds_half_a_line(tmp_path, info, make_frame, make_faces, count):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    faces = make_faces(count)
    with output_sink(str(tmp_path / "pipe"), info, live=True) as sink:
        for index in range(200):
            sink.write(Result(make_frame(index), faces))
    os.set_blocking(reader, True)
    held = os.read(reader, 2**21)
    os.close(reader)
    assert held.endswith(b"\n")
    assert all(len(json.loads(line)["faces"]) == count for line in held.splitlines())


def test_a_stuck_output_loses_frames_before_events(make_frame, eventually):
    stuck = Recorder()
    stuck.awake.clear()
    with Background(stuck, "it", live=True) as sink:
        for index in range(500):
            sink.write(Result(make_frame(index), [], [Event("nod", 1)] * (index % 10 == 5)))
        stuck.awake.set()
        eventually(lambda: 499 in stuck.seen)
    assert set(range(5, 500, 10)) < set(stuck.seen)
