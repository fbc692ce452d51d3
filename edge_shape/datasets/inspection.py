"""Look over a set: its summary, its doubtful labels, and a contact sheet."""

from typing import Any

import cv2
import numpy as np

from edge_shape.datasets.outliers import Outlier, OutlierSearch
from edge_shape.datasets.parallel import Progress, in_parallel, no_progress
from edge_shape.datasets.reading import Dataset
from edge_shape.datasets.sample import Sample, rows_by_picture
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import Array, box_around
from edge_shape.shapes import ibug
from edge_shape.shapes.measures import shape_size
from edge_shape.sinks import drawing

_TILE, _COLUMNS, _EXAMPLES = 240, 6, 24
_KEY_HEIGHT = 760
_MOST_NUMBERED, _MOST_NAMED = 200, 30


class Inspection:
    """Decodes each picture once, and adds any that turns out damaged to the set's faults."""

    def __init__(self, dataset: Dataset, worst: int, progress: Progress = no_progress) -> None:
        self._dataset, self._readable = dataset, list[Sample]()
        self._search = OutlierSearch(dataset.samples)
        self._has_folders = len({sample.picture.parent for sample in dataset.samples}) > 1
        groups = rows_by_picture(dataset.samples)
        errors = in_parallel(self._look_at, groups, "Looking", progress)
        for group, error in zip(groups, errors, strict=True):
            samples = [dataset.samples[index] for index in group]
            if error:
                dataset.findings.fault(samples[0].origin, f"unreadable picture: {error}")
            else:
                self._readable += samples
        self.outliers = self._search.outliers()[:worst]

    def _look_at(self, indices: list[int]) -> str | None:
        try:
            grey = self._dataset.samples[indices[0]].grey()
        except InputError as error:
            return str(error)
        for index in indices:
            self._search.look_at(index, grey)
        return None

    def summary(self) -> dict[str, Any]:
        samples = self._dataset.samples
        shapes = np.array([sample.points for sample in samples])
        missing = np.isnan(shapes[..., 0])
        sizes = np.percentile(shape_size(shapes), [0, 50, 100])
        smallest, median, largest = sizes.round(1).tolist()
        return {
            "samples": len(samples),
            "points": shapes.shape[1],
            "names": samples[0].names,
            "videos": len({sample.video for sample in samples} - {None}),
            "pictures": len({sample.picture for sample in samples}),
            "groups": len({sample.group for sample in samples}),
            "label_files": len(self._dataset.label_files),
            "samples_with_boxes": sum(sample.box is not None for sample in samples),
            "samples_with_missing_points": int(missing.any(1).sum()),
            "missing_points": int(missing.sum()),
            "shape_size_pixels": {"smallest": smallest, "median": median, "largest": largest},
            "suspects": [_described(outlier) for outlier in self.outliers],
        }

    def contact_sheet(self) -> Array:
        """The doubtful labels, examples from all through the set, and the points' numbers."""
        samples, parts = self._readable, []
        if self.outliers:
            shown = [(outlier.sample, outlier.point) for outlier in self.outliers]
            names = [
                f"{n}. {self._caption(each.sample)}" for n, each in enumerate(self.outliers, 1)
            ]
            parts += [_heading("Most likely to be wrong"), self._sheet(shown, names)]
        if samples:
            spread = np.linspace(0, len(samples) - 1, min(_EXAMPLES, len(samples))).round()
            examples = [samples[int(index)] for index in spread]
            names = list(map(self._caption, examples))
            sheet = self._sheet([(sample, None) for sample in examples], names)
            parts += [_heading(f"{len(examples)} of {len(samples)}, evenly spaced"), sheet]
        parts += [_heading("The mean shape, with the points' numbers"), self._numbered_shape()]
        return np.vstack([_widened(part) for part in parts])

    def _caption(self, sample: Sample) -> str:
        """The picture's name, after its folder's where the set has several folders."""
        return "/".join(sample.picture.parts[-1 - self._has_folders :])

    @property
    def _contours(self) -> drawing.Contours:
        return ibug.CONTOURS if len(self._search.mean_shape) == ibug.POINT_COUNT else ()

    def _sheet(self, shown: list[tuple[Sample, int | None]], captions: list[str]) -> Array:
        """Samples, each with the point to ring if there is one."""
        tiles = in_parallel(lambda each: self._tile(*each), shown)
        return drawing.contact_sheet(list(tiles), captions, _COLUMNS)

    def _tile(self, sample: Sample, ringed: int | None) -> Array:
        tile, scale, shift = drawing.enlarge(sample.image(), sample.points, _TILE)
        points = sample.points * scale + shift
        drawing.draw_shape(tile, points, self._contours)
        if ringed is not None and not np.isnan(points[ringed, 0]):
            centre = points[ringed].round().astype(int).tolist()
            cv2.circle(tile, centre, 9, drawing.AMBER, 2, cv2.LINE_AA)
        return tile

    def _numbered_shape(self) -> Array:
        points = self._search.mean_shape * (_KEY_HEIGHT - 80)
        left, top, width, height = box_around(points[~np.isnan(points[:, 0])])
        names = self._dataset.samples[0].names if len(points) <= _MOST_NAMED else None
        canvas = drawing.blank(round(width) + (400 if names else 100), round(height) + 60)
        points = points - (left - 40, top - 30)
        drawing.draw_shape(canvas, points, self._contours)
        step = -(-len(points) // _MOST_NUMBERED)
        for index in np.flatnonzero(~np.isnan(points[:, 0]))[::step]:
            x, y = points[index].round().astype(int).tolist()
            drawing.write_text(
                canvas, f"{index} {names[index]}" if names else str(index), x + 6, y - 6
            )
        return canvas


def _described(outlier: Outlier) -> dict[str, Any]:
    return {
        "label": outlier.sample.origin,
        "picture": str(outlier.sample.picture),
        "score": round(outlier.score, 1),
        "reason": outlier.reason,
    }


def _heading(text: str) -> Array:
    canvas = drawing.blank(_COLUMNS * _TILE, 44)
    drawing.write_text(canvas, text, drawing.GAP, 34, scale=0.7)
    return canvas


def _widened(part: Array) -> Array:
    canvas = drawing.blank(_COLUMNS * (_TILE + drawing.GAP) + drawing.GAP, len(part))
    canvas[:, : part.shape[1]] = part
    return canvas
