"""What a landmark model says of itself: the JSON under the `edge_shape` key of its metadata."""

from dataclasses import dataclass, field
from typing import Literal, TypedDict

METADATA_KEY = "edge_shape"
DETECTOR_KEY = "detector"
"""The metadata entry that holds an object's detector: a small ONNX graph, in base64."""
FORMAT_VERSION = 2

# fmt: off
IBUG_NAMES = (
    *(f"right_jaw_{n}" for n in range(1, 9)), "chin", *(f"left_jaw_{n}" for n in range(8, 0, -1)),
    *(f"right_brow_{n}" for n in range(1, 6)), *(f"left_brow_{n}" for n in range(5, 0, -1)),
    "nose_bridge_1", "nose_bridge_2", "nose_bridge_3", "nose_tip",
    "right_nostril_outer", "right_nostril_inner", "nose_base",
    "left_nostril_inner", "left_nostril_outer",
    "right_eye_outer", "right_eye_top_outer", "right_eye_top_inner",
    "right_eye_inner", "right_eye_bottom_inner", "right_eye_bottom_outer",
    "left_eye_inner", "left_eye_top_inner", "left_eye_top_outer",
    "left_eye_outer", "left_eye_bottom_outer", "left_eye_bottom_inner",
    "right_mouth_corner", "right_upper_lip_1", "right_upper_lip_2", "upper_lip",
    "left_upper_lip_2", "left_upper_lip_1", "left_mouth_corner", "left_lower_lip_1",
    "left_lower_lip_2", "lower_lip", "right_lower_lip_2", "right_lower_lip_1",
    "right_inner_mouth_corner", "right_inner_upper_lip", "inner_upper_lip", "left_inner_upper_lip",
    "left_inner_mouth_corner", "left_inner_lower_lip", "inner_lower_lip", "right_inner_lower_lip",
)
"""Left and right are the person's own. On either side, numbers count towards the midline."""
# fmt: on


class Search(TypedDict):
    """Where an object's finder looks, as the labels showed. A size is the side of an ROI."""

    sizes: list[float]
    """The smallest and the largest, in pixels of a picture like those in training."""
    picture_side: float
    """The root of such a picture's area."""
    degrees: list[float]
    """The roll of each of the detector's templates."""
    any_angle: bool
    """Whether those go round the whole circle."""
    in_picture: list[float]
    """The usual ROI: x and y of its centre, then of its x axis, in sides from the middle."""
    in_box: list[float]
    """The same within an object's box."""


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    format_version: int = FORMAT_VERSION
    kind: Literal["face", "object"]
    search: Search | None = None
    """Of an object model that has a detector."""
    needs_boxes: bool = False
    """Of an object model of format 1, which has no detector: the whole picture will not do."""
    weights: str | None = None
    """The bundled set that finds this model's faces, unless the caller names another."""
    channels: int = 1
    """With 3, patches are BGR (batch, 3, size, size), and grey ones are taken too."""
    patch_size: int
    """The side of the input patch in pixels."""
    patch_extent: float
    """The side of the input patch in box sides."""
    reference_shape: list[list[float]]
    """(n, 2): the mean shape, in box sides from the box's centre."""
    names: list[str] | None = None
    """A name for each point, where the labels had them. iBUG's 68 always have names."""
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

    def __post_init__(self) -> None:
        # Only iBUG's scheme is given contours.
        if self.names is None and self.contours and self.point_count == len(IBUG_NAMES):
            object.__setattr__(self, "names", list(IBUG_NAMES))
        if self.names is not None and len(self.names) != self.point_count:
            raise ValueError(f"{len(self.names)} names for {self.point_count} points")

    @property
    def point_count(self) -> int:
        return len(self.reference_shape)
