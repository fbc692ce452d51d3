"""The MQTT output against a real broker on loopback."""

import getpass
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

import cv2
import numpy as np
import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edge_shape.errors import OutputError
from edge_shape.runtime.result import Result
from edge_shape.sinks.mqtt import MqttSink
from tests.running import Running, wait_until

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


def test_home_assistant_finds_the_count_later(broker, make_frame, make_faces, eventually):
    early = broker.listen()
    with MqttSink(broker.url) as sink:
        eventually(lambda: sink.write(Result(make_frame(), make_faces(2))) or last(early, "faces"))
        late = broker.listen()
        eventually(lambda: len(late.keys() - {"hall/landmarks"}) == 3)
        (sensor,) = (json.loads(late[topic][0]) for topic in late if "homeassistant" in topic)
        assert late[sensor["state_topic"]] == [b"2"]
        assert late[sensor["availability_topic"]] == [b"online"]
        sink.source_away("unplugged")
        eventually(lambda: last(late, "status") == b"offline")
        sink.write(Result(make_frame(), []))
        eventually(lambda: (last(late, "status"), last(late, "faces")) == (b"online", b"0"))


def test_a_broker_that_drops_and_returns(broker, make_frame, make_faces, eventually, caplog):
    def reports(heard):
        sink.write(Result(make_frame(), make_faces()))
        return len(heard) == 4 and last(heard, "status") == b"online"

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
        assert run.stop() == 0
    assert (tmp_path / "a.csv").exists()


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
