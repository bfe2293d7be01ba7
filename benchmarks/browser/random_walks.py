"""Random steps on real single-page apps: is each tree exact, and do forks verify with default settings?

A step only reads if the safety rule says so beforehand. Every fourth step is forked, whether or not the page
has sent a write by itself. The walk starts again after every 20 steps.
"""

import argparse
import asyncio
import random
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from difflib import unified_diff
from functools import partial
from pathlib import Path
from time import perf_counter

from apps import APPS, INSTALL, serving
from scipy.stats import binomtest

import foreclick
from foreclick.browser.observation.view import read_view
from foreclick.browser.page import markup_of
from foreclick.browser.settle import CAPPED
from foreclick.core.grammar import make_action
from foreclick.safety.actions import effect_of_action

WALK, FORK_EVERY = 20, 4
FIELDS = ("textbox", "searchbox")
OTHER_STEPS = ("scroll(0, 400)", "scroll(0, -400)", "keyboard_press('Escape')", "keyboard_press('Tab')")


def random_step(page: foreclick.Page, seen: foreclick.Observation, chance: random.Random):
    """Half of the time it favours newer elements, so that menus and dialogs are gone into."""
    view, markup = page._visit.view, markup_of(page)
    controls = [
        (str(number), line) for number, line in zip(view.ids, view.lines, strict=True) if line.is_control
    ]
    chance.shuffle(controls)
    if chance.random() < 0.5:
        controls[:] = sorted(controls[: max(8, len(controls) // 8)], key=lambda each: -int(each[0]))
    for number, line in controls if chance.random() < 0.9 else ():
        is_elsewhere = "url='http" in line.rest and "url='http://127.0.0.1" not in line.rest
        verb = "fill" if line.role in FIELDS else "click" if chance.random() < 0.9 else "hover"
        action = make_action(verb, number, *([chance.choice(["e", "text", "Tea"])] if verb == "fill" else []))
        if not (is_elsewhere or ", disabled" in line.rest or effect_of_action(seen, action, markup).writes):
            return action
    return chance.choice(OTHER_STEPS)


async def compare_trees(page: foreclick.Page) -> tuple[str, list[str]]:
    """A page may change by itself between the step and the fresh read. Then both are read once more."""
    for outcome in ("exact", "exact after the page moved on", "exact after the page moved on"):
        visit = page._visit
        own, fresh = visit.view, await read_view(visit.profile.tab)
        if [line[:4] for line in own.lines] == [line[:4] for line in fresh.lines]:
            return outcome, []
        if own.snapshots == fresh.snapshots:
            break
        await page.observe()
    return "different", list(unified_diff(own.bodies, fresh.bodies, n=0, lineterm=""))[2:10]


async def try_fork(page: foreclick.Page) -> str:
    try:
        async with page.fork():
            return ""
    except foreclick.Unscored as error:
        return str(error)


async def walk(name: str, url: str, steps: int, seed: int) -> Counter:
    counts, writes, chance = Counter(), [], random.Random(seed)
    async with foreclick.browse(url, on_write=writes.append) as page:
        seen, has_written = await page.observe(), False
        for step in range(1, steps + 1):
            writes.clear()
            began = perf_counter()
            seen = await page.step(action := random_step(page, seen, chance))
            counts["seconds in steps"] += perf_counter() - began
            is_capped, has_written = (
                page._visit.events.settled.startswith(CAPPED),
                has_written or bool(writes),
            )
            outcome, difference = await compare_trees(page)
            kinds = {"with an error": seen.error, "that wrote": writes, "that were capped": is_capped}
            counts.update([outcome, *(f"steps {kind}" for kind, applies in kinds.items() if applies)])
            if difference:
                print(f"  {name}, step {step}, {action}: {difference}", flush=True)
            if step % FORK_EVERY == 0:
                sent, began = len(writes), perf_counter()
                refusal = await try_fork(page)
                counts["seconds in forks"] += perf_counter() - began
                counts["writes during forks"] += len(writes) - sent  # The parent's late ones count too.
                for kind in ("forks", *["forks after a write"] * has_written):
                    counts.update([kind, *[f"{kind} verified"] * (not refusal)])
                if refusal:
                    print(f"  {name}, step {step}, {action}: {refusal[:420]}", flush=True)
            if step % WALK == 0 and step < steps:
                seen, has_written = await page.reset(), False
            else:
                seen = await page.observe()
    return counts


def measure(name: str, folder: Path, steps: int, seed: int) -> None:
    began = perf_counter()
    with serving(name, folder) as address:
        found = asyncio.run(walk(name, address, steps, seed))
    report = f"{name}, {perf_counter() - began:.0f} s: { {key: round(found[key]) for key in sorted(found)} }"
    if found["forks"]:
        share = binomtest(found["forks verified"], found["forks"])
        low, high = share.proportion_ci(method="wilson")
        report += f"\n  forks verified: {share.statistic:.0%} ({low:.0%} to {high:.0%})"
    print(report, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=INSTALL, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where the apps are installed")
    parser.add_argument("--apps", nargs="+", choices=APPS, default=list(APPS))
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2, help="apps at a time: a walk mostly waits for timers")
    arguments = parser.parse_args()
    job = partial(measure, folder=arguments.folder, steps=arguments.steps, seed=arguments.seed)
    with ProcessPoolExecutor(arguments.jobs) as pool:
        list(pool.map(job, arguments.apps))
