"""Read picture files. Pillow reads every header; OpenCV, which is faster, most of the pixels."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np

from edge_shape.errors import InputError
from edge_shape.runtime.gain import AutoGain
from edge_shape.runtime.geometry import Array
from edge_shape.sources import tiff
from edge_shape.sources.orientation import Orientation

# fmt: off
PICTURE_SUFFIXES = frozenset({
    ".avif", ".bmp", ".btf", ".heic", ".heif", ".hif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png",
    ".pnm", ".ppm", ".tif", ".tiff", ".webp",
})
"""In lower case: compare with `path.suffix.lower()`."""
# fmt: on
MAX_PIXELS = 120_000_000

_FORMATS = "JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "AVIF"
_NAMES = "JPEG, PNG, WebP, TIFF, AVIF, HEIC, BMP or PGM/PPM"
_HEIF_BRANDS = b"heic", b"heix", b"hevc", b"mif1", b"msf1"
_AS_STORED = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
_PILLOW_FAULTS = OSError, ValueError, SyntaxError, EOFError, LookupError, TypeError, RuntimeError


class Header(NamedTuple):
    format: str
    """Pillow's name for it."""
    stored_size: tuple[int, int]
    orientation: Orientation
    """What rotates the stored pixels upright."""

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of the upright picture."""
        return self.stored_size[::-1] if self.orientation.transpose else self.stored_size


def read_picture(path: Path | str, *, grey: bool = False) -> Array:
    """A picture as BGR or grey uint8, rotated upright as its EXIF data asks. Alpha is ignored."""
    with open_file(Path(path)) as file, _naming_faults(path):
        image = _decode(file, _read_header(file, path))
        if image.dtype != np.uint8:
            image = AutoGain()(image)
        if image.ndim == 2:
            return image if grey else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if grey else image[..., :3]


def read_header(path: Path) -> Header:
    """A picture's format, size and orientation, with none of its pixels decoded."""
    with open_file(path) as file, _naming_faults(path):
        return _read_header(file, path)


def open_file(path: Path) -> BinaryIO:
    """A file to read, which is neither empty nor a pipe that would be waited on."""
    try:
        if not (path.is_file() or path.is_dir()):
            problem = "not a file" if path.exists() else "no such file or folder"
            raise InputError(f"{path}: {problem}")
        if path.is_file() and not path.stat().st_size:
            raise InputError(f"{path}: the file is empty")
        return path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def check_size(name: Path | str, width: int, height: int) -> None:
    """Raise if a picture or frame is past the pixel limit."""
    if width * height > MAX_PIXELS:
        raise _too_large(name, f"{width}x{height}")


def _too_large(name: Path | str, what: str) -> InputError:
    limit = f"{MAX_PIXELS // 10**6} megapixels"
    return InputError(f"{name}: {what} is past the limit of {limit}; shrink it first")


@contextmanager
def _naming_faults(path: Path | str) -> Iterator[None]:
    from PIL import Image, UnidentifiedImageError

    try:
        yield
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(path, "its size") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not a {_NAMES} picture, or its start is damaged") from error
    except (MemoryError, cv2.error, struct.error, *_PILLOW_FAULTS) as error:
        if isinstance(error, MemoryError) or getattr(error, "code", 0) == cv2.Error.StsNoMem:
            raise InputError(f"{path}: there is not enough memory for it; shrink it") from error
        raise InputError(f"{path}: the picture is truncated or damaged") from error


def _read_header(file: BinaryIO, path: Path | str) -> Header:
    from PIL import Image

    start = file.read(16)
    if start.startswith(tiff.MARKS):
        tags = tiff.read_tags(file)
        size = int(tags[tiff.WIDTH]), int(tags[tiff.HEIGHT])
        header = Header("TIFF", size, Orientation.from_exif(tags.get(tiff.ORIENTATION)))
    else:
        formats = list(_FORMATS)
        if start[4:8] == b"ftyp" and start[8:12] in _HEIF_BRANDS:
            formats.insert(0, _load_heif(path))
        picture = Image.open(file, formats=formats)
        tag = None
        # Without this test, `getexif` decodes all of a PNG to look for tags after its pixels.
        if "exif" in picture.info:
            with suppress(struct.error, *_PILLOW_FAULTS):  # Damaged tags spoil no pixel.
                tag = picture.getexif().get(tiff.ORIENTATION)
        header = Header(str(picture.format), picture.size, Orientation.from_exif(tag))
    check_size(path, *header.stored_size)
    return header


def _load_heif(path: Path | str) -> str:
    try:
        import pillow_heif
    except ImportError:
        advice = "run `pip install '.[heic]'` in the checkout"
        raise InputError(f"{path}: HEIC pictures need the heic extra: {advice}") from None
    pillow_heif.register_heif_opener()
    return "HEIF"


def _decode(file: BinaryIO, header: Header) -> Array:
    """Grey, BGR or BGRA of any depth, upright."""
    tags = tiff.read_tags(file) if header.format == "TIFF" else {}
    if tiff.has_deep_planes(tags):
        file.seek(0)
        planes = (np.frombuffer(it, np.uint8) for it in tiff.split_planes(file.read(), tags))
        return cv2.merge([_decoded(cv2.imdecode(it, _AS_STORED)) for it in planes])
    image = None
    if header.format not in ("AVIF", "HEIF"):
        image = cv2.imdecode(np.memmap(file, mode="r"), _AS_STORED)
    if image is None:
        image = _decode_with_pillow(file, header)
    if image.dtype != np.uint8 and tiff.is_negative(tags):
        image = -image if image.dtype.kind == "f" else np.invert(image)
    # Both libraries rotate a TIFF themselves.
    return image if header.format == "TIFF" else header.orientation.apply(image)


def _decoded(image: Array | None) -> Array:
    if image is None:
        raise ValueError
    return image


def _decode_with_pillow(file: BinaryIO, header: Header) -> Array:
    from PIL import Image, UnidentifiedImageError

    # A JPEG with more pictures after it, as phones save, is named MPO but opened as a JPEG.
    try:
        picture = Image.open(file, formats=[header.format.replace("MPO", "JPEG")])
    except UnidentifiedImageError as error:  # Its header was read, so it is no other file.
        raise InputError(
            f"{file.name}: the {header.format} is damaged, or its kind of pixel is not read"
        ) from error
    if picture.mode.startswith(("I", "F")):
        return np.asarray(picture, np.float32)
    return cv2.cvtColor(np.asarray(picture.convert("RGB")), cv2.COLOR_RGB2BGR)
