"""An RTSP or HTTP stream."""

import errno
import socket
import ssl
import time
import warnings
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import av

from edge_shape.errors import ConfigError, InputError, SourceUnavailableError
from edge_shape.runtime.picture import Picture
from edge_shape.sources.camera import Capture
from edge_shape.sources.decoder import Decoder
from edge_shape.sources.urls import without_secrets

_CONNECT_SECONDS = 15
"""Long enough to wait for a key frame."""
_LONGEST_PATIENCE_SECONDS = 80
_FEW_FRAMES = 3
_ALWAYS_VERIFIES = av.library_versions["libavformat"] >= (63,)
"""An older FFmpeg checks no certificate for RTSP, or for the segments of a playlist."""
_OPTIONS = {
    "rtsp_flags": "prefer_tcp",
    # FFmpeg would study the first five seconds, or twenty frames however slowly they come.
    "analyzeduration": "100000",
    "fpsprobesize": "0",
    "tls_verify": "1",
}
# Which options apply is known only once the server has answered, and perhaps redirected.
warnings.filterwarnings("ignore", "The demuxer did not use these options")


class Stream:
    """A `Camera`. A picture or video on a web server is played at its own pace, and then ends."""

    def __init__(self, url: str, timeout: float, threads: int = 1) -> None:
        self.name = without_secrets(url)
        self._url, self._patience, self._threads = url, timeout, threads
        self._is_encrypted = url.startswith(("https", "rtsps"))
        self._options = dict(_OPTIONS)
        # The TLS library in PyAV's wheels does not know where the system keeps its authorities.
        if authorities := ssl.get_default_verify_paths().cafile:
            self._options["ca_file"] = authorities
        if self._is_encrypted and not _ALWAYS_VERIFIES:
            if url.startswith("rtsps") or ".m3u8" in url:
                raise ConfigError(
                    f"PyAV {av.__version__} cannot check the certificate of {self.name}: "
                    "run `pip install -U av`"
                )
            self._options["format_whitelist"] = ",".join(av.formats_available - {"hls", "dash"})
        self._decoder: Decoder | None = None
        self._frames: Iterator[tuple[Picture, float]] = iter(())
        self._started: float | None = None

    def open(self) -> None:
        # FFmpeg takes its time limits when it connects, and not for each read.
        timeout = max(_CONNECT_SECONDS, _FEW_FRAMES * self._patience / 2), self._patience
        asked_at = time.monotonic()
        try:
            self._decoder = Decoder(self._url, self.name, self._threads, self._options, timeout)
        except av.FFmpegError as error:
            # FFmpeg reports running out of time as whatever it was doing just then.
            has_stalled = time.monotonic() - asked_at >= timeout[0]
            reason = "has stalled: it sends nothing" if has_stalled else self._explain(error)
            # Its own text holds the URL, password and all.
            raise SourceUnavailableError(f"{self.name} {reason}") from None
        except InputError as error:
            raise SourceUnavailableError(str(error)) from None
        self._frames, self._started = self._decoder.frames(self._packets(self._decoder)), None

    def read(self, timeout: float) -> Capture:
        decoder = self._decoder
        assert decoder
        # A live playlist has a size too.
        has_size = decoder.format != "hls" and (decoder.container.size or 0) > 0
        is_recording = self._url.startswith("http") and (decoder.duration > 0 or has_size)
        stopped = SourceUnavailableError(f"{self.name} stopped sending frames")
        asked_at = time.monotonic()
        try:
            picture, played = next(self._frames)
        except StopIteration:
            if is_recording and decoder.decoded and not decoder.is_truncated:
                raise EOFError from None
            raise stopped from None
        except (av.FFmpegError, TimeoutError):
            if 0 < decoder.decoded <= _FEW_FRAMES and time.monotonic() - asked_at >= self._patience:
                # Then it may only be slow.
                self._patience = min(2 * self._patience, _LONGEST_PATIENCE_SECONDS)
            raise stopped from None
        if is_recording or decoder.format == "hls":
            self._started = self._started or time.monotonic()
            time.sleep(min(max(self._started + played - time.monotonic(), 0), timeout))
        return Capture(picture, time.monotonic())

    def close(self) -> None:
        decoder, self._decoder, self._frames = self._decoder, None, iter(())
        if decoder:
            decoder.close()

    def _packets(self, decoder: Decoder) -> Iterator[Any]:
        """They stop at a silence, and when no frame comes of them, as if sound goes on alone."""
        decoded, heard_at, patience = 0, time.monotonic(), self._patience
        deadline = heard_at + _CONNECT_SECONDS + patience
        for packet in decoder.packets():
            # When FFmpeg gives up waiting it hands over what it still holds, which is stale.
            if time.monotonic() > min(heard_at + patience, deadline):
                raise TimeoutError
            yield packet
            heard_at = time.monotonic()
            if decoder.decoded > decoded:
                decoded, deadline = decoder.decoded, heard_at + _CONNECT_SECONDS + patience

    def _explain(self, error: av.FFmpegError) -> str:
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            return "refuses the login: check the user name and the password"
        if isinstance(error, av.HTTPNotFoundError):
            return "is not on that server: check the path"
        if not isinstance(error, OSError):
            return f"answers but gives no video: {error.strerror}"
        if error.errno != errno.EIO:
            return f"cannot be reached: {error.strerror}"
        # FFmpeg has one error for an unknown name, a failed handshake and a dropped connection.
        try:
            socket.getaddrinfo(urlsplit(self._url).hostname, None)
        except (OSError, UnicodeError):
            return "cannot be reached: its host's name is not known"
        if self._is_encrypted:
            return "is not trusted, or does not speak TLS: name its certificate in SSL_CERT_FILE"
        return "closed the connection"
