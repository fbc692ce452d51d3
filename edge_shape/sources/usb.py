"""The USB cameras that Linux knows of."""

import fcntl
import os
import struct
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

DEVICES = Path("/dev")
NODES = Path("/sys/class/video4linux")
_COLOUR_FORMATS = {b"YUYV", b"MJPG", b"NV12"}
_VIDIOC_ENUM_FMT = 0xC0405602
_FORMAT_DESCRIPTION = struct.Struct("II36x4s16x")
"""struct v4l2_fmtdesc: the index, the type of buffer, and the pixel format."""
_VIDEO_CAPTURE = 1


class UsbNode(NamedTuple):
    """One picture of a camera. A camera with an infrared or depth sensor has several."""

    path: Path
    port: str
    product: str
    """The make, model and serial number, which like cameras often share."""
    interface: str


def usb_nodes() -> list[UsbNode]:
    """In the order of their numbers. A Pi's codecs and a camera's metadata are left out."""
    nodes = []
    for folder in sorted(NODES.glob("video*"), key=lambda it: (len(it.name), it.name)):
        interface = (folder / "device").resolve()
        device, path = interface.parent, DEVICES / folder.name
        product = [_read(device / name) for name in ("idVendor", "idProduct", "serial")]
        # A container sees all of its host's /sys, and only some of its devices.
        if any(product) and _read(folder / "index") == "0" and path.exists():
            number = interface.name.partition(":")[2]
            nodes.append(UsbNode(path, device.name, ":".join(product), number))
    return nodes


def usb_cameras() -> list[UsbNode]:
    """One node for each camera: its first in colour, if it has one."""
    by_port: dict[str, list[UsbNode]] = {}
    for node in usb_nodes():
        by_port.setdefault(node.port, []).append(node)
    return [
        min(nodes, key=lambda node: _COLOUR_FORMATS.isdisjoint(_pixel_formats(node.path)))
        for nodes in by_port.values()
    ]


def _pixel_formats(path: Path) -> set[bytes]:
    formats = set()
    # The driver ends its list with an error.
    with suppress(OSError), os.fdopen(os.open(path, os.O_RDWR | os.O_NONBLOCK), "rb", 0) as device:
        for index in count():
            question = _FORMAT_DESCRIPTION.pack(index, _VIDEO_CAPTURE, b"")
            answer = fcntl.ioctl(device, _VIDIOC_ENUM_FMT, question)
            formats.add(_FORMAT_DESCRIPTION.unpack(answer)[2])
    return formats


def _read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace").strip()
    return ""
