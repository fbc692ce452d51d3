"""The half of `benchmarks.instructions` that runs in the emulator, and prints a JSON line a job."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from edge_shape import Landmarker, Tracker
from edge_shape.runtime.geometry import Array

_CLOCK = os.memfd_create("instructions")
Job = Callable[[int, Array], int]
"""Takes a picture's index and the picture, and returns the number of faces."""


def _instructions() -> int:
    os.fdatasync(_CLOCK)
    return int.from_bytes(os.pread(_CLOCK, 8, 0), "little")


def _mediapipe(model: str) -> Job:
    from ai_edge_litert.interpreter import Interpreter

    network = Interpreter(model, num_threads=1)
    network.allocate_tensors()

    def run(_: int, crop: Array) -> int:
        network.set_tensor(network.get_input_details()[0]["index"], crop[None])
        network.invoke()
        return 1

    return run


def _job(landmarker: Landmarker, order: dict) -> Job:
    if "model" in order:
        return _mediapipe(order["model"])
    if "rate" in order:
        tracker = Tracker(landmarker)
        return lambda index, frame: len(tracker.update(frame, index / order["rate"]))
    return lambda _, picture: len(landmarker.predict(picture, order.get("boxes")))


def main(folder: Path, weights: str | None = None) -> None:
    cv2.setNumThreads(1)
    landmarker = Landmarker(weights=weights)
    for number, order in enumerate(json.loads((folder / "orders.json").read_text())):
        job, counts, faces = _job(landmarker, order), [], []
        for index, picture in enumerate(np.load(folder / f"{number}.npy")):
            start = _instructions()
            faces.append(job(index, picture))
            counts.append(_instructions() - start)
        # The first call prepares the networks, or searches a whole first frame.
        print(json.dumps([counts[1:], faces[1:]]), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
