"""One look for every plot."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import NullLocator

from edge_shape.errors import OutputError
from edge_shape.evaluation.scores import BASELINE
from edge_shape.files import replacing
from edge_shape.runtime.geometry import Array

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222"]
GREY = "#8a949e"
_TICK_RATIO = 1.19
"""On a logarithmic axis, the numbers of closer ticks would touch."""
_LEGEND_INCHES = 2
_SOFTWARE = "edge-shape"
_STYLE = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "grid.color": "#e6e9ec",
    "legend.frameon": False,
    "lines.linewidth": 2,
    "lines.markersize": 5,
    "font.size": 10,
    "text.parse_math": False,
    "savefig.dpi": 150,
    # The same figures then give the same file.
    "svg.hashsalt": "edge-shape",
}


@contextmanager
def styled_figure(width: float = 6.4, height: float = 4.0) -> Iterator[Figure]:
    """A figure, in inches. Draw it and save it inside the block."""
    with matplotlib.rc_context():
        matplotlib.rcParams.update(_STYLE)  # type: ignore[arg-type]
        yield Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: Figure, path: Path) -> None:
    """Write a PNG, with one legend for the named lines of all its plots."""
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
    names = [name for name in lines if not name.startswith("_")]
    columns = int(figure.get_figwidth() / _LEGEND_INCHES)
    figure.legend(handles=[lines[n] for n in names], loc="outside lower center", ncols=columns)
    with replacing(path) as partial:
        figure.savefig(partial, metadata={"Software": _SOFTWARE})


def refuse_other_files(folder: Path, names: Iterable[str]) -> None:
    """Raise if a plot that we name would replace a file that `save_figure` did not write."""
    for path in (folder / name for name in names):
        if path.is_file() and f"Software\0{_SOFTWARE}".encode() not in path.read_bytes():
            raise OutputError(f"{path} would be replaced: move it, or choose another folder")


def plot_cumulative_errors(
    axes: Axes, errors: Mapping[str, Array], *, limit: float = 20, unit: str = "eye distance"
) -> None:
    """For each name, the share of cases within each error (count,), in percent of `unit`."""
    steps = np.linspace(0, limit, 401)
    for name, percents in errors.items():
        within = np.sort(percents).searchsorted(steps, "right") / len(percents)
        axes.plot(steps, 100 * within, **_line(name))
    axes.set(xlim=(0, limit), ylim=(0, 101), xlabel=f"error, % of {unit}")
    axes.set_ylabel("cases within that error, %")


def plot_error_against_size(
    axes: Axes, errors: Mapping[str, Mapping[float, float]], *, unit: str = "eye distance"
) -> None:
    """For each name, the mean error in percent at each size in pixels."""
    for name, by_size in errors.items():
        axes.plot(*np.array(sorted(by_size.items())).T, marker="o", **_line(name))
    ticks: list[float] = []
    for size in sorted({size for by_size in errors.values() for size in by_size}):
        if not ticks or size > _TICK_RATIO * ticks[-1]:
            ticks.append(size)
    axes.set(xscale="log", xlabel=f"{unit}, px", ylabel=f"mean error, % of {unit}")
    axes.set_xticks(ticks, [f"{round(size, 1 if size < 20 else 0):g}" for size in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_ylim(0, 1.08 * axes.dataLim.ymax or 1)


def _line(name: str) -> dict[str, Any]:
    dashed = {"color": GREY, "linestyle": "--", "linewidth": 1.4}
    return {"label": name} | (dashed if name == BASELINE else {})
