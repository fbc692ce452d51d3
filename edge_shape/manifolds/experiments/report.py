"""The experiments' tables, as Markdown, and their plots."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_shape.errors import OutputError
from edge_shape.evaluation import plots
from edge_shape.evaluation.tables import format_table
from edge_shape.files import replacing
from edge_shape.manifolds.experiments.faces import (
    COVERED,
    CROP_SIZE_STUDY,
    EYE_DISTANCE_STUDY,
    Condition,
)
from edge_shape.manifolds.experiments.results import Errors
from edge_shape.runtime.geometry import Array

REPORT = "report.md"
_PLOTS = "errors.png", "curves.png"
_TITLE = "# Learning Deformable Shape Manifolds: experiments"
_CURVE_LIMIT = 30
_PANEL_INCHES = 3.0


class SetReport(NamedTuple):
    """What the methods gave on one set of test faces."""

    name: str
    description: str
    errors: Mapping[Condition, Errors]
    test: str
    """Which of the test sets in `errors`."""
    hidden: Array
    """(n,): the points that lie under the cover."""

    def at(self, condition: Condition, covered: bool = False) -> dict[str, Array]:
        return self.errors[condition][f"{self.test} covered" if covered else self.test]


def check_destination(folder: Path) -> None:
    """Raise if the report would replace anything but an earlier one."""
    if not (path := folder / REPORT).exists():
        plots.refuse_other_files(folder, _PLOTS)
    elif not path.read_bytes().startswith(_TITLE.encode()):
        raise OutputError(f"{path} would be replaced: move it, or choose another folder")


def write_report(reports: Sequence[SetReport], folder: Path) -> None:
    _plot_studies(reports, folder / _PLOTS[0])
    _plot_curves(reports, folder / _PLOTS[1])
    parts = [
        _TITLE,
        "Errors are in pixels of the normalised face, ± the standard deviation over all test "
        "points, or in percent of the distance between the eyes.",
        f"![Error against size]({_PLOTS[0]})",
        f"![Cumulative errors]({_PLOTS[1]})",
    ]
    for report in reports:
        parts += _sections(report)
    with replacing(folder / REPORT) as partial:
        partial.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def _sections(report: SetReport) -> list[str]:
    by_eyes = {f"{c.eye_distance} px": _pixels(report, c) for c in EYE_DISTANCE_STUDY}
    by_crop = {f"{c.crop_size} px": _pixels(report, c) for c in CROP_SIZE_STUDY}
    points = {"mouth": report.hidden, "other points": ~report.hidden}
    covered = {
        f"{part}, {state}": _percents(report.at(COVERED, state == "covered"), chosen)
        for part, chosen in points.items()
        if chosen.any()
        for state in ("plain", "covered")
    }
    return [
        f"## {report.name}",
        report.description,
        "### By distance between the eyes",
        _table(by_eyes),
        "### By size of the crop, normalised to 42 px",
        _table(by_crop),
        f"### With the mouth covered, at {COVERED.eye_distance} px",
        _table(covered),
    ]


def _pixels(report: SetReport, condition: Condition) -> dict[str, str]:
    """Equation 11, and its deviation."""
    pixels = {method: e * condition.eye_distance for method, e in report.at(condition).items()}
    return {method: f"{np.nanmean(p):.2f} ± {np.nanstd(p):.2f}" for method, p in pixels.items()}


def _percents(errors: Mapping[str, Array], points: Array) -> dict[str, str]:
    """Equation 12."""
    return {method: f"{np.nanmean(values[:, points]):.1%}" for method, values in errors.items()}


def _table(columns: Mapping[str, Mapping[str, str]]) -> str:
    """From each heading's cells, by method."""
    methods = next(iter(columns.values()))
    rows = [[method, *(cells[method] for cells in columns.values())] for method in methods]
    return format_table([["method", *columns], *rows])


def _plot_studies(reports: Sequence[SetReport], path: Path) -> None:
    studies = [
        ("eye distance, px", {c: c.eye_distance for c in EYE_DISTANCE_STUDY}),
        ("crop, px, normalised to 42", {c: c.crop_size for c in CROP_SIZE_STUDY}),
    ]
    with plots.styled_figure(8.5, _PANEL_INCHES * len(reports)) as figure:
        grid = figure.subplots(len(reports), len(studies), squeeze=False, sharey="row")
        for report, row in zip(reports, grid, strict=True):
            for (label, sizes), axes in zip(studies, row, strict=True):
                lines: dict[str, dict[float, float]] = {}
                for condition, size in sizes.items():
                    for method, values in report.at(condition).items():
                        lines.setdefault(method, {})[size] = 100 * float(np.nanmean(values))
                plots.plot_error_against_size(axes, lines)
                axes.set(title=report.name, xlabel=label, ylabel="mean error, %")
                axes.autoscale(axis="y")
        plots.save_figure(figure, path)


def _plot_curves(reports: Sequence[SetReport], path: Path) -> None:
    """The panels of the paper's figures 7 to 9."""
    shown = [*EYE_DISTANCE_STUDY[:-1], *CROP_SIZE_STUDY[::2]]
    with plots.styled_figure(9, 1.5 * _PANEL_INCHES * len(reports)) as figure:
        grid = figure.subplots(2 * len(reports), len(shown) // 2, sharex=True, sharey=True)
        for report, panels in zip(reports, grid.reshape(len(reports), -1), strict=True):
            for condition, axes in zip(shown, panels, strict=True):
                errors = report.at(condition)
                percents = {name: 100 * e[~np.isnan(e)] for name, e in errors.items()}
                plots.plot_cumulative_errors(axes, percents, limit=_CURVE_LIMIT)
                title = f"{report.name}: crop {condition.crop_size}, eyes {condition.eye_distance}"
                axes.set(title=title, ylabel="points within, %")
                axes.label_outer()
        plots.save_figure(figure, path)
