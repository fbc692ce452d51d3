"""What a landmark model says of itself: the JSON under the `edge_shape` key of its metadata."""

from dataclasses import dataclass, field
from typing import Literal

METADATA_KEY = "edge_shape"
FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    format_version: int = FORMAT_VERSION
    kind: Literal["face", "object"]
    """Faces are searched for. An object's box is the whole picture unless boxes are given."""
    needs_boxes: bool = False
    """The object was too small in its training pictures to be found without a box."""
    patch_size: int
    """The side of the input patch in pixels."""
    patch_extent: float
    """The side of the input patch in box sides."""
    reference_shape: list[list[float]]
    """(n, 2): the mean shape, in box sides from the box's centre."""
    eyes: list[list[int]] | None = None
    """The points of the eye on the picture's left, then of the other."""
    mirror: list[int] | None = None
    """For each point, the one that takes its place in a mirror."""
    contours: list[list[int]] = field(default_factory=list)
    """Runs of points to draw joined. A closed one ends on its first point."""
    terms: str = ""
    """What the model may be used for."""
    details: dict[str, str] = field(default_factory=dict)
    """How it was made and how well it did, as lines for `edge-shape info`."""

    @property
    def point_count(self) -> int:
        return len(self.reference_shape)
