"""The `edge-shape` command. Each subcommand is a module here that imports its needs when called."""

import importlib
import os
import sys
from contextlib import suppress

from edge_shape import __version__
from edge_shape.cli.stderr import say, take_over_stderr
from edge_shape.errors import EdgeShapeError

_ABOUT = "Face landmarks for tiny faces, on small computers."
_COMMANDS = {
    "Find landmarks": {
        "run": "in pictures, folders, videos, a stream or a camera",
        "watch": "show what the running service is finding",
        "info": "describe a model",
    },
    "Make a model": {
        "inspect": "check a labelled set, and list its likeliest mistakes",
        "train": "learn a model from labelled pictures",
        "export": "write a trained model as one ONNX file",
        "evaluate": "measure how far models' points are from the labels",
        "label": "write model-labelled files for a person to correct",
        "views": "estimate a turned or smiling shape from a frontal one",
        "experiments": "repeat Rivera and Martinez's comparison of methods",
    },
    "Check a device": {
        "doctor": "find faults, and name the fix for each",
        "bench": "time each stage on this machine",
    },
}
_TRAIN_EXTRA = {
    "defusedxml",
    "jinja2",
    "matplotlib",
    "onnx",
    "scipy",
    "skl2onnx",
    "sklearn",
    "threadpoolctl",
    "yaml",
}


def _invoke(name: str) -> None:
    """Build the one subcommand that is wanted, and run it."""
    command = importlib.import_module(f"edge_shape.cli.{name}").command
    if name == "run":
        command()
        return
    import typer

    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.callback()(lambda: None)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name)
    else:
        app.command(name)(command)
    app(prog_name="edge-shape")


def main() -> None:
    take_over_stderr()
    wanted = next(iter(sys.argv[1:]), None)
    code = _execute(wanted)
    if wanted != "run":
        sys.exit(code)
    # A thread may be blocked inside a camera's driver, where Python's own exit would wait or crash.
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    os._exit(int(code or 0))


def _execute(wanted: str | None) -> int | str | None:
    """Run the subcommand, print any fault as one line, and return the exit code."""
    try:
        if wanted in (None, "-h", "--help"):
            print(_overview())
        elif wanted == "--version":
            print("edge-shape", __version__)
        elif any(wanted in names for names in _COMMANDS.values()):
            _invoke(wanted)
        else:
            return _fail(f"{_unknown(wanted)} (see `edge-shape --help`)", 2)
    except SystemExit as ending:
        return ending.code
    except EdgeShapeError as error:
        return _fail(str(error), error.exit_code)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        return _fail("out of memory: try a smaller picture, --size, or fewer --threads")
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _TRAIN_EXTRA:
            raise
        return _fail(
            "this command needs the train extra: run `pip install '.[train]'` in the checkout"
        )
    return 0


def _overview() -> str:
    """The list of subcommands. Through typer it would take ten times as long."""
    lines = ["usage: edge-shape COMMAND [OPTIONS]", "", _ABOUT]
    for heading, commands in _COMMANDS.items():
        lines += ["", f"{heading}:", *(f"  {name:13}{about}" for name, about in commands.items())]
    return "\n".join([*lines, "", "For a command's options, run `edge-shape COMMAND --help`."])


def _unknown(word: str) -> str:
    """The word is not repeated, since it may be a URL with a password."""
    from difflib import get_close_matches

    close = get_close_matches(word, [name for names in _COMMANDS.values() for name in names], n=1)
    return f"did you mean {close[0]!r}?" if close else "name a command first, such as `run`"


def _fail(message: str, exit_code: int = 1) -> int:
    say(message)
    return exit_code
