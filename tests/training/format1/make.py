"""Made the files beside it, with commit 6829257 on the path. Small plans keep them small.

The learned ones hold that commit's bundled features, which are for non-commercial research.
"""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from skimage import data

from edge_shape import Landmarker
from edge_shape.datasets import Sample
from edge_shape.training import export, fitting, recipes, run_folder, scheme

HERE = Path(__file__).parent
PICTURE = cv2.cvtColor(data.astronaut(), cv2.COLOR_RGB2GRAY)[:220, 115:335]
BOX = 65, 75, 90, 90
POINTS = Landmarker().predict(PICTURE)[0].points[[36, 45, 30, 48, 54]].astype(float)


def rolled(degrees):
    """The public-domain astronaut, model-labelled."""
    move = cv2.getRotationMatrix2D((110, 110), degrees, 1)
    image, points = cv2.warpAffine(PICTURE, move, (220, 220)), POINTS @ move.T[:2] + move.T[2]
    return Sample(Path(str(degrees)), points, str(degrees), render=lambda: image)


def fit_small(plans, *rest):
    return fitting.fit_cascade([replace(p, centres=12, axes=p.axes and 6) for p in plans], *rest)


recipes.fit_cascade, samples, expected = fit_small, list(map(rolled, range(-12, 13, 4))), {}
for name in ("learned", "gradient", "object"):
    found = scheme.work_out_scheme(samples, kind="object" if name == "object" else "face")
    run = recipes.train(samples, found, features=None if name == "object" else name)
    run_folder.save_run(run := replace(run, check_patches=run.check_patches[:1]), HERE / name)
    export.export_run(run, HERE / f"{name}.onnx")
    (face,) = Landmarker(HERE / f"{name}.onnx").predict(
        PICTURE, None if name == "object" else [BOX]
    )
    expected[name] = np.c_[face.points, face.errors].astype(float).round(4).tolist()
(HERE / "expected.json").write_text(json.dumps(expected) + "\n")
