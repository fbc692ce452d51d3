"""Which samples are trained on, and which are set aside to measure the result."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from edge_shape.datasets.sample import Sample, rows_by_picture
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array
from edge_shape.shapes.measures import mean_point_error, shape_size

_log = logging.getLogger(__name__)
LEAST_SAMPLES = 5
MOST_POINTS = 1000
_LEAST_GROUPS = 3
_MOST_SET_ASIDE = 500
_STRETCHES = 10
"""A set's video frames are cut into about this many."""
_VIDEO_STEP = 0.5
"""Labels are a video's if each is this much nearer to the next than to one far down the list."""


def usable(samples: Sequence[Sample]) -> list[Sample]:
    """The samples whose points show a position, a size and an angle. The others are named."""
    count = len(samples[0].points)
    if not 2 <= count <= MOST_POINTS:
        raise InputError(
            f"training takes 2 to {MOST_POINTS} points a shape, and these have {count}"
        )
    kept = []
    for sample in samples:
        if shape_size(sample.points) > 0:
            kept.append(sample)
        else:
            name = sample.origin or sample.picture
            _log.warning("%s is left out: it has fewer than two different points", name)
    if len(kept) < LEAST_SAMPLES:
        raise InputError(
            f"training needs at least {LEAST_SAMPLES} shapes, and there are {len(kept)}"
        )
    if unlabelled := _never_labelled(kept):
        raise InputError(
            f"no shape has point {unlabelled[0]} (counting from 0): label or remove it"
        )
    return kept


def group_numbers(samples: Sequence[Sample]) -> Array:
    """Each sample's person, or its stretch of a video; with too few of those, its picture.

    No group is split between training and testing, as its members are near copies.
    """
    stretches = _stretches(samples)
    groups = [str(stretches.get(sample.picture, sample.group)) for sample in samples]
    for names in (groups, [str(sample.picture) for sample in samples]):
        if len(set(names)) >= _LEAST_GROUPS:
            return np.unique(names, return_inverse=True)[1]
    return np.arange(len(samples))


def set_aside(
    samples: Sequence[Sample], share: float, seed: int = 0
) -> tuple[list[Sample], list[Sample]]:
    """Those to train on, and about `share` of the groups. A tiny set is kept whole.

    A video gives up its last stretches first, since a model is used on later frames.
    """
    groups, stretches = group_numbers(samples), _stretches(samples)
    from_end = np.zeros(groups.max() + 1)
    from_end[groups] = [stretches.get(sample.picture, ("", 0))[1] for sample in samples]
    order = np.random.default_rng(seed).permutation(len(from_end))
    order = order[np.argsort(from_end[order], kind="stable")]
    count = min(max(round(share * len(order)), share > 0), max(0, len(order) - _LEAST_GROUPS))
    enough = np.searchsorted(np.bincount(groups)[order].cumsum(), _MOST_SET_ASIDE) + 1
    is_aside = np.isin(groups, order[: min(count, enough)])
    kept = list(compress(samples, ~is_aside))
    if len(kept) < LEAST_SAMPLES or _never_labelled(kept):
        return list(samples), []
    return kept, list(compress(samples, is_aside))


def has_frames(samples: Sequence[Sample]) -> bool:
    """Whether any of the pictures are a video's."""
    return bool(_stretches(samples))


def _stretches(samples: Sequence[Sample]) -> dict[Path, tuple[str, int]]:
    """For each picture that is a video's frame: the video, and its stretch counted from the end."""
    # The first of each, as synthetic views follow their source and have other coordinates.
    pictures = [samples[rows[0]] for rows in rows_by_picture(samples)]
    videos = defaultdict(list)
    for sample in sorted(pictures, key=lambda sample: sample.frame or 0):
        if sample.video is not None:
            videos[sample.video].append(sample.picture)
    if not videos and _are_frames(pictures):
        videos[""] = [sample.picture for sample in pictures]
    total, stretches = sum(map(len, videos.values())), {}
    for video, frames in videos.items():
        count = max(1, round(_STRETCHES * len(frames) / total))
        for place, picture in enumerate(reversed(frames)):
            stretches[picture] = video, place * count // len(frames)
    return stretches


def _are_frames(pictures: Sequence[Sample]) -> bool:
    """Whether pictures with no word of people or of a video follow one another like frames."""
    if _LEAST_GROUPS <= len({sample.group for sample in pictures}) < len(pictures):
        return False
    shapes = np.array([sample.points for sample in pictures])
    near, far = (
        mean_point_error(shapes, np.roll(shapes, step, axis=0))
        for step in (1, round(0.38 * len(shapes)))
    )
    both = np.isfinite(near + far)
    return bool(both.any() and np.median(near[both]) < _VIDEO_STEP * np.median(far[both]))


def _never_labelled(samples: Sequence[Sample]) -> list[int]:
    missing = np.isnan([sample.points[:, 0] for sample in samples])
    return np.flatnonzero(missing.all(0)).tolist()
