"""Files for a live source."""

import errno
import json
import os
import shutil
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edge_shape.errors import ConfigError
from edge_shape.runtime.result import Result
from edge_shape.sinks.outputs import output_sink
from edge_shape.sinks.pictures import Snapshot
from edge_shape.sinks.rotation import RotatingText
from edge_shape.sinks.text import TextFormat
from edge_shape.sinks.video import RotatingVideo
from edge_shape.sources.video import Video


def total_size(folder):
    return sum(path.stat().st_size for path in folder.glob("log*"))


def stored_frames(folder):
    texts = (path.read_text() for path in sorted(folder.glob("log*")))
    return [json.loads(line)["frame"] for line in "".join(texts).splitlines()]


def playable_frames(path):
    video = cv2.VideoCapture(str(path))
    return sum(video.retrieve()[0] for _ in iter(video.grab, False))


def test_the_newest_lines_are_kept_under_the_cap(tmp_path, make_frame, make_faces):
    with RotatingText(tmp_path / "log.jsonl", TextFormat(), 50_000) as sink:
        for index in range(200):
            # The wall clock jumps about, and changes nothing.
            sink.write(Result(replace(make_frame(index), utc=index % 7 * 1e8), make_faces()))
            assert total_size(tmp_path) <= 50_000
    kept = stored_frames(tmp_path)
    assert kept == list(range(200 - len(kept), 200))
    assert total_size(tmp_path) > 30_000


def test_only_parts_that_we_wrote_are_deleted(tmp_path, make_frame, make_faces):
    def record():
        with RotatingText(tmp_path / "log.jsonl", TextFormat(), 20_000) as sink:
            for index in range(40):
                sink.write(Result(make_frame(index), make_faces()))

    theirs = [tmp_path / f"log.{it}.jsonl" for it in ("20260101", "202602", "000001", "000003")]
    for path in theirs:
        path.write_bytes(bytes(30_000))
    record()
    theirs.append(max(tmp_path.glob("log.0*")))
    theirs[-1].write_bytes(bytes(30_000))
    record()
    assert [path.read_bytes() for path in theirs] == [bytes(30_000)] * 5
    assert 10_000 < total_size(tmp_path) - 5 * 30_000 <= 20_000


def test_every_part_has_the_header(tmp_path, make_frame, make_faces):
    with RotatingText(tmp_path / "log.csv", TextFormat(header=b"head\n"), 30_000) as sink:
        for index in range(20):
            sink.write(Result(make_frame(index), make_faces()))
    texts = [path.read_text() for path in tmp_path.glob("log*")]
    assert len(texts) > 2
    assert all(text.startswith("head\n") and text.count("head") == 1 for text in texts)


def test_restarts_lose_nothing(tmp_path, make_frame):
    for index in range(12):
        with RotatingText(tmp_path / "log.jsonl", TextFormat(), 50_000) as sink:
            sink.write(Result(make_frame(index), []))
    assert stored_frames(tmp_path) == list(range(12))


@pytest.mark.parametrize("name", ["log.jsonl", "log.mkv", "log.jpg"])
def test_a_run_with_no_frame_leaves_the_old_file(tmp_path, info, name):
    (tmp_path / name).write_text("old")
    with output_sink(str(tmp_path / name), info, live=True):
        pass
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


def test_an_old_file_over_the_cap_is_not_deleted(tmp_path):
    (tmp_path / "log.jsonl").write_bytes(bytes(2000))
    with pytest.raises(ConfigError, match="too large"):
        RotatingText(tmp_path / "log.jsonl", TextFormat(), 1000).__enter__()


def test_a_deleted_file_is_started_again(tmp_path, make_frame):
    with RotatingText(tmp_path / "log.jsonl", TextFormat(), 50_000) as sink:
        sink.write(Result(make_frame(0), []))
        (tmp_path / "log.jsonl").unlink()
        sink.write(Result(make_frame(1), []))
    assert stored_frames(tmp_path) == [1]


def test_a_full_disk_loses_frames_but_leaves_whole_lines(tmp_path, make_frame, monkeypatch, caplog):
    real_write = os.write

    def write_half(descriptor, lines):
        if not lines.startswith(b"{"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_write(descriptor, lines[:20])

    with RotatingText(tmp_path / "log.jsonl", TextFormat(), 50_000) as sink:
        for index in range(6):
            monkeypatch.setattr(os, "write", write_half if index in (0, 2, 3) else real_write)
            sink.write(Result(make_frame(index), []))
    assert stored_frames(tmp_path) == [1, 4, 5]
    assert caplog.text.count("No space left") == 2


@pytest.mark.parametrize("name", ["log.mp4", "log.mkv", "log.avi"])
def test_video_parts_stay_under_the_cap_and_play(tmp_path, info, make_frame, name):
    random, cap = np.random.default_rng(0), 1_500_000
    with RotatingVideo(tmp_path / name, info, 30, cap) as sink:
        for index in range(150):
            sink.write(
                Result(make_frame(index, image=random.integers(0, 99, (12, 64), np.uint8)), [])
            )
            assert total_size(tmp_path) <= cap
    parts = list(tmp_path.glob("log*"))
    assert len(parts) > 2
    assert total_size(tmp_path) <= cap
    assert all(playable_frames(part) > (part.name != name) for part in parts)


def test_live_video_is_closed_before_the_disk_is_full(tmp_path, info, make_frame, monkeypatch):
    with RotatingVideo(tmp_path / "log.mp4", info, 30, 10**8) as sink:
        for index in range(9):
            usage = SimpleNamespace(free=1000 if index in (3, 4) else 10**9)
            monkeypatch.setattr(shutil, "disk_usage", lambda _, usage=usage: usage)
            sink.write(Result(make_frame(index), []))
    assert [playable_frames(part) for part in sorted(tmp_path.glob("log*"))] == [3, 4]


@pytest.mark.parametrize(("rate", "count"), [(10, 10), (30, 30), (60, 60)])
def test_a_second_of_live_video_lasts_a_second(tmp_path, info, make_frame, rate, count):
    with RotatingVideo(tmp_path / "log.mkv", info, 30, 10**8) as sink:
        for index in range(count):
            sink.write(Result(replace(make_frame(index), seconds=500 + index / rate), []))
    with Video(tmp_path / "log.mkv") as video:
        times = [frame.seconds for frame in video]
    assert len(times) == pytest.approx(min(count, 30), abs=1)
    assert times[-1] == pytest.approx(1 - 1 / rate, abs=0.04)


@pytest.mark.parametrize("name", ["log.mp4", "log.mkv"])
def test_live_video_plays_before_it_is_closed(tmp_path, info, make_frame, name):
    random = np.random.default_rng(0)
    with RotatingVideo(tmp_path / name, info, 5, 10**8) as sink:
        for index in range(25):
            image = random.integers(0, 99, (12, 64), np.uint8)
            sink.write(Result(make_frame(6 * index, image=image), []))
        assert playable_frames(tmp_path / name) >= 10


def test_a_snapshot_is_replaced_once_a_second(tmp_path, info, make_frame):
    with Snapshot(tmp_path / "now.png", info) as sink:
        for index in range(50):
            sink.write(Result(make_frame(index, image=np.full((48, 64), index, np.uint8)), []))
    assert [cv2.imread(str(path))[0, 0, 0] for path in tmp_path.iterdir()] == [30]


def test_a_folder_that_may_not_be_written_is_refused_at_once(tmp_path, info, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(ConfigError, match="read-only"):
        output_sink(str(tmp_path / "log.mkv"), info, live=True).__enter__()
