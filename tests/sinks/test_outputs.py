"""Files for a file source: nothing is lost, and they appear whole or not at all."""

import json
import resource
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageSequence

from edge_shape.errors import ConfigError, OutputError
from edge_shape.runtime.picture import BT601, BT709, Yuv420
from edge_shape.runtime.result import Result
from edge_shape.sinks.outputs import output_sink
from edge_shape.sinks.video import Footage
from edge_shape.sources.pictures import read_picture
from edge_shape.sources.video import Video

VIDEOS = ["out.mp4", "out.MOV", "out.mkv", "out.avi", "out.webm", "out.gif"]
EVERY_KIND = ["out.jsonl", "out.csv", "out.png", "out.jpg", *VIDEOS]


@pytest.fixture
def write(info, make_faces):
    def run(target, frames, **options):
        with output_sink(str(target), info, **options) as sink:
            for frame in frames:
                sink.write(Result(frame, make_faces(2)))

    return run


@contextmanager
def disk_with_room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_json_lines_hold_every_frame(tmp_path, write, make_frame):
    path = tmp_path / "new" / "résumé.jsonl"
    write(path, map(make_frame, range(300)))
    assert [json.loads(line)["frame"] for line in path.read_text().splitlines()] == [*range(300)]


@pytest.mark.parametrize("name", VIDEOS)
def test_a_video_holds_every_frame(tmp_path, write, make_frame, make_faces, info, name):
    path = tmp_path / f"é%d{name}"
    write(path, map(make_frame, range(4)), frame_rate=25)
    video = cv2.VideoCapture(str(path.rename(tmp_path / name)))
    assert video.get(cv2.CAP_PROP_FPS) == pytest.approx(25)
    frames = [video.retrieve()[1] for _ in iter(video.grab, False)]
    assert len(frames) == 4
    drawn = Footage(info).draw(make_frame(), make_faces(2))[:, :]
    assert cv2.absdiff(frames[-1], drawn).mean() < 5


def test_an_mp4_is_one_that_browsers_play(tmp_path, write, make_frame):
    write(tmp_path / "out.mp4", map(make_frame, range(2)))
    with av.open(str(tmp_path / "out.mp4")) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
    data = (tmp_path / "out.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


@pytest.mark.parametrize("matrix", [BT601, BT709])
@pytest.mark.parametrize("limited", [False, True])
def test_a_video_keeps_its_colours(tmp_path, write, make_frame, matrix, limited):
    y, u, v = (np.full((n, 16 * n), it, np.uint8) for n, it in [(40, 100), (20, 90), (20, 180)])
    image = Yuv420(y, u, v, limited, matrix)
    write(tmp_path / "out.mp4", [make_frame(image=image)])
    with Video(tmp_path / "out.mp4") as video:
        (frame,) = video
    np.testing.assert_allclose(frame.image[8:16, 400:416], image[8:16, 400:416], atol=4)


def test_a_video_keeps_its_sources_pauses_and_plays_files_in_turn(tmp_path, write, make_frame):
    write(tmp_path / "out.mp4", map(make_frame, [0, 1, 9, 0, 2]), frame_rate=30)
    with Video(tmp_path / "out.mp4") as video:
        assert [frame.seconds * 30 for frame in video] == pytest.approx([0, 1, 9, 10, 12])


@pytest.mark.parametrize("frame_rate", [30, 120])
def test_a_gif_lasts_as_long_as_its_source(tmp_path, write, make_frame, frame_rate):
    frames = [replace(make_frame(index), seconds=index / frame_rate) for index in range(6)]
    write(tmp_path / "out.gif", frames, frame_rate=frame_rate)
    with Image.open(tmp_path / "out.gif") as gif:
        delays = [frame.info["duration"] for frame in ImageSequence.Iterator(gif)]
    assert min(delays) >= 20
    assert sum(delays) == pytest.approx(6000 / frame_rate, abs=10)


def test_pictures_of_any_size_make_a_slide_show(tmp_path, write, make_frame):
    images = [np.zeros(shape, np.uint8) for shape in [(121, 161), (900, 300, 3), (50, 1500)]]
    write(tmp_path / "out.mp4", [make_frame(image=image) for image in images])
    assert cv2.VideoCapture(str(tmp_path / "out.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 3


@pytest.mark.parametrize(
    ("target", "frames", "expected"),
    [
        ("out.png", [("a.jpg", 0)], ["out.png"]),
        ("out.jpg", [("a.jpg", 0), ("b.png", 0)], ["out-a.jpg", "out-b.jpg"]),
        ("out.png", [("v.mp4", 0), ("v.mp4", 1)], ["out-v-000000.png", "out-v-000001.png"]),
        ("", [("a.jpg", 0)], ["a.png"]),
        ("", [("x/a.jpg", 0), ("y/A.jpg", 0), ("a.bmp", 0)], ["A-2.png", "a-3.png", "a.png"]),
        ("", [("a-2.jpg", 0), ("a.jpg", 0), ("a.bmp", 0)], ["a-2.png", "a-3.png", "a.png"]),
    ],
)
def test_each_picture_gets_a_name(tmp_path, write, make_frame, target, frames, expected):
    write(f"{tmp_path}/new/{target}", [make_frame(index, source=name) for name, index in frames])
    assert names(tmp_path / "new") == expected


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp", ".bmp", ".tif"])
def test_a_made_up_name_replaces_only_our_own_picture(tmp_path, write, make_frame, suffix):
    target, frames = tmp_path / f"out{suffix}", [make_frame(source=it) for it in ("a.jpg", "b.jpg")]
    theirs = tmp_path / f"out-a{suffix}"
    cv2.imwrite(str(theirs), make_frame().image)
    before = theirs.read_bytes()
    for _ in range(2):
        write(target, frames)
    assert names(tmp_path) == [f"out-{name}{suffix}" for name in ("a-2", "a", "b")]
    assert theirs.read_bytes() == before
    ours = tmp_path / f"out-b{suffix}"
    with Image.open(ours) as picture:
        np.testing.assert_allclose(np.array(picture)[..., ::-1], read_picture(ours), atol=2)

    edited = bytearray(ours.read_bytes())
    edited[len(edited) // 2] ^= 1
    ours.write_bytes(edited)
    write(target, frames)
    assert ours.read_bytes() == edited


def test_what_a_killed_run_left_is_cleared_but_not_a_running_ones(tmp_path, write, make_frame):
    script = f"""
import pathlib, edge_shape.files
with edge_shape.files.replacing(pathlib.Path({str(tmp_path)!r}, "late.txt")) as partial:
    partial.write_text("whole")
    input("waiting\\n")
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    killed, running = (subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(2))
    with killed, running:
        killed.stdout.readline(), running.stdout.readline()
        killed.kill(), killed.wait()
        write(f"{tmp_path}/", [make_frame()])
        running.communicate(b"\n")
    assert names(tmp_path) == ["clip.png", "late.txt"]


@pytest.mark.parametrize("name", EVERY_KIND)
def test_a_failed_run_keeps_the_old_file(tmp_path, write, make_frame, name):
    def frames():
        yield make_frame()
        raise KeyError

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyError):
        write(tmp_path / name, frames())
    assert names(tmp_path) == [name]
    assert (tmp_path / name).read_text() == "old"


@pytest.mark.parametrize("name", EVERY_KIND)
@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_a_full_disk_keeps_the_old_file(tmp_path, write, make_frame, name, share):
    path = tmp_path / name
    frames = [make_frame(index) for index in range(2 if name in VIDEOS else 1)]
    write(path, frames)
    size = path.stat().st_size
    path.write_text("old")
    with pytest.raises(OutputError, match=name), disk_with_room_for(int(size * share)):
        write(path, frames)
    assert names(tmp_path) == [name]
    assert path.read_text() == "old"


@pytest.mark.parametrize("target", ["a.png", "link.png", ""])
def test_an_input_is_never_overwritten(tmp_path, write, make_frame, target):
    picture = tmp_path / "a.png"
    picture.write_text("mine")
    (tmp_path / "link.png").symlink_to(picture)
    with pytest.raises(OutputError, match="also an input"):
        write(f"{tmp_path}/{target}", [make_frame(source=str(picture))], inputs=[picture])
    assert picture.read_text() == "mine"


@pytest.mark.parametrize(
    ("target", "live"), [("out.txt", False), ("out", False), ("out.gif", True), ("out/", True)]
)
def test_a_name_that_cannot_work_is_refused(tmp_path, info, target, live):
    with pytest.raises(ConfigError, match="out"):
        output_sink(f"{tmp_path}/{target}", info, live=live)
