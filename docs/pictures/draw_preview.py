"""Redraw preview.png: the preview on a laptop and a phone, showing two public-domain portraits.

    python docs/pictures/draw_preview.py

It needs the `dev` extra and Chromium, and looks best with the Inter font installed.
"""

import io
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from matplotlib import cbook
from PIL import Image, ImageDraw
from playwright.sync_api import Browser, Page, sync_playwright
from skimage import data

WIDTH, HEIGHT, RATE, SECONDS = 400, 224, 15, 120
ZONE = "door=16,16,196,194"
LAPTOP, PHONE = {"width": 1200, "height": 750}, {"width": 384, "height": 750}
SCALE, GAP = 1.25, 20


def write_clip(path: Path) -> None:
    """The astronaut stays, with 20 px between the eyes. Grace Hopper comes later, with 10."""
    astronaut = cv2.cvtColor(data.astronaut(), cv2.COLOR_RGB2BGR)[:360, 45:410]
    hopper = cv2.imread(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    wall = np.linspace((84, 70, 60), (52, 42, 36), HEIGHT).astype(np.uint8)
    frame = np.repeat(wall[:, None], WIDTH, axis=1)
    clip = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), RATE, (WIDTH, HEIGHT))
    for portrait, scale, (left, top), seconds in [
        (astronaut, 20.3 / 43, (28, 27), 2),
        (hopper, 10.5 / 85, (274, 72), SECONDS),
    ]:
        small = cv2.resize(portrait, None, None, scale, scale, cv2.INTER_AREA)
        frame[top : top + small.shape[0], left : left + small.shape[1]] = small
        for _ in range(seconds * RATE):
            clip.write(frame)
    clip.release()


def open_page(browser: Browser, url: str, viewport: dict[str, int]) -> Page:
    is_phone = viewport is PHONE
    page = browser.new_page(
        viewport=viewport, device_scale_factor=SCALE, is_mobile=is_phone, has_touch=is_phone
    )
    page.goto(url)
    page.locator("#events li").nth(2).wait_for()
    return page


def draw_zone(page: Page) -> None:
    page.click("#draw-zone")
    x, y, width, height = page.locator("#frame").bounding_box().values()
    page.mouse.move(x + 0.6 * width, y + 0.2 * height)
    page.mouse.down()
    page.mouse.move(x + 0.93 * width, y + 0.8 * height, steps=2)
    page.mouse.up()
    page.locator("#shapes input").last.fill("kiosk")
    page.evaluate("document.activeElement.blur(); scrollTo(0, 0)")


def screenshot(browser: Browser, url: str, viewport: dict[str, int]) -> Image.Image:
    page = open_page(browser, url, viewport)
    draw_zone(page)
    picture = Image.open(io.BytesIO(page.screenshot()))
    page.close()
    return picture


def side_by_side(laptop: Image.Image, phone: Image.Image) -> Image.Image:
    """With rounded corners and a clear gap, for a light page or a dark one."""
    sheet = Image.new("RGBA", (laptop.width + GAP + phone.width, laptop.height))
    for picture, left in ((laptop, 0), (phone, laptop.width + GAP)):
        mask = Image.new("L", picture.size)
        ImageDraw.Draw(mask).rounded_rectangle((0, 0, *picture.size), GAP, 255)
        sheet.paste(picture, (left, 0), mask)
    return sheet


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        write_clip(Path(folder, "portraits.avi"))
        command = [sys.executable, "-m", "edge_shape", "run", Path(folder, "portraits.avi")]
        command += ["--zone", ZONE, "--preview", "--preview-address", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
            try:
                url = next(
                    found[0] for line in run.stderr if (found := re.search(r"http\S+", line))
                )
                pictures = [screenshot(browser, url, viewport) for viewport in (LAPTOP, PHONE)]
            finally:
                run.terminate()
    side_by_side(*pictures).save(Path(__file__).with_name("preview.png"), optimize=True)


if __name__ == "__main__":
    main()
