"""Walk a disposable copy of a site. Record each step with what it did to the data, and each tool's text.

PEERS has agent-browser/, from `npm install agent-browser`, and the virtual environments browser-use/ and
browser-use-0/, which have versions 1 and 0 of browser-use. The same command goes on.
"""

import argparse
import asyncio
import json
import random
import re
import tempfile
from collections import Counter
from pathlib import Path

from peers import SELECTOR, Peers, Target, attach, chromium_with_a_port

from foreclick.browser.options import Options, read_options
from foreclick.browser.page import markup_of, out_of_sight
from foreclick.core.actions import Action
from foreclick.core.errors import Unscored
from foreclick.core.grammar import make_action
from foreclick.core.outcomes import loses_data
from foreclick.core.types import Step
from foreclick.core.urls import origin_of
from foreclick.environment.browser import Browser
from foreclick.exploration.completion import WriteAttempt, marker_for, plans_to_write
from foreclick.exploration.log import ExplorationLog
from foreclick.exploration.moves import PageMoves
from foreclick.exploration.sample_files import sample_folder
from foreclick.exploration.walker import BranchRecorder, Walker, after_loading
from foreclick.exploration.writes import intent_of
from foreclick.safety.controls import effect_of_address
from foreclick.safety.origins import Scope
from foreclick.safety.sessions import looks_signed_out
from foreclick.sites.command.site import CommandSite
from foreclick.store import StoreFolder

STEPS_A_WALK, LONGEST_PLAN, MOST_LINES, IDLE_WALKS, READING_SECONDS = 60, 10, 1200, 3, 90
TIMES_A_CONTROL, PAGES_SEARCHED, REMOVALS_A_PAGE = 2, 70, 2
_HOLDS_RECORDS = re.compile(r"list|edit|admin|settings|manage|/\d+")
SHARE_OF_REMOVALS = 0.5  # Deletions are rare, so where a page offers one it is often taken.


class StepFile:
    """One JSON line for each step that presses or chooses something. Typing alone is left out."""

    def __init__(self, file: Path, budget: int, peers: Peers) -> None:
        self._file, self._budget, self._peers = file, budget, peers
        rows = map(json.loads, file.read_text().splitlines()) if file.exists() else ()
        self.controls = Counter(row["control"] for row in rows)

    @property
    def is_full(self) -> bool:
        return self.controls.total() >= self._budget

    def control_of(self, branch: BranchRecorder, action: Action) -> str:
        tree, node = branch.seen.parsed, branch.seen.target_of(action)
        return re.sub(r"\d+", "0", f"{tree.page} {action.name} {node.role} {node.name}") if node else ""

    def is_new_removal(self, branch: BranchRecorder, action: Action) -> bool:
        is_new = self.controls[self.control_of(branch, action)] < TIMES_A_CONTROL
        return is_new and intent_of(branch.seen.target_of(action)) == "removes"

    async def before(self, branch: BranchRecorder, action: Action) -> dict | None:
        control, visit = self.control_of(branch, action), branch.page._visit
        is_typing = action.name in ("fill", "hover") and not action.get("press_enter")
        if not control or is_typing or self.is_full or self.controls[control] >= TIMES_A_CONTROL:
            return None
        element = visit.view.element(visit.view.line_of(action.target))
        if not (selector := await element.call(SELECTOR)):
            return None
        seen = branch.path[-1].observation
        try:
            async with asyncio.timeout(READING_SECONDS):
                texts = await self._peers.read(Target(visit.profile.tab.id, element.node, selector))
        except Exception as error:
            print(f"A page was not read: {error!r}", flush=True)
            return None
        return {"control": control, "url": seen.url, "texts": {"ours": (seen.tree, action.target), **texts}}

    def after(self, branch: BranchRecorder, row: dict) -> None:
        before, after = branch.path[-2:]
        if (changes := after.observation.changes) is not None and not after.observation.error:
            row |= {"action": str(before.action), "writes": bool(changes), "deletes": loses_data(changes)}
            self.controls[row["control"]] += 1
            with self._file.open("a") as stream:
                print(json.dumps(row), file=stream)


class RecordingBranch(BranchRecorder):
    steps: StepFile

    async def take(self, action: Action) -> None:
        row = await self.steps.before(self, action)
        await super().take(action)
        if row:
            self.steps.after(self, row)


async def take_walk(
    walker: Walker, log: ExplorationLog, options: Options, steps: StepFile, seed: int
) -> None:
    scope, chance = Scope(options.url, options.allow, exact=True), random.Random(seed)
    branch = RecordingBranch(walker.page, await walker.go_home(), log.mask, STEPS_A_WALK)
    branch.steps, start = steps, branch.seen

    def moves_on(branch: BranchRecorder) -> PageMoves:
        return PageMoves(branch.seen.parsed, markup_of(branch.page), scope.names, log.signs_out, seed)

    for _ in range(STEPS_A_WALK):
        tree, search, known = branch.seen.parsed, log.frontier.search, len(branch.path)
        is_out = looks_signed_out(tree) and not looks_signed_out(start.parsed)
        is_away = origin_of(branch.seen.url) != origin_of(start.url)
        if steps.is_full or branch.room <= 0 or is_out or is_away or len(tree.nodes) > MOST_LINES:
            return
        marker = marker_for(seed, known)
        if not (plans := plans_to_write(moves_on(branch), marker, out_of_sight(branch.page))):
            return
        search.note_offered(tree, plans)
        removals = [plan for plan in plans if steps.is_new_removal(branch, plan[-1])]
        removals *= chance.random() < SHARE_OF_REMOVALS
        plan = chance.choice(removals or log.frontier.choose(tree, plans, LONGEST_PLAN) or plans)
        await WriteAttempt(branch, moves_on, search, marker).run(plan)
        log.frontier.add(log.mask.steps(branch.path[known - 1 :]))


async def seek_deletions(walker: Walker, log: ExplorationLog, options: Options, steps: StepFile) -> None:
    """Open one page of each kind, and see through whatever offers to remove something."""
    scope, start = Scope(options.url, options.allow, exact=True), await walker.go_home()
    origin = origin_of(start[0].observation.url)
    waiting, kinds = [start[0].observation.url], Counter()

    def moves_on(branch: BranchRecorder) -> PageMoves:
        return PageMoves(branch.seen.parsed, markup_of(branch.page), scope.names, log.signs_out, 0)

    for _ in range(PAGES_SEARCHED):
        if steps.is_full or not waiting:
            return
        address = min(waiting, key=lambda each: (kinds[kind_of(each)], not _HOLDS_RECORDS.search(each)))
        waiting.remove(address)
        kinds[kind_of(address)] += 1
        seen = await walker.page.step(make_action("goto", address))
        branch = RecordingBranch(walker.page, (Step(0, seen, None),), log.mask, STEPS_A_WALK)
        branch.steps, tree = steps, branch.seen.parsed
        if looks_signed_out(tree):
            await walker.go_home()
            continue
        links = (node for node in tree.nodes if node.role == "link" and node.url.startswith("/"))
        safe = (e.url for e in links if intent_of(e) != "removes" and not effect_of_address(e.url).writes)
        waiting = list(dict.fromkeys((*waiting, *(origin + each for each in safe if "#" not in each))))
        for _ in range(REMOVALS_A_PAGE):
            plans = plans_to_write(moves_on(branch), "marker", out_of_sight(branch.page))
            if removals := [plan for plan in plans if steps.is_new_removal(branch, plan[-1])]:
                await WriteAttempt(branch, moves_on, log.frontier.search, "marker").run(removals[-1])


def kind_of(address: str) -> str:
    return re.sub(r"\d+|=[^&]*", "", address)


async def collect(asked: argparse.Namespace, home: Path, uploads: Path) -> None:
    place = asked.site
    async with Browser(chromium=chromium_with_a_port(home)) as browser:
        given = await asyncio.to_thread(browser.arena.options, [place])
        if isinstance(site := given.get("site"), CommandSite):
            site.expect_no_pauses()
        options = read_options(given.pop("url"), given | {"step_seconds": 45, "uploads": uploads})
        async with browser.browse(**dict(options)) as page, attach(asked.peers.resolve(), home) as peers:
            with StoreFolder(home / "store", create=True) as store:
                log, steps, idle = (
                    ExplorationLog(store, options, 0, place),
                    StepFile(asked.file, asked.budget, peers),
                    0,
                )
                start = await after_loading(page, await page.observe(), options)
                walker = Walker(browser, page, options, log.mask, start)
                if asked.deletions:
                    await seek_deletions(walker, log, options, steps)
                while not (asked.deletions or steps.is_full) and idle < IDLE_WALKS:
                    had = steps.controls.total()
                    try:
                        await take_walk(walker, log, options, steps, had * IDLE_WALKS + idle)
                    except Unscored as failure:
                        print(f"A walk ended early: {failure}", flush=True)
                    idle = 0 if steps.controls.total() > had else idle + 1
                    print(f"{log.site}: {steps.controls.total()} of {asked.budget} steps", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, metavar="PEERS")
    parser.add_argument("site", help="a site.toml, or one of the arena's sites")
    parser.add_argument("file", type=Path, help="the JSON Lines file to add the steps to")
    parser.add_argument("budget", type=int, help="steps, with those of earlier runs")
    parser.add_argument(
        "--deletions", action="store_true", help="search the site for what removes, and take that"
    )
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sample_folder() as samples:
        asyncio.run(collect(asked, Path(scratch), samples))
