"""What a face is doing."""

from typing import NamedTuple


class Signals(NamedTuple):
    """Each from 0 to 1, or None where that part is hidden, turned away or too small."""

    mouth_open: float | None = None
    smile: float | None = None
    brow_raise: float | None = None
    left_eye_open: float | None = None
    right_eye_open: float | None = None
    facing: float | None = None


UNKNOWN = Signals()
