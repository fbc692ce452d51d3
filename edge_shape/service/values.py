"""Parsers of settings. Each takes an option's text or a TOML value, and raises ValueError with
what it expected."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from edge_shape.files import expand_home
from edge_shape.runtime.signals import FacingTarget
from edge_shape.runtime.weights import BUNDLED
from edge_shape.sources.urls import STREAM_SCHEMES, is_url

Value = TypeVar("Value")
Rectangle = tuple[float, float, float, float]
LARGEST_SIDE = 16384
_MOST_ZONES = _LONGEST_NAME = 64


def text(value: object) -> str:
    if type(value) not in (str, int) or value == "" or "\0" in str(value):
        raise ValueError("some text in quotes")
    return str(value)


def path(value: object) -> Path:
    return expand_home(text(value))


def weights(value: object) -> str | Path:
    """The name of a bundled set, or a folder."""
    return text(value).lower() if text(value).lower() in BUNDLED else path(value)


def flag(value: object) -> bool:
    if str(value).lower() not in ("true", "false"):
        raise ValueError("true or false")
    return str(value).lower() == "true"


def number(kind: type[int | float], least: float, most: float) -> Callable[[object], float]:
    def parse(value: object) -> float:
        found = _numbers(value)
        if len(found) != 1 or not least <= found[0] <= most or kind(found[0]) != found[0]:
            raise ValueError(f"a {'whole ' * (kind is int)}number from {least} to {most}")
        return kind(found[0])

    return parse


def strength(value: object) -> float:
    """A number, or a flag for 1 or 0."""
    with suppress(ValueError):
        return float(flag(value))
    try:
        return number(float, 0, 100)(value)
    except ValueError as error:
        raise ValueError(f"true or false, or {error}") from None


def one_of(*choices: Value) -> Callable[[object], Value]:
    def parse(value: object) -> Value:
        for choice in choices:
            if str(value).strip().lower() == str(choice):
                return choice
        raise ValueError(f"one of {', '.join(map(str, choices))}")

    return parse


def several(parse_one: Callable[[object], Value]) -> Callable[[object], tuple[Value, ...]]:
    """One value or a list of them. A list of numbers is one value."""

    def parse(value: object) -> tuple[Value, ...]:
        if isinstance(value, list) and all(isinstance(item, str | list) for item in value):
            return tuple(map(parse_one, value))
        return (parse_one(value),)

    return parse


def size(value: object) -> tuple[int, int | None]:
    sides = _numbers(value)
    if len(sides) not in (1, 2) or not all(
        16 <= it <= LARGEST_SIDE and it % 1 == 0 for it in sides
    ):
        raise ValueError(f"a width or WIDTHxHEIGHT from 16 to {LARGEST_SIDE}, such as 640x480")
    return int(sides[0]), int(sides[1]) if len(sides) == 2 else None


def rectangle(value: object) -> Rectangle:
    found = _numbers(value)
    if len(found) != 4 or min(found[2:]) < 1:
        raise ValueError("x,y,width,height in pixels, with a width and height of at least 1")
    return found[0], found[1], found[2], found[3]


def zones(value: object) -> dict[str, Rectangle]:
    """A table of rectangles, or texts of the form NAME=X,Y,W,H."""
    if isinstance(value, dict):
        pairs = list(value.items())
    else:
        items = value if isinstance(value, list) else [value]
        pairs = [str(item).rpartition("=")[::2] for item in items]
    names = [str(name).strip() for name, _ in pairs]
    if not all(0 < len(name) <= _LONGEST_NAME and name.isprintable() for name in names):
        raise ValueError(
            f"named, in up to {_LONGEST_NAME} characters: zones.door = [0, 0, 200, 400] "
            "in a config, or --zone door=0,0,200,400"
        )
    if len(set(names)) < len(names) or len(names) > _MOST_ZONES:
        raise ValueError(f"up to {_MOST_ZONES} rectangles with different names")
    found = {}
    for name, (_, place) in zip(names, pairs, strict=True):
        try:
            found[name] = rectangle(place)
        except ValueError as error:
            raise ValueError(f"{error}, which {name!r} is not") from None
    return found


def facing_target(value: object) -> FacingTarget:
    """A table of two ranges, or their four ends."""
    if isinstance(value, dict) and value.keys() == set(FacingTarget._fields):
        yaw, pitch = _numbers(value["yaw"]), _numbers(value["pitch"])
    else:
        yaw, pitch = _numbers(value)[:2], _numbers(value)[2:]
    if not all(len(it) == 2 and -90 <= it[0] <= it[1] - 1 <= 89 for it in (yaw, pitch)):
        raise ValueError(
            "two rising ranges of degrees within -90 to 90: { yaw = [-20, 20], pitch = [-45, -5] } "
            "in a config, or --facing-target -20,20,-45,-5"
        )
    return FacingTarget((yaw[0], yaw[1]), (pitch[0], pitch[1]))


def address(value: object) -> tuple[str, int]:
    found = re.fullmatch(r"(?:([\w.-]+|\[[\da-fA-F:]+\])(?::|$))??(\d*)", text(value))
    if not found or int(found[2] or 0) > 65535:
        raise ValueError("HOST, PORT or HOST:PORT, such as 127.0.0.1:8080")
    return (found[1] or "127.0.0.1").strip("[]"), int(found[2] or 8080)


def camera_id(value: object) -> str:
    if not re.fullmatch(r"(usb:)?\d{1,3}|/dev/.+", str(value)):
        raise ValueError("a number, usb:NUMBER or a device such as /dev/video0")
    return str(value)


def source(value: object) -> str:
    if not is_url(text(value)):
        return text(value)
    url = text(value).strip()
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in STREAM_SCHEMES and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise ValueError(
            "an rtsp:// or http:// URL (a password with / ? or # in it goes in source_password)"
        )
    return url


def _numbers(value: object) -> list[float]:
    """The finite numbers in a list or a text, or none if it holds anything else."""
    parts = (
        value
        if isinstance(value, list)
        else re.split(r"\s*[,;x\xd7\s]\s*", str(value).lower().strip(" ()[]"))
    )
    try:
        found = [float(str(part)) for part in parts]
    except ValueError:
        return []
    return found if all(map(math.isfinite, found)) else []
