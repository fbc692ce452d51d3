"""What every output is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

from edge_shape.runtime.result import Result


class Content(NamedTuple):
    """What outputs that write text are to hold."""

    events_only: bool = False
    zones: Sequence[str] = ()
    named_columns: bool = False


EVERYTHING = Content()


class Sink(ABC):
    """A context manager that takes the result of one frame after another.

    Leaving the block normally finishes the output. Leaving it by an exception keeps the file that
    was there before, except for a live source, whose frames cannot be had again.
    """

    draws = False
    """Whether it draws or encodes pictures, which is slow and needs the frames' pixels."""
    lingers = False
    """Whether it is worth keeping open after the source has ended, until a signal comes."""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.open(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)

    @abstractmethod
    def open(self, stack: ExitStack) -> None:
        """Take what the output needs, and put on `stack` whatever has to be done at the end."""

    @abstractmethod
    def write(self, result: Result) -> None:
        """Take one result. It may be used later, so the caller must not change its arrays."""

    def source_away(self, reason: str) -> None:  # noqa: B027
        """Hear why a camera or stream is giving no frames. The next `write` means it is back."""

    def source_ended(self) -> None:  # noqa: B027
        """Hear that the files, or a stream with an end, have no more frames."""


class AllOf(Sink):
    """Several outputs at once. A closed pipe ends the run only if no other output is left."""

    def __init__(self, sinks: Iterable[Sink]) -> None:
        self._sinks = tuple(sinks)
        self.lingers = any(sink.lingers for sink in self._sinks)

    def open(self, stack: ExitStack) -> None:
        for sink in self._sinks:
            stack.enter_context(sink)

    def write(self, result: Result) -> None:
        for sink in self._sinks:
            if result.is_closing and sink.draws:
                continue
            try:
                sink.write(result)
            except BrokenPipeError:
                self._sinks = tuple(other for other in self._sinks if other is not sink)
                if not self._sinks:
                    raise

    def source_away(self, reason: str) -> None:
        for sink in self._sinks:
            sink.source_away(reason)

    def source_ended(self) -> None:
        for sink in self._sinks:
            sink.source_ended()
