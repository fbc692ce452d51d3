#!/usr/bin/env bash
# Install edge-shape from this checkout as a service, or upgrade it: sudo firmware_scripts/install.sh
#
# Each version gets a virtual environment of its own, and goes live only once it has passed its
# self-test. Until then the running service and the config are not touched.
set -euo pipefail
umask 022

scripts=$(dirname "$(realpath "$0")")
home=/opt/edge-shape
config=/etc/edge-shape/config.toml
candidate=

say() { printf '==> %s\n' "$*"; }

fail() {
    printf 'install.sh: %s\n' "$*" >&2
    exit 1
}

# False while an image is being prepared in a chroot.
systemd_is_running() { [[ -d /run/systemd/system ]]; }

check_machine() {
    (($# == 0)) || fail "it takes no arguments: run \`sudo $0\` to install or upgrade the service"
    ((EUID == 0)) || fail "run it as root: sudo $0"
    command -v apt-get >/dev/null || fail "it needs Raspberry Pi OS or Debian"
    # Not uname, since 32-bit Pi OS runs on a 64-bit kernel.
    [[ $(dpkg --print-architecture) == *64 ]] ||
        fail "onnxruntime has no 32-bit build: write the 64-bit Raspberry Pi OS to the card"
    [[ -f $scripts/../pyproject.toml ]] || fail "run it from a whole checkout of edge-shape"
}

install_packages() {
    local packages=(python3-venv python3-numpy python3-picamera2)
    [[ $(dpkg-query -W -f '${Status}\n' "${packages[@]}" 2>&1 | sort -u) != "install ok installed" ]] || return 0
    say "Installing ${packages[*]}"
    apt-get -qq update || say "Some package lists were not updated"
    if ! apt-cache show python3-picamera2 &>/dev/null && ! grep -qs Raspberry /proc/device-tree/model; then
        say "This is not a Raspberry Pi and apt has no picamera2, so the camera will be a webcam"
        packages=(python3-venv python3-numpy)
    fi
    DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 \
        install -y --no-install-recommends "${packages[@]}" >/dev/null ||
        fail "apt could not install ${packages[*]}"
}

build_candidate() {
    local numpy
    /usr/bin/python3 -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "it needs Python 3.11 or newer, as in Raspberry Pi OS Bookworm and Trixie"
    say "Installing edge-shape, which takes a few minutes on a Pi"
    candidate=$(mktemp -d "$home/release-XXXXXX")
    chmod 755 "$candidate"
    /usr/bin/python3 -I -m venv --system-site-packages "$candidate"
    # apt's picamera2 stops loading if pip brings in a newer NumPy.
    numpy=$("$candidate/bin/python" -I -c 'import numpy; print(numpy.__version__)')
    echo "numpy==$numpy" >"$candidate/constraints.txt"
    # pip would find this out too, by downloading each later OpenCV in turn.
    [[ $numpy != 1.* ]] || echo "opencv-python-headless<4.12" >>"$candidate/constraints.txt"
    # apt's PyAV would do, but its FFmpeg cannot check the certificate of an rtsps:// camera.
    echo "av>=19" >>"$candidate/constraints.txt"
    # Trixie keeps /tmp in memory, of which a Zero 2 W has too little for the wheels.
    TMPDIR=$candidate "$candidate/bin/python" -I -m pip install --quiet --no-cache-dir \
        --disable-pip-version-check --only-binary :all: --constraint "$candidate/constraints.txt" \
        "$(dirname "$scripts")[mqtt]" || fail "pip could not install edge-shape"
}

add_user_and_config() {
    systemd-sysusers --inline 'u edge-shape - "edge-shape service" /var/lib/edge-shape' \
        'm edge-shape video' 2>/dev/null || fail "the user edge-shape could not be added"
    mkdir -p "$(dirname "$config")"
    [[ -e $config ]] || install -m 600 "$scripts/config.toml" "$config"
    # It may hold passwords, so even the group, which is for readers of the socket, is kept out.
    chown edge-shape:root "$config"
    chmod 600 "$config"
}

test_candidate() {
    say "Testing it"
    (cd / && setpriv --reuid edge-shape --regid edge-shape --init-groups --reset-env \
        "$candidate/bin/edge-shape" doctor --self-test --config "$config") ||
        fail "the self-test failed"
}

switch_to_candidate() {
    local release=$candidate old
    # From here the new version is the good one, whatever else goes wrong.
    candidate=
    ln -sfn "$release" "$home/next"
    sync --file-system "$home"
    mv -T "$home/next" "$home/current"
    ln -sfn "$home/current/bin/edge-shape" /usr/local/bin/edge-shape
    install -m 644 "$scripts/edge-shape.service" /etc/systemd/system/
    install -m 755 "$scripts/uninstall.sh" "$home/"
    systemctl --quiet enable edge-shape
    if systemd_is_running; then
        systemctl daemon-reload
        systemctl stop edge-shape
        # A plain start would block for as long as the camera is away.
        systemctl --no-block start edge-shape
    fi
    for old in "$home"/release-*; do
        [[ $old == "$release" ]] || rm -rf "$old"
    done
}

discard_candidate() {
    [[ -n $candidate ]] || return 0
    rm -rf "$candidate"
    [[ ! -e $home/current ]] || echo "install.sh: the version installed before is still in place" >&2
}

report() {
    if ! systemd_is_running; then
        say "The service will start at the next boot"
    elif timeout 30 sh -c 'until systemctl --quiet is-active edge-shape; do sleep 1; done'; then
        say "The service is running, and will start at each boot"
    else
        say "The service has no frames yet: $(systemctl show --value -p StatusText edge-shape)"
    fi
    cat <<END

  Change its settings:  sudoedit $config && sudo systemctl --no-block restart edge-shape
  Find a fault:         sudo edge-shape doctor
  See the landmarks:    sudo edge-shape watch
END
}

check_machine "$@"
mkdir -p "$home"
exec 9<"$home"
flock --nonblock 9 || fail "another install is under way"
trap discard_candidate EXIT
install_packages
build_candidate
add_user_and_config
test_candidate
switch_to_candidate
report
