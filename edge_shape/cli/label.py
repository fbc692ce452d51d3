"""`edge-shape label`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from edge_shape.cli.options import WeightsOption

Format = Literal["pts", "dlib", "coco", "cvat", "dlc", "yolo"]

_OUTPUT = "A folder, or a .xml (dlib), .json (COCO), .csv (DeepLabCut) or .yaml (YOLO-pose)."
_VIDEO = "For a video"


def command(
    inputs: Annotated[list[Path], typer.Argument(help="Pictures, folders of them, or videos.")],
    output: Annotated[Path, typer.Option("--output", "-o", help=_OUTPUT)],
    format_name: Annotated[
        Format | None,
        typer.Option("--format", help="A new folder gets pts, or dlc for an object in a video."),
    ] = None,
    model: Annotated[Path | None, typer.Option(help="In place of the bundled model.")] = None,
    weights: WeightsOption = None,
    frames: Annotated[
        int,
        typer.Option(
            min=1, max=1000, metavar="N", help="How many frames to pick.", rich_help_panel=_VIDEO
        ),
    ] = 20,
    labelled: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DATA",
            help="Labels that you have: frames unlike them are picked. May be repeated.",
            rich_help_panel=_VIDEO,
        ),
    ] = None,
) -> None:
    """Write model-labelled files for a person to correct and train on. Never overwrites."""
    from edge_shape.cli.progress import Progress
    from edge_shape.datasets import read_dataset
    from edge_shape.datasets.labelling import Labelling
    from edge_shape.runtime.landmarker import Landmarker

    landmarker = Landmarker(model, weights=weights)
    labelling = Labelling(inputs, output, format_name, kind=landmarker.info.kind)
    samples = read_dataset(*labelled) if labelled else []
    with Progress() as progress:
        labelling.write(landmarker, progress, frames=frames, labelled=samples)
    tally, destination = labelling.tally, labelling.destination
    lines = {
        "shapes written": tally.labels,
        "pictures labelled": tally.labelled,
        "frames picked and saved": tally.picked,
        "pictures that keep the labels they had": tally.kept,
        f"pictures with no {landmarker.info.kind} found": tally.empty,
        "files that could not be read": tally.unreadable,
    }
    typer.echo(f"Model-labelled, as {destination.format_name}, in {destination.path}:")
    for name, count in lines.items():
        if count or name == "shapes written":
            typer.echo(f"  {name}: {count}")
    if tally.unreadable or not (tally.labels or tally.kept or tally.picked):
        raise typer.Exit(1)
