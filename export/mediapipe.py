"""MediaPipe's networks (Apache-2.0): the first teachers, and the benchmarks' unit of time."""

from importlib.metadata import distribution

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from scipy.special import expit

from edge_shape.runtime.geometry import Array, compose, transform_points
from edge_shape.runtime.picture import to_bgr

_SIZE = 192


class _Network:
    def __init__(self, file: str) -> None:
        path = distribution("mediapipe").locate_file(f"mediapipe/modules/{file}.tflite")
        self._network = Interpreter(str(path), num_threads=1)
        self._network.allocate_tensors()
        self._input = self._network.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._network.get_output_details()]

    def run(self, image: Array, from_crop: Array, darkest: float) -> list[Array]:
        """Its outputs for the crop whose pixels an affine (3, 2) sends into the picture."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(image, from_crop.T, (_SIZE, _SIZE), None, flags, cv2.BORDER_REPLICATE)
        crop = cv2.cvtColor(to_bgr(crop), cv2.COLOR_BGR2RGB)
        scaled = crop[None] * np.float32((1 - darkest) / 255)
        self._network.set_tensor(self._input, scaled + np.float32(darkest) if darkest else scaled)
        self._network.invoke()
        return [self._network.get_tensor(output) for output in self._outputs]


def _crop_at(affine: Array, extent: float, raised: float = 0) -> Array:
    step, corner = extent / _SIZE, -extent / 2
    return compose(np.array([[step, 0], [0, step], [corner, corner - raised]]), affine)


class FaceMesh(_Network):
    def __init__(self) -> None:
        super().__init__("face_landmark/face_landmark")

    def __call__(self, image: Array, affine: Array) -> tuple[Array, float]:
        """The mesh (468, 3) in pixels, with z towards the camera, and the logit of a face."""
        from_crop = _crop_at(affine, extent=1.8, raised=0.05)
        mesh, logit = self.run(image, from_crop, darkest=0)
        mesh = mesh.reshape(-1, 3)
        depths = mesh[:, 2] * -np.hypot(*from_crop[0])
        return np.column_stack([transform_points(mesh[:, :2], from_crop), depths]), logit.item()


class BlazeFace(_Network):
    """The full-range detector."""

    def __init__(self) -> None:
        super().__init__("face_detection/face_detection_full_range_sparse")
        self._anchors = (np.indices((48, 48)).reshape(2, -1).T[:, ::-1] + 0.5) * 4

    def __call__(self, image: Array, affine: Array) -> Array:
        """(count, 4): the centre, side and score of each likely face in the square at an affine."""
        from_crop = _crop_at(affine, extent=1)
        boxes, logits = (output[0] for output in self.run(image, from_crop, darkest=-1))
        centres = transform_points(boxes[:, :2] + self._anchors, from_crop)
        faces = np.column_stack([centres, boxes[:, 2] * np.hypot(*from_crop[0]), expit(logits)])
        likely: Array = faces[faces[:, 3] > 0.2]
        return likely
