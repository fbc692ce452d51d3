"""Annotated pictures."""

import logging
import math
import os
import zlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import cv2

from edge_shape.errors import OutputError
from edge_shape.files import Staging, replacing, writing
from edge_shape.runtime.face import Face
from edge_shape.runtime.frame import Frame
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.runtime.result import Result
from edge_shape.sinks.annotate import annotate
from edge_shape.sinks.rotation import LiveFile
from edge_shape.sinks.sink import Sink

log = logging.getLogger(__name__)

_SNAPSHOT_SECONDS = 1.0
_SIGNATURE = b"Software\0edge-shape %08x"


def encode_picture(picture: Array, path: Path) -> bytes:
    """The picture in the format that `path`'s extension names."""
    refusal = OutputError(f"cannot write {path}: its format cannot hold this picture; try .png")
    try:
        worked, encoded = cv2.imencode(path.suffix, picture)
    except cv2.error as error:
        raise refusal from error
    if not worked:
        raise refusal
    return encoded.tobytes()


def save_picture(picture: Array, path: Path) -> None:
    """Write a signed picture whole or not at all. `cv2.imwrite` overlooks a full disk."""
    with replacing(path) as partial:
        partial.write_bytes(_signed(encode_picture(picture, path)))


def _signed(encoded: bytes) -> bytes:
    """With a comment at its end that holds a checksum, so that an edited copy is no longer ours."""
    if encoded.startswith(b"\x89PNG"):
        chunk = b"tEXt" + _SIGNATURE % zlib.crc32(body := encoded[:-12])
        comment = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    elif encoded.startswith(b"\xff\xd8"):
        text = _SIGNATURE % zlib.crc32(body := encoded[:-2])
        comment = b"\xff\xfe" + (len(text) + 2).to_bytes(2) + text
    else:  # The other formats state their lengths, and readers ignore what follows.
        comment = _SIGNATURE % zlib.crc32(body := encoded)
    return body + comment + encoded[len(body) :]


def is_signed(path: Path) -> bool:
    """Whether this is a picture just as we saved it, and so ours to replace."""
    with suppress(OSError):
        data = path.read_bytes() if path.is_file() else b""
        at = data.rfind(_SIGNATURE[:-4], -64)
        # The comment's own header is 8 bytes in a PNG, 4 in a JPEG and none in the others.
        return at > 0 and any(
            data.startswith(_SIGNATURE % zlib.crc32(data[: at - skip]), at) for skip in (8, 4, 0)
        )
    return False


class Pictures(Sink):
    """One annotated picture a frame, for a file source. They appear together, at the end.

    In a folder each is a PNG named after its source. Given a file's name, a lone frame takes that
    name, and each of several has its source's name added to it. A name that we make up
    replaces only a picture that bears our signature.
    """

    draws = True

    def __init__(
        self, path: Path, info: ModelInfo, check: Callable[[Path], None], *, is_folder: bool
    ) -> None:
        self._path, self._info, self._is_folder, self._check = path, info, is_folder, check
        self._first: tuple[Frame, Sequence[Face]] | None = None
        self._copies: dict[str, int] = {}
        """Each name that is taken, with the last number that was added to it."""
        self._has_warned = False

    def open(self, stack: ExitStack) -> None:
        self._files = stack.enter_context(Staging())
        stack.push(lambda kind, *_: self._finish() if kind is None else None)

    def write(self, result: Result) -> None:
        frame, faces = result.frame, result.faces
        # A name depends on what follows it, so the first frame of each source waits for the next.
        first, self._first = self._first, None
        if first:
            self._save(self._name(first[0], numbered=frame.index > 0), *first)
        if frame.index == 0:
            self._first = frame, faces
        else:
            self._save(self._name(frame, numbered=True), frame, faces)

    def _finish(self) -> None:
        if self._first:
            is_alone = not (self._copies or self._is_folder)
            path = self._path if is_alone else self._name(self._first[0], numbered=False)
            self._save(path, *self._first)

    def _name(self, frame: Frame, *, numbered: bool) -> Path:
        name = base = Path(frame.source).stem + (f"-{frame.index:06}" if numbered else "")
        while True:
            if name.casefold() not in self._copies:
                self._copies[name.casefold()] = 1
                path = self._path_for(name)
                self._check(path)
                if not os.path.lexists(path) or is_signed(path):
                    return path
                if not self._has_warned:
                    self._has_warned = True
                    log.warning("%s is not ours to replace, so a number is added to the name", path)
            self._copies[base.casefold()] += 1
            name = f"{base}-{self._copies[base.casefold()]}"

    def _path_for(self, name: str) -> Path:
        if self._is_folder:
            return self._path / f"{name}.png"
        return self._path.with_stem(f"{self._path.stem}-{name}")

    def _save(self, path: Path, frame: Frame, faces: Sequence[Face]) -> None:
        encoded = encode_picture(annotate(frame.image, faces, self._info), path)
        partial = self._files.add(path)
        with writing(path):
            partial.write_bytes(_signed(encoded))


class Snapshot(LiveFile):
    """For a live source: one picture that is replaced with the newest frame once a second."""

    draws = True

    def __init__(self, path: Path, info: ModelInfo) -> None:
        super().__init__(path)
        self._info = info
        self._saved_at = -math.inf

    def write(self, result: Result) -> None:
        if abs(result.frame.seconds - self._saved_at) >= _SNAPSHOT_SECONDS:
            self._saved_at = result.frame.seconds
            super().write(result)

    def store(self, result: Result) -> None:
        save_picture(annotate(result.frame.image, result.faces, self._info), self.path)
