"""Train a network that reads one face."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from edge_shape.runtime.geometry import Array
from export.examples import FaceSampler, Window
from export.layers import as_tensor
from export.networks import USUAL_ERROR, Estimate, FaceNetwork, split
from export.optimise import optimise
from export.pool import Example, Pool
from export.targets import TARGET, field, mirror, shifted_and_mirrored

_HEAD_STEP = 6e-5
"""In box sides for each feature. A faster head shakes the points more than it learns."""
_UPPER = as_tensor(np.array([37, 38, 43, 44, 61, 62, 63]))
_LOWER = as_tensor(np.array([41, 40, 47, 46, 67, 66, 65]))
_GAP_WEIGHTS = as_tensor(np.array([0.16] * 4 + [0.05] * 3, np.float32))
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
    reuse: float,
) -> None:
    """Each step takes `batch` faces, and `proposal_batch` proposals that may be faces or not."""
    window, reference = network.window, as_tensor(faces.reference.astype(np.float32))
    pools = [Pool(partial(faces.example, window), batch, reuse)]
    if proposals:
        pools.append(Pool(partial(proposals, window), proposal_batch, reuse))
    trial, truth = fixed_examples(held_out, window, min(1000, steps))

    def batch_loss() -> Tensor:
        drawn = [shifted_and_mirrored(*pool.draw(), window.extent) for pool in pools]
        patches, targets = map(torch.cat, zip(*drawn, strict=True))
        answers = network(patches)
        shape_loss = _shape_loss(split(answers[:batch]), targets[:batch], reference)
        if not proposals:
            return shape_loss
        entropy = functional.binary_cross_entropy_with_logits(
            answers[:, -1], field(targets, "is_face"), reduction="none"
        )
        pools[1].prioritise(entropy[batch:].clamp(0.03, 0.4))
        return shape_loss + score_weight * (entropy[batch:].mean() + 0.6 * entropy[:batch].mean())

    def report() -> str:
        points, wanted = (
            split(as_tensor(network.apply_to(trial))).points,
            as_tensor(truth["points"]),
        )
        errors = (points - wanted).norm(dim=2).mean(1) / _eye_distances(wanted)
        return f"held-out error {100 * errors.mean():.2f}%"

    optimise(
        network,
        batch_loss,
        pools,
        folder,
        steps=steps,
        rate=rate,
        head_rate=min(rate, _HEAD_STEP / network.point_unit),
        orthogonal=not network.is_pretrained,
        report=report,
    )


def fixed_examples(faces: FaceSampler, window: Window, count: int) -> tuple[Array, Array]:
    """Patches (count, size, size, 3) and their `TARGET`s, the same on every call."""
    rng = np.random.default_rng(0)
    examples = [faces.example(window, rng) for _ in range(count)]
    patches, flat = (np.stack(part) for part in zip(*examples, strict=True))
    targets, half = flat.view(TARGET)[:, 0], count // 2
    patches = patches[:, :-1, :-1].copy()
    targets["points"] += window.extent / window.size / 2
    patches[:half] = patches[:half, :, ::-1]
    mirror(targets[:half])
    return patches, targets


def _eye_distances(shapes: Tensor) -> Tensor:
    """Errors are judged against these. On a turned head they would shrink to nothing."""
    sides = (shapes.amax(1) - shapes.amin(1)).log().mean(1).exp()
    return torch.maximum((shapes[:, 36:42] - shapes[:, 42:48]).mean(1).norm(dim=1), 0.4 * sides)


def _shape_loss(estimate: Estimate, targets: Tensor, reference: Tensor) -> Tensor:
    truth, axes, signals, visible = (
        field(targets, name) for name in ("points", "axes", "signals", "visible")
    )
    misses = estimate.points - truth
    distances, drops = misses.norm(dim=2), misses[..., 1]
    gaps = (drops.index_select(1, _UPPER) - drops.index_select(1, _LOWER)).abs() @ _GAP_WEIGHTS
    # A face that can hardly be made out pulls as hard as any other, but mostly at random.
    clarity = (-0.4 * estimate.log_errors.detach()[:, 27:31].mean(1)).softmax(0)
    misplacement = (distances.mean(1) * 0.45 / _eye_distances(truth) + gaps) @ clarity / USUAL_ERROR

    right, _, forward = axes.unbind(1)
    square = 1 - 2 * right.square().sum(1) / axes.square().sum((1, 2))
    sine = (forward[:, 0].sign() * square.clamp(min=0).sqrt())[:, None]
    hidden = ((sine.abs() - 0.8) * 6).clamp(0, 1) * (sine * reference[:, 0] > 0.03)
    # The negative log likelihood of an exponential distribution, whose best scale is the mean.
    doubts = distances.detach() + _HIDDEN_ERROR * hidden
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
