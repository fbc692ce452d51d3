"""`edge-shape train`."""

import re
import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edge_shape.cli.options import WeightsOption, two_groups
from edge_shape.errors import InputError

if TYPE_CHECKING:
    from edge_shape.datasets.sample import Sample
    from edge_shape.training.cascade import Run

MethodName = Literal["default", "krr-p", "krr-c1", "svr-p", "svr-c1"]

_OVERRIDES = "Worked out from the data unless given (points count from 0)"
_PAPER = "With --method"
_MOST_TO_REFIT = 1000
_PAPER_EYE_DISTANCE = 10
_POOR = """\
Warning: this model {fault}. Likely causes:
- Some labels are wrong or out of order. Look at them: edge-shape inspect {sets} -o sheet.png
- The pictures set aside show poses, places or light that the others lack: label more like them.
- {last}"""
_LAST_CAUSE = {
    "face": "The points are not on a face: train with --kind object.",
    "object": "The points lie on several things that move apart: train a model for each.",
}


def command(
    data: Annotated[
        list[Path],
        typer.Argument(help="Label files, or folders of labelled pictures. Several are merged."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="RUN", help="The folder for what is learned.")
    ],
    features: Annotated[
        Literal["learned", "gradient"] | None,
        typer.Option(help="Faces use the bundled model's learned ones. Gradients need only DATA."),
    ] = None,
    method: Annotated[
        MethodName, typer.Option(help="Or one of Rivera and Martinez's, as published.")
    ] = "default",
    eye_distance: Annotated[
        float | None,
        typer.Option(metavar="PIXELS", help="Train for faces of this size, in place of all sizes."),
    ] = None,
    views: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Add turned and smiling faces, from `views fit`."),
    ] = None,
    weights: WeightsOption = None,
    set_aside: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="Measure the error on this share: 0.1, or 0.2 of a video's frames.",
        ),
    ] = None,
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
    if set_aside is not None and not 0 <= set_aside <= 0.5:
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
    from edge_shape.evaluation.validation import validate
    from edge_shape.training import run_folder, selection
    from edge_shape.training.recipes import train
    from edge_shape.training.scheme import work_out_scheme

    run_folder.check_destination(output)
    samples = selection.usable(read_dataset(*data, at_least=selection.LEAST_SAMPLES))
    # A stretch of video may hold poses, or corrections, that the rest lacks.
    is_refitted = len(samples) <= _MOST_TO_REFIT and selection.has_frames(samples)
    if set_aside is None:
        set_aside = 0.2 if is_refitted else 0.1
    kept, aside = selection.set_aside(samples, set_aside, seed)
    scheme = work_out_scheme(kept, kind=kind, eyes=eye_points, mirror=pairs, weights=weights)
    if method != "default":
        eye_distance = eye_distance or _PAPER_EYE_DISTANCE

    def fit(labelled: "list[Sample]") -> "Run":
        trained_on, made = f"{len(labelled)} {scheme.kind}s", []
        if views:
            from edge_shape.views.synthesis import synthetic_samples

            made = synthetic_samples(labelled, views, scheme)
            trained_on += f" and {len(made)} synthetic views"
        with Progress() as progress:
            if method == "default":
                run = train(
                    [*labelled, *made],
                    scheme,
                    features=features,
                    anchors=anchor_points,
                    eye_pixels=eye_distance,
                    seed=seed,
                    progress=progress,
                )
            else:
                from edge_shape.manifolds import train_paper

                run = train_paper(
                    [*labelled, *made],
                    scheme,
                    method,
                    eye_distance or _PAPER_EYE_DISTANCE,
                    variance=variance,
                    mode_limit=mode_limit,
                    seed=seed,
                    progress=progress,
                )
        return run.described({"Trained on": f"{trained_on}, with seed {seed}"})

    run = fit(kept)
    error, fault = validate(run, aside, eye_distance)
    if aside and is_refitted:
        run, error = fit(samples), f"{error}; then trained again with them"
    run = run.described({"Error": error})
    run_folder.save_run(run, output)
    next_step = f" Next: edge-shape export {shlex.quote(str(output))} -o model.onnx"
    typer.echo(f"Trained in {time.monotonic() - started:.0f} s.{'' if fault else next_step}")
    print_lines(scheme_lines(run.info) | run.info.details)
    if fault:
        sets = " ".join(shlex.quote(str(path)) for path in data)
        typer.echo(_POOR.format(fault=fault, sets=sets, last=_LAST_CAUSE[scheme.kind]), err=True)


def _pairs(text: str | None) -> list[list[int]] | bool:
    if text is None or text.lower() == "none":
        return text is None
    pairs = "".join(text.split()).split(",")
    if not all(re.fullmatch(r"\d{1,4}:\d{1,4}", pair) for pair in pairs):
        raise InputError(f"--mirror takes pairs of points, such as 0:4,1:3, or none, not {text}")
    return [[int(point) for point in pair.split(":")] for pair in pairs]
