"""The output that serves the page.

The page asks for one frame after another and does the drawing itself. So a slow viewer just asks
less often, and with no viewer nothing is encoded or searched and the server's thread sleeps.
"""

import base64
import json
import logging
import math
import secrets
import socket
import threading
import time
from collections import deque
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

import cv2

from edge_shape.errors import ConfigError, OutputError
from edge_shape.files import replacing
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.runtime.result import Event, Result
from edge_shape.sinks.preview.advice import advise, measure
from edge_shape.sinks.preview.server import Reply, TokenServer, page_file
from edge_shape.sinks.preview.setup import Setup
from edge_shape.sinks.preview.status import SourceMonitor
from edge_shape.sinks.preview.survey import Survey, Surveyor
from edge_shape.sinks.record import json_line
from edge_shape.sinks.sink import Sink

log = logging.getLogger(__name__)

_LEAST_TOKEN_LENGTH = 16
_WAIT_SECONDS = 1.0
_FAREWELL_SECONDS = 0.15
_STILL_SECONDS = 2.0
_LARGEST_SIDE = 1920
_JPEG_QUALITY = 88
_MOST_EVENTS = 20


class PreviewSink(Sink):
    """Once entered, `url` opens the page, and `address` is the same without the token.

    Port 0 picks a free one. The token is logged only if there is no other way to learn it:
    `url_file` receives the URL, and only its owner can read it. With `paced`, a file source is
    held to its true speed and the page outlasts it. With a `landmarker`, the page notices faces
    that are rotated or outside the region.
    """

    def __init__(
        self,
        info: ModelInfo,
        *,
        setup: Setup | None = None,
        landmarker: Landmarker | None = None,
        host: str = "127.0.0.1",
        port: int = 8080,
        token: str | None = None,
        url_file: Path | None = None,
        paced: bool = False,
    ) -> None:
        if token is not None and len(token) < _LEAST_TOKEN_LENGTH:
            raise ConfigError(f"the preview token needs {_LEAST_TOKEN_LENGTH} characters or more")
        self._info, self._setup = info, setup or Setup()
        self._host, self._port, self._url_file = host, port, url_file
        self._token, self._is_token_given = token or secrets.token_urlsafe(18), bool(token)
        self._paced = self.lingers = paced
        self._started_at = 0.0
        self._surveyor = None
        if landmarker and info.kind == "face" and not self._setup.has_boxes:
            self._surveyor = Surveyor(landmarker, self._setup.region)

        self._changed = threading.Condition()
        self._source = SourceMonitor(self._setup.fps)
        self._events: deque[tuple[Event, float, float | None]] = deque(maxlen=_MOST_EVENTS)
        self._latency: float | None = None
        # Not from 0, or a page left open from another run could take a new frame for its own.
        self._serial = secrets.randbits(32)
        self._asked_at = -math.inf
        self._has_told_of_stop = threading.Event()

    def open(self, stack: ExitStack) -> None:
        routes = {"/": lambda _: page_file("index.html"), "/frame": self._frame}
        try:
            server = TokenServer(self._host, self._port, self._token, routes, self._link_hint())
        except OSError as error:
            raise OutputError(
                f"cannot serve the preview on {self._host}:{self._port}: {error.strerror or error}"
            ) from error
        if self._surveyor:
            stack.callback(self._surveyor.close)
        stack.enter_context(server)
        stack.callback(self._say_farewell)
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
        if self._paced and frame.index:
            time.sleep(max(0, self._started_at + frame.seconds - time.monotonic()))
        now = time.monotonic()
        with self._changed:
            self._events.extend((event, frame.seconds, frame.utc) for event in result.events)
            if result.is_closing:
                return
            self._source.arrive(result, now)
            self._latency = None if frame.utc is None else now - frame.seconds
            self._serial += 1
            self._changed.notify_all()
        if self._paced and not frame.index:
            time.sleep(_STILL_SECONDS)
            self._started_at = time.monotonic() - frame.seconds

    def source_away(self, reason: str) -> None:
        with self._changed:
            self._source.away = reason

    def source_ended(self) -> None:
        with self._changed:
            self._source.has_ended = True
        if self.lingers and self._source.newest:
            log.info("the preview stays up until you press Ctrl-C")

    def _say_farewell(self) -> None:
        """Stay long enough for an open page to learn that the silence to come is no fault."""
        with self._changed:
            self._source.has_stopped = True
            self._changed.notify_all()
        if time.monotonic() - self._asked_at < 2 * _WAIT_SECONDS:
            self._has_told_of_stop.wait(_WAIT_SECONDS)
            time.sleep(_FAREWELL_SECONDS)  # for the reply to go out, and for other viewers

    def _link_hint(self) -> str:
        if self._url_file:
            return f"On the device, `sudo cat {self._url_file}` shows the current link."
        if self._is_token_given:
            return "The current link ends in `?token=` and your `preview_token`."
        return "The current link is in the terminal where `edge-shape run` was started."

    def _frame(self, query: dict[str, str]) -> Reply:
        """The state of the run, with the first frame after the page's if one comes soon."""
        source = self._source

        def is_new() -> bool:
            return source.newest is not None and str(self._serial) != query.get("after")

        with self._changed:
            if "after" in query:  # a page that will ask again
                self._asked_at = time.monotonic()
            self._changed.wait_for(lambda: is_new() or source.has_stopped, _WAIT_SECONDS)
            result, has_frame = source.newest, is_new()
            if source.has_stopped:
                self._has_told_of_stop.set()
            is_still = source.is_picture or source.has_ended
            state = {
                "serial": self._serial,
                "status": source.status(time.monotonic())._asdict(),
                "rate": source.frame_rate,
                "latency": self._latency,
                "events": [
                    {**event._asdict(), "time": seconds, "utc": utc}
                    for event, seconds, utc in reversed(self._events)
                ],
            }
        state |= self._describe_run()
        if result:
            state |= self._judge(result, is_still)
        body = b'{"state":%s' % json.dumps(state).encode()
        if result and has_frame:
            picture = base64.b64encode(_jpeg(result.frame.image[:, :]))
            body += b',"record":%s,"jpeg":"%s"' % (json_line(result), picture)
        return "application/json", body + b"}"

    def _describe_run(self) -> dict[str, Any]:
        """Sent each time, since with a fixed token one page sees one run after another."""
        return {
            "setup": asdict(self._setup) | {"facing_target": self._setup.facing_target._asdict()},
            "model": {name: getattr(self._info, name) for name in ("kind", "contours", "eyes")},
        }

    def _judge(self, result: Result, is_still: bool) -> dict[str, Any]:
        frame, info, setup = result.frame, self._info, self._setup
        survey = self._surveyor.latest(frame, is_still=is_still) if self._surveyor else Survey()
        measures = [measure(face, info, setup, frame.image.shape) for face in result.faces]
        correction = survey.correction or 0
        return {
            "measures": [{"size": it.size, "is_cut": bool(it.cut_by)} for it in measures],
            "economy": result.economy,
            "advice": [it._asdict() for it in advise(measures, info, setup, survey)],
            "rotation": {"correction": correction, "rotate": setup.rotate_after(correction)},
        }


def _jpeg(image: Array) -> bytes:
    scale = _LARGEST_SIDE / max(image.shape[:2])
    if scale < 1:
        size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1].tobytes()
