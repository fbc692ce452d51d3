"""`edge-shape bench`."""

from pathlib import Path
from typing import Annotated

import typer

from edge_shape.cli.options import WeightsOption


def command(
    model: Annotated[
        Path | None, typer.Option(help="A model of your own, in place of the bundled one.")
    ] = None,
    weights: WeightsOption = None,
    size: Annotated[str, typer.Option(metavar="W[xH]", help="The frame's size.")] = "640x480",
    faces: Annotated[int, typer.Option(min=1, help="How many faces are in view.")] = 1,
    threads: Annotated[int, typer.Option(min=1, max=256, help="Threads for onnxruntime.")] = 1,
    seconds: Annotated[float, typer.Option(min=0, max=3600, help="How long to measure.")] = 4,
    json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Time each stage on this machine, with frames a second and memory. It needs no camera."""
    from dataclasses import asdict
    from functools import partial
    from json import dumps

    from edge_shape.runtime.landmarker import Landmarker
    from edge_shape.service import machine, values
    from edge_shape.service.bench import measure
    from edge_shape.service.scene import EYE_DISTANCE, Scene

    try:
        width, height = values.size(size)
    except ValueError as error:
        raise typer.BadParameter(f"it must be {error}", param_hint="--size") from None
    height = height or width * 3 // 4
    load = partial(Landmarker, model, weights=weights, threads=threads)
    timings = measure(Scene(width, height, faces), load, seconds)
    if json:
        case = {"machine": machine.describe(), "width": width, "height": height, "faces": faces}
        typer.echo(dumps(case | {"threads": threads} | asdict(timings)))
        return
    typer.echo(machine.describe())
    typer.echo(
        f"{width}x{height}, {faces} face{'s' * (faces > 1)} "
        f"{EYE_DISTANCE:.0f} px between the eyes, {threads} thread{'s' * (threads > 1)}\n"
    )
    times = {
        "Load the models": timings.load_ms,
        **timings.stage_ms,
        "Track a frame, mean": timings.frame_ms,
        "Track a frame, 99th percentile": timings.slow_frame_ms,
    }
    for name, milliseconds in times.items():
        typer.echo(f"{name:32}{milliseconds:9.2f} ms")
    typer.echo(f"\n{'Frames a second':32}{timings.frames_per_second:9.0f}")
    typer.echo(f"{'Faces tracked in a frame':32}{timings.faces_tracked:9.1f}")
    typer.echo(f"{'Peak memory':32}{timings.peak_memory_mb:9.0f} MB")
