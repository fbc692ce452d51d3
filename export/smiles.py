"""Label smiles, by what the mesh shows of people who were asked to smile or not to."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from edge_shape.runtime.geometry import Array
from export.mesh import MeshRule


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
