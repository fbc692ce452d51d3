"""The frame loop of `edge-shape run`."""

import errno
import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from edge_shape.errors import ConfigError, InputError, OutputError, printable
from edge_shape.runtime.face import Box
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.runtime.result import Result
from edge_shape.service.notify import Notifier
from edge_shape.service.outputs import choose_outputs
from edge_shape.service.results import Outcome, Pipeline
from edge_shape.service.settings import Settings, check_suits_model
from edge_shape.service.stopping import INTERRUPTED, Stopper
from edge_shape.sinks.sink import Sink
from edge_shape.sources.camera import TICK_SECONDS, CameraRequest, Waiting

if TYPE_CHECKING:
    from edge_shape.sources.live import LiveSource

log = logging.getLogger(__name__)

Report = Callable[[str, int, int | None], None]
"""Takes what is being done, how much of it is done and how much there is."""

_MOST_THREADS = 8
_PASSING_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EADDRINUSE, errno.EADDRNOTAVAIL}


class _DiscardOutputs(Exception):  # noqa: N818
    """Leaving the outputs by an exception keeps the files that were there before."""


def run(
    settings: Settings,
    files: Sequence[Path],
    boxes: Mapping[Path, list[Box]] | None,
    stopper: Stopper,
    report: Report,
) -> int:
    """Run until the files or the live source end or a signal comes, and return the exit code."""
    threads = settings.threads or min(_count_cores(), _MOST_THREADS)
    # OpenCV's own workers would only compete with ours, and they spin while they wait.
    cv2.setNumThreads(1)
    landmarker = Landmarker(settings.model)
    check_suits_model(settings, landmarker.info)
    pipeline = Pipeline(settings, landmarker, threads, boxes)
    loop = _Loop(stopper, report, files)
    sink = choose_outputs(settings, landmarker.info, files, landmarker)
    stopper.has_outputs = True
    try:
        with ExitStack() as stack:
            if settings.is_live:
                _open_for_a_service(sink, stack)
                loop.feed(pipeline.live(stack.enter_context(_live_source(settings, threads))), sink)
                return 0
            loop.feed(pipeline.files(files), stack.enter_context(sink))
            if (loop.was_stopped and stopper.signal == signal.SIGINT) or not loop.results:
                raise _DiscardOutputs
    except (BrokenPipeError, _DiscardOutputs):
        pass
    if loop.was_stopped and not settings.is_live:
        return INTERRUPTED if stopper.signal == signal.SIGINT else 0
    if loop.results and settings.output and "-" not in settings.output and sys.stderr.isatty():
        found = f"{_count(loop.faces, landmarker.info.kind)} in {_count(loop.results, 'frame')}"
        log.info("%s, written to %s", found, ", ".join(settings.output))
    if loop.failures and len(files) > 1:
        log.error("%d of %d files were not read in full", loop.failures, len(files))
    return InputError.exit_code if loop.failures else 0


class _Loop:
    def __init__(self, stopper: Stopper, report: Report, files: Sequence[Path]) -> None:
        self.results = self.faces = self.failures = 0
        self._stopper, self._report, self._file_count = stopper, report, len(files)
        self.was_stopped = False
        self._files_begun = 0
        self._notifier = Notifier()
        self._away: str | None = None

    def feed(self, outcomes: Iterable[Outcome], sink: Sink) -> None:
        self._notifier.alive()
        for outcome in outcomes:
            if self._stopper.signal:
                self._notifier.stopping()
                self.was_stopped = True
                return
            if isinstance(outcome, Result):
                self._stopper.write(sink, outcome)
                self._note_result(outcome)
            elif isinstance(outcome, Waiting):
                self._note_absence(outcome.reason, sink)
            else:
                log.error("%s", outcome)
                self.failures += 1
            self._notifier.alive()
        self.was_stopped = bool(self._stopper.signal)
        sink.source_ended()
        while sink.lingers and self.results and not self._stopper.signal:
            time.sleep(TICK_SECONDS)
            self._notifier.alive()

    def _note_result(self, result: Result) -> None:
        frame = result.frame
        if self._away:
            log.info("%s is sending frames", frame.source)
            self._away = None
        self.results += 1
        self.faces += len(result.faces)
        self._files_begun += frame.index == 0
        self._notifier.status(f"Reading {frame.source if self._file_count < 2 else 'files'}")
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


def _live_source(settings: Settings, threads: int) -> "LiveSource":
    from edge_shape.sources.live import READ_SECONDS, LiveSource, choose_camera
    from edge_shape.sources.stream import Stream
    from edge_shape.sources.urls import with_login

    if settings.camera:
        width, height = settings.size or (CameraRequest.width, None)
        camera = choose_camera(settings.camera_id, width, height, settings.fps or CameraRequest.fps)
    else:
        url = with_login(settings.source[0], settings.source_username, settings.source_password)
        camera = Stream(url, READ_SECONDS, max(threads - 1, 1))
    return LiveSource(camera, settings.fps)


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
