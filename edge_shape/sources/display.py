"""A decoded frame as a player shows it: in square pixels, upright, and in eight bits."""

import math
import re
import struct
from typing import Any, BinaryIO

import cv2
import numpy as np
from av import VideoFrame

from edge_shape.runtime.gain import AutoGain
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.picture import BT601, BT709, BT2020, Picture, Yuv420, resized, transformed
from edge_shape.sources import old_pyav
from edge_shape.sources.orientation import Orientation
from edge_shape.sources.pictures import check_size

_PLANAR_YUV = re.compile(r"yuv[aj]?4\d\dp(?:(\d+)le)?")
_MATRICES = {1: BT709, 9: BT2020, 10: BT2020}
"""By the code points of ITU-T H.273."""
_FULL_RANGE = 2
_FEW_LEVELS = 64


class Display:
    """For the frames of one stream, in order."""

    def __init__(self, container: Any, stream: Any, source: BinaryIO | str, name: str) -> None:
        self._codec, self._name = stream.codec_context, name
        self._gain = AutoGain()
        self._bits, self._needs_gain = 8, False
        """Of 16-bit planes. Neither goes back, so that the picture cannot flicker."""
        self._stored: tuple[int, int, str] | None = None
        if old_pyav.IS_OLD_PYAV:
            self._tags = old_pyav.read_tags(container, stream, source)
        else:
            self._tags = old_pyav.Tags(stream.sample_aspect_ratio)
        self._orientation = self._tags.orientation

    def __call__(self, frame: VideoFrame) -> Picture:
        stored = frame.width, frame.height, frame.format.name
        if stored != self._stored:
            self._stored = stored
            self._adapt_to(frame)
        picture = self._pixels(frame)
        if self._size != stored[:2]:
            picture = resized(picture, self._size, cv2.INTER_CUBIC)
        return transformed(picture, self._orientation.apply) if any(self._orientation) else picture

    def _adapt_to(self, frame: VideoFrame) -> None:
        # Pixels are made square by stretching, never by squeezing, which would lose detail.
        aspect = float(self._tags.pixel_aspect or self._codec.sample_aspect_ratio or 1)
        self._size = round(frame.width * max(aspect, 1)), round(frame.height / min(aspect, 1))
        check_size(self._name, *self._size)
        if matrix := frame.side_data.get("DISPLAYMATRIX"):
            self._orientation = Orientation.from_matrix(
                *struct.unpack_from("2i4x2i", bytes(matrix))
            )

    def _pixels(self, frame: VideoFrame) -> Picture:
        if frame.planes[0].line_size < 0:  # Stored from the bottom up. Any conversion rights it.
            frame = frame.reformat(format="bgra" if frame.format.name == "bgr24" else "bgr24")
        layout = frame.format
        if yuv := _PLANAR_YUV.fullmatch(layout.name):
            return self._planes(frame, int(yuv[1] or 8))
        is_grey = layout.name.startswith(("gray", "ya", "mono"))
        if max(component.bits for component in layout.components) > 8 or "16" in layout.name:
            return self._gain(_deep_pixels(frame, is_grey))
        if is_grey:
            return _plane(frame.reformat(format="gray"), 0, np.uint8)
        return _plane(frame.reformat(format="bgr24"), 0, np.uint8, 3)

    def _planes(self, frame: VideoFrame, bits: int) -> Yuv420:
        y, u, v = (_plane(frame, at, np.uint8 if bits == 8 else np.uint16) for at in range(3))
        is_full = getattr(frame, "color_range", self._tags.color_range) == _FULL_RANGE
        limited = not (is_full or frame.format.name.startswith("yuvj"))
        if bits == 16:
            bits = self._bits = max(self._bits, _bits_in_use(u, v))
            self._needs_gain = self._needs_gain or _is_raw(y, bits)
            if self._needs_gain:
                y, limited = self._gain(y), False
        y, u, v = (
            it if it.dtype == np.uint8 else cv2.convertScaleAbs(it, alpha=2.0 ** (8 - bits))
            for it in (y, u, v)
        )
        half = (frame.width + 1) // 2, (frame.height + 1) // 2
        if u.shape[::-1] != half:
            u, v = (cv2.resize(it, half, interpolation=cv2.INTER_LINEAR) for it in (u, v))
        matrix = _MATRICES.get(getattr(frame, "colorspace", self._tags.colorspace), BT601)
        return Yuv420(y, u, v, limited, matrix)


def _bits_in_use(u: Array, v: Array) -> int:
    """Chroma lies round the middle of its range, however dark the picture is."""
    middle = max(1, *(float(np.median(it[::4, ::4])) for it in (u, v)))
    return min(round(math.log2(middle)) + 1, 16)


def _is_raw(y: Array, bits: int) -> bool:
    """Whether luma is a sensor's counts: dividing it down would leave only a few grey levels."""
    low, high = np.percentile(y[::8, ::8], (2, 98))
    return bool(0 < high - low < _FEW_LEVELS << (bits - 8))


def _deep_pixels(frame: VideoFrame, is_grey: bool) -> Array:
    """Grey or BGR uint16."""
    if is_grey:
        return _plane(frame.reformat(format="gray16le"), 0, np.uint16)
    return _plane(frame.reformat(format="bgr48le"), 0, np.uint16, 3)


def _plane(frame: VideoFrame, index: int, dtype: type, channels: int = 1) -> Array:
    """A view of the frame's own memory, without the padding of its rows."""
    plane: Any = frame.planes[index]
    size = np.dtype(dtype).itemsize
    shape, strides = (plane.height, plane.width, channels), (plane.line_size, size * channels, size)
    pixels: Array = np.ndarray(shape, dtype, np.frombuffer(plane, np.uint8), 0, strides)
    return pixels[..., 0] if channels == 1 else pixels
