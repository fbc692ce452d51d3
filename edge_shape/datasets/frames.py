"""Labels and videos: which pictures are frames of one, and the frames that have no file."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

import cv2
import numpy as np

from edge_shape.datasets.label import Label, Size
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.picture import to_bgr
from edge_shape.sources.video import VIDEO_SUFFIXES, Video

MOST_HELD = 600
"""Of one video's labelled frames. They stay in memory, and neighbours teach little more."""
_FRAME_NAME = re.compile(r"(?:(.*?)[ ._-]+)?frame[ ._-]?(\d{1,9})", re.IGNORECASE)
_AS_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 97]


class HeldFrame(NamedTuple):
    jpeg: Array
    size: Size

    def load(self) -> Array:
        return np.asarray(cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR))


def is_in_video(label: Label) -> bool:
    """Whether a label names a video and a frame's number, and not a picture."""
    return (
        label.frame is not None
        and PurePath(label.picture_names[0]).suffix.lower() in VIDEO_SUFFIXES
    )


def frame_name(video: str, index: int) -> str:
    """A name for a frame's picture from which `place_in_video` tells where it came from."""
    return f"{video}_frame_{index:06}.png"


def place_in_video(label: Label, picture: Path) -> tuple[str, int] | tuple[None, None]:
    """The video and the frame, as the label or else the picture's name gives them."""
    if label.video and label.frame is not None:
        return label.video, label.frame
    if match := _FRAME_NAME.fullmatch(picture.stem):
        return match[1] or str(picture.parent), int(match[2])
    return None, None


def read_frames(path: Path, indices: Collection[int]) -> Iterator[tuple[int, Array]]:
    """The BGR frames with these numbers, in order, as far as the video reaches."""
    wanted, last = set(indices), max(indices)
    with Video(path) as video:
        for frame in video:
            if frame.index in wanted:
                yield frame.index, to_bgr(frame.image)
            if frame.index >= last:
                return


def hold_frames(path: Path, indices: Collection[int]) -> dict[int, HeldFrame]:
    return {
        index: HeldFrame(cv2.imencode(".jpg", image, _AS_JPEG)[1], (image.shape[1], image.shape[0]))
        for index, image in read_frames(path, indices)
    }
