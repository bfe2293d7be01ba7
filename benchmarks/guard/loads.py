"""Time page loads through the guard beside a plain Chromium, in one run, on corpus apps.

Playwright attaches to each over the DevTools protocol, opens the same pages in turn, and waits for `load`.
It gets there once by the address, and once by a click on a link. A second plain Chromium is the control.
"""

import argparse
import json
import os
import signal
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
from command import guard_command
from playwright.sync_api import Error, Page, sync_playwright

import foreclick
from foreclick.browser.cdp.chromium import find_chromium, flags_for
from foreclick.core.urls import origin_of
from foreclick.reports.intervals import ratio
from foreclick.safety.controls import Control, effect_of

SIDES = ("plain", "guard", "control")
LINKS = """[...document.links].filter(each => each.origin === location.origin && !each.hash && !each.target
  && !each.href.endsWith('#') && each.href !== location.href && each.innerText.trim()
  && [each.getBoundingClientRect()].every(({x, y, width, height}) =>
    each.contains(document.elementFromPoint(x + width / 2, y + height / 2)))
).map(each => [each.href, each.innerText.trim(), each.getAttribute('href')])"""


@contextmanager
def plain_chromium(folder: Path) -> Iterator[str]:
    """The guard's program and flags, with a debugging port in place of the guard."""
    flags = [each for each in flags_for(headless=True) if "pipe" not in each]
    command = [find_chromium(), *flags, "--remote-debugging-port=0", f"--user-data-dir={folder}"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    ) as chromium:
        try:
            while not ((file := folder / "DevToolsActivePort").exists() and file.read_text()):
                time.sleep(0.05)
            yield f"http://127.0.0.1:{file.read_text().split()[0]}"
        finally:
            os.killpg(chromium.pid, signal.SIGKILL)


def links_of(page: Page, start: str, most: int) -> list[tuple[str, str]]:
    """The first links in sight that only open a page, each with its selector."""
    page.goto(start)
    found = {}
    for url, name, written in page.evaluate(LINKS):
        is_plain = not effect_of(Control(True, name, url, page=page.url)).writes
        if is_plain and "html" in page.request.get(url).headers.get("content-type", ""):
            selector = f"a[href={json.dumps(written)}]:has-text({json.dumps(name.split()[0])}):visible"
            page.goto(start)
            with suppress(Error), page.expect_navigation(timeout=3000):  # One may only open a menu.
                page.locator(selector).first.click()
            if page.url == url:
                found.setdefault(url, selector)
        if len(found) == most:
            break
    return list(found.items())


def seconds_of(page: Page, start: str, url: str, selector: str) -> dict[str, float]:
    began = time.perf_counter()
    page.goto(url)
    opened = time.perf_counter() - began
    page.goto(start)
    began = time.perf_counter()
    with page.expect_navigation():
        page.locator(selector).first.click()
    return {"address": opened, "link": time.perf_counter() - began}


def measure(app: Path, pages: int, rounds: int) -> dict[tuple[str, str], list[float]]:
    seconds = defaultdict(list)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        start = stack.enter_context(foreclick.Arena()).url(str(app / "site.toml"))
        # Nobody is there to answer, and a page that waits for an answer is not loading.
        (scratch / "foreclick-rules.toml").write_text(f'[[allow]]\nurl = "{origin_of(start)}/**"')
        playwright, tabs = stack.enter_context(sync_playwright()), {}
        for side in SIDES:
            running = guard_command(start, scratch) if side == "guard" else plain_chromium(scratch / side)
            address = stack.enter_context(running)
            browser = playwright.chromium.connect_over_cdp(getattr(address, "cdp", address))
            login = app / "login.json" if (app / "login.json").exists() else None
            tabs[side] = browser.new_context(storage_state=login).new_page()
        links = links_of(tabs["plain"], start, pages)
        for number in range(rounds + 1):  # The first only fills the caches.
            for at, (url, selector) in enumerate(links):
                for side in np.roll(SIDES, number + at):
                    for way, taken in seconds_of(tabs[side], start, url, selector).items():
                        seconds[way, side] += [taken] * bool(number)
    return seconds


def row(name: str, way: str, seconds: dict[tuple[str, str], list[float]]) -> str:
    plain, cells = np.array(seconds[way, "plain"]), []
    for side in SIDES[1:]:
        found = ratio(np.array(seconds[way, side]), plain, np.arange(len(plain)))
        cells.append(f"{found.value - 1:+.1%} ({found.low - 1:+.1%} to {found.high - 1:+.1%})")
    return f"|{name}|{way}|{len(plain)}|{1000 * plain.mean():.0f}|{'|'.join(cells)}|"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="The folder of the installed apps.")
    parser.add_argument("--apps", nargs="+", default=["redmine", "helpdesk", "postfixadmin", "mediawiki"])
    parser.add_argument("--pages", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=6)
    arguments, whole = parser.parse_args(), defaultdict(list)
    print("|App|By|Loads|Plain, ms|The guard|A second plain Chromium|\n" + "|---" * 6 + "|")
    for name in arguments.apps:
        seconds = measure(arguments.corpus / name, arguments.pages, arguments.rounds)
        for key, taken in seconds.items():
            whole[key] += taken
        print(*(row(name, way, seconds) for way in ("address", "link")), sep="\n", flush=True)
    print(*(row("All", way, whole) for way in ("address", "link")), sep="\n")


if __name__ == "__main__":
    main()
