import base64
import json
import socket
import stat
import time
from dataclasses import replace
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest

from edge_shape.errors import ConfigError, OutputError
from edge_shape.runtime.result import Result
from edge_shape.sinks import preview
from edge_shape.sinks.preview import PreviewSink

TOKEN = "a-token-for-the-tests"


@pytest.fixture
def sink(info):
    with PreviewSink(info, port=0, token=TOKEN) as sink:
        yield sink


def get(sink, path):
    connection = HTTPConnection(urlsplit(sink.url).netloc, timeout=60)
    connection.request("GET", path)
    reply = connection.getresponse()
    result = reply.status, reply.read()
    connection.close()
    return result


@pytest.mark.parametrize("path", ["/", "/frame", "/other"])
@pytest.mark.parametrize("query", ["", "?token=", f"?token={TOKEN[:-1]}", "?token=%C3%A9"])
def test_nothing_is_served_without_the_token(sink, make_frame, path, query, capfd):
    sink.write(Result(make_frame(), []))
    assert get(sink, path + query) == (403, b"Open the whole URL, with its token.\n")
    assert capfd.readouterr().err == ""


def test_the_default_is_loopback_and_a_new_token(info):
    with PreviewSink(info, port=0) as one, PreviewSink(info, port=0) as other:
        assert one.address.startswith("http://127.0.0.1:")
        assert urlsplit(one.url).query != urlsplit(other.url).query
        assert "token" not in one.address
        assert b"<canvas" in get(one, f"/?{urlsplit(one.url).query}")[1]


def test_a_viewer_gets_the_newest_frame(sink, make_frame, make_faces):
    for index in range(5):
        frame = replace(make_frame(index, live=True), seconds=time.monotonic() - 2)
        sink.write(Result(frame, make_faces()))
    result = json.loads(get(sink, f"/frame?token={TOKEN}")[1])
    assert result["record"]["frame"] == 4
    assert 2 <= result["state"]["latency"] < 60
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(result["jpeg"]), np.uint8), 0)
    assert cv2.absdiff(picture, frame.image).mean() < 2


def test_a_viewer_is_told_why_the_camera_is_away(sink, make_frame, monkeypatch):
    monkeypatch.setattr(preview, "_WAIT_SECONDS", 0)
    sink.write(Result(make_frame(), []))
    sink.source_away("the camera is busy")
    assert json.loads(get(sink, f"/frame?token={TOKEN}")[1]) == {"away": "the camera is busy"}


def test_nothing_is_encoded_while_nobody_watches(sink, make_frame, make_faces, monkeypatch):
    calls = []
    monkeypatch.setattr(cv2, "imencode", lambda *arguments: calls.append(arguments))
    monkeypatch.setattr(preview, "json_line", lambda *arguments: calls.append(arguments))
    for index in range(100):
        sink.write(Result(make_frame(index), make_faces()))
    assert not calls


def test_a_viewer_that_stops_reading_holds_up_nobody(sink, make_frame):
    noise = np.random.default_rng(0).integers(0, 255, (1080, 1920), np.uint8)
    sink.write(Result(make_frame(image=noise), []))
    with socket.create_connection(("127.0.0.1", urlsplit(sink.url).port)) as stopped:
        stopped.sendall(f"GET /frame?token={TOKEN} HTTP/1.1\r\n\r\n".encode() * 10)
        stopped.recv(1)
        sink.write(Result(make_frame(1), []))
        assert json.loads(get(sink, f"/frame?token={TOKEN}")[1])["record"]["frame"] == 1


def test_the_url_file_is_private_and_the_port_is_given_back(info, tmp_path):
    with PreviewSink(info, port=0, url_file=tmp_path / "url") as sink:
        port = urlsplit(sink.url).port
        assert (tmp_path / "url").read_text() == f"{sink.url}\n"
        assert stat.S_IMODE((tmp_path / "url").stat().st_mode) == 0o600
        with pytest.raises(OutputError, match="in use"):
            PreviewSink(info, port=port).__enter__()
    assert not (tmp_path / "url").exists()
    with PreviewSink(info, port=port) as again:
        assert again.address == sink.address


@pytest.mark.parametrize("token", ["", "1234"])
def test_a_short_token_is_refused(info, token):
    with pytest.raises(ConfigError, match="16 characters"):
        PreviewSink(info, token=token)


def test_a_paced_file_plays_at_its_true_speed(info, make_frame, monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(preview, "time", clock)
    with PreviewSink(info, port=0, paced=True) as sink:
        for index in range(91):
            sink.write(Result(make_frame(index), []))
    assert clock.now == pytest.approx(preview._STILL_SECONDS + 3)
