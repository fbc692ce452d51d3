"""Finding and following objects: `python -m benchmarks.objects DEEPLABCUT/examples`.

Each of DeepLabCut's example projects is trained on the first four fifths of its frames with the
default options. The last fifth is then searched with no box, and the project's video is run.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.training_scale import measure
from edge_shape import Landmarker
from edge_shape.datasets import read_dataset
from edge_shape.evaluation.comparison import Evaluation
from edge_shape.evaluation.scores import BASELINE


def first_frames(project: Path, count: int, scratch: Path) -> Path:
    """The project as DeepLabCut saved it, less the labels after the first `count`."""
    (labels,) = project.glob("labeled-data/*/*.csv")
    (copy := scratch / labels.relative_to(project)).parent.mkdir(parents=True)
    for picture in labels.parent.glob("*.png"):
        (copy.parent / picture.name).symlink_to(picture.resolve())
    copy.write_text("".join(labels.read_text().splitlines(keepends=True)[: 3 + count]))
    return scratch / "labeled-data"


def followed(video: Path, model: Path, output: Path) -> dict[str, object]:
    seconds, cpu_seconds, _ = map(float, measure("run", video, "--model", model, "-o", output))
    frames = [json.loads(line)["faces"] for line in output.read_text().splitlines()]
    shapes = np.array([faces[0]["points"] for faces in frames if faces])
    axes = (shapes[:, 0] - shapes[:, -1]) @ (1, 1j)
    return {
        "frames with the object": f"{len(shapes)} of {len(frames)}",
        "frames with a second one": sum(len(faces) > 1 for faces in frames),
        "ids": len({face["id"] for faces in frames for face in faces}),
        "swaps of head and tail": int((np.abs(np.angle(axes[1:] / axes[:-1])) > np.pi / 2).sum()),
        "`run`, frames a second": round(len(frames) / seconds),
        "`run`, frames a CPU second": round(len(frames) / cpu_seconds),
    }


def figures(project: Path, scratch: Path) -> dict[str, object]:
    samples, model = read_dataset(project), scratch / "model.onnx"
    count = round(0.8 * len(samples))
    training = measure("train", first_frames(project, count, scratch), "-o", scratch / "run")
    measure("export", scratch / "run", "-o", model)
    landmarker = Landmarker(model)
    scores = Evaluation({"model": landmarker}, samples[count:]).run([None])[None]
    pixels = scores["model"].pixels
    found = {
        "`train`, seconds, CPU seconds and GB": ", ".join(training),
        "`train` reports": landmarker.info.details["Error"],
        "last fifth: found": f"{np.isfinite(pixels).sum()} of {len(pixels)}",
        "last fifth: error, px": float(np.nanmean(pixels)),
        "last fifth: error, %": scores["model"].mean_percent,
        "last fifth: its own mean shape, px": float(scores[BASELINE].pixels.mean()),
    }
    for video in project.glob("videos/*.mp4"):
        found |= followed(video, model, scratch / "frames.jsonl")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="a DeepLabCut project, or a folder of them")
    for config in sorted(parser.parse_args().examples.rglob("config.yaml")):
        with tempfile.TemporaryDirectory() as scratch:
            print_table([config.parent.name, ""], figures(config.parent, Path(scratch)).items())


if __name__ == "__main__":
    main()
