"""COCO keypoints JSON. The top-left pixel is (0, 0), and visibility 0 marks a missing point."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from edge_shape.datasets import parsing
from edge_shape.datasets.findings import Findings
from edge_shape.datasets.label import MODEL_LABELLED, Label, LabelledSet, NotLabelsError
from edge_shape.errors import InputError

_VISIBLE = 2


def read(document: dict[str, Any], path: Path, findings: Findings) -> Iterator[Label]:
    with parsing.laid_out_as("COCO"):
        images = {str(image["id"]): image for image in document["images"]}
        if len(images) < len(document["images"]):
            raise InputError("two images have one id")
        annotations = document["annotations"]
        kinds = {str(each.get("category_id")) for each in annotations if each.get("keypoints")}
        if not kinds:
            raise NotLabelsError("no landmarks: its annotations have no keypoints")
        if len(kinds) > 1:
            findings.note(path, f"categories read as one: {', '.join(sorted(kinds))}")
        whole_body = any("face_kpts" in each for each in annotations)
        if whole_body:
            findings.note(path, "COCO-WholeBody: its faces are read, and bodies and hands left out")
        names = {
            str(category.get("id")): tuple(str(name).strip() for name in category["keypoints"])
            for category in document.get("categories") or []
            if isinstance(category.get("keypoints"), list) and not whole_body
        }
    keys = ("face_kpts", "face_box") if whole_body else ("keypoints", "bbox")
    for index, annotation in enumerate(annotations):
        where = f"{path}, annotation {annotation.get('id', index)}"
        with findings.at(where), parsing.laid_out_as("COCO"):
            label = _label(where, annotation, images, *keys)
            own = names.get(str(annotation.get("category_id")), ())
            # Converters often leave a person's 17 names on a set of other points.
            yield replace(label, names=own) if len(set(own)) == len(label.points) else label


def _label(where: str, annotation: Any, images: dict[str, Any], points: str, box: str) -> Label:
    image = images.get(str(annotation["image_id"]))
    if image is None:
        raise InputError(f"unknown image_id: {annotation['image_id']}")
    numbers = annotation.get(points) or []
    if len(numbers) % 3:
        raise InputError(f"keypoints are not x, y and visibility: it has {len(numbers)} numbers")
    triples = zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True)
    pairs = [(x, y) if parsing.number(seen) > 0 else (None, None) for x, y, seen in triples]
    sides = annotation.get(box) or []
    return Label(
        where,
        (image["file_name"].strip(),),
        parsing.as_points(pairs),
        box=parsing.as_box(*sides) if any(sides) else None,
        picture_size=parsing.stated_size(image),
    )


def dumps(labelled: LabelledSet) -> str:
    pictures, kind, names = labelled
    images, annotations = [], list[dict[str, Any]]()
    for image_id, (name, size, shapes, _) in enumerate(pictures, 1):
        images.append({"id": image_id, "file_name": name, "width": size[0], "height": size[1]})
        for points, (left, top, width, height) in shapes:
            triples = [(round(x, 2), round(y, 2), _VISIBLE) for x, y in points.tolist()]
            annotation = {
                "id": len(annotations) + 1,
                "image_id": image_id,
                "category_id": 1,
                "keypoints": [number for triple in triples for number in triple],
                "num_keypoints": len(points),
                "bbox": [round(side, 2) for side in (left + 0.5, top + 0.5, width, height)],
                "area": round(width * height, 2),
                "iscrowd": 0,
            }
            annotations.append(annotation)
    category = {"id": 1, "name": kind, "supercategory": kind, "keypoints": names, "skeleton": []}
    about = {"info": {"description": MODEL_LABELLED}, "licenses": [], "categories": [category]}
    return json.dumps(about | {"images": images, "annotations": annotations}) + "\n"
