"""The parts of picamera2 that libcamera's virtual camera lacks: sensor modes, stride and pacing.

`CAMERAS` lists what is plugged in. `FAULT` is None, "stalled", or an error for the constructor.
"""

import functools
import os
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

# Width, height, bit depth, frames a second, and the part of the sensor that is read.
SENSORS = {
    "ov5647": [
        (640, 480, 10, 58.9, (16, 0, 2560, 1920)),
        (1296, 972, 10, 43.3, (0, 0, 2592, 1944)),
        (1920, 1080, 10, 30.6, (348, 434, 1928, 1080)),
        (2592, 1944, 10, 15.6, (0, 0, 2592, 1944)),
    ],
    "imx219": [
        (640, 480, 10, 206.7, (1000, 752, 1280, 960)),
        (1640, 1232, 8, 83.7, (0, 0, 3280, 2464)),
        (1640, 1232, 10, 41.9, (0, 0, 3280, 2464)),
        (1920, 1080, 10, 47.6, (680, 692, 1920, 1080)),
        (3280, 2464, 10, 21.2, (0, 0, 3280, 2464)),
    ],
    "imx708": [
        (1536, 864, 10, 120.1, (768, 432, 3072, 1728)),
        (2304, 1296, 10, 56.0, (0, 0, 4608, 2592)),
        (4608, 2592, 10, 14.4, (0, 0, 4608, 2592)),
    ],
    "imx477": [
        (1332, 990, 10, 120.0, (696, 528, 2664, 1980)),
        (2028, 1080, 12, 50.0, (0, 440, 4056, 2160)),
        (2028, 1520, 12, 40.0, (0, 0, 4056, 3040)),
        (4056, 3040, 12, 10.0, (0, 0, 4056, 3040)),
    ],
}
CAMERAS = [{"Model": "imx219", "Id": "/base/soc/i2c0mux/i2c@1/imx219@10"}]
FAULT = None
PADDING = 255
opened = []
allocators = SimpleNamespace(Allocator=lambda: "no buffers")
_UNSETTLED_FRAMES = 7


def scene(height, width):
    """A ramp, so that a frame read with the wrong stride does not match."""
    return (np.add.outer(np.arange(height), np.arange(width)) % 250).astype(np.uint8)


@functools.cache
def _listed():
    # libcamera tunes the cameras as it lists them.
    return [camera | {"tuning": os.environ.get("LIBCAMERA_RPI_TUNING_FILE")} for camera in CAMERAS]


class Picamera2:
    platform = SimpleNamespace(name="VC4")
    _cm = SimpleNamespace(reset=_listed.cache_clear)

    @staticmethod
    def global_camera_info():
        return _listed()

    def __init__(self, camera_num=0, tuning=None):
        self.allocator, self.tuning = "contiguous", tuning and _listed()[camera_num]["tuning"]
        self.listed_modes_with = None
        reader, self.notifyme_w = os.pipe()
        self.notifymeread = os.fdopen(reader, "rb")
        self.is_open = False
        self.info = CAMERAS[camera_num]
        if isinstance(FAULT, Exception):
            raise FAULT
        self.is_open, self.has_abandoned_job = True, False
        self.camera_controls = {"FrameDurationLimits": None}
        if self.info["Model"] == "imx708":
            self.camera_controls["AfMode"] = None
        opened.append(self)

    @property
    def sensor_modes(self):
        self.camera_config, self.listed_modes_with = None, self.allocator
        return [
            {"size": (width, height), "bit_depth": depth, "fps": fps, "crop_limits": crop}
            for width, height, depth, fps, crop in SENSORS[self.info["Model"]]
        ]

    def create_preview_configuration(self, **configuration):
        return configuration | {"colour_space": "full range"}

    def configure(self, configuration):
        if set(configuration["controls"]) - {"FrameRate", *self.camera_controls}:
            raise RuntimeError("Control is not advertised by libcamera")
        width, height = configuration["main"]["size"]
        assert width % 2 == height % 2 == 0
        width, height = max(width, 64), max(height, 64)
        stride = -(-width // 128) * 128
        configuration["main"] |= {"size": (width, height), "stride": stride}
        self.camera_config = configuration
        self.buffer = np.full((height * 3 // 2, stride), PADDING, np.uint8)

    def start(self):
        self.duration = int(1e6 / self.camera_config["controls"]["FrameRate"])
        self.unsettled_seconds = _UNSETTLED_FRAMES * self.duration / 1e6
        assert self.allocator == "contiguous"

    @contextmanager
    def captured_request(self, wait):
        assert isinstance(wait, float | int)
        unsettled, self.unsettled_seconds = self.unsettled_seconds, 0
        if FAULT == "stalled" or unsettled > wait:
            self.has_abandoned_job = True
            time.sleep(wait)
            raise TimeoutError
        step = 1000 * self.duration
        timestamp = (time.monotonic_ns() // step + 1) * step
        time.sleep(max(timestamp - time.monotonic_ns(), 0) / 1e9)
        width, height = self.camera_config["main"]["size"]
        self.buffer[:height, :width] = scene(height, width)
        chroma = self.buffer[height:].reshape(2, height // 2, -1)[..., : width // 2]
        chroma[:] = scene(height // 2, width // 2) // 8 + np.array([[[100]], [[130]]])
        metadata = {"SensorTimestamp": timestamp, "FrameDuration": self.duration}
        yield SimpleNamespace(array=self.buffer, get_metadata=lambda: metadata)
        self.buffer[:] = PADDING

    def cancel_all_and_flush(self):
        self.has_abandoned_job = False

    def close(self):
        if self.is_open:
            assert not self.has_abandoned_job
            self.is_open = False
            self._cm.reset()
            self.notifymeread.close()
            os.close(self.notifyme_w)


@contextmanager
def MappedArray(request, stream, write):  # noqa: N802
    yield request
