"""`edge-shape inspect`."""

import json
import os
import textwrap
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from edge_shape.errors import OutputError, printable

_SHEET = "contact-sheet.png"
_SHOWN_NOTES = 5


def command(
    data: Annotated[
        list[Path], typer.Argument(help="Label files, or folders of labelled pictures.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Where the contact sheet goes.", show_default=_SHEET),
    ] = None,
    worst: Annotated[int, typer.Option(min=0, max=600, help="How many labels to list.")] = 6,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Check a labelled set, draw a contact sheet, and list the labels most likely to be wrong."""
    from edge_shape.cli.progress import Progress
    from edge_shape.datasets import check_dataset
    from edge_shape.datasets.findings import abridge
    from edge_shape.datasets.inspection import Inspection
    from edge_shape.datasets.picture_search import is_picture_name
    from edge_shape.files import refuse_to_overwrite
    from edge_shape.sinks.pictures import save_picture

    output = output or _free_name()
    if not is_picture_name(output):
        raise OutputError(f"{output}: the contact sheet needs a name like sheet.png or sheet.jpg")
    dataset = check_dataset(*data)
    refuse_to_overwrite(output, [sample.picture for sample in dataset.samples])
    summary: dict[str, Any] = {"samples": 0}
    if dataset.samples:
        with Progress() as progress:
            inspection = Inspection(dataset, worst, progress)
        save_picture(inspection.contact_sheet(), output)
        summary = inspection.summary() | {"contact_sheet": str(output)}
    faults, notes = dataset.findings.faults, dataset.findings.notes
    if as_json:
        summary["faults"] = [fault._asdict() for fault in faults]
        summary["notes"] = [note._asdict() for note in notes]
        typer.echo(json.dumps(summary))
    else:
        if dataset.samples:
            _print_summary(summary)
        if notes:
            typer.echo("\n  ".join(["\nNotes", *abridge(notes, _SHOWN_NOTES)]))
    dataset.findings.raise_faults()


def _free_name() -> Path:
    """A name that the user did not choose may replace only an earlier sheet of ours."""
    from edge_shape.sinks.pictures import is_signed

    first = Path(_SHEET)
    names = (first.with_stem(f"{first.stem}-{n}") if n > 1 else first for n in count(1))
    return next(name for name in names if not os.path.lexists(name) or is_signed(name))


def _print_summary(summary: dict[str, Any]) -> None:
    from edge_shape.datasets.outliers import WORTH_A_LOOK

    sizes = "{smallest:g} to {largest:g} px, median {median:g}"
    rows = {
        "samples": summary["samples"],
        "points in each": summary["points"],
        "names": printable(textwrap.shorten(", ".join(summary["names"] or ()), 75)) or None,
        "pictures": summary["pictures"],
        "videos": summary["videos"] or None,
        "people or photos": summary["groups"],
        "with a box": summary["samples_with_boxes"],
        "with missing points": summary["samples_with_missing_points"],
        "shape size": sizes.format_map(summary["shape_size_pixels"]),
        "contact sheet": summary["contact_sheet"],
    }
    for name, value in rows.items():
        if value is not None:
            typer.echo(f"{name:<21}{value}")
    if summary["suspects"]:
        typer.echo(f"\nMost likely to be wrong (a score over {WORTH_A_LOOK} deserves a look)")
    for rank, outlier in enumerate(summary["suspects"], 1):
        typer.echo(printable("{:>3}. score {score:<5} {label}: {reason}".format(rank, **outlier)))
