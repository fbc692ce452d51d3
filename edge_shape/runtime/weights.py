"""A set of weights: the folder of networks that find and fit faces, and their calibration."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from edge_shape.errors import ModelError

_PACKAGE = Path(__file__).parents[1]
# The wheel carries models/ inside the package; a checkout has it alongside.
_MODELS = (
    _PACKAGE.parent if (_PACKAGE.parent / "pyproject.toml").exists() else _PACKAGE
) / "models"
BUNDLED = {"research": _MODELS, "open": _MODELS / "open"}
LARGE_SIDE = 32
"""In pixels. From here up, the refiner sees a face in all the detail that it can."""


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """Thresholds that depend on the weights. The recipe chooses them on held-out scenes."""

    min_proposal_logit: float
    """Below this the detector proposes nothing."""
    clear_proposal_logit: float
    """Few proposals below this are verified."""
    detector_weight: float
    verifier_weight: float
    landmark_weight: float
    size_weight: float
    bias: float
    """A face's logit is this plus the weighted logits of the three networks and its log side."""
    min_verified_logit: float
    """Of the verifier. Below it no landmarks are fitted."""
    min_score: float
    min_follow_score: float
    """Below this the landmark model sees no face, whatever the other two say."""
    context_bonus: float
    """The most that a face's logit gains beside a sure face of its size."""
    min_large_score: float
    """The refiner's score that a face of `LARGE_SIDE` or more needs to start a track."""


@dataclass(frozen=True)
class Weights:
    folder: Path

    @classmethod
    def named(cls, name: str | os.PathLike[str] | None = None) -> "Weights":
        """`research`, `open`, or a folder. The default is `research` where that is installed."""
        if name is None:
            name = "research" if cls(BUNDLED["research"]).landmarks.exists() else "open"
        is_bundled = isinstance(name, str) and name.lower() in BUNDLED
        weights = cls(BUNDLED[str(name).lower()] if is_bundled else Path(name))
        if os.path.isfile(weights.landmarks):  # noqa: PTH113 - pathlib raises on a long name
            return weights
        if is_bundled:
            raise ModelError(f"the {name} weights are not part of this installation")
        raise ModelError(
            f"weights must be research, open, or a folder that holds landmarks.onnx: not {name}"
        )

    @property
    def name(self) -> str | None:
        """Of a bundled set."""
        return next((name for name, folder in BUNDLED.items() if folder == self.folder), None)

    @property
    def detector(self) -> Path:
        return self.folder / "detector.onnx"

    @property
    def verifier(self) -> Path:
        return self.folder / "verifier.onnx"

    @property
    def landmarks(self) -> Path:
        """From a rough box to the points."""
        return self.folder / "landmarks.onnx"

    @property
    def refiner(self) -> Path:
        """The last stage of `landmarks` alone, for a face that is about aligned."""
        return self.folder / "refiner.onnx"

    @property
    def calibration_file(self) -> Path:
        return self.folder / "calibration.json"

    @cached_property
    def calibration(self) -> Calibration:
        try:
            fields = json.loads(self.calibration_file.read_bytes())
            return Calibration(**{name: float(value) for name, value in fields.items()})
        except (AttributeError, OSError, RecursionError, TypeError, ValueError) as error:
            raise ModelError(f"{self.calibration_file} is missing or damaged") from error
