"""Bring labels from many files to one scheme: points are matched by name, or else by order."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from edge_shape.datasets.findings import Findings
from edge_shape.datasets.label import Label
from edge_shape.datasets.parsing import are_numbered, check_count, folded, natural_order
from edge_shape.errors import InputError

_RARE = 0.2
"""Where labels omit missing points, a name in fewer of them than this may be a slip."""

Names = tuple[str, ...]


def match_points(labels: list[Label], findings: Findings) -> dict[Label, Label]:
    """What each label becomes in the common scheme. Those that do not fit it are faults."""
    numbered, named = list[Label](), list[Label]()
    for label in labels:
        if label.names and not _are_numbers(label.names):
            named.append(label)
        elif label.omits_missing:
            numbered.append(label)
    by_number = _by_name(numbered, findings)
    by_name = _by_name(named, findings)
    names = next((label.names for label in by_name.values() if label), None)
    matched = by_number | by_name
    fitting = {label: each for label in labels if (each := matched.get(label, label))}

    counts = Counter(len(label.points) for label in fitting.values())
    usual = max(counts, key=counts.__getitem__, default=0)
    names = names if names and len(names) == usual else None
    kept = {}
    for written, label in fitting.items():
        if len(label.points) != usual:
            cause = f"mixed point counts: {len(label.points)} here, and {usual} in most labels"
            findings.fault(label.where, cause)
        else:
            kept[written] = label if label.names == names else replace(label, names=names)
    if names and (unnamed := next((label for label in kept if label not in by_name), None)):
        findings.note(unnamed.where, f"points with no names taken in order: {_listed(names)}")
    return kept


def point_order(names: Sequence[str] | None, wanted: Sequence[str]) -> list[int]:
    """Where each of a model's points stands among as many `names`: by name, or else by order."""
    keys, in_order = _keys(tuple(wanted)), list(range(len(wanted)))
    places = {key: at for at, key in enumerate(_keys(tuple(names or ())))}
    lacking = [name for name, key in zip(wanted, keys, strict=True) if key not in places]
    # Another scheme may share a few names by chance, or count from 1 where this counts from 0.
    is_other_scheme = 2 * len(lacking) > len(keys) or (lacking and are_numbered(keys))
    if is_other_scheme or len(set(keys)) < len(keys):
        return in_order
    order = [places.get(key, at) for at, key in enumerate(keys)]
    if lacking and order != in_order:
        raise InputError(
            f"the points are in another order than the model's, and none is {_listed(lacking)}"
        )
    return order


def _by_name(labels: list[Label], findings: Findings) -> dict[Label, Label | None]:
    """Each label with the points of them all, NaN where it has none, or None if it is faulty."""
    if not labels:
        return {}
    uses = Counter(label.names or () for label in labels)
    spellings: dict[str, str] = {}
    for names in sorted(uses, key=len, reverse=True):
        for key, name in zip(_keys(names), names, strict=True):
            spellings.setdefault(key, name)
    matched: dict[Label, Label | None] = dict.fromkeys(labels)
    try:
        check_count(None, len(spellings))
    except InputError as error:
        findings.fault(labels[0].where, str(error))
        return matched
    rivals = _rivals(uses, labels, list(spellings))
    keys = [key for key in spellings if key not in rivals]
    if labels[0].omits_missing and are_numbered(keys):
        keys.sort(key=natural_order)
    scheme, places = tuple(map(spellings.__getitem__, keys)), {k: at for at, k in enumerate(keys)}
    for label in labels:
        own = _keys(label.names or ())
        if len(set(own)) < len(own):
            twice = spellings[Counter(own).most_common(1)[0][0]]
            findings.fault(label.where, f"two points have one name: {twice}")
        elif strays := [key for key in own if key in rivals]:
            here, there = spellings[strays[0]], spellings[rivals[strays[0]]]
            findings.fault(
                label.where, f"points named differently: {here} here, and {there} in other labels"
            )
        elif label.names == scheme:
            matched[label] = label
        else:
            points = np.full((len(keys), 2), np.nan)
            points[[places[key] for key in own]] = label.points
            matched[label] = replace(label, points=points, names=scheme)
    partial = (each for each in labels if matched[each] and len(each.points) < len(keys))
    if short := next((label for label in partial if not label.omits_missing), None):
        lacking = [spellings[key] for key in keys if key not in _keys(short.names or ())]
        findings.note(short.where, f"points that it lacks read as missing: {_listed(lacking)}")
    return matched


def _rivals(uses: Counter[Names], labels: list[Label], keys: list[str]) -> dict[str, str]:
    """Names that seem to stand for a commoner one, as `nose` for `snout`: no label has both."""
    places = {key: at for at, key in enumerate(keys)}
    has = np.zeros((len(uses), len(keys)), np.float32)
    for row, names in enumerate(uses):
        has[row, [places[key] for key in _keys(names)]] = 1
    counts = np.array(list(uses.values())) @ has
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    is_rival = (has.T @ has == 0) & (ranks[:, None] > ranks)
    if all(label.omits_missing for label in labels):
        # A left ear and a right one may never show together.
        is_rival[counts > max(1, _RARE * len(labels))] = False
    return {key: keys[row.argmax()] for key, row in zip(keys, is_rival, strict=True) if row.any()}


@lru_cache(maxsize=64)
def _keys(names: Names) -> Names:
    """`Left ear`, `left_ear` and `LeftEar` are one name, but `1_1` and `11` are two."""
    return tuple(re.sub(r"(?<!\d)[\s_-]+|[\s_-]+(?!\d)", "", folded(name)) for name in names)


def _are_numbers(names: Names) -> bool:
    return all(map(str.isdecimal, names))


def _listed(names: Names | list[str]) -> str:
    return ", ".join(names[:6]) + (" and more" if names[6:] else "")
