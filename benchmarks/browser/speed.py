"""Foreclick beside BrowserGym 0.14, on the same Chromium and the same pages, taking turns in each round."""

import argparse
import asyncio
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from threading import Thread
from time import perf_counter
from typing import NamedTuple

from sides import Foreclick, Move, browsergym
from tokenizers import Tokenizer

import foreclick
from foreclick.browser.cdp.chromium import find_chromium
from foreclick.core.tree import parse_tree

OURS, TUNED, DEFAULT, FLOOR = "Foreclick", "BrowserGym tuned", "BrowserGym default", "floor"
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTROLS = {
    "button",
    "link",
    "textbox",
    "searchbox",
    "checkbox",
    "radio",
    "combobox",
    "option",
    "tab",
    "menuitem",
}
# Between two turns, so that no side is timed while another's browser still tidies up.
PAUSE_SECONDS = 0.3


class Scenario(NamedTuple):
    steps: list[Move]  # None of them navigates.
    prefix: list[Move]
    branches: list[Move]


def fills(role: str, name: str, count: int) -> list[Move]:
    return [Move("fill", role, name, f"text {number}") for number in range(count)]


SCENARIOS = {
    "miniwob": Scenario(
        [*fills("textbox", "", 3), *[Move("click", "textbox", "")] * 3],
        fills("textbox", "", 3),
        [*fills("textbox", "", 3), Move("click", "textbox", ""), Move("click", "button", "Login")],
    ),
    "admin": Scenario(
        [*fills("textbox", "Search", 3), *[Move("click", "checkbox", "Select this object")] * 3],
        [
            Move("fill", "textbox", "Search", "user01"),
            Move("click", "button", "Search"),
            Move("click", "link", "user012"),
        ],
        [
            Move("fill", "textbox", "First name", "Ada"),
            Move("click", "checkbox", "Staff status"),
            *(Move("click", "link", name) for name in ("Home", "Groups", "Users")),
        ],
    ),
    "docs": Scenario(fills("textbox", "Quick search", 2), [], []),
}


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(name: str, docs: Path):
    if name == "miniwob":
        with foreclick.MiniWob() as suite:
            yield suite.url("login-user")
    elif name == "admin":
        with subprocess.Popen(
            [sys.executable, Path(__file__).with_name("admin.py")], stdout=subprocess.PIPE
        ) as app:
            try:
                yield f"http://127.0.0.1:{int(app.stdout.readline())}/admin/auth/user/"
            finally:
                app.terminate()
    else:
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=docs)) as server:
            Thread(target=server.serve_forever, daemon=True).start()
            yield f"http://127.0.0.1:{server.server_port}/library/datetime.html"
            server.shutdown()


async def timed(times: list[float], work) -> None:
    began = perf_counter()
    await work
    times.append((perf_counter() - began) * 1000)


async def one_round(label: str, side, scenario: Scenario, times) -> None:
    await timed(times["reset"][label], side.reset())
    for move in scenario.steps:
        await timed(times["step"][label], side.step(move))
        if label == OURS:
            await timed(times["step"][FLOOR], side.floor())
    if scenario.branches:
        if label == OURS:  # Reaching the state is not timed for either side.
            await side.reset()
            for move in scenario.prefix:
                await side.step(move)
        await timed(times["five branches"][label], side.branches(scenario.prefix, scenario.branches))
    await asyncio.sleep(PAUSE_SECONDS)


def compare_trees(ours: str, theirs: str) -> None:
    def controls(tree):
        return Counter((node.role, node.name) for node in parse_tree(tree).nodes if node.role in CONTROLS)

    tokenizer = Tokenizer.from_pretrained(TOKENIZER)
    bare = "\n".join(line for line in theirs.splitlines() if not line.lstrip().startswith("InlineTextBox"))
    own, other, other_bare = (len(tokenizer.encode(tree).ids) for tree in (ours, theirs, bare))
    print(f"  tokens: {own:,} against {other:,}, {1 - own / other:.0%} fewer", end="")
    print(f" ({1 - own / other_bare:.0%} without its InlineTextBox lines)")
    lost = controls(theirs) - controls(ours)
    print(f"  controls: {lost.total()} of {controls(theirs).total():,} lost {list(lost)[:5] or ''}")


def report(times) -> None:
    for measure, by_side in times.items():
        print(f"  {measure}")
        for label, each in by_side.items():
            ratio = median(each) / median(by_side[OURS])
            print(
                f"    {label:20}{median(each):9,.0f} ms ({min(each):,.0f} to {max(each):,.0f}) {ratio:8.2f}x"
            )


async def contest(name: str, url: str, arguments: argparse.Namespace) -> None:
    async with AsyncExitStack() as stack:
        sides = {OURS: Foreclick(await stack.enter_async_context(foreclick.browse(url)))}
        for label in [] if not arguments.gym else (TUNED, DEFAULT):
            gym = browsergym(arguments.gym, find_chromium(), url, label.split()[1])
            sides[label] = await stack.enter_async_context(gym)
        for side in sides.values():  # Starting the browser is not timed.
            await side.reset()
        print(
            f"{name}: {await sides[OURS].floor():,} nodes. Median (least to most), and the ratio to {OURS}."
        )
        if arguments.gym:
            compare_trees(sides[OURS].tree, sides[TUNED].tree)
        times = defaultdict(lambda: defaultdict(list))
        for _ in range(arguments.rounds):
            for label, side in sides.items():
                await one_round(label, side, SCENARIOS[name], times)
        report(times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--gym", help="a Python that has browsergym-core 0.14. Without it Foreclick runs alone"
    )
    parser.add_argument(
        "--docs", type=Path, default="/usr/share/doc/python3.11/html", help="Python's HTML manual"
    )
    parser.add_argument("--pages", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.pages:
        with serving(name, arguments.docs) as url:
            asyncio.run(contest(name, url, arguments))
