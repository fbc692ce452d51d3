"""Trade the tracker's effort for frame rate on a board that cannot keep up."""

from typing import NamedTuple


class Effort(NamedTuple):
    search_slowdown: float
    """How many times longer the search for new faces takes."""
    fit_every: int
    """Each face is fitted in one frame of this many, and optical flow carries it between."""
    description: str | None


EFFORTS = (
    Effort(1, 1, None),
    Effort(2.5, 1, "searching less often to keep up"),
    Effort(5, 2, "searching less often and fitting every second frame to keep up"),
    Effort(10, 3, "searching less often and fitting every third frame to keep up"),
)

_WINDOW_SECONDS = 1.0
_TOLERATED_DROPS = 0.05
_BLAMED_LOAD = 0.25
"""Under this share of the time, frames are lost to something else, such as a bursty network."""
_SPARE_LOAD = 0.5
"""A step up in effort can double the load."""
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 3.0, 60.0


class Governor:
    """Steps down while frames are dropped, and tries a step up with exponential backoff."""

    def __init__(self) -> None:
        self.effort = EFFORTS[0]
        self._wait, self._calm = _FIRST_WAIT_SECONDS, 0.0
        self._is_on_trial = False
        self._dropped = 0
        self._frames, self._elapsed, self._busy = 0, 0.0, 0.0

    def note(self, elapsed: float, busy: float, dropped: int) -> None:
        """Count a frame that came `elapsed` after the last, and took `busy` seconds to track.

        `dropped` is the source's running total.
        """
        self._frames += 1
        self._elapsed += elapsed
        self._busy += busy
        # One slow frame, such as a first one, is not yet a slow board.
        if self._elapsed >= _WINDOW_SECONDS and self._frames > 2:
            is_dropping = dropped - self._dropped > _TOLERATED_DROPS * self._frames
            self._adjust(self._busy / self._elapsed, is_dropping)
            self._dropped, self._frames, self._elapsed, self._busy = dropped, 0, 0.0, 0.0

    def _adjust(self, load: float, is_dropping: bool) -> None:
        level = EFFORTS.index(self.effort)
        if is_dropping and load > _BLAMED_LOAD:
            if self._is_on_trial:
                self._wait = min(2 * self._wait, _LONGEST_WAIT_SECONDS)
            self._calm, self._is_on_trial = 0.0, False
            self.effort = EFFORTS[min(level + 1, len(EFFORTS) - 1)]
            return
        self._calm += self._elapsed
        if self._is_on_trial and self._calm >= _FIRST_WAIT_SECONDS:
            self._wait, self._is_on_trial = _FIRST_WAIT_SECONDS, False
        if level and self._calm >= self._wait and load < _SPARE_LOAD:
            self._calm, self._is_on_trial = 0.0, True
            self.effort = EFFORTS[level - 1]
