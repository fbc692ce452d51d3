"""Text, numbers, XML and JSON, with faults worded for the person who has to mend them."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, indent, tostring

import numpy as np

from edge_shape.datasets.label import Axes, Size
from edge_shape.errors import InputError
from edge_shape.runtime.face import Box
from edge_shape.runtime.geometry import Array

_MOST_POINTS = 2000
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "-", "?", "."}
_MISSING_CODES = (-1, -9, -99, -999, -9999, -99999, 9999, 99999)
"""A point with one of these for both x and y is missing."""
_DIRECTION = re.compile(r"\by (?:counts )?(up|down)\b", re.IGNORECASE)
_GROUPED = re.compile(r"-?\d{1,3}(?:([,.])\d{3}(?!\1)[,.]\d+| \d{3}(?:[,.]\d+)?)")
"""Thousands that cannot be taken for decimals: 1,234.5, 1.234,5 and 1 234."""


def folded(text: str) -> str:
    """The same for any letter case, and for any way of storing an accent or a space."""
    return unicodedata.normalize("NFKC", text).casefold()


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text: save it again as UTF-8") from None


def filled_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are neither blank nor comments, stripped, with their numbers."""
    lines = enumerate(map(str.strip, read_text(path).splitlines()), 1)
    return [(row, line) for row, line in lines if line and not line.startswith("#")]


def parse_xml(data: bytes) -> Element:
    from defusedxml import DefusedXmlException, ElementTree  # Not in the base install.

    try:
        root: Element = ElementTree.fromstring(data)
    except DefusedXmlException:
        raise InputError("declares XML entities, which are never expanded: remove them") from None
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"not valid XML: {error}") from None
    return root


def xml_text(root: Element) -> str:
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error}") from None
    except RecursionError:
        raise InputError("not valid JSON: it is nested too deeply") from None
    except ValueError:
        raise InputError("not valid JSON: a number has thousands of digits") from None


@contextmanager
def laid_out_as(name: str) -> Iterator[None]:
    """Word the errors of walking a document that lacks the layout of its format."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"not laid out as {name}: {error} is missing") from None
    except (TypeError, ValueError, AttributeError, IndexError) as error:
        raise InputError(f"not laid out as {name}: {error}") from None


def is_missing(value: object) -> bool:
    """Whether this is how a spreadsheet, R, pandas or JSON says that there is no value."""
    return str(value).strip().lower() in _MISSING


def number(value: object) -> float:
    """A finite number, written with a decimal point or a decimal comma."""
    text = folded(str(value))
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1] or " ", "")
    try:
        parsed = float(text.replace(",", "."))
    except ValueError:
        parsed = math.nan
    if not math.isfinite(parsed):
        raise InputError(f"not a number: {str(value)[:40]!r}")
    return parsed


def whole_number(value: object) -> int:
    parsed = number(value)
    if not parsed.is_integer() or abs(parsed) > 1e15:
        raise InputError(f"not a whole number: {str(value)[:40]!r}")
    return int(parsed)


def split_point(line: str) -> list[str]:
    """The x and y in `1.5 2`, `1,5 2`, `1.5, 2`, `1.5,2` or `1,5;2`."""
    cells = line.replace(";", " ").replace(", ", " ").split()
    cells = cells[0].split(",") if len(cells) == 1 else cells
    if len(cells) != 2:
        raise InputError(f"not an x and a y: {line[:40]!r}")
    return cells


def as_points(pairs: Sequence[Sequence[object]]) -> Array:
    """Points (n, 2) from numbers or their text. Those marked missing become NaN."""
    check_count(None, len(pairs))
    try:
        points = np.array(pairs, float).reshape(len(pairs), 2)
        plain = np.isfinite(points).all()
    except (ValueError, TypeError, OverflowError):
        plain = False
    if not plain:
        points = np.array([_point(pair, index) for index, pair in enumerate(pairs)])
    for index in np.flatnonzero(points[:, 0] == points[:, 1]):
        if points[index, 0] in _MISSING_CODES:
            points[index] = np.nan
    return points


def _point(pair: Sequence[object], index: int) -> list[float]:
    if len(pair) != 2:
        raise InputError(f"not an x and a y: point {index} has {len(pair)} numbers")
    if all(map(is_missing, pair)):
        return [math.nan, math.nan]
    try:
        return [number(value) for value in pair]
    except InputError as error:
        raise InputError(f"{error} in point {index}, counting from 0") from None


def check_count(declared: int | None, found: int) -> None:
    if found > _MOST_POINTS:
        raise InputError(f"too many points: {found}, and the limit is {_MOST_POINTS}")
    if declared not in (None, found):
        raise InputError(f"wrong count: it declares {declared} points and holds {found}")


def as_box(x: object, y: object, width: object, height: object, *, origin: float = -0.5) -> Box:
    """Most formats measure a box from the picture's corner, which for us is at -0.5."""
    box = number(x) + origin, number(y) + origin, number(width), number(height)
    if min(box[2:]) <= 0:
        raise InputError(f"empty box: it is {box[2]:g} wide and {box[3]:g} high")
    return box


def box_between(
    left: object, top: object, right: object, bottom: object, *, origin: float = -0.5
) -> Box:
    """The box with these opposite corners, whichever way it was drawn."""
    (x, far_x), (y, far_y) = (sorted(map(number, ends)) for ends in [(left, right), (top, bottom)])
    return as_box(x, y, far_x - x, far_y - y, origin=origin)


def stated_axes(title: str) -> Axes | None:
    """Which way y counts, if a title says `y up` or `y down`."""
    stated = _DIRECTION.search(title)
    return None if not stated else "y up" if stated[1].lower() == "up" else "pixels"


def are_numbered(names: Iterable[str]) -> bool:
    """Whether names differ only by a number, as `p1` and `p2` do."""
    return len({re.sub(r"\d+", "", name) for name in names}) == 1


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts `p2` before `p10`."""
    parts = re.split(r"(\d{1,18})", name)
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in parts]


def stated_size(picture: Mapping[str, object]) -> Size | None:
    """The width and height among a picture's attributes. Some tools leave them out or write 0."""
    width, height = (whole_number(picture.get(side) or 0) for side in ("width", "height"))
    return (width, height) if width and height else None
