"""The figures of docs/views.md, through the real commands: `python -m benchmarks.views`."""

import argparse
import itertools
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import data_folder, print_table
from edge_shape.shapes.alignment import laid_on
from edge_shape.shapes.measures import percent_of_eye_distance
from edge_shape.views import METHODS
from edge_shape.views.pairs import read_pairs

TRAINING_PEOPLE, TEST_PEOPLE = range(1, 31), range(31, 41)
EYES = range(13, 21), range(21, 29)


def edge_shape(*arguments: object) -> str:
    command = [sys.executable, "-m", "edge_shape", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compare_estimators() -> None:
    started = time.perf_counter()
    print(edge_shape("views", "evaluate", data_folder() / "imm"))
    print(f"The table took {time.perf_counter() - started:.0f} s.\n")


def compare_on_unseen_people() -> None:
    pairs, split = read_pairs(data_folder() / "imm").pairs.values(), len(TRAINING_PEOPLE)
    figures = []
    for method in METHODS.values():
        errors = []
        for _, X, y in pairs:
            estimates = laid_on(method().fit(X[:split], y[:split]).predict(X[split:]), y[split:])
            errors.append(percent_of_eye_distance(estimates, y[split:], EYES))
        figures.append(float(np.mean(errors)))
    print_table(["fitted on 1-30", *METHODS], [["tested on 31-40", *figures]])


def train_with_views(work: Path) -> None:
    def subset(name: str, people: range, views: str) -> Path:
        (work / name).mkdir()
        for person in people:
            for file in (data_folder() / "imm").glob(f"{person:02}-[{views}]*"):
                shutil.copy(file, work / name)
        return work / name

    frontal = subset("frontal", TRAINING_PEOPLE, "1")
    paired = subset("paired", TRAINING_PEOPLE, "1-6")
    tested = {"turned": "34", "smiling": "2", "frontal": "1"}
    tests = [subset(f"test-{name}", TEST_PEOPLE, views) for name, views in tested.items()]
    edge_shape("views", "fit", paired, "-o", work / "views.json")
    trainings: dict[str, list[object]] = {
        "frontal pictures": [frontal],
        "the same with `--views`": [frontal, "--views", work / "views.json"],
        "all six real views": [paired],
    }
    cases = list(itertools.product(("learned", "gradient"), trainings))
    models = [work / f"{index}.onnx" for index in range(len(cases))]
    for (features, name), model in zip(cases, models, strict=True):
        settings = "--features", features, "--set-aside", 0, "-o", work / "run"
        edge_shape("train", *trainings[name], *settings)
        edge_shape("export", work / "run", "-o", model)
    options = *(f"--model={model}" for model in models), "--eye-distance", 10, "--json"
    reports = [edge_shape("evaluate", test, *options).splitlines() for test in tests]
    rows, baselines = [], dict[str, float]()
    for (features, name), *lines in zip(cases, *reports, strict=True):
        turned, *others = (json.loads(line)["mean_error_percent"] for line in lines)
        change = turned / baselines.setdefault(features, turned) - 1
        rows.append([features, name, turned, f"{change:+.0%}" if change else "", *others])
    print_table(["features", "trained on", "turned", "change", "smiling", "frontal"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["estimators", "training"], help="or both")
    part = parser.parse_args().part
    if part != "training":
        compare_estimators()
        compare_on_unseen_people()
    if part != "estimators":
        with tempfile.TemporaryDirectory() as work:
            train_with_views(Path(work))


if __name__ == "__main__":
    main()
