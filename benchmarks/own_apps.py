"""The corpus's apps from their `site.toml`: `check`, `explore --budget 100`, and what a fork costs.

Each result is kept in WORK, so the same command goes on. Run it on an idle machine.
"""

import argparse
import asyncio
import hashlib
import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from statistics import median
from time import perf_counter

import psutil

import foreclick
from foreclick.core.grammar import make_action

FORKS, BUDGET, PATHS_TRIED = 10, 100, 6


def digest_of(folder: Path) -> str:
    files = sorted(each for each in folder.rglob("*") if each.is_file())
    return hashlib.sha256(b"".join(bytes(each) + each.read_bytes() for each in files)).hexdigest()


def command(*words: object) -> tuple[int, dict]:
    ran = subprocess.run(
        [sys.executable, "-m", "foreclick", *map(str, words), "--json"], stdout=subprocess.PIPE
    )
    return ran.returncode, json.loads(ran.stdout or "{}")


def check(file: Path, work: Path) -> dict:
    status, report = command("check", file)
    return {"passes": status == 0, "report": report}


def explore(file: Path, work: Path) -> dict:
    before = digest_of(file.with_name("state"))
    _, report = command("explore", file, "--store", work / "store", "--budget", BUDGET)
    return report | {"is_untouched": digest_of(file.with_name("state")) == before}


def paths_that_write(store: Path) -> list[tuple[foreclick.Step, ...]]:
    """The shortest that `explore` found, in which only the last action changed the data."""
    found = {}
    with foreclick.Store(store) as stored:
        for steps in (each.steps for each in stored.trajectories()):
            changes = [step.observation.changes for step in steps]
            if changes[-1] and not any(changes[:-1]):
                found[str([step.action for step in steps])] = steps[:-1]
    return sorted(found.values(), key=len)[:PATHS_TRIED]


async def action_of(step: foreclick.Step, page: foreclick.Page) -> foreclick.Action:
    """A stored step's action, on the page's element of the same role, name and rank."""

    def twins(tree: foreclick.Tree) -> list[str]:
        lines = zip(tree.ids, tree.nodes, strict=True)
        return [each for each, node in lines if (node.role, node.name) == (target.role, target.name)]

    action = step.action
    if target := step.observation.target_of(action):
        own = twins((await page.observe()).parsed)[twins(step.observation.parsed).index(action.target)]
        action = make_action(
            action.name, **{name: own if e == action.target else e for name, e in action.arguments}
        )
    return action


async def at_rest(site) -> None:
    """Starting servers before the first fork is not timed."""
    await asyncio.sleep(1)
    while any(version.starting for version in site._pool._versions):  # noqa: ASYNC110
        await asyncio.sleep(1)


def megabytes(site) -> tuple[int, int]:
    """Count the app's servers, and add up their proportional memory with their keepers'."""
    servers, total = list(site.app._servers), 0
    for server in servers:
        for process in (psutil.Process(server.process._keeper.pid), *server.process.processes()):
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return len(servers), total >> 20


async def timed_forks(page: foreclick.Page, action: foreclick.Action | None) -> list[float]:
    seconds = []
    for _ in range(FORKS):
        began = perf_counter()
        async with page.fork() as fork:
            assert not action or (await fork.step(action)).changes
        seconds.append(perf_counter() - began)
    return seconds


async def before_a_write(page: foreclick.Page, store: Path) -> foreclick.Action:
    """Take the page to where one more action writes, and return that action."""
    for *way, last in paths_that_write(store):
        with suppress(IndexError, foreclick.ForkError):
            await page.reset()
            for step in way:
                await page.step(await action_of(step, page))
            action = await action_of(last, page)
            async with page.fork() as fork:
                if (await fork.step(action)).changes:
                    return action
    raise foreclick.ForeclickError("No write that `explore` found could be repeated.")


async def measure_forks(file: Path, work: Path) -> dict:
    async with foreclick.Browser() as browser, browser.browse(file) as page, browser.browse("shop") as shop:
        [site] = browser.arena._own.sites.values()
        await at_rest(site)
        reads = [await timed_forks(each, None) for each in (shop, page, shop, page)][
            2:
        ]  # The first two warm up.
        write = await before_a_write(page, work / "store")
        await at_rest(site)
        (servers, memory), ours = megabytes(site), await timed_forks(page, write)

        # The baseline takes the same steps in the browser, and copies and starts the app for each fork.
        start, restarts = site.app.start, []

        async def restart(state):
            began = perf_counter()
            if site.known.folder:
                site.known.folder.unused.clear()
            server = await start(state)
            restarts.append(perf_counter() - began)
            return server

        site._pool._reserve, site.forks_ahead = lambda _: 0, False
        await page._forks.forget()
        await at_rest(site)
        for version in site._pool._versions:
            version.spares.clear()
        site.app.start = restart
        plain = await timed_forks(page, write)
    times = {"shop": reads[0], "reads": reads[1], "writes": ours, "baseline": plain, "restarts": restarts}
    return times | {"servers": servers, "megabytes": memory}


def forks(file: Path, work: Path) -> dict:
    try:
        return asyncio.run(measure_forks(file, work))
    except (foreclick.ForeclickError, AssertionError) as error:
        return {"error": repr(error)}


def row(name: str, results: dict) -> str:
    cells = [name, "passes" if results.get("check", {}).get("passes") else "fails" * ("check" in results)]
    if (found := results.get("explore", {})).get("actions"):
        failed = sum(found["failures"].values()) + found["blocked"]
        cells += [
            f"{found['actions']}, {failed}, {found['writes']}",
            "yes" if found["is_untouched"] else "NO",
        ]
    else:
        cells += ["fails" * bool(found), ""]
    if "writes" in (times := results.get("forks", {})):
        ours, plain, read = sum(times["writes"]), sum(times["baseline"]), median(times["reads"])
        cells += [
            f"{ours:.1f} / {plain:.1f} / {sum(times['restarts']):.1f}",
            f"{plain / ours:.1f}",
            f"{read * 1000:.0f} ({min(times['reads']) * 1000:.0f} to {max(times['reads']) * 1000:.0f})",
            f"{read / median(times['shop']):.1f}",
            f"{times['megabytes']} in {times['servers']}",
        ]
    return f"| {' | '.join([*cells, *filter(None, [times.get('error')])])} |"


def main() -> None:
    parts = {each.__name__: each for each in (check, explore, forks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="The folder that corpus/install.py was given.")
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--parts", default=",".join(parts))
    given = parser.parse_args()
    print(
        "| App | `check` | Actions, failed or blocked, writes | State kept | Ten forks that write / "
        "with restarts / those alone, s | Gain | A fork that reads, ms | Times the shop's | MB in servers |"
    )
    for name in given.names or sorted(each.parent.name for each in given.corpus.glob("*/site.toml")):
        (work := given.work / name).mkdir(parents=True, exist_ok=True)
        for part in given.parts.split(","):
            if not (kept := work / f"{part}.json").exists():
                began, result = perf_counter(), parts[part](given.corpus / name / "site.toml", work)
                kept.write_text(json.dumps(result | {"seconds": perf_counter() - began}, indent=1))
        print(
            row(name, {each.stem: json.loads(each.read_text()) for each in work.glob("*.json")}), flush=True
        )


if __name__ == "__main__":
    main()
