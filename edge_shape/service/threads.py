"""Do work ahead of the frame loop on other threads, and hand it over in order."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import TypeVar

from edge_shape.runtime.frame import Frame
from edge_shape.sources.camera import TICK_SECONDS, Waiting

Item = TypeVar("Item")
_MOST_THREADS = 8
_BATCH_BYTES = 600_000
"""Small frames are decoded several at a time, as each hand-over between threads has a cost."""


def default_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def in_order(jobs: Iterator[Callable[[], Item]], threads: int) -> Iterator[Item | Waiting]:
    """The jobs' results. Only a few are run ahead, and a long one does not hold up a signal."""
    pool = ThreadPoolExecutor(threads)
    try:
        running = deque(map(pool.submit, itertools.islice(jobs, threads + 1)))
        while running:
            while not wait([running[0]], TICK_SECONDS).done:
                yield Waiting()
            item = running.popleft().result()
            running.extend(map(pool.submit, itertools.islice(jobs, 1)))
            yield item
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def read_ahead(frames: Iterator[Frame], stack: ExitStack) -> Iterator[Frame]:
    """The same frames, decoded on another thread, which `stack` waits for."""

    def take(batch: list[Frame]) -> None:
        for frame in frames:
            batch.append(frame)
            if frame.index == 0 or len(batch) * frame.image.nbytes >= _BATCH_BYTES:
                return

    pool = stack.enter_context(ThreadPoolExecutor(1))
    coming: list[Frame] = []
    filling: Future[None] = pool.submit(take, coming)
    while True:
        # The frames before a fault come out before it does.
        fault, batch, coming = filling.exception(), coming, []
        if batch and not fault:
            filling = pool.submit(take, coming)
        yield from batch
        if fault:
            raise fault
        if not batch:
            return
