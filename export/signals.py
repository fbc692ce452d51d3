"""The signals' labels, from a face's points and the axes of its head."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from edge_shape.runtime.geometry import Array
from export.mesh import MeshRule

PARTS = [[48, 51, 54, 57, 62, 66]] * 2 + [[18, 20, 23, 25], [*range(42, 48)], [*range(36, 42)]]
"""The points that must be seen to judge each of the first five `Signals`."""
MIRROR = [0, 1, 2, 4, 3]
_BROWS_DEPTH = 0.07
"""How far the brows stand before the eyes' corners, in box sides."""
# In box sides: the gaps that read 0 and 1.
_MOUTH, _BROWS, _EYE = (0.005, 0.25), (0.12, 0.24), (0.018, 0.06)


def signals_of(face: Array) -> list[float]:
    """Gaps are measured along the head's own down axis, so a turn or nod changes none."""
    points, (_, down, forward) = face["points"], face["axes"]
    along = down / (down @ down)
    heights = (points @ along).tolist()

    def gap(
        upper: list[int], lower: list[int], scale: tuple[float, float], more: float = 0
    ) -> float:
        total = sum(heights[low] - heights[up] for up, low in zip(upper, lower, strict=True))
        return float(min(max((total / len(upper) + more - scale[0]) / (scale[1] - scale[0]), 0), 1))

    return [
        gap([61, 62, 63], [67, 66, 65], _MOUTH),
        float(face["smile"]),
        gap([19, 20, 23, 24], [36, 39, 42, 45], _BROWS, _BROWS_DEPTH * forward @ along),
        gap([43, 44], [47, 46], _EYE),
        gap([37, 38], [41, 40], _EYE),
    ]


def smiles(rule: MeshRule, meshes: Array, examples: Array, is_smiling: Array) -> Array:
    """The chance that each mesh smiles, as learned from some example meshes."""
    x, y, _ = rule.mean.T
    round_the_mouth = (np.abs(x) < 0.3) & (np.abs(y - y[13]) < 0.14)

    def features(mesh: Array) -> Array:
        own = (mesh @ np.linalg.inv(rule.axes(mesh)))[:, :2]
        own = (own + own[rule.mirror] * (-1, 1))[round_the_mouth]
        # An open mouth is no smile: each lip is taken from its own middle.
        is_upper = y[round_the_mouth] <= y[13]
        centred: Array = np.vstack([own[lip] - own[lip].mean(0) for lip in (is_upper, ~is_upper)])
        return centred.ravel()

    classifier = LogisticRegression(C=10).fit([*map(features, examples)], is_smiling)
    chances: Array = classifier.predict_proba([*map(features, meshes)])[:, 1]
    return chances
