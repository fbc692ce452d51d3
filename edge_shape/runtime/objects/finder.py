"""Find objects: the detector proposes, the cascade fits, and the model's score confirms."""

import base64
import math
from collections.abc import Sequence

import numpy as np

from edge_shape.errors import InputError
from edge_shape.runtime.detection.finder import Detection
from edge_shape.runtime.face import Box
from edge_shape.runtime.geometry import Array, iou
from edge_shape.runtime.inputs import whole_picture
from edge_shape.runtime.model import Model
from edge_shape.runtime.model_info import DETECTOR_KEY, Search
from edge_shape.runtime.objects.detector import MIN_RESPONSE, ObjectDetector, pyramid_sizes
from edge_shape.runtime.picture import Picture, luma_source, to_grey
from edge_shape.runtime.roi import Roi, nms, nms_with_parts

MIN_SCORE = 0.55
_FOLLOW_SHARE = 0.4
"""Of the score that finds an object: a followed one is kept down to this, as hysteresis."""
_FLIP_MARGIN = 0.25
_ALWAYS_FITTED = 3
_SHARE_OF_BEST = 0.5
"""Past the best few, a peak is fitted only with this share of the best one's response."""
_WORTH_REFITTING, _WELL_PLACED = 0.1, 0.08
"""A fit with this score that ends this many sizes from its start gains from being done again."""
_MOST_REFITS = 3
_SAME_PLACE = 0.45
"""In sizes. NMS would drop an object this near to a followed one."""
_SIZES_IN_BOX = 0.5, 2.0
"""In the box's longer side. A thin object is longer than a square of its box's area."""
_SMALLEST_SIZE = 4.0
"""In pixels."""


class ObjectFinder:
    """Offers the tracker what the face `Finder` does."""

    def __init__(self, model: Model, threads: int = 1, min_score: float | None = None) -> None:
        assert model.info.search
        self.model, self._search = model, model.info.search
        graph = base64.b64decode(model.session.get_modelmeta().custom_metadata_map[DETECTOR_KEY])
        self._detector = ObjectDetector(graph, self._search["degrees"], threads)
        self._min_score = MIN_SCORE if min_score is None else min_score
        self.min_follow_score = _FOLLOW_SHARE * self._min_score

    def find(self, image: Picture, followed: Sequence[Roi] = ()) -> list[Detection]:
        """Every object in a uint8 picture, the surest first. It may omit those `followed`."""
        grey = _grey(image)
        starts = picture_starts(self._detector, self._search, grey, followed)
        found = [seen for seen in self._settled(grey, starts) if seen.face.score >= self._min_score]
        kept = nms_with_parts([seen.roi for seen in found], _merits(found))
        return sorted((found[index] for index in kept), key=lambda seen: -seen.face.score)

    def find_in(self, image: Picture, box: Box) -> Detection:
        """The one object that a box most likely means, whatever its score."""
        grey, frame, longer = _grey(image), Roi.from_box(*box), max(box[2:])
        usual = usual_roi(self._search["in_box"], frame)
        sizes = {
            *pyramid_sizes(*(longer * share for share in _SIZES_IN_BOX)),
            *pyramid_sizes(0.8 * abs(usual.x_axis), 1.25 * abs(usual.x_axis)),
            *(size for size in _sizes(self._search, grey) if size < longer),
        }
        peaks = self._detector.propose(grey, _searchable(sizes, grey), box, _ALWAYS_FITTED)
        starts = _with_reverses([roi for roi, _ in peaks[:_ALWAYS_FITTED]], self._search)
        starts += [usual, usual_roi(self._search["in_picture"], frame)]
        found = self._settled(grey, starts)
        found = [found[index] for index in nms([seen.roi for seen in found], _merits(found))]
        overlaps = iou(np.array([box]), np.array([face.box for face, _ in found]))[0]
        # A fit may slide out of the box and on to a neighbour.
        gaps = np.array([abs(roi.centre - frame.centre) / longer for _, roi in found])
        merits = [face.score for face, _ in found] + overlaps / 2 - np.maximum(gaps - 0.7, 0)
        return found[int(np.argmax(merits))]

    def follow(
        self, image: Picture, rois: Sequence[Roi], mirrored: bool = False
    ) -> list[Detection]:
        """The fit from each ROI. A doubtful one is turned end for end, if that finds the object."""
        image = luma_source(image)
        found = self._fit(image, rois)
        if self._search["any_angle"]:
            doubtful = [i for i, (face, _) in enumerate(found) if face.score < self._min_score]
            reverses = self._settled(image, [_reversed(rois[index]) for index in doubtful])
            for index, seen in zip(doubtful, reverses, strict=True):
                if seen.face.score >= max(self._min_score, found[index].face.score + _FLIP_MARGIN):
                    found[index] = seen
        return found

    def _settled(self, image: Picture, rois: Sequence[Roi]) -> list[Detection]:
        """The fit from each ROI, done again from where it ends until it stays there."""
        found, starts = self._fit(image, rois), dict(enumerate(rois))
        for _ in range(_MOST_REFITS):
            starts = {
                index: found[index].roi
                for index, start in starts.items()
                if found[index].face.score > _WORTH_REFITTING
                and _has_moved(found[index].roi, start)
            }
            for index, seen in zip(starts, self._fit(image, [*starts.values()]), strict=True):
                found[index] = seen
        return found

    def _fit(self, image: Picture, rois: Sequence[Roi]) -> list[Detection]:
        faces = self.model.locate(image, rois) if rois else []
        return [Detection(face, self.model.roi_of(face)) for face in faces]


class WholePictureFinder:
    """For an object model of format 1, which has no detector and no score."""

    min_follow_score = 0.0

    def __init__(self, model: Model) -> None:
        self.model = model

    def find(self, image: Picture, followed: Sequence[Roi] = ()) -> list[Detection]:
        if self.model.info.needs_boxes:
            raise InputError("this model needs a box round each object: pass `boxes`")
        return [self.find_in(image, (-0.5, -0.5, image.shape[1], image.shape[0]))]

    def find_in(self, image: Picture, box: Box) -> Detection:
        (face,) = self.model.locate(image, [Roi.from_box(*box)])
        return Detection(face, self.model.roi_of(face))

    def follow(
        self, image: Picture, rois: Sequence[Roi], mirrored: bool = False
    ) -> list[Detection]:
        return self.find(image) * len(rois) if rois else []


def picture_starts(
    detector: ObjectDetector, search: Search, grey: Array, followed: Sequence[Roi] = ()
) -> list[Roi]:
    """The ROIs that are worth fitting: the detector's strong peaks, but for those `followed`.

    With nothing followed, also its best few however weak, and the object's usual place.
    """
    whole = -0.5, -0.5, grey.shape[1], grey.shape[0]
    peaks = detector.propose(grey, _searchable(_sizes(search, grey), grey), whole, _ALWAYS_FITTED)
    floor = max(MIN_RESPONSE, _SHARE_OF_BEST * peaks[0].response) if peaks else 0
    count = sum(peak.response > floor for peak in peaks)
    rois = [
        roi
        for roi, _ in peaks[: count if followed else max(count, _ALWAYS_FITTED)]
        if all(abs(roi.centre - centre) > _SAME_PLACE * abs(side) for centre, side in followed)
    ]
    usual = [] if followed else [usual_roi(search["in_picture"], whole_picture(grey))]
    return _with_reverses(rois, search) + usual


def _has_moved(roi: Roi, start: Roi) -> bool:
    change = abs(roi.centre - start.centre) + abs(roi.x_axis - start.x_axis)
    return change > _WELL_PLACED * abs(start.x_axis)


def _merits(found: Sequence[Detection]) -> list[float]:
    """Above zero. Several fits of one object may all score 1: the most exact is then the best."""
    return [
        math.exp(face.score - float(face.errors.mean()) / max(abs(roi.x_axis), 1)) + 1e-6
        for face, roi in found
    ]


def _sizes(search: Search, grey: Array) -> set[float]:
    """As many pixels as in training, or as large a share of the picture."""
    (smallest, largest), zoom = search["sizes"], math.sqrt(grey.size) / search["picture_side"]
    return {*pyramid_sizes(smallest, largest), *pyramid_sizes(zoom * smallest, zoom * largest)}


def _searchable(sizes: set[float], grey: Array) -> list[float]:
    return sorted(size for size in sizes if _SMALLEST_SIZE <= size <= 1.5 * max(grey.shape))


def _with_reverses(rois: list[Roi], search: Search) -> list[Roi]:
    """A template tells an object's axis better than it tells head from tail."""
    return rois + [_reversed(roi) for roi in rois] if search["any_angle"] else rois


def _reversed(roi: Roi) -> Roi:
    return Roi(roi.centre, -roi.x_axis)


def usual_roi(pose: Sequence[float], frame: Roi) -> Roi:
    """One of `Search`'s usual ROIs, placed in a picture's or a box's frame."""
    centre, x_axis = complex(*pose[:2]), complex(*pose[2:])
    return Roi(frame.centre + centre * frame.x_axis, x_axis * frame.x_axis)


def _grey(image: Picture) -> Array:
    """The features ignore gain and offset, so limited-range luma will do as it is."""
    return to_grey(luma_source(image))
