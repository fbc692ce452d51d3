"""Puts the weights in the wheel. EDGE_SHAPE_WEIGHTS=open leaves the research ones out."""

import os
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface


def _is_open_only() -> bool:
    choice = os.environ.get("EDGE_SHAPE_WEIGHTS", "").lower()
    if choice not in ("", "open"):
        raise ValueError(f"EDGE_SHAPE_WEIGHTS must be open or unset, not {choice}")
    return bool(choice)


class Models(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = "models/open" if _is_open_only() else "models"
        build_data["force_include"][folder] = f"edge_shape/{folder}"


class Licences(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        licences = {"MIT": "LICENSE", "CC-BY-4.0": "models/open/LICENSE"}
        if not _is_open_only():
            licences["LicenseRef-Non-Commercial-Research"] = "models/LICENSE"
        metadata["license"], metadata["license-files"] = (
            " AND ".join(licences),
            [*licences.values()],
        )
