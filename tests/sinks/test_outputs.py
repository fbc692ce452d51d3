"""Files for a file source: nothing is lost, and they appear whole or not at all."""

import json
import resource
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
from PIL import Image, ImageSequence

from edge_shape.errors import ConfigError, OutputError
from edge_shape.runtime.result import Result
from edge_shape.sinks.annotate import annotate
from edge_shape.sinks.outputs import output_sink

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
    drawn = annotate(make_frame().image, make_faces(2), info, one_row=True)
    assert cv2.absdiff(frames[-1][: len(drawn)], drawn).mean() < 5


@pytest.mark.parametrize("frame_rate", [30, 120])
def test_a_gif_lasts_as_long_as_its_source(tmp_path, write, make_frame, frame_rate):
    write(tmp_path / "out.gif", map(make_frame, range(6)), frame_rate=frame_rate)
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
