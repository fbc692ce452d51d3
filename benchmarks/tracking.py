"""How true the tracker is to people: its errors, what smoothing keeps, and its ids."""

import argparse
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import data_folder, print_table
from benchmarks.films import clip, film, paste, with_noise
from edge_shape import Face, Landmarker, Tracker
from edge_shape.datasets import Sample, read_dataset
from edge_shape.evaluation.protocol import cases
from edge_shape.runtime.geometry import Array, similarity
from edge_shape.runtime.tracking.lookahead import smooth_without_lag
from edge_shape.shapes import ibug
from edge_shape.shapes.measures import eye_distance, mean_point_error, percent_of_eye_distance
from edge_shape.sources.pictures import read_picture

Run = list[list[Face]]
_MODES = "off", "default", "look-ahead"
_FILMS, _FILM_FRAMES, _SETTLING_FRAMES = 12, 90, 10
_SPAN = 4
"""A movement is a change over this many frames."""


def _track(landmarker: Landmarker, frames: Iterable[Array], rate: float, smooth: float = 1) -> Run:
    tracker = Tracker(landmarker, smooth=smooth)
    return [tracker.update(frame, index / rate) for index, frame in enumerate(frames)]


def _each_mode(landmarker: Landmarker, frames: Sequence[Array]) -> list[Run]:
    raw = _track(landmarker, frames, 30, smooth=0)
    ahead = smooth_without_lag((index / 30, faces, None) for index, faces in enumerate(raw))
    return [raw, _track(landmarker, frames, 30), [faces for _, faces, _ in ahead]]


def _ids(run: Run) -> set[int | None]:
    return {face.id for faces in run for face in faces}


def _points_near(run: Run, truths: Sequence[Array]) -> Array:
    """(frames, 68, 2), with NaN where the face was missed."""
    points = np.full(np.shape(truths), np.nan)
    for index, (faces, truth) in enumerate(zip(run, truths, strict=True)):
        for face in faces:
            if percent_of_eye_distance(face.points, truth, ibug.EYES) < 50:
                points[index] = face.points
    return points


def _movements(run: Run) -> Array:
    """(frames, 3): of the head's pitch, the mouth's opening and the eyes'."""
    values = np.full((len(run), 3), np.nan)
    for index, faces in enumerate(run):
        for face in faces[:1]:
            lips = face.points[61:64].mean(0) - face.points[65:68].mean(0)
            lids = (face.points[[37, 38, 43, 44]] - face.points[[41, 40, 47, 46]]).mean(0)
            openings = np.linalg.norm([lips, lids], axis=1) / eye_distance(face.points, ibug.EYES)
            values[index] = face.pose.pitch, *openings
    return np.nan_to_num(values[_SPAN:] - values[:-_SPAN])


def smoothing(
    landmarker: Landmarker, data: Path, samples: Sequence[Sample], rooms: Sequence[Array]
) -> None:
    rng, half, points, truths = np.random.default_rng(0), _FILM_FRAMES // 2, [], []
    for sample, room in zip(samples[:: len(samples) // _FILMS], rooms[:_FILMS], strict=False):
        frames, truth = zip(
            *film(sample.image(), sample.points, room, rng, (320, 240)), strict=True
        )
        points.append([_points_near(run, truth) for run in _each_mode(landmarker, frames)])
        truths.append(truth)
    signers = [
        _each_mode(landmarker, [*clip(path)]) for path in sorted(data.glob("video/asl-*.mkv"))
    ]
    movements = [np.concatenate([*map(_movements, runs)]) for runs in zip(*signers, strict=True)]
    quick = movements[0] * (np.abs(movements[0]) > np.percentile(np.abs(movements[0]), 80, axis=0))
    percent, rows = 100 / eye_distance(np.array(truths), ibug.EYES), []
    for mode, found, moved in zip(_MODES, np.swapaxes(points, 0, 1), movements, strict=True):
        errors = mean_point_error(found, np.array(truths)) * percent
        steps = mean_point_error(found[:, 1:], found[:, :-1]) * percent[:, 1:]
        means = errors[:, :half], errors[:, half:], steps[:, _SETTLING_FRAMES : half - 1]
        kept = (moved * quick).sum(0) / (quick * quick).sum(0)
        rows.append(
            [
                mode,
                f"{np.isfinite(errors).mean():.1%}",
                *map(np.nanmean, means),
                *(f"{it:.0%}" for it in kept),
            ]
        )
    print_table(
        [
            "smoothing",
            "frames found",
            "error at rest",
            "moving",
            "jitter",
            "nod kept",
            "mouth kept",
            "eyelids kept",
        ],
        rows,
    )


def signers(landmarker: Landmarker, data: Path) -> None:
    rows = []
    for width in (640, 224, 160):
        runs = [
            _track(landmarker, clip(it, width), 30) for it in sorted(data.glob("video/asl-*.mkv"))
        ]
        frames = [faces for run in runs for faces in run]
        size = np.median([eye_distance(faces[0].points, ibug.EYES) for faces in frames if faces])
        share = np.mean([len(faces) == 1 for faces in frames])
        rows.append([f"{size:.0f} px", f"{share:.1%}", sum(len(_ids(run)) - 1 for run in runs)])
    print_table(["signers", "frames with exactly one face", "extra ids"], rows)


def frame_rates(landmarker: Landmarker, data: Path) -> None:
    rows = []
    for name, rate in (
        ("one-by-one-person-detection.mp4", 10),
        ("face-demographics-walking.gif", 12.5),
        ("classroom.gif", 50 / 3),
    ):
        step, path = round(rate / 3), data / "video" / name
        full = _track(landmarker, clip(path), rate)
        thinned = _track(landmarker, itertools.islice(clip(path), 0, None, step), rate / step)
        rows.append([f"`{path.stem}`", f"{rate:.0f}", len(_ids(full)), len(_ids(thinned))])
    print_table(["clip", "frames a second", "ids", "ids at 3 a second"], rows)


def returns(landmarker: Landmarker, data: Path, samples: Sequence[Sample], room: Array) -> None:
    """Someone leaves, and a second later someone stands in the same place."""
    rng, room = np.random.default_rng(0), cv2.resize(room, (160, 120))

    def keeps_id(first: Array, second: Array) -> float:
        frames = [room.copy() for _ in range(18)]
        for index, frame in enumerate(frames):
            if not 3 <= index < 13:
                image = first if index < 3 else second
                corner = np.array(complex(160 - image.shape[1], 120 - image.shape[0]) / 2)
                paste(frame, image, similarity(np.array(1 + 0j), corner))
        run = _track(landmarker, (with_noise(frame, rng) for frame in frames), 10)
        return run[2][0].id == run[-1][0].id if run[2] and run[-1] else np.nan

    def views(folder: str, pattern: str, scale: float) -> list[Array]:
        pictures = map(read_picture, sorted((data / folder).glob(pattern)))
        return [cv2.resize(it, None, None, scale, scale, cv2.INTER_AREA) for it in pictures]

    photos = [case.image for case in cases(samples[::14], 10)]
    pairs = {"300-W, the same photo": (photos, photos)}
    for name, view in ("smiling", 2), ("turned 30°", 3), ("lit from the side", 5):
        pairs[f"IMM, in grey, then {name}"] = (
            views("imm", "*-1?.jpg", 1 / 8),
            views("imm", f"*-{view}?.jpg", 1 / 8),
        )
    rows = []
    for name, (before, after) in pairs.items():
        same = np.nanmean([*map(keeps_id, before, after)])
        other = np.nanmean([*map(keeps_id, before, after[1:] + after[:1])])
        rows.append([name, f"{same:.0%}", f"{1 - other:.0%}"])
    print_table(["faces", "the same person keeps the id", "another gets a new one"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights")
    data, landmarker = data_folder(), Landmarker(weights=parser.parse_args().weights)
    samples = read_dataset(data / "300w/test")
    rooms = [read_picture(path) for path in sorted(data.glob("rooms/test/*.jpg"))[:_FILMS]]
    smoothing(landmarker, data, samples, rooms)
    signers(landmarker, data)
    frame_rates(landmarker, data)
    returns(landmarker, data, samples, rooms[0])


if __name__ == "__main__":
    main()
