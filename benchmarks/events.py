"""How well events are found: `EDGE_SHAPE_DATA=... python -m benchmarks.events`."""

from collections import Counter
from collections.abc import Iterator

import cv2
import numpy as np

from benchmarks.common import data_folder, print_table
from benchmarks.puppet import Puppet, swing
from edge_shape import Landmarker, Tracker, run
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.tracking.events import Visits

FPS, SECONDS = 15, 15
EYE_DISTANCES = 5, 7, 10, 20
GESTURES = {"nod": (1, 3), "shake": (3, 5)}
"""When each may be reported."""


def act(puppet: Puppet) -> Iterator[Array]:
    """Two nods in a row, a shake, 5 s of a walker's bob, a glance aside and a long look down."""
    for t in np.arange(FPS * SECONDS) / FPS:
        yaw = 12 * swing(t, 3, 0.6, 2) + 25 * swing(t, 10, 2.4, 0.5)
        pitch = -20 * swing(t, 1, 1.2, 1) ** 2 - 22 * min(1, 2.5 * swing(t, 12, 5, 0.5))
        sway = np.array([[1, 0, 8 * swing(t, 5, 1.1, 2)], [0, 1, 8 * swing(t, 5, 0.55, 9)]])
        picture = puppet.posed(yaw, pitch, 32)
        yield cv2.warpAffine(picture, sway, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def as_filmed(picture: Array, eye_distance: int, random: np.random.Generator) -> Array:
    """Small, dim, noisy and compressed."""
    small = cv2.resize(picture, (5 * eye_distance,) * 2, interpolation=cv2.INTER_AREA)
    noisy = small * 0.6 + 30 + random.normal(0, 4, (*small.shape[:2], 1))
    jpeg = cv2.imencode(".jpg", noisy.clip(0, 255).astype(np.uint8), (cv2.IMWRITE_JPEG_QUALITY, 60))
    return cv2.imdecode(jpeg[1], cv2.IMREAD_COLOR)


def gestures() -> None:
    landmarker, random = Landmarker(), np.random.default_rng(0)
    paths = sorted((data_folder() / "turned").glob("*neutral*front*"))
    tallies: dict[int, Counter[str]] = {size: Counter() for size in EYE_DISTANCES}
    for path in paths:
        portrait = cv2.imread(str(path))
        eyes = landmarker.predict(portrait)[0].points[36:48].reshape(2, 6, 2).mean(1)
        film = list(act(Puppet(portrait, eyes)))
        for size, tally in tallies.items():
            tracker, due = Tracker(landmarker), dict(GESTURES)
            visits = Visits({}, tracker.settings.max_age)
            for index, picture in enumerate(film):
                faces = tracker.update(as_filmed(picture, size, random), index / FPS)
                for event in visits.update(faces, index / FPS):
                    start, end = due.get(event.type, (0, 0))
                    if start <= index / FPS < end:
                        del due[event.type]
                    elif event.type in GESTURES:
                        tally["false"] += 1
                        continue
                    tally[event.type] += 1
    kinds = "enter", "nod", "shake", "false"
    print_table(
        ["px between the eyes", *(f"{kind}, of {len(paths)}" for kind in kinds[:3]), "false"],
        [[size, *(tally[kind] for kind in kinds)] for size, tally in tallies.items()],
    )


def clips() -> None:
    rows = []
    for path in sorted((data_folder() / "video").iterdir()):
        types, faces, present = Counter[str](), [0], [0]
        for result in run(path):
            types.update(event.type for event in result.events)
            faces.append(len(result.faces))
            present.append(result.counts.present if result.counts else 0)
        changes = (np.count_nonzero(np.diff([*it, 0])) for it in (faces, present))
        rows.append([path.name, *(types[it] for it in ("enter", "leave", *GESTURES)), *changes])
    print_table(["clip", "enter", "leave", *GESTURES, "changes in faces", "in present"], rows)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    gestures()
    clips()
