"""`edge-shape run` on files."""

import json
import os
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version

import cv2
import numpy as np
import onnx
import pytest

from edge_shape import Tracker
from edge_shape.runtime.model_info import METADATA_KEY
from edge_shape.runtime.weights import Weights
from edge_shape.sources.video import Video
from tests.running import Running, wait_until


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def points(record):
    return np.array([face["points"] for face in record["faces"]])


@pytest.fixture(scope="module")
def scene(astronaut):
    """One face, 21 px between the eyes."""
    return cv2.resize(astronaut[:320, 32:480], (224, 160), interpolation=cv2.INTER_AREA)


@pytest.fixture
def picture(scene, tmp_path):
    cv2.imwrite(str(tmp_path / "scene.png"), scene)
    return tmp_path / "scene.png"


@pytest.fixture(scope="module")
def video(scene, tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "clip.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 20, scene.shape[1::-1])
    for index in range(100):
        writer.write(np.roll(scene, round(5 * np.sin(index / 5)), axis=1))
    writer.release()
    return path


def test_a_picture_gives_what_the_api_does(cli, picture, scene, landmarker):
    result = cli("run", picture)
    (record,), (face,) = records(result), landmarker.predict(scene)
    assert (record["source"], record["width"], record["height"]) == (str(picture), 224, 160)
    np.testing.assert_allclose(points(record)[0], face.points, atol=0.01)
    assert result.stderr == ""


@pytest.mark.parametrize("options", [["--threads", 1], ["--threads", 3, "--no-smooth"]])
def test_a_video_gives_what_the_tracker_does(cli, video, landmarker, options):
    found = records(cli("run", video, *options))
    assert [(it["frame"], it["time"]) for it in found] == [(it, it / 20) for it in range(100)]
    tracker = Tracker(landmarker, smooth="--no-smooth" not in options)
    with Video(video) as frames:
        for record, frame in zip(found, frames, strict=True):
            (face,) = tracker.update(frame.image, record["time"])
            np.testing.assert_allclose(points(record)[0], face.points, atol=0.02)


def test_bad_files_in_a_folder_are_named_and_the_rest_are_done(cli, picture, video, tmp_path):
    whole = picture.read_bytes()
    names = [f"{index:02} Zoë.PNG" for index in range(12)]
    for name in names:
        (tmp_path / name).write_bytes(whole)
    (tmp_path / "03 cut.png").write_bytes(whole[:-500])
    (tmp_path / "07 cut.avi").write_bytes(video.read_bytes()[:30000])
    result = cli(
        "run", tmp_path, "--threads", 4, "-o", "-", "-o", tmp_path / "a.jsonl", check=False
    )
    assert result.returncode == 1
    sources = [it["source"] for it in records(result) if it["frame"] == 0]
    assert sources == [str(tmp_path / it) for it in sorted([*names, "07 cut.avi", "scene.png"])]
    assert (tmp_path / "a.jsonl").read_text() == result.stdout
    first, second, summary = result.stderr.splitlines()
    assert "03 cut.png: the picture is truncated" in first
    assert "07 cut.avi: the video is truncated" in second
    assert "2 of 15 files" in summary


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_need_not_be_utf8(cli, picture, video, tmp_path):
    picture.rename(tmp_path / os.fsdecode(b"caf\xe9.png"))
    (tmp_path / os.fsdecode(b"caf\xe9.avi")).symlink_to(video)
    assert len(records(cli("run", tmp_path, "--fps", 2))) == 11


def test_a_name_cannot_send_the_terminal_commands(cli, tmp_path):
    (tmp_path / "a\x1b[2J.png").write_text("no picture")
    assert "a [2J.png: not a JPEG" in cli("run", tmp_path, check=False).stderr


def test_turning_and_a_region_keep_the_whole_frames_coordinates(cli, scene, landmarker, tmp_path):
    pair = np.hstack([scene, scene])
    cv2.imwrite(str(tmp_path / "a.png"), np.rot90(pair[:, ::-1]))
    options = "--rotate", 90, "--flip", "horizontal", "--region", "224,-5,999,999"
    (record,) = records(cli("run", tmp_path / "a.png", *options))
    assert (record["width"], record["height"]) == (448, 160)
    (face,) = landmarker.predict(scene)
    np.testing.assert_allclose(points(record), [np.add(face.points, (224, 0))], atol=0.01)


def test_given_boxes_are_fitted_in_order(cli, picture, scene, landmarker, tmp_path):
    boxes = [(-5, 10, 30, 30), (72, 40, 48, 48)]
    expected = [face.points for face in landmarker.predict(scene, boxes)]
    (record,) = records(cli("run", "--box", "-5,10,30,30", picture, "--box", "72,40,48,48"))
    np.testing.assert_allclose(points(record), expected, atol=0.01)

    (tmp_path / "unlisted.png").write_bytes(picture.read_bytes())
    table = "Boxes\nFile;X;Y;Width;Height\nscene.png;-5;10;30;30,0\n\nscene.png;72;40;48;48\n"
    (tmp_path / "boxes.csv").write_text(table)
    listed, unlisted = records(cli("run", tmp_path, "--boxes", tmp_path / "boxes.csv"))
    np.testing.assert_allclose(points(listed), expected, atol=0.01)
    assert unlisted["faces"] == []


def test_a_model_that_needs_boxes_is_refused_once_at_the_start(cli, picture, tmp_path):
    model = onnx.load(Weights.named().landmarks)
    (info,) = (json.loads(it.value) for it in model.metadata_props if it.key == METADATA_KEY)
    info |= {"kind": "object", "needs_boxes": True}
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(info)})
    onnx.save(model, tmp_path / "small.onnx")
    config = tmp_path / "config.toml"
    config.write_text('source = ["scene.png", "scene.png"]\nmodel = "small.onnx"')
    result = cli("run", "--config", config, check=False)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 78
    assert "small.onnx needs a box" in line
    assert "needs a box" in cli("doctor", "--self-test", "--config", config, check=False).stdout
    assert len(records(cli("run", "--config", config, "--box", "72,40,48,48"))) == 2


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("absent.jpg", 1, "absent.jpg: no such file"),
        ("scene.png --box 500,0,9,9", 1, "scene.png: the box"),
        ("scene.png --region 500,0,9,9", 1, "off the 224x160 picture"),
        ("scene.png -o ./scene.png", 1, "also an input"),
        (". -o scene.png", 1, "also an input"),
        ("scene.png --box nan,0,9,9", 78, "--box must be"),
        ("scene.png --model scene.png", 78, "not an ONNX model"),
        ("scene.png --model ~absent.onnx", 78, "~absent.onnx"),
        ("scene.png -o kept.csv", 78, "given twice"),
        ("--config absent.toml", 78, "absent.toml"),
        ("", 78, "name a picture"),
        ("--sorce=rtsp://me:hunter2@127.0.0.1/a", 2, "--sorce=rtsp://127.0.0.1/a"),
    ],
)
def test_a_fault_is_one_line_and_loses_nothing(cli, picture, tmp_path, arguments, code, message):
    (tmp_path / "kept.csv").write_text("kept")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = cli("run", *arguments.split(), "-o", "kept.csv", cwd=tmp_path, check=False)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (code, "")
    assert message in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_full_disk_keeps_the_file_that_was_there(cli, video, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    (tmp_path / "a.jsonl").write_text("kept")
    result = cli("run", video, "-o", tmp_path / "a.jsonl", preexec_fn=limit_files, check=False)
    assert result.returncode == 1
    assert result.stderr.startswith(f"edge-shape: cannot write {tmp_path / 'a.jsonl'}")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_outputs_may_have_awkward_names(cli, picture, tmp_path):
    names = "~draft.csv", "loop.csv", f"{'顔' * 83}.png"
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    cli("run", picture, *(f"--output={name}" for name in names), cwd=tmp_path)
    assert all((tmp_path / name).stat().st_size for name in names)


def test_a_private_output_stays_private(cli, picture, tmp_path):
    (tmp_path / "a.csv").touch(0o600)
    cli("run", picture, "-o", tmp_path / "a.csv")
    status = (tmp_path / "a.csv").stat()
    assert (status.st_mode & 0o777, status.st_size > 0) == (0o600, True)


@pytest.mark.parametrize(
    ("option", "unwanted"), [("--threads=1", "typer"), ("--help", "numpy"), ("-oa.png", "av")]
)
def test_start_up_imports_only_what_it_needs(picture, option, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "edge_shape", "run", picture, option]
    environment = os.environ | {"EDGE_SHAPE_DEBUG": "1"}
    log = subprocess.run(
        command, capture_output=True, text=True, env=environment, cwd=picture.parent, check=True
    ).stderr
    imported = {line.split()[-1] for line in log.splitlines()}
    assert "argparse" in imported
    assert not imported & {unwanted, "pydantic", "rich", "paho", "onnx", "sklearn", "http"}


def test_progress_shows_on_a_terminal(video, tmp_path):
    screen, terminal = os.openpty()
    program = "from edge_shape.cli import main, progress; progress._PATIENCE_SECONDS = 0; main()"
    command = [sys.executable, "-c", program, "run", video, "-o", tmp_path / "a.csv"]
    process = subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    # Linux reports the end of a terminal's output as an error.
    with suppress(OSError), open(screen, "rb", buffering=0) as file:  # noqa: PTH123
        while chunk := file.read(4096):
            shown += chunk
    assert process.wait() == 0
    assert b"clip.avi" in shown
    assert b"/100" in shown
    assert b"100 faces in 100 frames, written to" in shown


@pytest.mark.skipif(sys.platform != "linux", reason="it uses an abstract socket")
class TestStopping:
    """The lines of three videos overfill a pipe, so the run cannot end before it is stopped."""

    def test_a_closed_pipe_is_a_quiet_exit(self, video):
        with Running(video, video, video, reads=False) as run:
            run.process.stdout.readline()
            run.process.stdout.close()
            assert (run.finish(), run.log) == (0, "")

    @pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
    def test_a_signal_keeps_the_files_that_were_there(self, video, tmp_path, number):
        outputs = [tmp_path / name for name in ("a.csv", "a.mp4")]
        for path in outputs:
            path.write_text("kept")
        options = [f"--output={it}" for it in ("-", *outputs, f"{tmp_path}/frames/")]
        prelude = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)"
        with Running(video, video, video, *options, prelude=prelude, reads=False) as run:
            wait_until(lambda: "READY=1" in run.notices)
            wait_until(lambda: not run.still_feeds_watchdog())
            assert (run.stop(number), run.log) == (128 + number, "")
        assert 0 < len(run.records) < 300
        assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["kept", "kept"]


def test_the_overview_lists_it_among_the_commands(cli):
    listed = [line.split()[0] for line in cli("--help").stdout.splitlines() if line[:2] == "  "]
    assert listed[0] == "run"
    assert {"train", "views", "doctor"} < set(listed)


@pytest.mark.parametrize(("word", "hint"), [("trian", "'train'"), ("rtsp://me:hunter2@a", "`run`")])
def test_an_unknown_command_is_one_line(cli, word, hint):
    result = cli(word, check=False)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, hint in line, "hunter2" in line) == (2, True, False)


def test_the_version_is_the_packages(cli):
    assert cli("--version").stdout == f"edge-shape {version('edge-shape')}\n"
