"""What each output costs for a frame: `python -m benchmarks.outputs`. It needs no data.

The figure is this process's CPU time, all threads together, so it includes the reader of the
socket and the viewer of the preview. MQTT is timed if `--mqtt URL` names a broker.
"""

import argparse
import json
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import cv2

from benchmarks.common import print_table
from edge_shape import Face, Landmarker
from edge_shape.runtime.frame import Frame
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.runtime.result import Result
from edge_shape.service.scene import Scene
from edge_shape.sinks.outputs import output_sink
from edge_shape.sinks.preview import PreviewSink
from edge_shape.sinks.record import face_numbers
from edge_shape.sinks.unix_socket import SocketSink, connect

CASES = [(640, 480, 0), (640, 480, 1), (640, 480, 10), (3840, 2160, 200)]
FILES = [".jsonl", ".csv", ".jpg", ".png", ".mp4", ".avi", ".webm", ".gif"]

Write = Callable[[Result], object]


@contextmanager
def to_file(path: Path, info: ModelInfo) -> Iterator[Write]:
    with output_sink(str(path), info, frame_rate=30) as sink:
        yield sink.write


@contextmanager
def to_socket(path: Path) -> Iterator[Write]:
    def drain(reader: socket.socket) -> None:
        with reader:
            while reader.recv(2**20):
                pass

    with SocketSink(path, live=False) as sink:
        threading.Thread(target=drain, args=[connect(path)]).start()
        yield sink.write


@contextmanager
def to_broker(url: str) -> Iterator[Write]:
    from edge_shape.sinks.mqtt import MqttSink

    with MqttSink(url, live=False, discovery=False) as sink:
        yield sink.write


@contextmanager
def to_preview(info: ModelInfo, *, watched: bool) -> Iterator[Write]:
    def write_and_view(result: Result) -> None:
        sink.write(result)
        viewer.request("GET", f"/frame?{url.query}")
        viewer.getresponse().read()

    with PreviewSink(info, port=0) as sink:
        url = urlsplit(sink.url)
        with closing(HTTPConnection(url.netloc)) as viewer:
            yield write_and_view if watched else sink.write


def numbers_by_json(result: Result) -> None:
    """What `sinks/decimals.py` saves."""
    if result.faces:
        json.dumps(face_numbers(result.faces).astype(float).round(2).tolist())


def milliseconds(output: Callable, frames: list[Frame], faces: list[Face], count: int) -> float:
    """Closing is counted too, since that is when a queue empties."""
    with ExitStack() as stack:
        write = stack.enter_context(output())
        start = time.process_time()
        for index in range(count):
            write(Result(replace(frames[index % len(frames)], index=index), faces))
    return 1000 * (time.process_time() - start) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mqtt", metavar="URL")
    parser.add_argument("--text", action="store_true", help="leave out pictures and video")
    options = parser.parse_args()
    broker, files = options.mqtt, FILES[:2] if options.text else FILES
    cv2.setNumThreads(1)
    landmarker = Landmarker()
    with tempfile.TemporaryDirectory() as folder:
        info = landmarker.info
        outputs = {end: partial(to_file, Path(folder, f"out{end}"), info) for end in files}
        outputs["socket, one reader"] = partial(to_socket, Path(folder, "socket"))
        if broker:
            outputs["MQTT"] = partial(to_broker, broker)
        outputs["preview, no viewer"] = partial(to_preview, info, watched=False)
        outputs["preview, each frame shown"] = partial(to_preview, info, watched=True)
        outputs["the numbers alone, by `json`"] = partial(nullcontext, numbers_by_json)
        rows = {name: [name] for name in outputs}
        for width, height, face_count in CASES:
            scene, count = Scene(width, height, face_count), 30 if width < 1000 else 2
            images = [cv2.cvtColor(scene.frame(n), cv2.COLOR_GRAY2BGR) for n in range(count)]
            frames = [Frame(image, "scene") for image in images]
            faces = landmarker.predict(images[0], scene.boxes)
            for name, output in outputs.items():
                repeats = 1 if name in FILES[2:] else 10
                rows[name].append(f"{milliseconds(output, frames, faces, count * repeats):.3f}")
    cases = (f"{width}x{height}, faces: {count}" for width, height, count in CASES)
    print_table(["ms a frame", *cases], rows.values())


if __name__ == "__main__":
    main()
