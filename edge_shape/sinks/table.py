"""Results as CSV: one row a face, and one with empty face columns for a frame with none."""

from functools import cache

import numpy as np

from edge_shape.runtime.face import Face
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.result import Result
from edge_shape.sinks.decimals import join_decimals
from edge_shape.sinks.record import face_numbers, iso_time

_FRAME_COLUMNS = "source,frame,time,utc,dropped,width,height"
_FACE_COLUMNS = "id,score,yaw,pitch,roll,box_x,box_y,box_width,box_height"
_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_header(point_count: int) -> bytes:
    points = ",".join(f"x{index},y{index}" for index in range(point_count))
    errors = ",".join(f"error{index}" for index in range(point_count))
    return f"{_FRAME_COLUMNS},{_FACE_COLUMNS},{points},{errors}\n".encode()


def csv_rows(result: Result, point_count: int) -> bytes:
    frame, faces = result.frame, result.faces
    height, width = frame.image.shape[:2]
    live = "," if frame.utc is None else f"{iso_time(frame.utc)},{frame.dropped}"
    start = f"{_text(frame.source)},{frame.index},{round(frame.seconds, 6)},{live},{width},{height}"
    if not faces:
        return _encode(start) + b"," * (len(_FACE_COLUMNS.split(",")) + 3 * point_count) + b"\n"
    numbers = join_decimals(face_numbers(faces), _separators(point_count)).split()
    return b"".join(
        b"%s,%s\n" % (_encode(f"{start},{face.id or ''},{face.score:.3f},{_pose(face)}"), row)
        for face, row in zip(faces, numbers, strict=True)
    )


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _pose(face: Face) -> str:
    return "{:.1f},{:.1f},{:.1f}".format(*face.pose) if face.pose else ",,"


def _text(text: str) -> str:
    """A quoted cell, with an apostrophe before what a spreadsheet would run as a formula."""
    guard = "'" if text.lstrip().startswith(_FORMULA_STARTS) else ""
    return '"' + guard + text.replace('"', '""') + '"'


@cache
def _separators(point_count: int) -> Array:
    return np.array([b","] * (3 + 3 * point_count) + [b" "], "S4")
