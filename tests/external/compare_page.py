#!/usr/bin/env python3
"""Drives the page of `mistrace compare` in headless Chromium, with a real mouse, keyboard and touch screen.

    compare_page.py BINARY [--screenshots DIR]

Needs `chromium` on PATH, and: pip install playwright OpenEXR
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import OpenEXR
from playwright.sync_api import Page, sync_playwright

WIDTH, HEIGHT = 96, 64
STRATEGIES = ["bsdf", "light", "power"]
TITLE = "<script>document.title='ran'</script>"
LABELS = ["</script><img src=x onerror=alert(1)>", "=1+1", "power"]
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LEFT_CORNER = """() =>
    [...document.querySelectorAll('.view:not([hidden]) canvas')].map(c => c.style.left + c.style.width)"""
COLOR = """([index, x, y]) =>
    [...document.querySelectorAll('canvas')[index].getContext('2d').getImageData(x, y, 1, 1).data].slice(0, 3)"""


def check(holds: bool, claim: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {claim}")
    print(f"ok: {claim}")


def open_report(page: Page, folder: Path) -> list[str]:
    """Opens the page, and gives a list that fills with its errors, dialogs and requests for other files."""
    address, faults = (folder / "report.html").as_uri(), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("request", lambda sent: None if sent.url.startswith((address, "data:")) else faults.append(sent.url))
    page.goto(address)
    page.wait_for_selector("#viewer[data-ready]")
    return faults


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).click()


def screen_point(page: Page, x: float, y: float) -> tuple[float, float]:
    """Where the middle of a pixel is in the first view, when it is not zoomed."""
    box = page.locator(".view:not([hidden])").first.bounding_box()
    assert box is not None
    return box["x"] + (x + 0.5) / WIDTH * box["width"], box["y"] + (y + 0.5) / HEIGHT * box["height"]


def drag(page: Page, start: tuple[float, float], end: tuple[float, float]) -> None:
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def shown(page: Page) -> list[str]:
    return page.locator(".view:not([hidden]) span").all_text_contents()


def srgb(linear: float) -> float:
    return 255 * min(1.0, 12.92 * linear if linear <= 0.0031308 else 1.055 * linear ** (1 / 2.4) - 0.055)


def on_a_desktop(page: Page, folder: Path) -> None:
    faults = open_report(page, folder)
    check(page.title() == TITLE and page.locator("h1").inner_text() == TITLE, "the title stays text")
    check(page.locator("#flips button").all_text_contents() == LABELS, "labels stay text")

    x, y = 70, 58
    channels = OpenEXR.File(str(folder / "power" / "render.exr"), separate_channels=True).channels()
    stored = [float(channels[name].pixels[y, x]) for name in ["R", "G", "B", "variance.Y", "ess.Y"]]
    page.mouse.move(*screen_point(page, x, y))
    check(page.locator("#readout th").first.inner_text() == f"Pixel {x},{y}", "the readout follows the mouse")
    cells = page.locator("#readout tr").last.locator("td").all_text_contents()
    read = [float(number) for cell in (cells[3], cells[1], cells[2]) for number in cell.split(",")]
    check(all(abs(a / b - 1) < 0.011 for a, b in zip(read, stored, strict=True)), "its numbers are render.exr's")

    page.locator("#right").select_option(index=2)
    page.locator("#left").select_option(index=0)
    for stops in (0, 2):
        page.locator("#exposure").fill(str(stops))
        drawn = page.evaluate(COLOR, [2, x, y])
        expected = [srgb(value * 2**stops) for value in stored[:3]]
        check(all(abs(a - b) < 2 for a, b in zip(drawn, expected, strict=True)), f"the colours are right at +{stops}")
    page.locator("#exposure").fill("0")

    check(shown(page) == [LABELS[0], LABELS[2]], "the wipe shows the two chosen")
    drag(page, screen_point(page, WIDTH / 2, 10), screen_point(page, WIDTH / 4, 10))
    check(abs(float(page.locator("#wipe").input_value()) - 25) < 2, "the divider can be dragged")
    page.keyboard.press("2")
    check(shown(page) == [LABELS[1]], "a number key flips")

    press(page, "Side by side")
    press(page, "Variance")
    check(page.locator(".key:visible").count() == 1, "a map has its colour bar")
    check(page.evaluate(COLOR, [2, x, y]) != drawn, "the map replaces the image")
    page.mouse.dblclick(*screen_point(page, 48, 32))
    zoomed = page.evaluate(LEFT_CORNER)
    drag(page, screen_point(page, 48, 32), screen_point(page, 30, 32))
    panned = page.evaluate(LEFT_CORNER)
    check(len(panned) == 3 and len(set(panned)) == 1 and panned[0].endswith("200%"), "zoom is linked")
    check(panned != zoomed, "dragging pans")

    links = [link.get_attribute("href") or "" for link in page.locator("nav a").all()]
    check(len(links) > 8 and all((folder / link).is_file() for link in links), "every link leads to a file")
    check(not faults, f"there is no error, dialog or request {faults or ''}")


def on_a_phone(page: Page, folder: Path) -> None:
    faults = open_report(page, folder)
    check(page.evaluate("document.documentElement.scrollWidth") <= 375, "nothing is wider than a phone")
    page.locator("#stage").scroll_into_view_if_needed()
    page.touchscreen.tap(*screen_point(page, 10, 50))
    check(page.locator("#readout th").first.inner_text() == "Pixel 10,50" and not faults, "a tap reads a pixel")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--screenshots", type=Path)
    arguments = parser.parse_args()
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH")
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        command = [arguments.binary, "compare", "veach-mis", "--size", f"{WIDTH}x{HEIGHT}", "--spp", "64", "-o", name]
        command += ["--strategies", ",".join(STRATEGIES), "--title", TITLE, "--labels", ",".join(LABELS)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        desktop = browser.new_page(viewport={"width": 1280, "height": 1000}, offline=True)
        phone = browser.new_page(viewport={"width": 375, "height": 700}, is_mobile=True, has_touch=True, offline=True)
        for page, test in [(desktop, on_a_desktop), (phone, on_a_phone)]:
            test(page, Path(name))
            if arguments.screenshots:
                page.screenshot(path=arguments.screenshots / f"{test.__name__}.png", full_page=True)
        browser.close()


if __name__ == "__main__":
    main()
