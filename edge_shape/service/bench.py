"""Time each stage of the work on this machine."""

import resource
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from edge_shape.runtime.detection.finder import Finder
from edge_shape.runtime.face import Face
from edge_shape.runtime.frame import Frame
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.runtime.patches import cut_batches
from edge_shape.runtime.picture import Picture
from edge_shape.runtime.result import Result
from edge_shape.runtime.roi import Roi
from edge_shape.runtime.tracking.tracker import Tracker
from edge_shape.service.scene import Scene
from edge_shape.sinks.record import json_line

_CAMERA_FPS = 30
_LEAST_CALLS = 5
_LEAST_FRAMES = 15
"""Enough for the tracker's search to go once round the frame."""


@dataclass(frozen=True, kw_only=True)
class Timings:
    load_ms: float
    """Reading and preparing the models, once."""
    stage_ms: dict[str, float]
    """The median time of each stage."""
    frame_ms: float
    """The mean time to track a frame and write its JSON."""
    slow_frame_ms: float
    """The time that 99 frames in 100 stay under."""
    frames_per_second: float
    faces_tracked: float
    """The mean number in a frame."""
    peak_memory_mb: float


def measure(scene: Scene, load: Callable[[], Landmarker], seconds: float) -> Timings:
    """Spend about `seconds`: half on the stages, and half on frames as `run` handles them."""
    cv2.setNumThreads(1)  # As `run` does.
    image, start = scene.frame(), time.perf_counter()
    landmarker = load()
    finder = landmarker.finder if isinstance(landmarker.finder, Finder) else None
    load_ms = _milliseconds_since(start)

    size, extent = landmarker.info.patch_size, landmarker.info.patch_extent
    box = scene.boxes[0]
    cut = partial(cut_batches, image, [Roi.from_box(*box)], size, extent, landmarker.info.channels)
    _, patches = next(cut())
    faces = landmarker.predict(image, [box])
    stages: dict[str, Callable[[], object]] = {
        "Cut a face's patch": lambda: next(cut()),
        "Run the model on it": lambda: landmarker.model.run(patches),
        "One face, from box to points": lambda: landmarker.predict(image, [box]),
        "Write its JSON": lambda: json_line(Result(Frame(image, "bench"), faces)),
    }
    if finder:
        stages["Search a whole frame"] = lambda: finder.propose(image)
    share = seconds / 2 / len(stages)
    stage_ms = {name: _median_ms(stage, share) for name, stage in stages.items()}

    times, counts = _track(landmarker, scene, seconds / 2)
    return Timings(
        load_ms=load_ms,
        stage_ms=stage_ms,
        frame_ms=statistics.fmean(times),
        slow_frame_ms=float(np.percentile(times, 99)),
        frames_per_second=1000 / statistics.fmean(times),
        faces_tracked=statistics.fmean(counts),
        peak_memory_mb=_peak_memory_mb(),
    )


def _median_ms(stage: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(times) < _LEAST_CALLS:
        stage()
        times.append(_milliseconds_since(start))
    return statistics.median(times)


def _track(landmarker: Landmarker, scene: Scene, seconds: float) -> tuple[list[float], list[int]]:
    """Each frame's time and number of faces. The first, which is searched whole, is left out."""
    tracker = Tracker(landmarker)

    def follow(image: Picture, seconds: float) -> list[Face]:
        if landmarker.info.needs_boxes:
            return landmarker.predict(image, scene.boxes)
        return tracker.update(image, seconds)

    follow(scene.frame(), 0)
    times: list[float] = []
    counts = []
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or len(times) < _LEAST_FRAMES:
        index = len(times) + 1
        frame = Frame(scene.frame(index), "bench", index, index / _CAMERA_FPS)
        start = time.perf_counter()
        faces = follow(frame.image, frame.seconds)
        json_line(Result(frame, faces))
        times.append(_milliseconds_since(start))
        counts.append(len(faces))
    return times, counts


def _milliseconds_since(start: float) -> float:
    return 1000 * (time.perf_counter() - start)


def _peak_memory_mb() -> float:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    # On Linux that figure starts from the peak of whichever program started this one.
    _, _, rest = Path("/proc/self/status").read_text().partition("VmHWM:")
    return int(rest.split()[0]) * 1024 / 1e6
