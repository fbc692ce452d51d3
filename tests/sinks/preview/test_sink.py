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
from edge_shape.runtime.picture import Yuv420
from edge_shape.runtime.result import Event, Result
from edge_shape.service.outputs import choose_outputs
from edge_shape.service.settings import Settings
from edge_shape.sinks.preview import PreviewSink
from edge_shape.sinks.preview import sink as preview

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


def ask(sink, after=""):
    return json.loads(get(sink, f"/frame?token={TOKEN}&after={after}")[1])


@pytest.mark.parametrize("path", ["/", "/frame", "/other", "/index.html", "/../sink.py"])
@pytest.mark.parametrize("query", ["", "?token=", f"?token={TOKEN[:-1]}", "?token=%C3%A9"])
def test_nothing_is_served_without_the_token(sink, make_frame, path, query, capfd):
    sink.write(Result(make_frame(), []))
    status, body = get(sink, path + query)
    assert status == 403
    assert (b"lacks its token" if query in ("", "?token=") else b"link is old") in body
    assert TOKEN.encode() not in body
    assert capfd.readouterr().err == ""


def test_an_old_link_says_where_the_new_one_is(info, tmp_path):
    for options, place in [
        ({}, b"in the terminal"),
        ({"token": TOKEN}, b"your <code>preview_token"),
        ({"url_file": tmp_path / "<url>"}, f"sudo cat {tmp_path}/&lt;url&gt;".encode()),
    ]:
        with PreviewSink(info, port=0, **options) as sink:
            assert place in get(sink, "/?token=old")[1]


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
    result = ask(sink)
    assert result["record"]["frame"] == 4
    assert 2 <= result["state"]["latency"] < 60
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(result["jpeg"]), np.uint8), 0)
    assert cv2.absdiff(picture, frame.image).mean() < 2


def test_a_viewer_is_told_why_the_camera_is_away(sink, make_frame, monkeypatch):
    monkeypatch.setattr(preview, "_WAIT_SECONDS", 0)
    sink.write(Result(make_frame(), []))
    sink.source_away("the camera is busy")
    assert "the camera is busy" in ask(sink)["state"]["status"]["detail"]


def test_a_frame_is_sent_once(sink, make_frame, monkeypatch):
    monkeypatch.setattr(preview, "_WAIT_SECONDS", 0)
    sink.write(Result(make_frame(), []))
    assert "jpeg" not in ask(sink, ask(sink)["state"]["serial"])


def test_planes_are_shown_in_colour(sink, make_frame):
    planes = Yuv420(
        *(np.full((n, n), level, np.uint8) for n, level in [(32, 90), (16, 90), (16, 200)])
    )
    sink.write(Result(make_frame(image=planes), []))
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(ask(sink)["jpeg"]), np.uint8), 1)
    assert cv2.absdiff(picture, planes[:, :]).max() < 4


def test_a_late_viewer_gets_the_latest_events(sink, make_frame, make_faces):
    for index in range(100):
        sink.write(Result(make_frame(index), make_faces(), [Event("nod", index)]))
    sink.write(Result(make_frame(99), [], [Event("leave", 1, None, 3, 2)], is_closing=True))
    reply = ask(sink)
    events = [(event["type"], event["id"]) for event in reply["state"]["events"]]
    assert events == [("leave", 1), *(("nod", index) for index in range(99, 80, -1))]
    assert len(reply["record"]["faces"]) == 1


def test_nothing_is_encoded_or_searched_while_nobody_watches(info, make_frame, monkeypatch):
    calls = []
    monkeypatch.setattr(cv2, "imencode", lambda *arguments: calls.append(arguments))
    monkeypatch.setattr(preview, "json_line", calls.append)
    with PreviewSink(info, port=0, landmarker=SimpleNamespace(predict=calls.append)) as sink:
        for index in range(100):
            sink.write(Result(make_frame(index), []))
    assert not calls


def test_a_viewer_that_stops_reading_holds_up_nobody(sink, make_frame):
    noise = np.random.default_rng(0).integers(0, 255, (1080, 1920), np.uint8)
    sink.write(Result(make_frame(image=noise), []))
    with socket.create_connection(("127.0.0.1", urlsplit(sink.url).port)) as stopped:
        stopped.sendall(f"GET /frame?token={TOKEN} HTTP/1.1\r\n\r\n".encode() * 10)
        stopped.recv(1)
        sink.write(Result(make_frame(1), []))
        assert ask(sink)["record"]["frame"] == 1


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


@pytest.mark.parametrize(
    ("options", "is_paced"),
    [({}, True), ({"output": ("-",)}, False), ({"source": (), "camera": True}, False)],
)
def test_only_a_file_with_no_other_output_is_paced_and_stays_up(landmarker, options, is_paced):
    settings = Settings(**{"source": ("clip.mp4",), "preview": True} | options)
    assert choose_outputs(settings, landmarker, []).lingers == is_paced
