"""CVAT XML 1.1, for images or for video: `points` and `skeleton` shapes.

CVAT measures from the picture's corner, so the centre of the top-left pixel is (0.5, 0.5).
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from edge_shape.datasets import parsing
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.label import MODEL_LABELLED, Label, LabelledSet, NotLabelsError
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array

_SHAPES = ("points", "skeleton")


def read(root: Element, path: Path, findings: Findings) -> Iterator[Label]:
    if root.find(".//points") is None:
        raise NotLabelsError("no landmarks: it has no points or skeletons")
    holders = [*root.findall("image"), *root.findall("track")]
    boxes = {holder: _group_boxes(holder) for holder in holders}
    used = {box for by_group in boxes.values() for box in by_group.values()}
    others = Counter(
        shape.tag
        for holder in holders
        for shape in holder
        if shape.tag not in _SHAPES and shape not in used
    )
    if others:
        counts = ", ".join(f"{count} {tag}" for tag, count in others.items())
        findings.note(path, f"other shapes left out: {counts}")
    order = _point_names(root)
    for holder in holders:
        for count, shape in enumerate(_shapes(holder), 1):
            where = (
                f"{path}, {holder.get('name') or 'track ' + holder.get('id', '')}, shape {count}"
            )
            if shape.get("outside") == "1":
                findings.note(where, "left out because it is marked outside")
            elif shape.get("keyframe") == "0" and shape.find("*[@keyframe='1']") is None:
                findings.note(where, "left out because CVAT interpolated it")
            else:
                with findings.at(where), parsing.laid_out_as("CVAT XML"):
                    label = _label(where, holder, shape, order)
                    if (box := boxes[holder].get(shape.get("group_id"))) is not None:
                        corners = (box.attrib[key] for key in ("xtl", "ytl", "xbr", "ybr"))
                        label = replace(label, box=parsing.box_between(*corners))
                    yield label


def _point_names(root: Element) -> dict[str, list[str]]:
    """For each label, the names of its points in the order that the task declares them."""
    used: dict[str, set[str]] = {}
    for holder in [*root.findall("image"), *root.findall("track")]:
        for shape in _shapes(holder):
            names = used.setdefault(shape.get("label") or holder.get("label", ""), set())
            names.update(point.get("label", "") for point in shape.findall("points"))
    declared: dict[str | None, int] = {}
    for label in root.iterfind("meta//label"):
        declared.setdefault(label.findtext("name"), len(declared))
    return {
        label: sorted(names, key=lambda name: (declared.get(name, 0), parsing.natural_order(name)))
        for label, names in used.items()
    }


def _shapes(holder: Element) -> list[Element]:
    """A picture's or track's shapes. Single points with labels of their own make a skeleton."""
    shapes, skeletons = [], dict[str | None, Element]()
    for shape in holder:
        if shape.tag == "points" and holder.tag == "image" and ";" not in shape.get("points", ";"):
            group = shape.get("group_id")
            skeletons.setdefault(group, Element("skeleton", group_id=group or "")).append(shape)
        elif shape.tag in _SHAPES:
            shapes.append(shape)
    return [*shapes, *skeletons.values()]


def _label(where: str, holder: Element, shape: Element, order: dict[str, list[str]]) -> Label:
    names = order[shape.get("label") or holder.get("label", "")]
    subset = holder.get("subset")
    folder = f"{subset}/" if subset else ""
    label = Label(where, (), _points(shape, names))
    # A lone point has its kind's label, which names no point.
    if shape.tag == "skeleton" and len(names) > 1:
        label = replace(label, names=tuple(names))
    if holder.tag == "track":
        name = f"{folder}frame_{parsing.whole_number(shape.attrib['frame']):06}"
        return replace(label, picture_names=(name,), person=f"track {holder.get('id')}")
    size = parsing.stated_size(holder.attrib)
    return replace(label, picture_names=(folder + holder.attrib["name"],), picture_size=size)


def _points(shape: Element, names: list[str]) -> Array:
    if shape.tag == "points":
        pairs = [pair.split(",") for pair in shape.attrib["points"].split(";")]
        return parsing.as_points(pairs) - 0.5
    parts = shape.findall("points")
    if len({part.get("label") for part in parts}) < len(parts):
        raise InputError("a point comes twice: group the points of each face in CVAT")
    seen = {
        part.get("label"): part.attrib["points"] for part in parts if part.get("outside") != "1"
    }
    return parsing.as_points([seen.get(name, ",").split(",") for name in names]) - 0.5


def _group_boxes(holder: Element) -> dict[str | None, Element]:
    """The first box of each group that has landmarks."""
    groups = {shape.get("group_id") for shape in holder if shape.tag in _SHAPES} - {None, ""}
    boxes = reversed(holder.findall("box"))
    return {box.get("group_id"): box for box in boxes if box.get("group_id") in groups}


def dumps(labelled: LabelledSet) -> str:
    """A `points` shape for each face or object, under a label named after its kind."""
    pictures, kind, _ = labelled
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    SubElement(task, "name").text = MODEL_LABELLED
    SubElement(task, "mode").text = "annotation"
    SubElement(SubElement(SubElement(task, "labels"), "label"), "name").text = kind
    for index, (name, (width, height), shapes, _) in enumerate(pictures):
        size = {"width": str(width), "height": str(height)}
        image = SubElement(root, "image", {"id": str(index), "name": name} | size)
        for points, _ in shapes:
            pairs = ";".join(f"{x:.2f},{y:.2f}" for x, y in (points + 0.5).tolist())
            SubElement(image, "points", label=kind, source="auto", occluded="0", points=pairs)
    return parsing.xml_text(root)
