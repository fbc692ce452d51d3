"""Training on a workstation, and export to ONNX.

>>> samples = read_dataset("faces")
>>> export_run(train(samples, work_out_scheme(samples)), "faces.onnx")
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edge_shape.training.cascade import Run
    from edge_shape.training.export import export_run, model_bytes
    from edge_shape.training.kernel_ridge import KernelRidge, KernelRidgeCV
    from edge_shape.training.recipes import train
    from edge_shape.training.run_folder import load_run, save_run
    from edge_shape.training.scheme import Scheme, work_out_scheme
    from edge_shape.training.shape_modes import ShapeModes

__all__ = [
    "KernelRidge",
    "KernelRidgeCV",
    "Run",
    "Scheme",
    "ShapeModes",
    "export_run",
    "load_run",
    "model_bytes",
    "save_run",
    "train",
    "work_out_scheme",
]
_MODULES = {
    "KernelRidge": "kernel_ridge",
    "KernelRidgeCV": "kernel_ridge",
    "Run": "cascade",
    "Scheme": "scheme",
    "ShapeModes": "shape_modes",
    "export_run": "export",
    "load_run": "run_folder",
    "model_bytes": "export",
    "save_run": "run_folder",
    "train": "recipes",
    "work_out_scheme": "scheme",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `evaluate` does not wait for scikit-learn and skl2onnx."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
