"""Encode pictures into a video file, with PyAV."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from edge_shape.runtime.picture import BT601, BT709, BT2020, Yuv420

# Encoding is most of an annotated video's cost, so each codec is at its quickest.
_H264 = "libx264", {"preset": "ultrafast", "tune": "zerolatency", "qp": "26"}
_VP8 = "libvpx", {"deadline": "realtime", "cpu-used": "16", "lag-in-frames": "0", "crf": "12"}
_CODECS = {".mp4": _H264, ".mov": _H264, ".mkv": _H264, ".avi": _H264, ".webm": _VP8}
_COLOUR_SPACES = {BT601: "smpte170m", BT709: "bt709", BT2020: "bt2020nc"}
_FILE_OPTIONS = {".mp4": {"movflags": "faststart"}, ".mov": {"movflags": "faststart"}}
# Key frames are counted in frames, so from a slow source they alone would come minutes apart.
_FRAGMENTS = {"movflags": "frag_keyframe+empty_moov+default_base_moof", "frag_duration": "2000000"}
_LIVE_OPTIONS = {".mp4": _FRAGMENTS, ".mov": _FRAGMENTS}
"""With no index at its end, a file plays while it grows and after a crash."""
_KEY_FRAME_SECONDS = 2
_PIXELS_A_THREAD = 1_000_000
_VP8_BITS_A_PIXEL = 0.2


class Encoder:
    """One file, of pictures laid out as `like` is. Its methods raise OSError if the disk fails."""

    def __init__(self, path: Path, like: Yuv420, frame_rate: float, *, live: bool) -> None:
        suffix, (height, width) = path.suffix.lower(), like.shape[:2]
        codec, options = _CODECS[suffix]
        muxing = (_LIVE_OPTIONS if live else _FILE_OPTIONS).get(suffix, {})
        muxing = muxing | {"flush_packets": str(int(live))}
        rate = Fraction(frame_rate).limit_denominator(1001)
        options = options | {"colorspace": _COLOUR_SPACES[like.matrix], "color_range": "tv"}
        options["g"] = str(round(_KEY_FRAME_SECONDS * rate) or 1)
        self._container: Any = av.open(str(path.absolute()), "w", container_options=muxing)
        self._stream: Any = self._container.add_stream(codec, rate, options=options)
        context: Any = self._stream.codec_context
        context.width, context.height, context.pix_fmt = width, height, "yuv420p"
        context.thread_count = 1 + width * height // _PIXELS_A_THREAD
        # x264's constant quantiser needs no rate, but VP8's quality is capped by one.
        is_vp8 = suffix == ".webm"
        context.bit_rate = round(_VP8_BITS_A_PIXEL * width * height * rate) if is_vp8 else 0
        self._frame = av.VideoFrame(width, height, "yuv420p")
        self.size = self.largest_frame = 0
        """In bytes, of the frames so far."""

    def write(self, picture: Yuv420, tick: int) -> None:
        """Add a picture, to be shown this many frame times from the start."""
        planes: Any = self._frame.planes
        for plane, pixels in zip(planes, (picture.y, picture.u, picture.v), strict=True):
            np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width] = pixels
        self._frame.pts = tick
        self._mux(self._frame)

    def close(self) -> None:
        with self._container:
            self._mux(None)

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            self.size += packet.size
            self.largest_frame = max(self.largest_frame, packet.size)
            self._container.mux(packet)
