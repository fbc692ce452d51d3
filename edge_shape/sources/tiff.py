"""TIFF files whose pixels Pillow has no mode for, or that OpenCV would garble."""

import struct
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

MARKS = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
WIDTH, HEIGHT, ORIENTATION = 256, 257, 274
_BITS, _PHOTOMETRIC, _SAMPLES, _PLANAR = 258, 262, 277, 284
_SHARED = WIDTH, HEIGHT, _BITS, 259, 266, ORIENTATION, 278, 317, 322, 323, 339
"""With compression, fill order, rows per strip, predictor, tile size and sample format."""
_SHARED_OUT = 273, 279, 324, 325
"""The offsets and lengths of the strips or tiles, which are listed plane by plane."""
_RGB, _LONG = 2, 4

TagTable = Mapping[int, Any]


def read_tags(file: BinaryIO) -> TagTable:
    """Those of the first page."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    file.seek(0)
    start = file.read(16)
    # Pillow knows a BigTIFF by its little-endian mark only.
    tags = ImageFileDirectory_v2(
        b"II+\0" + start[4:] if b"+" in start[:4] else start[:8], start[:2]
    )
    file.seek(tags.next)
    tags.load(file)
    return tags


def has_deep_planes(tags: TagTable) -> bool:
    """Whether one colour follows another, in more than 8 bits. OpenCV reads them as interleaved."""
    return tags.get(_PLANAR) == 2 and tags.get(_SAMPLES, 1) > 1 and tags.get(_BITS, [1])[0] > 8


def is_negative(tags: TagTable) -> bool:
    """Whether zero is white. OpenCV and Pillow honour that only up to 8 bits."""
    return tags.get(_PHOTOMETRIC) == 0


def split_planes(data: bytes, tags: TagTable) -> Iterator[bytes]:
    """Blue, green and red, or else the first plane, each as a grey TIFF of its own."""
    order = "<" if data.startswith(b"II") else ">"
    for plane in (2, 1, 0) if tags.get(_PHOTOMETRIC) == _RGB else (0,):
        own: dict[int, Any] = {_PHOTOMETRIC: [1]}
        own |= {tag: np.ravel(tags[tag])[:1] for tag in _SHARED if tag in tags}
        for tag in filter(tags.__contains__, _SHARED_OUT):
            own[tag] = np.reshape(tags[tag], (tags[_SAMPLES], -1))[plane]
        entries = lists = b""
        for tag, values in sorted(own.items()):
            value = values[0] if len(values) == 1 else len(data) + len(lists)
            entries += struct.pack(f"{order}HHII", tag, _LONG, len(values), value)
            lists += struct.pack(f"{order}{len(values)}I", *values)
        start = data[:2] + struct.pack(f"{order}HI", 42, len(data) + len(lists))
        yield b"".join(
            [start, data[8:], lists, struct.pack(f"{order}H", len(own)), entries, bytes(4)]
        )
