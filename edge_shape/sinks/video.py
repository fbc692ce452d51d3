"""Annotated video."""

import math
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import cv2

from edge_shape.errors import OutputError
from edge_shape.files import replacing, writing
from edge_shape.runtime.face import Face
from edge_shape.runtime.frame import Frame
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.runtime.picture import BT601, Yuv420, even, resized
from edge_shape.runtime.result import Result
from edge_shape.sinks.annotate import Composition, annotate_onto
from edge_shape.sinks.canvas import clear, new_planes, paste
from edge_shape.sinks.encoder import Encoder
from edge_shape.sinks.rotation import RotatingFile
from edge_shape.sinks.sink import Sink

_LARGEST_SIDE = 4096
_LONGEST_GAP_SECONDS = 2.0
_CLOSING_BYTES = 4_000_000
"""A part that cannot be finished may not play, so it is closed while this much is still free."""
_INDEX_BYTES, _INDEX_BYTES_A_FRAME = 8000, 40
"""At most, what a container adds."""


class Footage:
    """Annotated frames of one size, that of the first."""

    def __init__(self, info: ModelInfo) -> None:
        self._info = info
        self._canvas: Yuv420 | None = None

    def draw(self, frame: Frame, faces: Sequence[Face]) -> Yuv420:
        """The picture is good until the next call, which draws over it."""
        image, layout = frame.image, Composition.of(frame.image)
        width, height = layout.size
        if self._canvas is None:
            scale = min(1, _LARGEST_SIDE / max(width, height))
            matrix = image.matrix if isinstance(image, Yuv420) else BT601
            self._canvas = new_planes(even(width * scale), even(height * scale), matrix)
        canvas, (rows, columns, _) = self._canvas, self._canvas.shape
        if layout.size == (columns, rows):
            annotate_onto(canvas, layout, image, faces, self._info)
            return canvas
        picture = new_planes(width, height, canvas.matrix)
        annotate_onto(picture, layout, image, faces, self._info)
        scale = min(columns / width, rows / height, 1)
        width, height = even(width * scale), even(height * scale)
        clear(canvas)
        left, top = (columns - width) // 2 & -2, (rows - height) // 2 & -2
        paste(canvas, resized(picture, (width, height), cv2.INTER_AREA), left, top)
        return canvas


class Timeline:
    """When to show each frame, counted in frame times. Several files play one after another."""

    def __init__(self, frame_rate: float) -> None:
        self._frame_rate = frame_rate
        self._origin = 0.0
        self.tick = -1

    def place(self, frame: Frame) -> int:
        if frame.index == 0 or self.tick < 0:
            self._origin = frame.seconds * self._frame_rate - (self.tick + 1)
        self.tick = max(round(frame.seconds * self._frame_rate - self._origin), self.tick + 1)
        return self.tick


class VideoFile(Sink):
    """For a file source. The file appears when it is complete."""

    draws = True

    def __init__(self, path: Path, info: ModelInfo, frame_rate: float) -> None:
        self._path, self._frame_rate = path, frame_rate
        self._footage, self._timeline = Footage(info), Timeline(frame_rate)
        self._encoder: Encoder | None = None

    def open(self, stack: ExitStack) -> None:
        self._partial = stack.enter_context(replacing(self._path))
        stack.push(lambda kind, *_: self._finish() if kind is None else self._abandon())

    def write(self, result: Result) -> None:
        picture = self._footage.draw(result.frame, result.faces)
        with writing(self._path):
            if self._encoder is None:
                self._encoder = Encoder(self._partial, picture, self._frame_rate, live=False)
            self._encoder.write(picture, self._timeline.place(result.frame))

    def _finish(self) -> None:
        if self._encoder is None:
            raise OutputError(f"{self._path} was not written: there were no frames")
        self._encoder.close()

    def _abandon(self) -> None:
        with suppress(OSError, OutputError):
            self._finish()


class RotatingVideo(RotatingFile):
    """For a live source. It plays at the true speed, but for the times when the source was away."""

    draws = True

    def __init__(self, path: Path, info: ModelInfo, frame_rate: float, max_bytes: int) -> None:
        super().__init__(path, max_bytes)
        self._frame_rate = frame_rate
        self._footage = Footage(info)
        self._encoder: Encoder | None = None
        self._shown_at = -math.inf
        self._tick = self._largest_frame = 0

    def store(self, result: Result) -> None:
        gap = result.frame.seconds - self._shown_at
        if abs(gap) > max(_LONGEST_GAP_SECONDS, 2 / self._frame_rate):
            ticks, self._shown_at = 1, result.frame.seconds
        elif (ticks := round(gap * self._frame_rate)) < 1:
            return
        else:
            self._shown_at += ticks / self._frame_rate
        if shutil.disk_usage(self.path.parent).free < _CLOSING_BYTES:
            self.end_part()
            raise OutputError(f"cannot write {self.path}: the disk is almost full")
        picture = self._footage.draw(result.frame, result.faces)
        self._tick += ticks
        if self._encoder is None or self._is_full(self._encoder):
            self.rotate(2 * self._largest_frame)
            self._encoder, self._tick = Encoder(self.path, picture, self._frame_rate, live=True), 0
        try:
            self._encoder.write(picture, self._tick)
        except OSError:
            self.end_part()
            raise

    def _is_full(self, encoder: Encoder) -> bool:
        self._largest_frame = max(self._largest_frame, encoder.largest_frame)
        container = _INDEX_BYTES + _INDEX_BYTES_A_FRAME * self._tick
        is_full = encoder.size + container + 2 * self._largest_frame > self.part_bytes
        return is_full or not self.path.exists()

    def end_part(self) -> None:
        encoder, self._encoder = self._encoder, None
        if encoder:
            # It plays without its end, which a full disk may refuse.
            with suppress(OSError):
                encoder.close()
