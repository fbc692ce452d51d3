"""A run on disk: `run.json` describes it, and `arrays.npz` holds its numbers and reader graphs."""

import io
import json
import os
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from edge_shape.errors import InputError, OutputError
from edge_shape.files import replacing
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.training.cascade import PointErrors, Run, Scorer, Stage
from edge_shape.training.kernel import KernelExpansion
from edge_shape.training.linear_map import LinearMap
from edge_shape.training.pointwise import PointwiseRidge
from edge_shape.training.reader import Reader

FORMAT_VERSION = 2
_VERSION_KEY = "edge_shape_run_version"
_DESCRIPTION, _ARRAYS = "run.json", "arrays.npz"
_EXPANSION = "centres", "gamma", "dual_coef", "intercept", "holds_samples"

# Each kind of part: its class, the attributes that are stored, and what rebuilds it from them.
_PARTS: dict[str, tuple[type, list[str], Any]] = {
    "run": (Run, ["stages", "errors", "info", "check_patches", "scorer", "detector"], Run),
    "scorer": (Scorer, ["reader", "regressor"], Scorer),
    "stage": (Stage, ["reader", "regressor", "decoder", "relative"], Stage),
    "point_errors": (PointErrors, ["difficulty", "usual"], PointErrors),
    "reader": (Reader, ["model"], Reader),
    "linear_map": (LinearMap, ["weights", "bias", "bounds"], LinearMap),
    "kernel_expansion": (
        KernelExpansion,
        [f"{name}_" for name in _EXPANSION],
        lambda **parts: KernelExpansion().set_expansion(**parts),
    ),
    "pointwise_ridge": (
        PointwiseRidge,
        ["ridges_"],
        lambda ridges: PointwiseRidge().set_ridges(ridges),
    ),
}


def check_destination(folder: Path) -> None:
    """Raise unless the folder is new, empty or an earlier run, and can be written."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if nearest != folder and not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise OutputError(f"cannot write {folder}: {nearest} is not a folder that you may write to")
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        _read_description(folder)
    except InputError:
        raise OutputError(f"{folder} exists and is not a run: name a new folder") from None


def save_run(run: Run, folder: str | Path) -> None:
    """Write the run's two files. Nothing else in the folder is touched."""
    check_destination(folder := Path(folder))
    arrays: dict[str, Any] = {}
    parts = _describe(run, arrays)
    packed = io.BytesIO()
    np.savez(packed, **arrays)
    description = {_VERSION_KEY: FORMAT_VERSION, "crc32": zlib.crc32(packed.getbuffer())} | parts
    with replacing(folder / _DESCRIPTION) as text, replacing(folder / _ARRAYS) as numbers:
        numbers.write_bytes(packed.getbuffer())
        text.write_text(json.dumps(description, indent=1), encoding="utf-8")


def load_run(folder: str | Path) -> Run:
    description = _read_description(folder := Path(folder))
    if description.pop(_VERSION_KEY) not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{folder} was written by a newer edge-shape: upgrade to open it")
    try:
        packed = (folder / _ARRAYS).read_bytes()
        if zlib.crc32(packed) != description.pop("crc32"):
            raise ValueError(f"{_ARRAYS} does not match {_DESCRIPTION}")
        run: Run = _rebuild(description, dict(np.load(io.BytesIO(packed), allow_pickle=False)))
        run.predict(run.check_patches[:1])
    except (AssertionError, AttributeError, KeyError, OSError, TypeError, ValueError) as error:
        raise InputError(f"the run in {folder} is damaged: train it again") from error
    return run


def run_files(folder: Path) -> list[Path]:
    return [folder / _DESCRIPTION, folder / _ARRAYS]


def _read_description(folder: Path) -> dict[str, Any]:
    try:
        description = json.loads((folder / _DESCRIPTION).read_bytes())
    except (OSError, ValueError):
        description = None
    if not isinstance(description, dict) or _VERSION_KEY not in description:
        raise InputError(f"{folder} is not a folder that `edge-shape train -o` wrote")
    return description


def _describe(value: Any, arrays: dict[str, Array]) -> Any:
    """The value as JSON, with its arrays and graphs moved to `arrays`."""
    for kind, (part_class, attributes, _) in _PARTS.items():
        if isinstance(value, part_class):
            parts = {
                name.rstrip("_"): _describe(getattr(value, name), arrays) for name in attributes
            }
            return {"kind": kind} | parts
    if isinstance(value, ModelInfo):
        return {"kind": "info", "fields": asdict(value)}
    if isinstance(value, onnx.ModelProto):
        content = np.frombuffer(value.SerializeToString(), np.uint8)
        return _describe(content, arrays) | {"kind": "graph"}
    if isinstance(value, np.ndarray):
        arrays[name := f"array{len(arrays)}"] = value
        return {"kind": "array", "name": name}
    if isinstance(value, list | tuple):
        return [_describe(item, arrays) for item in value]
    return value


def _rebuild(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, list):
        return [_rebuild(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    match value.pop("kind"):
        case "info":
            return ModelInfo(**value["fields"])
        case "array":
            return arrays[value["name"]]
        case "graph":
            return onnx.load_from_string(arrays[value["name"]].tobytes())
        case kind:
            return _PARTS[kind][2](**{name: _rebuild(part, arrays) for name, part in value.items()})
