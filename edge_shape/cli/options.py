"""Options that several commands share."""

from typing import Annotated

import typer

WeightsOption = Annotated[
    str | None,
    typer.Option(
        metavar="SET",
        help="research (the default), open, which anyone may ship, or a folder of your own.",
        show_default=False,
    ),
]
