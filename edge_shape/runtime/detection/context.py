"""People stand together: a faint face is likelier at the height and size of a clear one."""

from collections.abc import Sequence

import numpy as np

from edge_shape.runtime.detection.detector import Proposal
from edge_shape.runtime.roi import centres_and_axes

_CLEAR_LOGIT = 1.0
_SIZE_SPREAD, _HEIGHT_SPREAD = 0.4, 2.0
"""In the log of the side, and in sides."""
_OWN_PLACE = 0.8
"""In sides. Anything nearer is the clear face itself, or a part of it."""
_MOST_CLEAR = 64
"""So many cover a crowd's rows, and with all of them the cost would grow as its square."""


def with_context(proposals: Sequence[Proposal], most: float) -> Sequence[Proposal]:
    """The proposals, given best first, with logits up to `most` higher beside a like, clear one."""
    clear = sum(proposal.logit > _CLEAR_LOGIT for proposal in proposals[:_MOST_CLEAR])
    if not clear:
        return proposals
    centres, x_axes = centres_and_axes([proposal.roi for proposal in proposals])
    sides, offsets = np.abs(x_axes)[:, None], centres[:, None] - centres[:clear]
    clear_sides = sides[:clear].T
    unlikeness = (np.log(sides / clear_sides) / _SIZE_SPREAD) ** 2
    unlikeness += (offsets.imag / clear_sides / _HEIGHT_SPREAD) ** 2
    unlikeness[np.abs(offsets) < _OWN_PLACE * np.maximum(sides, clear_sides)] = np.inf
    bonuses = most * np.exp(-unlikeness.min(1))
    return [
        Proposal(roi, logit + bonus)
        for (roi, logit), bonus in zip(proposals, bonuses.tolist(), strict=True)
    ]
