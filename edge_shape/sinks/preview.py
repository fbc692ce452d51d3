"""A web page for aiming a camera that has no screen attached.

The page asks for one frame after another and does the drawing itself. So a slow viewer just asks
less often, and with no viewer nothing is encoded and the server's thread sleeps.
"""

import base64
import json
import logging
import secrets
import socket
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import cv2

from edge_shape.errors import ConfigError, OutputError
from edge_shape.files import replacing
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.runtime.result import Result
from edge_shape.sinks.record import json_line
from edge_shape.sinks.sink import Sink
from edge_shape.sinks.web import Reply, TokenServer

log = logging.getLogger(__name__)

_PAGE = Path(__file__).with_name("preview.html")
_LEAST_TOKEN_LENGTH = 16
_WAIT_SECONDS = 1.0
_STILL_SECONDS = 2.0
_LARGEST_SIDE = 1920
_JPEG_QUALITY = 88


class PreviewSink(Sink):
    """Once entered, `url` opens the page, and `address` is the same without the token.

    Port 0 picks a free one. The token is logged only if there is no other way to learn it:
    `url_file` receives the URL, and only its owner can read it. With `paced`, a file source is
    held to its true speed, so that it can be watched.
    """

    def __init__(
        self,
        info: ModelInfo,
        *,
        host: str = "127.0.0.1",
        port: int = 8080,
        token: str | None = None,
        url_file: Path | None = None,
        paced: bool = False,
    ) -> None:
        if token is not None and len(token) < _LEAST_TOKEN_LENGTH:
            raise ConfigError(f"the preview token needs {_LEAST_TOKEN_LENGTH} characters or more")
        self._host, self._port, self._url_file = host, port, url_file
        self._token, self._is_token_given = token or secrets.token_urlsafe(18), bool(token)
        self._model = json.dumps({"contours": info.contours, "eyes": info.eyes}).encode()
        self._arrived = threading.Condition()
        self._newest: tuple[Result, float | None] | None = None
        self._count = 0
        self._paced, self._started_at = paced, 0.0
        self._away: str | None = None

    def open(self, stack: ExitStack) -> None:
        routes = {"/": self._page, "/frame": self._frame}
        try:
            server = TokenServer(self._host, self._port, self._token, routes)
        except OSError as error:
            raise OutputError(
                f"cannot serve the preview on {self._host}:{self._port}: {error.strerror or error}"
            ) from error
        stack.enter_context(server)
        stack.callback(self.source_away, "The run has ended.")
        host = socket.gethostname() if self._host in ("0.0.0.0", "::", "") else self._host
        self.address = f"http://{f'[{host}]' if ':' in host else host}:{server.port}/"
        self.url = f"{self.address}?token={quote(self._token, safe='')}"
        if self._url_file:
            self._url_file.unlink(missing_ok=True)
            with replacing(self._url_file) as partial:
                partial.touch(0o600)
                partial.write_text(f"{self.url}\n")
            stack.callback(self._url_file.unlink, missing_ok=True)
            log.info("preview at %s; `sudo cat %s` shows its token", self.address, self._url_file)
        elif self._is_token_given:
            log.info("preview at %s; add ?token= and your preview_token", self.address)
        else:
            log.info("preview at %s", self.url)

    def write(self, result: Result) -> None:
        frame = result.frame
        latency = None if frame.utc is None else time.monotonic() - frame.seconds
        if self._paced and frame.index:
            time.sleep(max(0, self._started_at + frame.seconds - time.monotonic()))
        with self._arrived:
            self._newest, self._away = (result, latency), None
            self._count += 1
            self._arrived.notify_all()
        if self._paced and not frame.index:
            time.sleep(_STILL_SECONDS)
            self._started_at = time.monotonic() - frame.seconds

    def source_away(self, reason: str) -> None:
        with self._arrived:
            self._newest, self._away = None, reason

    def _page(self, _: dict[str, str]) -> Reply:
        return "text/html; charset=utf-8", _PAGE.read_bytes()

    def _frame(self, query: dict[str, str]) -> Reply:
        """The first frame after the one that the page has, or the reason why there is none."""
        with self._arrived:
            is_new = self._arrived.wait_for(
                lambda: self._newest and str(self._count) != query.get("after"), _WAIT_SECONDS
            )
            newest, count, away = self._newest, self._count, self._away
        if not (is_new and newest):
            return "application/json", json.dumps({"away": away}).encode()
        result, latency = newest
        state = json.dumps({"count": count, "latency": latency}).encode()
        body = b'{"state":%s,"model":%s,"record":%s,"jpeg":"%s"}'
        picture = base64.b64encode(_jpeg(result.frame.image))
        return "application/json", body % (state, self._model, json_line(result), picture)


def _jpeg(image: Array) -> bytes:
    scale = _LARGEST_SIDE / max(image.shape[:2])
    if scale < 1:
        size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1].tobytes()
