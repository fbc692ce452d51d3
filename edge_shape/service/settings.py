"""The settings of `edge-shape run`. Its options and its config's keys both come from this table.

Not pydantic: importing it doubles both the time to the first result and the service's heap.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from edge_shape.errors import ConfigError
from edge_shape.runtime.model_info import ModelInfo
from edge_shape.runtime.signals import AT_CAMERA, FacingTarget
from edge_shape.service import values
from edge_shape.service.values import Rectangle
from edge_shape.sources.urls import is_url, without_secrets

FORMAT_VERSION = 1
_MOST_SHOWN = 200
SOURCE, SEARCH, EVENTS, OUTPUTS, SECRET = "source", "search", "events", "outputs", "secret"
"""Groups of settings. A secret has no option, since any user can read a command line."""
GROUPS = SOURCE, SEARCH, EVENTS, OUTPUTS


def _option(group: str, parse: Callable[[object], object], form: str, about: str) -> dict[str, Any]:
    return {"group": group, "parse": parse, "form": form, "about": about}


_SECRET = _option(SECRET, values.text, "", "")


# fmt: off
@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Settings:
    """It has no `repr`, because it holds passwords."""

    source: tuple[str, ...] = field(default=(), metadata=_option(
        SOURCE, values.several(values.source), "SOURCE",
        "pictures, folders, videos and GIFs, or one rtsp:// or http:// stream"))
    camera: bool = field(default=False, metadata=_option(
        SOURCE, values.flag, "",
        "use the Pi's camera, or a webcam where picamera2 is not installed"))
    camera_id: str = field(default="0", metadata=_option(
        SOURCE, values.camera_id, "ID",
        "which camera: a number from 0, usb:NUMBER or /dev/videoN"))
    camera_tuning: str | None = field(default=None, metadata=_option(
        SOURCE, values.text, "FILE",
        "a camera module's tuning file, such as imx708_noir.json"))
    size: tuple[int, int | None] | None = field(default=None, metadata=_option(
        SOURCE, values.size, "W[xH]",
        "a camera's frame size (640 wide); other sources are shrunk to fit it"))
    fps: float | None = field(default=None, metadata=_option(
        SOURCE, values.number(float, 0.1, 1000), "RATE",
        "a camera's frame rate (30); videos and streams are thinned to it"))
    rotate: int = field(default=0, metadata=_option(
        SOURCE, values.one_of(0, 90, 180, 270), "DEGREES",
        "turn frames clockwise by 90, 180 or 270"))
    flip: str = field(default="none", metadata=_option(
        SOURCE, values.one_of("none", "horizontal", "vertical", "both"), "WAY",
        "then flip them: horizontal, vertical or both"))

    model: Path | None = field(default=None, metadata=_option(
        SEARCH, values.path, "FILE",
        "a model from `edge-shape export`, in place of the bundled one"))
    weights: str | Path | None = field(default=None, metadata=_option(
        SEARCH, values.weights, "SET",
        "research (the default), open, which anyone may ship, or a folder of your own"))
    region: Rectangle | None = field(default=None, metadata=_option(
        SEARCH, values.rectangle, "X,Y,W,H",
        "search this part only; results stay in the whole frame's pixels"))
    box: tuple[Rectangle, ...] = field(default=(), metadata=_option(
        SEARCH, values.several(values.rectangle), "X,Y,W,H",
        "do not search, but fit this box in every frame; may be repeated"))
    boxes: Path | None = field(default=None, metadata=_option(
        SEARCH, values.path, "FILE",
        "do not search, but fit the boxes in a CSV of image, x, y, w, h"))
    min_score: float | None = field(default=None, metadata=_option(
        SEARCH, values.number(float, 0, 1), "SCORE",
        "how sure a face must be, from 0 to 1: lower finds more faces and more false ones"))
    any_roll: bool = field(default=False, metadata=_option(
        SEARCH, values.flag, "",
        "also find faces on their sides and upside down, at four times the search's cost"))
    max_age: float = field(default=2.0, metadata=_option(
        SEARCH, values.number(float, 0, 3600), "SECONDS",
        "how long a hidden person keeps their id and their visit (2)"))
    smooth: float = field(default=1.0, metadata=_option(
        SEARCH, values.strength, "STRENGTH",
        "how much to steady the points (1); --no-smooth gives each frame's own"))
    look_ahead: bool = field(default=False, metadata=_option(
        SEARCH, values.flag, "",
        "smooth a video file with no lag, by reading a quarter of a second ahead"))
    threads: int | None = field(default=None, metadata=_option(
        SEARCH, values.number(int, 1, 256), "N",
        "how many cores to use (all, up to 8)"))

    zones: Mapping[str, Rectangle] = field(default_factory=dict, metadata=_option(
        EVENTS, values.zones, "NAME=X,Y,W,H",
        "count the people in this part apart; may be repeated"))
    facing_target: FacingTarget = field(default=AT_CAMERA, metadata=_option(
        EVENTS, values.facing_target, "YAW,YAW,PITCH,PITCH",
        "the head angles that count as facing (-22,22,-40,40: the camera)"))
    events_only: bool = field(default=False, metadata=_option(
        EVENTS, values.flag, "",
        "write only events and counts: no points, and no line while nothing happens"))

    output: tuple[str, ...] = field(default=(), metadata=_option(
        OUTPUTS, values.several(values.text), "FILE",
        ".jsonl, .csv, an annotated picture, video or FOLDER/, or - for stdout; may be repeated"))
    named_columns: bool = field(default=False, metadata=_option(
        OUTPUTS, values.flag, "",
        "add CSV columns such as nose_tip_x for the 68 points, as other named points get"))
    max_file_mb: float = field(default=100, metadata=_option(
        OUTPUTS, values.number(float, 0.01, 1000000), "MB",
        "the most that a live source's file may take, rotated parts included (100)"))
    socket: Path | None = field(default=None, metadata=_option(
        OUTPUTS, values.path, "PATH",
        "serve JSON lines on a Unix socket"))
    socket_group: str | None = field(default=None, metadata=_option(
        OUTPUTS, values.text, "NAME",
        "the group that may read the socket"))
    mqtt: str | None = field(default=None, metadata=_option(
        OUTPUTS, values.text, "URL",
        "publish to mqtt[s]://[USER@]HOST[:PORT][/TOPIC]"))
    mqtt_ca: Path | None = field(default=None, metadata=_option(
        OUTPUTS, values.path, "FILE",
        "the certificate authority to trust, in place of the system's"))
    mqtt_cert: Path | None = field(default=None, metadata=_option(
        OUTPUTS, values.path, "FILE",
        "this device's certificate, for a broker that asks for one"))
    mqtt_key: Path | None = field(default=None, metadata=_option(
        OUTPUTS, values.path, "FILE",
        "that certificate's key"))
    mqtt_interval: float = field(default=0.0, metadata=_option(
        OUTPUTS, values.number(float, 0, 86400), "SECONDS",
        "the least time between landmark messages (0)"))
    mqtt_discovery: bool = field(default=True, metadata=_option(
        OUTPUTS, values.flag, "",
        "do not announce the counts and events to Home Assistant"))
    preview: bool = field(default=False, metadata=_option(
        OUTPUTS, values.flag, "",
        "serve a page for aiming the camera"))
    preview_address: tuple[str, int] = field(default=("127.0.0.1", 8080), metadata=_option(
        OUTPUTS, values.address, "HOST:PORT",
        "where to serve it (127.0.0.1:8080)"))

    source_username: str | None = field(default=None, metadata=_SECRET)
    source_password: str | None = field(default=None, metadata=_SECRET)
    mqtt_username: str | None = field(default=None, metadata=_SECRET)
    mqtt_password: str | None = field(default=None, metadata=_SECRET)
    preview_token: str | None = field(default=None, metadata=_SECRET)

    @property
    def is_live(self) -> bool:
        return self.camera or any(map(is_url, self.source))
# fmt: on


TABLE = {setting.name: setting for setting in fields(Settings)}


def option_of(name: str) -> str:
    """What a setting is called on the command line."""
    return {"source": "SOURCE", "zones": "--zone"}.get(name, f"--{name.replace('_', '-')}")


def load_settings(
    config: Path | None,
    options: Mapping[str, object] | None = None,
    label: Callable[[str], str] = option_of,
) -> Settings:
    """Options override the environment's secrets, and those override the config.

    `label` gives the name that a message calls an option by.
    """
    chosen = _read_config(config) if config else {}
    for name in TABLE:
        variable = f"EDGE_SHAPE_{name.upper()}"
        if TABLE[name].metadata["group"] == SECRET and os.environ.get(variable):
            chosen[name] = _parse(name, os.environ[variable], variable)
    given = {name: _parse(name, value, label(name)) for name, value in (options or {}).items()}
    if any(map(given.get, ("source", "camera", "camera_id"))):
        chosen = {name: chosen[name] for name in chosen.keys() - {"source", "camera"}}
    elif config:
        _check_files_exist(config, chosen.get("source", ()))
    chosen |= given
    if "camera_id" in chosen and not chosen.get("source"):
        chosen.setdefault("camera", True)
    match chosen.get("source"):
        case (device,) if _is_device(device):
            chosen |= {"source": (), "camera": True, "camera_id": device}
    settings = Settings(**chosen)
    _check_together(settings)
    return settings


def check_suits_model(settings: Settings, info: ModelInfo) -> None:
    """Raise if the model would refuse every frame."""
    if info.needs_boxes and not (settings.box or settings.boxes):
        raise ConfigError(f"{settings.model} needs a box round each object: give --box or --boxes")


def _is_device(source: str) -> bool:
    return source.startswith(("/dev/video", "/dev/v4l/"))


def _parse(name: str, value: object, where: str) -> Any:
    try:
        return TABLE[name].metadata["parse"](value)
    except ValueError as error:
        is_safe = TABLE[name].metadata["group"] != SECRET and "{" not in str(value)
        shown = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        shown = f", not {without_secrets(shown)[:_MOST_SHOWN]!r}" if is_safe else ""
        raise ConfigError(f"{where} must be {error}{shown}") from None


def _read_config(config: Path) -> dict[str, Any]:
    import tomllib

    try:
        table = tomllib.loads(config.read_text(encoding="utf-8-sig"))
        # What cannot be written as text would fail later, in a parser or in its message.
        str(table)
    except OSError as error:
        raise ConfigError(f"{config}: {error.strerror}") from error
    except UnicodeError as error:
        raise ConfigError(f"{config} is not UTF-8 text: save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{config} is not valid TOML: {error}") from error
    except (RecursionError, ValueError) as error:
        raise ConfigError(f"{config} has too deep a value, or too long a number") from error
    chosen: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name == "format_version":
            if value not in (FORMAT_VERSION, str(FORMAT_VERSION)):
                raise ConfigError(f"{config}: this release reads only {key} {FORMAT_VERSION}")
        elif isinstance(value, dict) and not name.startswith(("zone", "facing")):
            raise ConfigError(f"{config}: remove the line [{key}], as the config has no sections")
        elif name not in TABLE:
            raise ConfigError(f"{config}: unknown key {key!r}; {suggestion(name)}")
        elif name in chosen:
            raise ConfigError(f"{config}: {key} is given twice")
        else:
            chosen[name] = _beside(config, name, _parse(name, value, f"{config}: {key}"))
    if swallowed := chosen.get("zones", {}).keys() & {"region", "box"}:
        raise ConfigError(
            f"{config}: move the key {swallowed.pop()} above [zones], or rename that zone"
        )
    return chosen


def suggestion(name: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name, TABLE, n=1)
    return f"did you mean {close[0]!r}?" if close else "`edge-shape run --help` lists the keys"


def _beside(config: Path, name: str, value: Any) -> Any:
    """The value, with its relative paths taken from the config's folder."""
    if name in ("source", "output"):
        # As text, since a Path would lose the slash that marks an output as a folder.
        return tuple(
            item
            if item == "-" or is_url(item)
            else os.path.join(os.path.dirname(config), os.path.expanduser(item))  # noqa: PTH111, PTH118, PTH120
            for item in value
        )
    if name == "camera_tuning" and (config.parent / value).is_file():
        return str(config.parent / value)
    return config.parent / value if isinstance(value, Path) else value


def _check_files_exist(config: Path, sources: tuple[str, ...]) -> None:
    """Here, and not when they are read, so that systemd is told not to try again."""
    for source in sources:
        if not (is_url(source) or _is_device(source) or Path(source).exists()):
            raise ConfigError(f"{config}: the source {without_secrets(source)} does not exist")


def _check_together(settings: Settings) -> None:
    if not settings.source and not settings.camera:
        raise ConfigError("name a picture, folder, video or stream, or use --camera")
    if settings.is_live and len(settings.source) + settings.camera > 1:
        raise ConfigError("a camera or stream must be the only source: give one camera or source")
    if sum(map(bool, (settings.region, settings.box, settings.boxes))) > 1:
        raise ConfigError("give only one of region, box and boxes")
    if settings.boxes and settings.is_live:
        raise ConfigError("boxes is for files: with a camera or stream, use box")
    if settings.look_ahead and settings.is_live:
        raise ConfigError("look_ahead is for video files: a camera or stream cannot be read ahead")
    if (settings.box or settings.boxes) and (
        settings.events_only or settings.zones or settings.look_ahead
    ):
        raise ConfigError(
            "events, zones and look_ahead need tracking: use region, not box or boxes"
        )
