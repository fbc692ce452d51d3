"""Count the AArch64 instructions of each job under emulation, beside MediaPipe's network.

A count is not a time: it leaves out cache misses and how many instructions a core runs at once.
But it is of the kernels that a Pi runs, and is the same on any machine and under any load.
Needs gcc, Debian 12's qemu-user (13's loads no plugins) and `make test-real-parts`'s arm64 root.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.common import PEERS_FOLDER, data_folder, print_table
from benchmarks.films import clip, crowd, with_noise
from edge_shape.datasets import read_dataset
from edge_shape.evaluation.protocol import cases
from edge_shape.runtime.geometry import Array
from edge_shape.sources.pictures import read_picture

_HERE = Path(__file__).parent
_SYSTEM = Path(os.environ.get("EDGE_SHAPE_PARTS", "/var/cache/edge-shape-tests"), "bookworm-arm64")
_PEERS = PEERS_FOLDER.with_name("peers-arm64")
_SIZE = 640, 480


class Core(NamedTuple):
    name: str
    part: int
    features: str


_BOARDS = {
    "pi4": Core("cortex-a72", 0xD08, "fp asimd crc32"),
    "pi5": Core("cortex-a76", 0xD0B, "fp asimd crc32 atomics fphp asimdhp asimdrdm asimddp"),
}


class Order(NamedTuple):
    name: str
    pictures: Sequence[Array]
    options: dict[str, object]


def _mediapipe_model() -> str:
    """Installs it, with LiteRT for the emulated Python."""
    if not _PEERS.exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", _PEERS]
        pip += ["--only-binary", ":all:", "--python-version", "3.11"]
        pip += ["--platform", "manylinux_2_27_aarch64", "--platform", "manylinux_2_28_x86_64"]
        subprocess.run([*pip, "ai-edge-litert==2.5.1", "mediapipe==0.10.21"], check=True)
    return str(_PEERS / "mediapipe/modules/face_landmark/face_landmark.tflite")


def _orders(data: Path) -> Iterator[Order]:
    rng, samples = np.random.default_rng(0), read_dataset(data / "300w/test")[::70]
    face = next(iter(cases(samples, 10)))
    crop = cv2.resize(face.image, (192, 192))[..., ::-1] / np.float32(255)
    yield Order(
        "MediaPipe's network, one face, with no crop", [crop] * 2, {"model": _mediapipe_model()}
    )
    yield Order(
        "`predict`, one given box", [face.image] * 3, {"boxes": [list(map(float, face.box))]}
    )
    scenes = sorted(data.glob("wider/test/*.jpg"))[::16]
    yield Order("`predict`, a scene", [cv2.resize(read_picture(it), _SIZE) for it in scenes], {})
    room = cv2.resize(read_picture(sorted(data.glob("rooms/test/*.jpg"))[1]), _SIZE)
    # Eight seconds take in one whole search of what has not changed.
    yield Order(
        "tracking, an empty room", [with_noise(room, rng) for _ in range(241)], {"rate": 30}
    )
    for count, name in (1, "one swaying face"), (8, "eight swaying faces"):
        frames = itertools.islice(crowd(samples[:count], room, rng), 61)
        yield Order(f"tracking, {name}", [*frames], {"rate": 30})
    for path in sorted(data.glob("video/asl-*.mkv")):
        yield Order(f"tracking, the signer of `{path.stem}`", [*clip(path)], {"rate": 30})
    visit = itertools.islice(clip(data / "video/one-by-one-person-detection.mp4"), 100)
    yield Order("tracking, a visitor at 768x432 and 10 frames a second", [*visit], {"rate": 10})


def _count(core: Core, folder: Path, weights: str | None) -> Iterator[list[list[int]]]:
    """Each order's instructions and faces, picture by picture."""
    root = folder / core.name
    (root / "proc").mkdir(parents=True)
    for name in ("etc", "lib", "usr"):
        (root / name).symlink_to(_SYSTEM / name)
    # The libraries choose their kernels by this file, and QEMU 7.2 would show them the host's.
    fields = {"Features": core.features, "CPU implementer": "0x41", "CPU architecture": 8}
    lines = "".join(f"{key}\t: {value}\n" for key, value in fields.items())
    blocks = (
        f"processor\t: {n}\n{lines}CPU part\t: {core.part:#x}\n\n" for n in range(os.cpu_count())
    )
    (root / "proc/cpuinfo").write_text("".join(blocks))
    libraries = "/usr/lib/aarch64-linux-gnu"
    command = ["qemu-aarch64", "-cpu", core.name, "-L", root, "-plugin", folder / "counter.so"]
    command += ["-E", f"LD_LIBRARY_PATH={libraries}/blas:{libraries}/lapack"]
    command += [_SYSTEM / "usr/bin/python3", "-m", "benchmarks.instruction_jobs", folder]
    environment = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": f"{_SYSTEM / 'site'}:{_PEERS}",
        "PYTHONHASHSEED": "0",
        "ORT_DISABLE_TELEMETRY": "1",
    }
    output = subprocess.check_output(
        command + [weights] * bool(weights), env=environment, cwd=_HERE.parent
    )
    return map(json.loads, output.splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--board", choices=_BOARDS, action="append", help="default: all")
    parser.add_argument("--weights")
    parser.add_argument("--only", default="", help="the jobs whose names hold this")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, names, options = Path(name), [], []
        gcc = ["gcc", "-O2", "-fPIC", "-shared", _HERE / "instruction_counter.c"]
        subprocess.run([*gcc, "-o", folder / "counter.so"], check=True)
        for order in _orders(data_folder()):
            if not names or arguments.only in order.name:
                np.save(folder / f"{len(names)}.npy", order.pictures)
                names.append(order.name)
                options.append(order.options)
        (folder / "orders.json").write_text(json.dumps(options))
        for board in arguments.board or _BOARDS:
            results = list(_count(_BOARDS[board], folder, arguments.weights))
            unit = np.mean(results[0][0])
            rows = [
                [
                    name,
                    *(
                        f"{it:.1f}"
                        for it in (np.mean(faces), np.mean(counts) / 1e6, max(counts) / 1e6)
                    ),
                    np.mean(counts) / unit,
                ]
                for name, (counts, faces) in zip(names, results, strict=True)
            ]
            print_table([board, "faces", "mean, millions", "most", "mean / MediaPipe's"], rows)


if __name__ == "__main__":
    main()
