"""Start boxes from the detector that the paper used."""

from pathlib import Path

import cv2
import numpy as np

from edge_shape.errors import ConfigError
from edge_shape.runtime.face import Box
from edge_shape.runtime.geometry import Array, iou

_CASCADE = "haarcascade_frontalface_alt2.xml"
_LEAST_OVERLAP = 0.3


class ViolaJones:
    def __init__(self) -> None:
        classifier = getattr(cv2, "CascadeClassifier", None)
        cascade = Path(cv2.__file__).parent / "data" / _CASCADE
        if classifier is None or not cascade.exists():
            raise ConfigError(
                f"Viola-Jones needs OpenCV 4 with its cascades, and this is {cv2.__version__}: "
                "run `pip install 'opencv-python-headless<5'`, or use --boxes labels"
            )
        self._classifier = classifier(str(cascade))

    def box_at(self, grey: Array, rough: Box) -> Box | None:
        """The detection of the face that is roughly in this box, or None if it is missed."""
        smallest = (round(rough[2] / 2),) * 2
        found = np.reshape(self._classifier.detectMultiScale(grey, minSize=smallest), (-1, 4))
        overlaps = iou(np.array([rough]), found)[0]
        if not (overlaps > _LEAST_OVERLAP).any():
            return None
        x, y, width, height = found[overlaps.argmax()].tolist()
        # OpenCV names a box's first pixel, whose corner lies half a pixel before its centre.
        return x - 0.5, y - 0.5, width, height
