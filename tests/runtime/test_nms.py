import numpy as np

from edge_shape.runtime import roi


def test_the_sweep_for_crowds_keeps_what_opencv_keeps(monkeypatch):
    rng = np.random.default_rng(0)
    centres = rng.uniform(0, 300, (1500, 2)) @ (1, 1j)
    rois = list(map(roi.Roi, centres.tolist(), np.exp(rng.uniform(2, 4.5, 1500)).tolist()))
    scores = rng.integers(-20, 200, 1500).astype(float).tolist()
    expected = roi.nms(rois, scores)
    monkeypatch.setattr(roi, "_FEW", 0)
    assert roi.nms(rois, scores) == expected
    assert 100 < len(expected) < 1000
