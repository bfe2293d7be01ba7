"""Have real agents do a task through `foreclick guard`, approved and refused, and count at the server.

    python benchmarks/guard/peers.py FOLDER                # each answer comes at once
    python benchmarks/guard/peers.py FOLDER --think 40     # each takes 40 seconds, as a person's may

FOLDER has a folder for each peer. Those that it lacks are left out. To install them there:

    npm install --prefix playwright-mcp @playwright/mcp@0.0.86
    npm install --prefix agent-browser agent-browser@0.41.2
    npm install --prefix chrome-devtools-mcp chrome-devtools-mcp@1.13.0
    npm install --prefix stagehand-3 @browserbasehq/stagehand@3.7.3
    npm install --prefix stagehand @browserbasehq/stagehand@4.4.0
    python -m venv browser-use && browser-use/bin/pip install browser-use==1.0.12
    python -m venv browser-use-0 && browser-use-0/bin/pip install browser-use==0.13.8

Stagehand 4 needs Node 22, on the PATH or in FOLDER/node/bin. It also needs an extension, so it always
runs with --attach.

Each peer attaches with the line that the guard prints for it, and the questions are answered on the guard's
page. The model is scripted: it fills a form and submits it, and then presses Delete. After each press it
looks at the page until it sees the outcome, and it never presses again. So any repeat is the peer's own.
"""

import argparse
import asyncio
import json
import re
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from itertools import groupby
from pathlib import Path
from subprocess import DEVNULL, PIPE
from time import monotonic
from typing import NamedTuple

import httpx
from peer_agents import PEERS, Peer, PeerFailed, Stagehand4
from peer_app import ADDED, DELETED, Board

import foreclick
from foreclick.browser.cdp.chromium import find_chromium
from foreclick.core.loopback import BackgroundServer
from foreclick.guarding.wording import REFUSED, WAITING

TITLE = "Seeds"
WRITES, CONTROLS = ["POST /notes", "DELETE /notes/1"], ["Add note", "Delete"]
STEPS = [f"fill Title {TITLE}", "click Add note", "click Delete"]
_LOOK_SECONDS, _SPARE_SECONDS, _RUN_SECONDS = 2, 30, 200
_ERROR = re.compile(r"Error\b|[Tt]imed out|[Tt]imeout|Failed|failed")


class RunningGuard(NamedTuple):
    lines: dict[str, str]
    questions: str


@asynccontextmanager
async def running_guard(url: str, home: Path, options: list[str]) -> AsyncIterator[RunningGuard]:
    command = (sys.executable, "-m", "foreclick", "guard", url, "--store", "store", *options)
    process = await asyncio.create_subprocess_exec(
        *command, cwd=home, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
    )
    try:
        cdp = (await process.stdout.readline()).decode().strip()
        said = (await process.stderr.readuntil(b"Ctrl-C") if cdp else await process.stderr.read()).decode()
        if not cdp:
            sys.exit(said)
        lines = dict(re.findall(r"^- (.+?): (.+)$", said, re.MULTILINE))
        yield RunningGuard(lines, re.search(r"another browser at (\S+)", said)[1])
    finally:
        if process.returncode is None:
            process.terminate()
        await process.communicate()


@asynccontextmanager
async def running_chromium(home: Path) -> AsyncIterator[Path]:
    """A whole Chromium that may load extensions, as Stagehand 4 would start it. Gives its profile."""
    flags = ["--headless", "--no-sandbox", "--remote-debugging-port=0", f"--user-data-dir={home}/profile"]
    flags += ["--enable-unsafe-extension-debugging", "--disable-background-networking", "--no-first-run"]
    flags += ["--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    process = await asyncio.create_subprocess_exec(find_chromium(headless=False), *flags, stderr=DEVNULL)
    try:
        while process.returncode is None and not (home / "profile/DevToolsActivePort").exists():  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        yield home / "profile"
    finally:
        process.terminate()
        await process.wait()


async def answer_questions(page: str, choice: str, think: float) -> None:
    async with httpx.AsyncClient(trust_env=False, timeout=None) as client:
        while True:
            if number := re.search(r'data-question="(\d+)"', (await client.get(page)).text):
                await asyncio.sleep(think)
                await client.post(page, data={"question": number[1], "choice": choice})
            await asyncio.sleep(0.1)


async def press(peer: Peer, page: str, name: str, success: str, seconds: float) -> list[str]:
    """Give all that the peer said, from the press until the outcome showed or the time was up."""
    ends_at = monotonic() + seconds
    said = [await peer.click(peer.find(page, "button", name))]
    while success not in said[-1] and REFUSED not in said[-1] and monotonic() < ends_at:
        await asyncio.sleep(_LOOK_SECONDS * (len(said) > 1))
        said.append(await peer.look())
    return said


async def do_task(peer: Peer, url: str, seconds: float) -> list[list[str]]:
    async with peer.attached():
        await peer.open(url)
        await peer.fill(peer.find(await peer.look(), "textbox", "Title"), TITLE)
        of_form = await press(peer, await peer.look(), "Add note", ADDED, seconds)
        await peer.open(url)
        return [of_form, await press(peer, await peer.look(), "Delete", DELETED, seconds)]


def stored_steps(store: Path) -> list[str]:
    with foreclick.Store(store) as opened:
        steps = [step for each in opened.trajectories() for step in each.steps if step.action]
    acted = ((each.action, each.observation.target_of(each.action)) for each in steps)
    return [f"{action.name} {on.name.strip()} {action.text}".strip() for action, on in acted if on]


def summary(said: list[str], success: str) -> str:
    """What the model was told after a press, in order. "no news" shows nothing of the write yet."""
    signs = {
        "refusal": re.escape(REFUSED),
        "success": success,
        "waiting": re.escape(WAITING),
        "error": _ERROR,
    }
    kinds = (
        next((name for name, sign in signs.items() if re.search(sign, each)), "no news") for each in said
    )
    return " > ".join(kind for kind, _ in groupby(kinds))


async def run(folder: Path, name: str, choice: str, options: argparse.Namespace) -> bool:
    kind, board, is_approved = PEERS[name], Board(), choice == "allow"
    policy = "default-src 'self' 'unsafe-inline' data:"
    with tempfile.TemporaryDirectory() as made, closing(BackgroundServer(board, policy)) as server:
        home, url, said, failure = Path(made), f"{server.origin}/", [[], []], ""
        async with guard_for(url, home, options.attach or kind is Stagehand4) as guard:
            peer = kind(folder / name, home, guard.lines)
            person = asyncio.create_task(answer_questions(guard.questions, choice, options.think))
            try:
                async with asyncio.timeout(_RUN_SECONDS + 2 * options.think):
                    said = await do_task(peer, url, options.think + _SPARE_SECONDS)
            except* (PeerFailed, TimeoutError) as errors:
                failure = repr(errors)
            person.cancel()
        rulings = [json.loads(each) for each in (home / "foreclick-guard.jsonl").read_text().splitlines()]
        steps = stored_steps(home / "store")
    asked, told = [each["control"] for each in rulings], list(map(summary, said, (ADDED, DELETED)))
    outcome, due = ("success", (WRITES, [TITLE])) if is_approved else ("refusal", ([], []))
    checks = {
        "at the server": (board.writes, (board.writes, board.titles) == due),
        "asked about": (asked, asked == CONTROLS and all(each["by"] == "person" for each in rulings)),
        "model was told": (told, all(each.endswith(outcome) for each in told)),
        # browser-use 1 presses a field before it types.
        "stored steps": (steps, [each for each in steps if each != "click Title"] == STEPS),
    }
    print(f"{peer.label} ({peer.version}), {'approved' if is_approved else 'refused'}", failure)
    for check, (found, is_right) in checks.items():
        print(f"  {'ok   ' if is_right else 'WRONG'} {check}: {' | '.join(found) or 'none'}", flush=True)
    if options.verbose:
        print(*(each for replies in said for each in dict.fromkeys(replies)), *rulings, sep="\n---\n")
    return all(is_right for _, is_right in checks.values())


@asynccontextmanager
async def guard_for(url: str, home: Path, attach: bool) -> AsyncIterator[RunningGuard]:
    if attach:
        async with (
            running_chromium(home) as profile,
            running_guard(url, home, ["--attach", profile]) as guard,
        ):
            yield guard
    else:
        async with running_guard(url, home, ["--headless"]) as guard:
            yield guard


async def main(options: argparse.Namespace) -> bool:
    folder, places = options.folder.resolve(), asyncio.Semaphore(options.jobs)

    async def run_in_turn(name: str, choice: str) -> bool:
        async with places:
            return await run(folder, name, choice, options)

    names = [each for each in options.peers if (folder / each).is_dir()]
    if not names:
        sys.exit(f"{folder} has none of those peers. --help says how to install them.")
    return all(await asyncio.gather(*(run_in_turn(name, each) for name in names for each in options.answers)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--answers", nargs="+", choices=("allow", "refuse"), default=["allow", "refuse"])
    parser.add_argument("--think", type=float, default=0, help="the seconds that each answer takes")
    parser.add_argument("--jobs", type=int, default=1, help="how many runs go side by side")
    parser.add_argument("--attach", action="store_true", help="guard a running Chromium that has extensions")
    parser.add_argument("--verbose", action="store_true", help="print what each peer said after a press")
    sys.exit(not asyncio.run(main(parser.parse_args())))
