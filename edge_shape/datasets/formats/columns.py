"""Work out from its header what each column of a CSV of landmarks or boxes holds."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from edge_shape.datasets import parsing
from edge_shape.datasets.label import NotLabelsError
from edge_shape.datasets.picture_search import is_picture_name
from edge_shape.datasets.spreadsheet import Row, from_text, plain_heading
from edge_shape.errors import InputError
from edge_shape.runtime.face import Box

_ROLES = {
    "picture": (
        r"(image|img|picture|photo|file)_?(name|file|filename|path)?|path",
        r"(image|img|picture|photo|file)_?id",
        r"name",
    ),
    "source": (r"source", r"(video|clip|movie)_?(name|file|path)?"),
    "id": (r"id",),
    "person": (
        r"(person|subject|individual|identity|participant|patient|animal)_?(id|name)?",
        r"group_?(id|name)?",
    ),
    "video": (r"(video|clip|movie)_?(name|file|path|id)?",),
    "frame": (r"frame_?(id|idx|index|number|num|no)?",),
    "shape": (r"(face|object|instance|shape)_?(id|index|number)?",),
    "point": (r"(point|landmark|keypoint|lm)_?(id|index|number|name)?",),
}
"""For each role, the headings that may fill it, the likeliest first."""

_PART = r"(?P<part>x|y|v(?:is(?:ible|ibility)?)?)"
_COORDINATES = [
    re.compile(r"(?P<before>.+_)(?P<part>x|y)(?P<after>)"),
    re.compile(rf"(?P<before>){_PART}(?P<after>\d*|_.+|min|max)"),
    re.compile(rf"(?P<before>.+_|.*\d|min|max|b?box){_PART}(?P<after>)"),
    re.compile(r"(?P<before>.+_|b?box)(?P<part>x|y)(?P<after>_?(?:\d+|min|max))"),
]
_BOX_WORD = (
    r"b?box|bb|bounding_?box|(?:face|head)_?b?box|face_?rect|face|rect|roi|crop|det(?:ection)?"
)
_CORNERS = [("min", "max"), ("1", "2"), ("0", "1"), ("tl", "br"), ("top_left", "bottom_right")]
_CORNERS += [("topleft", "bottomright"), ("start", "end")]
_NOT_A_POINT = re.compile(rf"(b?box|bounding_?box).*|{_BOX_WORD}|min|max|offset|scale")

BoxForm = Literal["size", "centre", "corners"]
"""A corner and a size, a centre and a size, or two corners."""


class PointColumns(NamedTuple):
    x: int
    y: int
    visible: int | None = None


class BoxColumns(NamedTuple):
    indices: tuple[int, int, int, int]
    form: BoxForm
    may_be_points: bool = False
    """Whether the headings, such as `x1,y1,x2,y2`, would suit landmarks as well."""

    def read(self, row: Row) -> Box | None:
        cells = [row[index] for index in self.indices]
        if all(map(parsing.is_missing, cells)):
            return None
        x, y, a, b = map(parsing.number, cells)
        if x == y == a == b <= 0:
            return None
        if self.form == "corners":
            return min(x, a), min(y, b), abs(a - x), abs(b - y)
        return (x - a / 2, y - b / 2, a, b) if self.form == "centre" else (x, y, a, b)


@dataclass(frozen=True)
class Columns:
    count: int
    roles: dict[str, int]
    points: list[PointColumns]
    names: tuple[str, ...] | None = None
    box: BoxColumns | None = None
    unread: list[str] = field(default_factory=list)
    has_header: bool = True

    def cell(self, row: Row, role: str) -> str:
        return from_text(row[self.roles[role]]) if role in self.roles else ""


Points = dict[str, dict[str, int]]
"""For each point's name, the columns of its `x`, its `y` and its `v`isibility."""


def find_columns(cells: Row, *, doubtful_box: bool = True) -> Columns | None:
    """The columns, if this row is a header of landmarks or the first row of a file with none."""
    if len(cells) >= 5 and is_picture_name(cells[0]):
        if len(cells) % 2 == 0:
            raise NotLabelsError("no header: add one like image,x1,y1,x2,y2")
        pairs = [PointColumns(x, x + 1) for x in range(1, len(cells), 2)]
        return Columns(len(cells), {"picture": 0}, pairs, has_header=False)
    roles = find_roles(cells)
    points = _points(cells, roles)
    if not any({"x", "y"} <= parts.keys() for parts in points.values()):
        return None
    box = _box(cells, {} if "point" in roles and "" in points else points)
    if box and box.may_be_points:
        has_others = any(not {*parts.values()} & {*box.indices} for parts in points.values())
        box = box if has_others and doubtful_box else None
    taken = set(box.indices if box else ())
    points = {
        name: parts
        for name, parts in points.items()
        if not taken & set(parts.values()) and not _NOT_A_POINT.fullmatch(name)
        # Beside other points, a bare x and y is the place of the whole.
        if name or not any(other and not _NOT_A_POINT.fullmatch(other) for other in points)
    }
    if not points:
        raise NotLabelsError("no landmark columns: it holds boxes")
    for parts in points.values():
        if ("x" in parts) != ("y" in parts):
            raise InputError(f"a column lacks its x or y: {cells[min(parts.values())]}")
    taken |= {index for parts in points.values() for index in parts.values()}
    if "picture" not in roles and 0 in {*taken, *roles.values()}:
        raise InputError("no column names the picture: add one with the heading image")
    roles.setdefault("picture", 0)
    taken |= set(roles.values())
    unread = [cell for at, cell in enumerate(cells) if cell and at not in taken]
    # Numbered points go by their numbers, and named ones stay in the header's order.
    order = sorted(points, key=parsing.natural_order) if parsing.are_numbered(points) else points
    found = [PointColumns(points[n]["x"], points[n]["y"], points[n].get("v")) for n in order]
    names = tuple(_as_written(cells[points[name]["x"]], name) for name in order)
    return Columns(len(cells), roles, found, names if all(names) else None, box, unread)


def find_box_columns(cells: Row) -> Columns | None:
    """The columns, if this row is a header with a box."""
    roles = find_roles(cells, needs_name=True)
    box = _box(cells, _points(cells, roles))
    return box and Columns(len(cells), roles, [], box=box)


def find_roles(cells: Row, *, needs_name: bool = False) -> dict[str, int]:
    names, roles = list(map(plain_heading, cells)), {}
    for role, patterns in _ROLES.items():
        fits = (
            at for each in patterns for at, name in enumerate(names) if re.fullmatch(each, name)
        )
        if (index := next(fits, None)) is not None:
            roles[role] = index
    # Elsewhere, `source` may say where a photo came from, and beside a frame `id` is a track's.
    source, number = roles.pop("source", None), roles.pop("id", None)
    is_file = source == 0 or (source is not None and ("frame" in roles or needs_name))
    if (name := source if is_file else number) is not None:
        roles.setdefault("picture", name)
    return roles


def _points(cells: Row, roles: dict[str, int]) -> Points:
    points: Points = defaultdict(dict)
    for index, heading in enumerate(map(plain_heading, cells)):
        match = next(filter(None, (form.fullmatch(heading) for form in _COORDINATES)), None)
        if match and index not in roles.values():
            name = f"{match['before'].strip('_')}_{match['after'].strip('_')}".strip("_")
            if points[name].setdefault(match["part"][0], index) != index:
                raise InputError(f"two columns have one heading: {heading}")
    return {name: parts for name, parts in points.items() if parts.keys() != {"v"}}


def _as_written(heading: str, name: str) -> str:
    """`Left ear` from `Left ear X (px)`, if the plain name is still to be seen in the heading."""
    match = re.search(r"[\W_]+".join(map(re.escape, name.split("_"))), heading, re.IGNORECASE)
    whole = re.fullmatch(r"(.+?)[\s_.-][xX]", from_text(heading))
    return whole[1].strip() if whole else match[0] if match else name


def _box(cells: Row, points: Points) -> BoxColumns | None:
    """The box, whose columns may be named after it (`bbox_w`, `face_x`), or else be bare."""
    at = {name: index for index, name in reversed(list(enumerate(map(plain_heading, cells))))}
    places = {name: (xy["x"], xy["y"]) for name, xy in points.items() if {"x", "y"} <= xy.keys()}
    words = [match[1] for name in at if (match := re.match(rf"({_BOX_WORD})_?", name))]
    # Whatever has a width and a height is no landmark.
    words += [name for name in places if name and _pair(at, name, "w h", "width height")]
    for word in dict.fromkeys([*words, ""]):
        prefix = f"{word}_" if word else ""
        origin = places.get(word) or _pair(at, word, "left top")
        if far := origin and _pair(at, word, "right bottom"):
            return BoxColumns((*origin, *far), "corners")
        own_size = _pair(at, word, "w h", "width height")
        for first, second in [] if origin and own_size else _CORNERS:
            pair = {prefix + first, prefix + second}
            if pair <= places.keys() and _siblings(prefix + first, places) == pair:
                corners = (*places[prefix + first], *places[prefix + second])
                return BoxColumns(corners, "corners", not word and first != "min")
        size = own_size or _pair(at, "", "w h", "width height")
        lone = (prefix + first for first in ("min", "0", "1"))
        origin = origin or next((places[n] for n in lone if _siblings(n, places) == {n}), None)
        if size and origin:
            form: BoxForm = "centre" if word.startswith("cent") else "size"
            may_be_points = not re.fullmatch(f"{_BOX_WORD}|", word)
            return BoxColumns((*origin, *size), form, may_be_points)
        middle = places.get(f"{prefix}center") or places.get(f"{prefix}centre")
        # Beside other points, a bare `center` is a landmark and the size is the picture's.
        middle = middle if word or len(places) == 1 else None
        if size and (middle := middle or _pair(at, word, "cx cy", "xc yc")):
            return BoxColumns((*middle, *size), "centre")
    # Named after anything else, as in `head_x1`, two corners may as well be two landmarks.
    for match in filter(None, (re.fullmatch(r"(.+_)x_?(1|min)", name) for name in at)):
        first, second = match[1] + match[2], match[1] + dict(_CORNERS)[match[2]]
        if _siblings(first, places) == {first, second}:
            return BoxColumns((*places[first], *places[second]), "corners", True)
    return None


def _pair(at: dict[str, int], word: str, *choices: str) -> tuple[int, int] | None:
    """The columns of the first choice of two headings that both follow this word."""
    for first, second in map(str.split, choices):
        for prefix in f"{word}_" if word else "", word:
            if prefix + first in at and prefix + second in at:
                return at[prefix + first], at[prefix + second]
    return None


def _siblings(name: str, places: dict[str, tuple[int, int]]) -> set[str]:
    """The points that are numbered like this one, or else are corners of the same thing."""
    corner = r"\d+$|(min|max|start|end|[tb][lr]|(top|bottom)_?(left|right))$"
    stem, is_numbered = re.sub(corner, "", name), name[-1].isdigit()
    return {
        other
        for other in places
        if other != stem == re.sub(corner, "", other) and other[-1].isdigit() == is_numbered
    }
