"""From settings to results: read the source, find or follow the faces, and add the events."""

import itertools
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from edge_shape.errors import ConfigError, InputError
from edge_shape.runtime.face import Box, Face
from edge_shape.runtime.frame import Frame
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.runtime.picture import Picture, cropped
from edge_shape.runtime.result import Result
from edge_shape.runtime.signals import facing
from edge_shape.runtime.tracking.events import Visits
from edge_shape.runtime.tracking.tracker import Tracker
from edge_shape.service.settings import Settings, check_suits_model
from edge_shape.service.threads import default_threads, in_order, read_ahead
from edge_shape.sources.camera import Waiting
from edge_shape.sources.folders import is_picture
from edge_shape.sources.framing import Framing, Pace
from edge_shape.sources.pictures import read_picture
from edge_shape.sources.video import Video

if TYPE_CHECKING:
    from edge_shape.sources.live import LiveSource

Outcome = Result | Waiting | InputError
"""An InputError here is one bad file, which does not stop the others."""

BoxesOf = Callable[[Path, int], Sequence[Box]]
"""The given boxes of a file's frame."""


class Pipeline:
    def __init__(self, settings: Settings, boxes: BoxesOf | None = None) -> None:
        self.landmarker = Landmarker(
            settings.model,
            weights=settings.weights,
            min_score=settings.min_score,
            any_roll=settings.any_roll,
        )
        check_suits_model(settings, self.landmarker.info)
        self._settings, self._threads = settings, settings.threads or default_threads()
        self._boxes = (lambda *_: settings.box) if settings.box else boxes
        width, height = settings.size or (None, None)
        self._framing = Framing(
            width=width, height=height, rotate=settings.rotate, flip=settings.flip
        )

    def files(self, paths: Sequence[Path]) -> Iterator[Outcome]:
        """Pictures are shared out among threads. A video is decoded on one and tracked on this."""
        for are_pictures, group in itertools.groupby(paths, is_picture):
            if are_pictures:
                yield from in_order((partial(self._picture, it) for it in group), self._threads)
                continue
            for path in group:
                try:
                    yield from self._video(path)
                except InputError as error:
                    yield error

    def live(
        self, is_stopped: Callable[[], object] = lambda: False
    ) -> Generator[Result | Waiting, None, None]:
        """However the source ends, by a stop, a fault or staying away, its visits are closed."""
        settings, last = self._settings, None
        tracker, visits = self._tracker(settings.smooth), Visits(settings.zones, settings.max_age)
        indices = itertools.count()

        def closing() -> Iterator[Result]:
            if last and (events := visits.close()):
                frame = replace(
                    last, index=next(indices), seconds=time.monotonic(), utc=time.time()
                )
                yield Result(frame, [], events, visits.counts(), is_closing=True)

        try:
            with self._live_source() as source:
                for frame in source:
                    if isinstance(frame, Waiting):
                        if is_stopped():
                            break
                        if frame.reason and last and _age(last) > settings.max_age:
                            tracker.reset()
                            yield from closing()
                        yield frame
                        continue
                    result = self._search(replace(frame, index=next(indices)), tracker)
                    last, result = result.frame, self._with_answers(result, visits)
                    if is_stopped():
                        yield _as_the_last(result, visits)
                        break
                    yield result
        except Exception as error:
            yield from closing()
            if isinstance(error, InputError):
                # A region or box that misses this frame would miss the next one too.
                raise ConfigError(str(error)) from error
            raise
        yield from closing()

    def _live_source(self) -> "LiveSource":
        from edge_shape.sources.live import READ_SECONDS, LiveSource, choose_camera
        from edge_shape.sources.urls import with_login

        settings = self._settings
        if settings.camera:
            camera = choose_camera(
                settings.camera_id, settings.size, settings.fps, settings.camera_tuning
            )
        else:
            from edge_shape.sources.stream import Stream

            url = with_login(settings.source[0], settings.source_username, settings.source_password)
            camera = Stream(url, READ_SECONDS, max(self._threads - 1, 1))
        return LiveSource(camera, settings.fps)

    def _picture(self, path: Path) -> Result | InputError:
        try:
            return self._with_answers(self._search(Frame(read_picture(path), str(path)), None, 1))
        except InputError as error:
            return error

    def _video(self, path: Path) -> Iterator[Result]:
        """Each result waits for the next, so that the last frame can close the visits."""
        visits = Visits(self._settings.zones, self._settings.max_age)
        last, fault = None, None
        try:
            for result in self._tracked(path):
                if last:
                    yield last
                last = self._with_answers(result, visits)
        except InputError as error:
            fault = error
        if last:
            yield _as_the_last(last, visits)
        if fault:
            raise fault

    def _tracked(self, path: Path) -> Iterator[Result]:
        settings, pace = self._settings, Pace(self._settings.fps)
        tracker = self._tracker(0 if settings.look_ahead else settings.smooth)
        with Video(path, max(self._threads - 1, 1)) as video, ExitStack() as stack:
            frames: Iterator[Frame] = (it for it in video if pace.takes(it.seconds))
            if self._threads > 1:
                frames = read_ahead(frames, stack)
            results = (self._search(frame, tracker, video.frame_count) for frame in frames)
            yield from _smoothed(results, settings.smooth) if settings.look_ahead else results

    def _tracker(self, smooth: float) -> Tracker:
        score, age = self._settings.min_score, self._settings.max_age
        return Tracker(self.landmarker, smooth=smooth, min_score=score, max_age=age)

    def _search(self, frame: Frame, tracker: Tracker | None, count: int | None = None) -> Result:
        if (image := self._framing(frame.image)) is not frame.image:
            frame = replace(frame, image=image)
        try:
            if self._boxes:
                boxes = self._boxes(Path(frame.source), frame.index)
                return Result(frame, self.landmarker.predict(image, boxes), frame_count=count)
            self._check_in_view(image)
        except InputError as error:
            raise InputError(f"{frame.source}: {error}") from error
        left = top = 0
        if self._settings.region:
            x, y, width, height = map(round, self._settings.region)
            left, top = max(x, 0), max(y, 0)
            image = cropped(image, left, top, x + width, y + height)
        if tracker:
            faces = tracker.update(image, frame.seconds, dropped=frame.dropped)
        else:
            faces = self.landmarker.predict(image)
        if left or top:
            corner = np.array([left, top], np.float32)
            faces = [replace(face, points=face.points + corner) for face in faces]
        return Result(frame, faces, frame_count=count, economy=tracker.economy if tracker else None)

    def _check_in_view(self, image: Picture) -> None:
        """A region or zone off the picture would count nobody, and say nothing."""
        parts = {f"zone {name}": zone for name, zone in self._settings.zones.items()}
        rows, columns = image.shape[:2]
        for name, part in (parts | {"region": self._settings.region}).items():
            x, y, width, height = map(round, part or (0, 0, columns, rows))
            if not (-width < x < columns and -height < y < rows):
                place = f"{x},{y},{width},{height}"
                raise InputError(f"the {name} {place} is off the {columns}x{rows} picture")

    def _with_answers(self, result: Result, visits: Visits | None = None) -> Result:
        """Judge `facing` by the smoothed pose and this run's target, and add the events."""
        faces = [self._with_facing(face) for face in result.faces]
        if visits is None or self._boxes:
            return replace(result, faces=faces)
        before = visits.counts()
        events, counts = visits.update(faces, result.frame.seconds), visits.counts()
        return replace(
            result, faces=faces, events=events, counts=counts, counts_changed=counts != before
        )

    def _with_facing(self, face: Face) -> Face:
        value = face.pose and facing(face.pose, self._settings.facing_target)
        return replace(face, signals=face.signals._replace(facing=value))


def _as_the_last(result: Result, visits: Visits) -> Result:
    events = [*result.events, *visits.close()]
    return replace(result, events=events, counts=result.counts and visits.counts())


def _age(frame: Frame) -> float:
    return time.monotonic() - frame.seconds


def _smoothed(results: Iterable[Result], strength: float) -> Iterator[Result]:
    from edge_shape.runtime.tracking.lookahead import smooth_without_lag

    frames = ((it.frame.seconds, list(it.faces), it) for it in results)
    return (replace(it, faces=faces) for _, faces, it in smooth_without_lag(frames, strength))
