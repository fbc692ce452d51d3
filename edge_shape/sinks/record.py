"""One frame's result as a line of JSON."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache

import numpy as np

from edge_shape.runtime.face import Face
from edge_shape.runtime.geometry import Array, box_around
from edge_shape.runtime.result import Result
from edge_shape.sinks.decimals import join_decimals


def json_line(result: Result) -> bytes:
    """The record in ASCII, with its newline. Lengths are rounded to a hundredth of a pixel."""
    frame, faces = result.frame, result.faces
    height, width = frame.image.shape[:2]
    live = "" if frame.utc is None else f'"utc":"{iso_time(frame.utc)}","dropped":{frame.dropped},'
    start = (
        f'{{"source":{json.dumps(frame.source)},"frame":{frame.index},'
        f'"time":{round(frame.seconds, 6)},{live}"width":{width},"height":{height},'
    )
    return b'%s"faces":[%s]}\n' % (start.encode(), _json_faces(faces))


def iso_time(utc: float) -> str:
    """Seconds since the epoch as, for example, 2027-01-03T09:30:00.125Z."""
    moment = datetime.fromtimestamp(utc, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def face_numbers(faces: Sequence[Face]) -> Array:
    """A row (4 + 3n) for each face: its box, the x and y of each point, and each point's error."""
    points = np.array([face.points for face in faces])
    errors = np.array([face.errors for face in faces])
    return np.concatenate([box_around(points), points.reshape(len(faces), -1), errors], axis=1)


def _json_faces(faces: Sequence[Face]) -> bytes:
    if not faces:
        return b""
    lists = iter(join_decimals(face_numbers(faces), _separators(len(faces[0].points))).split())
    return b",".join(
        b'{"id":%s,"score":%.3f,"pose":%s,"box":[%s],"points":[[%s]],"errors":[%s]}'
        % (
            b"null" if face.id is None else b"%d" % face.id,
            face.score,
            b'{"yaw":%.1f,"pitch":%.1f,"roll":%.1f}' % face.pose if face.pose else b"null",
            box,
            points,
            errors,
        )
        for face, box, points, errors in zip(faces, lists, lists, lists, strict=True)
    )


@cache
def _separators(point_count: int) -> Array:
    """Commas and brackets, with a space at the end of each of a face's three lists."""
    lists = [b","] * 4, [b",", b"],["] * point_count, [b","] * point_count
    return np.array([mark for marks in lists for mark in [*marks[:-1], b" "]], "S4")
