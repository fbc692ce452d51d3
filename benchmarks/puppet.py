"""Make a frontal portrait nod and shake, by draping it over a head-shaped surface."""

import cv2
import numpy as np

from edge_shape.runtime.geometry import Array

_EYE_DISTANCE, _SIDE = 32, 160


class Puppet:
    """`eyes` are the centres (2, 2) of the portrait's eyes, from the picture's left."""

    def __init__(self, portrait: Array, eyes: Array) -> None:
        scale = _EYE_DISTANCE / float(np.linalg.norm(np.subtract(*eyes)))
        small = cv2.resize(portrait, None, None, scale, scale, cv2.INTER_AREA)
        centre = np.mean(eyes, axis=0) * scale
        self._image = cv2.getRectSubPix(small, (_SIDE, _SIDE), tuple(centre.tolist()))
        self._grid = np.stack(np.meshgrid(*[np.arange(_SIDE, dtype=np.float32)] * 2), axis=-1)
        x, y = np.moveaxis((self._grid - _SIDE / 2) / _EYE_DISTANCE, -1, 0)
        skull = 1.3 * np.sqrt(np.maximum(1 - (x / 1.35) ** 2 - ((y - 0.2) / 2) ** 2, 0))
        nose = 0.45 * np.exp(-((x / 0.25) ** 2) - ((y - 0.55) / 0.4) ** 2)
        self._depth = cv2.GaussianBlur(_EYE_DISTANCE * (skull + nose), None, 2).astype(np.float32)

    def posed(self, yaw: float = 0, pitch: float = 0, eye_distance: float = 16) -> Array:
        """A picture five eye distances wide and high. Angles are in degrees, up to about 25."""
        shift = np.tan(np.radians([yaw, -pitch])).astype(np.float32)
        source = self._grid
        for _ in range(5):
            depth = cv2.remap(self._depth, source, None, cv2.INTER_LINEAR)
            source = (source + self._grid - depth[..., None] * shift) / 2
        turned = cv2.remap(self._image, source, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        side = round(5 * eye_distance)
        return cv2.resize(turned, (side, side), interpolation=cv2.INTER_AREA)


def swing(seconds: float, start: float, period: float, cycles: float) -> float:
    """A sine wave that is 0 before `start` and after its last cycle."""
    return float(np.sin(2 * np.pi * np.clip((seconds - start) / period, 0, cycles)))
