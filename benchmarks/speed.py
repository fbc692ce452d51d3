"""The API's time on one thread, in units of one call of MediaPipe's landmark network."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from benchmarks.common import DLIB_MODEL, data_folder, install_peers, print_table
from benchmarks.films import film, with_noise
from edge_shape import Landmarker, Tracker
from edge_shape.datasets import read_dataset
from edge_shape.evaluation.protocol import cases
from edge_shape.runtime.geometry import Array, box_affine
from edge_shape.sources.pictures import read_picture

Call = Callable[[], object]
_FRAMES = 180
"""Long enough to take in the search of what has not changed."""
_TURN = 30
"""How many calls each program makes before the other has its turn."""


def _seconds(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _in_turn(calls: Sequence[Call], unit: Call) -> tuple[Array, float]:
    """Each call's time, and the unit's median time, taken in turns so that both see one machine."""
    ours, theirs = [], []
    for start in range(0, len(calls), _TURN):
        theirs += [_seconds(unit) for _ in range(_TURN)]
        ours += [_seconds(call) for call in calls[start : start + _TURN]]
    return np.array(ours), float(np.median(theirs))


def _tracked(landmarker: Landmarker, frames: Sequence[Array]) -> list[Call]:
    """The updates that follow a first frame."""
    tracker = Tracker(landmarker)
    tracker.update(frames[0], 0)
    return [
        partial(tracker.update, frame, index / 30) for index, frame in enumerate(frames) if index
    ]


def main() -> None:
    install_peers()
    import dlib

    from export.mediapipe import FaceMesh

    cv2.setNumThreads(1)
    data, landmarker, rng = data_folder(), Landmarker(), np.random.default_rng(0)
    samples = read_dataset(data / "300w/test")
    faces = list(cases(samples, 10))
    rooms = [read_picture(path) for path in sorted(data.glob("rooms/test/*.jpg"))[:8]]
    scenes = [
        cv2.resize(read_picture(path), (640, 480)) for path in sorted(data.glob("wider/test/*.jpg"))
    ]
    unit = partial(FaceMesh(), faces[0].image, box_affine(np.array(faces[0].box)))
    predictor = dlib.shape_predictor(str(DLIB_MODEL))
    rectangles = [
        dlib.rectangle(*np.reshape(c.box, (2, 2)).cumsum(0).round().astype(int).flat) for c in faces
    ]
    following, waiting = [], []
    for sample, room in zip(samples[::70], rooms, strict=True):
        frames = film(read_picture(sample.picture), sample.points, room, rng, (640, 480), _FRAMES)
        following += _tracked(landmarker, [frame for frame, _ in frames])
        still = cv2.resize(room, (640, 480))
        waiting += _tracked(landmarker, [with_noise(still, rng) for _ in range(_FRAMES)])

    rows = []

    def measure(work: str, calls: Sequence[Call], **statistics: Callable[[Array], float]) -> None:
        times, unit_time = _in_turn(calls, unit)
        for name, statistic in (statistics or {"median": np.median}).items():
            rows.append(
                [
                    f"{work}, {name}",
                    f"{1000 * statistic(times):.3f}",
                    f"{statistic(times) / unit_time:.2f}",
                ]
            )

    measure("MediaPipe's network and its crop", [unit] * 300)
    measure(
        "dlib's predictor",
        [partial(predictor, c.image, r) for c, r in zip(faces, rectangles, strict=True)],
    )
    measure(
        "`predict`, one given box",
        [partial(landmarker.predict, c.image, [c.box]) for c in faces * 3],
    )
    measure(
        "`predict`, a 640x480 scene",
        [partial(landmarker.predict, s) for s in scenes],
        median=np.median,
        mean=np.mean,
    )
    measure(
        "`Tracker.update`, 640x480, one face",
        following,
        mean=np.mean,
        p99=partial(np.percentile, q=99),
    )
    measure("`Tracker.update`, an empty, still room", waiting, mean=np.mean)
    print_table(["work", "ms", "units"], rows)
    _print_growth(landmarker, rooms[0], faces[0].image, faces[0].box)


def _print_growth(landmarker: Landmarker, room: Array, face: Array, box: Sequence[float]) -> None:
    def best(call: Call) -> float:
        return min(_seconds(call) for _ in range(15))

    sizes = [(320, 240), (640, 480), (1920, 1080), (3840, 2160)]
    times = [best(partial(landmarker.predict, cv2.resize(room, size))) for size in sizes]
    print_table(
        ["`predict` on a room", *(f"{width}x{height}" for width, height in sizes)],
        [["ns a pixel", *(1e9 * t / np.prod(size) for t, size in zip(times, sizes, strict=True))]],
    )
    counts = [1, 4, 20, 200]
    times = [best(partial(landmarker.predict, face, [box] * count)) / count for count in counts]
    print_table(
        ["given boxes", *map(str, counts)], [["µs a face", *(round(1e6 * t) for t in times)]]
    )


if __name__ == "__main__":
    main()
