import cv2
import numpy as np
import pytest

from edge_shape.datasets.formats import pts
from edge_shape.runtime.geometry import transform_points


@pytest.fixture(scope="session")
def sets(tmp_path_factory, astronaut, landmarker):
    """Two folders of the astronaut, model-labelled, and stretched and sheared at random."""
    root, rng = tmp_path_factory.mktemp("sets"), np.random.default_rng(0)
    points = landmarker.predict(astronaut)[0].points.astype(float)
    for name in ("studio", "others"):
        (root / name).mkdir()
        for index in range(20):
            warp = np.eye(2, 3) + rng.normal(0, 0.06, (2, 3))
            warp[:, 2] = 110 - warp[:, :2] @ points.mean(0)
            picture = root / name / f"{index}.jpg"
            cv2.imwrite(str(picture), cv2.warpAffine(astronaut, warp, (220, 220)))
            picture.with_suffix(".pts").write_text(pts.dumps(transform_points(points, warp.T)))
    return root / "studio", root / "others"
