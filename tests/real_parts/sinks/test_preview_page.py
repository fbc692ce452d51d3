"""The preview page in Chromium."""

import re
import shutil
import threading
import time
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from edge_shape.runtime.result import Result
from edge_shape.sinks.preview import PreviewSink

pytestmark = pytest.mark.real_parts


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or "chromium")


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


@pytest.fixture
def camera(info, make_frame, make_faces):
    """A preview that is fed two faces for as long as its `away` is None."""
    stop = threading.Event()

    def feed():
        for index in count():
            frame = make_frame(index, live=True, source="<b>camera</b>")
            if sink.away:
                sink.source_away(sink.away)
            else:
                sink.write(Result(replace(frame, seconds=time.monotonic() - 0.04), make_faces(2)))
            if stop.wait(1 / 30):
                return

    with PreviewSink(info, port=0) as sink:
        sink.away = None
        feeder = threading.Thread(target=feed)
        feeder.start()
        yield sink
        stop.set()
        feeder.join()


def wait_for_text(page, selector, pattern):
    page.locator(selector).get_by_text(re.compile(pattern)).first.wait_for()


@pytest.mark.parametrize("size", [(1280, 800), (360, 740)])
def test_the_page_shows_faces_and_figures(page, camera, info, make_faces, size):
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    page.goto(camera.url)
    # Read as it appears, since any pause in the frames blanks it again.
    rate = page.wait_for_function("() => parseFloat(document.getElementById('rate').textContent)")
    left, right = (make_faces()[0].points[eye].mean(0) for eye in info.eyes)
    assert page.locator(".size").all_inner_texts() == [f"{np.hypot(*left - right):.1f} px"] * 2
    assert 0 < rate.json_value() <= 31
    assert int(page.inner_text("#latency")) >= 40
    assert page.inner_text("#source") == "<b>camera</b> · 160 × 120"  # noqa: RUF001
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
    greenest = """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height)
        .data.reduce((top, red, at, all) => at % 4 ? top : Math.max(top, all[at + 1] - red), 0)"""
    for canvas in page.locator("canvas").all():
        assert canvas.evaluate(greenest) > 100


def test_the_page_follows_a_camera_that_leaves_and_returns(page, camera):
    page.goto(camera.url)
    wait_for_text(page, "#status", "Live")
    camera.away = "the camera is <busy>"
    wait_for_text(page, "#notice", "the camera is <busy>")
    camera.away = None
    wait_for_text(page, "#status", "Live")
    page.context.set_offline(True)
    wait_for_text(page, "#status", "Offline")
    page.context.set_offline(False)
    wait_for_text(page, "#status", "Live")


def test_the_page_needs_its_token(page, camera):
    assert page.goto(camera.address).status == 403
    assert page.locator("canvas").count() == 0
