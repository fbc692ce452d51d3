"""Decide which face belongs to which track."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from edge_shape.runtime.roi import Roi, centres_and_axes, nms_with_parts
from edge_shape.runtime.tracking.appearance import Appearance
from edge_shape.runtime.tracking.settings import TrackerSettings
from edge_shape.runtime.tracking.track import Track

_NEIGHBOURS, _SAME_PLACE = 1.1, 0.5
"""In sides."""
_CANDIDATES = 4
_SWAP_SECONDS = 0.35
"""One person cannot take another's place much faster than this."""
_CONTINUITY_BONUS = 4.0
"""How many times the usual appearance distance is added for a face that plainly carries on."""
_AFTER_CUT = 0.7
"""The share of that distance allowed across a cut, and only to a face that carries on."""
_CONTESTED = 3
_APPEARANCE_COST, _TENTATIVE_COST = 2.5, 10.0
_LARGEST_GROWTH = 2


def match(
    tracks: Sequence[Track],
    rois: Sequence[Roi],
    appearances: Sequence[Appearance],
    seconds: float,
    settings: TrackerSettings,
) -> dict[int, Track]:
    """Each face's track, by the face's index: greedy assignment on motion and appearance."""
    centres = np.array([track.predicted(seconds).centre for track in tracks])
    costs = [
        (_cost(tracks[near], roi, appearance, seconds, settings), index, near)
        for index, (roi, appearance) in enumerate(zip(rois, appearances, strict=True))
        for near in np.argsort(np.abs(centres - roi.centre))[:_CANDIDATES].tolist()
    ]
    matches: dict[int, Track] = {}
    taken = set()
    for cost, index, near in sorted(costs):
        if cost < math.inf and index not in matches and near not in taken:
            matches[index] = tracks[near]
            taken.add(near)
    return matches


def is_contested(
    tracks: Iterable[Track],
    roi: Roi,
    appearance: Appearance,
    seconds: float,
    settings: TrackerSettings,
) -> bool:
    """Whether a face that matches no lost track could still be one's, coming out of cover."""
    return any(
        track.id
        and not track.is_before_cut
        and track.gap_to(roi, seconds) < settings.gate
        and track.appearance_distance(appearance) < _CONTESTED * settings.max_appearance_distance
        for track in tracks
    )


def _cost(
    track: Track, roi: Roi, appearance: Appearance, seconds: float, settings: TrackerSettings
) -> float:
    """Infinite outside the gates."""
    unseen, gap = seconds - track.seen_at, track.gap_to(roi, seconds)
    travel = settings.max_speed * min(unseen, _SWAP_SECONDS)
    growth = abs(roi.x_axis / track.roi.x_axis)
    if gap > settings.gate + travel or max(growth, 1 / growth) > _LARGEST_GROWTH:
        return math.inf
    continuity = math.exp(-((unseen / _SWAP_SECONDS) ** 2) - (gap / (_SAME_PLACE + travel)) ** 2)
    allowance = 1 + _CONTINUITY_BONUS * continuity
    if track.is_before_cut:
        allowance = _AFTER_CUT * min(3 * continuity, 1)
    distance = track.appearance_distance(appearance)
    if distance > allowance * settings.max_appearance_distance:
        return math.inf
    return gap / (1 + travel / 2) + _APPEARANCE_COST * distance + _TENTATIVE_COST * (not track.id)


def have_neighbours(rois: Sequence[Roi]) -> list[bool]:
    """Whether each is so near another that their tracks could swap or merge."""
    if len(rois) < 2:
        return [False] * len(rois)
    centres, x_axes = centres_and_axes(rois)
    reaches = _NEIGHBOURS * np.abs(x_axes)
    is_near = np.abs(centres[:, None] - centres) < np.maximum(reaches[:, None], reaches)
    crowded: list[bool] = (np.add.reduce(is_near, 1) > 1).tolist()
    return crowded


def apart_from(taken: Sequence[Roi], rois: Sequence[Roi], scores: Sequence[float]) -> list[int]:
    """NMS of some ROIs, with scores of at most 1, in which those that are taken always win."""
    kept = nms_with_parts([*taken, *rois], [2] * len(taken) + list(scores))
    return [index - len(taken) for index in kept if index >= len(taken)]
