"""What needs no broker. tests/real_parts/sinks/test_mosquitto.py has the rest."""

import json
import re
import socket
import ssl
from urllib.parse import quote

import pytest

from edge_shape.errors import ConfigError, OutputError
from edge_shape.runtime.result import Result
from edge_shape.sinks.broker import Broker
from edge_shape.sinks.home_assistant import discovery_messages
from edge_shape.sinks.mqtt import MqttSink


@pytest.fixture
def closed_url():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"mqtt://me:secret@127.0.0.1:{holder.getsockname()[1]}"


def test_the_url_is_read():
    broker = Broker.from_url("mqtts://me:se%2Fcret@Hub.example/home/hall/")
    assert broker == Broker("hub.example", 8883, True, "home/hall", "me", "se/cret")
    assert "cret" not in f"{broker} {broker!r}"
    assert Broker.from_url("hub/hall") == Broker("hub", 1883, False, "hall", None, None)


def test_boards_with_one_host_name_get_topics_of_their_own(tmp_path, monkeypatch):
    def topic_of(serial):
        (tmp_path / "serial").write_text(serial)
        return Broker.from_url("hub").topic

    monkeypatch.setattr("edge_shape.sinks.broker._IDENTITIES", [tmp_path, tmp_path / "serial"])
    assert topic_of("10000000a3b2c1d0") == topic_of("10000000a3b2c1d0") != topic_of("100000005e")
    assert topic_of("100000005e").startswith(f"edge-shape/{socket.gethostname()}-")


@pytest.mark.parametrize(
    "url",
    ["http://me:secret@hub", "mqtt://", "me:secret@hub:x", "me:12/secret@hub", "me:1#secret@a..b"],
)
def test_a_bad_url_is_refused_and_not_repeated(url):
    with pytest.raises(ConfigError) as caught:
        Broker.from_url(url)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("topic", ["a/#", "a/+/b", "$SYS", "a\nb"])
def test_a_topic_stays_text(topic):
    with pytest.raises(ConfigError, match="topic"):
        Broker.from_url(f"hub/{quote(topic)}")


def test_discovery_ids_are_legal_and_distinct():
    zones = ["tür", "tor", "t/r", "t#r", "{{ 1 }}"]
    found = discovery_messages("küche/1", zones) | discovery_messages("köche/1", zones)
    configs = [json.loads(message) for message in found.values()]
    assert all(re.fullmatch(r"homeassistant(/\w+){3}/config", topic, re.A) for topic in found)
    assert len({config["unique_id"] for config in configs}) == 2 * 4 * (1 + len(zones))
    assert not any(re.search("[#+{]", config["state_topic"]) for config in configs)


@pytest.mark.parametrize(
    ("url", "options", "message"),
    [
        ("mqtt://hub", {"ca_file": __file__}, "mqtts://"),
        ("mqtts://hub", {"ca_file": __file__}, "PEM"),
        ("mqtts://hub", {"ca_file": "absent.crt"}, "No such file"),
        ("mqtts://hub", {"key_file": __file__}, "needs its certificate"),
        ("mqtt://hub", {"password": "secret"}, "user name"),
    ],
)
def test_settings_that_cannot_work_are_refused(url, options, message):
    with pytest.raises(ConfigError, match=message):
        MqttSink(url, **options)


def test_a_home_made_authority_is_not_held_to_python_3_13s_strict_rules(monkeypatch):
    context = ssl.create_default_context()
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    monkeypatch.setattr(ssl, "create_default_context", lambda **_: context)
    MqttSink("mqtts://127.0.0.1")
    assert not context.verify_flags & ssl.VERIFY_X509_STRICT
    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)


def test_the_sensor_of_release_0_1_keeps_its_identity():
    topic = "homeassistant/sensor/edge_shape_home_hall_efabd5/faces/config"
    config = json.loads(discovery_messages("home/hall", [])[topic])
    assert config["unique_id"] == "edge_shape_home_hall_efabd5_faces"


def test_a_live_run_goes_on_without_its_broker(closed_url, make_frame, eventually, caplog):
    with MqttSink(closed_url) as sink:
        eventually(
            lambda: sink.write(Result(make_frame(), [])) or "connection refused" in caplog.text
        )
    assert "secret" not in caplog.text


def test_a_file_run_needs_its_broker(closed_url):
    with pytest.raises(OutputError, match="connection refused"):
        MqttSink(closed_url, live=False).__enter__()
