"""What FFmpeg knows and Debian 12's PyAV 10 does not pass on."""

import re
import struct
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, BinaryIO, NamedTuple

import av

from edge_shape.sources.orientation import Orientation

IS_OLD_PYAV = av.library_versions["libavformat"] < (61,)
"""From FFmpeg 7 on, each frame carries its container's display matrix."""
LENIENT: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__[:2]) < 19 else {}
"""Before 19, a title that is not UTF-8 would keep a video from opening."""


class Tags(NamedTuple):
    """What a container says of its video. The colours are in FFmpeg's numbering."""

    pixel_aspect: Fraction | None
    orientation: Orientation = Orientation()
    color_range: int = 0
    colorspace: int = 0


def read_tags(container: Any, stream: Any, source: BinaryIO | str) -> Tags:
    """From the summary that `ffmpeg -i` prints."""
    summary = container.dumps_format().split("Stream #")[stream.index + 1 :]
    text = next(iter(summary), "")
    # The codec's own aspect is in brackets, and may change along the way.
    aspect = re.search(r", SAR (\d+):([1-9]\d*)", text)
    rotation = re.search(r"rotation of (-?\d+)", text)
    orientation = Orientation()
    if rotation and not isinstance(source, str):
        # The summary does not tell a mirror from a rotation by 180 degrees.
        orientation = _track_orientation(source, stream.index)
    elif rotation:
        orientation = Orientation.from_exif({90: 8, 180: 3, 270: 6}.get(int(rotation[1]) % 360))
    return Tags(
        aspect and Fraction(int(aspect[1]), int(aspect[2])),
        orientation,
        2 if "(pc" in text else 1,
        1 if re.search(r"\((\w+, )?bt709", text) else 9 if "bt2020nc" in text else 0,
    )


def _track_orientation(file: BinaryIO, index: int) -> Orientation:
    """From the header of an MP4 or QuickTime track."""
    place = file.tell()
    ends = list(_boxes(file, 0, file.seek(0, 2), b"moov", b"trak", b"tkhd"))
    # The header ends in the matrix, of 36 bytes, and the track's size.
    file.seek(ends[index] - 44 if index < len(ends) else 0)
    matrix = struct.unpack(">2i4x2i", file.read(20)) if index < len(ends) else (1, 0, 0, 1)
    file.seek(place)
    return Orientation.from_matrix(*matrix)


def _boxes(file: BinaryIO, start: int, end: int, kind: bytes, *inner: bytes) -> Iterator[int]:
    """Where each box on this path ends."""
    while start + 16 <= end:
        file.seek(start)
        size, found, long_size = struct.unpack(">I4sQ", file.read(16))
        stop = min(start + max(long_size if size == 1 else size or end, 8), end)
        if found == kind:
            yield from _boxes(file, start + 8, stop, *inner) if inner else [stop]
        start = stop
