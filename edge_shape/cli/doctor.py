"""`edge-shape doctor`."""

from pathlib import Path
from typing import Annotated

import typer

_COLOURS = {"ok": "green", "fault": "red", "skipped": "yellow"}


def command(
    config: Annotated[
        Path | None, typer.Option(help="The config to check, in place of the service's.")
    ] = None,
    self_test: Annotated[
        bool, typer.Option("--self-test", help="Leave out the camera and the service.")
    ] = False,
) -> None:
    """Check the system, packages, model, permissions, service and camera, and name each fix."""
    from edge_shape.service.doctor import examine

    is_faulty = False
    for topic, status, text in examine(config, self_test=self_test):
        typer.echo(f"{typer.style(f'{status:8}', fg=_COLOURS[status])} {topic:12} {text}")
        is_faulty |= status == "fault"
    raise typer.Exit(int(is_faulty))
