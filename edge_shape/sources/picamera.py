"""A Raspberry Pi camera module, read through picamera2."""

import gc
import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from edge_shape.errors import ConfigError, SourceUnavailableError
from edge_shape.runtime.geometry import Array
from edge_shape.runtime.picture import Yuv420, even
from edge_shape.sources.camera import CameraRequest, Capture

logger = logging.getLogger(__name__)

SensorMode = dict[str, Any]
"""An entry of picamera2's `sensor_modes`."""

INSTALL_PICAMERA2 = "sudo apt install --no-install-recommends python3-picamera2"
TUNING_FOLDERS = Path("/usr/local/share/libcamera/ipa/rpi"), Path("/usr/share/libcamera/ipa/rpi")
_PIXEL_FORMATS = {"YUV420", "YVU420", "NV12", "NV21"}
_SLOWEST_FPS = 15.0
"""Slower rates are had by thinning. libcamera drops its first frames while exposure settles, which
would outlast our patience, and its tunings expose for no longer than this rate allows anyway."""
_CONTINUOUS_FOCUS = 2


def load_picamera2() -> ModuleType:
    """Import it, or say how to mend it."""
    # It logs each failure just before raising it, which would fill the journal while we retry.
    logging.getLogger("picamera2").setLevel(logging.CRITICAL)
    try:
        import picamera2
    except (ImportError, ValueError) as error:
        if "numpy" in str(error).lower():
            raise ConfigError(
                "picamera2 cannot load, because pip has installed a NumPy newer than the system's: "
                "run `pip uninstall numpy`, then `pip install 'opencv-python-headless<4.12'`"
            ) from error
        raise ConfigError(f"picamera2 cannot load ({error}): run `{INSTALL_PICAMERA2}`") from error
    module: ModuleType = picamera2
    return module


def full_view_mode(modes: Sequence[SensorMode], request: CameraRequest) -> SensorMode | None:
    """The smallest mode that sees the whole sensor and has enough pixels, if there are modes.

    Left to itself, picamera2 answers a small size with a mode that reads only the sensor's middle.
    """

    def rank(mode: SensorMode) -> tuple[float, ...]:
        *_, view_width, view_height = mode["crop_limits"]
        width, height = mode["size"]
        shortfall = max(request.width - width, (request.height or 0) - height, 0)
        too_slow = max(request.fps - mode["fps"], 0)
        return -view_width * view_height, shortfall, width * height, too_slow, -mode["bit_depth"]

    return min((mode for mode in modes if "crop_limits" in mode), key=rank, default=None)


class PiCamera:
    """A `Camera` whose frames are full-range planes, scaled by the camera's own hardware."""

    def __init__(self, request: CameraRequest) -> None:
        self.name = f"camera:{request.index}"
        self._request = request
        self._picamera2 = load_picamera2()
        self._tuning = request.tuning and str(self._find_tuning(request.tuning))
        self._modes: Sequence[SensorMode] | None = None
        self._identity: str | None = None
        self._device: Any = None
        self._last_timestamp: int | None = None

    def open(self) -> None:
        # A closed Picamera2 holds descriptors in reference cycles, which retries would pile up.
        gc.collect()
        if self._tuning:
            # libcamera reads it on listing the cameras, before picamera2 would have set it.
            os.environ["LIBCAMERA_RPI_TUNING_FILE"] = self._tuning
        try:
            number = self._find()
            # Made in two steps, so that `close` can reach what a failed constructor leaves open.
            self._device = self._picamera2.Picamera2.__new__(self._picamera2.Picamera2)
            self._device.__init__(number, tuning=self._tuning)
            self._configure()
            self._device.start()
        except (RuntimeError, OSError, IndexError) as error:
            raise SourceUnavailableError(f"{self.name} {_explain(error)}") from error

    def read(self, timeout: float) -> Capture:
        try:
            with (
                self._device.captured_request(wait=timeout) as request,
                self._picamera2.MappedArray(request, "main", write=False) as mapped,
            ):
                image = _planes(mapped.array.copy(), self._device.camera_config["main"])
                metadata = request.get_metadata()
        except TimeoutError as error:
            # The abandoned job would otherwise swallow a buffer and block `stop`.
            self._device.cancel_all_and_flush()
            raise SourceUnavailableError(
                f"{self.name} sent no frame for {timeout:g} s: check its ribbon cable"
            ) from error
        except (RuntimeError, OSError) as error:
            raise SourceUnavailableError(f"{self.name} failed: {error}") from error
        return Capture(image, metadata["SensorTimestamp"] / 1e9, self._count_skipped(metadata))

    def close(self) -> None:
        device, self._device, self._last_timestamp = self._device, None, None
        if device is None:
            return
        # One that is half open, or has been unplugged, may fail at any step.
        with suppress(RuntimeError, OSError, AttributeError):
            device.close()
        # picamera2 opens a pipe first of all, and closes it only if it got hold of the camera.
        pipe = getattr(device, "notifymeread", None)
        if pipe and not pipe.closed:
            pipe.close()
            os.close(device.notifyme_w)

    def _find(self) -> int:
        """picamera2's number for our camera. The numbers shift when a camera goes missing."""
        cameras = self._picamera2.Picamera2.global_camera_info()
        modules = [camera for camera in cameras if "/usb" not in camera["Id"]]
        if self._identity is None and self._request.index < len(modules):
            self._identity = modules[self._request.index]["Id"]
        for number, camera in enumerate(cameras):
            if camera["Id"] == self._identity:
                return number
        # A sensor whose driver loads late may never be listed, and only this looks again.
        with suppress(AttributeError):
            self._picamera2.Picamera2._cm.reset()
        fix = "check the ribbon cable with the power off, and that this user is in the video group"
        if len(modules) < len(cameras):
            fix += "; for the USB camera, use --camera-id usb:0"
        raise SourceUnavailableError(f"{self.name} is not connected: {fix}")

    def _find_tuning(self, name: str) -> Path:
        platform = self._picamera2.Picamera2.platform.name.lower()
        shipped = (folder / platform / name for folder in TUNING_FOLDERS)
        if not (path := next(filter(Path.is_file, [Path(name), *shipped]), None)):
            folder = TUNING_FOLDERS[-1] / platform
            raise ConfigError(f"there is no tuning file {name}: name one of those in {folder}")
        return path.absolute()

    def _sensor_modes(self) -> Sequence[SensorMode]:
        """Listing them configures each, with up to 80 MB of contiguous buffers unless withheld."""
        device = self._device
        if self._modes is None:
            allocator, device.allocator = device.allocator, self._picamera2.allocators.Allocator()
            try:
                self._modes = device.sensor_modes
            except AttributeError:  # What picamera2 raises for a camera with no raw stream.
                self._modes = ()
            finally:
                device.allocator = allocator
        return self._modes

    def _configure(self) -> None:
        device, request = self._device, self._request
        mode = full_view_mode(self._sensor_modes(), request)
        view_width, view_height = mode["crop_limits"][2:] if mode else device.sensor_resolution
        height = request.height or request.width * view_height / view_width
        controls: dict[str, float] = {}
        if "FrameDurationLimits" in device.camera_controls:
            controls["FrameRate"] = max(request.fps, _SLOWEST_FPS)
        if "AfMode" in device.camera_controls:
            # A motorised lens otherwise rests at about a metre, and our faces are far away.
            controls["AfMode"] = _CONTINUOUS_FOCUS
        sensor = {"output_size": mode["size"], "bit_depth": mode["bit_depth"]} if mode else {}
        # The preview configuration is the full-range one, like the pictures a model is trained on.
        configuration = device.create_preview_configuration(
            main={"format": "YUV420", "size": (even(request.width), even(height))},
            raw=None,
            sensor=sensor,
            controls=controls,
        )
        device.configure(configuration)
        pixel_format = device.camera_config["main"]["format"]
        if pixel_format not in _PIXEL_FORMATS:
            raise ConfigError(f"{self.name} gives {pixel_format} frames, and YUV420 is needed")
        if mode and mode["fps"] < request.fps:
            logger.warning(
                "%s gives at most %g frames a second at its full view", self.name, mode["fps"]
            )

    def _count_skipped(self, metadata: dict[str, Any]) -> int:
        before, self._last_timestamp = self._last_timestamp, metadata["SensorTimestamp"]
        if before is None or not metadata.get("FrameDuration"):
            return 0
        frames: float = (metadata["SensorTimestamp"] - before) / 1000 / metadata["FrameDuration"]
        return max(round(frames) - 1, 0)


def _planes(buffer: Array, stream: dict[str, Any]) -> Yuv420:
    """Views of a frame's buffer, which has padded rows of luma and then the chroma."""
    (width, height), layout = stream["size"], stream["format"]
    chroma = buffer[height : height * 3 // 2]
    if layout.startswith("NV"):
        u, v = chroma[:, 0:width:2].copy(), chroma[:, 1:width:2].copy()
    else:
        u, v = chroma.reshape(2, height // 2, -1)[..., : width // 2]
    return Yuv420(buffer[:height, :width], *((v, u) if layout in ("YVU420", "NV21") else (u, v)))


def _explain(error: BaseException) -> str:
    """picamera2 raises the same error for most faults, with the real one as its cause."""
    while error.__cause__:
        error = error.__cause__
    if "busy" in str(error).lower():
        return "is busy: stop the other program, or the service (`sudo systemctl stop edge-shape`)"
    if isinstance(error, PermissionError):
        return f"may not open {error.filename}: run `sudo adduser $USER video` and log in again"
    if "dmaHeap" in str(error):
        return "has no /dev/dma_heap for its frames: update the kernel with `sudo apt full-upgrade`"
    return f"did not start: {error}"
