"""Keep stderr for our own messages."""

import faulthandler
import logging
import os
import sys
import warnings

from edge_shape.errors import printable

_STDERR = 2


def say(message: str) -> None:
    """Print a message of one line or several."""
    lines = "\n".join(map(printable, message.split("\n")))
    # Looked up each time, since a progress bar swaps `sys.stderr` to print above itself.
    sys.stderr.write(f"edge-shape: {lines}\n")


class _Line(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            say(record.getMessage())
        except OSError:
            self.handleError(record)


def take_over_stderr() -> None:
    """Print the package's log as plain lines, and silence C libraries. Call it once, at start.

    libjpeg, libpng and FFmpeg write straight to descriptor 2 and have no common switch. What they
    say is either harmless or reported by us, and FFmpeg's lines can hold a stream's password.
    """
    logger = logging.getLogger("edge_shape")
    logger.addHandler(_Line())
    logger.setLevel(logging.INFO)
    if os.environ.get("EDGE_SHAPE_DEBUG"):
        return
    warnings.filterwarnings("ignore", module=r"PIL\.")
    logging.getLogger("PIL").setLevel(logging.CRITICAL)
    # Opened first, so that it takes the place of a stderr that was closed.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    sys.stderr = os.fdopen(os.dup(_STDERR), "w", buffering=1, errors="backslashreplace")
    faulthandler.enable(sys.stderr)
    os.dup2(nowhere, _STDERR)
