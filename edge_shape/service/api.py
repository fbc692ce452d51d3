"""`edge_shape.run`: the command's sources and results, for a Python program."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from edge_shape.errors import ConfigError, InputError
from edge_shape.runtime.result import Result
from edge_shape.service.pipeline import Outcome, Pipeline
from edge_shape.service.settings import OUTPUTS, TABLE, load_settings, suggestion
from edge_shape.sources.folders import list_files

log = logging.getLogger(__name__)

Source = str | os.PathLike[str]
_COMMAND_ONLY = {"boxes", "events_only"} | {
    name for name, setting in TABLE.items() if setting.metadata["group"] == OUTPUTS
}


def run(
    source: Source | Iterable[Source] | None = None,
    *,
    config: Source | None = None,
    **settings: object,
) -> Iterator[Result]:
    """Each frame's picture, faces and events, from any source that `edge-shape run` takes.

    The keywords are the config's keys, but for those of outputs. A camera or stream is retried for
    ever, and let go when the loop ends. A file that cannot be read raises `InputError`.

    >>> for result in run(camera=True, zones={"door": (0, 0, 200, 360)}):
    ...     print(result.image.shape, len(result.faces), result.events)
    """
    for name in settings:
        if name not in TABLE:
            raise ConfigError(f"unknown setting {name!r}; {suggestion(name)}")
        if name in _COMMAND_ONLY:
            raise ConfigError(f"{name} is a setting of the command alone, not of `edge_shape.run`")
    given = {
        name: _plain(it) for name, it in (settings | {"source": source}).items() if it is not None
    }
    chosen = load_settings(Path(config) if config else None, given, label=str)
    if chosen.boxes:
        raise ConfigError(f"{config}: boxes is a setting of the command alone")
    pipeline = Pipeline(chosen)
    if chosen.is_live:
        return _results(pipeline.live())
    return _results(pipeline.files(list_files(map(Path, chosen.source))))


def _plain(value: object) -> object:
    """As TOML would give it."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(map(_plain, value))
    return value


def _results(outcomes: Iterable[Outcome]) -> Iterator[Result]:
    away = None
    for outcome in outcomes:
        if isinstance(outcome, InputError):
            raise outcome
        if isinstance(outcome, Result):
            away = away if outcome.is_closing else None
            yield outcome
        elif outcome.reason and outcome.reason != away:
            away = outcome.reason
            log.warning("%s; retrying", away)
