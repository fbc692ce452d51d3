import threading
from contextlib import closing, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import cv2
import pytest

from edge_shape.errors import SourceUnavailableError
from edge_shape.sources import stream
from edge_shape.sources.stream import Stream
from edge_shape.sources.urls import with_login
from tests.sources.mjpeg import PASSWORD, serving
from tests.sources.test_video import CARD, NUMBERED, write, write_gif


@pytest.fixture
def server():
    with serving(CARD) as server:
        yield server


@pytest.fixture
def site(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def frames_until(source, ending, match=None, most=1000):
    frames = []
    with closing(source), pytest.raises(ending, match=match):  # noqa: PT012
        source.open()
        while len(frames) < most:
            frames.append(source.read(1).image)
    return frames


@pytest.mark.parametrize("name", ["video", "video.jpg"])
def test_a_camera_is_live_whatever_its_name_and_may_change_size(server, name):
    with closing(Stream(with_login(f"http://{server.place}/{name}", "me", PASSWORD), 20)) as source:
        source.open()
        assert cv2.absdiff(source.read(1).image[:, :], CARD).mean() < 4
        server.jpeg = cv2.imencode(".jpg", cv2.resize(CARD, (80, 80)))[1].tobytes()
        assert (80, 80, 3) in (source.read(1).image.shape for _ in range(1000))
        server.state = "down"
        with pytest.raises(SourceUnavailableError, match="stopped sending"):
            any(not source.read(1) for _ in range(1000))


def test_only_a_refused_login_is_blamed_on_the_password(server, site, monkeypatch):
    frames_until(Stream(f"http://me:x@{server.place}/a", 20), SourceUnavailableError, "password")
    frames_until(Stream(f"{site}/absent", 20), SourceUnavailableError, "check the path$")
    monkeypatch.setattr(stream, "_CONNECT_SECONDS", 0.2)
    server.state = "silent"
    frames_until(Stream(f"http://{server.place}/open", 0.1), SourceUnavailableError, "stalled|stop")


def test_a_slow_stream_is_waited_for_once_it_is_known(server):
    server.interval = 0.3
    source, longest = Stream(f"http://{server.place}/open", 0.2), 0
    for _ in range(3):
        with closing(source), suppress(SourceUnavailableError):
            source.open()
            for count in range(5):
                source.read(1)
                longest = max(longest, count + 1)
            break
    assert longest == 5


@pytest.mark.parametrize(
    ("name", "count"),
    [("a.avi", 10), ("a.ts", 10), ("a.gif", 10), ("a.jpg", 1), ("a.PNG?v=2", 1), ("latest", 1)],
)
def test_a_file_on_a_web_server_plays_once(site, tmp_path, name, count):
    write_gif(tmp_path / "a.gif", [20] * 10)
    for suffix in (".avi", ".ts"):
        write(tmp_path / f"a{suffix}", NUMBERED[:10], rate=50)
    for picture in ("a.jpg", "a.PNG"):
        cv2.imwrite(str(tmp_path / picture), CARD)
    (tmp_path / "latest").symlink_to("a.jpg")
    assert len(frames_until(Stream(f"{site}/{name}", 20), EOFError)) == count
