"""Active learning: pick the frames of a video that are most worth a person's time.

Each frame is described by its aligned patch. Greedy facility location then picks those that best
stand for frames which are unlike the labelled ones, weighted by how unsure the model is of them.
"""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from edge_shape.datasets.matching import point_order
from edge_shape.datasets.parallel import Progress, no_progress
from edge_shape.datasets.sample import Sample, with_images
from edge_shape.errors import InputError
from edge_shape.runtime.face import Face
from edge_shape.runtime.frame import Frame
from edge_shape.runtime.geometry import Array, fit_similarity
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.runtime.patches import cut_patch
from edge_shape.runtime.picture import Picture
from edge_shape.runtime.tracking.tracker import Tracker
from edge_shape.shapes.measures import shape_size
from edge_shape.sources.video import Video

_log = logging.getLogger(__name__)

Item = TypeVar("Item")

_SIDE, _EXTENT = 16, 1.5
"""The patch that describes a frame, in pixels and in shape sizes."""
_MOST_CANDIDATES = 2000
_MOST_LABELLED = 1000
_SHORT_LOSS_SECONDS = 2.0
"""An object that is back this soon was probably there all along."""
_SHARE_FOR_LOSSES = 0.25
_UNLIKE_ANY = 2.0
"""The distance between descriptors that have nothing in common."""


class CandidateFrame(NamedTuple):
    frame: int
    faces: list[Face]
    descriptor: Array
    uncertainty: float


class Picks(NamedTuple):
    faces: dict[int, list[Face]]
    """The model's draft for each picked frame, by its number. It is empty where all was lost."""
    faults: list[str]
    """What stopped the video from being read to its end."""


class FramePicker:
    def __init__(self, landmarker: Landmarker, labelled: Sequence[Sample] = ()) -> None:
        self._landmarker = landmarker
        reference = np.array(landmarker.info.reference_shape)
        centre = (reference.min(0) + reference.max(0)) / 2
        self._reference = (reference - centre) / shape_size(reference)
        usable = [sample for sample in labelled if shape_size(sample.points) > 0]
        self._known = [
            self._describe(image, self._in_model_order(sample))
            for sample, image in with_images(usable[:: len(usable) // _MOST_LABELLED + 1])
        ]

    def candidate(self, index: int, image: Picture, faces: list[Face]) -> CandidateFrame:
        """A frame, for which its least sure face stands."""
        face = max(faces, key=_uncertainty)
        return CandidateFrame(index, faces, self._describe(image, face.points), _uncertainty(face))

    def pick(self, candidates: Sequence[CandidateFrame], count: int) -> list[CandidateFrame]:
        """Up to `count`, the most useful first. From then on they count as labelled."""
        if not candidates:
            return []
        descriptors = np.array([each.descriptor for each in candidates])
        weights = np.array([each.uncertainty for each in candidates], np.float32)
        between = _distances(descriptors, descriptors)
        known = np.reshape(self._known, (-1, descriptors.shape[1])).astype(np.float32)
        nearest = _distances(descriptors, known).min(1, initial=_UNLIKE_ANY)
        chosen: list[int] = []
        for _ in range(min(count, len(candidates))):
            gains = np.maximum(nearest - between, 0) @ weights
            gains[chosen] = -1
            chosen.append(int(gains.argmax()))
            nearest = np.minimum(nearest, between[chosen[-1]])
        self._known += list(descriptors[chosen])
        return [candidates[row] for row in chosen]

    def pick_with_losses(
        self, candidates: Sequence[CandidateFrame], lost: Sequence[int], count: int
    ) -> dict[int, list[Face]]:
        """Drafts by frame. The first of the frames where the object was lost get a share."""
        lost = lost[: max(int(_SHARE_FOR_LOSSES * count), count - len(candidates))]
        picked = self.pick(candidates, count - len(lost))
        return {frame: [] for frame in lost} | {each.frame: each.faces for each in picked}

    def from_video(
        self, path: Path, count: int, taken: Collection[int] = (), progress: Progress = no_progress
    ) -> Picks:
        """Follow a video as `run` does, and pick among the frames that are not `taken`."""
        tracker, shortlist = Tracker(self._landmarker, smooth=False), _Shortlist()
        faults, losses, length = list[str](), list[range](), 0
        last_seen: tuple[int, float] | None = None
        for frame in _sound_frames(path, faults, progress):
            length = frame.index + 1
            if not (faces := tracker.update(frame.image, frame.seconds)):
                continue
            if frame.index not in taken:
                shortlist.add(self.candidate(frame.index, frame.image, faces))
            if last_seen and frame.seconds - last_seen[1] < _SHORT_LOSS_SECONDS:
                losses += filter(None, [range(last_seen[0] + 1, frame.index)])
            last_seen = frame.index, frame.seconds
        if length and last_seen is None:
            _log.warning("%s: the model finds nothing in it, so frames are taken evenly", path)
            free = [index for index in range(length) if index not in taken]
            return Picks({index: [] for index in evenly(free, count)}, faults)
        middles = [loss[len(loss) // 2] for loss in sorted(losses, key=len, reverse=True)]
        lost = [index for index in middles if index not in taken]
        return Picks(self.pick_with_losses(shortlist.candidates, lost, count), faults)

    def _in_model_order(self, sample: Sample) -> Array:
        names, count = self._landmarker.info.names, len(self._reference)
        if len(sample.points) != count:
            raise InputError(
                f"{sample.origin}: it has {len(sample.points)} points, and the model has {count}"
            )
        return sample.points[point_order(sample.names, names)] if names else sample.points

    def _describe(self, image: Picture, points: Array) -> Array:
        """The patch, of length 1 with its mean taken out."""
        patch = cut_patch(image, fit_similarity(self._reference, points), 2 * _SIDE, _EXTENT)
        small = cv2.resize(patch, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        values = small.ravel().astype(np.float32)
        values -= values.mean()
        descriptor: Array = values / (np.linalg.norm(values) + 1)
        return descriptor


class _Shortlist:
    """The least sure candidate of each stretch. Stretches double, so that memory stays bounded."""

    def __init__(self) -> None:
        self.candidates: list[CandidateFrame] = []
        self._stretch, self._seen = 1, 0

    def add(self, candidate: CandidateFrame) -> None:
        if len(self.candidates) == _MOST_CANDIDATES and self._seen % self._stretch == 0:
            pairs = zip(self.candidates[::2], self.candidates[1::2], strict=True)
            self.candidates, self._stretch = list(map(_least_sure, pairs)), 2 * self._stretch
        rivals = [self.candidates.pop()] if self._seen % self._stretch else []
        self.candidates.append(_least_sure([*rivals, candidate]))
        self._seen += 1


def _sound_frames(path: Path, faults: list[str], progress: Progress) -> Iterator[Frame]:
    try:
        with Video(path) as video:
            for frame in video:
                progress("Following", frame.index, max(video.frame_count or 0, frame.index + 1))
                yield frame
    except InputError as error:
        faults.append(str(error))


def _least_sure(candidates: Iterable[CandidateFrame]) -> CandidateFrame:
    return max(candidates, key=lambda each: each.uncertainty)


def _uncertainty(face: Face) -> float:
    """The expected error in shape sizes, up to doubled where the object itself is in doubt."""
    return float(face.errors.mean() / max(shape_size(face.points).item(), 1) * (2 - face.score))


def _distances(rows: Array, columns: Array) -> Array:
    """Squared, between descriptors of length 1."""
    distances: Array = np.maximum(2 - 2 * rows @ columns.T, 0)
    return distances


def evenly(items: Sequence[Item], count: int) -> list[Item]:
    count = min(count, len(items))
    return [items[(2 * step + 1) * len(items) // (2 * count)] for step in range(count)]
