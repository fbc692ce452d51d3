"""Turn files or a live source into results, in order."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from edge_shape.errors import ConfigError, InputError
from edge_shape.runtime.face import Box
from edge_shape.runtime.frame import Frame
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.runtime.result import Result
from edge_shape.runtime.tracking.tracker import Tracker
from edge_shape.service.settings import Settings
from edge_shape.sources.camera import TICK_SECONDS, Waiting
from edge_shape.sources.folders import is_picture
from edge_shape.sources.pictures import read_picture
from edge_shape.sources.video import Video
from edge_shape.sources.view import Pace, View

Item = TypeVar("Item")
_BATCH_BYTES = 600_000
"""Small frames are decoded several at a time, as each hand-over between threads has a cost."""


Outcome = Result | Waiting | InputError
"""An InputError here is one bad file, which does not stop the others."""


class Pipeline:
    def __init__(
        self,
        settings: Settings,
        landmarker: Landmarker,
        threads: int,
        boxes: Mapping[Path, list[Box]] | None,
    ) -> None:
        self._boxes = boxes
        self._settings, self._landmarker, self._threads = settings, landmarker, threads
        width, height = settings.size or (None, None)
        self._view = View(width=width, height=height, rotate=settings.rotate, flip=settings.flip)

    def files(self, paths: Sequence[Path]) -> Iterator[Outcome]:
        """Pictures are shared out among threads. A video is decoded on one and tracked on this."""
        for are_pictures, group in itertools.groupby(paths, is_picture):
            if are_pictures:
                yield from _in_order((partial(self._picture, it) for it in group), self._threads)
                continue
            for path in group:
                try:
                    yield from self._video(path)
                except InputError as error:
                    yield error

    def live(self, frames: Iterable[Frame | Waiting]) -> Iterator[Outcome]:
        tracker = Tracker(self._landmarker, smooth=self._settings.smooth)
        for frame in frames:
            try:
                yield frame if isinstance(frame, Waiting) else self._search(frame, tracker)
            except InputError as error:
                # A region or box that misses this frame would miss the next one too.
                raise ConfigError(str(error)) from error

    def _picture(self, path: Path) -> Result | InputError:
        try:
            return self._search(Frame(read_picture(path), str(path)), None, 1)
        except InputError as error:
            return error

    def _video(self, path: Path) -> Iterator[Outcome]:
        tracker = Tracker(self._landmarker, smooth=self._settings.smooth)
        pace = Pace(self._settings.fps)
        with Video(path, max(self._threads - 1, 1)) as video, ExitStack() as stack:
            frames: Iterator[Frame] = (it for it in video if pace.takes(it.seconds))
            if self._threads > 1:
                frames = _read_ahead(frames, stack)
            for frame in frames:
                yield self._search(frame, tracker, video.frame_count)

    def _search(self, frame: Frame, tracker: Tracker | None, count: int | None = None) -> Result:
        if (image := self._view(frame.image)) is not frame.image:
            frame = replace(frame, image=image)
        boxes = self._boxes[Path(frame.source)] if self._boxes else self._settings.box
        try:
            if self._boxes or boxes:
                return Result(frame, self._landmarker.predict(image, boxes), frame_count=count)
            part, corner = self._region_of(image)
        except InputError as error:
            raise InputError(f"{frame.source}: {error}") from error
        faces = tracker.update(part, frame.seconds) if tracker else self._landmarker.predict(part)
        if corner is not None:
            faces = [replace(face, points=face.points + corner) for face in faces]
        return Result(frame, faces, frame_count=count)

    def _region_of(self, image: Array) -> tuple[Array, Array | None]:
        if not self._settings.region:
            return image, None
        x, y, width, height = map(round, self._settings.region)
        left, top = max(x, 0), max(y, 0)
        part = image[top : max(y + height, 0), left : max(x + width, 0)]
        if not part.size:
            size = f"{image.shape[1]}x{image.shape[0]}"
            raise InputError(f"the region {x},{y},{width},{height} is off the {size} picture")
        return part, np.array([left, top], np.float32)


def _in_order(jobs: Iterator[Callable[[], Item]], threads: int) -> Iterator[Item | Waiting]:
    """The jobs' results. Only a few are run ahead, and a long one does not hold up a signal."""
    pool = ThreadPoolExecutor(threads)
    try:
        running = deque(map(pool.submit, itertools.islice(jobs, threads + 1)))
        while running:
            try:
                item = running[0].result(TICK_SECONDS)
            except TimeoutError:
                yield Waiting()
                continue
            running.popleft()
            running.extend(map(pool.submit, itertools.islice(jobs, 1)))
            yield item
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _read_ahead(frames: Iterator[Frame], stack: ExitStack) -> Iterator[Frame]:
    """The same frames, decoded on another thread, which `stack` waits for."""

    def take(batch: list[Frame]) -> None:
        for frame in frames:
            batch.append(frame)
            if frame.index == 0 or len(batch) * frame.image.nbytes >= _BATCH_BYTES:
                return

    pool = stack.enter_context(ThreadPoolExecutor(1))
    coming: list[Frame] = []
    filling: Future[None] = pool.submit(take, coming)
    while True:
        # The frames before a fault come out before it does.
        fault, batch, coming = filling.exception(), coming, []
        if batch and not fault:
            filling = pool.submit(take, coming)
        yield from batch
        if fault:
            raise fault
        if not batch:
            return
