"""Do forks match on every MiniWoB++ task?

After three random actions the page is forked. The check that follows does not use the fork's fingerprint:
parent and fork take the same next action, and their HTML, field values and reward are compared.
"""

import argparse
import asyncio
import random
from collections import Counter

from scipy.stats import binomtest

import foreclick

STATE = """[document, ...[...document.querySelectorAll("iframe")].map((frame) => frame.contentDocument)].map(
  (each) => [each.documentElement.outerHTML,
    [...each.querySelectorAll("input, textarea, select")].map((field) => [field.value, field.checked])])"""
CLICKED = {"button", "link", "checkbox", "radio", "tab", "menuitem", "option", "treeitem"}


def random_action(seen: foreclick.Observation, chance: random.Random) -> str:
    actions = []
    for element, node in zip(seen.parsed.ids, seen.parsed.nodes, strict=True):
        if element and node.role in ("textbox", "searchbox", "spinbutton"):
            actions += [f"fill('{element}', '{chance.choice(['a', 'Mar', '12'])}')", f"click('{element}')"]
        elif element and (node.role in CLICKED or "clickable" in dict(node.properties)):
            actions.append(f"click('{element}')")
    x, y, to_x, to_y = (chance.randrange(*span) for span in [(5, 155), (55, 205)] * 2)
    if not actions or chance.random() < 0.2:
        actions = [f"mouse_click({x}, {y})", f"mouse_drag_and_drop({x}, {y}, {to_x}, {to_y})"]
    return chance.choice(actions)


async def trial(
    suite: foreclick.MiniWob, browser: foreclick.Browser, task: str, seed: int
) -> tuple[str, str]:
    chance = random.Random(f"{task} {seed}")
    async with suite.browse(browser, task, seed) as page:
        seen = await page.observe()
        for _ in range(3):
            seen = await page.step(random_action(seen, chance))
        action = random_action(seen, chance)
        try:
            async with page.fork() as fork:
                ends = []
                for each in (fork, page):
                    await each.step(action)
                    ends.append((await each.evaluate(STATE), await suite.reward(each)))
        except foreclick.ForkError as error:
            return "raised", str(error)
        return "matched" if ends[0] == ends[1] else "differed silently", "; ".join(map(str, [*page.history]))


async def main(seeds: list[int], tasks: list[str]) -> None:
    counts: Counter[str] = Counter()
    with foreclick.MiniWob() as suite:
        async with foreclick.Browser() as browser:
            for task in tasks or suite.tasks:
                for seed in seeds:
                    try:
                        result, detail = await trial(suite, browser, task, seed)
                    except foreclick.Unscored as failure:
                        result, detail = "unscored", str(failure)
                    counts[result] += 1
                    if result != "matched":
                        print(f"{task}, seed {seed}: {result}. {detail}", flush=True)
    share = binomtest(counts["matched"], counts.total())
    low, high = share.proportion_ci(method="wilson")
    print(f"{dict(counts)}: {share.statistic:.1%} matched ({low:.1%} to {high:.1%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", help="all of them by default")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2])
    arguments = parser.parse_args()
    asyncio.run(main(arguments.seeds, arguments.tasks))
