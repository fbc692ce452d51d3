"""A recipe's steps: each keeps its result on disk, with the sources that went into it."""

import json
import logging
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TypeVar

import numpy as np

from edge_shape.errors import EdgeShapeError
from edge_shape.files import replacing
from edge_shape.runtime.geometry import Array
from export.sources import SOURCES, Source

log = logging.getLogger(__name__)


class Steps:
    """Sets are reached only through `use`, so what a step learned from is known exactly."""

    name: str
    is_open: bool

    def __init__(self, sets: Path, work: Path, effort: float = 1.0) -> None:
        self._sets, self.work, self.effort = sets, work, effort
        self._running: list[set[Source]] = [set()]

    def use(self, source: Source) -> Path:
        """The source's folder. Raises if these weights may not learn from it."""
        if self.is_open and not source.is_open:
            raise EdgeShapeError(f"the open weights may not learn from {source.name}")
        for sources in self._running:
            sources.add(source)
        return self._sets / source.folder

    def part(self, kind: type["Owner"]) -> "Owner":
        """Other steps, whose sources count as these ones' too."""
        steps = kind(self._sets, self.work, self.effort)
        steps._running = self._running
        return steps

    def count(self, full: int) -> int:
        return max(1, round(full * self.effort))

    @property
    def sources(self) -> set[Source]:
        """All that the running step has used so far, through earlier steps too."""
        return set(self._running[-1])

    def folder_of(self, name: str, make: Callable[[Path], object]) -> Path:
        """The folder that `make` fills, unless it has done so before."""
        folder = self.work / name
        record = folder / "sources.json"
        if not record.exists():
            log.info("making %s", name)
            folder.mkdir(parents=True, exist_ok=True)
            self._running.append(set())
            try:
                make(folder)
                names = sorted(source.name for source in self._running[-1])
            finally:
                self._running.pop()
            with replacing(record) as partial:
                partial.write_text(json.dumps(names))
        for source in json.loads(record.read_text()):
            self.use(SOURCES[source])
        return folder


Owner = TypeVar("Owner", bound=Steps)


def kept(make: Callable[[Owner], Array]) -> Callable[[Owner], Array]:
    """Makes a method a step whose result is one array."""

    @wraps(make)
    def step(self: Owner) -> Array:
        def save(folder: Path) -> None:
            np.save(folder / "array.npy", make(self))

        folder = self.folder_of(make.__qualname__, save)
        return np.asarray(np.load(folder / "array.npy", mmap_mode="r"))

    return step
