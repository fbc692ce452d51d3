"""The evaluation as one HTML page that needs no other file, no script and no network."""

import base64
import io
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import resources
from itertools import cycle
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.axes import Axes

from edge_shape.evaluation import plots
from edge_shape.evaluation.comparison import Evaluation, Size
from edge_shape.evaluation.point_map import point_map
from edge_shape.evaluation.protocol import cases
from edge_shape.evaluation.scores import BASELINE, ERROR_CAP, FAILURE, Scores
from edge_shape.evaluation.tables import cell_text
from edge_shape.files import replacing
from edge_shape.sinks.drawing import face_tile
from edge_shape.sinks.pictures import encode_picture

_SHOWN_CASES = 6
_TILE = 208
_PLOT_INCHES = 3.6, 3.0
"""A phone shows a plot this wide at its own size, so its text stays legible."""


def write_report(
    path: Path,
    title: str,
    evaluation: Evaluation,
    scores: Mapping[Size, Mapping[str, Scores]],
    asked: Sequence[Size],
) -> None:
    """`scores` holds the sizes that were asked for, and more for the plot against resolution."""
    unit, shown = evaluation.scheme.unit_name, {size: scores[size] for size in asked}
    by_size = {
        name: {
            evaluation.median_size(size): each[name].mean_percent for size, each in scores.items()
        }
        for name in evaluation.models
    }
    template = resources.files("edge_shape.evaluation").joinpath("report.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        title=title,
        evaluation=evaluation,
        unit=unit,
        failure=FAILURE,
        cap=ERROR_CAP,
        baseline=BASELINE,
        cell_text=cell_text,
        colours=dict(zip(evaluation.models, cycle(plots.COLOURS))),
        table=evaluation.table(shown),
        notes=evaluation.notes(shown),
        resolution=_plot(lambda axes: plots.plot_error_against_size(axes, by_size, unit=unit)),
        sections=[_section(evaluation, size, by_model) for size, by_model in shown.items()],
    )
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")


def _section(evaluation: Evaluation, size: Size, scores: Mapping[str, Scores]) -> dict[str, Any]:
    scheme, models = evaluation.scheme, evaluation.models
    errors = {name: each.percents for name, each in scores.items()}
    # Wide enough for nearly all of each model's curve, however good the models are.
    limit = 1.5 * max(float(np.percentile(errors[name], 95)) for name in models)
    limit = min(ERROR_CAP, max(1, np.ceil(limit)))
    worst = np.nan_to_num([scores[name].point_percents for name in models]).max()
    contours = next(iter(models.values())).info.contours
    return {
        "name": evaluation.size_name(size),
        "curves": _plot(
            lambda axes: plots.plot_cumulative_errors(
                axes, errors, limit=limit, unit=scheme.unit_name
            )
        ),
        "maps": {
            name: point_map(scheme, evaluation.names, contours, scores[name].point_percents, worst)
            for name in models
        },
        "galleries": {
            f"{rank} cases: {name}": list(_tiles(evaluation, size, scores[name], chosen, contours))
            for name in models
            for rank, chosen in _best_and_worst(scores[name]).items()
        },
    }


def _best_and_worst(scores: Scores) -> dict[str, list[int]]:
    order = np.argsort(scores.pixels / scores.units, kind="stable").tolist()
    count = min(_SHOWN_CASES, -(-len(order) // 2))
    return {"Best": order[:count], "Worst": order[::-1][:count]}


def _tiles(
    evaluation: Evaluation, size: Size, scores: Scores, chosen: list[int], contours: list[list[int]]
) -> Iterator[dict[str, Any]]:
    samples = [evaluation.samples[index] for index in chosen]
    # Names start at the folder that all share, so that they tell nothing of what is above it.
    root = Path(os.path.commonpath({each.picture.absolute().parent for each in evaluation.samples}))
    made = cases(samples, size, rough=evaluation.rough, scheme=evaluation.scheme)
    for index, sample, case in zip(chosen, samples, made, strict=True):
        tile = face_tile(case.image, scores.found[index], contours, size=_TILE, truth=case.truth)
        error = 100 * scores.pixels[index] / scores.units[index]
        yield {
            "picture": _data_url("image/jpeg", encode_picture(tile, Path("tile.jpg"))),
            "name": sample.picture.absolute().relative_to(root).as_posix(),
            "error": "not found" if np.isnan(error) else f"{error:.2f}%",
        }


def _plot(draw: Callable[[Axes], None]) -> str:
    with plots.styled_figure(*_PLOT_INCHES) as figure:
        draw(figure.subplots())
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return _data_url("image/svg+xml", svg.getvalue())


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
