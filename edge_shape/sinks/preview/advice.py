"""What to change about the camera, judged from the faces in one frame."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from edge_shape.runtime.face import Face
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.sinks.annotate import apparent_size
from edge_shape.sinks.preview.setup import Setup
from edge_shape.sinks.preview.survey import Survey

_GOOD_PIXELS, _LEAST_PIXELS = 10, 5
_EDGE_MARGIN = 0.03
"""In face sides. The points of a face that is cut tend to stop just short of the edge."""
_AIM = {"top": "Aim the camera higher.", "bottom": "Aim the camera lower."}


class Advice(NamedTuple):
    topic: str
    """It stays the same while only the counts change."""
    level: Literal["good", "neutral", "warning"]
    title: str
    detail: str = ""


class Edge(NamedTuple):
    side: str
    of_region: bool


class Measure(NamedTuple):
    size: float
    cut_by: Edge | None


def measure(face: Face, info: ModelInfo, setup: Setup, shape: Sequence[int]) -> Measure:
    """`shape` starts with the frame's height and width."""
    x, y, width, height = face.box
    size = apparent_size(face, info)
    # Each side as a distance outwards, so that one comparison serves all four.
    reach = np.array([-y, y + height, -x, x + width])
    frame = limit = np.array([0, shape[0] - 1, 0, shape[1] - 1])
    if setup.region:
        left, top, across, down = setup.region
        limit = np.minimum(frame, [-top, top + down - 1, -left, left + across - 1])
    worst = int(np.argmax(reach - limit))
    if reach[worst] - limit[worst] < -_EDGE_MARGIN * max(width, height):
        return Measure(size, None)
    side = ("top", "bottom", "left", "right")[worst]
    return Measure(size, Edge(side, bool(limit[worst] < frame[worst])))


def advise(faces: Sequence[Measure], info: ModelInfo, setup: Setup, survey: Survey) -> list[Advice]:
    """The weightiest first. Text between backticks is a setting."""
    if survey.correction:
        return [_on_rotation(survey.correction, setup)]
    if info.kind != "face" or setup.has_boxes or (faces and not info.eyes):
        title = "Fitting the given boxes" if setup.has_boxes else f"{len(faces)} found"
        return [Advice("shapes", "neutral", title, "Check that the points lie where they should.")]
    if not faces:
        return [_on_absence(setup, survey.outside)]
    advice = [_on_distance([face.size for face in faces])]
    if edges := [face.cut_by for face in faces if face.cut_by]:
        is_most = 2 * len(edges) >= len(faces)
        advice.insert(0 if is_most else 1, _on_edges(edges, len(faces)))
    if survey.outside:
        advice.append(
            Advice("outside", "neutral", f"{_faces_are(survey.outside)} outside the region")
        )
    return advice


def _on_rotation(correction: int, setup: Setup) -> Advice:
    rotate = setup.rotate_after(correction)
    subject = "camera" if setup.rotate == 0 and setup.flip == "none" else "picture"
    title = f"The {subject} is {'upside down' if correction == 180 else 'on its side'}"
    return Advice("rotation", "warning", title, f"Set `rotate = {rotate}` to turn it upright.")


def _on_absence(setup: Setup, outside: int) -> Advice:
    if outside:
        detail = f"{_faces_are(outside)} outside it, where nothing is searched."
        return Advice("outside", "warning", "No face is in the region", detail)
    title = "No face is in the region" if setup.region else "No face is in view"
    return Advice("empty", "neutral", title, "Stand where people will be, and face the camera.")


def _on_distance(sizes: Sequence[float]) -> Advice:
    """It goes by at least half of the faces, so that a bystander changes nothing."""
    total = len(sizes)
    good, usable = (sum(size >= it for size in sizes) for it in (_GOOD_PIXELS, _LEAST_PIXELS))
    if 2 * good >= total:
        detail = f"{_share(good, total, 'has', 'have')} {_GOOD_PIXELS} px or more between the eyes."
        return Advice("near", "good", "The distance is good", detail)
    if 2 * usable >= total:
        detail = (
            f"{_share(usable, total, 'has', 'have')} {_LEAST_PIXELS} px or more between the eyes. "
            f"From {_GOOD_PIXELS} px, results are more exact."
        )
        return Advice("middle", "good", "This distance works", detail)
    detail = (
        f"{_share(total - usable, total, 'has', 'have')} under {_LEAST_PIXELS} px between the "
        "eyes. Move the camera closer, or use larger frames."
    )
    return Advice("far", "warning", "Faces are too small", detail)


def _on_edges(edges: Sequence[Edge], total: int) -> Advice:
    [(edge, count)] = Counter(edges).most_common(1)
    where = f"the region's {edge.side} edge" if edge.of_region else f"the {edge.side} edge"
    fix = _AIM.get(edge.side, "Turn the camera that way.")
    if count < len(edges):
        where, fix = "the edges", "Move the camera back."
    title = f"{_share(len(edges), total, 'is', 'are')} cut by {where}"
    return Advice("edge", "warning", title, "Draw a larger region." if edge.of_region else fix)


def _share(count: int, total: int, singular: str, plural: str) -> str:
    if total == 1:
        return f"1 face {singular}"
    return f"{count} of {total} faces {singular if count == 1 else plural}"


def _faces_are(count: int) -> str:
    return "1 face is" if count == 1 else f"{count} faces are"
