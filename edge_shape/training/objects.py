"""How a set's objects lie in their boxes, which decides the patch and how copies are varied."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from edge_shape.datasets.sample import Sample, with_images
from edge_shape.errors import InputError
from edge_shape.runtime.geometry import fit_similarity, invert, transform_points
from edge_shape.training.examples import start_box
from edge_shape.training.scheme import Scheme, true_shapes

_PICTURES_TO_MEASURE = 32
_LEAST_SHARE_OF_PICTURE = 0.3
"""An object that is smaller than this share of its picture's side is found only from a box."""


@dataclass(frozen=True)
class Layout:
    """Lengths are in box sides."""

    box_pixels: float
    """A usual box's side."""
    unit: float
    """A usual shape's size."""
    reach: float
    """From the box's centre to the farthest point, in x or y."""
    shift: float
    scale: float
    degrees: float
    """With `shift` and `scale`, the standard deviations of the shapes' poses."""

    @classmethod
    def of(cls, samples: Sequence[Sample], scheme: Scheme) -> Self:
        rows = np.unique(np.linspace(0, len(samples) - 1, _PICTURES_TO_MEASURE).astype(int))
        shapes = true_shapes(samples)[rows]
        pictured = zip(with_images(samples[row] for row in rows), shapes, strict=True)
        boxes = np.array(
            [start_box(each, shape, image, scheme) for (each, image), shape in pictured]
        )
        boxed = transform_points(shapes, invert(boxes))
        turns, _, shifts = (fit_similarity(scheme.reference, boxed) @ (1, 1j)).T
        return cls(
            box_pixels=float(np.median(boxes[:, 0, 0])),
            unit=float(np.median(np.abs(turns))),
            reach=float(np.abs(boxed).max()),
            shift=float(shifts.std() / np.sqrt(2)),
            scale=float(np.log(np.abs(turns)).std()),
            degrees=float(np.angle(turns, deg=True).std()),
        )

    @property
    def is_loose(self) -> bool:
        """Whether poses vary too much for one stage to bring the shape close."""
        return self.degrees > 10 or self.shift > 0.12 * self.unit or self.scale > 0.15


def refuse_crowds_without_boxes(samples: Sequence[Sample]) -> None:
    """An object's box is the whole picture unless it has one, which cannot tell two apart."""
    counts = Counter(sample.picture for sample in samples if not (sample.box or sample.render))
    if crowded := [picture.name for picture, count in counts.items() if count > 1]:
        more = f" and {len(crowded) - 1} more" if crowded[1:] else ""
        raise InputError(
            f"several objects have no boxes in {crowded[0]}{more}: "
            "label a box for each, or pass --kind face if they are faces"
        )


def with_whole_pictures(samples: Sequence[Sample], scheme: Scheme) -> Sequence[Sample]:
    """Each boxed sample also without its box, if each picture shows one large object.

    Some formats demand a box, and their users may have none for the pictures that they `run` on.
    """
    bare = [replace(sample, box=None) for sample in samples]
    if (
        not any(sample.box for sample in samples)
        or len({sample.picture for sample in samples}) < len(samples)
        or Layout.of(bare, scheme).unit < _LEAST_SHARE_OF_PICTURE
    ):
        return samples
    return [each for pair in zip(samples, bare, strict=True) for each in pair]
