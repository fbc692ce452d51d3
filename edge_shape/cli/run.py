"""`edge-shape run`.

It alone is parsed by argparse: typer takes as long to load as NumPy, OpenCV and onnxruntime do
together, and a device waits for this command. The options come from the table of settings.
"""

import argparse
import gc
import os
import re
import sys
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from edge_shape.cli.progress import Progress
from edge_shape.service.settings import GROUPS, TABLE, load_settings, option_of
from edge_shape.service.stopping import Stopper
from edge_shape.sources.urls import without_secrets

_EXAMPLES = """examples:
  edge-shape run photo.jpg -o annotated.png
  edge-shape run pictures/ -o landmarks.csv
  edge-shape run clip.mp4 -o landmarks.jsonl -o annotated.mp4
  edge-shape run --camera --preview

A config's keys are the options' names. Passwords go in it, as source_password and
mqtt_password, or in EDGE_SHAPE_SOURCE_PASSWORD and EDGE_SHAPE_MQTT_PASSWORD."""


def command() -> None:
    """Find landmarks in pictures, folders, videos, a stream or a camera."""
    stopper = Stopper()
    # Imports make no garbage, yet looking for it takes a tenth of their time.
    gc.disable()
    # NumPy's BLAS would start a thread for each core, for matrices that are far too small.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The space stops argparse from taking a box that starts with a minus for an option.
    arguments = [re.sub(r"^(?=-[\d.]+,)", " ", argument) for argument in sys.argv[2:]]
    options = vars(_build_parser().parse_intermixed_args(arguments))
    settings = load_settings(options.pop("config", None), options)
    stopper.is_live = settings.is_live

    from edge_shape.service.loop import run
    from edge_shape.service.outputs import targets
    from edge_shape.sources.folders import list_files

    gc.freeze()
    gc.enable()
    files = [] if settings.is_live else list_files(map(Path, settings.source))
    boxes = None
    if settings.boxes:
        from edge_shape.datasets.boxes import read_boxes

        boxes = read_boxes(settings.boxes, files)
    lines_are_on_screen = "-" in targets(settings) and os.isatty(1)
    with Progress(enabled=not lines_are_on_screen) as progress:
        code = run(settings, files, boxes, stopper, progress)
    if boxes and code == 0:
        boxes.warn_of_frames_not_reached()
    sys.exit(code)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"edge-shape: {without_secrets(message)} (see `edge-shape run --help`)\n")


def _build_parser() -> _Parser:
    parser = _Parser(
        prog="edge-shape run",
        usage="%(prog)s [OPTIONS] (SOURCE... | --camera | --config FILE)",
        description=f"{command.__doc__}\nWith no output named, it prints a JSON line a frame.",
        epilog=_EXAMPLES,
        formatter_class=partial(
            argparse.RawDescriptionHelpFormatter, max_help_position=32, width=100
        ),
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    parser.add_argument("--config", type=Path, metavar="FILE", help="read settings from TOML")
    groups = {title: parser.add_argument_group(title) for title in GROUPS}
    for name, setting in TABLE.items():
        if not (group := groups.get(setting.metadata["group"])):
            continue
        option = option_of(name)
        flags = ["-o", option] if name == "output" else [option]
        how: dict[str, Any] = {"metavar": setting.metadata["form"], "dest": name}
        if name == "source":
            flags, how = [name], {"metavar": option, "nargs": "*"}
        elif setting.default is True:
            flags, how = [f"--no{option[1:]}"], {"action": "store_false", "dest": name}
        elif setting.default is False:
            how = {"action": "store_true"}
        elif setting.default == () or name == "zones":
            how["action"] = "append"
        group.add_argument(*flags, help=setting.metadata["about"], **how)
        if name == "smooth":
            group.add_argument(
                "--no-smooth", action="store_false", dest=name, help=argparse.SUPPRESS
            )
    return parser
