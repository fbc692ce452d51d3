"""The installed wheel on an emulated Cortex-A53, with each Pi OS release's Python and NumPy."""

import json
import subprocess

import cv2
import numpy as np
import onnxruntime
import pytest

from edge_shape import Landmarker
from edge_shape.service.scene import Scene

pytestmark = pytest.mark.real_parts

# One process for all of it, since the imports take most of an emulated run's time.
SCRIPT = """
import json, pathlib, sys
import numpy as np
from edge_shape.runtime.session import open_session
from edge_shape.service.doctor import examine
print(json.dumps(list(examine(self_test=True))), flush=True)
for model in pathlib.Path().glob("*.onnx"):
    outputs = open_session(model.read_bytes()).run(None, dict(np.load(model.with_suffix(".npz"))))
    np.savez(f"{model.stem}-arm.npz", *outputs)
from edge_shape.cli import main
main()
"""


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, portraits):
    folder, scene = tmp_path_factory.mktemp("inputs"), Scene(160, 80, faces=2)
    for index, portrait in enumerate(portraits):
        small = cv2.resize(portrait, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        cv2.imwrite(str(folder / f"{index}.png"), small)
    lossless = cv2.VideoWriter.fourcc(*"FFV1")
    video = cv2.VideoWriter(str(folder / "clip.mkv"), lossless, 30, (160, 80), isColor=False)
    for index in range(6):
        video.write(scene.frame(index))
    video.release()
    return sorted(folder.iterdir())


@pytest.fixture
def network_outputs(tmp_path, portraits, monkeypatch):
    """Each network's outputs here, for real inputs that are saved beside it in `tmp_path`."""
    outputs = {}

    class Recorder(onnxruntime.InferenceSession):
        def __init__(self, model, *arguments, **options):
            super().__init__(model, *arguments, **options)
            self.model, self.name = model, f"{len(model)}"

        def run(self, names, feeds):
            if self.name not in outputs:
                (tmp_path / f"{self.name}.onnx").write_bytes(self.model)
                np.savez(tmp_path / f"{self.name}.npz", **feeds)
                outputs[self.name] = super().run(None, feeds)
            return super().run(names, feeds)

    monkeypatch.setattr(onnxruntime, "InferenceSession", Recorder)
    landmarker, picture = Landmarker(), cv2.resize(portraits[0], (128, 128))
    landmarker.predict(picture, [landmarker.predict(picture)[0].box])
    assert len(outputs) >= 3
    return outputs


@pytest.mark.parametrize(
    ("release", "versions"),
    [("bookworm", "NumPy 1.24.2, OpenCV 4.11"), ("trixie", "NumPy 2.2.4, OpenCV ")],
)
def test_gives_the_same_landmarks_as_x86(
    parts, installed_wheel, inputs, network_outputs, tmp_path, cli, release, versions
):
    root = parts / f"{release}-arm64"
    libraries = "/usr/lib/aarch64-linux-gnu"
    emulator = [parts / "camera/usr/bin/qemu-aarch64", "-cpu", "cortex-a53", "-L", root]
    # Debian would link these into place when it installed them.
    emulator += ["-E", f"LD_LIBRARY_PATH={libraries}/blas:{libraries}/lapack"]
    emulated = subprocess.run(
        [*emulator, root / "usr/bin/python3", "-P", "-c", SCRIPT, "run", *inputs],
        env={"PYTHONPATH": f"{installed_wheel}:{root}/site", "ORT_DISABLE_TELEMETRY": "1"},
        cwd=tmp_path,
        capture_output=True,
        timeout=900,
    )
    assert emulated.returncode == 0, emulated.stderr.decode()
    findings, *records = map(json.loads, emulated.stdout.splitlines())
    found = {topic: text for topic, status, text in findings if status == "ok"}
    assert "aarch64" in found["System"]
    assert versions in found["Packages"]
    assert "finds its test face" in found["Model"]

    # On the same bytes, the integer kernels of the two processors may differ only by rounding.
    for name, expected in network_outputs.items():
        for output, native in zip(
            np.load(tmp_path / f"{name}-arm.npz").values(), expected, strict=True
        ):
            assert np.abs(output - native).mean() <= 0.005 * np.abs(native).mean()

    native = [json.loads(line) for line in cli("run", *inputs).stdout.splitlines()]
    assert len(records) == len(native) == 8
    assert all(record["faces"] for record in native)
    pairs = [
        pair
        for record, expected in zip(records, native, strict=True)
        for pair in zip(record["faces"], expected["faces"], strict=True)
    ]
    assert all(face.get("id") == expected.get("id") for face, expected in pairs)
    gaps = np.array([np.subtract(face["points"], expected["points"]) for face, expected in pairs])
    # OpenCV's versions round patches differently, which scatters the points but cannot shift them.
    # Half a pixel lost in a resize or a warp is ten times the first limit.
    assert np.abs(gaps.mean((0, 1))).max() < 0.05
    assert np.linalg.norm(gaps, axis=2).mean(1).max() < 0.15
