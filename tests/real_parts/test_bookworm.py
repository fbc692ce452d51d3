"""The tests of decoding and encoding again, on the oldest libraries: a Pi's with Bookworm."""

import os
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.real_parts

VERSIONS = "import av, cv2, numpy; print(av.__version__, cv2.__version__, numpy.__version__)"


@pytest.fixture(scope="module")
def python(parts):
    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(parts / "bookworm/site")}
        result = subprocess.run(
            ["/usr/bin/python3", *arguments],
            cwd=Path(__file__).parents[2],
            env=environment,
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    assert run("-c", VERSIONS).split() == ["10.0.0", "4.11.0", "1.24.2"]
    return run


@pytest.mark.parametrize(
    "tests",
    [
        "sources/test_video.py sources/test_pictures.py runtime/test_gain.py",
        "sinks/test_outputs.py sinks/test_rotation.py sinks/test_drawing.py sinks/test_encoder.py",
        "sources/test_stream.py real_parts/test_tls.py",
    ],
    ids=["reading", "writing", "streams"],
)
def test_with_debians_own_pyav(python, tests):
    paths = (f"tests/{name}" for name in tests.split())
    python("-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "", *paths)
