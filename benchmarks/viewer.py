"""How long each of the viewer's views takes to open in a browser, and its memory as the store grows.

It opens views by following the viewer's own links at random, so no page is chosen for being quick.
"""

import argparse
import asyncio
import random
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import psutil
from playwright.async_api import Page, async_playwright
from scale import FORECLICK, write_copy

from foreclick.browser.cdp.chromium import find_chromium

SEARCHES = ("e", "order", "merge request", "nothing has these words")


async def wander(page: Page, home: str, each: int) -> dict[str, list[float]]:
    """Milliseconds until the load event, for up to `each` addresses of every view."""
    chance, times, seen = random.Random(0), defaultdict[str, list[float]](list), set[str]()
    found = defaultdict[str, set[str]](
        set, {"/": {home}, "/search": {f"{home}search?q={words}" for words in SEARCHES}}
    )
    while views := [view for view in sorted(found) if found[view] - seen and len(times[view]) < each]:
        view = min(views, key=lambda name: len(times[name]))
        seen.add(url := chance.choice(sorted(found[view] - seen)))
        began = time.perf_counter()
        response = await page.goto(url)
        times[view].append((time.perf_counter() - began) * 1000)
        assert response and response.ok, url
        for link in await page.evaluate("[...document.links].map((link) => link.href.split('#')[0])"):
            if link.startswith(home):
                found[urlsplit(link).path].add(link)
    return times


@contextmanager
def viewing(store: Path, model: Path) -> Iterator[tuple[str, psutil.Process]]:
    command = [*FORECLICK, "view", store, "--world-model", model, "--port", "0", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield server.stdout.readline().strip(), psutil.Process(server.pid)
        finally:
            server.terminate()


def in_short(times: list[float]) -> str:
    return f"{len(times):3} pages, median {median(times):4.0f} ms, most {max(times):4.0f} ms"


def held(server: psutil.Process) -> str:
    return f"{server.memory_info().rss / 2**20:.0f} MB"


async def measure(page: Page, store: Path, model: Path, each: int) -> None:
    began = time.perf_counter()
    with viewing(store, model) as (home, server):
        await page.goto(home)
        print(f"  The first page is shown {time.perf_counter() - began:.1f} s after the command")
        early = await wander(page, home, 3)
        print(f"  While the store is read: {in_short(list(chain(*early.values())))}")
        await page.goto(home)
        await page.locator("#reading").wait_for(state="hidden", timeout=0)
        print(f"  The whole store is read after {time.perf_counter() - began:.0f} s, in {held(server)}")
        for view, times in sorted((await wander(page, home, each)).items()):
            print(f"  {view:12}{in_short(times)}")
        print(f"  After these pages the server holds {held(server)}", flush=True)


def multiplied(data: Path, times: int, work: Path) -> Path:
    for copy in range(times):
        (work / "data" / str(copy)).mkdir(parents=True)
        for file in data.glob("*.parquet"):
            write_copy(file, work / "data" / str(copy) / file.name, copy)
    command = [*FORECLICK, "import", "go-browse", work / "data", "--store", work / "S"]
    subprocess.run(command, check=True, capture_output=True)
    return work / "S"


async def main(arguments: argparse.Namespace) -> None:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=find_chromium())
        page = await browser.new_page(viewport={"width": 1280, "height": 800})
        print("The store")
        await measure(page, arguments.store, arguments.model, arguments.pages)
        if arguments.data:
            with tempfile.TemporaryDirectory() as work:
                larger = multiplied(arguments.data, arguments.times, Path(work))
                print(f"The data {arguments.times} times")
                await measure(page, larger, arguments.model, arguments.pages)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--data", type=Path, help="a folder of Go-Browse's Parquet files, for a larger store")
    parser.add_argument("--times", type=int, default=4)
    parser.add_argument("--pages", type=int, default=40, help="of each view")
    asyncio.run(main(parser.parse_args()))
