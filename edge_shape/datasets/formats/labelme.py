"""LabelMe's JSON, one for each picture: named `point` shapes, and a `rectangle` for the box.

The top-left pixel is (0, 0), as in LabelMe's own converters.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_shape.datasets import parsing
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.label import Label
from edge_shape.errors import InputError
from edge_shape.runtime.face import Box
from edge_shape.runtime.geometry import Array


class _Mark(NamedTuple):
    name: str
    place: Array


def read(document: dict[str, Any], path: Path, findings: Findings) -> Iterator[Label]:
    groups: dict[object, list[_Mark]] = defaultdict(list)
    boxes, others = list[tuple[object, Box]](), Counter[str]()
    with parsing.laid_out_as("LabelMe"):
        for shape in document["shapes"]:
            kind = parsing.folded(shape.get("shape_type") or "polygon").strip()
            group = shape.get("group_id")
            if kind in ("point", "points"):
                name = str(shape["label"]).strip()
                groups[group] += [_Mark(name, xy) for xy in parsing.as_points(shape["points"])]
            elif kind == "rectangle":
                corners = parsing.as_points(shape["points"])  # Some forks store all four.
                boxes.append((group, parsing.box_between(*corners.min(0), *corners.max(0))))
            else:
                others[kind] += 1
        sides = {"width": document.get("imageWidth"), "height": document.get("imageHeight")}
        size, picture = parsing.stated_size(sides), document["imagePath"].strip()
        objects = _objects(groups, boxes)
    if others or (boxes and not groups):
        others["rectangle"] = 0 if groups else len(boxes)
        counts = ", ".join(f"{count} {kind}" for kind, count in others.items() if count)
        findings.note(path, f"other shapes left out: {counts}")
    for count, (marks, box) in enumerate(objects, 1):
        where = f"{path}, object {count}" if len(objects) > 1 else str(path)
        with findings.at(where):
            names = _names(marks)
            yield Label(
                where,
                # A renamed pair of files still holds the old name.
                (picture,) if path.stem in picture else (path.stem, picture),
                np.array([mark.place for mark in marks]),
                box=box,
                picture_size=size,
                names=names,
                omits_missing=bool(names),
            )


def _objects(
    groups: dict[object, list[_Mark]], boxes: list[tuple[object, Box]]
) -> list[tuple[list[_Mark], Box | None]]:
    """Points go together by their group, or else by the rectangle that they lie in."""
    own = {group: box for group, box in boxes if group is not None and group in groups}
    spare = [box for group, box in boxes if group not in own]
    loose = groups.pop(None, [])
    objects = [
        (marks, own.get(group) or _box_round(marks, spare)) for group, marks in groups.items()
    ]
    if len(spare) < 2 or len({mark.name for mark in loose}) == len(loose):
        objects.append((loose, _box_round(loose, spare)))
    else:
        by_box = defaultdict(list)
        for mark in loose:
            if len(round_it := _boxes_round([mark], spare)) != 1:
                raise InputError(f"unclear whose {mark.name} it is: give each object a Group ID")
            by_box[round_it[0]].append(mark)
        objects += [(marks, box) for box, marks in by_box.items()]
    return [(marks, box) for marks, box in objects if marks]


def _box_round(marks: list[_Mark], boxes: list[Box]) -> Box | None:
    """The smallest box that holds the points, to within a tenth of its size."""
    return min(_boxes_round(marks, boxes, 0.1), key=lambda box: box[2] * box[3], default=None)


def _boxes_round(marks: list[_Mark], boxes: list[Box], margin: float = 0) -> list[Box]:
    if not marks or not boxes:
        return []
    corners, sides = np.reshape(boxes, (-1, 2, 2)).transpose(1, 0, 2)
    places = np.array([mark.place for mark in marks])[:, None]
    is_outside = np.abs(places - corners - sides / 2) > sides * (0.5 + margin) + 1
    return [boxes[index] for index in np.flatnonzero(~is_outside.any((0, 2)))]


def _names(marks: list[_Mark]) -> tuple[str, ...] | None:
    """Points that all have one label go by the order in which they were marked."""
    parsing.check_count(None, len(marks))
    counts = Counter(mark.name for mark in marks)
    if len(counts) == len(marks):
        return tuple(counts)
    if len(counts) > 1:
        twice = counts.most_common(1)[0][0]
        raise InputError(f"a point comes twice: {twice}; give each object a Group ID")
    return None
