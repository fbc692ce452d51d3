import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from edge_shape import EdgeShapeError
from edge_shape.runtime.detection.detector import Detector, tiles_of
from edge_shape.runtime.detection.verifier import Verifier
from edge_shape.runtime.roi import Roi, nms_with_parts
from edge_shape.runtime.weights import Weights

EYES = [[(204, 101), (247, 104)], [(222, 190), (307, 187)]]


def test_the_eyes_are_where_they_are_in_the_portraits(landmarker, portraits):
    for image, eyes in zip(portraits, EYES, strict=True):
        (face,) = landmarker.predict(image)
        assert (face.points.shape, face.points.dtype, face.errors.shape) == (
            (68, 2),
            "float32",
            (68,),
        )
        assert face.score > 0.9
        assert face.id is None
        found = face.points[36:48].reshape(2, 6, 2).mean(1)
        np.testing.assert_allclose(found, eyes, atol=0.1 * (eyes[1][0] - eyes[0][0]))


@pytest.mark.parametrize("eye_px", [5, 10, 20])
def test_tiny_faces_are_found_with_the_points_of_large_ones(
    landmarker, actors, room, error, eye_px
):
    scene = room()
    truths = [
        actor.paste(scene, x, 120, eye_px) for actor, x in zip(actors, (90, 221), strict=True)
    ]
    faces = sorted(landmarker.predict(scene), key=lambda face: face.box)
    assert [error(face, truth) < 10 for face, truth in zip(faces, truths, strict=True)] == [
        True
    ] * 2


def test_a_face_that_fills_the_frame_is_found(landmarker, actors, error):
    close = cv2.resize(actors[0].image[60:190, 165:285], None, None, 8, 8, cv2.INTER_CUBIC)
    (face,) = landmarker.predict(close)
    assert error(face, (actors[0].points - (165, 60) + 0.5) * 8 - 0.5) < 6


@pytest.mark.parametrize("shape", [(1, 1), (5, 300), (13, 13), (240, 320, 3)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_has_no_face(landmarker, shape, level):
    assert landmarker.predict(np.full(shape, level, np.uint8)) == []


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        lambda image: image.astype(np.uint16) * 257,
        lambda image: image[..., ::-1].copy()[..., ::-1],
        np.asfortranarray,
    ],
)
def test_every_layout_gives_the_same_face(landmarker, actors, convert):
    (face,) = landmarker.predict(convert(actors[0].image))
    np.testing.assert_allclose(face.points, actors[0].points, atol=0.01)


def test_grey_gives_one_face_in_every_layout_and_that_is_the_face_in_colour(landmarker, actors):
    grey = cv2.cvtColor(actors[0].image, cv2.COLOR_BGR2GRAY)
    (face,) = landmarker.predict(grey)
    for layout in (grey[..., None], cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)):
        np.testing.assert_allclose(landmarker.predict(layout)[0].points, face.points, atol=0.01)
    assert (np.linalg.norm(face.points - actors[0].points, axis=1) < face.errors / 2).all()


def test_each_box_gets_one_face_in_order_whatever_the_batch(landmarker, astronaut):
    boxes = np.random.default_rng(0).uniform(10, 400, (40, 4))
    for box, face in zip(boxes, landmarker.predict(astronaut, boxes), strict=True):
        np.testing.assert_allclose(
            face.points, landmarker.predict(astronaut, [box])[0].points, atol=0.05
        )
    assert landmarker.predict(astronaut, []) == []


@pytest.mark.parametrize(
    ("wider", "taller", "raised"), [(1, 1.3, 0.13), (1.3, 1.3, 0.1), (0.8, 0.8, 0)]
)
def test_other_detectors_boxes_work(landmarker, actors, error, wider, taller, raised):
    for actor in actors:
        size, centre = np.ptp(actor.points, axis=0), (actor.points.min(0) + actor.points.max(0)) / 2
        size, centre = size * (wider, taller), centre - (0, raised * size[1])
        assert (
            error(landmarker.predict(actor.image, [(*(centre - size / 2), *size)])[0], actor.points)
            < 4
        )


def test_parts_of_large_faces_are_not_faces(landmarker, data):
    counts = [len(landmarker.predict(cv2.imread(str(path)))) for path in data.glob("imm/3*.jpg")]
    assert counts.count(1) >= 0.98 * len(counts) > 0


def test_a_box_on_no_face_scores_low(landmarker, room):
    assert landmarker.predict(room(), [(100, 100, 30, 30)])[0].score < 0.1


def test_smaller_faces_expect_relatively_larger_errors(landmarker, actors, room):
    def expected(eye_px):
        actors[0].paste(scene := room(), 160, 120, eye_px)
        return landmarker.predict(scene)[0].errors.mean() / eye_px

    assert 0.02 < expected(20) < expected(5) < 0.2


@pytest.mark.parametrize("degrees", [-25, 15])
def test_roll_follows_the_picture(landmarker, actors, room, degrees):
    def roll(degrees):
        actors[0].paste(scene := room(), 160, 120, 14, degrees)
        return landmarker.predict(scene)[0].pose.roll

    assert roll(degrees) - roll(0) == pytest.approx(degrees, abs=3)


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((np.nan, 0, 9, 9), "not finite"),
        ((0, 0, np.inf, 9), "not finite"),
        ((5, 5, 0, 9), "empty"),
        ((5, 5, -9, -9), "empty"),
        ((0.3, 0.2, 0.2, 0.3), "in pixels"),
        ((600, 5, 9, 9), "off the 512x512 picture"),
        ((-20, 5, 9, 9), "off the"),
        ((0, 0, 1e30, 1e30), "far larger"),
        ((1, 2, 3), "four numbers"),
        (7, "four numbers"),
    ],
)
def test_a_bad_box_is_named(landmarker, astronaut, box, cause):
    with pytest.raises(ValueError, match=cause):
        landmarker.predict(astronaut, [box])


@pytest.mark.parametrize(
    "image",
    [
        None,
        "face.jpg",
        np.zeros((0, 4), "u1"),
        np.zeros(9, "u1"),
        np.zeros((9, 9, 2), "u1"),
        np.zeros((9, 9)),
    ],
)
def test_a_bad_picture_is_named(landmarker, image):
    with pytest.raises(EdgeShapeError, match="the picture must be"):
        landmarker.predict(image)


def test_threads_may_share_a_landmarker(landmarker, actors):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(landmarker.predict, [actor.image for actor in actors] * 8))
    for actor, faces in zip(actors * 8, results, strict=True):
        np.testing.assert_array_equal(faces[0].points, actor.points)


@pytest.mark.parametrize("size", [(480, 640), (97, 1001), (13, 12)])
def test_tiles_cover_each_level_once(size):
    tiles = tiles_of(*size, 100)
    for level in {tile.level for tile in tiles} | {0}:
        covered = np.zeros(np.right_shift(size, level))
        for tile in tiles:
            covered[tile.top : tile.bottom, tile.left : tile.right] += tile.level == level
        assert (covered == 1).all()


def test_a_face_on_the_seam_of_tiles_is_proposed_as_in_the_whole(actors, room):
    actors[0].paste(scene := room(), 160, 120, 8)
    detector = Detector(Weights.named().detector)
    tiled = detector.propose(scene, tiles_of(240, 320, 160), 0)
    assert tiled[0].roi.gap_to(detector.propose(scene, None, 0)[0].roi) < 0.15


def test_the_verifier_tells_faces_from_their_background_in_any_batch(landmarker, actors, room):
    actors[0].paste(scene := room(), 160, 120, 8)
    face = landmarker.finder.propose(scene)[0].roi
    rois = [Roi(complex(x, 40), face.x_axis) for x in range(20, 300, 10)] + [face]
    verify = Verifier(landmarker.weights.verifier)
    *others, on_face = logits = [each.logit for each in verify(scene, rois)]
    assert max(others) < 0 < on_face
    alone = [verify(scene, [roi])[0].logit for roi in rois]
    assert logits == pytest.approx(alone, abs=1e-3)
    assert verify(scene, []) == []


def test_a_small_face_beside_a_large_one_is_dropped_only_if_faint():
    rois = [Roi(0j, 200), Roi(160 + 0j, 20)]
    assert nms_with_parts(rois, [12, 0.5]) == [0]
    assert nms_with_parts(rois, [12, 4]) == [0, 1]


def test_the_runtime_imports_only_the_base_install():
    program = (
        "import sys, os; os.environ.pop('ORT_DISABLE_TELEMETRY', None)\n"
        "import edge_shape, numpy\n"
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1' and 'onnxruntime' not in sys.modules\n"
        "edge_shape.Tracker().update(numpy.zeros((99, 99), 'u1'), 0)\n"
        "print({'onnx', 'sklearn', 'scipy', 'torch', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
