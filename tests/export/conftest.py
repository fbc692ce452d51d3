"""Tiny made-up sets, laid out as their publishers lay out the real ones."""

import json
from itertools import count, islice

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from scipy.io import savemat

from edge_shape.datasets.formats import pts
from edge_shape.runtime.geometry import box_around, transform_points
from edge_shape.runtime.roi import Roi
from edge_shape.training.graph import Graph
from export.faces import is_held_out

VIEWS = "neutral_front", "smiling_front", "neutral_left_3quarter", "neutral_left_profile"


def names(pattern, each=4):
    """Some that are trained on, and one that is held out."""
    every = (pattern.format(number) for number in count(1) if number % 5)
    held_out = next(name for name in every if is_held_out(name))
    return [*islice((name for name in every if not is_held_out(name)), each), held_out]


@pytest.fixture(scope="session")
def sets(tmp_path_factory, portraits, landmarker):
    root, rng = tmp_path_factory.mktemp("sets"), np.random.default_rng(0)
    shapes = [landmarker.predict(image)[0].points for image in portraits]

    def save(name, image):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(root / name), image)

    def portrait(name, size, side):
        """Saves a picture with a face's box of this side near its middle, and gives its points."""
        which = rng.integers(2)
        box = Roi.from_box(*box_around(shapes[which]))
        x_axis = side / box.x_axis * np.exp(1j * rng.normal(0, 0.05))
        move = Roi(size * (0.5 + 0.55j) - x_axis * box.centre, x_axis).affine
        image = cv2.warpAffine(
            portraits[which], move.T, (size, size), borderMode=cv2.BORDER_REFLECT
        )
        save(name, image)
        return transform_points(shapes[which], move)

    def blotches(name):
        save(name, cv2.resize(rng.integers(0, 255, (12, 16, 3), np.uint8), (160, 120)))

    for name in names("{}"):
        portrait(f"fairface/train/{name}.jpg", 224, 176)
        for index, view in enumerate(VIEWS):
            portrait(f"london/{view}/{name}_{index}.jpg", 200, 80)
        portrait(f"portraits/female/256/{name}.jpg", 256, 110)
    for name in names("{}", each=8):
        points = portrait(f"300w/afw/{name}_1.jpg", 160, 70)
        (root / f"300w/afw/{name}_1.pts").write_text(pts.dumps(points))

    pictures = names("{}.jpg")
    boxes = [box_around(portrait(f"wider/WIDER_train/images/0/{n}", 160, 40)) for n in pictures]
    fields = {
        "file": [name.removesuffix(".jpg") for name in pictures],
        "face_bbx": [box[None] for box in boxes],
        **{f"{kind}_label": [np.zeros((1, 1))] * 5 for kind in ("blur", "occlusion", "invalid")},
    }
    (root / "wider/wider_face_split").mkdir()
    lists = {f"{field}_list": cells([cells(values)]) for field, values in fields.items()}
    savemat(root / "wider/wider_face_split/wider_face_train.mat", lists)

    for name in pictures:
        portrait(f"coco/val2017/{name}", 160, 40)
        blotches(f"houses/{name}")
        blotches(f"pets/images/{name}")
        save(f"pets/annotations/trimaps/{name[:-3]}png", np.full((120, 160), 2, np.uint8))
    portrait("coco/val2017/not open.jpg", 160, 40)
    coco = {
        "images": [{"id": name, "file_name": name, "license": 4} for name in pictures]
        + [{"id": "NC", "file_name": "not open.jpg", "license": 2}],
        "annotations": [{"image_id": n, "bbox": [30, 40, 100, 120]} for n in [*pictures, "NC"]],
    }
    (root / "coco/annotations").mkdir()
    (root / "coco/annotations/person_keypoints_val2017.json").write_text(json.dumps(coco))
    for name in names("{}"):
        blotches(f"nips2017/images/{name}.png")
    rows = "".join(f"{name},300\n" for name in names("{}"))
    (root / "nips2017/images.csv").write_text(f"ImageId,TrueLabel\n{rows}")
    (root / "resnet18").mkdir()
    save_file({"conv1.weight": torch.randn(64, 3, 7, 7)}, root / "resnet18/model.safetensors")
    (root / "yunet").mkdir()
    (root / "yunet/yunet_n_dynamic.onnx").write_bytes(like_yunet().SerializeToString())
    return root


def like_yunet():
    """A network with YuNet's outputs, which sees a face in each of its brightest coarse cells."""
    graph, outputs = Graph(), {}
    picture = graph.input("input", [1, 3, "height", "width"])
    for name, width in {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}.items():
        for stride in (8, 16, 32):
            weights = np.full((width, 3, stride, stride), (stride == 32) / 3 / stride**2 / 500)
            cells = graph.add("Conv", picture, weights, strides=[stride] * 2)
            cells = graph.add("Transpose", cells, perm=[0, 2, 3, 1])
            graph.name(graph.add("Reshape", cells, [1, -1, width]), f"{name}_{stride}")
            outputs[f"{name}_{stride}"] = [1, f"cells_{stride}", width]
    return graph.model(outputs)


def cells(values):
    """A MATLAB column of cells."""
    column = np.empty((len(values), 1), object)
    for row, value in enumerate(values):
        column[row, 0] = value
    return column
