"""Demux and decode with PyAV, for files and streams alike."""

import logging
import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any, BinaryIO

import av
import av.filter
from av import VideoFrame

from edge_shape.errors import InputError
from edge_shape.runtime.picture import Picture
from edge_shape.sources.display import Display
from edge_shape.sources.old_pyav import IS_OLD_PYAV, LENIENT
from edge_shape.sources.pictures import check_size

# Old releases of PyAV pass FFmpeg's log to Python's, and it can hold a stream's password.
logging.getLogger("libav").setLevel(logging.CRITICAL + 1)

_USUAL_FRAME_RATE = 30.0
_FASTEST_USUAL_RATE = 60
"""Above it, FFmpeg's guess is more likely the tick of the file's clock."""
_MOST_THREADS = 4
"""Each holds frames of its own, which costs memory and, on a stream, delay."""
_BARE_FORMATS = {"h264", "hevc", "vvc", "mpegvideo", "m4v", "obu"}
"""FFmpeg times these at 25 frames a second, whatever they say."""
_FORMATS_WITH_A_LENGTH = {"mov", "matroska", "avi", "flv"}
"""In others, FFmpeg estimates the length from what is there."""
_LENGTH_SLACK_SECONDS = 0.25
_LONGEST_REORDERING_SECONDS = 0.5

Timed = tuple[VideoFrame, float]


class Decoder:
    """The video of a file or URL. Its methods may raise `av.FFmpegError` and `InputError`."""

    def __init__(
        self,
        source: BinaryIO | str,
        name: str,
        threads: int,
        options: dict[str, str],
        timeout: tuple[float, float] | None = None,
    ) -> None:
        self.container = av.open(source, "r", container_options=options, timeout=timeout, **LENIENT)
        try:
            self._stream = stream = _main_stream(self.container, name)
            check_size(name, stream.codec_context.width, stream.codec_context.height)
        except InputError:
            self.close()
            raise
        stream.codec_context.thread_count = min(threads, _MOST_THREADS)
        # An old PyAV deadlocks if a frame thread logs while the decoder is being freed.
        stream.codec_context.thread_type = "SLICE" if IS_OLD_PYAV else "AUTO"
        self._display = Display(self.container, stream, source, name)
        self.format = self.container.format.name.partition(",")[0]
        self.frame_rate = _frame_rate(stream, self.format)
        self.duration = (self.container.duration or 0) / av.time_base
        """In seconds. 0 if it is not known."""
        # FFmpeg shortens a truncated AVI's length to fit. One written to a pipe claims 2**30.
        if self.format == "avi":
            self.duration = stream.frames / self.frame_rate if stream.frames < 2**30 else 0
        self.frame_count = stream.frames % 2**30 or round(self.duration * self.frame_rate) or None
        """An estimate."""
        self.decoded = 0
        self.damaged_at: int | None = None
        """How many frames came before the first that was lost."""
        self.is_truncated = False
        """Known once every frame has been read."""

    def close(self) -> None:
        self.container.close()

    def frames(self, packets: Iterable[Any] | None = None) -> Iterator[tuple[Picture, float]]:
        """Each frame as a player shows it, with its time in seconds from the first."""
        timed = self._timed(self._decode(self.packets() if packets is None else packets))
        for _, run in groupby(timed, lambda it: (it[0].width, it[0].height, it[0].format.name)):
            for frame, seconds in _deinterlaced(run):
                yield self._display(frame), seconds

    def packets(self) -> Iterator[Any]:
        """Those of every stream, since a sound track may outlast the pictures."""
        end, is_partial = 0.0, False
        for packet in self.container.demux():
            if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                base = packet.time_base
                end = max(end, (stamp + (packet.duration or 0)) * base.numerator / base.denominator)
                is_partial = packet.is_corrupt
            yield packet
        if self.format in _FORMATS_WITH_A_LENGTH:
            slack = max(_LENGTH_SLACK_SECONDS, 2 / self.frame_rate)
            self.is_truncated = is_partial or end < self.duration - slack

    def is_video(self, packet: Any) -> bool:
        return bool(packet.stream.index == self._stream.index)

    def _decode(self, packets: Iterable[Any]) -> Iterator[VideoFrame]:
        for packet in filter(self.is_video, packets):
            # An empty packet with a time is a repeated frame. One without drains the decoder.
            if not packet.size and packet.dts is not None:
                continue
            try:
                frames = packet.decode()
            except MemoryError:
                raise
            except av.FFmpegError:
                # A recording of a broadcast starts between key frames, which is no damage.
                if self.damaged_at is None and (self.decoded or packet.is_keyframe):
                    self.damaged_at = self.decoded
                continue
            self.decoded += len(frames)
            yield from frames

    def _timed(self, frames: Iterable[VideoFrame]) -> Iterator[Timed]:
        """Time always advances, even where stamps are missing or a recording starts again."""
        step, base = 1 / self.frame_rate, self._stream.time_base
        tick = float(base) if base and self.format not in _BARE_FORMATS else math.nan
        seconds, origin = -step, math.inf
        for frame in frames:
            # An AVI stores no times of display, and FFmpeg's guesses are out of order.
            ticks = frame.dts if self.format == "avi" else frame.pts
            stamp = math.nan if ticks is None else ticks * tick
            if stamp - origin < seconds - _LONGEST_REORDERING_SECONDS:
                origin = stamp - (seconds + step)
            seconds = stamp - origin if stamp - origin > seconds else seconds + step
            yield frame, round(seconds, 9)


def _main_stream(container: Any, name: str) -> Any:
    """The first video that can be decoded. Cover art, which has no frame rate, comes last."""
    streams = [stream for stream in container.streams.video if stream.codec_context]
    if not streams:
        raise InputError(f"{name}: it holds no video that can be decoded")
    return min(streams, key=lambda stream: not stream.average_rate)


def _frame_rate(stream: Any, format_name: str) -> float:
    """Where the rate varies, that of its quicker stretches."""
    average, usual = float(stream.average_rate or 0), float(stream.guessed_rate or 0)
    if format_name in _BARE_FORMATS:
        average = float(stream.codec_context.framerate or usual)
    elif not average or 1.1 * average < usual <= _FASTEST_USUAL_RATE:
        average = usual
    return average if 0 < average <= 1000 else _USUAL_FRAME_RATE


def _deinterlaced(run: Iterator[Timed]) -> Iterator[Timed]:
    """Frames of one size and format, each with both of its fields at one moment."""
    for first in run:
        if first[0].interlaced_frame:
            break
        yield first
    else:
        return
    frame, graph = first[0], av.filter.Graph()
    size = f"{frame.width}x{frame.height}"
    source = graph.add("buffer", f"video_size={size}:pix_fmt={frame.format.name}:time_base=1/1000")
    bwdif, sink = graph.add("bwdif", "mode=send_frame:deint=interlaced"), graph.add("buffersink")
    source.link_to(bwdif)
    bwdif.link_to(sink)
    graph.configure()
    times: deque[float] = deque()
    # The filter looks one frame ahead, and None makes it give up the last.
    for pushed, seconds in chain([first], run, [(None, math.nan)]):
        times.append(seconds)
        source.push(pushed)
        while True:
            try:
                pulled = sink.pull()
            except (av.BlockingIOError, av.EOFError):
                break
            assert isinstance(pulled, VideoFrame)
            yield pulled, times.popleft()
