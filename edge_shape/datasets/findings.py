"""What is wrong with a set of labels, gathered so that one pass tells all of it."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from edge_shape.errors import InputError, printable

_log = logging.getLogger(__name__)

_FAULTS_OF_EACH_KIND, _NOTES_OF_EACH_KIND = 20, 3
_LONGEST_TEXT = 400


class Finding(NamedTuple):
    where: str
    """The file, and the place in it."""
    cause: str
    """The kind of finding, then a colon and any particulars."""

    def __str__(self) -> str:
        return printable(f"{_shortened(self.where)}: {_shortened(self.cause)}")


@dataclass
class Findings:
    faults: list[Finding] = field(default_factory=list)
    """These stop the set from being used."""
    notes: list[Finding] = field(default_factory=list)
    """What was left out, and what was worked out because the files do not say."""

    def fault(self, where: object, cause: str) -> None:
        self.faults.append(Finding(str(where), cause))

    def note(self, where: object, cause: str) -> None:
        self.notes.append(Finding(str(where), cause))

    @contextmanager
    def at(self, where: object) -> Iterator[None]:
        """Record an error in the block as a fault at this place, and carry on after the block."""
        try:
            yield
        except InputError as error:
            self.fault(where, str(error))
        except OSError as error:
            self.fault(where, f"cannot be read: {error.strerror or error}")

    def log_notes(self) -> None:
        for line in abridge(self.notes, _NOTES_OF_EACH_KIND):
            _log.warning("%s", line)

    def raise_faults(self) -> None:
        count = len(set(self.faults))
        if count == 1:
            raise InputError(str(self.faults[0]))
        if count:
            heading = f"the labels have {count} faults:"
            raise InputError("\n  ".join([heading, *abridge(self.faults, _FAULTS_OF_EACH_KIND)]))


def abridge(findings: list[Finding], most: int) -> list[str]:
    """A line for each finding, up to `most` of a kind, so that no kind hides another."""
    kinds = defaultdict(list)
    for finding in dict.fromkeys(findings):
        kinds[finding.cause.partition(":")[0]].append(finding)
    lines: list[str] = []
    for kind, alike in kinds.items():
        lines += map(str, alike[:most])
        if len(alike) > most:
            lines.append(f"and {len(alike) - most} more: {kind}")
    return lines


def _shortened(text: str) -> str:
    """A finding may quote a cell, which may be of any length."""
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}...{text[-half:]}"
