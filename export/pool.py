"""Examples are made on the processor's cores, and wait where the network trains."""

import os
from collections.abc import Callable, Iterator

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

from edge_shape.runtime.geometry import Array
from export.layers import DEVICE

Example = tuple[Array, Array]
"""A BGR picture and its float32 target."""
_WORKERS = len(os.sched_getaffinity(0)) - 1 if DEVICE.type == "cuda" else 0
"""Without a GPU, the network itself keeps every core busy."""
_CHUNK, _MOST_BYTES = 64, 5e9 if DEVICE.type == "cuda" else 1e9
_WARM_UP = 20
"""So many batches are all new, or the first few examples would be learned by heart."""


class _Chunks(IterableDataset[list[Array]]):
    def __init__(self, make: Callable[[Generator], Example]) -> None:
        self._make = make

    def __iter__(self) -> Iterator[list[Array]]:
        cv2.setNumThreads(1)
        # Unseeded, so that neither another worker nor a resumed run makes the same examples.
        rng = np.random.default_rng()
        while True:
            examples = [self._make(rng) for _ in range(_CHUNK)]
            yield [np.stack(part) for part in zip(*examples, strict=True)]


class Pool:
    """Recent examples, each drawn about `reuse` times, as making one costs more than learning it.

    Those that `prioritise` ranks high are drawn up to four times as often.
    """

    def __init__(self, make: Callable[[Generator], Example], batch: int, reuse: float) -> None:
        self._batch, self._reuse = batch, reuse
        picture, target = make(np.random.default_rng(0))
        capacity = int(_MOST_BYTES / (picture.nbytes + target.nbytes) / _CHUNK) * _CHUNK
        self._pictures = torch.empty(capacity, *picture.shape, dtype=torch.uint8, device=DEVICE)
        self._targets = torch.empty(capacity, *target.shape, device=DEVICE)
        self._priorities = torch.ones(capacity, device=DEVICE)
        self._made, self._wanted = 0, 0.0
        self._span = torch.zeros(2, device=DEVICE, dtype=torch.long)
        self._chunks = iter(DataLoader(_Chunks(make), batch_size=None, num_workers=_WORKERS))

    def refresh(self) -> None:
        """Take in one batch's share of new examples."""
        is_warm = self._made >= _WARM_UP * self._batch
        self._wanted += self._batch / (self._reuse if is_warm else 1)
        while self._made < self._wanted:
            start = self._made % len(self._targets)
            rows = slice(start, start + _CHUNK)
            self._pictures[rows], self._targets[rows] = next(self._chunks)
            self._priorities[rows] = 1
            self._made += _CHUNK
            # The newer half only: the first examples would else be drawn far more than the last.
            self._span[0].fill_(self._made)
            self._span[1].fill_(min(self._made // 2 + _CHUNK // 2, len(self._targets)))

    def draw(self) -> tuple[Tensor, Tensor]:
        """A batch of pictures and their targets."""
        newest, count = self._span
        ages = (torch.rand(self._batch, 4, device=DEVICE) * count).long()
        rows = (newest - 1 - ages.clamp(max=count - 1)) % len(self._targets)
        odds = self._priorities[rows] / torch.empty(rows.shape, device=DEVICE).exponential_()
        self._drawn = rows.gather(1, odds.argmax(1, keepdim=True))[:, 0]
        return self._pictures[self._drawn], self._targets[self._drawn]

    def prioritise(self, priorities: Tensor) -> None:
        """Those of the examples last drawn, from 0 to 1."""
        self._priorities[self._drawn] = priorities.detach()
