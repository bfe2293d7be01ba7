"""Random steps on real single-page apps: is each tree exact, and do forks verify with default settings?

A step only reads if the safety rule says so beforehand. One that sends a write all the same is counted apart,
and the walk starts again, as it does after every 20 steps.
"""

import argparse
import asyncio
import random
from collections import Counter
from difflib import unified_diff
from pathlib import Path
from time import perf_counter

from apps import APPS, INSTALL, serving
from scipy.stats import binomtest

import foreclick
from foreclick.browser.observation.view import read_view
from foreclick.browser.page import markup_of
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
        own, fresh = visit.view, await read_view(visit.profile.tab, None, acted=True)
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


async def walk(url: str, steps: int, seed: int) -> Counter:
    counts, writes, chance, taken = Counter(), [], random.Random(seed), 0
    async with foreclick.browse(url, on_write=writes.append) as page:
        seen = await page.observe()
        for step in range(1, steps + 1):
            writes.clear()
            seen, taken = await page.step(action := random_step(page, seen, chance)), taken + 1
            outcome, difference = await compare_trees(page)
            counts.update(
                [outcome, *["steps with an error"] * bool(seen.error), *["steps that wrote"] * bool(writes)]
            )
            if difference:
                print(f"  step {step}, {action}: {difference}", flush=True)
            if writes or taken % FORK_EVERY == 0:
                kind, refusal = "forks after a write" if writes else "forks", await try_fork(page)
                counts.update([kind, *[f"{kind} verified"] * (not refusal)])
                if refusal:
                    print(f"  step {step}, {action}, {writes[:2]}: {refusal[:420]}", flush=True)
            if writes or taken == WALK:
                taken = 0
                await page.reset()
            seen = await page.observe()
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=INSTALL, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where the apps are installed")
    parser.add_argument("--apps", nargs="+", choices=APPS, default=list(APPS))
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.apps:
        print(name, flush=True)
        began = perf_counter()
        with serving(name, arguments.folder) as address:
            found = asyncio.run(walk(address, arguments.steps, arguments.seed))
        print(f"{name}, {perf_counter() - began:.0f} s:", dict(sorted(found.items())))
        if found["forks"]:
            share = binomtest(found["forks verified"], found["forks"])
            low, high = share.proportion_ci(method="wilson")
            print(f"  forks verified: {share.statistic:.0%} ({low:.0%} to {high:.0%})", flush=True)
