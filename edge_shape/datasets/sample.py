"""One labelled face or object."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from edge_shape.runtime.face import Box
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.patches import to_grey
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
    render: Callable[[], Array] | None = None
    """For a synthetic sample: makes its grey pixels, in place of reading `picture`."""
    origin: str = ""
    """The label's file and its place there, for messages."""
    names: tuple[str, ...] | None = None
    """The points' names, if the labels give any. They are the same throughout a set."""
    video: str | None = None
    """The same for all the frames of one video, and None for a photo."""
    frame: int | None = None
    """The picture's place in that video. Frames with close numbers may be near copies."""
    load: Callable[[], Array] | None = None
    """For a frame that has no file of its own: gives its BGR pixels, in place of `picture`."""

    def image(self) -> Array:
        """The picture as BGR uint8, or a synthetic sample's grey pixels.

        It is read afresh, so that a set is never in memory whole.
        """
        make = self.render or self.load
        return make() if make else read_picture(self.picture)

    def grey(self) -> Array:
        """The picture as grey uint8."""
        make = self.render or self.load
        return to_grey(make()) if make else read_picture(self.picture, grey=True)


def with_images(samples: Iterable[Sample]) -> Iterator[tuple[Sample, Array]]:
    """Each sample with its BGR picture, or its grey rendering. Neighbours share one decoding."""
    path, image = None, None
    for sample in samples:
        if sample.render:
            yield sample, sample.render()
            continue
        if image is None or sample.picture != path:
            path, image = sample.picture, sample.image()
        yield sample, image
