"""`edge-shape info`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from edge_shape.cli.options import WeightsOption
from edge_shape.errors import printable
from edge_shape.runtime.model_info import ModelInfo


def command(
    model: Annotated[
        Path | None, typer.Argument(help="A file that `export` wrote, or else the bundled model.")
    ] = None,
    weights: WeightsOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print all of its metadata.")] = False,
) -> None:
    """Describe a model, with the terms of every file that a run would load."""
    from edge_shape.runtime.landmarker import Landmarker
    from edge_shape.runtime.model_file import terms_in

    landmarker = Landmarker(model, weights=weights)
    path, opened, info = model or landmarker.weights.landmarks, landmarker.model, landmarker.info
    terms = {str(file): terms_in(file) for file in landmarker.files_besides_model}
    if as_json:
        typer.echo(
            json.dumps({"point_count": info.point_count} | asdict(info) | {"also_loads": terms})
        )
        return
    outputs = "points and their expected errors"
    if info.kind == "face":
        outputs += "; score, pose and signals" + ("" if opened.knows_faces else " from the weights")
    lines = {"File": f"{path} ({path.stat().st_size / 1e6:.2f} MB, format {info.format_version})"}
    lines |= scheme_lines(info)
    colour = "grey" if info.channels == 1 else "colour or grey"
    lines["Reads"] = (
        f"a {colour} patch {info.patch_size} px and {info.patch_extent:g} box sides wide"
    )
    print_lines(lines | {"Gives": outputs} | info.details | {"Terms": info.terms})
    for text, names in groupby(terms, terms.__getitem__):
        typer.echo()
        own = "The same." if text == info.terms else text
        print_lines({"Also loads": ", ".join(names), "Terms": own})


def scheme_lines(info: ModelInfo) -> dict[str, str]:
    """What the points are. Eyes are written as `train` takes them."""
    lines = {"Points": f"{info.point_count}, on {'a face' if info.kind == 'face' else 'an object'}"}
    if info.kind == "face":
        lines["Eyes"] = ",".join(map(_as_runs, info.eyes)) if info.eyes else "none"
    pairs = [f"{point}:{other}" for point, other in enumerate(info.mirror or []) if point < other]
    listed = f"{len(pairs)} pairs: {','.join(pairs[:6])}{',...' if pairs[6:] else ''}"
    return lines | {"Mirror": listed if pairs else "none"}


def print_lines(lines: Mapping[str, str]) -> None:
    """A heading and its text on each line."""
    width = max(map(len, lines))
    for heading, text in lines.items():
        if text:
            typer.echo(printable(f"{heading:{width}}  {text}"))


def _as_runs(points: Sequence[int]) -> str:
    runs = [list(run) for _, run in groupby(enumerate(points), lambda pair: pair[1] - pair[0])]
    return "+".join(f"{run[0][1]}-{run[-1][1]}" if run[1:] else str(run[0][1]) for run in runs)
