"""Annotated video."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import cv2

from edge_shape.errors import OutputError
from edge_shape.files import replacing
from edge_shape.runtime.face import Face
from edge_shape.runtime.frame import Frame
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.runtime.result import Result
from edge_shape.sinks import drawing
from edge_shape.sinks.annotate import annotate
from edge_shape.sinks.rotation import RotatingFile
from edge_shape.sinks.sink import Sink

# OpenCV's wheels have no H.264 encoder.
_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG", ".webm": "VP80"}

_LARGEST_SIDE = 4096
_LONGEST_GAP_SECONDS = 0.25
_CLOSING_BYTES = 4_000_000
"""A part that cannot be finished may not play, so it is closed while this much is still free."""


class Footage:
    """Annotated frames of one size, that of the first."""

    def __init__(self, info: ModelInfo) -> None:
        self._info = info
        self._size: tuple[int, int] | None = None

    def draw(self, frame: Frame, faces: Sequence[Face]) -> Array:
        picture = annotate(frame.image[:, :], faces, self._info, one_row=True)
        height, width = picture.shape[:2]
        if self._size is None:
            scale = min(1, _LARGEST_SIDE / max(width, height))
            # Colour is stored for pairs of pixels.
            self._size = (int(width * scale) + 1) // 2 * 2, (int(height * scale) + 1) // 2 * 2
        if (width, height) == self._size:
            return picture
        scale = min(self._size[0] / width, self._size[1] / height)
        if scale < 1:
            width, height = max(1, int(width * scale)), max(1, int(height * scale))
            picture = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
        canvas = drawing.blank(*self._size)
        left, top = (self._size[0] - width) // 2, (self._size[1] - height) // 2
        canvas[top : top + height, left : left + width] = picture
        return canvas


class Video(Sink):
    """For a file source. The file appears when it is complete."""

    draws = True

    def __init__(self, path: Path, info: ModelInfo, frame_rate: float) -> None:
        self._path, self._frame_rate = path, frame_rate
        self._footage = Footage(info)
        self._writer: cv2.VideoWriter | None = None
        self._count = 0

    def open(self, stack: ExitStack) -> None:
        self._partial = stack.enter_context(replacing(self._path))
        self._partial.touch()
        stack.push(lambda kind, *_: self._finish(check=kind is None))

    def write(self, result: Result) -> None:
        picture = self._footage.draw(result.frame, result.faces)
        self._writer = self._writer or _start(self._partial, picture, self._frame_rate, self._path)
        self._writer.write(picture)
        self._count += 1

    def _finish(self, *, check: bool) -> None:
        if self._writer:
            self._writer.release()
        if not check:
            return
        if not self._count:
            raise OutputError(f"{self._path} was not written: there were no frames")
        # OpenCV does not report a failed write. So see that there is still room, and read it back.
        size = self._partial.stat().st_size
        with self._partial.open("ab", buffering=0) as file:
            file.write(b"\0")
            file.truncate(size)
        if _stored_frames(self._partial) < self._count:
            raise OutputError(f"cannot write {self._path}: it was cut short; is the disk full?")


class RotatingVideo(RotatingFile):
    """For a live source. Frames are repeated or left out so that it plays at the true speed."""

    draws = True

    def __init__(self, path: Path, info: ModelInfo, frame_rate: float, max_bytes: int) -> None:
        super().__init__(path, max_bytes)
        self._frame_rate = frame_rate
        self._footage = Footage(info)
        self._writer: cv2.VideoWriter | None = None
        self._due = 0.0
        self._size = self._largest_step = 0

    def store(self, result: Result) -> None:
        frame = result.frame
        if abs(frame.seconds - self._due) > max(_LONGEST_GAP_SECONDS, 2 / self._frame_rate):
            self._due = frame.seconds
        copies = round((frame.seconds - self._due) * self._frame_rate) + 1
        if copies < 1:
            return
        self._due += copies / self._frame_rate
        if shutil.disk_usage(self.path.parent).free < _CLOSING_BYTES:
            self.end_part()
            raise OutputError(f"cannot write {self.path}: the disk is almost full")
        picture = self._footage.draw(frame, result.faces)
        for _ in range(copies):
            if self._writer is None or self._is_full():
                self.rotate(self._largest_step * 2)
                self._writer = _start(self.path, picture, self._frame_rate, self.path)
                self._size = 0
            self._writer.write(picture)

    def _is_full(self) -> bool:
        """FFmpeg holds data back and adds an index at the end, so room is left for both."""
        if not self.path.exists():
            return True
        size = self.path.stat().st_size
        self._largest_step = max(self._largest_step, size - self._size)
        self._size = size
        has_frames = size > self._largest_step / 2
        return has_frames and size + 2 * self._largest_step > 0.9 * self.part_bytes

    def end_part(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.release()


def _start(path: Path, picture: Array, frame_rate: float, name: Path) -> cv2.VideoWriter:
    codec = cv2.VideoWriter.fourcc(*_CODECS[path.suffix.lower()])
    height, width = picture.shape[:2]
    # MPEG-4 cannot store a rate such as 29.97002997 exactly.
    rate = round(frame_rate, 2)
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, codec, rate, (width, height))
    if not writer.isOpened():
        raise OutputError(f"cannot write {name}: the video encoder did not start")
    return writer


def _stored_frames(path: Path) -> int:
    # Format -1 hands over packets without decoding them.
    reader = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
    count = sum(1 for _ in iter(reader.grab, False))
    reader.release()
    return count
