"""Choose the output that a name stands for. Only what it needs is imported."""

import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from edge_shape.errors import ConfigError
from edge_shape.files import expand_home, refuse_to_overwrite
from edge_shape.runtime.model_info import IBUG_NAMES, ModelInfo
from edge_shape.sinks import DEFAULT_MAX_BYTES
from edge_shape.sinks.background import Background
from edge_shape.sinks.record import json_line, news_line
from edge_shape.sinks.sink import EVERYTHING, Content, Sink
from edge_shape.sinks.text import STANDARD_OUTPUT, Pipe, TextFile, TextFormat

_TEXT = (".jsonl", ".ndjson", ".json", ".csv")
_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")
VIDEOS = (".mp4", ".mov", ".mkv", ".avi", ".webm", ".gif")
_SLIDES_A_SECOND = 1.0
_LIVE_FRAME_RATE = 30.0


def output_sink(
    target: str,
    info: ModelInfo,
    *,
    live: bool = False,
    frame_rate: float | None = None,
    max_bytes: int = DEFAULT_MAX_BYTES,
    inputs: Sequence[Path] = (),
    content: Content = EVERYTHING,
) -> Sink:
    """The sink for a name as it was typed: "-", a file chosen by its extension, or a folder.

    `frame_rate` is None for still pictures. `max_bytes` caps all the parts of a live file together.
    """
    if target in ("-", "/dev/stdout"):
        return _standard_output(text_format(".jsonl", info, content), live)
    path = expand_home(target)
    suffix = path.suffix.lower()
    is_folder = target.endswith(("/", os.sep)) or path.is_dir()
    is_stream = path.is_fifo() or path.is_char_device()
    check = _guard(inputs)
    if not is_folder:
        check(path)
    if live and (is_folder or suffix == ".gif"):
        raise ConfigError(f"{target} cannot take a live source: use .mkv, or .jpg for a snapshot")
    if is_stream and suffix in _PICTURES + VIDEOS:
        raise ConfigError(f"{target} is a pipe or a device, which takes only JSON Lines or CSV")
    if content.events_only and (is_folder or suffix in _PICTURES + VIDEOS):
        raise ConfigError(f"{target} would hold pictures: with events_only, write .csv or .jsonl")

    sink: Sink
    if is_folder or suffix in _PICTURES:
        from edge_shape.sinks.pictures import Pictures, Snapshot

        sink = Snapshot(path, info) if live else Pictures(path, info, check, is_folder=is_folder)
    elif suffix in VIDEOS:
        sink = _video(path, info, live, frame_rate, max_bytes)
    elif is_stream:
        sink = Pipe(path, text_format(suffix, info, content))
    elif suffix not in _TEXT:
        known = " ".join(_TEXT + _PICTURES + VIDEOS)
        raise ConfigError(f"cannot tell what to write to {target}: end it in / or in {known}")
    elif live:
        from edge_shape.sinks.rotation import RotatingText

        sink = RotatingText(path, text_format(suffix, info, content), max_bytes)
    else:
        sink = TextFile(path, text_format(suffix, info, content))
    return Background(sink, target, live=live) if live or sink.draws else sink


def text_format(suffix: str, info: ModelInfo, content: Content) -> TextFormat:
    if suffix != ".csv":
        with_names = partial(json_line, names=info.names)
        return TextFormat(news_line) if content.events_only else TextFormat(first_lines=with_names)
    from edge_shape.sinks.table import event_table, face_table

    if content.events_only:
        return event_table(content.zones)
    # Copies of iBUG's 68, whose numbers everyone knows, would make a file two thirds larger.
    is_named = content.named_columns or tuple(info.names or ()) != IBUG_NAMES
    return face_table(info.point_count, (is_named and info.names) or ())


def _video(
    path: Path, info: ModelInfo, live: bool, frame_rate: float | None, max_bytes: int
) -> Sink:
    from edge_shape.sinks.video import RotatingVideo, VideoFile

    if live:
        return RotatingVideo(path, info, frame_rate or _LIVE_FRAME_RATE, max_bytes)
    if path.suffix.lower() != ".gif":
        return VideoFile(path, info, frame_rate or _SLIDES_A_SECOND)
    from edge_shape.sinks.gif import Gif

    return Gif(path, info, frame_rate or _SLIDES_A_SECOND)


def _standard_output(text: TextFormat, live: bool) -> Sink:
    stream = Pipe(None, text)
    if not live:
        return stream
    # After 2>&1, a warning that the pipe is stuck would get stuck in it, and the camera too.
    is_shared = os.path.sameopenfile(STANDARD_OUTPUT, sys.stderr.fileno())
    return Background(stream, stream.name, live=True, warn=not is_shared)


def _guard(inputs: Sequence[Path]) -> Callable[[Path], None]:
    """A check that a name is no input. It looks each input up once, however many outputs follow."""
    by_inode: dict[int, list[Path]] = {}

    def check(output: Path) -> None:
        if output.exists():
            if not by_inode:
                for path in filter(Path.exists, inputs):
                    by_inode.setdefault(path.stat().st_ino, []).append(path)
            refuse_to_overwrite(output, by_inode.get(output.stat().st_ino, []))

    return check
