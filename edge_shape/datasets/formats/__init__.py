"""One module for each label format, chosen by a file's suffix and then by its content."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from edge_shape.datasets import parsing
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.formats import (
    asf,
    coco,
    cvat,
    deeplabcut,
    imglab,
    labelme,
    lists,
    ljson,
    pts,
    results,
    table,
    tps,
    yolo,
)
from edge_shape.datasets.label import Label, NotLabelsError, unread_layout
from edge_shape.errors import InputError

_MOST_BYTES = 500_000_000
_OPENING = 20_000
_UNREAD = {
    "VIA's": re.compile(r'region_shape_attributes|"shape_attributes"|"_via_'),
    "Label Studio's": re.compile(r"keypointlabels|original_width"),
    "Kaggle's pixels-in-a-cell": re.compile(r'[,;\t]"?(?:\d{1,3} ){255}'),
}


def _read_xml(path: Path, findings: Findings) -> Iterable[Label]:
    root = parsing.parse_xml(imglab.as_valid_xml(path.read_bytes()))
    if root.tag == "dataset":
        return imglab.read(root, path, findings)
    if root.tag == "annotations":
        return cvat.read(root, path, findings)
    raise unread_layout("Pascal VOC's" if root.tag == "annotation" else "its")


def _read_json(path: Path, findings: Findings) -> Iterable[Label]:
    text = parsing.read_text(path)
    document = parsing.parse_json(text)
    if isinstance(document, dict) and {"shapes", "imagePath"} <= document.keys():
        return labelme.read(document, path, findings)
    if isinstance(document, dict) and {"images", "annotations"} <= document.keys():
        return coco.read(document, path, findings)
    raise unread_layout(_unread_tool(text) or "its")


def _read_csv(path: Path, findings: Findings) -> Iterable[Label]:
    text = parsing.read_text(path)
    if tool := _unread_tool(text):
        raise unread_layout(tool)
    if sheet := deeplabcut.find_table(text):
        return deeplabcut.read(sheet, path, findings)
    if sheet := results.find_table(text):
        return results.read(sheet, path, findings)
    return table.read(text, path, findings)


def _read_text(path: Path, findings: Findings) -> Iterable[Label]:
    if yolo.is_in_set(path):
        return yolo.read(path, findings)
    try:
        text = parsing.read_text(path)
    except InputError as error:  # A readme may be in any encoding.
        raise NotLabelsError(str(error)) from None
    if yolo.reads_like(text):
        return yolo.read(path, findings)
    return lists.read(text, path, findings)


def _unread_tool(text: str) -> str | None:
    return next((tool for tool, mark in _UNREAD.items() if mark.search(text, 0, _OPENING)), None)


READERS: dict[str, Callable[[Path, Findings], Iterable[Label]]] = {
    ".pts": pts.read,
    ".asf": asf.read,
    ".ljson": ljson.read,
    ".tps": tps.read,
    ".xml": _read_xml,
    ".json": _read_json,
    ".csv": _read_csv,
    ".tsv": _read_csv,
    ".txt": _read_text,
}


def read_labels(path: Path, findings: Findings) -> list[Label]:
    """A file's sound labels. Faulty ones go to `findings`; a fault of the whole file is raised."""
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise unread_layout()
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"too large: the limit for a label file is {_MOST_BYTES // 10**6} MB")
    return list(reader(path, findings))
