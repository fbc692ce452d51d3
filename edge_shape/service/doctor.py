"""Check a device, and name the fix for each fault.

Each check imports what it needs, so that a broken package is a finding and not a crash.
"""

import grp
import importlib
import importlib.metadata
import importlib.util
import json
import os
import re
import stat
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from edge_shape.errors import ConfigError, EdgeShapeError
from edge_shape.service import machine
from edge_shape.service.machine import SERVICE, SERVICE_CONFIG
from edge_shape.service.settings import Settings, check_suits_model, load_settings

if TYPE_CHECKING:
    from edge_shape.runtime.landmarker import Landmarker

CAMERA_DEVICES = "video*", "media*", "v4l-subdev*", "dma_heap/linux,cma", "dma_heap/vidbuf_cached"
DEVICES = Path("/dev")
_PACKAGES = {
    "numpy": "NumPy",
    "cv2": "OpenCV",
    "onnxruntime": "onnxruntime",
    "av": "PyAV",
    "PIL": "Pillow",
}
_REINSTALL = "run firmware_scripts/install.sh again, or `pip install .` in the checkout"
_HIDDEN_FROM_THE_SERVICE = "/home", "/root", "/run/user", "/tmp", "/var/tmp"
_SECRET = re.compile(rb"^[^#\n]*(password|token|://[^/\s]*:\S*@)", re.IGNORECASE | re.MULTILINE)
_WAIT_SECONDS = 5.0
_DARK = 8


class Diagnosis(NamedTuple):
    topic: str
    status: Literal["ok", "fault", "skipped"]
    text: str


class _NotCheckedError(Exception):
    """Says why a check does not apply."""


def examine(config: Path | None = None, *, self_test: bool = False) -> Iterator[Diagnosis]:
    """Run the checks in turn. A self-test leaves out the camera and the service."""
    doctor = _Doctor(config)
    checks: dict[str, Callable[[], str]] = {
        "System": doctor.check_system,
        "Config": doctor.check_config,
        "Packages": doctor.check_packages,
        "Model": doctor.check_model,
        "Outputs": doctor.check_outputs,
    }
    if not self_test:
        checks["Permissions"] = doctor.check_permissions
        checks["Service"] = doctor.check_service
        checks["Camera"] = doctor.check_camera
    for topic, check in checks.items():
        try:
            yield Diagnosis(topic, "ok", check())
        except _NotCheckedError as reason:
            yield Diagnosis(topic, "skipped", str(reason))
        except (EdgeShapeError, OSError) as fault:
            yield Diagnosis(topic, "fault", str(fault))


class _Doctor:
    """Each check returns what it found, or raises. Later ones use what earlier ones saw."""

    def __init__(self, config: Path | None) -> None:
        self._config = config or (SERVICE_CONFIG if os.path.lexists(SERVICE_CONFIG) else None)
        self._settings = Settings(camera=True)
        self._is_service_config = False
        self._packages_work = False
        self._landmarker: Landmarker | None = None
        self._service: machine.ServiceState | None = None

    def check_system(self) -> str:
        if sys.maxsize < 2**32:
            raise ConfigError("this system is 32-bit: write the 64-bit Raspberry Pi OS to the card")
        return machine.describe()

    def check_config(self) -> str:
        if self._config is None:
            raise _NotCheckedError("none is installed, so the defaults are checked")
        if self._config == SERVICE_CONFIG and os.geteuid() and not os.access(self._config, os.R_OK):
            raise _NotCheckedError(f"{self._config} is private: run `sudo edge-shape doctor`")
        self._settings = load_settings(self._config)
        self._is_service_config = self._config == SERVICE_CONFIG
        return str(self._config)

    def check_packages(self) -> str:
        with suppress(importlib.metadata.PackageNotFoundError):
            if importlib.metadata.version("onnxruntime") == "1.21.0":
                raise ConfigError("onnxruntime 1.21.0 crashes a Pi 4: `pip install -U onnxruntime`")
        found = [f"{name} {_version(module, name)}" for module, name in _PACKAGES.items()]
        self._packages_work = True
        from edge_shape.sources import picamera

        if importlib.util.find_spec("picamera2"):
            picamera.load_picamera2()
            found.append("picamera2")
        elif "Raspberry Pi" in machine.board() and self._wants_camera_module():
            raise ConfigError(
                f"picamera2 is missing: run `{picamera.INSTALL_PICAMERA2}`, "
                "and make the virtual environment with --system-site-packages"
            )
        return ", ".join(found)

    def check_model(self) -> str:
        self._need_packages()
        from edge_shape.runtime.landmarker import Landmarker
        from edge_shape.service.scene import Scene

        scene, landmarker = Scene(), Landmarker(weights=self._settings.weights)
        if not scene.is_solved_by(landmarker.predict(scene.frame())):
            raise ConfigError(f"the bundled model misses its test face: {_REINSTALL}")
        if self._settings.model is None:
            self._landmarker = landmarker
            return "the bundled model finds its test face"
        landmarker = Landmarker(self._settings.model, weights=self._settings.weights)
        check_suits_model(self._settings, landmarker.info)
        (face,) = landmarker.predict(scene.frame(), scene.boxes)
        self._landmarker = landmarker
        return f"{self._settings.model} runs, and gives {len(face.points)} points"

    def check_outputs(self) -> str:
        if self._landmarker is None:
            raise _NotCheckedError("mend the model first")
        from edge_shape.service.outputs import choose_outputs

        choose_outputs(self._settings, self._landmarker, [])
        return "their settings are sound"

    def check_permissions(self) -> str:
        if self._config and _exposes_secrets(self._config):
            raise ConfigError(
                f"any user can read the passwords in {self._config}: "
                f"run `sudo chmod 600 {self._config}`"
            )
        if self._is_service_config:
            self._check_service_files()
        devices = [path for pattern in CAMERA_DEVICES for path in sorted(DEVICES.glob(pattern))]
        for device in devices if self._settings.camera else []:
            if not os.access(device, os.R_OK | os.W_OK):
                raise ConfigError(f"{device} is closed to you: {_way_into(device)}")
        return "nothing that is needed is closed"

    def check_service(self) -> str:
        self._service = state = machine.service_state()
        if state is None:
            raise _NotCheckedError("not installed; `sudo firmware_scripts/install.sh` does that")
        if state.process and (state.active != "active" or state.status.endswith("retrying")):
            raise ConfigError(f"running, but it has no frames: {state.status or 'it is starting'}")
        if state.process:
            return f"running: {state.status}"
        if state.active == "inactive":
            raise _NotCheckedError(f"stopped; run `sudo systemctl --no-block start {SERVICE}`")
        raise ConfigError(
            f"it ended with status {state.exit_code}: `journalctl -u {SERVICE} -n 20` says why; "
            f"mend that, then run `sudo systemctl --no-block restart {SERVICE}`"
        )

    def check_camera(self) -> str:
        self._need_packages()
        settings = self._settings
        if self._service and self._service.process and self._config in (None, SERVICE_CONFIG):
            if self._is_service_config and settings.socket and self._service.active == "active":
                return _sample_service(settings.socket)
            raise _NotCheckedError("left to the running service")
        if not settings.camera:
            raise _NotCheckedError("the config names another source")
        from edge_shape.runtime.picture import luma_source
        from edge_shape.sources.live import choose_camera

        camera = choose_camera(
            settings.camera_id, settings.size, settings.fps, settings.camera_tuning
        )
        with closing(camera):
            camera.open()
            # The first frames are taken before the exposure has settled.
            image = [camera.read(_WAIT_SECONDS) for _ in range(10)][-1].image
        if luma_source(image).max() < _DARK:
            raise ConfigError(f"{camera.name} sees only black: uncover its lens, or add light")
        return f"{camera.name} gives {image.shape[1]}x{image.shape[0]} frames"

    def _check_service_files(self) -> None:
        settings = self._settings
        named = settings.model, settings.mqtt_ca, settings.mqtt_cert, settings.mqtt_key
        # These two are either a bare name or a path.
        others = map(Path, filter(None, (settings.weights, settings.camera_tuning)))
        for path in (SERVICE_CONFIG, *filter(None, named), *filter(Path.is_absolute, others)):
            if any(map(path.resolve().is_relative_to, _HIDDEN_FROM_THE_SERVICE)):
                raise ConfigError(f"the service cannot see {path}: move it to /etc/edge-shape")
            if os.geteuid() == 0 and path.exists() and not _service_can_read(path):
                raise ConfigError(
                    f"the service cannot read {path}: run `sudo chown {SERVICE} {path}`"
                )

    def _wants_camera_module(self) -> bool:
        return self._settings.camera and self._settings.camera_id.isdecimal()

    def _need_packages(self) -> None:
        if not self._packages_work:
            raise _NotCheckedError("mend the packages first")


def _version(module: str, name: str) -> str:
    try:
        return str(importlib.import_module(module).__version__)
    except Exception as error:  # Compiled packages fail in many ways.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ConfigError(f"{name} cannot load ({cause}): {_REINSTALL}") from error


def _exposes_secrets(config: Path) -> bool:
    with suppress(OSError):
        return bool(config.stat().st_mode & stat.S_IROTH and _SECRET.search(config.read_bytes()))
    return False


def _way_into(device: Path) -> str:
    status = device.stat()
    with suppress(KeyError):
        if status.st_gid and status.st_mode & 0o060 == 0o060:
            group = grp.getgrgid(status.st_gid).gr_name
            return f"run `sudo adduser $USER {group}` and log in again"
    return "it needs a udev rule that gives it to the video group"


def _service_can_read(path: Path) -> bool:
    with suppress(KeyError):  # The service has no user until it is installed.
        asked = subprocess.run(["test", "-r", path], user=SERVICE, group=SERVICE, extra_groups=[])
        return asked.returncode == 0
    return True


def _sample_service(socket: Path) -> str:
    from edge_shape.sinks.unix_socket import connect

    with connect(socket) as reader, reader.makefile("rb") as lines:
        reader.settimeout(_WAIT_SECONDS)
        with suppress(TimeoutError, ValueError):
            record = json.loads(lines.readline())
            size, faces = f"{record['width']}x{record['height']}", record.get("faces")
            faces = record["counts"]["present"] if faces is None else len(faces)
            return f"the service has {record['source']} at {size}; faces in view: {faces}"
    raise ConfigError(f"the service sends nothing to {socket}: see `systemctl status {SERVICE}`")
