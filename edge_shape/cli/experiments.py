"""`edge-shape experiments`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from edge_shape.cli.options import WeightsOption


def command(
    data: Annotated[
        list[Path], typer.Argument(help="Sets of labelled faces. Each is split many times over.")
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FOLDER", help="For the results, and to resume from."
        ),
    ],
    trials: Annotated[
        int, typer.Option(min=1, max=100, metavar="N", help="Random splits of each set.")
    ] = 10,
    unseen: Annotated[
        Path | None,
        typer.Option(
            metavar="DATA", help="Faces that no model trained on, to compare with the default one."
        ),
    ] = None,
    boxes: Annotated[
        Literal["labels", "viola-jones"],
        typer.Option(help="Start from perturbed labels, or from OpenCV 4's detector."),
    ] = "labels",
    weights: WeightsOption = None,
) -> None:
    """Repeat Rivera and Martinez's experiments: seven methods, on faces of several sizes."""
    from edge_shape.cli.progress import Progress
    from edge_shape.manifolds.experiments.study import run_experiments

    with Progress() as progress:
        report = run_experiments(
            data,
            output,
            trials=trials,
            unseen=unseen,
            viola_jones=boxes == "viola-jones",
            weights=weights,
            progress=progress,
        )
    typer.echo(f"Wrote {report}")
