"""What sources hand to sinks."""

from dataclasses import dataclass

from edge_shape.runtime.picture import Picture


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    image: Picture
    """Grey or BGR uint8, or planes."""
    source: str
    """The file, camera or stream, with no password in it."""
    index: int = 0
    """Counted from 0 within the source."""
    seconds: float = 0.0
    """The time within a file, or on `time.monotonic`'s clock for a live source."""
    utc: float | None = None
    """For a live source, seconds since the Unix epoch."""
    dropped: int = 0
    """For a live source, how many frames have been skipped so far to keep up."""
