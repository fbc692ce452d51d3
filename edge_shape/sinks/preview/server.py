"""A small web server. Without its token it gives only the page's own style and scripts."""

import hmac
import html
import logging
import re
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any, Self
from urllib.parse import parse_qsl

log = logging.getLogger(__name__)

Reply = tuple[str, bytes]
"""A content type and a body."""
Routes = Mapping[str, Callable[[dict[str, str]], Reply]]

MOST_CONNECTIONS = 32
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; connect-src 'self'; img-src data:; "
    "script-src 'self'; style-src 'self'; frame-ancestors 'none'",
}
_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
# A browser fetches these without the link's query, and they say nothing of the run.
_PUBLIC = {f"/{path.name}" for path in _PAGE.iterdir() if path.suffix in (".css", ".js")}


def page_file(name: str) -> Reply:
    path = _PAGE / name
    return f"{_TYPES[path.suffix]}; charset=utf-8", path.read_bytes()


def _markup(text: str) -> bytes:
    """Text as HTML, with what stands between backticks as code."""
    return re.sub("`(.*?)`", r"<code>\1</code>", html.escape(text)).encode(errors="replace")


class TokenServer(ThreadingTCPServer):
    """Serves from a thread of its own while it is entered.

    `link_hint` tells whoever lacks the token where its owner can find it.
    """

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = MOST_CONNECTIONS

    def __init__(self, host: str, port: int, token: str, routes: Routes, link_hint: str) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)
        self.port: int = self.socket.getsockname()[1]
        self.token, self.routes, self.link_hint = token, routes, link_hint
        self._places = threading.BoundedSemaphore(MOST_CONNECTIONS)
        self.is_closing = False

    def __enter__(self) -> Self:
        threading.Thread(target=self._serve, name="preview", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.is_closing = True
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.server_close()

    def _serve(self) -> None:
        # Unlike `serve_forever`, this does not wake twice a second or take as long to stop.
        with suppress(OSError, ValueError):
            while not self.is_closing:
                self.handle_request()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._places.acquire(blocking=False)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self._places.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("a viewer's request failed", exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    server: TokenServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 5

    def do_GET(self) -> None:
        path, _, fields = self.path.partition("?")
        query = dict(parse_qsl(fields))
        token = query.get("token", "")
        if self.server.is_closing:
            # A connection that was kept alive outlasts the listening socket.
            self.close_connection = True
        elif path in _PUBLIC:
            self._send(HTTPStatus.OK, *page_file(path[1:]))
        elif not hmac.compare_digest(token.encode(), self.server.token.encode()):
            title = "This link is old, or mistyped" if token else "This link lacks its token"
            self._refuse(HTTPStatus.FORBIDDEN, title, self.server.link_hint)
        elif path not in self.server.routes:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page", self.server.link_hint)
        else:
            self._send(HTTPStatus.OK, *self.server.routes[path](query), keep_alive=True)

    def _refuse(self, status: HTTPStatus, title: str, detail: str) -> None:
        content_type, page = page_file("refusal.html")
        page = page.replace(b"{title}", _markup(title)).replace(b"{detail}", _markup(detail))
        self._send(status, content_type, page)

    def _send(
        self, status: HTTPStatus, content_type: str, body: bytes, *, keep_alive: bool = False
    ) -> None:
        self.send_response(status)
        headers = {**_HEADERS, "Content-Type": content_type, "Content-Length": str(len(body))}
        if not keep_alive:
            # A browser opens six connections to load a page, and would leave them idle.
            headers["Connection"] = "close"
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def version_string(self) -> str:
        return "edge-shape"

    def log_message(self, format: str, *args: Any) -> None:
        """Nothing is logged, since a request holds the token."""
