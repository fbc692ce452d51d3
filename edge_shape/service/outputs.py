"""The outputs that the settings ask for."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edge_shape.errors import ConfigError, InputError
from edge_shape.files import expand_home, follow_links
from edge_shape.runtime.landmarker import Landmarker
from edge_shape.service.settings import Settings
from edge_shape.sinks.outputs import VIDEOS, output_sink, text_format
from edge_shape.sinks.record import summary_line
from edge_shape.sinks.sink import AllOf, Content, Sink
from edge_shape.sources.folders import is_picture
from edge_shape.sources.video import Video


def targets(settings: Settings) -> list[str]:
    """The files to write. Standard output is the default only when results go nowhere else."""
    is_served = settings.socket or settings.mqtt or settings.preview
    return list(settings.output or ([] if is_served else ["-"]))


def choose_outputs(settings: Settings, landmarker: Landmarker, files: Sequence[Path]) -> Sink:
    """All of them as one sink, checked but not opened. Each kind is imported only if it is used."""
    if settings.events_only and files and all(map(is_picture, files)):
        raise ConfigError("events_only needs a video, stream or camera: pictures have no events")
    content = Content(settings.events_only, list(settings.zones), settings.named_columns)
    sinks = list(_file_sinks(settings, landmarker, files, content))
    if settings.socket:
        from edge_shape.sinks.unix_socket import SocketSink

        text = text_format(".jsonl", landmarker.info, content)
        if content.events_only:
            # A new reader would otherwise not know the counts until they change.
            text = replace(text, first_lines=summary_line)
        sinks.append(
            SocketSink(settings.socket, text, group=settings.socket_group, live=settings.is_live)
        )
    if settings.mqtt:
        from edge_shape.sinks.mqtt import MqttSink

        sinks.append(
            MqttSink(
                settings.mqtt,
                live=settings.is_live,
                username=settings.mqtt_username,
                password=settings.mqtt_password,
                ca_file=settings.mqtt_ca,
                cert_file=settings.mqtt_cert,
                key_file=settings.mqtt_key,
                interval=settings.mqtt_interval,
                discovery=settings.mqtt_discovery,
                content=content,
                names=landmarker.info.names,
            )
        )
    if settings.preview:
        sinks.append(_preview(settings, landmarker, paced=not (sinks or settings.is_live)))
    return AllOf(sinks)


def _preview(settings: Settings, landmarker: Landmarker, *, paced: bool) -> Sink:
    from edge_shape.sinks.preview import PreviewSink, Setup

    (host, port), token = settings.preview_address, settings.preview_token
    folder = os.environ.get("RUNTIME_DIRECTORY", "").partition(":")[0]
    if not (folder or token) and _stderr_is_the_journal():
        raise ConfigError("a service's preview needs preview_token, or a RuntimeDirectory=")
    url_file = Path(folder, "preview-url") if folder else None
    setup = Setup(
        rotate=settings.rotate,
        flip=settings.flip,
        fps=settings.fps,
        region=settings.region,
        zones=settings.zones,
        facing_target=settings.facing_target,
        has_boxes=bool(settings.box or settings.boxes),
    )
    return PreviewSink(
        landmarker.info,
        setup=setup,
        landmarker=landmarker,
        host=host,
        port=port,
        token=token,
        url_file=url_file,
        paced=paced,
    )


def _file_sinks(
    settings: Settings, landmarker: Landmarker, files: Sequence[Path], content: Content
) -> Iterator[Sink]:
    names = targets(settings)
    if len({follow_links(expand_home(name)) for name in names}) < len(names):
        raise ConfigError("the same output is given twice")
    frame_rate = settings.fps if settings.is_live else _frame_rate(settings, files)
    weights = landmarker.weights
    inputs = [*files, *filter(None, [settings.model, settings.boxes])]
    inputs += [*weights.folder.glob("*.onnx"), weights.calibration_file]
    for name in names:
        yield output_sink(
            name,
            landmarker.info,
            live=settings.is_live,
            frame_rate=frame_rate,
            max_bytes=round(settings.max_file_mb * 10**6),
            inputs=inputs,
            content=content,
        )


def _frame_rate(settings: Settings, files: Sequence[Path]) -> float | None:
    """The rate to play an annotated video at: that of the first video among the files."""
    if not any(Path(name).suffix.lower() in VIDEOS for name in settings.output):
        return None
    for path in files:
        if not is_picture(path):
            with suppress(InputError), Video(path) as video:
                return min(video.frame_rate, settings.fps or video.frame_rate)
    return settings.fps


def _stderr_is_the_journal() -> bool:
    """Terminals in a desktop session inherit the variable, so it has to be compared."""
    stream = os.fstat(sys.stderr.fileno())
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
