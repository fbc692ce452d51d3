"""`edge-shape train`."""

import re
import shlex
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edge_shape.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from edge_shape.datasets.sample import Sample
    from edge_shape.training.cascade import Run

Method = Literal["default", "krr-p", "krr-c1", "svr-p", "svr-c1"]

_OVERRIDES = "Worked out from the data unless given (points count from 0)"
_PAPER = "With --method"
_TEST_EYE_DISTANCES = 5, 10, 20
_PAPER_EYE_DISTANCE = 10
_POINTS = r"\d{1,4}(-\d{1,4})?(\+\d{1,4}(-\d{1,4})?)*"


def command(
    data: Annotated[Path, typer.Argument(help="A label file, or a folder of labelled pictures.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="RUN", help="The folder for what is learned.")
    ],
    features: Annotated[
        Literal["learned", "gradient"] | None,
        typer.Option(help="Faces use the bundled model's learned ones. Gradients need only DATA."),
    ] = None,
    method: Annotated[
        Method, typer.Option(help="Or one of Rivera and Martinez's, as published.")
    ] = "default",
    eye_distance: Annotated[
        float | None,
        typer.Option(metavar="PIXELS", help="Train for faces of this size, in place of all sizes."),
    ] = None,
    views: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Add turned and smiling faces, from `views fit`."),
    ] = None,
    set_aside: Annotated[
        float, typer.Option(metavar="SHARE", help="Keep this share out, to measure the error on.")
    ] = 0.1,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Makes a run repeatable.")
    ] = 0,
    kind: Annotated[
        Literal["face", "object"] | None,
        typer.Option(help="What the points are on.", rich_help_panel=_OVERRIDES),
    ] = None,
    eyes: Annotated[
        str | None,
        typer.Option(metavar="13-20,21-28", help="Each eye's points.", rich_help_panel=_OVERRIDES),
    ] = None,
    mirror: Annotated[
        str | None,
        typer.Option(
            metavar="0:4,1:3",
            help="Points that swap in a mirror, or `none`.",
            rich_help_panel=_OVERRIDES,
        ),
    ] = None,
    anchors: Annotated[
        str | None,
        typer.Option(
            metavar="2,5",
            help="Align by two points, not the whole shape.",
            rich_help_panel=_OVERRIDES,
        ),
    ] = None,
    variance: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="The share of shape variance that the modes keep.",
            rich_help_panel=_PAPER,
        ),
    ] = None,
    mode_limit: Annotated[
        float | None,
        typer.Option(
            metavar="N", help="Hold each mode within N standard deviations.", rich_help_panel=_PAPER
        ),
    ] = None,
) -> None:
    """Learn a landmark model from labelled pictures."""
    started = time.monotonic()
    eye_points, anchor_points = two_groups(eyes, "--eyes"), two_groups(anchors, "--anchors")
    pairs = _pairs(mirror)
    if not 0 <= set_aside <= 0.5:
        raise InputError("--set-aside must be from 0 to 0.5")
    if eye_distance is not None and not 3 <= eye_distance <= 200:
        raise InputError("--eye-distance must be from 3 to 200 pixels")
    if method != "default" and (features or anchors):
        raise InputError(f"--method {method} has its own features and anchors: leave those out")
    if method == "default" and (variance, mode_limit) != (None, None):
        raise InputError("--variance and --mode-limit go with --method, such as krr-p")

    from edge_shape.cli.info import print_lines, scheme_lines
    from edge_shape.cli.progress import Progress
    from edge_shape.datasets import read_dataset
    from edge_shape.training import run_folder, selection
    from edge_shape.training.recipes import train
    from edge_shape.training.scheme import work_out_scheme

    run_folder.check_destination(output)
    samples = selection.usable(read_dataset(data, at_least=selection.LEAST_SAMPLES))
    kept, aside = selection.set_aside(samples, set_aside, seed)
    scheme = work_out_scheme(kept, kind=kind, eyes=eye_points, mirror=pairs)
    trained_on = f"{len(kept)} {scheme.kind}s"
    if views:
        from edge_shape.views.synthesis import synthetic_samples

        made = synthetic_samples(kept, views, scheme)
        kept, trained_on = [*kept, *made], f"{trained_on} and {len(made)} synthetic views"
    with Progress() as progress:
        if method == "default":
            run = train(
                kept,
                scheme,
                features=features,
                anchors=anchor_points,
                eye_pixels=eye_distance,
                seed=seed,
                progress=progress,
            )
        else:
            from edge_shape.manifolds import train_paper

            eye_distance = eye_distance or _PAPER_EYE_DISTANCE
            run = train_paper(
                kept,
                scheme,
                method,
                eye_distance,
                variance=variance,
                mode_limit=mode_limit,
                seed=seed,
                progress=progress,
            )
    details = run.info.details | {"Trained on": f"{trained_on}, with seed {seed}"}
    details["Error"] = _error_on(aside, run, eye_distance)
    run = replace(run, info=replace(run.info, details=details))
    run_folder.save_run(run, output)
    next_step = f"edge-shape export {shlex.quote(str(output))} -o model.onnx"
    typer.echo(f"Trained in {time.monotonic() - started:.0f} s. Next: {next_step}")
    print_lines(scheme_lines(run.info) | details)


def _error_on(aside: "Sequence[Sample]", run: "Run", eye_distance: float | None) -> str:
    from edge_shape.evaluation.comparison import Evaluation
    from edge_shape.evaluation.scores import BASELINE
    from edge_shape.runtime.landmarker import Landmarker
    from edge_shape.training.export import model_bytes

    if not aside:
        return "not measured, as nothing was set aside"
    trial = Evaluation({"model": Landmarker(model_bytes(run))}, aside)
    sizes: Sequence[float | None] = [None]
    if trial.scheme.eyes:
        sizes = (
            [eye_distance]
            if eye_distance
            else [size for size in trial.sweep() if size in _TEST_EYE_DISTANCES] or sizes
        )
    figures = []
    for size, scores in trial.run(sizes).items():
        where = f"at {size:g} px" if size else f"({scores['model'].pixels.mean():.2f} px)"
        figures.append(f"{scores['model'].mean_percent:.2f}% {where}")
    baseline = f"the mean shape gets {scores[BASELINE].mean_percent:.1f}%"
    measure = f"of the {trial.scheme.unit_name}, on {len(aside)} set aside"
    return f"{', '.join(figures)}, {measure}; {baseline}"


def two_groups(text: str | None, option: str) -> list[list[int]] | None:
    """`0-2+7,9` is the points 0, 1, 2 and 7, and the point 9."""
    if text is None:
        return None
    groups = re.split("[,:]", "".join(text.split()))
    if len(groups) != 2 or not all(re.fullmatch(_POINTS, group) for group in groups):
        raise InputError(
            f"{option} takes two groups of points, such as 3,8 or 0-2+7,4-6, not {text}"
        )
    runs = [[sorted(map(int, run.split("-"))) for run in group.split("+")] for group in groups]
    return [[point for run in group for point in range(run[0], run[-1] + 1)] for group in runs]


def _pairs(text: str | None) -> list[list[int]] | bool:
    if text is None or text.lower() == "none":
        return text is None
    pairs = "".join(text.split()).split(",")
    if not all(re.fullmatch(r"\d{1,4}:\d{1,4}", pair) for pair in pairs):
        raise InputError(f"--mirror takes pairs of points, such as 0:4,1:3, or none, not {text}")
    return [[int(point) for point in pair.split(":")] for pair in pairs]
