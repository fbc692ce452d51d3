import grp
import json
import os
import pty
import socket
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from edge_shape.errors import ConfigError, OutputError
from edge_shape.runtime.result import Result
from edge_shape.sinks import unix_socket
from edge_shape.sinks.unix_socket import SocketSink, connect


@pytest.fixture
def path():
    # pytest's own folders can be too long for a socket's name.
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder) / "landmarks.sock"


def frames_in(reader):
    with reader, reader.makefile("rb") as lines:
        return [json.loads(line)["frame"] for line in lines]


def test_readers_get_lines_from_when_they_connect(path, make_frame):
    with SocketSink(path) as sink:
        sink.write(Result(make_frame(0), []))
        first, leaver = connect(path), connect(path)
        sink.write(Result(make_frame(1), []))
        leaver.close()
        second = connect(path)
        sink.write(Result(make_frame(2), []))
    assert (frames_in(first), frames_in(second)) == ([1, 2], [2])
    assert not path.exists()


@pytest.mark.parametrize("count", [1, 50])
def test_a_reader_that_stops_misses_frames_and_holds_up_nobody(path, make_frame, make_faces, count):
    faces, total = make_faces(count), 1000 // count
    with SocketSink(path) as sink:
        stopped, keen = connect(path), connect(path)
        with keen, keen.makefile("rb") as lines:
            for index in range(total):
                sink.write(Result(make_frame(index), faces))
                assert json.loads(lines.readline())["frame"] == index
    assert 0 < len(frames_in(stopped)) < total


def test_a_reader_that_resumes_gets_new_frames_whole(path, make_frame, make_faces):
    faces = make_faces(200)
    with ThreadPoolExecutor() as pool, SocketSink(path) as sink:
        reader = connect(path)
        for index in range(10):
            sink.write(Result(make_frame(index), faces))
        start = reader.recv(2**22)
        assert not start.endswith(b"\n")
        sink.write(Result(make_frame(10), []))
        rest = pool.submit(reader.makefile("rb").read)
    reader.close()
    assert [json.loads(line)["frame"] for line in (start + rest.result()).splitlines()][-1] == 10


def test_a_file_source_loses_nothing(path, make_frame, make_faces):
    faces = make_faces(3)
    with ThreadPoolExecutor() as pool, SocketSink(path, live=False) as sink:
        frames = pool.submit(frames_in, connect(path))
        for index in range(400):
            sink.write(Result(make_frame(index), faces))
    assert frames.result() == list(range(400))


def test_a_file_source_gives_up_on_a_dead_reader(path, make_frame, monkeypatch, caplog):
    monkeypatch.setattr(unix_socket, "_PATIENCE_SECONDS", 0.05)
    with SocketSink(path, live=False) as sink, connect(path):
        for index in range(3000):
            sink.write(Result(make_frame(index), []))
    assert caplog.text.count("stopped reading") == 1


def test_it_is_open_to_its_owner_or_one_group(path):
    with SocketSink(path):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
    group = grp.getgrall()[-1] if os.geteuid() == 0 else grp.getgrgid(os.getegid())
    with SocketSink(path, group=group.gr_name):
        assert (stat.S_IMODE(path.stat().st_mode), path.stat().st_gid) == (0o660, group.gr_gid)
    with pytest.raises(ConfigError, match="no group"):
        SocketSink(path, group="no-such-group").__enter__()


def test_only_a_stale_socket_is_replaced(path):
    with socket.socket(socket.AF_UNIX) as crashed:
        crashed.bind(str(path))
    with SocketSink(path):
        with pytest.raises(OutputError, match="in use"):
            SocketSink(path).__enter__()
        assert path.is_socket()
    path.write_text("mine")
    with pytest.raises(ConfigError, match="not a socket"):
        SocketSink(path).__enter__()
    assert path.read_text() == "mine"


def watch(path, output):
    command = [sys.executable, "-m", "edge_shape", "watch", path]
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    return subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, env=environment)


def test_watch_passes_lines_into_a_file(path, tmp_path, make_frame, make_faces, eventually):
    log = tmp_path / "log"
    with log.open("wb") as output, SocketSink(path) as sink:
        watcher = watch(path, output)
        eventually(lambda: sink.write(Result(make_frame(), make_faces())) or log.stat().st_size)
    assert b"has ended" in watcher.communicate(timeout=60)[1]
    assert watcher.returncode == 0
    assert all(json.loads(line)["faces"] for line in log.read_text().splitlines())


def test_watch_shows_a_table_on_a_terminal(path, make_frame, make_faces, eventually):
    screen, terminal = pty.openpty()
    shown = bytearray()

    def shows_faces():
        sink.write(Result(make_frame(live=True, source="[red]camera\x07"), make_faces(2)))
        os.write(terminal, b" ")
        shown.extend(os.read(screen, 2**16))
        return b"0.99" in shown

    with SocketSink(path) as sink:
        watcher = watch(path, terminal)
        eventually(shows_faces)
    watcher.communicate(timeout=60)
    assert b"2 faces" in shown
    assert b"[red]camera" in shown
    assert b"\x07" not in shown


def test_watch_says_when_nothing_is_running(path, cli):
    result = cli("watch", path, check=False)
    assert result.returncode == 1
    assert "systemctl status" in result.stderr
