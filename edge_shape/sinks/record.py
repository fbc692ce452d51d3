"""One frame's result as a line of JSON."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

import numpy as np

from edge_shape.runtime.face import Face
from edge_shape.runtime.frame import Frame
from edge_shape.runtime.geometry import Array, box_around
from edge_shape.runtime.result import Counts, Event, Result
from edge_shape.sinks.decimals import join_decimals

Record = dict[str, Any]

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def compact_json(value: object) -> bytes:
    return _encode(value).encode()


def json_line(result: Result, names: Sequence[str] | None = None) -> bytes:
    """The record in ASCII, with its newline. Lengths are rounded to a hundredth of a pixel."""
    record = _summary(result) | ({"names": names} if names else {})
    return b'%s,"faces":[%s]}\n' % (compact_json(record)[:-1], _json_faces(result.faces))


def summary_line(result: Result) -> bytes:
    """The record without its faces."""
    return compact_json(_summary(result)) + b"\n"


def news_line(result: Result) -> bytes:
    """The summary, or nothing if nothing has happened."""
    return summary_line(result) if result.is_news else b""


def frame_record(frame: Frame) -> Record:
    record: Record = {"source": frame.source, "frame": frame.index, "time": round(frame.seconds, 6)}
    if frame.utc is not None:
        moment = datetime.fromtimestamp(frame.utc, UTC).isoformat(timespec="milliseconds")
        record |= {"utc": moment.replace("+00:00", "Z"), "dropped": frame.dropped}
    height, width = frame.image.shape[:2]
    return record | {"width": width, "height": height}


def face_record(face: Face) -> Record:
    """All but its lengths, which `face_numbers` has."""
    record = {"id": face.id, "score": round(float(face.score), 3), "pose": None, "signals": None}
    return record | (
        {"pose": _rounded(face.pose, 1), "signals": _rounded(face.signals, 3)} if face.pose else {}
    )


def face_numbers(faces: Sequence[Face]) -> Array:
    """A row (4 + 3n) for each face: its box, the x and y of each point, and each point's error."""
    points = np.array([face.points for face in faces])
    errors = np.array([face.errors for face in faces])
    return np.concatenate([box_around(points), points.reshape(len(faces), -1), errors], axis=1)


def event_record(event: Event) -> Record:
    return {key: value for key, value in event._asdict().items() if value is not None}


def counts_record(counts: Counts) -> Record:
    record: Record = {"present": counts.present, "facing": counts.facing}
    if counts.zones:
        record["zones"] = {name: counts_record(zone) for name, zone in counts.zones.items()}
    return record


def _summary(result: Result) -> Record:
    record = frame_record(result.frame)
    if result.frame_count != 1 or result.counts:
        record["events"] = [event_record(event) for event in result.events]
    if result.counts:
        record["counts"] = counts_record(result.counts)
    return record


def _rounded(values: Any, digits: int) -> Record:
    """Of a named tuple."""
    return {
        key: None if value is None else round(float(value), digits)
        for key, value in zip(values._fields, values, strict=True)
    }


def _json_faces(faces: Sequence[Face]) -> bytes:
    if not faces:
        return b""
    lists = iter(join_decimals(face_numbers(faces), _separators(len(faces[0].points))).split())
    return b",".join(
        b'%s,"box":[%s],"points":[[%s]],"errors":[%s]}'
        % (compact_json(face_record(face))[:-1], box, points, errors)
        for face, box, points, errors in zip(faces, lists, lists, lists, strict=True)
    )


@cache
def _separators(point_count: int) -> Array:
    """Commas and brackets, with a space at the end of each of a face's three lists."""
    lists = [b","] * 4, [b",", b"],["] * point_count, [b","] * point_count
    return np.array([mark for marks in lists for mark in [*marks[:-1], b" "]], "S4")
