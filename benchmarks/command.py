"""What `edge-shape run` costs beyond the libraries under it: `python -m benchmarks.command`.

Every figure is of a fresh process, taken in turn with its baseline. Linux only.
"""

import argparse
import itertools
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import BinaryIO

import cv2

import edge_shape
from benchmarks.common import data_folder, print_table
from edge_shape.service.scene import Scene

RUN = ["-c", "from edge_shape.cli import main; main()", "run"]
IMPORT = "import numpy, cv2, onnxruntime"
BARE = ["-c", f"{IMPORT}; print(flush=True); input()"]
VIDEO_BY_API = """
import sys, cv2, edge_shape
landmarker = edge_shape.Landmarker()
for path in sys.argv[1:]:
    video, tracker = cv2.VideoCapture(path), edge_shape.Tracker(landmarker)
    while (frame := video.read()[1]) is not None:
        tracker.update(frame, video.get(cv2.CAP_PROP_POS_MSEC) / 1000)
"""
FOLDER_BY_API = """
import sys, cv2, pathlib, edge_shape
landmarker = edge_shape.Landmarker()
for path in sorted(pathlib.Path(sys.argv[1]).glob("*.jpg")):
    landmarker.predict(cv2.imread(str(path)))
"""
# A Pi's camera needs no decoder. This one runs flat out, on a faster clock.
SIMULATED = """
import itertools, time
from edge_shape import cli
from edge_shape.service.scene import Scene
from edge_shape.sources import camera, live

class Simulated:
    name, indices = "simulated", itertools.count()
    open = close = lambda self: None

    def read(self, timeout):
        index = next(self.indices)
        if index % 50 == 0:
            self.scene = Scene(faces=(1, 3, 0, 2, 5, 0)[index // 50 % 6])
        time.sleep(0.001)
        return camera.Capture(self.scene.frame(index), index / 30)

live.choose_camera = lambda *_: Simulated()
cli.main()
"""
Row = list[object]
CORES = os.sched_getaffinity(0)
ONE_CORE = {min(CORES)}


@contextmanager
def python(arguments: list[str], cores: set[int] = CORES) -> Iterator[subprocess.Popen[bytes]]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    os.sched_setaffinity(0, cores)
    process = subprocess.Popen([sys.executable, *arguments], **pipes)
    os.sched_setaffinity(0, CORES)
    with process:
        try:
            yield process
        finally:
            process.kill()


def first_line(arguments: list[str]) -> float:
    start = time.perf_counter()
    with python(arguments) as process:
        assert process.stdout.readline()
        return time.perf_counter() - start


def whole(arguments: list[str], cores: set[int]) -> float:
    start = time.perf_counter()
    with python(arguments, cores) as process:
        while process.stdout.read1():
            pass
        assert process.wait() == 0
    return time.perf_counter() - start


def compare(label: str, rounds: int, ours: Callable[[], float], base: Callable[[], float]) -> Row:
    pairs = [(ours(), base()) for _ in range(rounds)]
    first, second = map(statistics.median, zip(*pairs, strict=True))
    return [label, round(1000 * first), round(1000 * second), first / second]


def megabytes(process: subprocess.Popen[bytes], key: str) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(rf"{key}:\s*(\d+)", status)[1]) * 1024 / 1e6


@contextmanager
def serving(arguments: list[str]) -> Iterator[tuple[subprocess.Popen[bytes], BinaryIO]]:
    """A run with the service's default output, a socket, and that socket's lines."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as reader:
        path = f"{folder}/landmarks.sock"
        with python([*arguments, "--socket", path]) as process:
            while reader.connect_ex(path):
                assert process.poll() is None
                time.sleep(0.01)
            yield process, reader.makefile("rb")


def memory(
    label: str, arguments: list[str], frames: int, on_line: Callable[[], None] = lambda: None
) -> Row:
    with python(BARE) as process:
        process.stdout.readline()
        bare, bare_private = megabytes(process, "VmRSS"), megabytes(process, "RssAnon")
    with serving(arguments) as (process, lines):
        marks = []
        for count in range(1, frames + 1):
            assert lines.readline()
            on_line()
            if count in (frames // 10, frames // 2, frames):
                marks.append(megabytes(process, "VmRSS"))
        marks.append(megabytes(process, "VmHWM"))
        private = megabytes(process, "RssAnon") - bare_private
        start = time.perf_counter()
        process.terminate()
        assert process.wait() == 0
        stopping = round(1000 * (time.perf_counter() - start))
    return [f"{label}, {frames:,} frames", *(mark - bare for mark in marks), private, stopping]


@contextmanager
def busy_stream() -> Iterator[tuple[str, Callable[[], None]]]:
    """A 640x480 MJPEG stream where faces come and go, and a call that lets one more frame out."""
    scenes = [Scene(faces=count) for count in (1, 3, 0, 2, 5, 0)]
    frames = [scenes[index // 50].frame(index) for index in range(300)]
    pictures = [cv2.imencode(".jpg", cv2.merge([it] * 3))[1].tobytes() for it in frames]
    wanted = threading.Semaphore(0)

    class MjpegHandler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.wfile.write(b"HTTP/1.0 200 OK\r\n")
            self.wfile.write(b"Content-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n")
            with suppress(ConnectionError):
                for picture in itertools.cycle(pictures):
                    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                    self.wfile.write(head % len(picture) + picture + b"\r\n")
                    wanted.acquire(timeout=1 / 30)

    with ThreadingHTTPServer(("127.0.0.1", 0), MjpegHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", wanted.release
        server.shutdown()


def times(data: Path, scratch: str, rounds: int) -> Iterator[Row]:
    picture = f"{scratch}/scene.jpg"
    cv2.imwrite(picture, Scene().frame())
    start = partial(first_line, [*RUN, picture])
    start()
    for label, bare in [
        (f"`python -c '{IMPORT}'`", partial(whole, ["-c", IMPORT], CORES)),
        ("the same, without Python's exit", partial(first_line, BARE)),
    ]:
        yield compare(f"start to first result; {label}", 7 * rounds, start, bare)
    # Each clip has a face in every frame. They are short, so start-up would hide a frame's cost.
    clips = 4 * [str(data / f"video/asl-{name}.mkv") for name in ("again", "bird", "book")]
    jobs = [
        ("video", clips, [], VIDEO_BY_API),
        ("video to .mp4", clips, ["-o", f"{scratch}/annotated.mp4"], VIDEO_BY_API),
        ("folder", [str(data / "wider/test")], [], FOLDER_BY_API),
    ]
    for (name, sources, outputs, script), cores in itertools.product(jobs, (ONE_CORE, CORES)):
        label = f"{name} on {len(cores)} of {len(CORES)} cores; decoding and API calls"
        ours = partial(whole, [*RUN, *sources, *outputs], cores)
        yield compare(label, rounds, ours, partial(whole, ["-c", script, *sources], cores))


def memories(video: str, frames: int) -> Iterator[Row]:
    yield memory("640x480 simulated camera", ["-c", SIMULATED, "run", "--camera"], frames)
    with busy_stream() as (url, send_next):
        yield memory("640x480 MJPEG stream", [*RUN, url], frames // 30, send_next)
    yield memory("768x432 H.264 video", [*RUN, video], 1000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--frames", type=int, default=100_000, help="for the memory test")
    options = parser.parse_args()
    data = data_folder()
    long_video = str(data / "video/one-by-one-person-detection.mp4")
    with tempfile.TemporaryDirectory() as scratch:
        # An installed package has its bytecode, which a checkout may lack.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = scratch
        whole(["-m", "compileall", "-q", str(Path(edge_shape.__file__).parent)], CORES)
        rows = times(data, scratch, options.rounds)
        print_table(["work; baseline", "`run`, ms", "baseline, ms", "ratio"], rows)
        heading = ["MB above a bare import", "after a tenth", "half", "all", "peak", "heap alone"]
        print_table([*heading, "SIGTERM to exit, ms"], memories(long_video, options.frames))


if __name__ == "__main__":
    main()
