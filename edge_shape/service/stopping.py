"""Stop on a signal, between one result and the next."""

import os
import signal
from types import FrameType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edge_shape.runtime.result import Result
    from edge_shape.sinks.sink import Sink

_WRITE_GRACE_SECONDS = 0.2


class _AbandonedWrite(BaseException):
    pass


class Stopper:
    """Takes over SIGTERM, SIGINT and SIGHUP. Until outputs are open, they exit on the spot."""

    def __init__(self) -> None:
        self.signal: int | None = None
        self.has_outputs = self.is_live = False
        self._is_writing = False
        signal.signal(signal.SIGALRM, self._on_alarm)
        signal.signal(signal.SIGTERM, self._on_signal)
        signal.signal(signal.SIGINT, self._on_signal)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            signal.signal(signal.SIGHUP, self._on_signal)

    def write(self, sink: "Sink", result: "Result") -> None:
        """Write a result, but after a signal give up on a reader that has stopped reading."""
        try:
            self._is_writing = True
            sink.write(result)
            self._is_writing = False
        except _AbandonedWrite:
            pass
        finally:
            self._is_writing = False

    def _on_signal(self, number: int, _: FrameType | None) -> None:
        self.signal = self.signal or number
        if not self.has_outputs:
            # A signal is how a live run ends. One on files is left undone, and a shell must know.
            os._exit(0 if self.is_live else 128 + number)
        signal.setitimer(signal.ITIMER_REAL, _WRITE_GRACE_SECONDS, _WRITE_GRACE_SECONDS)

    def _on_alarm(self, *_: object) -> None:
        if self._is_writing:
            self._is_writing = False
            raise _AbandonedWrite
