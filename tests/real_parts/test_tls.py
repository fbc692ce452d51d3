"""A stream's password goes only over a connection whose own certificate is trusted."""

import itertools
import ssl
import threading
from contextlib import closing, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import cv2
import numpy as np
import pytest

from edge_shape.errors import ConfigError, SourceUnavailableError
from edge_shape.sources import stream
from edge_shape.sources.stream import Stream

pytestmark = pytest.mark.real_parts

JPEG = cv2.imencode(".jpg", np.zeros((48, 64, 3), np.uint8))[1].tobytes()
ANSWERS = {
    b"/a.jpg": b"200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(JPEG), JPEG),
    b"/moved": b"302 Found\r\nLocation: /a.jpg\r\n\r\n",
    b"/list": b"200 OK\r\nContent-Type: application/vnd.apple.mpegurl\r\n\r\n"
    b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n",
}


class Handler(BaseRequestHandler):
    """Each connection gets the server's next certificate."""

    def handle(self):
        name, context = next(self.server.certificates), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*(self.server.keys / f"{name}.{it}" for it in ("crt", "key")))
        with suppress(OSError), context.wrap_socket(self.request, server_side=True) as connection:
            if request := connection.recv(9999):
                self.server.asked_under.append(name)
                answer = ANSWERS.get(request.split()[1], b"404 Not Found\r\n\r\n")
                connection.sendall(b"HTTP/1.0 " + answer)
                connection.unwrap()


@pytest.fixture
def server(keys, monkeypatch):
    """Only the certificate named `device` is trusted."""
    monkeypatch.setenv("SSL_CERT_FILE", str(keys / "device.crt"))
    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.keys, server.asked_under = keys, []
        server.place = f"me:hunter2@127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def first_frame(url):
    with closing(Stream(url, 5)) as source:
        source.open()
        return source.read(5).image


def test_a_trusted_server_is_read_over_one_connection(server):
    server.certificates = iter(["device"])
    assert first_frame(f"https://{server.place}/a.jpg").shape == (48, 64, 3)


@pytest.mark.parametrize("scheme", ["https", "rtsps"])
def test_an_untrusted_one_hears_nothing(server, scheme):
    server.certificates = itertools.repeat("broker")
    can_check = scheme == "https" or stream._ALWAYS_VERIFIES
    with pytest.raises(
        SourceUnavailableError if can_check else ConfigError,
        match="is not trusted" if can_check else "pip install -U av",
    ):
        first_frame(f"{scheme}://{server.place}/a.jpg")
    assert server.asked_under == []


@pytest.mark.skipif(not stream._ALWAYS_VERIFIES, reason="this FFmpeg is refused rtsps://")
def test_a_trusted_rtsps_server_is_spoken_to(server):
    server.certificates = itertools.repeat("device")
    with pytest.raises(SourceUnavailableError):
        first_frame(f"rtsps://{server.place}/a")
    assert server.asked_under


@pytest.mark.parametrize("path", ["moved", "list"])
def test_a_good_certificate_does_not_vouch_for_the_next_connection(server, path):
    server.certificates = itertools.chain(["device"], itertools.repeat("broker"))
    with pytest.raises(SourceUnavailableError):
        first_frame(f"https://{server.place}/{path}")
    assert server.asked_under == ["device"]
