"""Made-up people: one face warped to the shape of another in a like pose, and blended with it.

With only the real ones, a network learns to recognise each person and recall their shape.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from scipy.interpolate import RBFInterpolator
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from edge_shape.runtime.geometry import Array, fit_similarity, transform_points
from edge_shape.shapes.alignment import align
from export.faces import LabelledFace

_POSE_MODES, _PARTNERS = 4, 60
"""The first shape modes are mostly the turn, the nod and the mouth."""
_REACH = 0.3
"""In box sides: how far one point's move is felt."""
_GRID = 20


def morphs(faces: Sequence[LabelledFace], reference: Array, copies: int) -> list[LabelledFace]:
    """`copies` new faces for each of `faces`, as that list repeated."""
    rng = np.random.default_rng(0)
    shapes = align(np.array([face.points for face in faces]), reference)
    poses = PCA(_POSE_MODES, random_state=0).fit_transform(shapes.reshape(len(faces), -1))
    partners = NearestNeighbors(n_neighbors=_PARTNERS).fit(poses).kneighbors()[1]
    return [
        _morph(face, faces[rng.choice(near)], reference, rng)
        for _ in range(copies)
        for face, near in zip(faces, partners, strict=True)
    ]


def _morph(
    face: LabelledFace, partner: LabelledFace, reference: Array, rng: Generator
) -> LabelledFace:
    onto_face = fit_similarity(partner.points, face.points)
    target = transform_points(partner.points, onto_face)
    side = np.hypot(*fit_similarity(reference, face.points)[0])
    # Smoothed, so that lips and eyelids, whose points nearly touch, are not torn apart.
    pull = RBFInterpolator(
        target, face.points - target, None, 0.05, "gaussian", 1 / (_REACH * side), degree=-1
    )
    height, width = face.image.shape
    cells = np.stack(np.meshgrid(*[np.arange(_GRID) + 0.5] * 2), -1) * (width, height) / _GRID - 0.5
    pulls = pull(cells.reshape(-1, 2)).reshape(cells.shape).astype(np.float32)
    flow = cv2.resize(pulls, (width, height), interpolation=cv2.INTER_CUBIC)
    method = cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
    image = cv2.remap(face.image, flow, None, method, borderMode=cv2.BORDER_REPLICATE)
    # The warp is only known backwards, so where it takes the points is found by iteration.
    points = target
    for _ in range(4):
        points = face.points - pull(points)
    share, other = rng.uniform(0, 0.5), image.copy()
    cv2.warpAffine(
        partner.image, onto_face.T, (width, height), other, borderMode=cv2.BORDER_TRANSPARENT
    )
    blend = cv2.addWeighted(image, 1 - share, other, share, 0)
    return LabelledFace(blend, points + share * (target - points))
