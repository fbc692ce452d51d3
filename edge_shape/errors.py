"""The faults that a user can mend. Each message names the cause and, if there is one, the fix."""


class EdgeShapeError(Exception):
    """The command line prints these as one line and exits with `exit_code`."""

    exit_code = 1


class InputError(EdgeShapeError, ValueError):
    """A picture, box, label or other input that cannot be used."""


class OutputError(EdgeShapeError):
    """A result that cannot be written."""


class SourceUnavailableError(EdgeShapeError):
    """A camera or stream that is absent, busy or silent, and may come back."""


class ConfigError(EdgeShapeError):
    """Settings that cannot work. The exit code, EX_CONFIG, tells systemd not to restart."""

    exit_code = 78


class ModelError(ConfigError):
    """A model file that is missing, damaged, foreign or too new."""


def printable(text: str) -> str:
    """One line that is safe to show: a name or a model's text cannot send the terminal commands."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
