"""Rebuild the bundled detector, screen and landmark model from the data."""

import logging
from pathlib import Path
from typing import Annotated

import cv2
import torch
import typer

from export.recipe import Recipe


def main(
    data: Annotated[Path, typer.Option(envvar="EDGE_SHAPE_DATA", exists=True, file_okay=False)],
    output: Annotated[Path, typer.Option(help="The folder for the three files.")] = Path("models"),
    work: Annotated[Path, typer.Option(help="Checkpoints: about 18 GB.")] = Path("build/export"),
    effort: Annotated[float, typer.Option(min=0, help="Scales the length of every step.")] = 1.0,
) -> None:
    """Rebuild the bundled models. Stopped and started again, it goes on where it was."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("export").setLevel(logging.INFO)
    cv2.setNumThreads(1)
    torch.set_flush_denormal(True)
    recipe = Recipe(data, work / f"effort-{effort:g}", effort)
    recipe.write_landmarks(output / "landmarks.onnx")
    recipe.write_detector(output / "detector.onnx")
    recipe.write_screen(output / "screen.onnx")


typer.run(main)
