"""Read picture files."""

from pathlib import Path

import cv2
import numpy as np

from edge_shape.errors import InputError
from edge_shape.runtime.gain import AutoGain
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.patches import to_grey
from edge_shape.sources.headers import declared_size, map_file

PICTURE_SUFFIXES = frozenset(
    {".bmp", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)
"""In lower case: compare with `path.suffix.lower()`."""

MAX_PIXELS = 120_000_000
_AS_STORED_BUT_UPRIGHT = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR


def read_picture(path: Path | str, *, grey: bool = False) -> Array:
    """A picture as BGR or grey uint8, turned upright as its EXIF data asks. Alpha is ignored."""
    data = map_file(Path(path))
    size = declared_size(data)
    if size is None:
        raise InputError(f"{path}: not a JPEG, PNG, WebP, TIFF, BMP or PGM/PPM picture")
    check_size(path, *size)
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), _AS_STORED_BUT_UPRIGHT)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path}: the picture is truncated or damaged")
    image = image if image.dtype == np.uint8 else AutoGain()(image)
    if grey:
        return to_grey(image)
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image[..., :3]


def check_size(name: Path | str, width: int, height: int) -> None:
    """Raise if a picture or frame is past the pixel limit."""
    if width * height > MAX_PIXELS:
        limit = f"{MAX_PIXELS // 10**6} megapixels"
        raise InputError(f"{name}: {width}x{height} is past the limit of {limit}; shrink it first")
