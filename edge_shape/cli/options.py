"""Options that several commands share."""

import re
from typing import Annotated

import typer

from edge_shape.errors import InputError

_POINTS = r"\d{1,4}(-\d{1,4})?(\+\d{1,4}(-\d{1,4})?)*"

WeightsOption = Annotated[
    str | None,
    typer.Option(
        metavar="SET",
        help="research (the default), open, which anyone may ship, or a folder of your own.",
        show_default=False,
    ),
]


def two_groups(text: str | None, option: str) -> list[list[int]] | None:
    """`0-2+7,9` is the points 0, 1, 2 and 7, and the point 9."""
    if text is None:
        return None
    groups = re.split("[,:]", "".join(text.split()))
    if len(groups) != 2 or not all(re.fullmatch(_POINTS, group) for group in groups):
        raise InputError(
            f"{option} takes two groups of points, such as 3,8 or 0-2+7,4-6, not {text}"
        )
    runs = [[sorted(map(int, run.split("-"))) for run in group.split("+")] for group in groups]
    return [[point for run in group for point in range(run[0], run[-1] + 1)] for group in runs]
