#!/usr/bin/env bash
# Fetch what `pytest -m real_parts` needs. Run as root on x86-64 Debian 12; a second run does nothing.
#
# Servers and checkers are installed with apt. The rest is unpacked under EDGE_SHAPE_PARTS:
#   camera/              Debian 13 with libcamera's virtual camera, picamera2 and qemu-aarch64
#   bookworm-arm64/, trixie-arm64/    each release's Python and NumPy, with our other needs in /site
#   bookworm/            what pip pairs with Debian 12's own NumPy and PyAV, in /site
#   scratch/             a minimal Debian 12 for the installer to work on, with /wheels for its pip
set -euo pipefail

parts=${EDGE_SHAPE_PARTS:-/var/cache/edge-shape-tests}
checkout=$(realpath "$(dirname "$0")/../..")
python=${PYTHON:-python3}
packages=(
    chromium mmdebstrap mosquitto openssl shellcheck systemd
    # What picamera2 brings to a Pi with Bookworm.
    python3-av python3-numpy
    # An RTSP server.
    python3-gi gir1.2-gst-rtsp-server-1.0 gstreamer1.0-plugins-{base,good,ugly}
)
export DEBIAN_FRONTEND=noninteractive

mapfile -t requirements < <("$python" - "$checkout/pyproject.toml" <<'END'
import sys, tomllib
project = tomllib.load(open(sys.argv[1], "rb"))["project"]
print(*project["dependencies"], *project["optional-dependencies"]["mqtt"], sep="\n")
END
)

install_packages() {
    if [[ $(dpkg-query -W -f '${Status}\n' "${packages[@]}" 2>&1 | sort -u) != "install ok installed" ]]; then
        # A source that has nothing to do with us may fail; the install says if one that matters did.
        apt-get -qq update || true
        apt-get -qq -o DPkg::Lock::Timeout=600 install -y --no-install-recommends "${packages[@]}" >/dev/null
    fi
}

# bootstrap FOLDER SUITE OPTION...: Debian from this machine's own mirror.
bootstrap() {
    local folder=$1 suite=$2 mirror
    shift 2
    # shellcheck disable=SC2016 # apt expands these.
    mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
        awk '$1 == "bookworm" && !seen++ { print $2 }')
    # A mount namespace of its own, so that no mount outlives a failure.
    unshare --mount mmdebstrap --quiet --skip=check/qemu --aptopt='Acquire::Retries "3"' \
        --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' "$@" "$suite" "$folder" \
        "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
}

# unpack FOLDER SUITE ARCHITECTURE PACKAGES: the files alone, which takes seconds and runs nothing.
unpack() {
    bootstrap "$1" "$2" --variant=extract --architectures="$3" --include="$4" \
        --dpkgopt='path-exclude=/usr/bin/qemu-*' --dpkgopt='path-include=/usr/bin/qemu-aarch64'
    for name in lib lib64; do
        [[ -e $1/$name ]] || ln -sfn "usr/$name" "$1/$name"
    done
}

# add_wheels FOLDER PYTHON MACHINE REQUIREMENT...
add_wheels() {
    local folder=$1 version=$2 machine=$3
    shift 3
    "$python" -m pip install --quiet --no-compile --no-warn-conflicts --root-user-action=ignore \
        --target "$folder/site" --only-binary :all: --python-version "$version" \
        --platform "manylinux_2_28_$machine" --platform "manylinux2014_$machine" "$@"
}

make_camera() {
    unpack "$1" trixie amd64 python3,python3-libcamera,libcamera-ipa,python3-prctl,libarchive13t64,qemu-user
    add_wheels "$1" 3.13 x86_64 "${requirements[@]}" numpy==2.2.4 \
        av jsonschema libarchive-c OpenEXR piexif simplejpeg tqdm videodev2
    # Their own requirements would compile python-prctl, which Debian has supplied.
    "$python" -m pip install --quiet --no-compile --root-user-action=ignore --no-deps \
        --target "$1/site" picamera2 pidng
}

# make_arm64 FOLDER SUITE PYTHON NUMPY
make_arm64() {
    unpack "$1" "$2" arm64 python3,python3-numpy,libstdc++6
    # As on a Pi, pip must fit the rest round the system's NumPy, and that is the one imported.
    add_wheels "$1" "$3" aarch64 "${requirements[@]}" "numpy==$4"
    rm -r "$1"/site/numpy*
}

make_bookworm() {
    # The oldest Pillow that we allow, and what the tests themselves need.
    add_wheels "$1" 3.11 x86_64 "${requirements[@]}" numpy==1.24.2 'pillow==11.3.*' \
        hypothesis pytest scikit-image
    rm -r "$1"/site/{av,av[-.]*,numpy*}
}

make_scratch() {
    bootstrap "$1" bookworm --variant=apt --include=python3-numpy,python3-venv,systemd
    local download=("$python" -m pip download --quiet --dest "$1/wheels" --python-version 3.11 --only-binary :all:)
    # The newest of everything too, so that an installer which let NumPy move would be caught.
    "${download[@]}" "${requirements[@]}" hatchling
    # This simplejpeg, like Bookworm's, was built for NumPy 1 and does not load with NumPy 2.
    "${download[@]}" "${requirements[@]}" numpy==1.24.2 simplejpeg==1.6.6
}

# ensure NAME MAKER ARGUMENT...: make the folder, unless this very recipe has made it already.
ensure() {
    local folder=$parts/$1 maker=$2 recipe
    shift 2
    recipe=$({ declare -f "$maker" bootstrap unpack add_wheels && echo "$@" "${requirements[@]}"; } | sha256sum)
    if [[ ! -f $folder.done || $(<"$folder.done") != "$recipe" ]]; then
        rm -rf --one-file-system "$folder" "$folder.done"
        "$maker" "$folder" "$@"
        echo "$recipe" >"$folder.done"
        echo "$folder is ready after $SECONDS s"
    fi
}

install_packages
mkdir -p "$parts"
{
    ensure scratch make_scratch
    ensure bookworm-arm64 make_arm64 bookworm 3.11 1.24.2
} &
ensure camera make_camera
ensure bookworm make_bookworm
ensure trixie-arm64 make_arm64 trixie 3.13 2.2.4
wait $!
