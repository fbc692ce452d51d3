"""Share out work on pictures among a few cores."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from edge_shape.service.threads import default_threads, in_order
from edge_shape.sources.camera import Waiting

Item = TypeVar("Item")
Answer = TypeVar("Answer")
Progress = Callable[[str, int, int], None]
"""Is told what is being done, how much of it is done, and how much there is."""

_MOST_THREADS = 4
"""Each holds a decoded picture."""


def no_progress(label: str, done: int, total: int) -> None:
    """For a caller that shows none."""


def in_parallel(
    work: Callable[[Item], Answer],
    items: Sequence[Item],
    label: str = "",
    progress: Progress = no_progress,
) -> Iterator[Answer]:
    """The answers, in order, each told to `progress`."""
    jobs = (partial(work, item) for item in items)
    outcomes = in_order(jobs, min(_MOST_THREADS, default_threads()))
    for done, answer in enumerate((it for it in outcomes if not isinstance(it, Waiting)), 1):
        progress(label, done, len(items))
        yield answer
