"""Read each set as its publisher lays it out."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat

from edge_shape.datasets.reading import read_points
from edge_shape.datasets.sample import Sample
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array, box_around
from edge_shape.runtime.picture import to_bgr, to_grey
from edge_shape.runtime.roi import Roi, nms
from edge_shape.shapes import ibug
from edge_shape.sources.pictures import read_picture
from edge_shape.training.augmentation import shrink
from export.mediapipe import BlazeFace
from export.scenes import CLEAR, UNCLEAR, UNKNOWN, LabelledScene, boxes_of
from export.yunet import YuNet

_UNLABELLED = np.full((ibug.POINT_COUNT, 2), np.nan)
_FAIRFACE_BOX = 24, 40, 176, 176
"""Its publisher has aligned every face, at a padding of 0.25."""
_OPEN_COCO_LICENCES = 4, 7, 8
"""CC BY, no known restrictions, and works of the US government."""
_LAST_ANIMAL_CLASS = 398
_PET_SIDE, _TRIMAP_BACKGROUND = 256, 2
_SURE_SCORE = 0.7
"""Of what BlazeFace scores from 0.5 to this, about a third is no face."""
_SMALLEST_SHAPE = 20
"""The side in pixels of the smallest face in a scene that a teacher is asked to label."""


def pictures_in(folder: Path, *patterns: str) -> list[Path]:
    paths = sorted(path for pattern in patterns for path in folder.glob(pattern))
    if not paths:
        raise InputError(f"nothing matches {folder / patterns[0]}: see docs/data.md")
    return paths


def fairface(folder: Path) -> Iterator[Sample]:
    for path in pictures_in(folder, "train/*.jpg"):
        yield _sample(path, read_picture(path), _FAIRFACE_BOX, path.stem)


def london_pictures(folder: Path) -> list[Path]:
    """People whose number divides by five are test data."""
    return [path for path in pictures_in(folder, "*/*_*.jpg") if int(path.name.split("_")[0]) % 5]


def portraits(paths: Iterable[Path]) -> Iterator[Sample]:
    """Pictures of one face each. Those whose names begin alike show one person."""
    detector = BlazeFace()
    for path in paths:
        image = read_picture(path)
        height, width = image.shape[:2]
        found = detector(image, Roi(complex(width, height) / 2, 1.3 * width).affine)
        box = boxes_of(found)[found[:, 3].argmax()] if len(found) else (0, 0, width, height)
        yield _sample(path, image, box, path.stem.split("_")[0])


def w300(folder: Path) -> Iterator[Sample]:
    for path in pictures_in(folder, "afw/*.jpg", "helen/trainset/*.jpg", "lfpw/trainset/*.[jp]*g"):
        (points,) = read_points(path.with_suffix(".pts"))
        photo = path.stem if path.stem.startswith("image") else path.stem.rpartition("_")[0]
        yield _sample(path, read_picture(path), box_around(points), photo, points)


def faces_in(scenes: Iterable[LabelledScene]) -> Iterator[Sample]:
    for scene in scenes:
        sides, kinds = scene.faces[:, 2:].T
        for box in boxes_of(scene.faces[(kinds == CLEAR) & (sides >= _SMALLEST_SHAPE)]):
            yield _sample(Path(scene.name), scene.image, box, scene.name)


def wider(folder: Path) -> Iterator[LabelledScene]:
    labels = loadmat(folder / "wider_face_split/wider_face_train.mat")
    fields = "file", "face_bbx", "blur_label", "occlusion_label", "invalid_label"
    rows = {
        name.item(): parts
        for event in zip(*(labels[f"{field}_list"][:, 0] for field in fields), strict=True)
        for name, *parts in zip(*(column[:, 0] for column in event), strict=True)
    }
    for path in pictures_in(folder, "WIDER_train/images/*/*.jpg"):
        boxes, blur, occlusion, invalid = rows[path.stem]
        kinds = np.where(invalid, UNKNOWN, np.where((blur > 1) | (occlusion > 1), UNCLEAR, CLEAR))
        yield LabelledScene(path.name, read_picture(path), _from_hairline(boxes, kinds))


def houses(folder: Path) -> Iterator[LabelledScene]:
    for path in pictures_in(folder, "*.jpg"):
        yield LabelledScene(path.name, read_picture(path), np.empty((0, 4)))


def coco(folder: Path) -> Iterator[LabelledScene]:
    """Faces are model-labelled, on the picture and on an enlargement of each person's head."""
    detector = BlazeFace()
    for name, image, people in _coco_people(folder, is_open=True):
        x, y, width, height = people.T
        sides = np.maximum(width, 0.5 * height)
        tops = np.column_stack([x + width / 2, y + 0.3 * np.minimum(sides, height), sides])
        windows = [Roi(complex(x, y), 1.3 * side) for x, y, side in tops]
        faces = _detected(detector, image, windows)
        # Someone with no face found may still show one.
        offsets = np.abs(faces[:, :2] - tops[:, None, :2]).max(2)
        faceless = tops[~(offsets < 0.35 * sides[:, None]).any(1)]
        unknown = np.column_stack([faceless * (1, 1, 0.7), np.full(len(faceless), UNKNOWN)])
        yield LabelledScene(name, image, np.vstack([faces, unknown]))


def other_coco(folder: Path, yunet: YuNet) -> Iterator[LabelledScene]:
    """Faces are model-labelled. One that is on nobody may be a statue's, or a dog's."""
    for name, image, people in _coco_people(folder, is_open=False):
        found = yunet(cv2.resize(image, None, None, 1.5, 1.5)) / (1.5, 1.5, 1.5, 1.5, 1)
        offsets = (found[:, :2] + found[:, 2:4] / 2)[:, None] - people[:, :2]
        is_on_someone = np.any(((offsets > 0) & (offsets < people[:, 2:])).all(2), axis=1)
        kinds = np.where(is_on_someone & (found[:, 4] > _SURE_SCORE), CLEAR, UNKNOWN)
        yield LabelledScene(name, image, _from_hairline(found[:, :4], kinds))


def pets(folder: Path, yunet: YuNet) -> Iterator[LabelledScene]:
    """Every third picture, shrunk. What YuNet finds off the animal may be its owner."""
    for path in pictures_in(folder, "images/*.jpg")[::3]:
        image = read_picture(path)
        trimap = read_picture(folder / "annotations/trimaps" / f"{path.stem}.png")
        image = shrink(to_bgr(image), _PET_SIDE / max(image.shape))[0]
        is_background = to_grey(cv2.resize(trimap, image.shape[1::-1])) == _TRIMAP_BACKGROUND
        boxes = yunet(image)[:, :4]
        x, y = (boxes[:, :2] + boxes[:, 2:] / 2).clip(0, np.array(image.shape[1::-1]) - 1).T
        boxes = boxes[is_background[y.astype(int), x.astype(int)]]
        yield LabelledScene(path.name, image, _from_hairline(boxes, np.full(len(boxes), UNKNOWN)))


def nips(folder: Path) -> Iterator[LabelledScene]:
    """Faces are model-labelled. In a picture of an animal, only a sure one may be a person's."""
    detector = BlazeFace()
    with (folder / "images.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            image = read_picture(folder / "images" / f"{row['ImageId']}.png")
            faces = _detected(detector, image, [])
            if int(row["TrueLabel"]) <= _LAST_ANIMAL_CLASS:
                faces = faces[faces[:, 3] == CLEAR] * (1, 1, 1, UNKNOWN)
            yield LabelledScene(row["ImageId"], image, faces)


def _coco_people(folder: Path, is_open: bool) -> Iterator[tuple[str, Array, Array]]:
    """The name, the picture and the boxes round its people, of the open pictures or the rest."""
    labels = json.loads((folder / "annotations/person_keypoints_val2017.json").read_text())
    people = defaultdict(list)
    for person in labels["annotations"]:
        people[person["image_id"]].append(person["bbox"])
    for picture in labels["images"]:
        name, boxes = picture["file_name"], people[picture["id"]]
        if boxes and (picture["license"] in _OPEN_COCO_LICENCES) == is_open:
            yield name, to_bgr(read_picture(folder / "val2017" / name)), np.array(boxes)


def _from_hairline(boxes: Array, kinds: Array) -> Array:
    """`LabelledScene.faces` for WIDER's boxes, which run from the hairline and not the brows."""
    sides = np.sqrt(boxes[:, 2:].astype(float).prod(1).clip(1)) / 1.1
    x, y = (boxes[:, :2] + boxes[:, 2:] / 2 - 0.5).T
    return np.column_stack([x, y + 0.1 * sides, sides, kinds])


def _detected(detector: BlazeFace, image: Array, windows: list[Roi]) -> Array:
    """`LabelledScene.faces`, from some windows, the whole picture and its quarters."""
    height, width = image.shape[:2]
    longer, places = max(height, width), (0.27, 0.73)
    windows = [*windows, Roi(complex(width, height) / 2, longer)]
    windows += [Roi(complex(x * width, y * height), 0.56 * longer) for x in places for y in places]
    found = np.vstack([detector(image, window.affine) for window in windows])
    found = found[nms([(complex(x, y), side) for x, y, side, _ in found], found[:, 3].tolist())]
    found[:, 3] = np.where(found[:, 3] < _SURE_SCORE, UNKNOWN, CLEAR)
    return found


def _sample(
    path: Path, image: Array, box: Iterable[float], group: str, points: Array = _UNLABELLED
) -> Sample:
    x, y, width, height = box
    return Sample(path, points, group, (x, y, width, height), load=lambda: image)
