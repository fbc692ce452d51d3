"""Face landmarks for tiny faces, on small computers.

>>> faces = Landmarker().predict(image)
>>> faces[0].points
"""

import importlib
import os
from typing import TYPE_CHECKING

from edge_shape.errors import EdgeShapeError

# onnxruntime reports home unless this is set before it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from edge_shape.runtime.face import Face
    from edge_shape.runtime.landmarker import Landmarker
    from edge_shape.runtime.pose import Pose
    from edge_shape.runtime.result import Counts, Event, Result
    from edge_shape.runtime.signals import Signals
    from edge_shape.runtime.tracking.settings import TrackerSettings
    from edge_shape.runtime.tracking.tracker import Tracker
    from edge_shape.service.api import run

__version__ = "0.2.0"
__all__ = [
    "Counts",
    "EdgeShapeError",
    "Event",
    "Face",
    "Landmarker",
    "Pose",
    "Result",
    "Signals",
    "Tracker",
    "TrackerSettings",
    "run",
]
_MODULES = {
    "Counts": "runtime.result",
    "Event": "runtime.result",
    "Face": "runtime.face",
    "Landmarker": "runtime.landmarker",
    "Pose": "runtime.pose",
    "Result": "runtime.result",
    "Signals": "runtime.signals",
    "Tracker": "runtime.tracking.tracker",
    "TrackerSettings": "runtime.tracking.settings",
    "run": "service.api",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `--help` does not wait for NumPy, OpenCV and onnxruntime."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"edge_shape.{_MODULES[name]}"), name)
