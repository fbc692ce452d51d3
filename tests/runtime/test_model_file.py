import json
import re
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest

from edge_shape import Landmarker
from edge_shape.errors import ModelError
from edge_shape.runtime.detection.detector import Detector
from edge_shape.runtime.detection.verifier import Verifier
from edge_shape.runtime.weights import Weights

BUNDLED = Weights.named().landmarks.read_bytes()


def with_metadata(**changes):
    model = onnx.load_from_string(BUNDLED)
    fields = json.loads(model.metadata_props[0].value) | changes
    onnx.helper.set_model_props(model, {"edge_shape": json.dumps(fields)})
    return model.SerializeToString()


def with_a_flipped_bit():
    content = bytearray(BUNDLED)
    content[len(content) // 2] ^= 1
    return bytes(content)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "damaged"),
        (lambda: b"not a model", "not an ONNX model"),
        (lambda: BUNDLED[:5000], "damaged"),
        (with_a_flipped_bit, "checksum"),
        (Weights.named().detector.read_bytes, "not a landmark model"),
        (lambda: with_metadata(format_version=99, new_field=1), "upgrade edge-shape"),
        (lambda: with_metadata(format_version="one"), "damaged metadata"),
        (lambda: with_metadata(reference_shape=[[0, 0]], names=None), "inputs and outputs"),
        (lambda: with_metadata(patch_size=32), "inputs and outputs"),
    ],
)
def test_a_bad_model_is_named(tmp_path, make, cause):
    (tmp_path / "bad.onnx").write_bytes(make())
    with pytest.raises(ModelError, match=f"bad.onnx.*{cause}"):
        Landmarker(tmp_path / "bad.onnx")


@pytest.mark.parametrize(
    ("kind", "path"), [(Detector, Weights.named().detector), (Verifier, Weights.named().verifier)]
)
def test_a_damaged_part_of_the_finder_is_named(tmp_path, kind, path):
    (tmp_path / path.name).write_bytes(path.read_bytes()[:5000])
    with pytest.raises(ModelError, match=f"{path.name} is damaged"):
        kind(tmp_path / path.name)


def test_a_missing_model_and_a_folder_are_named(tmp_path):
    with pytest.raises(ModelError, match="No such file"):
        Landmarker(tmp_path / "none.onnx")
    with pytest.raises(ModelError, match="is a folder"):
        Landmarker(tmp_path)


def test_external_data_is_refused_even_where_it_exists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(
        onnx.load(Weights.named().landmarks),
        "split.onnx",
        save_as_external_data=True,
        location="weights",
    )
    with pytest.raises(ModelError, match="external data"):
        Landmarker("split.onnx")


@pytest.mark.parametrize("name", ["research", "open"])
def test_the_bundled_files_are_small_and_standard(name):
    paths = list(Weights.named(name).folder.glob("*.onnx"))
    assert sum(path.stat().st_size for path in paths) <= 4_000_000
    for path in paths:
        model = onnx.load(path)
        onnx.checker.check_model(model)
        assert {node.domain for node in model.graph.node} == {""}


def test_the_documented_use_from_plain_onnxruntime(landmarker, astronaut, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert "import edge_shape" not in example
    small = cv2.resize(astronaut, (128, 128), interpolation=cv2.INTER_AREA)
    monkeypatch.chdir(tmp_path)
    Path("models").symlink_to(Weights.named().landmarks.parent)
    cv2.imwrite("photo.png", small)
    exec(example, names := {})
    (face,) = landmarker.predict(small, [names["box"]])
    assert face.score > 0.9
    np.testing.assert_allclose(names["points"], face.points, atol=0.05)

    grey = cv2.cvtColor(names["patch"], cv2.COLOR_BGR2GRAY)[None, None]
    one, three = (
        names["session"].run(["points"], {"patches": patches})[0]
        for patches in (grey, grey.repeat(3, 1))
    )
    np.testing.assert_array_equal(one, three)
