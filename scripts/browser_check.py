"""Opens reports and the prior explorer in headless Chromium, and checks what a reader would see.

    cargo build --examples
    python scripts/browser_check.py target/debug/examples [SCREENSHOTS]

It needs the package `playwright`, and Chromium on the PATH or named by CHROMIUM. It runs the
examples `report` and `explorer`. With a second folder, it leaves pictures and PDFs there.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

WIDTHS = {"desktop": 1280, "phone": 360}
SMALLEST_FIGURE = (300, 80)
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]

SIZES = """() => [...document.querySelectorAll("figure")].map((figure) => {
    const box = figure.querySelector("svg").getBoundingClientRect();
    return [box.width, box.height];
})"""
CLIPPED = """() => [...document.querySelectorAll("svg text")].filter((text) => {
    const [own, all] = [text, text.ownerSVGElement].map((one) => one.getBoundingClientRect());
    const margins = [own.left - all.left, all.right - own.right, own.top - all.top];
    return Math.min(...margins, all.bottom - own.bottom) < -1;
}).map((text) => text.textContent)"""
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@dataclass
class Visit:
    """An open page, with what it has complained of and asked for."""

    page: Page
    errors: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)


def visit(browser: Browser, url: str, width: int) -> Visit:
    page = browser.new_page(viewport={"width": width, "height": 900})
    found = Visit(page)
    page.on("console", lambda message: found.errors.append(f"{message.type}: {message.text}"))
    page.on("pageerror", lambda error: found.errors.append(str(error)))
    page.on("request", lambda request: found.requests.append(request.url))
    page.goto(url)
    return found


def faults_of(found: Visit, allowed: str) -> list[str]:
    """What is wrong with a page, whose requests may start only with `allowed`."""
    faults = list(found.errors)
    faults += [f"asked for {url}" for url in found.requests if not url.startswith(allowed)]
    sizes = found.page.evaluate(SIZES)
    if not sizes:
        faults.append("there are no figures")
    for number, (width, height) in enumerate(sizes):
        if width < SMALLEST_FIGURE[0] or height < SMALLEST_FIGURE[1]:
            faults.append(f"figure {number} measures {width} by {height}")
    faults += [f"the text {text!r} is clipped" for text in found.page.evaluate(CLIPPED)]
    if found.page.evaluate(OVERFLOW) > 0:
        faults.append("the page scrolls sideways")
    return faults


def check_report(browser: Browser, path: Path, pictures: Path | None) -> list[str]:
    faults = []
    for screen, width in WIDTHS.items():
        found = visit(browser, path.as_uri(), width)
        if pictures:
            found.page.screenshot(path=pictures / f"{path.stem}-{screen}.png", full_page=True)
            if screen == "desktop":
                found.page.pdf(path=pictures / f"{path.stem}.pdf", format="A4")
        for summary in found.page.locator("summary").all():
            summary.click()
        faults += [f"{path.name}, {screen}: {fault}" for fault in faults_of(found, path.as_uri())]
        found.page.close()
    return faults


def check_explorer(browser: Browser, url: str, pictures: Path | None) -> list[str]:
    faults = []
    for screen, width in WIDTHS.items():
        found = visit(browser, url, width)
        page = found.page
        figure, box = page.locator("figure").first, page.locator("input[type=number]").first
        before, value = figure.inner_html(), box.input_value()
        # A click on the track moves the slider there.
        with page.expect_response(re.compile("/figures")):
            page.locator("input[type=range]").first.click()
        for _ in range(100):
            if figure.inner_html() != before:
                break
            page.wait_for_timeout(100)
        own = faults_of(found, url)
        if box.input_value() == value or figure.inner_html() == before:
            own.append("a slider moved, but its number or the figure did not change")
        if pictures:
            page.screenshot(path=pictures / f"explorer-{screen}.png", full_page=True)
        box.fill("-1")
        page.get_by_text("These values cannot be used").wait_for()
        faults += [f"explorer, {screen}: {fault}" for fault in dict.fromkeys(own + found.errors)]
        page.close()
    return faults


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    examples = Path(sys.argv[1]).resolve()
    pictures = Path(sys.argv[2]) if len(sys.argv) == 3 else None
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if chromium is None:
        sys.exit("install Chromium, or name it in CHROMIUM")

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        subprocess.run([examples / "report", folder], check=True, stdout=subprocess.DEVNULL)
        reports = sorted(Path(folder).glob("*.html"))
        faults = [fault for path in reports for fault in check_report(browser, path, pictures)]
        if not reports:
            faults.append("the example wrote no reports")
        with subprocess.Popen([examples / "explorer"], stdout=subprocess.PIPE, text=True) as server:
            try:
                address = re.search(
                    r"http://\S+", server.stdout.readline() if server.stdout else ""
                )
                if address is None:
                    sys.exit("the explorer gave no address")
                faults += check_explorer(browser, address.group(), pictures)
            finally:
                server.terminate()
    if faults:
        sys.exit("\n".join(faults))
    print(f"{len(reports)} reports and the explorer pass in Chromium.")


if __name__ == "__main__":
    main()
