"""What a network that reads one face should answer, and what a mirror does to that."""

import numpy as np
import torch
from torch import Tensor

from edge_shape.runtime.expression import PARTS
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.model import MIRRORED_AXES
from edge_shape.runtime.signals import MIRRORED_SIGNALS
from edge_shape.shapes import ibug
from export.layers import DEVICE, as_tensor

TARGET = np.dtype(
    [
        ("points", np.float32, (ibug.POINT_COUNT, 2)),
        ("axes", np.float32, (3, 2)),
        ("signals", np.float32, len(PARTS)),
        ("visible", np.float32, len(PARTS)),
        ("is_face", np.float32),
    ]
)
"""Lengths are in the patch's own box sides. What is not known is NaN."""


def flat(target: Array) -> Array:
    return target[None].view(np.float32)


def no_shape(is_face: bool) -> Array:
    """A flat target."""
    return np.array([np.nan] * (TARGET.itemsize // 4 - 1) + [is_face], np.float32)


def field(targets: Tensor, name: str) -> Tensor:
    """A view of one field of flat targets."""
    assert TARGET.fields
    kind, offset = TARGET.fields[name][:2]
    return targets[:, offset // 4 :][:, : kind.itemsize // 4].view(-1, *kind.shape)


def mirror(targets: Array) -> None:
    """In place."""
    targets["points"] = targets["points"][:, ibug.MIRROR] * (-1, 1)
    targets["axes"] *= MIRRORED_AXES
    for name in ("signals", "visible"):
        targets[name] = targets[name][:, MIRRORED_SIGNALS]


def _mirror_of_flat() -> tuple[Tensor, Tensor]:
    """Which number takes the place of each, and with what sign."""
    places = np.arange(1, TARGET.itemsize // 4 + 1, dtype=np.float32)
    mirror(places.view(TARGET))
    return as_tensor(np.abs(places).astype(int) - 1), as_tensor(np.sign(places))


_TWINS, _SIGNS = _mirror_of_flat()


def shifted_and_mirrored(patches: Tensor, targets: Tensor, extent: float) -> tuple[Tensor, Tensor]:
    """Patches lose their spare pixel on random sides, and the first half is mirrored."""
    count, size, half = len(patches), patches.shape[1] - 1, len(patches) // 2
    shifts = torch.randint(2, (count, 2), device=DEVICE)
    columns, rows = (shifts[..., None] + torch.arange(size, device=DEVICE)).unbind(1)
    columns[:half] = columns[:half].flip(1)
    each = torch.arange(count, device=DEVICE)[:, None, None]
    targets = targets.clone()
    field(targets, "points").sub_((shifts[:, None] - 0.5) * extent / size)
    targets[:half] = targets[:half, _TWINS] * _SIGNS
    return patches[each, rows[:, :, None], columns[:, None]], targets
