"""Where an MQTT broker is, and what a device calls itself there."""

import hashlib
import re
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from edge_shape.errors import ConfigError

_PORTS = {"mqtt": 1883, "mqtts": 8883}
ROOT = "edge-shape"
_IDENTITIES = Path("/proc/device-tree/serial-number"), Path("/etc/machine-id")


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool
    topic: str
    """What the names of this device's topics start with."""
    username: str | None
    password: str | None = field(repr=False)

    @classmethod
    def from_url(cls, url: str) -> Self:
        """Read mqtt[s]://[user:password@]host[:port][/topic]. No message repeats the URL."""
        malformed = ConfigError(
            "the MQTT address should look like mqtt://host:1883 or mqtts://host:8883, "
            "with any / ? or # in a password percent-encoded"
        )
        try:
            parts = urlsplit(url if "://" in url else f"mqtt://{url}")
            port = parts.port or _PORTS.get(parts.scheme)
            (parts.hostname or "").encode("idna")
        except ValueError:
            raise malformed from None
        if not (port and parts.hostname and parts.scheme in _PORTS):
            raise malformed
        if "@" in parts.path or "?" in url or "#" in url:
            raise malformed
        topic = unquote(parts.path).strip("/") or f"{ROOT}/{_device_name()}"
        if re.search(r"^\$|[+#]", topic) or not topic.isprintable() or len(topic) > 200:
            raise ConfigError(
                f"the MQTT topic {topic!r} must be up to 200 printable characters, "
                "with no + or #, and not start with $"
            )
        username = parts.username and unquote(parts.username)
        password = parts.password and unquote(parts.password)
        return cls(parts.hostname, port, parts.scheme == "mqtts", topic, username, password)

    def __str__(self) -> str:
        return f"the MQTT broker at {self.host}:{self.port}"


def _device_name() -> str:
    """Cards cloned for a fleet share their host name, but not their board's serial number."""
    for path in _IDENTITIES:
        with suppress(OSError):
            return f"{socket.gethostname()}-{digest(path.read_bytes())}"
    return socket.gethostname()


def digest(data: bytes) -> str:
    return hashlib.sha256(ROOT.encode() + data).hexdigest()[:6]
