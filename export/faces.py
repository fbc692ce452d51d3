"""The faces that the networks learn from, as records that all have one size."""

import zlib
from collections.abc import Iterable

import cv2
import numpy as np

from edge_shape.datasets.sample import Sample
from edge_shape.runtime.geometry import Array, similarity, transform_points
from edge_shape.runtime.picture import to_bgr
from edge_shape.runtime.pose import Pose
from edge_shape.runtime.roi import Roi
from edge_shape.shapes import ibug

SIZE, SIDE = 112, 48
"""A record's picture and the face's box in its middle, in pixels."""
MIDDLE = Roi(complex(SIZE - 1, SIZE - 1) / 2, SIDE)
FACE = np.dtype(
    [
        ("image", np.uint8, (SIZE, SIZE, 3)),
        # The left, top, right and bottom of the photo in the image. Past them its edge repeats.
        ("bounds", np.float32, 4),
        # NaN until a person or a teacher has given them.
        ("points", np.float32, (ibug.POINT_COUNT, 2)),
        # The head's right, down and forward axes as the image shows them, each one box side long.
        ("axes", np.float32, (3, 2)),
        ("smile", np.float32),
        ("yaw", np.float32),
        # The box's side in the photo's own pixels, which tells how sharp the image is.
        ("side", np.float32),
        ("is_held_out", bool),
        # MediaPipe's mesh, and how far that is from its answer in a mirror, in box sides.
        ("mesh", np.float32, (468, 3)),
        ("mesh_gap", np.float32),
    ]
)


def is_held_out(photo: str) -> bool:
    """One photo in sixteen is never trained on: calibration uses it."""
    return zlib.crc32(photo.encode()) % 16 == 0


def cut_face(sample: Sample) -> tuple[Array, Array]:
    """The record of the face in a sample's box, and the affine from its photo into that."""
    assert sample.box
    image, box = sample.image(), Roi.from_box(*sample.box)
    scale = SIDE / abs(box.x_axis)
    low = np.array([box.centre.real, box.centre.imag]) - 0.55 * SIZE / scale
    left, top = np.clip(low, 0, np.array(image.shape[1::-1]) - 1).astype(int)
    right, bottom = np.maximum(low + 1.1 * SIZE / scale, (left, top)).astype(int) + 2
    region = to_bgr(image[top:bottom, left:right])
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    region = cv2.resize(region, None, None, scale, scale, method)
    corner = (complex(left, top) - 0.5 - 0.5j - box.centre) * scale + MIDDLE.centre + 0.5 + 0.5j
    # Whole pixels, so that the image is resampled only once.
    shift = complex(round(corner.real), round(corner.imag))
    face = np.zeros((), FACE)
    move = similarity(np.array(1 + 0j), np.array(shift)).T
    face["image"] = cv2.warpAffine(region, move, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
    into = Roi(MIDDLE.centre + shift - corner - box.centre * scale, scale).affine
    face["bounds"] = transform_points(np.array([(0, 0), image.shape[1::-1]]) - 0.5, into).ravel()
    face["points"] = transform_points(sample.points, into)
    face["axes"] = face["smile"] = face["yaw"] = np.nan
    face["side"], face["is_held_out"] = abs(box.x_axis), is_held_out(sample.group)
    return face, into


def as_records(faces: Iterable[Array]) -> Array:
    return np.fromiter(faces, FACE)


def yaw_of(axes: Array) -> float:
    return Pose.from_axes(axes.tolist()).yaw
