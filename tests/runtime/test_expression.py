import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from edge_shape import Landmarker
from edge_shape.runtime.expression import measure
from edge_shape.runtime.pose import Pose
from edge_shape.runtime.signals import read_signals


@pytest.mark.parametrize("angles", [(25, 0, 0), (0, 40, 0), (-15, -30, 60)])
def test_no_signal_moves_when_only_the_head_turns(landmarker, angles):
    solid = np.column_stack([landmarker.info.reference_shape, np.zeros(68)])
    solid[[*range(17, 27), 33], 2] = 0.07
    axes = 30 * Rotation.from_euler("xyz", angles, degrees=True).as_matrix()[:, :2]
    assert measure(solid @ axes, axes) == pytest.approx(
        measure(solid[:, :2], np.eye(3, 2)), abs=0.03
    )


def test_the_persons_left_eye_is_on_the_pictures_right(landmarker):
    points = np.array(landmarker.info.reference_shape)
    points[42:48, 1] = points[42, 1]
    *_, left, right = measure(points, np.eye(3, 2))
    assert left == 0 < 0.5 < right


def test_what_is_small_or_turned_away_has_no_signal():
    readings = [0.5] * 5, [1] * 5
    assert read_signals(readings, Pose(0, 0, 0), side=11)[:5] == (0.5, 0.5, None, None, None)
    assert read_signals(readings, Pose(70, 0, 0), side=30)[3:5] == (None, 0.5)


@pytest.mark.parametrize("weights", ["research", "open"])
def test_the_astronaut_smiles_until_a_mask_hides_it(actors, room, weights):
    landmarker, scene = Landmarker(weights=weights), room()
    points = actors[0].paste(scene, 160, 120, 14)
    (face,) = landmarker.predict(scene)
    assert face.signals.smile > 0.8
    assert face.signals.facing > 0.5
    cv2.fillPoly(scene, [points[[*range(2, 15), 29]].round().astype(int)], (225, 200, 160))
    assert landmarker.predict(scene, [face.box])[0].signals[:2] == (None, None)
