import json
import re
from pathlib import Path

import pytest

from edge_shape.errors import ConfigError
from edge_shape.runtime.tracking.settings import TrackerSettings
from edge_shape.service.settings import TABLE, Settings, load_settings


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **options):
        (tmp_path / "config.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "config.toml", options)

    return load


@pytest.mark.parametrize(
    ("name", "in_config", "as_option", "value"),
    [
        ("size", "640", "640", (640, None)),
        ("size", "[1280, 720]", "1280X720", (1280, 720)),
        ("fps", "12.5", "12.5", 12.5),
        ("rotate", "90", "90", 90),
        ("flip", '"Both"', "both", "both"),
        ("region", "[1, 2, 30, 40]", "1, 2, 30, 40", (1, 2, 30, 40)),
        ("box", "[1, 2, 3, 4]", ["1,2,3,4"], ((1, 2, 3, 4),)),
        ("box", "[[1,2,3,4], [5,6,7,8]]", ["1,2,3,4", "5 6 7 8"], ((1, 2, 3, 4), (5, 6, 7, 8))),
        ("camera_id", "1", "1", "1"),
        ("smooth", "false", False, False),
        ("smooth", "2.5", "2.5", 2.5),
        ("facing_target", "{yaw = [-9, 9], pitch = [-40, 0]}", "-9,9,-40,0", ((-9, 9), (-40, 0))),
        ("output", '"-"', ["-"], ("-",)),
        ("preview_address", "9000", "9000", ("127.0.0.1", 9000)),
        ("preview_address", '"0.0.0.0"', "0.0.0.0", ("0.0.0.0", 8080)),
        ("preview_address", '"[::1]:81"', "[::1]:81", ("::1", 81)),
    ],
)
def test_a_key_and_its_option_mean_the_same(load, name, in_config, as_option, value):
    assert getattr(load(f"camera = true\n{name} = {in_config}"), name) == value
    assert getattr(load_settings(None, {"camera": True, name: as_option}), name) == value


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rotation = 90", "unknown key 'rotation'; did you mean 'rotate'"),
        ("rotate = 45", "rotate must be one of 0, 90, 180, 270, not '45'"),
        ("fps = nan", "fps must be a number"),
        ("fps = true", "fps must be a number"),
        ("threads = 1.5", "threads must be a whole number"),
        ('size = "big"', "size must be a width"),
        ("region = [0, 0, 0, 5]", "region must be x,y,width,height"),
        ('smooth = "sometimes"', "smooth must be true or false"),
        ('preview_address = "a:99999"', "preview_address must be"),
        ("zones.door = [1, 2, 3]", "which 'door' is not"),
        ("zones = [1, 2, 3, 4]", "zones must be named"),
        ('zones = ["a=1,2,3,4", "a=5,6,7,8"]', "different names"),
        ("zone.door = [1, 2, 3, 4]", "did you mean 'zones'"),
        ("[zones]\nregion = [1, 2, 3, 4]", "move the key region above"),
        ("facing_target = [20, -20, 0, 10]", "two rising ranges"),
        ("facing_target = {yaw = [0, 9]}", "two rising ranges"),
        ("min_score = 50", "min_score must be a number from 0 to 1"),
        ("look_ahead = true", "for video files"),
        ("box = [1, 2, 3, 4]\nevents_only = true", "need tracking"),
        ("[mqtt]", "has no sections"),
        ("fps = 5\nFPS = 6", "given twice"),
        ("fps 5", "not valid TOML.*line 2"),
        ("format_version = 2", "reads only format_version 1"),
        ('source = "absent.mp4"', "absent.mp4 does not exist"),
        ('source = "rtsp://cam/a"', "must be the only source"),
        ("box = [1, 2, 3, 4]\nregion = [1, 2, 3, 4]", "only one of"),
    ],
)
def test_a_fault_is_named(load, line, message):
    with pytest.raises(ConfigError, match=message):
        load(f"camera = true\n{line}")


@pytest.mark.parametrize(
    "line",
    [
        'source = "rtps://me:hunter2@cam/a"',
        'source = "rtsp://me:hunter2/x@cam/a"',
        'source = "rtsp:/me:hunter2@cam/a"',
        'source = ["rtsp://me:hunter2@cam/a", 5]',
        'mqtt_password = ["hunter2"]',
        "mqtt_password = hunter2",
        'mqtt = {password = "hunter2"}',
        'mqtt = [{password = "hunter2"}]',
        'mqtt_pasword = "hunter2"',
    ],
)
def test_no_message_holds_a_password(load, line):
    with pytest.raises(ConfigError) as caught:
        load(line)
    assert "hunter2" not in str(caught.value)


def test_a_config_as_windows_saves_it_means_the_same(load):
    settings = load("Camera = true\r\n\r\nmax-file-mb = 5\r\n", "utf-8-sig")
    assert (settings.camera, settings.max_file_mb) == (True, 5)
    with pytest.raises(ConfigError, match="save it as UTF-8"):
        load("camera = true", "utf-16")


def test_options_beat_the_environment_and_that_beats_the_config(load, monkeypatch):
    monkeypatch.setenv("EDGE_SHAPE_MQTT_PASSWORD", "new")
    config = 'camera = true\nfps = 5\nrotate = 90\nmqtt_password = "old"'
    settings = load(config, fps="10", source=["a.mp4"])
    assert (settings.fps, settings.rotate, settings.mqtt_password) == (10, 90, "new")
    assert (settings.camera, settings.source) == (False, ("a.mp4",))
    assert "new" not in repr(settings)


def test_paths_are_taken_from_the_configs_folder(load, tmp_path):
    settings = load('source = "."\nmodel = "a.onnx"\noutput = ["out/", "/x.csv"]')
    assert Path(settings.source[0]) == tmp_path
    assert settings.model == tmp_path / "a.onnx"
    assert load('camera = true\nweights = "mine"').weights == tmp_path / "mine"
    assert load('camera = true\nweights = "Open"').weights == "open"
    assert settings.output == (f"{tmp_path}/out/", "/x.csv")


@pytest.mark.parametrize("options", [{"camera_id": "/dev/video2"}, {"source": ["/dev/video2"]}])
def test_naming_a_camera_is_enough(options):
    settings = load_settings(None, options)
    assert (settings.camera, settings.camera_id, settings.source) == (True, "/dev/video2", ())


def test_a_camera_id_takes_the_place_of_the_configs_stream(tmp_path):
    (tmp_path / "config.toml").write_text('source = "rtsp://127.0.0.1/a"')
    settings = load_settings(tmp_path / "config.toml", {"camera_id": "1"})
    assert (settings.camera, settings.source) == (True, ())


def test_the_manual_covers_every_setting():
    manual = (Path(__file__).parents[2] / "docs/run.md").read_text()
    assert set(TABLE) <= set(
        re.findall(r"\w+", manual.replace("--", " ").replace("no-", "").replace("-", "_"))
    )


@pytest.mark.parametrize("name", ["service.toml", "stream.toml", "webcam.toml", "folder.toml"])
def test_a_config_of_release_0_1_means_what_it_did(name, monkeypatch):
    """settings.json is what that release read from each."""
    monkeypatch.chdir(Path(__file__).with_name("configs_0_1"))
    expected, settings = json.loads(Path("settings.json").read_text()), load_settings(Path(name))
    found = {key: getattr(settings, key) for key in expected[name]}
    assert json.loads(json.dumps(found, default=str)) == expected[name]
    assert not any([settings.zones, settings.events_only, settings.look_ahead])


@pytest.mark.parametrize(
    "text",
    [
        'zones.door = [1, 2, 3, 4]\nzones."Till 2" = "5,6,7,8"',
        '[zones]\ndoor = [1, 2, 3, 4]\n"Till 2" = [5, 6, 7, 8]',
        'zones = ["door=1,2,3,4", "Till 2 = 5, 6, 7, 8"]',
    ],
)
def test_zones_may_be_written_in_several_ways(load, text):
    assert load(f"camera = true\n{text}").zones == {"door": (1, 2, 3, 4), "Till 2": (5, 6, 7, 8)}


@pytest.mark.parametrize(
    "line",
    [
        "size = " + "[" * 5000 + "]" * 5000,
        "size = " + "{a = " * 5000 + "1" + "}" * 5000,
        "zones" + ".a" * 2000 + " = 1",
        "fps = " + "9" * 5000,
        "fps = 0x" + "f" * 5000,
        "format_version = 0x" + "f" * 5000,
        "format_version" + ".a" * 2000 + " = 1",
        "fps = " + "9" * 400,
    ],
    ids=lambda line: line[:18],
)
def test_an_outlandish_config_gets_one_short_line(load, line):
    with pytest.raises(ConfigError) as caught:
        load(f"camera = true\n{line}")
    assert len(str(caught.value)) < 500


def test_the_defaults_are_the_trackers():
    settings, tracker = Settings(), TrackerSettings()
    assert (settings.smooth, settings.max_age) == (tracker.smooth, tracker.max_age)
