"""Train a network that reads one face."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from edge_shape.runtime.geometry import Array
from edge_shape.shapes import ibug
from edge_shape.shapes.measures import eye_distance
from export.examples import Example, FaceSampler, Pool, Window
from export.layers import as_array, as_tensor
from export.networks import USUAL_ERROR, Estimate, FaceNetwork, split
from export.optimise import optimise

_POOL_SIZE = 60_000
_HEAD_STEP = 6e-5
"""In box sides for each feature. A faster head shakes the points more than it learns."""
_UPPER, _LOWER = [37, 38, 43, 44, 61, 62, 63], [41, 40, 47, 46, 67, 66, 65]
_GAP_WEIGHTS = np.array([0.16] * 4 + [0.05] * 3, np.float32)
"""The gaps between lids and between lips are small beside a face, and are what it says."""
_HIDDEN_ERROR = 0.1
"""In box sides. A point that has turned out of sight lies by convention, so it is never sure."""


def train_face_network(
    network: FaceNetwork,
    faces: FaceSampler,
    held_out: FaceSampler,
    folder: Path,
    *,
    steps: int,
    batch: int,
    rate: float,
    proposals: Callable[[Window, Generator], Example] | None = None,
    proposal_batch: int = 0,
    score_weight: float = 0,
    reuse: int = 8,
) -> None:
    """Each step takes `batch` faces, and `proposal_batch` proposals that may be faces or not."""
    # Unseeded, so that a resumed run does not meet the same patches again.
    rng, window = np.random.default_rng(), network.window
    # A pool that is slow to fill would serve its first examples too often.
    capacity = min(_POOL_SIZE, batch * (20 + steps // 10 // reuse))
    shapes = Pool(lambda rng: faces.example(window, rng), window, capacity, rng, reuse)
    if proposals:
        others = Pool(lambda rng: proposals(window, rng), window, capacity // 2, rng, reuse=5)
    trial = fixed_examples(held_out, window, min(8 * batch, steps))

    def batch_loss() -> Tensor:
        patches, targets = shapes.draw(batch)
        if not proposals:
            return _shape_loss(split(network(patches)), targets, faces.reference)
        more_patches, more_targets = others.draw(proposal_batch)
        answers = network(np.concatenate([patches, more_patches]))
        is_face = as_tensor(np.append(targets["is_face"], more_targets["is_face"]))
        entropy = functional.binary_cross_entropy_with_logits(
            answers[:, -1], is_face, reduction="none"
        )
        others.prioritise(as_array(entropy[batch:]).clip(0.03, 0.4))
        score_loss = entropy[batch:].mean() + 0.6 * entropy[:batch].mean()
        shape_loss = _shape_loss(split(answers[:batch]), targets, faces.reference)
        return shape_loss + score_weight * score_loss

    def report() -> str:
        points, truth = (
            split(torch.from_numpy(network.apply_to(trial[0]))).points,
            trial[1]["points"],
        )
        errors = np.linalg.norm(points.numpy() - truth, axis=2).mean(1) * _importance(truth)
        return f"held-out error {100 / 0.45 * errors.mean():.2f}%"

    optimise(
        network,
        batch_loss,
        folder,
        steps=steps,
        rate=rate,
        head_rate=min(rate, _HEAD_STEP / network.point_unit),
        orthogonal=not network.is_pretrained,
        report=report,
    )


def fixed_examples(faces: FaceSampler, window: Window, count: int) -> Example:
    rng = np.random.default_rng(0)
    return Pool(lambda rng: faces.example(window, rng), window, count, rng, 1).all()


def _importance(shapes: Array) -> Array:
    """Errors are judged against the eye distance, which is short on a turned head."""
    sides = np.sqrt(np.ptp(shapes, axis=1).prod(1))
    weights: Array = 0.45 / np.maximum(eye_distance(shapes, ibug.EYES), 0.4 * sides)
    return weights


def _shape_loss(estimate: Estimate, targets: Array, reference: Array) -> Tensor:
    truth, axes, signals, visible = (
        as_tensor(targets[name]) for name in ("points", "axes", "signals", "visible")
    )
    misses = estimate.points - truth
    distances = misses.norm(dim=2)
    gaps = (misses[:, _UPPER, 1] - misses[:, _LOWER, 1]).abs() @ as_tensor(_GAP_WEIGHTS)
    importance = as_tensor(_importance(targets["points"])).float()
    # A face that can hardly be made out pulls as hard as any other, but mostly at random.
    clarity = (-0.7 * estimate.log_errors.detach()[:, 27:31].mean(1)).softmax(0)
    misplacement = (distances.mean(1) * importance + gaps) @ clarity / USUAL_ERROR

    right, _, forward = targets["axes"].transpose(1, 0, 2)
    sine = np.sign(forward[:, 0]) * np.sqrt(
        (1 - 2 * np.square(right).sum(1) / np.square(targets["axes"]).sum((1, 2))).clip(0)
    )
    hidden = ((np.abs(sine[:, None]) - 0.8) * 6).clip(0, 1) * (
        sine[:, None] * reference[:, 0] > 0.03
    )
    doubts = distances.detach() + as_tensor((_HIDDEN_ERROR * hidden).astype(np.float32))
    # The negative log likelihood of an exponential distribution, whose best scale is the mean.
    surprise = estimate.log_errors + doubts / estimate.log_errors.exp()

    off = (estimate.signals - signals.nan_to_num()) * ~signals.isnan() * visible
    loss: Tensor = (
        misplacement
        + 0.15 * surprise.mean()
        + 1.5 * (estimate.axes - axes).abs().mean()
        + 3 * off.square().mean()
        + 0.6 * functional.binary_cross_entropy_with_logits(estimate.visible_logits, visible)
    )
    return loss
