"""The unit and the example config must agree with the program."""

import re
from pathlib import Path

import pytest

from edge_shape.errors import ConfigError, ModelError, SourceUnavailableError
from edge_shape.service.machine import SERVICE, SERVICE_CONFIG
from edge_shape.service.settings import load_settings
from edge_shape.sinks import DEFAULT_SOCKET

FIRMWARE = Path(__file__).parents[2] / "firmware_scripts"


@pytest.fixture(scope="module")
def unit():
    settings = {}
    for key, value in re.findall(r"(?m)^(\w+)=(.*)", (FIRMWARE / "edge-shape.service").read_text()):
        settings.setdefault(key, []).extend(value.split())
    return settings


def test_the_default_is_the_socket_that_watch_reads_and_nothing_else(unit):
    settings = load_settings(FIRMWARE / "config.toml")
    assert settings.camera
    assert settings.socket == DEFAULT_SOCKET
    assert settings.socket.parent == Path("/run", *unit["RuntimeDirectory"])
    assert [settings.socket_group] == unit["Group"] == unit["User"] == [SERVICE]
    assert not any([settings.output, settings.mqtt, settings.preview])
    assert unit["ExecStart"][-1] == str(SERVICE_CONFIG)


@pytest.mark.parametrize("left_out", ["camera", "source"])
def test_every_example_in_the_config_loads(tmp_path, left_out):
    text = re.sub(r"(?m)^# ([\w.]+ = )", r"\1", (FIRMWARE / "config.toml").read_text())
    (tmp_path / "config.toml").write_text(re.sub(rf"(?m)^{left_out}.*", "", text))
    assert load_settings(tmp_path / "config.toml").preview


def test_only_faults_that_need_a_person_stop_the_restarts(unit):
    final = set(map(int, unit["RestartPreventExitStatus"]))
    assert final == {2, ConfigError.exit_code, ModelError.exit_code}
    assert SourceUnavailableError.exit_code not in final
    assert unit["StartLimitIntervalSec"] == ["0"]


def test_the_sandbox_leaves_what_the_camera_and_onnxruntime_need(unit):
    assert {"char-video4linux", "char-media", "char-dma_heap"} <= set(unit["DeviceAllow"])
    assert {"modprobe@videodev.service", "modprobe@mc.service"} <= {*unit["Wants"]} & {
        *unit["After"]
    }
    assert "video" in unit["SupplementaryGroups"]
    assert "AF_NETLINK" in unit["RestrictAddressFamilies"]
    assert not {"PrivateDevices", "ProcSubset"} & set(unit)


def test_no_picture_or_telemetry_escapes_and_the_boot_does_not_wait(unit):
    assert unit["LimitCORE"] == ["0"]
    assert "ORT_DISABLE_TELEMETRY=1" in unit["Environment"]
    assert set(unit["WantedBy"]) <= set(unit["After"])
