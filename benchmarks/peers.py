"""Accuracy and speed beside MediaPipe and dlib, which this installs apart from the product."""

from pathlib import Path

import numpy as np

from benchmarks.common import data_folder, install_peers, print_table
from edge_shape import Landmarker
from edge_shape.datasets import read_dataset
from edge_shape.evaluation.plots import plot_error_against_size, save_figure, styled_figure
from edge_shape.evaluation.protocol import cases
from edge_shape.evaluation.scores import locator, score

PLOT = Path(__file__).parents[1] / "docs/pictures/peers.png"
_SIZES, _TABLE_SIZES = (5, 7, 10, 14, 20), (5, 10, 20)


def main() -> None:
    install_peers()
    from benchmarks import speed
    from benchmarks.rivals import Dlib, MediaPipe

    landmarker, folder = Landmarker(), data_folder() / "300w"
    reference, training = np.array(landmarker.info.reference_shape), read_dataset(folder / "train")
    tunings = [
        list(cases(training[::2], size, rough=rough))
        for size, rough in [(20, False), (10, False), (10, True)]
    ]
    mixed = [case for tuning in tunings for case in tuning[::8]]
    # In each cell of the table, a peer gets the best of its ways.
    programs = {
        "edge-shape": [locator(landmarker)],
        "edge-shape, open": [locator(Landmarker(weights="open"))],
        "MediaPipe": [MediaPipe(reference, tuning) for tuning in tunings],
        "dlib": [Dlib(reference, mixed, passes) for passes in (1, 2)],
    }
    errors = {}
    for part, sizes in {"test": _SIZES, "hard": _TABLE_SIZES}.items():
        samples = read_dataset(folder / part)
        for rough in (False, True):
            for size in sizes:
                made = list(cases(samples, size, rough=rough))
                for name, ways in programs.items():
                    errors[part, rough, size, name] = min(
                        score(way, made).mean_percent for way in ways
                    )
        columns = [(rough, size) for rough in (False, True) for size in _TABLE_SIZES]
        print_table(
            [
                f"`{part}`",
                *(f"{'rough' if rough else 'clean'} {size} px" for rough, size in columns),
            ],
            [[name, *(errors[part, *column, name] for column in columns)] for name in programs],
        )
    with styled_figure(9, 3.6) as figure:
        for axes, rough in zip(figure.subplots(1, 2), (False, True), strict=True):
            curves = {
                name: {size: errors["test", rough, size, name] for size in _SIZES}
                for name in programs
            }
            plot_error_against_size(axes, curves)
            axes.set_title("With blur, noise and JPEG" if rough else "Clean pictures")
        save_figure(figure, PLOT)
    speed.main()


if __name__ == "__main__":
    main()
