"""From a label file or a photo to estimated shapes, as `.pts` files and a picture."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge_shape.datasets import Sample, check_dataset, read_points
from edge_shape.datasets.formats import pts
from edge_shape.errors import InputError, OutputError
from edge_shape.files import refuse_to_overwrite, replacing
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.shapes import ibug
from edge_shape.shapes.symmetry import is_ibug
from edge_shape.sinks.drawing import blank, contact_sheet, draw_shape, enlarge
from edge_shape.sinks.pictures import save_picture
from edge_shape.sources.pictures import read_picture
from edge_shape.training.scheme import Scheme, work_out_scheme
from edge_shape.views.view_set import ViewSet
from edge_shape.views.warp import show_as

_TILE = 300
_BORDER = 75
"""A turn brings in what lay outside the tile, so this much more is warped on each side."""
_ZOOM_OUT = 1.2 * (1 + 2 * _BORDER / _TILE)
_COLUMNS = 6


def labelled_subjects(file: Path) -> list[Sample]:
    """The shapes in a label file, with their pictures if all can be found."""
    if file.is_dir():
        raise InputError(f"{file} is a folder: give one label file or photo")
    dataset = check_dataset(file)
    if dataset.findings.faults:
        return [Sample(file, points, "", load=_no_picture) for points in read_points(file)]
    return dataset.samples


def _no_picture() -> Array:
    return blank(1, 1)


def found_subjects(
    photo: Path, model: Path | None, point_count: int, weights: str | None = None
) -> list[Sample]:
    """The faces that a landmark model finds in a photo, from left to right."""
    landmarker = Landmarker(model, weights=weights)
    if landmarker.info.point_count != point_count:
        raise InputError(
            f"{model or 'the bundled model'} has {landmarker.info.point_count} points, but the "
            f"views have {point_count}: give --model a model of their scheme"
        )
    faces = sorted(landmarker.predict(read_picture(photo)), key=lambda face: face.box)
    if not faces:
        raise InputError(f"no face found in {photo}")
    return [Sample(photo, face.points.astype(float), "") for face in faces]


def write_estimates(
    view_set: ViewSet,
    subjects: Sequence[Sample],
    stem: Path,
    views: Sequence[str] = (),
    inputs: Sequence[Path] = (),
    weights: str | None = None,
) -> list[Path]:
    """Write STEM.view-NAME.pts for each view, and STEM.views.png. Several subjects are numbered."""
    if len({len(subject.points) for subject in subjects}) != 1:
        raise InputError("the labels must hold one shape or more, all with the same points")
    estimates = view_set.predict(np.array([subject.points for subject in subjects]), views)
    endings = [re.sub(r"[^\w+.-]", "_", f"view-{name}.pts") for name in estimates]
    if len(set(endings)) < len(endings):
        raise OutputError(f"two of the views {', '.join(estimates)} would get the same file name")
    numbers = [f"_{n}" for n in range(1, len(subjects) + 1)] if len(subjects) > 1 else [""]
    outputs = [
        [stem.with_name(f"{stem.name}{number}.{ending}") for ending in [*endings, "views.png"]]
        for number in numbers
    ]
    written = [path for paths in outputs for path in paths]
    for path in written:
        refuse_to_overwrite(path, inputs)
    pictured = [subject for subject in subjects if subject.load is not _no_picture]
    scheme = work_out_scheme(pictured, weights=weights) if pictured else None
    for index, (subject, (*labels, picture)) in enumerate(zip(subjects, outputs, strict=True)):
        shapes = {name: shapes[index] for name, shapes in estimates.items()}
        for path, points in zip(labels, shapes.values(), strict=True):
            with replacing(path) as partial:
                partial.write_text(pts.dumps(points), encoding="utf-8")
        save_picture(_draw(subject, view_set.source, shapes, scheme), picture)
    return written


def _draw(
    subject: Sample, source: str, estimates: dict[str, Array], scheme: Scheme | None
) -> Array:
    """The given shape on its picture, then each estimate on the picture as warped to it."""
    centre = subject.points.mean(0)
    framed = centre + _ZOOM_OUT * (subject.points - centre)
    close_up, scale, shift = enlarge(subject.image(), framed, _TILE + 2 * _BORDER)
    given = subject.points * scale + shift
    contours = ibug.CONTOURS if is_ibug(given) else []
    tiles = []
    for points in [subject.points, *estimates.values()]:
        placed = points * scale + shift
        tile = show_as(close_up, given, placed, scheme) if scheme else close_up.copy()
        draw_shape(tile, placed, contours)
        tiles.append(tile[_BORDER:-_BORDER, _BORDER:-_BORDER])
    captions = [f"view {source}, given", *(f"view {name}" for name in estimates)]
    return contact_sheet(tiles, captions, _COLUMNS)
