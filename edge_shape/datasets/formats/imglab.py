"""dlib's imglab XML: named parts in boxes. The top-left pixel is (0, 0).

dlib takes no notice of EXIF, so its coordinates are those of a picture as it is stored.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from edge_shape.datasets import parsing
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.label import (
    MODEL_LABELLED,
    Axes,
    Label,
    LabelledSet,
    NotLabelsError,
    before_exif,
)
from edge_shape.errors import InputError

_STYLESHEET = b"image_metadata_stylesheet.xsl"
_BARE_AMPERSAND = re.compile(rb"&(?!#?\w+;)")
_BARE_APOSTROPHE = re.compile(rb"(?m)(<image file=')([^\r\n<>]*?)('(?: \w+='[^']*')*/?>)")
_NUMBERED_NAME = re.compile(r"\d+_(.+)")


def as_valid_xml(data: bytes) -> bytes:
    """dlib writes a name's bytes as they are: unescaped, and in UTF-8 under a Latin-1 header."""
    if _STYLESHEET in data[:300]:
        data = _BARE_AMPERSAND.sub(b"&amp;", data)
        data = _BARE_APOSTROPHE.sub(lambda m: m[1] + m[2].replace(b"'", b"&apos;") + m[3], data)
    return data


def read(root: Element, path: Path, findings: Findings) -> Iterator[Label]:
    parts = sorted({part.get("name", "") for part in root.iter("part")}, key=parsing.natural_order)
    if not parts:
        raise NotLabelsError("no landmarks: its boxes have no parts")
    parsing.check_count(None, len(parts))
    names = tuple(map(_as_typed, parts))
    unnumbered = [match[1] for name in names if (match := _NUMBERED_NAME.fullmatch(name))]
    names = tuple(unnumbered) if len(set(unnumbered)) == len(names) else names
    # Version 0.1 wrote this comment alone, over points that had EXIF applied.
    axes: Axes = "pixels" if root.findtext("comment") == MODEL_LABELLED else "before EXIF"
    for image in root.iter("image"):
        for count, box in enumerate(image.iter("box"), 1):
            where = f"{path}, {_as_typed(image.get('file', ''))}, box {count}"
            if box.get("ignore") == "1":
                findings.note(where, "left out because it is marked ignore")
                continue
            with findings.at(where), parsing.laid_out_as("dlib XML"):
                sides = (box.attrib[side] for side in ("left", "top", "width", "height"))
                yield Label(
                    where,
                    (_as_typed(image.attrib["file"]), image.attrib["file"]),
                    parsing.as_points(_pairs(box, parts)),
                    axes,
                    parsing.as_box(*sides),
                    picture_size=parsing.stated_size(image.attrib),
                    names=names,
                )


def _as_typed(name: str) -> str:
    with suppress(UnicodeError):
        return name.encode("latin-1").decode()
    return name


def _pairs(box: Element, names: list[str]) -> list[tuple[str | None, str | None]]:
    parts = box.findall("part")
    named = {part.attrib["name"]: (part.attrib["x"], part.attrib["y"]) for part in parts}
    if len(named) < len(parts):
        raise InputError("two parts have one name")
    return [named.get(name, (None, None)) for name in names]


def dumps(labelled: LabelledSet) -> str:
    """dlib reads whole numbers only, and orders parts by their names as text."""
    pictures, kind, names = labelled
    digits = max(2, len(str(len(names) - 1)))
    # dlib's face tools expect bare numbers.
    parts = [
        f"{index:0{digits}}" + ("" if kind == "face" or name.isdecimal() else f"_{name}")
        for index, name in enumerate(names)
    ]
    root = Element("dataset")
    SubElement(root, "name").text = f"{kind} landmarks"
    SubElement(root, "comment").text = f"{MODEL_LABELLED} Like dlib, they ignore EXIF."
    images = SubElement(root, "images")
    for name, size, shapes, _ in map(before_exif, pictures):
        image = SubElement(images, "image", file=name, **_rounded(width=size[0], height=size[1]))
        for points, (left, top, width, height) in shapes:
            sides = _rounded(top=top + 0.5, left=left + 0.5, width=width, height=height)
            box = SubElement(image, "box", sides)
            for part, (x, y) in zip(parts, points.tolist(), strict=True):
                SubElement(box, "part", name=part, **_rounded(x=x, y=y))
    return parsing.xml_text(root)


def _rounded(**numbers: float) -> dict[str, Any]:
    return {name: str(round(number)) for name, number in numbers.items()}
