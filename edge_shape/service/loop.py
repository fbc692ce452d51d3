"""The frame loop of `edge-shape run`."""

import errno
import logging
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import cv2

from edge_shape.errors import ConfigError, InputError, OutputError, printable
from edge_shape.runtime.result import Result
from edge_shape.service.notify import Notifier
from edge_shape.service.outputs import choose_outputs
from edge_shape.service.pipeline import BoxesOf, Outcome, Pipeline
from edge_shape.service.settings import Settings
from edge_shape.service.stopping import Stopper
from edge_shape.sinks.sink import Sink
from edge_shape.sources.camera import TICK_SECONDS, Waiting

log = logging.getLogger(__name__)

Report = Callable[[str, int, int | None], None]
"""Takes what is being done, how much of it is done and how much there is."""

_PASSING_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EADDRINUSE, errno.EADDRNOTAVAIL}


class _DiscardOutputs(Exception):  # noqa: N818
    """Leaving the outputs by an exception keeps the files that were there before."""


def run(
    settings: Settings,
    files: Sequence[Path],
    boxes: BoxesOf | None,
    stopper: Stopper,
    report: Report,
) -> int:
    """Run until the files or the live source end or a signal comes, and return the exit code."""
    # OpenCV's own workers would only compete with ours, and they spin while they wait.
    cv2.setNumThreads(1)
    pipeline = Pipeline(settings, boxes)
    sink = choose_outputs(settings, pipeline.landmarker, files)
    loop = _Loop(stopper, report, files)
    stopper.has_outputs = True
    try:
        with ExitStack() as stack:
            if settings.is_live:
                _open_for_a_service(sink, stack)
                outcomes = stack.enter_context(closing(pipeline.live(lambda: stopper.signal)))
                loop.feed(outcomes, sink)
                return 0
            loop.feed(pipeline.files(files), stack.enter_context(sink))
            if loop.stopped_by or not loop.results:
                raise _DiscardOutputs
    except (BrokenPipeError, _DiscardOutputs):
        pass
    if loop.stopped_by:
        return 128 + loop.stopped_by
    if loop.results and settings.output and "-" not in settings.output and sys.stderr.isatty():
        kind = pipeline.landmarker.info.kind
        found = _count(loop.events, "event") if settings.events_only else _count(loop.faces, kind)
        names = ", ".join(settings.output)
        log.info("%s in %s, written to %s", found, _count(loop.results, "frame"), names)
    if loop.failures and len(files) > 1:
        log.error("%d of %d files were not read in full", loop.failures, len(files))
    return InputError.exit_code if loop.failures else 0


class _Loop:
    def __init__(self, stopper: Stopper, report: Report, files: Sequence[Path]) -> None:
        self.results = self.faces = self.events = self.failures = 0
        self.stopped_by: int | None = None
        """The signal that came before the files were done."""
        self._stopper, self._report, self._file_count = stopper, report, len(files)
        self._files_begun = 0
        self._notifier = Notifier()
        self._away: str | None = None
        self._economies: set[str | None] = {None}

    def feed(self, outcomes: Iterable[Outcome], sink: Sink) -> None:
        self._notifier.alive()
        for outcome in outcomes:
            if isinstance(outcome, Result):
                self._stopper.write(sink, outcome)
                self._note_result(outcome)
            elif isinstance(outcome, Waiting):
                self._note_absence(outcome.reason, sink)
            else:
                log.error("%s", outcome)
                self.failures += 1
            # A live source stops by itself, once it has closed its visits.
            if self._file_count and self._stopper.signal:
                self.stopped_by = self._stopper.signal
                break
            self._notifier.alive()
        if not self._stopper.signal:
            sink.source_ended()
        while sink.lingers and self.results and not self._stopper.signal:
            time.sleep(TICK_SECONDS)
            self._notifier.alive()
        if self._stopper.signal:
            self._notifier.stopping()

    def _note_result(self, result: Result) -> None:
        frame = result.frame
        if result.is_closing:
            return
        if self._away:
            log.info("%s is sending frames", frame.source)
            self._away = None
        if result.economy not in self._economies:
            self._economies.add(result.economy)
            log.info("%s", result.economy)
        self.results += 1
        self.faces += len(result.faces)
        self.events += len(result.events)
        self._files_begun += frame.index == 0
        status = f"Reading {frame.source if self._file_count < 2 else 'files'}"
        self._notifier.status(f"{status}; {result.economy}" if result.economy else status)
        self._notifier.ready()
        if self._file_count > 1 and result.frame_count == 1:
            self._report("Pictures", self._files_begun + self.failures, self._file_count)
        else:
            label = Path(frame.source).name if self._file_count else frame.source
            self._report(printable(label), frame.index + 1, result.frame_count)

    def _note_absence(self, reason: str | None, sink: Sink) -> None:
        if reason and reason != self._away:
            log.warning("%s; retrying", reason)
            sink.source_away(reason)
            self._away = reason
        if reason:
            self._notifier.status(f"{reason}; retrying")


def _open_for_a_service(sink: Sink, stack: ExitStack) -> None:
    """A path or address that cannot be used is a bad setting, which restarting cannot mend."""
    try:
        stack.enter_context(sink)
    except OutputError as error:
        if isinstance(error.__cause__, OSError) and error.__cause__.errno not in _PASSING_FAULTS:
            raise ConfigError(str(error)) from error
        raise


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
