"""Annotated GIF animations.

Pillow's `save` would hold a whole animation in memory, so frames are written one by one.
"""

from contextlib import ExitStack
from pathlib import Path

import cv2
from PIL import GifImagePlugin, Image

from edge_shape.errors import OutputError
from edge_shape.files import replacing, writing
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.runtime.result import Result
from edge_shape.sinks.sink import Sink
from edge_shape.sinks.video import Footage, Timeline

_TRAILER = b";"
_LEAST_DELAY = 2
"""In hundredths of a second. Browsers show a frame with a shorter delay for a tenth."""


class Gif(Sink):
    draws = True

    def __init__(self, path: Path, info: ModelInfo, frame_rate: float) -> None:
        self._path, self._frame_rate = path, frame_rate
        self._footage = Footage(info)
        self._timeline, self._elapsed = Timeline(frame_rate), 0

    def open(self, stack: ExitStack) -> None:
        partial = stack.enter_context(replacing(self._path))
        self._file = stack.enter_context(partial.open("wb"))
        stack.push(lambda kind, *_: self._finish() if kind is None else None)

    def write(self, result: Result) -> None:
        delay = (
            round(100 * (self._timeline.place(result.frame) + 1) / self._frame_rate) - self._elapsed
        )
        if delay < _LEAST_DELAY and self._elapsed:
            return
        colours = cv2.cvtColor(
            self._footage.draw(result.frame, result.faces)[:, :], cv2.COLOR_BGR2RGB
        )
        still = Image.fromarray(colours).quantize(method=Image.Quantize.FASTOCTREE)
        delay = max(delay, _LEAST_DELAY)
        header = [] if self._elapsed else GifImagePlugin.getheader(still, info={"loop": 0})[0]
        blocks = GifImagePlugin.getdata(still, duration=10 * delay, include_color_table=True)
        with writing(self._path):
            self._file.writelines(header + blocks)
        self._elapsed += delay

    def _finish(self) -> None:
        if not self._elapsed:
            raise OutputError(f"{self._path} was not written: there were no frames")
        self._file.write(_TRAILER)
