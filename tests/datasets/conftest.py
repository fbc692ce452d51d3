import cv2
import numpy as np
import pytest


@pytest.fixture
def write(tmp_path):
    """Write text, or a blank picture of 100x80 if none is given, and return its path."""

    def write(name, text=None, size=(100, 80)):
        path = tmp_path / "work" / "set" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            blank = np.zeros(size[::-1], np.uint8)
            path.write_bytes(cv2.imencode(path.suffix.lower(), blank)[1].tobytes())
        else:
            path.write_bytes(text.encode())
        return path

    return write


@pytest.fixture
def spotted(write):
    """Pictures of a lopsided pattern of six spots, by name, with the spots' places."""
    random = np.random.default_rng(0)
    pattern = np.array([(20, 15), (70, 12), (45, 30), (25, 42), (80, 38), (55, 55)])
    shapes = {}
    for index in range(16):
        points = (pattern + random.normal(0, 4, 2) + random.normal(0, 0.7, (6, 2))).round()
        picture = random.integers(90, 110, (80, 100), np.uint8)
        for point in points.astype(int).tolist():
            cv2.circle(picture, point, 3, 255, cv2.FILLED)
        cv2.imwrite(str(write(f"s{index:02}.png")), picture)
        shapes[f"s{index:02}.png"] = points
    return shapes


@pytest.fixture
def write_table(write):
    def write_table(shapes, title=""):
        count = len(next(iter(shapes.values())))
        lines = ["image," + ",".join(f"x{point},y{point}" for point in range(count))]
        lines += [",".join([name, *map(str, points.ravel())]) for name, points in shapes.items()]
        return write("labels.csv", title + "\n".join(lines).replace("nan", ""))

    return write_table


@pytest.fixture
def write_video(tmp_path):
    def write_video(frames):
        path = tmp_path / "work" / "clip.avi"
        path.parent.mkdir(exist_ok=True)
        writer = cv2.VideoWriter(
            str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, frames[0].shape[1::-1]
        )
        for frame in frames:
            writer.write(frame)
        writer.release()
        return path

    return write_video


@pytest.fixture
def clip(write_video, astronaut):
    """A drifting face: 12 frames in even light, then 4 with its left side in shadow."""
    face = cv2.resize(astronaut[20:220, 125:325], (100, 100), interpolation=cv2.INTER_AREA)
    shadowed = (face * np.interp(np.arange(100), [40, 60], [0.6, 1])[:, None]).astype(np.uint8)
    return write_video([np.roll(face if n < 12 else shadowed, n // 2, 0) for n in range(16)])
