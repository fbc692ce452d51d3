import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_shape.runtime.picture import BT601, BT709, Yuv420, cropped


def planes(rows, columns):
    rng = np.random.default_rng(0)
    half = (rows + 1) // 2, (columns + 1) // 2
    return [rng.integers(16, 236, shape, np.uint8) for shape in ((rows, columns), half, half)]


@pytest.mark.parametrize("limited", [False, True])
@pytest.mark.parametrize(("matrix", "name"), [(BT601, "ITU601"), (BT709, "ITU709")])
def test_colours_are_ffmpegs(limited, matrix, name):
    y, u, v = planes(16, 16)
    full = np.array([y, *(np.kron(it, np.ones((2, 2), np.uint8)) for it in (u, v))])
    frame = av.VideoFrame.from_ndarray(full, "yuv444p" if limited else "yuvj444p")
    expected = frame.to_ndarray(format="bgr24", src_colorspace=name, dst_colorspace="ITU601")
    np.testing.assert_allclose(Yuv420(y, u, v, limited, matrix)[:, :], expected, atol=2)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.integers(1, 9), st.integers(1, 9), st.booleans(), st.lists(st.integers(-9, 11), min_size=4)
)
def test_a_region_is_that_part_of_the_whole(rows, columns, limited, ends):
    picture = Yuv420(*planes(rows, columns), limited)
    region = slice(*ends[:2]), slice(*ends[2:4])
    assert picture[:, :].shape == picture.shape
    np.testing.assert_allclose(picture[region], picture[:, :][region], atol=1, strict=True)


@pytest.mark.parametrize("corner", [0, 1, 2, 3])
def test_a_crop_stays_in_planes(corner):
    picture = Yuv420(*planes(9, 12))
    part = cropped(picture, corner, corner, 99, 7)
    np.testing.assert_array_equal(part.y, picture.y[corner:7, corner:])
    assert part[:, :].shape == part.shape
    if corner % 2 == 0:
        np.testing.assert_array_equal(part[:, :], picture[corner:7, corner:])
