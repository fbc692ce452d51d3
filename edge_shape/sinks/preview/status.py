"""What state the source is in, as the page words it."""

from collections import deque
from itertools import pairwise
from statistics import median_high
from typing import NamedTuple

from edge_shape.runtime.result import Result

_LEAST_STALL_SECONDS = 2.5
_STALL_INTERVALS = 3
_UNKNOWN_INTERVAL_SECONDS = 5.0


class Status(NamedTuple):
    kind: str
    label: str
    title: str = ""
    """Set only if the picture is not current. It then takes the place of the advice."""
    detail: str = ""


class SourceMonitor:
    """Follows what the loop says of its source. Times are on `time.monotonic`'s clock."""

    def __init__(self, fps: float | None = None) -> None:
        self.newest: Result | None = None
        self.away: str | None = None
        self.has_ended = self.has_stopped = False
        self._first_interval = 1 / fps if fps else _UNKNOWN_INTERVAL_SECONDS
        self._arrivals: deque[float] = deque(maxlen=30)

    def arrive(self, result: Result, now: float) -> None:
        if self.away:
            self._arrivals.clear()
        self.newest, self.away = result, None
        self._arrivals.append(now)

    @property
    def is_picture(self) -> bool:
        return self.newest is not None and self.newest.frame_count == 1

    @property
    def frame_rate(self) -> float | None:
        times = self._arrivals
        if self.is_picture or not times:
            return None
        seconds = times[-1] - times[0]
        # A stream starts with a burst of frames, which says nothing of its rate.
        return (len(times) - 1) / seconds if seconds > 1 or len(times) == times.maxlen else None

    def status(self, now: float) -> Status:
        if self.has_stopped:
            detail = "Start it again for a new picture."
            return Status("stopped", "Ended", "The run has ended", detail)
        if self.away:
            return Status("away", "No source", "The source is away", f"{self.away}. Trying again…")
        if self.newest is None:
            return Status("waiting", "Starting", "Waiting for the first frame")
        if self.is_picture:
            return Status("picture", "Picture")
        if self.has_ended:
            detail = "This is its last frame. Ctrl-C ends the run."
            return Status("finished", "Finished", "The video has finished", detail)
        if self.newest.frame.utc is None:
            return Status("playing", "Playing")
        silence = now - self._arrivals[-1]
        if silence > max(_LEAST_STALL_SECONDS, _STALL_INTERVALS * self._interval()):
            detail = f"The last frame came {silence:.0f} s ago."
            return Status("stalled", "Stalled", "The source has stalled", detail)
        return Status("live", "Live")

    def _interval(self) -> float:
        """The usual time between frames, which one stall does not change."""
        gaps = [later - earlier for earlier, later in pairwise(self._arrivals)]
        return median_high(gaps[-5:]) if len(gaps) >= 5 else self._first_interval
