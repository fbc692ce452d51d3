"""The settings in force that the page draws and edits."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from edge_shape.runtime.face import Box
from edge_shape.runtime.signals import AT_CAMERA, FacingTarget


@dataclass(frozen=True, kw_only=True)
class Setup:
    """Boxes are in pixels of the frame that outputs get: resized, rotated and flipped."""

    rotate: int = 0
    flip: str = "none"
    fps: float | None = None
    region: Box | None = None
    zones: Mapping[str, Box] = field(default_factory=dict)
    facing_target: FacingTarget = AT_CAMERA
    has_boxes: bool = False
    """Given boxes are fitted, so nothing is searched for."""

    def rotate_after(self, correction: int) -> int:
        """The `rotate` setting that turns today's frames clockwise by `correction` degrees."""
        # Frames are flipped after they are rotated, and a mirror reverses the direction.
        is_mirrored = self.flip in ("horizontal", "vertical")
        return (self.rotate + (-correction if is_mirrored else correction)) % 360
