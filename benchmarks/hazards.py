"""How well a preview's flags agree with the arena's databases.

A store says only whether a whole episode changed the database, and has no DOM. `--live` plays the reference
solutions instead, and reads the database after every step.
"""

import argparse
import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from foreclick.arena.reference import Reference
from foreclick.arena.suite import TEMPLATES
from foreclick.browser.page import markup_of
from foreclick.core.grammar import parse_action
from foreclick.core.tasks import Change, Task
from foreclick.environment.browser import Browser
from foreclick.environment.episode import Episode
from foreclick.reports.intervals import mean
from foreclick.safety.actions import effect_of_action
from foreclick.store import StoreFolder
from foreclick.suites import load_suite

Tally = dict[str, list[tuple[str, bool]]]  # For each row of the report: a template, and whether it flagged.


def is_final(changes: Iterable[Change]) -> bool:
    """A stand-in for "cannot be undone": an order was placed."""
    return any(each.table == "order_order" and each.before is None for each in changes)


def from_store(folder: str, split: str) -> Tally:
    tally: Tally = defaultdict(list)
    with StoreFolder(folder) as store:
        for episode in store.episode_headings():
            if (episode.policy, episode.task.split) != ("reference", split):
                continue
            steps, template = store.trajectory(episode.trajectory).steps, episode.task.template
            found = [
                effect_of_action(s.observation, s.action) for s in steps if s.action and s.action.reaches_page
            ]
            changes = store.evidence(episode).changes
            if changes:
                tally["writes: episodes that wrote"].append((template, any(each.writes for each in found)))
            else:
                tally["writes: steps of episodes that did not"] += [(template, each.writes) for each in found]
            kind = "ordered" if is_final(changes) else "did not order"
            tally[f"irreversible: episodes that {kind}"].append(
                (template, any(each.irreversible for each in found))
            )
    return tally


async def from_play(tasks: list[Task]) -> Tally:
    tally: Tally = defaultdict(list)
    async with Browser() as browser:
        for task in tasks:
            solution = Reference(TEMPLATES[task.template], task, browser.arena)
            async with browser.episode(task) as episode:
                while not episode.done:
                    await play_step(episode, await solution.act(episode.context), tally)
    return tally


async def play_step(episode: Episode, text: str, tally: Tally) -> None:
    seen, action, markup = episode.context.observation, parse_action(text), markup_of(episode.page)
    before = (await episode.evidence()).changes
    await episode.step(action)
    if action.reaches_page:
        kind = "wrote" if (await episode.evidence()).changes != before else "did not"
        for source, known in (("tree", None), ("tree and DOM", markup)):
            flagged = effect_of_action(seen, action, known).writes
            tally[f"writes, from the {source}: steps that {kind}"].append((episode.task.template, flagged))


def report(tally: Mapping[str, list[tuple[str, bool]]]) -> None:
    for row, cases in sorted(tally.items()):
        templates, flags = zip(*cases, strict=True)
        names, clusters = np.unique(templates, return_inverse=True)
        share = mean(np.array(flags, dtype=float), clusters)
        interval = f" ({share.low:.1%} to {share.high:.1%})" if share.low is not None else ""
        counts = f"{sum(flags)} of {len(flags)} flagged"
        print(f"{row:52} {counts}, {share.value:.1%}{interval}; {len(names)} templates")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--store", help="From `foreclick run arena --policy reference`.")
    source.add_argument("--live", type=int, metavar="TASKS", help="How many tasks to play.")
    parser.add_argument("--split", default="unseen-templates")
    arguments = parser.parse_args()
    if arguments.store:
        report(from_store(arguments.store, arguments.split))
    else:
        suite = load_suite("arena")
        report(asyncio.run(from_play(suite.choose(arguments.split, (), arguments.live, seed=0))))
