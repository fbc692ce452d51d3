"""One labelled face or object."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from edge_shape.runtime.face import Box
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.picture import to_grey
from edge_shape.sources.pictures import read_picture


@dataclass(frozen=True, eq=False)
class Sample:
    picture: Path
    points: Array
    """(n, 2) pixels, with (0, 0) at the centre of the top-left one. A missing point is NaN."""
    group: str
    """The person where that is known, or else the photo. No group is split between folds."""
    box: Box | None = None
    """The box that the label file gives, if it gives one."""
    origin: str = ""
    """The label's file and its place there, for messages."""
    names: tuple[str, ...] | None = None
    """The points' names, if the labels give any. They are the same throughout a set."""
    video: str | None = None
    """The same for all the frames of one video, and None for a photo."""
    frame: int | None = None
    """The picture's place in that video. Frames with close numbers may be near copies."""
    load: Callable[[], Array] | None = None
    """Gives the pixels in place of `picture`, for a video's frame or a synthetic sample."""

    def image(self) -> Array:
        """The picture as BGR uint8, or a synthetic sample's grey pixels.

        It is read afresh, so that a set is never in memory whole.
        """
        return self.load() if self.load else read_picture(self.picture)

    def grey(self) -> Array:
        """The picture as grey uint8."""
        return to_grey(self.load()) if self.load else read_picture(self.picture, grey=True)


def with_images(samples: Iterable[Sample]) -> Iterator[tuple[Sample, Array]]:
    """Each sample with its `image()`. Neighbours in one picture share one decoding."""
    source, image = None, None
    for sample in samples:
        if image is None or (sample.picture, sample.load) != source:
            source, image = (sample.picture, sample.load), sample.image()
        yield sample, image


def rows_by_picture(samples: Iterable[Sample]) -> list[list[int]]:
    """For each picture, the indices of its samples."""
    rows = defaultdict(list)
    for row, sample in enumerate(samples):
        rows[sample.picture].append(row)
    return list(rows.values())
