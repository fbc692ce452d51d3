"""Put models side by side on one labelled set, at several sizes, with the mean shape."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from edge_shape.datasets.matching import point_order
from edge_shape.datasets.parallel import Progress, no_progress
from edge_shape.datasets.sample import Sample, with_images
from edge_shape.errors import InputError
from edge_shape.evaluation.protocol import Case, CaseMaker, Scheme
from edge_shape.evaluation.scores import BASELINE, FAILURE, Scores
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.shapes.measures import mean_point_error

_log = logging.getLogger(__name__)

_FACE_SIZES = (5, 7, 10, 14, 20, 28, 40)
_OBJECT_SIZES = tuple(2**power for power in range(4, 11))
_COLUMNS = {
    "error %": "mean_error_percent",
    "spread": "std_error_percent",
    "median": "median_error_percent",
    "9 in 10": "p90_error_percent",
    "error px": "mean_error_pixels",
    "failures %": "failure_rate_percent",
}

Size = float | None
"""The eye distance, or an object's size, in pixels. None leaves the pictures as they are."""


class Evaluation:
    """Models, and the samples to compare them on. The first model's scheme serves for all."""

    def __init__(
        self, models: Mapping[str, Landmarker], samples: Sequence[Sample], *, rough: bool = False
    ) -> None:
        first, count = next(iter(models.values())).info, len(samples[0].points)
        for name, model in models.items():
            if model.info.point_count != count:
                raise InputError(
                    f"the labels have {count} points and {name} has {model.info.point_count}: "
                    "give --model one that was trained on this scheme"
                )
            if model.info.kind != first.kind:
                raise InputError("faces and objects start from different boxes: run each alone")
        self.models, self.rough, self.scheme = models, rough, Scheme.of(first)
        self.names = first.names or samples[0].names or [f"point {n}" for n in range(count)]
        self._orders = {
            name: point_order(model.info.names, self.names) for name, model in models.items()
        }
        self.samples, order = [], point_order(samples[0].names, self.names)
        for sample in (replace(each, points=each.points[order]) for each in samples):
            if self.scheme.unit(sample.points) > 0:
                self.samples.append(sample)
            else:
                _log.warning("%s: left out, as it has no %s", sample.origin, self.scheme.unit_name)
        if not self.samples:
            raise InputError(f"no label has enough points to give its {self.scheme.unit_name}")
        self._units = self.scheme.unit(np.array([sample.points for sample in self.samples]))
        self._labels_in = Counter((sample.picture, sample.frame) for sample in self.samples)

    def sweep(self) -> list[float]:
        """Sizes for a plot of error against resolution: those that half the samples reach."""
        median = self.median_size(None)
        sizes = _FACE_SIZES if self.scheme.eyes else _OBJECT_SIZES
        return [size for size in sizes if size <= median] or [max(1, round(median))]

    def median_size(self, size: Size) -> float:
        """What is really tested when `size` is asked for, since no picture is enlarged."""
        return min(float(np.median(self._units)), size or np.inf)

    def size_name(self, size: Size) -> str:
        """The same as a range, such as `10 px` or `31-40 px`."""
        ends = np.minimum([self._units.min(), self._units.max()], size or np.inf)
        names = dict.fromkeys(f"{end if end == size else round(end):g}" for end in ends)
        return f"{'-'.join(names)} px"

    def smaller_than(self, size: Size) -> int:
        return int((self._units < (size or 0)).sum())

    def run(
        self, sizes: Iterable[Size], progress: Progress = no_progress
    ) -> dict[Size, dict[str, Scores]]:
        """Each size's scores by model, and the baseline's. Each picture is decoded once."""
        makers = {size: CaseMaker(self.scheme, size, rough=self.rough) for size in sizes}
        answers = defaultdict(list)
        for done, (sample, picture) in enumerate(with_images(self.samples)):
            progress("Scoring", done, len(self.samples))
            for size, maker in makers.items():
                case = maker.case(sample, picture)
                for name in self.models:
                    found = self._locate(name, case, sample)
                    answers[size, name].append((found, case.truth, case.unit, case.box))
        return {
            size: self._with_baseline({m: Scores.gather(answers[size, m]) for m in self.models})
            for size in makers
        }

    def records(self, size: Size, scores: Mapping[str, Scores]) -> list[dict[str, Any]]:
        """One JSON object for each model at this size."""
        return [
            {
                "model": name,
                "eye_distance": size,
                "median_size_pixels": round(self.median_size(size), 3),
                "rough": self.rough,
                "percent_of": self.scheme.unit_name,
                "samples": len(self.samples),
                "samples_smaller_than_asked": self.smaller_than(size),
                **scores[name].summary(),
                "failure_above_percent": FAILURE,
                "mean_shape": scores[BASELINE].summary(),
            }
            for name in self.models
        ]

    def table(self, scores: Mapping[Size, Mapping[str, Scores]]) -> list[list[Any]]:
        """The figures as rows, the headings first."""
        rows: list[list[Any]] = [["model", "size", *_COLUMNS]]
        for size, by_model in scores.items():
            for name, each in by_model.items():
                figures = map(each.summary().get, _COLUMNS.values())
                rows.append([name, self.size_name(size), *figures])
        return rows

    def notes(self, scores: Mapping[Size, Mapping[str, Scores]]) -> Iterator[str]:
        """What a reader of the table must also know."""
        count = len(self.samples)
        for size, by_model in scores.items():
            where = self.size_name(size)
            if smaller := self.smaller_than(size):
                yield f"At {where}, {smaller} of {count} were smaller than asked; none is enlarged."
            for name, each in by_model.items():
                if missed := np.isnan(each.pixels).sum():
                    yield f"At {where}, {name} found nothing in {missed} of {count}."

    def _locate(self, name: str, case: Case, sample: Sample) -> Array:
        """The model's points, or NaN if it is given no box and finds nothing."""
        model = self.models[name]
        boxes = [case.box] if case.is_boxed or model.info.needs_boxes else None
        try:
            results = model.predict(case.image, boxes)
        except InputError as error:
            raise InputError(f"{sample.origin}: {error}") from None
        # One guess for each label in the picture, so that guessing everywhere gains nothing.
        guesses = [each.points for each in results[: self._labels_in[sample.picture, sample.frame]]]
        if not guesses:
            return np.full(case.truth.shape, np.nan)
        found = np.array(guesses)[:, self._orders[name]]
        nearest: Array = found[mean_point_error(found, case.truth).argmin()]
        return nearest

    def _with_baseline(self, scores: dict[str, Scores]) -> dict[str, Scores]:
        # An object's reference shape does not say where in the picture it usually lies.
        from_labels = self.scheme.kind == "object" and len(self.samples) > 1
        reference = None if from_labels else self.scheme.reference
        return scores | {BASELINE: next(iter(scores.values())).of_mean_shape(reference)}
