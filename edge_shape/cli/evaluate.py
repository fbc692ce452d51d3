"""`edge-shape evaluate`."""

import json
import math
from pathlib import Path
from typing import Annotated

import typer

from edge_shape.cli.options import WeightsOption
from edge_shape.errors import InputError, OutputError

_BUNDLED = "bundled"
_SMALLEST_SIZE = 2


def command(
    data: Annotated[Path, typer.Argument(help="A label file, or a folder of labelled pictures.")],
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help=f"A model, or `{_BUNDLED}`. Repeat it to compare them."),
    ] = None,
    weights: WeightsOption = None,
    eye_distance: Annotated[
        list[float] | None,
        typer.Option(
            metavar="PIXELS", help="Shrink faces to this, or objects to this size. May be repeated."
        ),
    ] = None,
    rough: Annotated[
        bool, typer.Option("--rough", help="Add a cheap camera's blur, noise and JPEG.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a JSON object for each model and size.")
    ] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page of plots and cases.")
    ] = None,
) -> None:
    """Measure how far models' points are from the labels."""
    from edge_shape.cli.progress import Progress
    from edge_shape.datasets import read_dataset
    from edge_shape.evaluation.comparison import Evaluation, Size
    from edge_shape.evaluation.scores import FAILURE
    from edge_shape.evaluation.tables import format_table
    from edge_shape.runtime.landmarker import Landmarker

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"{report}: the report needs a name that ends in .html")
    if not all(_SMALLEST_SIZE <= size < math.inf for size in eye_distance or []):
        raise InputError(f"--eye-distance must be at least {_SMALLEST_SIZE} pixels")
    sizes: list[Size] = [*dict.fromkeys(eye_distance)] if eye_distance else [None]
    models = {
        name: Landmarker(None if name == _BUNDLED else name, weights=weights)
        for name in model or [_BUNDLED]
    }
    evaluation = Evaluation(models, read_dataset(data), rough=rough)
    with Progress() as progress:
        scores = evaluation.run([*sizes, *(evaluation.sweep() if report else [])], progress)
    asked = {size: scores[size] for size in sizes}
    if as_json:
        for size, by_model in asked.items():
            typer.echo("\n".join(map(json.dumps, evaluation.records(size, by_model))))
    else:
        typer.echo(format_table(evaluation.table(asked), markdown=False))
        typer.echo(
            f"\n{len(evaluation.samples)} samples. Percents are of the "
            f"{evaluation.scheme.unit_name}; the spread is the standard deviation; "
            f"over {FAILURE:g}% is a failure."
        )
        for note in evaluation.notes(asked):
            typer.echo(note)
    if report:
        from edge_shape.evaluation.report import write_report

        write_report(report, data.resolve().name, evaluation, scores, sizes)
