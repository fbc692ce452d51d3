"""Tell people apart for a few seconds, by hair, skin and collar. It recognises nobody."""

import math
from functools import cached_property

import cv2
import numpy as np

from edge_shape.runtime.detection.finder import Detection
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.patches import cut_patch
from edge_shape.runtime.picture import Picture
from edge_shape.runtime.pose import Pose

_SIZE, _EXTENT = 20, 2.0
_Y, _X = (np.mgrid[:_SIZE, :_SIZE] - (_SIZE - 1) / 2) * _EXTENT / _SIZE
_HEAD = np.hypot(_X / 0.7, (_Y + 0.15) / 0.95) < 1
_SKIN = np.hypot(_X / 0.55, (_Y + 0.05) / 0.65) < 1
_MIDDLE = slice(6, 14)
_DARK = 20
"""Added to grey levels, so that noise in the dark does not count as contrast."""
# From a logistic regression on pairs of training faces, and of frames of real clips.
_TONE_WEIGHT, _CHROMA_WEIGHT = 2.5, 1.5
_FREE_DEGREES, _DISCOUNT_PER_DEGREE = 8, 0.025
"""Two views of one head differ more the further it has turned between them."""


class Appearance:
    """A thumbnail of a head. Its features hardly change with exposure, expression or a turn."""

    def __init__(self, image: Picture, detection: Detection) -> None:
        self._thumbnail = cut_patch(image, detection.roi, _SIZE, _EXTENT, colour=True)
        self._yaw, self._pitch, _ = detection.face.pose or Pose(0, 0, 0)

    def distance_to(self, other: "Appearance") -> float:
        """0 for the same picture, and about 1.3 for two people picked at random."""
        (profile, tones, chroma), (other_profile, other_tones, other_chroma) = (
            self._features,
            other._features,
        )
        distance = cv2.norm(profile, other_profile, cv2.NORM_L2SQR) / 2
        distance += _TONE_WEIGHT * cv2.norm(tones, other_tones) / math.sqrt(len(tones))
        distance += _CHROMA_WEIGHT * abs(chroma - other_chroma)
        degrees = math.hypot(self._yaw - other._yaw, self._pitch - other._pitch)
        return distance / (1 + _DISCOUNT_PER_DEGREE * max(degrees - _FREE_DEGREES, 0))

    @cached_property
    def _features(self) -> tuple[Array, Array, complex]:
        """Brightness from hair to collar, the head's quantiles of log brightness, and skin hue."""
        pixels = cv2.cvtColor(self._thumbnail, cv2.COLOR_BGR2YCrCb).astype(float)
        luma = pixels[..., 0] + _DARK
        profile, tones = luma[:, _MIDDLE].sum(1), np.log(np.sort(luma[_HEAD]))
        profile -= profile.mean()
        _, red, blue = pixels[_SKIN].mean(0) - 128
        chroma = complex(red, blue) / float(luma[_HEAD].mean())
        return profile / (cv2.norm(profile) + 1), tones - tones.mean(), chroma
