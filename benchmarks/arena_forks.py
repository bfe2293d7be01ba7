"""What a fork of an arena site costs: in the server alone, and as a verified branch in the browser."""

import argparse
import asyncio
from collections.abc import Iterator
from random import Random
from statistics import harmonic_mean, median
from tempfile import TemporaryDirectory
from time import perf_counter
from urllib.request import Request, urlopen

import psutil

import foreclick
from foreclick.arena.catalogue import SITES
from foreclick.arena.host.seeds import DATABASE, seed_folder
from foreclick.core.types import Step, Trajectory
from foreclick.store import StoreFolder

COPIES, STATES, BRANCHES_A_STATE, AT_ONCE = 100, 6, 20, 4


def fetch(url: str, copy: str) -> None:
    with urlopen(Request(url, headers={"Cookie": f"foreclick-copy={copy}"})) as reply:
        reply.read()


async def server_forks(arena: foreclick.Arena, name: str) -> None:
    """Each copy is kept, and is asked for its first page, so that whatever a visit writes is counted."""
    url, site = arena.url(name), arena.site(name)
    host = psutil.Process(arena._apps.processes[SITES[name].app]._process.pid)
    parent = await site.fork(None)
    for _ in range(10):
        fetch(url, parent)
    before, forks, resets, pages = host.memory_info().rss, [], [], []
    for _ in range(COPIES):
        began = perf_counter()
        await site.fork(parent)
        forked = perf_counter()
        copy = await site.fork(None)
        reset = perf_counter()
        fetch(url, copy)
        forks, resets, pages = (
            [*forks, forked - began],
            [*resets, reset - forked],
            [*pages, perf_counter() - reset],
        )
    grown, whole = (host.memory_info().rss - before) / COPIES, (seed_folder(name) / DATABASE).stat().st_size
    times = (
        f"{median(each) * 1000:6.1f} ms (most {max(each) * 1000:5.1f})" for each in (forks, resets, pages)
    )
    print(f"{name:11}fork {next(times)}, reset {next(times)}, first page {next(times)},", end=" ")
    print(f"{grown / 2**20:.2f} MB a visited copy, {whole / 2**20:.1f} MB once written to", flush=True)


def links(seen: foreclick.Observation) -> list[str]:
    """One for each other page of the site."""
    lines = zip(seen.parsed.ids, seen.parsed.nodes, strict=True)
    found = {node.url: each for each, node in lines if node.role == "link" and node.url[:1] == "/"}
    return [each for url, each in found.items() if "#" not in url and not seen.url.endswith(url)]


async def branches(browser: foreclick.Browser, name: str, store: StoreFolder) -> None:
    """Each forks, verifies, follows a link that no other has, observes and is stored. All time is counted."""

    async def work(page: foreclick.Page, seen: foreclick.Observation, waiting: Iterator[str]) -> None:
        for link in waiting:
            async with page.fork() as fork:
                after = await fork.step(f"click('{link}')")
            store.add([Trajectory("", name, "", (Step(0, seen, fork.history[-1]), Step(1, after, None)))])

    async def one_state(page: foreclick.Page, chance: Random) -> int:
        seen = await page.step(f"click('{chance.choice(links(await page.reset()))}')")
        chosen = chance.sample(links(seen), min(BRANCHES_A_STATE, len(links(seen))))
        waiting = iter(chosen)
        await asyncio.gather(*(work(page, seen, waiting) for _ in range(AT_ONCE)))
        return len(chosen)

    async with browser.browse(name) as page:
        chance, rates = Random(0), []
        for _ in range(1 + STATES):  # The first opens the tabs.
            began = perf_counter()
            rates.append(await one_state(page, chance) / (perf_counter() - began))
    rates = rates[1:]
    spread = f"{min(rates):.1f} to {max(rates):.1f} by state"
    print(f"{name:11}{harmonic_mean(rates):.1f} verified branches a second ({spread})", flush=True)


async def main(sites: list[str]) -> None:
    async with foreclick.Browser() as browser:
        for name in sites:
            await server_forks(browser.arena, name)
        for name in sorted({"shop", "forum"}.intersection(sites)):
            with TemporaryDirectory() as folder, StoreFolder(folder, create=True) as store:
                await branches(browser, name, store)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", default=list(SITES))
    asyncio.run(main(parser.parse_args().sites))
