"""An RTSP or HTTP stream, read through OpenCV's FFmpeg."""

import os
import socket
import time
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import cv2

from edge_shape.errors import SourceUnavailableError
from edge_shape.sources.camera import Capture
from edge_shape.sources.pictures import check_size
from edge_shape.sources.urls import STREAM_SCHEMES, without_secrets
from edge_shape.sources.video import MOST_DECODER_THREADS, frame_size

_CONNECT_SECONDS = 15
"""Long enough to wait for a key frame."""
_PROBE_SECONDS = 5
_FILE_SUFFIXES = {".gif", ".png", ".webp", ".bmp"}
"""FFmpeg gives these no length. Cameras stream under names such as video.jpg, so it is not here."""


class Stream:
    """A `Camera`. A picture or video on a web server is played at its own pace, and then ends."""

    def __init__(self, url: str, timeout: float, threads: int = 1) -> None:
        self.name = without_secrets(url)
        self._url, self._is_encrypted = url, url.startswith(("https", "rtsps"))
        # FFmpeg takes its time limits when it connects, and not for each read.
        self._options = [
            *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _CONNECT_SECONDS * 1000),
            *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, round(timeout * 1000)),
            *(cv2.CAP_PROP_N_THREADS, min(threads, MOST_DECODER_THREADS)),
        ]
        self._capture = cv2.VideoCapture()
        self._started = 0.0
        self._suffix = PurePosixPath(urlsplit(url).path).suffix.lower()
        self._is_recording = self._may_end = False
        self._length_seconds = 0.0

    def open(self) -> None:
        if self._is_encrypted:
            # OpenCV 4.11 would send the password to any server, whatever its certificate.
            self._probe()
        if not self._capture.open(self._url, cv2.CAP_FFMPEG, self._options):
            # OpenCV gives no reason.
            self._probe()
            advice = "check the path, the user name and the password"
            raise SourceUnavailableError(f"{self.name} answers but gives no video: {advice}")
        check_size(self.name, *frame_size(self._capture))
        count, rate = (self._capture.get(it) for it in (cv2.CAP_PROP_FRAME_COUNT, cv2.CAP_PROP_FPS))
        self._length_seconds = count / rate if count >= 1 and rate > 0 else 0.0
        is_finite = self._length_seconds > 0 or self._suffix in _FILE_SUFFIXES
        self._is_recording = self._url.startswith("http") and is_finite
        self._started, self._may_end = time.monotonic(), False

    def read(self, timeout: float) -> Capture:
        is_read, image = self._capture.read()
        if not is_read:
            if self._may_end:
                raise EOFError
            raise SourceUnavailableError(f"{self.name} stopped sending frames")
        if self._is_recording:
            played = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            self._may_end = played > 0.9 * self._length_seconds - 1
            early = self._started + played - time.monotonic()
            time.sleep(min(max(early, 0), timeout))
        return Capture(image, time.monotonic())

    def close(self) -> None:
        self._capture.release()

    def _probe(self) -> None:
        """Raise unless something answers there, with a good certificate if it needs one."""
        parts = urlsplit(self._url)
        address = parts.hostname, parts.port or STREAM_SCHEMES[parts.scheme]
        try:
            with socket.create_connection(address, _PROBE_SECONDS) as connection:
                if self._is_encrypted:
                    self._check_certificate(connection, parts.hostname)
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise SourceUnavailableError(f"{self.name} cannot be reached: {cause}") from error

    def _check_certificate(self, connection: socket.socket, host: str | None) -> None:
        import ssl

        # The OpenSSL in OpenCV's wheels does not know where the system keeps its authorities.
        if authorities := ssl.get_default_verify_paths().cafile:
            os.environ.setdefault("SSL_CERT_FILE", authorities)
        try:
            ssl.create_default_context().wrap_socket(connection, server_hostname=host).close()
        except ssl.SSLCertVerificationError as error:
            raise SourceUnavailableError(
                f"{self.name} is not trusted ({error.verify_message}): "
                "name its certificate in SSL_CERT_FILE"
            ) from error
