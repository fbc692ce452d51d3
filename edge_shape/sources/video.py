"""Read every frame of a video or GIF."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from edge_shape.errors import InputError
from edge_shape.runtime.frame import Frame
from edge_shape.sources.pictures import open_file

# fmt: off
VIDEO_SUFFIXES = frozenset({
    ".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".dav", ".dv", ".f4v", ".flv", ".gif", ".h264",
    ".h265", ".hevc", ".ivf", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov",
    ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".nut", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m",
})
# fmt: on
_OPTIONS = {"protocol_whitelist": "none"}
"""A playlist in a video's clothing must not open other files, or the network."""


class Video:
    """A context manager. Iterating gives each frame that can be read, then raises for any other."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        # PyAV takes a tenth of a second to load, which a run on pictures is spared.
        import av

        from edge_shape.sources.decoder import Decoder

        self._path = path
        with ExitStack() as stack:
            named = stack.enter_context(open_file(path))
            # Given a name, FFmpeg would read meaning into % and :, and play a .txt file as video.
            self._file = stack.enter_context(os.fdopen(named.fileno(), "rb", 0, closefd=False))
            try:
                self._decoder = Decoder(self._file, str(path), threads, _OPTIONS)
            except (av.FFmpegError, OSError) as error:
                raise self._unreadable() from error
            stack.callback(self._decoder.close)
            self._stack = stack.pop_all()
        self.frame_rate = self._decoder.frame_rate
        self.frame_count = self._decoder.frame_count
        """An estimate."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def __iter__(self) -> Iterator[Frame]:
        import av

        name, decoder, count = str(self._path), self._decoder, 0
        try:
            for count, (picture, seconds) in enumerate(decoder.frames(), 1):
                yield Frame(picture, name, count - 1, seconds)
        except MemoryError as error:
            raise InputError(f"{name}: there is not enough memory to decode it") from error
        except (av.FFmpegError, OSError) as error:
            problem = f"it cannot be read past frame {count} ({error.strerror})"
            raise InputError(f"{name}: the video is truncated or damaged; {problem}") from error
        if not count:
            raise self._unreadable()
        if decoder.is_truncated or (decoder.format == "gif" and not self._has_gif_trailer()):
            raise InputError(f"{name}: the video is truncated; it stops after {count} frames")
        if (first := decoder.damaged_at) is not None:
            raise InputError(f"{name}: the video is damaged; frames are lost at frame {first}")

    def _has_gif_trailer(self) -> bool:
        """A GIF states no length, and FFmpeg takes any end for the right one."""
        self._file.seek(max(self._file.seek(0, os.SEEK_END) - 32, 0))
        return b"\0;" in self._file.read()

    def _unreadable(self) -> InputError:
        if self._path.suffix.lower() in VIDEO_SUFFIXES:
            return InputError(f"{self._path}: no frame can be read; it is truncated, or no video")
        return InputError(f"{self._path}: not a picture or video that can be read")
