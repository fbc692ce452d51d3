"""Report to an MQTT broker: events, counts, landmarks and status, each under the device's topic."""

import logging
import math
import secrets
import ssl
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from edge_shape.errors import ConfigError, OutputError
from edge_shape.runtime.result import Counts, Result
from edge_shape.runtime.signals import is_facing
from edge_shape.sinks.broker import Broker
from edge_shape.sinks.home_assistant import discovery_messages, discovery_topic, zone_topic
from edge_shape.sinks.record import compact_json, event_record, frame_record, json_line
from edge_shape.sinks.sink import EVERYTHING, Content, Sink

try:
    from paho.mqtt.client import Client, MQTTMessage
    from paho.mqtt.enums import CallbackAPIVersion
    from paho.mqtt.reasoncodes import ReasonCode
except ModuleNotFoundError as error:
    raise ConfigError("MQTT needs the mqtt extra: run `pip install paho-mqtt`") from error

log = logging.getLogger(__name__)

_ONLINE, _OFFLINE = b"online", b"offline"
_KEEPALIVE_SECONDS = 20
_LONGEST_RETRY_SECONDS = 10
_PATIENCE_SECONDS = 30.0
_CLOSING_SECONDS = 0.2
_BACKLOG = 20
_HELD_EVENTS = 1000


class MqttSink(Sink):
    """With a live source, frames are left out and events held back while the broker is away or
    slow, and it is retried for ever. With a file source the run waits until each message is
    acknowledged, or fails.

    `interval` is the least number of seconds between landmark messages; a change in the number of
    faces is sent at once. `username` and `password` override those in the URL.
    """

    def __init__(
        self,
        url: str,
        *,
        live: bool = True,
        username: str | None = None,
        password: str | None = None,
        ca_file: Path | None = None,
        cert_file: Path | None = None,
        key_file: Path | None = None,
        interval: float = 0.0,
        discovery: bool = True,
        content: Content = EVERYTHING,
        names: Sequence[str] | None = None,
    ) -> None:
        self._broker = broker = Broker.from_url(url)
        self._live, self._interval, self._events_only = live, interval, content.events_only
        self._discovery = discovery_messages(broker.topic, content.zones) if discovery else {}
        self._names = None if content.events_only else names
        self._status_topic = f"{broker.topic}/status"
        self._changed = threading.Condition()
        self._status = _ONLINE
        self._connected = self._closing = self._gave_up = False
        self._fault: str | None = None
        self._retained: dict[str, bytes] = {}
        """What has been published on this connection, by topic."""
        self._events: deque[tuple[str, bytes]] = deque(maxlen=_HELD_EVENTS)
        self._unsent = 0
        self._sent_at = -math.inf

        # The id outlasts a connection, so that the broker drops the old one when a new one comes.
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, f"edgeshape{secrets.token_hex(7)}"
        )
        username, password = username or broker.username, password or broker.password
        if password and not username:
            raise ConfigError("an MQTT password needs a user name as well")
        client.username_pw_set(username, password)
        if broker.tls:
            client.tls_set_context(_tls_context(ca_file, cert_file, key_file))
        elif ca_file or cert_file or key_file:
            raise ConfigError("MQTT certificates need an address that starts with mqtts://")
        client.will_set(self._status_topic, _OFFLINE, qos=1, retain=True)
        client.reconnect_delay_set(1, _LONGEST_RETRY_SECONDS)
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_disconnect, client.on_publish = self._on_disconnect, self._on_publish
        client.message_callback_add(self._status_topic, self._on_status)
        client.message_callback_add(discovery_topic(broker.topic), self._on_discovery)

    def open(self, stack: ExitStack) -> None:
        log.info("publishing under %s/ to %s", self._broker.topic, self._broker)
        self._client.connect_async(self._broker.host, self._broker.port, _KEEPALIVE_SECONDS)
        self._client.loop_start()
        stack.callback(self._close)
        if not self._live:
            self._wait(lambda: self._connected or self._fault)
            if not self._connected:
                raise OutputError(f"cannot use {self._broker}: {self._fault}")
            stack.push(lambda kind, *_: None if kind else self._wait(self._is_delivered))

    def write(self, result: Result) -> None:
        frame, topic = result.frame, self._broker.topic
        for event in result.events:
            when = {key: it for key, it in frame_record(frame).items() if key in ("time", "utc")}
            message = compact_json(event_record(event) | when)
            self._events.append((f"{zone_topic(topic, event.zone)}/events", message))
        if not result.is_closing:
            self._set_status(_ONLINE)
        if not self._live:
            # If a signal ends this wait, closing must not start another.
            self._gave_up = True
            self._wait(lambda: self._unsent < _BACKLOG)
            self._gave_up = False
        elif not self._connected or self._unsent >= _BACKLOG:
            return
        # Counts go first, so that whatever an event triggers finds them up to date.
        counts = result.counts or Counts(
            len(result.faces), sum(is_facing(face.signals) for face in result.faces)
        )
        for zone, it in ((None, counts), *counts.zones.items()):
            message = b'{"present":%d,"facing":%d}' % (it.present, it.facing)
            self._retain(f"{zone_topic(topic, zone)}/counts", message)
        self._send_events()
        if self._events_only:
            return
        has_changed = self._retain(f"{topic}/faces", b"%d" % len(result.faces))
        if has_changed or frame.index == 0 or abs(frame.seconds - self._sent_at) >= self._interval:
            self._sent_at = frame.seconds
            self._publish(f"{topic}/landmarks", json_line(result).rstrip())

    def source_away(self, reason: str) -> None:
        """The last count is no longer true, so the device is shown as unavailable."""
        self._set_status(_OFFLINE)

    def _is_delivered(self) -> bool:
        return self._gave_up or not self._unsent

    def _send_events(self) -> None:
        while self._events:
            self._publish(*self._events.popleft(), is_sure=True)

    def _set_status(self, status: bytes) -> None:
        if status != self._status:
            self._status = status
            if self._connected:
                self._publish(self._status_topic, status, retain=True)

    def _retain(self, topic: str, payload: bytes) -> bool:
        """Publish a state if it has changed, and say whether it had."""
        if has_changed := self._retained.get(topic) != payload:
            self._retained[topic] = payload
            self._publish(topic, payload, retain=True)
        return has_changed

    def _publish(
        self, topic: str, payload: str | bytes, *, retain: bool = False, is_sure: bool = False
    ) -> None:
        with self._changed:
            self._unsent += 1
        self._client.publish(topic, payload, qos=int(is_sure or not self._live), retain=retain)

    def _wait(self, is_done: Callable[[], object]) -> None:
        with self._changed:
            if not self._changed.wait_for(is_done, _PATIENCE_SECONDS):
                raise OutputError(f"cannot use {self._broker}: {self._fault or 'it is silent'}")

    def _close(self) -> None:
        # A clean disconnection cancels the will. `loop_stop` is not used: it waits without limit.
        self._closing = True
        if self._connected:
            self._send_events()
        self._set_status(_OFFLINE)
        with self._changed:
            if self._connected:
                self._changed.wait_for(lambda: not self._unsent, _CLOSING_SECONDS / 2)
        self._client.disconnect()
        with self._changed:
            self._changed.wait_for(lambda: not self._connected, _CLOSING_SECONDS / 2)

    # The rest runs on paho's thread.

    def _on_connect(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self._lose(f"it refused the connection ({str(reason).lower()})")
            return
        if self._closing:
            client.disconnect()
            return
        with self._changed:
            if self._live:
                self._unsent = 0
            if self._fault:
                log.warning("%s is back", self._broker)
            self._connected, self._fault, self._retained = True, None, {}
            self._changed.notify_all()
        for topic, message in self._discovery.items():
            self._publish(topic, message, retain=True)
        if self._discovery:
            client.subscribe(discovery_topic(self._broker.topic))
        if self._names:
            self._publish(f"{self._broker.topic}/names", compact_json(self._names), retain=True)
        self._publish(self._status_topic, self._status, retain=True)
        client.subscribe(self._status_topic)

    def _on_status(self, _: Client, __: Any, message: MQTTMessage) -> None:
        """After a power cut, the will of the earlier run may arrive later than our "online"."""
        if message.payload == _OFFLINE and self._status == _ONLINE:
            self._publish(self._status_topic, self._status, retain=True)

    def _on_discovery(self, _: Client, __: Any, message: MQTTMessage) -> None:
        """Take the entities of a zone that is no longer in the config out of Home Assistant."""
        if message.retain and message.topic not in self._discovery:
            self._publish(message.topic, b"", retain=True)

    def _on_publish(self, *_: Any) -> None:
        with self._changed:
            # Events that paho sends again on a new connection are no longer counted.
            self._unsent = max(self._unsent - 1, 0)
            self._changed.notify_all()

    def _on_connect_fail(self, *_: Any) -> None:
        # paho calls this while it handles the exception, and does not pass it.
        error = sys.exception()
        if isinstance(error, ssl.SSLCertVerificationError):
            self._lose(f"its certificate is not trusted ({error.verify_message})")
        else:
            self._lose(str(getattr(error, "strerror", None) or error).lower())

    def _on_disconnect(self, *_: Any) -> None:
        self._lose(self._fault or "it closed the connection")

    def _lose(self, fault: str) -> None:
        with self._changed:
            if self._live and fault != self._fault and not self._closing:
                log.warning("cannot use %s: %s; trying again", self._broker, fault)
            self._connected, self._fault = False, fault
            self._changed.notify_all()


def _tls_context(
    ca_file: Path | None, cert_file: Path | None, key_file: Path | None
) -> ssl.SSLContext:
    """Checks the broker's certificate and name against `ca_file`, or else the system's CAs."""
    if key_file and not cert_file:
        raise ConfigError("an MQTT key file needs its certificate as well")
    files = str(ca_file)
    try:
        context = ssl.create_default_context(cafile=ca_file)
        # Python 3.13 sets this, and it refuses a CA made as mosquitto's manual says.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if cert_file:
            files = f"{cert_file} with the key {key_file or 'in it'}"
            # An empty password, or OpenSSL would wait at a prompt for that of an encrypted key.
            context.load_cert_chain(cert_file, key_file, password="")
    except OSError as error:
        cause = "not valid, unencrypted PEM" if isinstance(error, ssl.SSLError) else error.strerror
        raise ConfigError(f"cannot use the certificate {files}: {cause}") from error
    return context
