"""MediaPipe's landmark network (Apache-2.0): a second teacher, and the benchmarks' unit of time."""

from importlib.metadata import distribution

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from edge_shape.runtime.geometry import Array, compose

_SIZE = 192
_EXTENT, _RAISED = 1.8, 0.05
"""The crop that suits it best, in box sides."""
_STEP = _EXTENT / _SIZE
_PIXELS_TO_BOX = np.array([[_STEP, 0], [0, _STEP], [-_EXTENT / 2, -_EXTENT / 2 - _RAISED]])


class FaceMesh:
    def __init__(self) -> None:
        file = "mediapipe/modules/face_landmark/face_landmark.tflite"
        self._network = Interpreter(str(distribution("mediapipe").locate_file(file)), num_threads=1)
        self._network.allocate_tensors()
        self._input = self._network.get_input_details()[0]["index"]
        self._output = self._network.get_output_details()[0]["index"]

    def __call__(self, image: Array, affine: Array) -> Array:
        """The mesh (468, 3) of the face at a placement in a grey or BGR picture, in box sides."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warp = compose(_PIXELS_TO_BOX, affine).T
        crop = cv2.warpAffine(image, warp, (_SIZE, _SIZE), None, flags, cv2.BORDER_REPLICATE)
        crop = cv2.cvtColor(crop, cv2.COLOR_GRAY2RGB if crop.ndim == 2 else cv2.COLOR_BGR2RGB)
        self._network.set_tensor(self._input, crop[None] * np.float32(1 / 255))
        self._network.invoke()
        mesh: Array = self._network.get_tensor(self._output).reshape(-1, 3) * _STEP
        mesh[:, :2] += _PIXELS_TO_BOX[2]
        return mesh
