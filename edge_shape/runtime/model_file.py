"""Read a landmark model's file, and refuse one that cannot be trusted."""

import json
import zlib
from pathlib import Path

import onnxruntime

from edge_shape.errors import ModelError
from edge_shape.runtime.model_info import FORMAT_VERSION, METADATA_KEY, ModelInfo
from edge_shape.runtime.session import open_session

MAX_MODEL_BYTES = 2**30

# Protobuf for one more metadata entry, "crc32", up to its value of eight hexadecimal digits.
_CHECKSUM_ENTRY = b"\x72\x11\x0a\x05crc32\x12\x08"
_CHECKSUM_LENGTH = len(_CHECKSUM_ENTRY) + 8


def seal(model: bytes) -> bytes:
    """End a serialised model with its checksum, since SD cards do flip bits."""
    return model + _checksum(model)


def is_intact(model: bytes) -> bool:
    """Whether a model ends with its own checksum."""
    return model.endswith(_checksum(memoryview(model)[:-_CHECKSUM_LENGTH]))


def _checksum(body: bytes | memoryview) -> bytes:
    return _CHECKSUM_ENTRY + b"%08x" % zlib.crc32(body)


def read_model(path: Path) -> bytes:
    if path.is_dir():
        raise ModelError(f"{path} is a folder, not a model: `edge-shape export` makes one of a run")
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise ModelError(f"{path} is over the limit of 1 GiB for a model")
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from error


def open_network(path: Path, threads: int) -> onnxruntime.InferenceSession:
    """Open one of the networks that find faces."""
    model = read_model(path)
    if not is_intact(model):
        raise ModelError(f"{path} is damaged: install edge-shape, or build these weights, again")
    return open_session(model, threads)


def terms_in(path: Path) -> str:
    """What one of a set's networks says it may be used for, if it says."""
    metadata = open_network(path, threads=1).get_modelmeta().custom_metadata_map
    fields = json.loads(metadata[METADATA_KEY]) if METADATA_KEY in metadata else metadata
    return str(fields.get("terms", ""))


def open_model(
    model: bytes, name: str, threads: int
) -> tuple[onnxruntime.InferenceSession, ModelInfo]:
    try:
        session = open_session(model, threads)
        metadata = session.get_modelmeta().custom_metadata_map
    except Exception as error:  # onnxruntime's exceptions share no narrower base.
        if "external" in str(error).lower() or "/dev/null" in str(error):
            raise ModelError(f"{name} points at external data: a model must be one file") from error
        raise ModelError(f"{name} is damaged, or is not an ONNX model") from error
    if METADATA_KEY not in metadata:
        raise ModelError(f"{name} is not a landmark model that `edge-shape export` wrote")
    try:
        fields = json.loads(metadata[METADATA_KEY])
        if fields["format_version"] > FORMAT_VERSION:
            raise ModelError(
                f"{name} has format {fields['format_version']} and this release reads up to "
                f"{FORMAT_VERSION}: upgrade edge-shape"
            )
        info = ModelInfo(**fields)
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{name} has damaged metadata") from error
    if model.startswith(_CHECKSUM_ENTRY, -_CHECKSUM_LENGTH) and not is_intact(model):
        raise ModelError(f"{name} is damaged, or was changed after export: its checksum is wrong")
    if not _is_as_described(session, info):
        raise ModelError(f"{name} does not have the inputs and outputs that its metadata describes")
    return session, info


def _is_as_described(session: onnxruntime.InferenceSession, info: ModelInfo) -> bool:
    inputs = {tensor.name: tensor.shape[1:] for tensor in session.get_inputs()}
    outputs = {tensor.name: tensor.shape[1:] for tensor in session.get_outputs()}
    return (inputs, outputs.get("points"), outputs.get("errors")) == (
        {"patches": [1 if info.channels == 1 else "channels", info.patch_size, info.patch_size]},
        [info.point_count, 2],
        [info.point_count],
    )
