from dataclasses import replace

import pytest

from edge_shape.sinks.preview.advice import Edge, Measure, advise, measure
from edge_shape.sinks.preview.setup import Setup
from edge_shape.sinks.preview.survey import Survey

REGION = Setup(region=(30, 20, 500, 60))
TOP = Edge("top", of_region=False)


def words(info, faces, setup=None, **survey):
    advice = advise(faces, info, setup or Setup(), Survey(**survey))
    return [f"{it.title}. {it.detail}" for it in advice]


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([12], "The distance is good. 1 face has 10 px"),
        ([12, 3], "The distance is good. 1 of 2 faces has 10 px"),
        ([12] * 12 + [3], "The distance is good. 12 of 13 faces have 10 px"),
        ([12, 7, 3], "This distance works. 2 of 3 faces have 5 px"),
        ([30, 4, 3], "Faces are too small. 2 of 3 faces have under 5 px"),
    ],
)
def test_advice_goes_by_most_faces_and_says_how_many(info, sizes, expected):
    [advice] = words(info, [Measure(size, None) for size in sizes])
    assert advice.startswith(expected)


@pytest.mark.parametrize(
    ("centre", "setup", "edge"),
    [
        ((80, 60), Setup(), None),
        ((12, 12), Setup(), None),
        ((80, 8), Setup(), TOP),
        ((80, 112), Setup(), ("bottom", False)),
        ((8, 60), Setup(), ("left", False)),
        ((152, 60), Setup(), ("right", False)),
        ((80, 50), REGION, None),
        ((80, 72), REGION, ("bottom", True)),
        ((38, 50), REGION, ("left", True)),
        ((152, 50), REGION, ("right", False)),
    ],
)
def test_the_edge_that_cuts_a_face(info, make_faces, centre, setup, edge):
    [face] = make_faces()
    face = replace(face, points=face.points - face.points.mean(0) + centre)
    assert measure(face, info, setup, (120, 160)).cut_by == edge


def test_cut_faces_come_first_only_if_they_are_many(info):
    cut, whole = Measure(12, TOP), Measure(12, None)
    assert words(info, [cut])[0] == "1 face is cut by the top edge. Aim the camera higher."
    distance, edge = words(info, [cut, whole, whole])
    assert distance.startswith("The distance is good")
    assert edge.startswith("1 of 3 faces is cut")


def test_an_empty_region_is_not_an_empty_view(info):
    assert words(info, [])[0].startswith("No face is in view")
    assert words(info, [], REGION)[0].startswith("No face is in the region")
    assert "2 faces are outside it" in words(info, [], REGION, outside=2)[0]


def test_a_rotated_camera_silences_all_else(info):
    [advice] = words(info, [Measure(3, TOP)], correction=180)
    assert advice.startswith("The camera is upside down. Set `rotate = 180`")


def test_objects_get_no_advice_on_faces(info):
    kites = replace(info, kind="object", eyes=None)
    for shapes in ([], [Measure(3, TOP)]):
        assert "face" not in str(words(kites, shapes)).lower()
