"""Plots of a comparison, after the paper's figures 3 and 4."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from edge_shape.evaluation import plots
from edge_shape.evaluation.plots import COLOURS, GREY
from edge_shape.evaluation.scores import BASELINE
from edge_shape.views.evaluation import Comparison

FILES = "errors.png", "shapes.png"
_COLUMNS = 5


def save_plots(comparison: Comparison, folder: Path) -> list[Path]:
    errors, shapes = (folder / name for name in FILES)
    with plots.styled_figure(11, 4) as figure:
        by_view, cumulative = figure.subplots(1, 2, width_ratios=(3, 2))
        _plot_by_view(by_view, comparison)
        _plot_cumulative(cumulative, comparison)
        plots.save_figure(figure, errors)
    views = list(comparison.paired.pairs)
    rows, columns = math.ceil(len(views) / _COLUMNS), min(len(views), _COLUMNS)
    with plots.styled_figure(max(2.6 * columns, 4.5), 2.8 * rows + 0.6) as figure:
        for index, view in enumerate(views, 1):
            _plot_median_case(figure.add_subplot(rows, columns, index), comparison, view)
        figure.suptitle("The person with the median error in each view")
        plots.save_figure(figure, shapes)
    return [errors, shapes]


def _plot_by_view(axes: Axes, comparison: Comparison) -> None:
    views, width = list(comparison.paired.pairs), 0.84 / len(comparison.scores)
    colours = [GREY, *COLOURS]
    for index, method in enumerate(comparison.scores):
        places = np.arange(len(views)) + (index + 0.5) * width - 0.42
        axes.bar(places, comparison.percents(method), width, color=colours[index])
    axes.set_xticks(range(len(views)), views)
    axes.set(xlabel="view", ylabel=f"mean error, % of {comparison.scheme.unit_name}")
    axes.set_title(f"From view {comparison.paired.source}: {comparison.protocol}")
    axes.grid(False, axis="x")


def _plot_cumulative(axes: Axes, comparison: Comparison) -> None:
    errors = {
        BASELINE if method == "mean" else method: np.concatenate(
            [each.percents for each in by_view.values()]
        )
        for method, by_view in comparison.scores.items()
    }
    limit = math.ceil(np.percentile(errors[BASELINE], 98)) + 1
    plots.plot_cumulative_errors(axes, errors, limit=limit, unit=comparison.scheme.unit_name)
    axes.set_title("All views")


def _plot_median_case(axes: Axes, comparison: Comparison, view: str) -> None:
    scores = comparison.scores["ours"][view]
    median = scores.percents.argsort()[len(scores.percents) // 2]
    truth, estimate = scores.truth[median], scores.found[median]
    axes.plot(*np.stack([truth, estimate]).transpose(2, 0, 1), color=GREY, linewidth=0.8)
    axes.plot(*truth.T, "o", color=COLOURS[1], markersize=3, label="true shape")
    axes.plot(*estimate.T, "o", color=COLOURS[0], markersize=3, label="our estimate")
    axes.set_title(f"view {view}: {scores.percents[median]:.1f}%", loc="center")
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.12)
    axes.invert_yaxis()
    axes.set_axis_off()
