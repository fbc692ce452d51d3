"""The install and uninstall scripts, in a scratch Debian 12 with real apt, pip and users.

Its apt offers a stand-in for python3-picamera2: our fake, with a simplejpeg that needs NumPy 1.
systemd does not boot there, so the unit's command is started by hand as the unit's user.
The tests follow one device through its life, in order.
"""

import hashlib
import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.real_parts

CHECKOUT = Path(__file__).parents[2]
INSTALL = "/src/firmware_scripts/install.sh"
CONFIG = "/etc/edge-shape/config.toml"
CONTROL = """\
Package: python3-picamera2
Version: 1
Architecture: amd64
Maintainer: edge-shape
Depends: python3-numpy
Description: stand-in
"""
AS_SYSTEMD_WOULD = """
import configparser, os, socket, subprocess
unit = configparser.ConfigParser(strict=False)
unit.read("/etc/systemd/system/edge-shape.service")
service = unit["Service"]
user, group = service["User"], service["Group"]
for folder in "/run/" + service["RuntimeDirectory"], "/var/lib/" + service["StateDirectory"]:
    subprocess.run(["install", "-d", "-m", "750", "-o", user, "-g", group, folder], check=True)
manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
manager.bind("\\0manager")
manager.settimeout(120)
run = subprocess.Popen(
    service["ExecStart"].split(), user=user, group=group, cwd=service["WorkingDirectory"],
    extra_groups=service["SupplementaryGroups"].split(), env={"NOTIFY_SOCKET": "@manager"},
)
while manager.recv(999) != b"READY=1":
    pass
for groups in [group], []:
    reader = dict(user="nobody", group="nogroup", extra_groups=groups)
    subprocess.run("edge-shape watch 2>&1 | head -n 1", shell=True, **reader)
    subprocess.run("cat /etc/edge-shape/config.toml 2>&1", shell=True, **reader)
run.terminate()
raise SystemExit(run.wait())
"""


@pytest.fixture(scope="module")
def device(make_root, parts, tmp_path_factory):
    root = make_root("scratch", PIP_NO_INDEX="1", PIP_FIND_LINKS="/wheels")
    (root.changes / "src").mkdir()
    for name in ["edge_shape", "firmware_scripts", "models"]:
        shutil.copytree(CHECKOUT / name, root.changes / "src" / name)
    for name in ["pyproject.toml", "hatch_build.py", "README.md", "LICENSE"]:
        shutil.copy(CHECKOUT / name, root.changes / "src")

    package = tmp_path_factory.mktemp("package")
    modules = package / "usr/lib/python3/dist-packages"
    with zipfile.ZipFile(next(parts.glob("scratch/wheels/simplejpeg-*"))) as wheel:
        wheel.extractall(modules)
    fake = (CHECKOUT / "tests/sources/fake_picamera2/picamera2.py").read_text()
    (modules / "picamera2.py").write_text(f"import simplejpeg\n{fake}")
    (package / "DEBIAN").mkdir()
    (package / "DEBIAN/control").write_text(CONTROL)
    root.write("/etc/apt/sources.list", "deb [trusted=yes] file:/opt ./\n")
    deb = root.changes / "opt/picamera2.deb"
    deb.parent.mkdir()
    subprocess.run(["dpkg-deb", "-Znone", "--build", package, deb], check=True)
    size, digest = deb.stat().st_size, hashlib.sha256(deb.read_bytes()).hexdigest()
    root.write("/opt/Packages", f"{CONTROL}Filename: {deb.name}\nSize: {size}\nSHA256: {digest}\n")
    return root


@pytest.fixture(scope="module")
def first_install(device):
    return device.run("sh", "-c", f"umask 077; {INSTALL}").stdout


def releases(device):
    """The release that is live, then all that there are."""
    home = device.changes / "opt/edge-shape"
    return [(home / "current").readlink().name, *(path.name for path in home.glob("release-*"))]


def test_refuses_a_32_bit_system_and_an_ordinary_user(device):
    result = device.run("setpriv", "--reuid=nobody", INSTALL, check=False)
    assert (result.returncode, "run it as root" in result.stderr) == (1, True)
    armhf = f"dpkg() {{ echo armhf; }}; export -f dpkg; {INSTALL}"
    result = device.run("bash", "-c", armhf, check=False)
    assert (result.returncode, "64-bit Raspberry Pi OS" in result.stderr) == (1, True)


def test_installs_an_enabled_service_beside_the_system_numpy(device, first_install):
    assert first_install.rstrip().endswith("edge-shape watch")
    assert device.run("systemctl", "is-enabled", "edge-shape").stdout == "enabled\n"
    probe = "import numpy, paho.mqtt, picamera2; print(numpy.__file__)"
    numpy = device.run("/opt/edge-shape/current/bin/python", "-c", probe).stdout
    assert numpy.startswith("/usr/lib/python3/dist-packages/")
    packages = {path.name for path in device.changes.glob("opt/*/release-*/lib/*/site-packages/*")}
    assert {"av", "cv2"} <= packages
    assert not packages & {"numpy", "onnx", "picamera2", "sklearn"}


def test_the_unit_verifies_where_it_is_installed(device, first_install):
    unit = "/etc/systemd/system/edge-shape.service"
    verified = device.run("systemd-analyze", "verify", "--recursive-errors=no", unit)
    assert verified.stdout + verified.stderr == ""


def test_the_group_reads_the_landmarks_and_nobody_the_config(device, first_install):
    lines = device.run("python3", "-c", AS_SYSTEMD_WOULD).stdout.splitlines()
    record, config_for_member, refusal, config_for_other = lines
    assert json.loads(record)["source"] == "camera:0"
    assert "closed to you" in refusal
    assert "Permission denied" in config_for_member
    assert "Permission denied" in config_for_other


def test_doctor_finds_a_config_that_the_service_cannot_read(device, first_install):
    device.run("edge-shape", "doctor")
    device.run("chown", "root", CONFIG)
    assert (
        f"sudo chown edge-shape {CONFIG}" in device.run("edge-shape", "doctor", check=False).stdout
    )


def test_an_upgrade_keeps_the_config_and_restarts_the_service(device, first_install):
    before = releases(device)
    device.run("sh", "-c", f"echo 'fps = 12' >> {CONFIG}; mkdir -p /run/systemd/system")
    device.write("/usr/local/bin/systemctl", '#!/bin/sh\necho "$*" >> /systemctl.log')
    device.run("chmod", "+x", "/usr/local/bin/systemctl")
    assert "The service is running" in device.run(INSTALL).stdout
    live, only = releases(device)
    assert live == only != before[0]
    assert device.run("cat", CONFIG).stdout.endswith("fps = 12\n")
    asked = (device.changes / "systemctl.log").read_text()
    assert "daemon-reload\nstop edge-shape\n--no-block start edge-shape\n" in asked


def test_an_upgrade_that_fails_its_self_test_changes_nothing(device, first_install):
    before = releases(device)
    device.write("/systemctl.log", "")
    device.write("/src/models/landmarks.onnx", "damaged")
    result = device.run(INSTALL, check=False)
    assert result.returncode == 1
    assert "is damaged" in result.stdout
    assert "the version installed before is still in place" in result.stderr
    assert releases(device) == before
    assert (device.changes / "systemctl.log").read_text() == ""
    device.run("edge-shape", "doctor", "--self-test")


def test_uninstall_keeps_the_config_until_it_is_purged(device, first_install):
    device.run("rm", "-rf", "/usr/local/bin/systemctl", "/run/systemd/system", "/run/edge-shape")
    find = "find", "/etc", "/opt", "/usr/local", "/var/lib", "-name", "edge-shape*"
    device.run("/opt/edge-shape/uninstall.sh")
    assert {"/etc/edge-shape"} == set(device.run(*find).stdout.split()) - {"/var/lib/edge-shape"}
    device.run("/src/firmware_scripts/uninstall.sh", "--purge")
    assert device.run(*find).stdout == ""
    assert "edge-shape" not in device.run("cat", "/etc/passwd", "/etc/group").stdout
    device.run("python3", "-c", "import numpy, picamera2")
