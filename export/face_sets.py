"""Which faces are made from the real ones, and how often each kind is drawn."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from edge_shape.runtime.geometry import Array
from edge_shape.shapes.alignment import align
from export import synthesis
from export.faces import SIDE, as_records
from export.labelling import has_sure_mesh
from export.mesh import MeshRule

_POSE_MODES, _PARTNERS = 4, 60
"""The first shape modes are mostly the yaw, the pitch and the mouth."""
Groups = Sequence[tuple[float, Array]]
"""Records, with the share of the draws that each lot gets."""


def turned(groups: Groups, rule: MeshRule, count: int) -> Array:
    """Faces that were already a little turned, taken to a yaw of 45 to 95 degrees, or pitched."""
    rng, turner = np.random.default_rng(0), synthesis.HeadTurner(rule)

    def turn(face: Array) -> Array:
        if rng.random() < 0.15:
            return turner(face, rng.uniform(-20, 30), is_nod=True)
        yaw = abs(float(face["yaw"]))
        return turner(
            face, np.sign(face["yaw"]) * min(rng.uniform(max(45, yaw + 15), 95) - yaw, 62)
        )

    weights = [has_sure_mesh(faces) * (np.abs(faces["yaw"]) + 3) ** 2 for _, faces in groups]
    return as_records(map(turn, _draw(groups, weights, count, rng)))


def expressive(groups: Groups, count: int) -> Array:
    """Faces that blink, open their mouths or move their brows."""
    rng = np.random.default_rng(1)

    def change(face: Array) -> Array:
        kind = rng.random()
        if kind > 0.42:
            face = (synthesis.open_mouth if kind < 0.8 else synthesis.move_brows)(face, rng)
        return synthesis.blink(face, rng) if kind < 0.5 else face

    weights = [np.abs(faces["yaw"]) < 65 for _, faces in groups]
    return as_records(map(change, _draw(groups, weights, count, rng)))


def morphed(faces: Array, reference: Array, count: int) -> Array:
    """Each face is morphed with others in a like pose."""
    rng, faces = np.random.default_rng(2), faces[~faces["is_held_out"]]
    shapes = align(faces["points"], reference).reshape(len(faces), -1)
    poses = PCA(_POSE_MODES, random_state=0).fit_transform(shapes)
    near = NearestNeighbors(n_neighbors=min(_PARTNERS, len(faces) - 1)).fit(poses).kneighbors()[1]
    rows = rng.integers(len(faces), size=count)
    return as_records(
        synthesis.morph(faces[row], faces[rng.choice(near[row])], rng) for row in rows
    )


def _draw(groups: Groups, weights: Sequence[Array], count: int, rng: Generator) -> Iterator[Array]:
    for (share, faces), weight in zip(groups, weights, strict=True):
        weight = np.nan_to_num(weight * np.minimum(faces["side"] / SIDE, 1) ** 3).astype(float)
        if weight.any():
            for row in rng.choice(len(faces), int(share * count) + 1, p=weight / weight.sum()):
                yield faces[row]
