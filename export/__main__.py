"""Rebuild every file in models/ from the sets."""

import logging
from pathlib import Path
from typing import Annotated, Literal

import cv2
import torch
import typer

from edge_shape.errors import EdgeShapeError
from export.publishing import publish
from export.recipe import OpenRecipe, ResearchRecipe


def main(
    sets: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="See docs/data.md.")],
    output: Annotated[Path, typer.Option(help="The open set goes in its open/.")] = Path("models"),
    weights: Annotated[Literal["open", "both"], typer.Option(help="Which to make.")] = "both",
    work: Annotated[Path, typer.Option(help="Checkpoints: about 20 GB.")] = Path("build/export"),
    effort: Annotated[float, typer.Option(min=0, help="Scales the length of every step.")] = 1.0,
) -> None:
    """Rebuild the bundled weights. Stopped and started again, it goes on where it was."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("export").setLevel(logging.INFO)
    cv2.setNumThreads(1)
    torch.set_flush_denormal(True)
    work = work / f"effort-{effort:g}"
    try:
        publish(OpenRecipe(sets, work, effort), output / "open")
        if weights == "both":
            publish(ResearchRecipe(sets, work, effort), output)
    except EdgeShapeError as error:
        raise SystemExit(f"error: {error}") from None


typer.run(main)
