"""What the benchmarks share: the data, the peers' installation, and tables."""

import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from edge_shape import Landmarker
from edge_shape.evaluation.tables import format_table

PEERS_FOLDER = Path(__file__).parents[1] / "build/peers"
DLIB_MODEL = PEERS_FOLDER / "usr/share/dlib/shape_predictor_68_face_landmarks.dat"


def data_folder() -> Path:
    if not os.environ.get("EDGE_SHAPE_DATA"):
        sys.exit("Set EDGE_SHAPE_DATA to the folder that docs/data.md describes.")
    return Path(os.environ["EDGE_SHAPE_DATA"])


def chosen_landmarker() -> Landmarker:
    """With the weights that the command's first argument names, if any."""
    return Landmarker(weights=(sys.argv[1:] or [None])[0])


def install_peers() -> None:
    """Put MediaPipe and dlib in a folder of their own, once, and make them importable."""
    if not DLIB_MODEL.exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--upgrade", "--target", PEERS_FOLDER]
        # Only its model file is used, so the wheel for any Python will do.
        any_wheel = ["--no-deps", "--python-version", "3.12", "--only-binary", ":all:"]
        subprocess.run([*pip, *any_wheel, "mediapipe==0.10.21"], check=True)
        subprocess.run([*pip, "ai-edge-litert", "dlib-bin"], check=True)
        subprocess.run(["apt-get", "download", "libdlib-data"], cwd=PEERS_FOLDER, check=True)
        subprocess.run(["dpkg", "-x", *PEERS_FOLDER.glob("*.deb"), PEERS_FOLDER], check=True)
    # Last, so that the product keeps its own NumPy.
    sys.path.append(str(PEERS_FOLDER))


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(format_table([heading, *rows]), end="\n\n", flush=True)
