"""Aligned 112x112 crops for a face recogniser: `python aligned_crops.py photos/ crops/`.

Some faces are always missed, so never rely on this loop to blur or remove people.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

import edge_shape

# Where ArcFace-style recognisers expect the eyes, the nose's tip and the mouth's corners.
TEMPLATE = np.array(
    [[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]]
)

source, folder = sys.argv[1], Path(sys.argv[2])
folder.mkdir(parents=True)
for number, result in enumerate(edge_shape.run(source)):
    for place, face in enumerate(result.faces):
        points = face.points
        five = np.array([points[36:42].mean(0), points[42:48].mean(0), *points[[30, 48, 54]]])
        # With so wide a threshold no point is an outlier: a least-squares similarity transform.
        matrix, _ = cv2.estimateAffinePartial2D(five, TEMPLATE, ransacReprojThreshold=1000)
        crop = cv2.warpAffine(result.image, matrix, (112, 112), flags=cv2.INTER_CUBIC)
        cv2.imwrite(str(folder / f"{number:06}-{face.id or place}.png"), crop)
