"""The preview page in Chromium, on a laptop's screen and a phone's."""

import json
import re
import shlex
import shutil
import signal
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest

from edge_shape.runtime.result import Event, Result
from edge_shape.runtime.signals import Signals
from edge_shape.service.settings import load_settings
from edge_shape.sinks.preview import PreviewSink, Setup
from tests.real_parts.test_rtsp import PASSWORD, start_server
from tests.running import Running, wait_until

__all__ = ["start_server"]
pytestmark = pytest.mark.real_parts

SCREENS = {
    "laptop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True},
}
FLIPS = {"none": (), "horizontal": 1, "vertical": 0}
on_both_screens = pytest.mark.parametrize("page", SCREENS, indirect=True)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium") or "chromium",
            args=["--disable-background-networking"],
        )


@pytest.fixture
def page(browser, request):
    screen = SCREENS[getattr(request, "param", "laptop")]
    page, errors = browser.new_page(**screen, permissions=["clipboard-read"]), []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


@pytest.fixture
def start_camera(info, make_frame, make_faces):
    """A preview that is fed its `faces` for as long as its `away` is None."""

    @contextmanager
    def start(**options):
        stop = threading.Event()

        def feed():
            for index in count():
                frame = make_frame(index, live=True, source="<b>camera</b>", image=sink.image)
                events, sink.events = sink.events, []
                if sink.away:
                    sink.source_away(sink.away)
                else:
                    frame = replace(frame, seconds=time.monotonic() - 0.04)
                    sink.write(Result(frame, sink.faces, events))
                if stop.wait(1 / 5):
                    return

        with PreviewSink(info, **{"port": 0} | options) as sink:
            sink.away, sink.faces, sink.image = None, make_faces(2), make_frame().image
            sink.events = [Event("enter", 2), Event("leave", 2, "<i>till</i>", 4.2, 1.1)]
            feeder = threading.Thread(target=feed)
            feeder.start()
            try:
                yield sink
            finally:
                stop.set()
                feeder.join()

    return start


@pytest.fixture
def camera(start_camera):
    with start_camera() as sink:
        yield sink


@pytest.fixture
def open_run(page, tmp_path):
    """Start the real command, and open its page."""

    @contextmanager
    def start(*arguments):
        link, env = tmp_path / "preview-url", {"RUNTIME_DIRECTORY": str(tmp_path)}
        with Running(*arguments, "--preview", "--preview-address", 0, env=env) as run:
            page.goto(wait_until(lambda: link.exists() and link.read_text()))
            yield run
            assert run.stop(signal.SIGINT) == 0

    return start


def wait_for_text(page, selector, pattern):
    page.locator(selector, has_text=re.compile(pattern)).first.wait_for()


def is_dim(page):
    opacity = page.locator("#picture").evaluate("it => getComputedStyle(it).opacity")
    return float(opacity) < 0.5 and page.get_attribute("#advice", "data-level") == "idle"


def painted(page, selector="#picture"):
    """The share of a canvas that is not grey."""
    return page.locator(selector).first.evaluate("""canvas => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.filter((red, at) => !(at % 4) && Math.abs(data[at + 1] - red) > 40).length * 4 / data.length;
    }""")  # noqa: E501


def drag(page, selector, start, end):
    """Between two points given as fractions of an element, by finger on a phone."""
    page.locator(selector).scroll_into_view_if_needed()
    x, y, width, height = page.locator(selector).bounding_box().values()
    path = (np.linspace(start, end, 3) * (width, height) + (x, y)).tolist()
    if page.evaluate("navigator.maxTouchPoints"):
        session = page.context.new_cdp_session(page)
        for kind, (x, y) in zip(("Start", "Move", "Move"), path, strict=True):
            touch = {"type": f"touch{kind}", "touchPoints": [{"x": x, "y": y}]}
            session.send("Input.dispatchTouchEvent", touch)
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    else:
        page.mouse.move(*path[0])
        page.mouse.down()
        page.mouse.move(*path[-1], steps=2)
        page.mouse.up()


def copied(page):
    page.click("#copy")
    return page.evaluate("navigator.clipboard.readText()")


def paste(config, lines):
    """As the page says to: over any line with the same key."""
    keys = [line.split(" = ")[0].removeprefix("# Delete the line for ") for line in lines]
    kept = [line for line in config.read_text().splitlines() if line.split(" = ")[0] not in keys]
    config.write_text("\n".join(kept + lines))


def box_of(mask):
    return np.array(cv2.boundingRect(np.ascontiguousarray(mask)))


@on_both_screens
def test_the_page_shows_faces_signals_events_and_figures(page, camera, info, make_faces):
    camera.faces = [replace(it, signals=Signals(smile=0.82, facing=1)) for it in make_faces(2)]
    page.goto(camera.url)
    wait_for_text(page, "#rate", r"\d")
    left, right = (make_faces()[0].points[eye].mean(0) for eye in info.eyes)
    assert page.locator(".size").all_inner_texts() == [f"{np.hypot(*left - right):.1f} px"] * 2
    assert page.locator(".value").all_inner_texts()[:3] == ["1.00", "0.82", "\N{EN DASH}"]
    assert page.locator("#events span").all_inner_texts() == [
        "left <i>till</i> after 4.2 s, 1.1 s facing",
        "entered",
    ]
    assert 0 < float(page.inner_text("#rate")) <= 5.1
    assert int(page.inner_text("#latency")) >= 40
    assert page.inner_text("#source") == "<b>camera</b> · 160 × 120"  # noqa: RUF001
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert min(painted(page), painted(page, ".tile canvas")) > 0.001
    advice, picture = (page.locator(it).bounding_box() for it in ("#advice", "#stage"))
    assert advice["y"] <= picture["y"]


@on_both_screens
def test_a_crowd_is_not_buried_and_any_face_can_be_picked(page, camera, make_faces):
    [face] = make_faces()
    places = [(40 + 46 * (n % 13), 40 + 44 * (n // 13)) for n in range(130)]
    points = (face.points - face.points.mean(0)) * 0.8
    camera.faces = [replace(face, id=n + 1, points=points + at) for n, at in enumerate(places)]
    camera.image = np.full((480, 640), 90, np.uint8)
    page.goto(camera.url)
    wait_for_text(page, "#advice", "130 of 130 faces")
    bare = painted(page)
    size = page.locator("#picture").bounding_box()["width"] / 640
    page.click("#picture", position={"x": places[99][0] * size, "y": places[99][1] * size})
    wait_for_text(page, ".picked .badge", "100")
    page.check("#numbers")
    assert painted(page) > 1.5 * bare


@on_both_screens
def test_a_tall_frame_is_drawn_at_the_screens_own_scale(page, camera):
    camera.image = np.full((640, 360), 90, np.uint8)
    page.goto(camera.url)
    wait_for_text(page, "#source", "360 . 640")
    shown = page.locator("#picture").bounding_box()
    drawn = page.locator("#picture").evaluate("it => [it.width, it.height]")
    assert drawn == pytest.approx([shown["width"], shown["height"]], abs=1)
    assert shown["width"] / shown["height"] == pytest.approx(360 / 640, abs=0.01)
    assert shown["y"] + shown["height"] <= page.viewport_size["height"]


def test_the_page_follows_a_camera_that_leaves_and_returns(page, camera):
    page.goto(camera.url)
    wait_for_text(page, "#status", "Live")
    assert not is_dim(page)
    camera.away = "the camera is <busy>"
    wait_for_text(page, "#advice", "the camera is <busy>")
    assert is_dim(page)
    camera.away = None
    wait_for_text(page, "#status", "Live")
    page.context.set_offline(True)
    wait_for_text(page, "#status", "Offline")
    assert is_dim(page)
    page.context.set_offline(False)
    wait_for_text(page, "#status", "Live")


@on_both_screens
def test_an_old_link_says_so_whether_it_is_open_or_opened(page, start_camera):
    with start_camera() as first:
        page.goto(first.url)
        wait_for_text(page, "#status", "Live")
    with start_camera(port=urlsplit(first.url).port):
        wait_for_text(page, "#advice", r"link is old\s+The current link is in the terminal")
        assert is_dim(page)
        assert page.reload().status == 403
        wait_for_text(page, "main", r"link is old.*\s+The current link is in the terminal")


@on_both_screens
def test_shapes_in_force_are_drawn_and_can_be_changed(page, start_camera):
    setup = Setup(region=(16, 12, 128, 96), zones={"door": (40, 30, 40, 60)})
    with start_camera(setup=setup) as camera:
        page.goto(camera.url)
        page.locator(".rectangle.region").wait_for()
        frame, region = (page.locator(it).bounding_box() for it in ("#frame", ".rectangle.region"))
        assert region["x"] - frame["x"] == pytest.approx(frame["width"] / 10, abs=1)
        assert region["height"] == pytest.approx(frame["height"] * 0.8, abs=1)
        assert page.is_hidden("#config")

        page.click(".zone .tag")
        drag(page, "#frame", (0.4, 0.4), (0.6, 0.5))
        assert page.inner_text("#lines") == "zones.door = [72, 42, 40, 60]"
        drag(page, "#frame", (0.7, 0.35), (1.02, 0.1))
        assert page.inner_text("#lines") == "zones.door = [72, 12, 88, 90]"
        page.press(".rectangle.zone", "ArrowDown")
        page.get_by_label("Remove region").click()
        page.fill("#shapes input", "box")
        lines = ["zones.door = [72, 13, 88, 90]", "# Delete the line for region"]
        assert copied(page).splitlines() == lines
        page.click("#reset")
        assert page.is_hidden("#config")


@pytest.mark.parametrize(
    ("page", "mounted", "rotate", "flip", "more"),
    [
        ("laptop", 0, 0, "none", ""),
        ("phone", 90, 90, "none", "size = 180\nregion = [10, 10, 200, 100]"),
        ("laptop", 270, 0, "horizontal", "size = 180\nzones.old = [1, 2, 30, 40]"),
        ("phone", 90, 270, "none", "region = [-5, 20, 900, 150]"),
        ("laptop", 0, 90, "vertical", 'size = "300x300"'),
    ],
    indirect=["page"],
)
def test_the_lines_work_when_pasted(
    page, open_run, cli, astronaut, tmp_path, mounted, rotate, flip, more
):
    """Of two people, one is dragged round. The camera may be rotated, and the config wrong."""

    def view(image, rotate):
        return np.flip(np.rot90(image, -rotate // 90), FLIPS[flip])

    scene, person = np.full((200, 400, 3), 90, np.uint8), np.zeros((200, 400), np.uint8)
    portrait = cv2.resize(astronaut[:280, 90:370], (140, 140), interpolation=cv2.INTER_AREA)
    scene[40:180, 20:160] = scene[20:160, 220:360] = portrait
    person[20:160, 220:360] = 1
    scene, person = (np.rot90(it, mounted // 90) for it in (scene, person))
    cv2.imwrite(str(tmp_path / "scene.png"), scene)
    config = tmp_path / "config.toml"
    config.write_text(f'source = "scene.png"\nrotate = {rotate}\nflip = "{flip}"\n{more}')
    upright = (mounted + 180 * (flip == "vertical")) % 360
    name = 'Zoë\'s "till" = 2'

    with open_run("--config", config):
        wait_for_text(page, "#advice", "distance" if rotate == upright else f"rotate = {upright} ")
        shown, shown_at = view(person, rotate), time.monotonic()
        corner, size = box_of(shown).reshape(2, 2) / shown.shape[::-1]
        page.click("#draw-region")
        drag(page, "#frame", corner, corner + size)
        page.click("#draw-zone")
        drag(page, "#frame", corner + size, corner)
        page.locator("#shapes input").last.fill(name)
        page.click("#draw-target")
        drag(page, "#pad", (0.25, 0.75), (0.5625, 0.9))
        lines = copied(page).splitlines()
        page.check("#as-options")
        options = shlex.split(copied(page))
        # A picture plays for 2 s, and Ctrl-C before its end leaves the run undone.
        time.sleep(max(0, shown_at + 2.5 - time.monotonic()))

    by_options = cli("run", "--config", config, *options).stdout
    paste(config, lines)
    assert cli("run", "--config", config).stdout == by_options
    record, settings = json.loads(by_options), load_settings(config)
    shown = view(person, upright)
    expected = box_of(shown) * record["width"] / shown.shape[1]
    assert settings.rotate == upright
    assert settings.region == settings.zones[name] == pytest.approx(expected, abs=1.5)
    assert settings.facing_target == ((-40, 10), (-48, -30))
    [face] = record["faces"]
    assert abs(face["pose"]["roll"]) < 20
    assert np.all(np.abs(face["points"] - expected[:2] - expected[2:] / 2) < expected[2:] / 2)


def test_objects_can_be_given_a_zone_but_no_facing_target(page, info, make_frame):
    with PreviewSink(replace(info, kind="object", eyes=None), port=0) as sink:
        sink.write(Result(make_frame(), []))
        page.goto(sink.url)
        wait_for_text(page, "#advice", "0 found")
        assert page.is_enabled("#draw-zone")
        assert page.is_disabled("#draw-target")


def test_a_picture_stays_up_and_people_outside_the_region_are_noticed(
    page, open_run, astronaut, tmp_path
):
    cv2.imwrite(str(tmp_path / "photo.png"), astronaut[:256:2, ::2])
    with open_run(tmp_path / "photo.png", "--region", "180,0,70,120") as run:
        wait_for_text(page, "#advice", "1 face is outside it")
        time.sleep(3)
        page.reload()
        wait_for_text(page, "#status", "Picture")
        assert run.process.poll() is None
        assert not is_dim(page)
    wait_for_text(page, "#advice", "The run has ended")


def test_a_finished_video_says_so_and_keeps_its_events(page, open_run, astronaut, tmp_path):
    video = cv2.VideoWriter(
        str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (256, 128)
    )
    for _ in range(20):
        video.write(astronaut[:256:2, ::2].copy())
    video.release()
    with open_run(tmp_path / "clip.avi"):
        wait_for_text(page, "#advice", "The video has finished")
        assert is_dim(page)
        assert [it.split()[0] for it in page.locator("#events span").all_inner_texts()] == [
            "left",
            "entered",
        ]


@on_both_screens
def test_an_rtsp_stream_that_is_slow_then_stalls_and_returns(
    page, open_run, start_server, tmp_path
):
    server, port = start_server()
    (tmp_path / "config.toml").write_text(
        f'source = "rtsp://127.0.0.1:{port}/door"\nfps = 0.5\n'
        f'source_username = "me"\nsource_password = "{PASSWORD}"'
    )
    with open_run("--config", tmp_path / "config.toml"):
        wait_for_text(page, "#advice", "The distance is good")
        page.evaluate("""() => {
            window.said = new Set();
            const note = () => said.add(document.body.innerText);
            new MutationObserver(note).observe(document.body, { childList: true, subtree: true });
        }""")
        wait_for_text(page, "#rate", r"^0\.[456]$")
        assert all("Live" in text for text in page.evaluate("[...said]"))

        server.send_signal(signal.SIGSTOP)
        wait_for_text(page, "#status", "No source")
        assert is_dim(page)
        server.send_signal(signal.SIGCONT)
        wait_for_text(page, "#status", "Live")
        assert not re.search("password|hunter2", str(page.evaluate("[...said]")))
