import cv2
import numpy as np
import pytest

from edge_shape.runtime.gain import AutoGain


@pytest.fixture(scope="module")
def grey(astronaut):
    return cv2.cvtColor(astronaut[:240, 100:420], cv2.COLOR_BGR2GRAY)


def deep(grey, factor=4, offset=0):
    return grey.astype(np.uint16) * factor + offset


def spoiled(image, where, value):
    image[where] = value
    return image


def sprinkled(image):
    rng = np.random.default_rng(0)
    return np.where(rng.random(image.shape) < 0.01, rng.integers(0, 65536, image.shape), image)


@pytest.mark.parametrize("factor", [1, 4, 16, 257])
def test_whole_bits_are_only_divided_down(astronaut, factor):
    np.testing.assert_allclose(AutoGain()(deep(astronaut, factor)), astronaut, atol=1)


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda it: spoiled(deep(it), (0, 0), 65535), id="hot corner"),
        pytest.param(lambda it: spoiled(deep(it), 0, 40000), id="row of telemetry"),
        pytest.param(lambda it: spoiled(deep(it), np.s_[180:], 65535), id="saturated lamp"),
        pytest.param(lambda it: sprinkled(deep(it)).astype(np.uint16), id="many hot pixels"),
        pytest.param(lambda it: deep(it, 2, 29000), id="offset"),
        pytest.param(lambda it: spoiled(deep(it, 2, 29000), np.s_[200:], 0), id="offset, border"),
        pytest.param(lambda it: it / np.float32(20) + 293, id="kelvin"),
        pytest.param(lambda it: spoiled(it / 10 - 12, np.s_[200:], np.nan), id="celsius, gaps"),
        pytest.param(lambda it: it.astype(np.int32) * 1000 - 50000, id="signed"),
    ],
)
def test_the_scene_keeps_its_contrast(grey, make):
    face = np.s_[60:170, 70:170]
    found, expected = (cv2.medianBlur(it, 3)[face].ravel() for it in (AutoGain()(make(grey)), grey))
    assert np.corrcoef(found, expected)[0, 1] > 0.99
    assert found.std() > 0.45 * expected.std()


def test_a_small_bright_face_in_the_dark_is_not_burnt_out(grey):
    night = np.random.default_rng(0).integers(0, 40, (480, 640), np.uint16)
    night[100:130, 100:130] = deep(face := cv2.resize(grey[60:170, 70:170], (30, 30)))
    found, is_lit = AutoGain()(night)[100:130, 100:130], face > 10
    assert np.corrcoef(found[is_lit], face[is_lit])[0, 1] > 0.99
    assert np.ptp(found[is_lit]) > 256 / 4


def test_a_flickering_lamp_does_not_make_a_video_flicker(grey):
    gain, brightness = AutoGain(), []
    for index in range(40):
        frame = spoiled(deep(grey), np.s_[220:, :20], 4000 * (index % 2))
        brightness.append(gain(frame)[:200].mean())
    assert np.abs(np.diff(brightness)).max() < 4


def test_a_jump_of_the_offset_is_followed_at_once_and_flat_frames_change_nothing(grey):
    gain = AutoGain()
    assert not gain(deep(grey, 0, 500)).any()
    before = gain(deep(grey, 2, 29000))
    gain(deep(grey, 0))
    np.testing.assert_array_equal(gain(deep(grey, 2, 29000)), before)
    np.testing.assert_array_equal(gain(deep(grey, 2, 31000)), before)
