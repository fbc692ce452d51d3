"""`edge-shape views`"""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from edge_shape.cli.options import WeightsOption, two_groups
from edge_shape.errors import InputError, OutputError
from edge_shape.files import refuse_to_overwrite

command = typer.Typer(
    no_args_is_help=True,
    help="Estimate a face's shape when turned or smiling from its frontal shape.",
)


MethodName = Literal["ours", "npe", "dlr", "fslr", "dnlr", "fsnlr", "mean"]
Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="A folder of labels named PERSON-VIEW, like IMM, or a CSV of person, view and file.",
    ),
]
SourceView = Annotated[
    str | None,
    typer.Option(
        "--from", metavar="VIEW", help="The frontal view.", show_default="1, frontal or neutral"
    ),
]
Views = Annotated[
    list[str] | None,
    typer.Option("--view", metavar="VIEW", help="A view to estimate; repeat.", show_default="all"),
]
Neighbours = Annotated[
    int | None,
    typer.Option("--neighbours", "-k", min=1, help="NPE's K.", show_default="cross-validated"),
]


@command.command()
def fit(
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write, as JSON.")],
    source: SourceView = None,
    views: Views = None,
    method: Annotated[
        MethodName | None,
        typer.Option(case_sensitive=False, help="The estimator.", show_default="ours; npe with -k"),
    ] = None,
    neighbours: Neighbours = None,
) -> None:
    """Learn from labels of the same people in several views."""
    from edge_shape.datasets.picture_search import is_picture_name
    from edge_shape.views.pairs import read_pairs
    from edge_shape.views.view_set import ViewSet

    if is_picture_name(output):
        raise OutputError(f"{output} is a picture's name: choose one such as views.json")
    method = method or ("npe" if neighbours else "ours")
    if neighbours and method != "npe":
        raise InputError(f"--neighbours is for --method npe, not {method}")
    paired = read_pairs(data, source=source, views=views or ())
    refuse_to_overwrite(output, paired.files)
    view_set = ViewSet.fit(paired, method, neighbours)
    view_set.save(output)
    for name, view in view_set.views.items():
        settings = [f"{key} {value:.3g}" for key, value in view.estimator.best_params_.items()]
        typer.echo(", ".join([f"view {name}: {len(view.sources)} people", *settings]))
    typer.echo(
        f"Wrote {output}: {method}, from view {paired.source}, {view_set.point_count} points"
    )


@command.command()
def predict(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `views fit` wrote.")],
    given: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A label file, or a photo, of a frontal face.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write to.")],
    views: Views = None,
    model: Annotated[
        Path | None,
        typer.Option(help="For a photo: a model of the views' scheme.", show_default="bundled"),
    ] = None,
    weights: WeightsOption = None,
) -> None:
    """Write a face's estimated shapes as .pts files, and a picture of them."""
    from edge_shape.datasets.picture_search import is_picture_name
    from edge_shape.views.prediction import found_subjects, labelled_subjects, write_estimates
    from edge_shape.views.view_set import ViewSet

    view_set = ViewSet.load(file)
    if is_picture_name(given):
        subjects = found_subjects(given, model, view_set.point_count, weights)
    elif model:
        raise InputError(f"--model is for a photo, and {given} is not one")
    else:
        subjects = labelled_subjects(given)
    stem = output / given.stem
    for path in write_estimates(view_set, subjects, stem, views or (), [file, given], weights):
        typer.echo(path)


@command.command()
def evaluate(
    data: Data,
    source: SourceView = None,
    views: Views = None,
    neighbours: Neighbours = None,
    eyes: Annotated[
        str | None,
        typer.Option(metavar="13-20,21-28", help="Each eye's points.", show_default="worked out"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    plots: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write plots of errors and shapes here.")
    ] = None,
) -> None:
    """Compare all estimators on each view, leaving out one person at a time."""
    from edge_shape.cli.progress import Progress
    from edge_shape.evaluation.plots import refuse_other_files
    from edge_shape.views.evaluation import ALIGNMENT, FEWEST_PEOPLE_TO_TEST, compare
    from edge_shape.views.pairs import read_pairs
    from edge_shape.views.plots import FILES, save_plots

    if plots:
        refuse_other_files(plots, FILES)
    eye_points = two_groups(eyes, "--eyes")
    paired = read_pairs(data, source=source, views=views or (), at_least=FEWEST_PEOPLE_TO_TEST)
    with Progress() as progress:
        comparison = compare(paired, neighbours=neighbours, eyes=eye_points, progress=progress)
    if as_json:
        typer.echo(json.dumps(comparison.summary()))
    else:
        typer.echo(
            f"From view {paired.source}, {comparison.protocol}: mean point error in % of the "
            f"{comparison.scheme.unit_name}.\nAlignment: {ALIGNMENT}.\n\n{comparison.table()}\n\n"
            "The last two columns are Table 1 of Liu, Cui and Jin, in pixels at an unstated scale."
        )
    if plots:
        typer.echo(f"Wrote {' and '.join(map(str, save_plots(comparison, plots)))}", err=True)
