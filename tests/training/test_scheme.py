from dataclasses import replace

import numpy as np
import pytest

from edge_shape.datasets import read_dataset
from edge_shape.errors import InputError
from edge_shape.shapes import ibug
from edge_shape.training.scheme import work_out_scheme


def test_a_new_face_scheme_gets_its_eyes_pairs_and_place_in_the_box(
    faces, landmarker, seven_points
):
    scheme = work_out_scheme(read_dataset(faces))
    assert (scheme.kind, scheme.eyes) == ("face", [[1, 2], [4, 5]])
    assert scheme.mirror == [6, 5, 4, 3, 2, 1, 0]
    bundled = np.array(landmarker.info.reference_shape)[seven_points]
    np.testing.assert_allclose(scheme.reference, bundled, atol=0.1)


@pytest.mark.parametrize("kept", [[1, 6], [1, 0]], ids=["one side", "aslant"])
def test_points_whose_mirror_images_are_not_labelled_get_no_pairs(faces, kept):
    samples = [replace(sample, points=sample.points[kept]) for sample in read_dataset(faces)]
    scheme = work_out_scheme(samples)
    assert (scheme.kind, scheme.mirror) == ("face", None)


@pytest.mark.filterwarnings("error")
def test_shapes_with_no_points_in_common_are_refused(faces):
    samples = read_dataset(faces)
    for index, sample in enumerate(samples):
        sample.points[slice(3) if index % 2 else slice(3, None)] = np.nan
    with pytest.raises(InputError, match="share too few points"):
        work_out_scheme(samples)


def test_68_points_are_known_without_looking_even_on_their_side(faces, landmarker):
    sideways = np.array(landmarker.info.reference_shape)[:, ::-1] * (40, -40) + 60
    scheme = work_out_scheme([replace(sample, points=sideways) for sample in read_dataset(faces)])
    assert scheme.mirror == ibug.MIRROR.tolist()
    assert scheme.info(64, 2, {}).contours == ibug.CONTOURS


def test_other_things_are_objects_even_beside_a_face(kites, faces):
    assert work_out_scheme(read_dataset(kites)).kind == "object"
    corners = np.array([(2.0, 2), (118, 2), (118, 118), (2, 118)])
    frames = [replace(sample, points=corners) for sample in read_dataset(faces)]
    assert work_out_scheme(frames).kind == "object"


@pytest.mark.parametrize(
    ("names", "ear", "mirror"),
    [
        (("nose", "LeftEar", "RightEar", "tail"), (2, -1), [0, 2, 1, 3]),
        (("nose", "ear_l", "ear_r", "tail"), (2, -1), [0, 2, 1, 3]),
        (("nose", "left ear", "right ear", "tail"), (2.5, 1.2), None),
        (("nose", "left ear", "right paw", "tail"), (2, -1), None),
        (("nose", "ear", "other ear", "tail"), (2, -1), None),
    ],
)
def test_an_objects_names_give_its_pairs_if_it_is_symmetric(kites, names, ear, mirror):
    points = np.array([(0, 0), (2, 1), ear, (9, 0)], float)
    samples = [replace(each, points=points, names=names) for each in read_dataset(kites)]
    scheme = work_out_scheme(samples, kind="object")
    assert (scheme.mirror, scheme.info(64, 2, {}).names) == (mirror, list(names))


def test_everything_can_be_overridden(faces, kites):
    samples = read_dataset(faces)
    assert work_out_scheme(samples, kind="object").kind == "object"
    assert work_out_scheme(read_dataset(kites), kind="face").kind == "face"
    assert work_out_scheme(samples, mirror=False).mirror is None
    scheme = work_out_scheme(samples, eyes=[[5], [1]], mirror=[[0, 6]])
    assert (scheme.eyes, scheme.mirror) == ([[1], [5]], [6, 1, 2, 3, 4, 5, 0])


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"eyes": [[1], [7]]}, "point 7, and the points are 0 to 6"),
        ({"mirror": [[0, 1], [1, 2]]}, "twice"),
        ({"eyes": [[1], [5]], "kind": "object"}, "--anchors"),
    ],
)
def test_impossible_overrides_are_refused(faces, override, message):
    with pytest.raises(InputError, match=message):
        work_out_scheme(read_dataset(faces), **override)


def test_imm_is_worked_out(data):
    scheme = work_out_scheme(read_dataset(data / "imm"))
    assert scheme.eyes == [list(range(21, 29)), list(range(13, 21))]
    assert scheme.mirror[:13] == list(range(12, -1, -1))
