"""Run an output on a thread of its own, so that the frame loop does not wait for it."""

import logging
import threading
from collections import deque
from contextlib import ExitStack
from dataclasses import replace
from types import TracebackType

import numpy as np

from edge_shape.runtime.result import Result
from edge_shape.sinks.sink import Sink

log = logging.getLogger(__name__)

_BACKLOG_BYTES = 4_000_000
_BACKLOG_FRAMES = 64
_BACKLOG_PICTURES = 4
"""For a file source. They are all drawn before a signal can end the run."""
_FACE_BYTES = 2000
_FIRST_WRITE_SECONDS = 0.25
_CLOSING_SECONDS = 0.15
_DRAWING_SECONDS = 10.0
"""A video that is not closed may not play, so the frame in hand is worth waiting for."""


class Background(Sink):
    """Hands results to `sink` through a short queue. Its errors come out of a later call.

    When the queue is full a file source waits, and a live one loses the oldest result, sparing
    those with events.
    """

    def __init__(self, sink: Sink, name: str, *, live: bool, warn: bool = True) -> None:
        self._sink, self._name, self._live = sink, name, live
        self.draws = sink.draws
        self._queue: deque[Result] = deque()
        self._changed = threading.Condition()
        self._error: Exception | None = None
        self._written = 0
        self._warn = warn
        self._closing = False
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)

    def open(self, stack: ExitStack) -> None:
        self._sink.__enter__()
        self._thread.start()
        stack.push(self._close)

    def write(self, result: Result) -> None:
        frame, size = result.frame, _FACE_BYTES * (len(result.faces) + 1)
        if self.draws:
            size += frame.image.nbytes
        else:
            # Only the picture's shape is needed, and without its pixels the queue can be longer.
            frame = replace(frame, image=np.empty((*frame.image.shape[:2], 0), np.uint8))
            result = replace(result, frame=frame)
        most = _BACKLOG_PICTURES if self.draws and not self._live else _BACKLOG_FRAMES
        room = max(2, min(_BACKLOG_BYTES // size, most))
        with self._changed:
            first = not (self._written or self._queue)
            if not self._live:
                self._changed.wait_for(lambda: len(self._queue) < room or self._error)
            self._queue.append(result)
            if self._live and len(self._queue) > room:
                self._drop_one()
                if self._warn:
                    self._warn = False
                    log.warning("%s is not keeping up, so frames are left out of it", self._name)
            self._changed.notify_all()
            if first:
                # So that "ready" means written, and an output that cannot work says so at once.
                self._changed.wait_for(lambda: self._written or self._error, _FIRST_WRITE_SECONDS)
            if self._error:
                error, self._error = self._error, None
                raise error

    def _drop_one(self) -> None:
        # The one at the front is being written.
        waiting = range(1, len(self._queue))
        del self._queue[next((n for n in waiting if not self._is_precious(self._queue[n])), 1)]

    def _is_precious(self, result: Result) -> bool:
        return result.is_news and not self.draws

    def _work(self) -> None:
        try:
            while result := self._next():
                self._sink.write(result)
                with self._changed:
                    self._queue.popleft()
                    self._written += 1
                    self._changed.notify_all()
        except Exception as error:
            with self._changed:
                self._error = error
                self._changed.notify_all()

    def _next(self) -> Result | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closing)
            return self._queue[0] if self._queue else None

    def _close(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._thread.join(_CLOSING_SECONDS if self._live else None)
        if self._thread.is_alive():
            # Too slow for its backlog: let it end the result in hand and any events, unless stuck.
            with self._changed:
                for index in range(len(self._queue) - 1, 0, -1):
                    if not self._is_precious(self._queue[index]):
                        del self._queue[index]
            self._thread.join(_DRAWING_SECONDS if self.draws else 0.05)
            if self._thread.is_alive():
                return
        if error is None and self._error:
            self._sink.__exit__(type(self._error), self._error, None)
            raise self._error
        self._sink.__exit__(kind, error, traceback)
