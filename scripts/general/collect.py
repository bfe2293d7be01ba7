"""Record the transitions that the `general` world model learns from. The same command goes on.

`explore` forks at every state to compare outcomes. Learning needs only many of them, so this walks on from
each outcome to the next, which is several times quicker.
"""

import argparse
import asyncio
import random
from pathlib import Path

from foreclick.browser.options import Options, read_options
from foreclick.browser.page import markup_of, out_of_sight
from foreclick.core.actions import Action
from foreclick.core.errors import Unscored
from foreclick.core.grammar import make_action
from foreclick.core.tree import Tree
from foreclick.core.urls import origin_of
from foreclick.environment.browser import Browser
from foreclick.environment.sites import Arena
from foreclick.exploration.completion import WriteAttempt, marker_for, plans_to_write
from foreclick.exploration.log import ExplorationLog
from foreclick.exploration.moves import PageMoves
from foreclick.exploration.sample_files import sample_folder
from foreclick.exploration.walker import BranchRecorder, Walker, after_loading, repeatable
from foreclick.safety.origins import Scope
from foreclick.safety.sessions import looks_signed_out
from foreclick.sites.command.site import CommandSite
from foreclick.store import StoreFolder

STEPS_A_WALK, LONGEST_PLAN, MOST_LINES, IDLE_WALKS = 40, 10, 2500, 10
SHARE_OF_SLIPS = 0.06
WALK = 1000  # Keeps its paths apart from those of `explore` in the same store.


def slip(tree: Tree, chance: random.Random) -> Action:
    """What agents do and exploring does not: click on a field or a heading, scroll, wait or go back."""
    inert = [each for each, node in zip(tree.ids, tree.nodes, strict=True) if each and not node.url]
    kinds = {"textbox", "searchbox", "heading", "cell", "columnheader", "image", "paragraph", "listitem"}
    clicks = [make_action("click", each) for each in inert if tree.nodes[tree.find(each)].role in kinds]
    if clicks and chance.random() < 0.4:
        return chance.choice(clicks)
    return chance.choice([make_action("scroll", 0, 600), make_action("noop", 0), make_action("go_back")])


async def take_walk(walker: Walker, log: ExplorationLog, options: Options, chance: random.Random) -> None:
    scope, seed = Scope(options.url, options.allow, exact=True), chance.randrange(10_000)
    branch = BranchRecorder(walker.page, await walker.go_home(), log.mask, STEPS_A_WALK)
    start = branch.seen

    def moves_on(branch: BranchRecorder) -> PageMoves:
        return PageMoves(branch.seen.parsed, markup_of(branch.page), scope.names, log.signs_out, seed)

    try:
        for _ in range(STEPS_A_WALK):
            tree, search, known = branch.seen.parsed, log.frontier.search, len(branch.path)
            is_out = looks_signed_out(tree) and not looks_signed_out(start.parsed)
            is_away = origin_of(branch.seen.url) != origin_of(start.url)
            if branch.room <= 0 or is_out or is_away or len(tree.nodes) > MOST_LINES:
                break
            marker = marker_for(seed, known)
            plans = plans_to_write(moves_on(branch), marker, out_of_sight(branch.page))
            search.note_offered(tree, plans)
            if not plans:
                break
            chosen = log.frontier.choose(tree, plans, LONGEST_PLAN) or plans
            if chance.random() < SHARE_OF_SLIPS:
                await branch.take(slip(tree, chance))
            else:
                # The first are likeliest to write. A random one keeps the walk from circling among forms.
                plan = chance.choice(chosen if chance.random() < 0.7 else plans)
                await WriteAttempt(branch, moves_on, search, marker).run(plan)
            log.frontier.add(log.mask.steps(branch.path[known - 1 :]))
    except Unscored as failure:
        print(f"A walk ended early: {failure}", flush=True)
    if len(branch.path) > 1:
        log.record([branch.path])


async def collect(place: str, folder: Path, budget: int) -> None:
    with Arena() as arena, StoreFolder(folder, create=True) as store, sample_folder() as samples:
        given = await asyncio.to_thread(arena.options, [place]) | {"step_seconds": 15, "uploads": samples}
        if isinstance(site := given.get("site"), CommandSite):
            site.expect_no_pauses()
            given |= repeatable(0) | {"step_seconds": 15 + site.starting_allowance}
        options = read_options(given.pop("url"), given)
        log = ExplorationLog(store, options, 0, place, WALK)
        chance, idle = random.Random(len(log.paths)), 0
        async with Browser() as browser, browser.browse(**dict(options)) as page:
            start = await after_loading(page, await page.observe(), options)
            walker = Walker(browser, page, options, log.mask, start)
            while (had := log.frontier.actions) < budget and idle < IDLE_WALKS:
                await take_walk(walker, log, options, chance)
                idle = 0 if log.frontier.actions > had else idle + 1
                print(f"{log.site}: {log.frontier.actions:,} of {budget:,} transitions", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", help="a site.toml, or one of the arena's sites")
    parser.add_argument("store", type=Path)
    parser.add_argument("budget", type=int, help="distinct transitions, with those of earlier runs")
    asked = parser.parse_args()
    asyncio.run(collect(asked.site, asked.store, asked.budget))
