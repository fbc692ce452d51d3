import numpy as np
import pytest

from edge_shape.sources.framing import Framing, Pace

IMAGE = np.random.default_rng(0).integers(0, 256, (30, 40), np.uint8)


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize(
    ("flip", "axes"), [("none", ()), ("horizontal", 1), ("vertical", 0), ("both", (0, 1))]
)
def test_it_turns_clockwise_and_then_flips(rotate, flip, axes):
    expected = np.flip(np.rot90(IMAGE, -rotate // 90), axes)
    np.testing.assert_array_equal(Framing(rotate=rotate, flip=flip)(IMAGE), expected)


@pytest.mark.parametrize(
    ("width", "height", "shape"), [(20, None, (15, 20)), (40, 15, (15, 20)), (80, None, (30, 40))]
)
def test_it_shrinks_to_fit_and_never_enlarges(width, height, shape):
    assert Framing(width=width, height=height)(IMAGE).shape == shape


@pytest.mark.parametrize(("fps", "kept"), [(None, 300), (60, 300), (30, 300), (12, 120), (1, 10)])
def test_pace_holds_its_rate_through_jitter(fps, kept):
    times = np.arange(300) / 30 + np.random.default_rng(0).uniform(0, 0.005, 300)
    assert sum(map(Pace(fps).takes, times)) == pytest.approx(kept, abs=1)
