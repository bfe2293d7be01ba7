"""Foreclick beside Playwright written by hand, on the same Chromium and static pages, taking turns."""

import argparse
import asyncio
import random
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from statistics import median, quantiles
from time import perf_counter

from peers import agent_browser, bare, playwright
from sides import Foreclick, Move

import foreclick
from foreclick.browser.cdp.chromium import find_chromium

OURS, PLAYWRIGHT = "Foreclick", "Playwright"
FIELDS, ROWS, LINKS_A_ROUND = 25, 60, 10
# Between two turns, so that no side is timed while another's browser still tidies up.
PAUSE_SECONDS = 0.3
# A page without scripts is spared some work, so this shows what any other page costs.
SCRIPTED = """<style>a:hover, input:focus { color: teal }</style>
<script>addEventListener("keydown", (event) => event.key === "?" && alert("Help"))</script>"""


def fill(number: int) -> Move:
    return Move("fill", "textbox", f"Field {number:02}", f"text {number}")


def link(number: int) -> Move:
    return Move("click", "link", f"Row {number:02}")


# The first page, the three steps before the branches, and the five branches.
BRANCHES = {
    "five links after three links": ("0.html", [*map(link, (1, 2, 3))], [*map(link, (5, 15, 25, 35, 45))]),
    "five fills after two links and a fill": (
        "0.html",
        [link(1), Move("click", "link", "Form"), fill(0)],
        [*map(fill, (3, 8, 13, 18, 23))],
    ),
    "five fills after three fills": ("form.html", [*map(fill, (0, 1, 2))], [*map(fill, (3, 8, 13, 18, 23))]),
}


@contextmanager
def static_site(head: str = ""):
    """A form, and a table for each link, so that no link leads to a page that was just read."""
    fields = "".join(f"<p><label>Field {each:02} <input name=f{each}></label></p>" for each in range(FIELDS))
    pages = {"form": f"<form>{fields}<button>Send</button></form>"}
    for page in range(ROWS):
        rows = (f"<tr><td><a href={n}.html>Row {n:02}</a><td>{n * page}<td>Owner {n}" for n in range(ROWS))
        pages[page] = f"<a href=form.html>Form</a><table><tr><th>Name<th>Size<th>Owner{''.join(rows)}</table>"
    with tempfile.TemporaryDirectory() as folder:
        for name, body in pages.items():
            Path(folder, f"{name}.html").write_text(
                f"<!doctype html><title>{name}</title>{head}<h1>Page {name}</h1>{body}"
            )
        command = [
            sys.executable,
            "-u",
            "-m",
            "http.server",
            "--bind",
            "127.0.0.1",
            "--directory",
            folder,
            "0",
        ]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server:
            try:
                yield re.search(r"http://[\d.:]+/", server.stdout.readline())[0]
            finally:
                server.terminate()


class Episodes(Foreclick):
    """Steps are taken in one warm page. Each set of branches has a new episode, with no fork yet."""

    def __init__(self, browser: foreclick.Browser, stack: AsyncExitStack) -> None:
        self._browser, self._stack, self._warm = browser, stack, None

    async def open(self, url: str) -> None:
        self._page = self._warm = self._warm or await self._stack.enter_async_context(
            self._browser.browse(url)
        )
        await self._page.step(f"goto({url!r})")

    @asynccontextmanager
    async def episode(self, url: str):
        async with self._browser.browse(url) as self._page:
            yield

    async def read(self) -> None:
        self.tree = (await self._page.observe()).tree

    async def branches(self, url: str, prefix: list[Move], moves: list[Move]) -> None:
        await super().branches(prefix, moves)


async def timed(times: list[float], work) -> None:
    began = perf_counter()
    await work
    times.append((perf_counter() - began) * 1000)


async def one_round(side, site: str, links: list[Move]) -> dict[str, list[float]]:
    times = defaultdict(list)
    for work, start, moves in (
        ("a fill", "form.html", map(fill, range(FIELDS))),
        ("a link", "0.html", links),
    ):
        await side.open(site + start)
        await side.read()
        for move in moves:
            await timed(times[work], side.step(move))
            shown = move.text or f"Page {int(move.name.split()[1])}"
            assert shown in str(side.tree), f"{type(side).__name__} did not show {shown!r}"
    for work, (start, prefix, moves) in BRANCHES.items():
        async with side.episode(site + start):
            await side.read()
            for move in prefix:  # Reaching the state is not timed for any side.
                await side.step(move)
            await timed(times[work], side.branches(site + start, prefix, moves))
    return times


def report(rounds: dict[str, list[dict[str, list[float]]]]) -> None:
    print("Median ms (quartiles), and how many times as fast as Playwright (least to most of the rounds).")
    for work in rounds[OURS][0]:
        print(work)
        theirs = [each[work] for each in rounds[PLAYWRIGHT]]
        for label, results in rounds.items():
            own = [each[work] for each in results]
            low, middle, high = quantiles([time for each in own for time in each])
            ratio = median(time for each in theirs for time in each) / middle
            ratios = [median(other) / median(each) for other, each in zip(theirs, own, strict=True)]
            spread = f"({min(ratios):.2f} to {max(ratios):.2f})"
            print(
                f"  {label:15}{middle:8,.1f} ({low:,.1f} to {high:,.1f})".ljust(50), f"{ratio:5.2f}", spread
            )


async def main(site: str, arguments: argparse.Namespace) -> None:
    chromium, chance = find_chromium(), random.Random(0)
    async with AsyncExitStack() as stack:
        browser = await stack.enter_async_context(foreclick.Browser(chromium=chromium))
        sides = {
            OURS: Episodes(browser, await stack.enter_async_context(AsyncExitStack())),
            PLAYWRIGHT: await stack.enter_async_context(playwright(chromium)),
            "bare protocol": await stack.enter_async_context(bare(chromium)),
        }
        if arguments.agent_browser:
            sides["agent-browser"] = await stack.enter_async_context(
                agent_browser(arguments.agent_browser, chromium)
            )
        rounds = defaultdict(list)
        for _ in range(1 + arguments.rounds):
            links = [*map(link, chance.sample(range(1, ROWS), LINKS_A_ROUND))]
            for label, side in sides.items():
                rounds[label].append(await one_round(side, site, links))
                await asyncio.sleep(PAUSE_SECONDS)
    print(f"{chromium}, {arguments.rounds} rounds after one that is not counted.")
    report({label: results[1:] for label, results in rounds.items()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="at least 2")
    parser.add_argument("--agent-browser", help="its program. Without it that side is left out")
    parser.add_argument("--scripted", action="store_true", help="give each page a script and a style sheet")
    given = parser.parse_args()
    with static_site(SCRIPTED * given.scripted) as address:
        asyncio.run(main(address, given))
