"""One data set's results on disk. Each file is written whole, so a stopped run loses little."""

import json
import zipfile
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from edge_shape.errors import InputError
from edge_shape.files import replacing
from edge_shape.manifolds.experiments.faces import CONDITIONS, Condition
from edge_shape.runtime.geometry import Array

FORMAT_VERSION = 1

Errors = dict[str, dict[str, Array]]
"""By test set and method: each point's error (faces, n), in eye distances."""


class ResultsFolder:
    def __init__(self, folder: Path, settings: Mapping[str, Any]) -> None:
        """Open or start a folder. One that was made with other `settings` is refused."""
        self.folder = folder
        wanted = {"format_version": FORMAT_VERSION, **settings}
        stored = self.remembered("settings", lambda: wanted)
        if changed := [name for name in wanted if stored.get(name) != wanted[name]]:
            raise InputError(
                f"{folder} holds results that differ in {' and '.join(changed)}: "
                "repeat the command that made them, or choose another output"
            )

    def remembered(self, name: str, work_out: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """What `work_out` gave the first time that this name was asked for."""
        path = self.folder / f"{name}.json"
        if not path.exists():
            text = json.dumps(work_out(), indent=2)
            with replacing(path) as partial:
                partial.write_text(text)
        try:
            return dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise _damaged(path) from error

    def has(self, trial: int, condition: Condition) -> bool:
        return self._path(trial, condition).exists()

    def finished_trials(self) -> int:
        return next(trial for trial in count() if not all(self.has(trial, c) for c in CONDITIONS))

    def save(self, trial: int, condition: Condition, errors: Errors) -> None:
        arrays: dict[str, Any] = {
            f"{test}:{method}": values
            for test, methods in errors.items()
            for method, values in methods.items()
        }
        with replacing(self._path(trial, condition)) as partial:
            np.savez(partial, **arrays)

    def pooled(self, condition: Condition) -> Errors:
        """The errors of all finished trials, one trial's faces after another's."""
        parts: dict[str, dict[str, list[Array]]] = {}
        for trial in range(self.finished_trials()):
            path = self._path(trial, condition)
            try:
                with np.load(path) as arrays:
                    for key, values in arrays.items():
                        test, method = key.split(":")
                        parts.setdefault(test, {}).setdefault(method, []).append(values)
            except (ValueError, EOFError, zipfile.BadZipFile) as error:
                raise _damaged(path) from error
        return {
            test: {method: np.concatenate(values) for method, values in methods.items()}
            for test, methods in parts.items()
        }

    def _path(self, trial: int, condition: Condition) -> Path:
        return self.folder / f"trial-{trial + 1}" / f"{condition.name}.npz"


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged: delete it, and it will be worked out again")
