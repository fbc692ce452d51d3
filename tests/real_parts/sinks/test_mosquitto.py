"""The MQTT output against a real broker on loopback."""

import getpass
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path
from subprocess import PIPE

import cv2
import numpy as np
import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edge_shape.errors import OutputError
from edge_shape.runtime.result import Counts, Event, Result
from edge_shape.sinks.mqtt import MqttSink
from edge_shape.sinks.sink import Content
from tests.running import Running, wait_until
from tests.visitor import write_visit

pytestmark = pytest.mark.real_parts


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Mosquitto:
    """Three listeners: an open one, TLS with a password, and TLS with a client certificate."""

    def __init__(self, folder, keys, eventually):
        self.port, self.tls_port, self.mutual_port = free_port(), free_port(), free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}/hall"
        tls = f"certfile {keys}/broker.crt\nkeyfile {keys}/broker.key\n"
        self._config, self._eventually = folder / "mosquitto.conf", eventually
        self._config.write_text(
            f"user {getpass.getuser()}\nper_listener_settings true\nlog_dest none\n"
            f"listener {self.tls_port} 127.0.0.1\n{tls}password_file {keys}/users\n"
            f"listener {self.mutual_port} 127.0.0.1\n{tls}cafile {keys}/device.crt\n"
            "require_certificate true\nallow_anonymous true\n"
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n"
        )
        self._clients = ExitStack()

    def start(self):
        environment = {"PATH": f"{os.environ['PATH']}:/usr/sbin"}
        self.process = subprocess.Popen(["mosquitto", "-c", self._config], env=environment)
        self._eventually(self._answers)

    def _answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def stop(self):
        self.process.kill()
        self.process.wait()
        self._clients.close()

    def listen(self):
        """A dictionary that fills with each topic's messages."""
        heard, subscribed = {}, []
        client = Client(CallbackAPIVersion.VERSION2)
        client.on_message = lambda _, __, m: heard.setdefault(m.topic, []).append(m.payload)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        client.loop_start()
        self._clients.callback(client.disconnect)
        self._eventually(lambda: subscribed)
        self.publish = client.publish
        return heard


@pytest.fixture
def broker(tmp_path, keys, eventually):
    broker = Mosquitto(tmp_path, keys, eventually)
    broker.start()
    yield broker
    broker.stop()


def last(heard, topic):
    return heard.get(f"hall/{topic}", [None])[-1]


def test_a_file_source_is_sent_whole(broker, make_frame, make_faces, eventually):
    heard = broker.listen()
    with MqttSink(broker.url, live=False) as sink:
        for index in range(300):
            sink.write(Result(make_frame(index), make_faces(index // 100)))
    eventually(lambda: last(heard, "status") == b"offline")
    assert [json.loads(message)["frame"] for message in heard["hall/landmarks"]] == [*range(300)]
    assert heard["hall/faces"] == [b"0", b"1", b"2"]
    assert heard["hall/status"] == [b"online", b"offline"]


def test_an_interval_thins_landmarks_but_not_changes(broker, make_frame, make_faces, eventually):
    heard = broker.listen()
    with MqttSink(broker.url, live=False, interval=0.99, discovery=False) as sink:
        for index in range(80):
            sink.write(Result(make_frame(index), make_faces(index >= 40)))
    eventually(lambda: last(heard, "status") == b"offline")
    assert [json.loads(message)["frame"] for message in heard["hall/landmarks"]] == [0, 30, 40, 70]
    assert all(topic.startswith("hall/") for topic in heard)


def test_a_late_subscriber_finds_the_state(broker, make_frame, make_faces, eventually):
    early = broker.listen()
    with MqttSink(broker.url, names=["snout"]) as sink:
        eventually(lambda: sink.write(Result(make_frame(), make_faces(2))) or last(early, "faces"))
        late = broker.listen()
        state = [b"2", b'{"present":2,"facing":0}', b'["snout"]', b"online"]
        eventually(
            lambda: [last(late, it) for it in ("faces", "counts", "names", "status")] == state
        )
        sink.source_away("unplugged")
        eventually(lambda: last(late, "status") == b"offline")
        sink.write(Result(make_frame(), []))
        eventually(lambda: (last(late, "status"), last(late, "faces")) == (b"online", b"0"))


def test_events_wait_for_the_broker_and_go_without_points(
    broker, make_frame, make_faces, eventually
):
    def write(*events):
        sink.write(Result(make_frame(), make_faces(), events, Counts(1, 0, {"a/#": Counts(1, 1)})))

    heard = broker.listen()
    broker.process.send_signal(signal.SIGSTOP)
    with MqttSink(broker.url, discovery=False, content=Content(events_only=True)) as sink:
        write(Event("enter", 1), Event("enter", 1, "a/#"))
        write(Event("nod", 1))
        broker.process.send_signal(signal.SIGCONT)
        eventually(lambda: write() or len(heard.get("hall/events", [])) == 2)
    assert [json.loads(it)["type"] for it in heard["hall/events"]] == ["enter", "nod"]
    assert json.loads(last(heard, "zones/a%2F%23/events"))["zone"] == "a/#"
    assert heard["hall/zones/a%2F%23/counts"] == [b'{"present":1,"facing":1}']
    assert not heard.keys() & {"hall/landmarks", "hall/faces"}


def test_held_events_are_sent_on_closing(broker, make_frame, eventually):
    heard = broker.listen()
    broker.process.send_signal(signal.SIGSTOP)
    with MqttSink(broker.url, discovery=False) as sink:
        sink.write(Result(make_frame(), [], (Event("enter", 1),)))
        broker.process.send_signal(signal.SIGCONT)
        eventually(lambda: last(heard, "status") == b"online")
        assert "hall/events" not in heard
    eventually(lambda: last(heard, "status") == b"offline")
    assert json.loads(last(heard, "events"))["type"] == "enter"


@pytest.fixture
def home_assistant(broker, tmp_path):
    """Starts it, and gives a dictionary that fills with each entity's states."""
    python = os.environ.get("HOME_ASSISTANT_PYTHON") or pytest.skip("no HOME_ASSISTANT_PYTHON")
    script, states = Path(__file__).parents[1] / "home_assistant.py", defaultdict(list)

    def read(lines):
        for change in map(json.loads, lines):
            states[change["entity"]].append(change)

    def start():
        command = [python, "-I", script, tmp_path, str(broker.port)]
        process = stack.enter_context(
            subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=log)
        )
        stack.callback(process.kill)
        threading.Thread(target=read, args=[process.stdout], daemon=True).start()
        return states

    with ExitStack() as stack:
        log = stack.enter_context((tmp_path / "log").open("w"))
        yield start
    assert "homeassistant.components" not in (tmp_path / "log").read_text()


def test_home_assistant(broker, home_assistant, cli, portraits, tmp_path, eventually):
    def values(entity, key="state"):
        known = (it.get(key) for it in states[entity])
        return [it for it in known if it not in (None, "unknown", "unavailable")]

    film = write_visit(tmp_path / "visit.avi", portraits[1])
    options = [film, "--mqtt", broker.url, "--events-only", "--zone=Tür {{1}}=0,0,120,120"]
    # The device is announced before Home Assistant starts, and one of its zones then goes.
    cli("run", *options, "--zone=till=120,0,120,120")
    states = home_assistant()
    eventually(lambda: len(states) == 12)
    time.sleep(2)  # It subscribes to the entities' topics a moment after making them.
    cli("run", *options)
    eventually(lambda: values("event.hall_event", "event_type")[-1:] == ["leave"])
    assert values("event.hall_event", "event_type") == ["enter", "nod", "shake", "leave"]
    assert states["event.hall_event"][-1]["seconds"] == pytest.approx(7, abs=0.6)
    assert values("event.hall_tur_1_event", "event_type") == ["enter", "leave"]
    for prefix in ("hall", "hall_tur_1"):
        assert values(f"binary_sensor.{prefix}_occupancy") == ["off", "on", "off"]
        assert values(f"sensor.{prefix}_present") == ["0", "1", "0"]
        assert values(f"sensor.{prefix}_facing") == ["0", "1", "0"]
    eventually(lambda: states["sensor.hall_present"][-1]["state"] == "unavailable")
    assert states["sensor.hall_till_present"][-1]["state"] is None


def test_a_broker_that_drops_and_returns(broker, make_frame, make_faces, eventually, caplog):
    def reports(heard):
        sink.write(Result(make_frame(), make_faces()))
        return last(heard, "counts") and len(heard) == 8 and last(heard, "status") == b"online"

    before = broker.listen()
    with MqttSink(broker.url) as sink:
        eventually(lambda: reports(before))
        broker.stop()
        eventually(lambda: sink.write(Result(make_frame(), [])) or "trying again" in caplog.text)
        broker.start()
        after = broker.listen()
        eventually(lambda: reports(after))
    assert "is back" in caplog.text


def test_a_frozen_broker_costs_no_memory(broker, make_frame, make_faces, eventually):
    heard, faces = broker.listen(), make_faces(20)
    with MqttSink(broker.url) as sink:
        eventually(lambda: sink.write(Result(make_frame(), faces)) or last(heard, "faces"))
        broker.process.send_signal(signal.SIGSTOP)
        for index in range(5000):
            sink.write(Result(make_frame(index), faces))
        assert len(sink._client._out_packet) <= 21
        broker.process.send_signal(signal.SIGCONT)
        eventually(lambda: sink.write(Result(make_frame(), [])) or last(heard, "faces") == b"0")


def test_sigterm_ends_a_file_run_whose_broker_is_frozen(broker, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((16, 16), np.uint8))
    pictures = [tmp_path / "a.png"] * 5000
    with Running(*pictures, "--mqtt", broker.url, "-o", tmp_path / "a.csv") as run:
        wait_until(lambda: "READY=1" in run.notices)
        broker.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: not any(run.still_feeds_watchdog() for _ in range(10)))
        assert run.stop() == 143
    assert not (tmp_path / "a.csv").exists()


def test_the_will_speaks_for_a_killed_device(broker, eventually):
    heard = broker.listen()
    script = f"from {MqttSink.__module__} import MqttSink\nwith MqttSink({broker.url!r}): input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as device:
        eventually(lambda: last(heard, "status") == b"online")
        device.kill()
    eventually(lambda: last(heard, "status") == b"offline")


def test_the_late_will_of_an_earlier_run_is_put_right(broker, eventually):
    heard = broker.listen()
    with MqttSink(broker.url):
        eventually(lambda: last(heard, "status"))
        broker.publish("hall/status", "offline", retain=True)
        eventually(lambda: heard["hall/status"] == [b"online", b"offline", b"online"])


def test_tls_with_a_password_or_a_certificate(broker, keys, make_frame, eventually):
    heard = broker.listen()
    ways = {
        f"pi:se%2Fcret@127.0.0.1:{broker.tls_port}": {},
        f"pi@127.0.0.1:{broker.tls_port}": {"password": "se/cret"},
        f"127.0.0.1:{broker.mutual_port}": {
            "cert_file": keys / "device.crt",
            "key_file": keys / "device.key",
        },
    }
    for address, options in ways.items():
        url = f"mqtts://{address}/hall"
        with MqttSink(url, live=False, ca_file=keys / "broker.crt", **options) as sink:
            sink.write(Result(make_frame(), []))
    eventually(lambda: len(heard.get("hall/landmarks", [])) == 3)


@pytest.mark.parametrize(
    ("address", "authority", "message"),
    [
        ("pi:wrong@127.0.0.1", "broker.crt", "not authorized"),
        ("pi:se%2Fcret@127.0.0.1", None, "certificate is not trusted"),
        ("pi:se%2Fcret@localhost", "broker.crt", "Hostname mismatch"),
    ],
)
def test_a_refusal_names_its_cause(broker, keys, address, authority, message):
    url = f"mqtts://{address}:{broker.tls_port}"
    with pytest.raises(OutputError, match=message):
        MqttSink(url, live=False, ca_file=authority and keys / authority).__enter__()


def test_the_command_reports_a_picture(broker, cli, astronaut, tmp_path, eventually):
    heard = broker.listen()
    cv2.imwrite(str(tmp_path / "a.png"), astronaut)
    cli("run", tmp_path / "a.png", "--mqtt", broker.url)
    eventually(lambda: last(heard, "status") == b"offline")
    assert len(json.loads(last(heard, "landmarks"))["faces"]) == int(last(heard, "faces")) > 0
