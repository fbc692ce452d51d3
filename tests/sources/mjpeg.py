"""A network camera on loopback."""

import base64
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2

PASSWORD = "hunter2/@#"


class Mjpeg(BaseHTTPRequestHandler):
    def do_GET(self):
        login = base64.b64encode(f"me:{PASSWORD}".encode()).decode()
        if self.path != "/open" and self.headers["Authorization"] != f"Basic {login}":
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
        with suppress(ConnectionError):
            while self.server.state != "down":
                if self.server.state == "up":
                    self.wfile.write(head % len(self.server.jpeg) + self.server.jpeg + b"\r\n")
                time.sleep(self.server.interval)

    def log_message(self, *_):
        pass


@contextmanager
def serving(picture):
    """`state` is "up", "silent" or "down". Every path but /open needs the password."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Mjpeg) as server:
        server.jpeg, server.state = cv2.imencode(".jpg", picture)[1].tobytes(), "up"
        server.place, server.interval = f"127.0.0.1:{server.server_port}", 0.02
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.state = "down"
            server.shutdown()
