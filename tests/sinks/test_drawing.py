from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge_shape.runtime.picture import Yuv420
from edge_shape.sinks import drawing
from edge_shape.sinks.annotate import Composition, annotate, annotate_onto
from edge_shape.sinks.video import Footage


def centroid(picture):
    weights = picture[..., 1].astype(float)
    rows, columns = np.indices(weights.shape)
    return np.array([(weights * columns).sum(), (weights * rows).sum()]) / weights.sum()


def has_ink(picture):
    return (np.abs(picture.astype(int) - drawing.MINT).max(2) < 30).any()


@pytest.mark.parametrize("fraction", [0, 0.2, 0.5, 0.7])
def test_dots_are_placed_between_pixels(fraction):
    canvas = np.zeros((40, 40, 3), np.uint8)
    point = np.array([[20 + fraction, 15 - fraction]])
    drawing.draw_shape(canvas, point)
    np.testing.assert_allclose(centroid(canvas), point[0], atol=0.15)


@pytest.mark.parametrize("side", [8, 30, 150, 400, 700])
def test_an_enlarged_view_keeps_points_on_their_pixels(side):
    image = np.zeros((1200, 1200), np.uint8)
    reach = side // 8
    image[601 - reach : 602 + reach, 597 - reach : 598 + reach] = 255
    view, scale, shift = drawing.enlarge(image, 600.3 + np.array([[-1, -1], [1, 1]]) * side / 2)
    np.testing.assert_allclose(centroid(view), np.array([597, 601]) * scale + shift, atol=0.51)


@pytest.mark.parametrize("shift", [-5000, -25, 135, 5000])
def test_a_face_may_reach_off_the_picture(make_frame, make_faces, info, shift):
    (face,) = make_faces()
    moved = replace(face, points=face.points + shift)
    assert has_ink(annotate(make_frame().image, [moved], info)[480:])


def test_missing_points_are_left_out(make_frame, make_faces, info):
    points = make_faces()[0].points.copy()
    points[[0, 40]] = np.nan
    assert has_ink(drawing.face_tile(make_frame().image, points, info.contours, truth=points + 1))


@pytest.mark.parametrize("shape", [(1, 1), (3, 2000), (2000, 3), (480, 640), (481, 641), (99, 77)])
@pytest.mark.parametrize("limited", [False, True])
def test_planes_are_drawn_on_as_bgr_is(make_frame, make_faces, info, shape, limited):
    half = [(side + 1) // 2 for side in shape]
    planes = (np.full(size, it, np.uint8) for size, it in [(shape, 90), (half, 110), (half, 150)])
    image, footage = Yuv420(*planes, limited), Footage(info)
    layout = Composition.of(image)
    for count in (30, 0, 2):
        expected = drawing.blank(*layout.size)
        annotate_onto(expected, layout, image[:, :], make_faces(count), info)
        drawn = footage.draw(make_frame(image=image), make_faces(count))[:, :]
        greys = (cv2.cvtColor(it, cv2.COLOR_BGR2GRAY) for it in (drawn, expected))
        assert np.quantile(cv2.absdiff(*greys), 0.98) <= 2
        assert cv2.absdiff(drawn, expected).mean() < 3
    assert (image.y == 90).all()


def test_points_with_large_errors_are_drawn_faintly(make_faces, info):
    (face,) = make_faces()
    face = replace(face, points=face.points * 8, errors=np.where(face.points[:, 0] < 20, 30.0, 1))
    picture = annotate(np.zeros((480, 640), np.uint8), [face], info)
    left, right = picture[170:320, 80:150, 1], picture[170:320, 175:250, 1]
    assert 0 < left.max() < 100 < 200 < right.max()


def test_a_picture_has_a_tile_for_every_face(make_faces, info, monkeypatch):
    tiles, face_tile = [], drawing.face_tile
    monkeypatch.setattr(drawing, "face_tile", lambda *a, **k: tiles.append(1) or face_tile(*a, **k))
    image = np.random.default_rng(0).integers(0, 255, (480, 640, 3), np.uint8)
    np.testing.assert_array_equal(annotate(image, [], info), image)
    annotate(image, make_faces(23), info)
    assert len(tiles) == 23


def test_a_contact_sheet_holds_its_tiles_in_order():
    tiles = [np.full((50, 50, 3), level, np.uint8) for level in (100, 150, 200)]
    sheet = drawing.contact_sheet(tiles, ["a", "b", "a very long caption indeed"], columns=2)
    assert [sheet[y, x, 0] for x, y in [(30, 30), (90, 30), (30, 120)]] == [100, 150, 200]
    assert (sheet[100:, 66:] == drawing.BACKGROUND).all()
