"""What a fork of an arena site costs: in the server alone, and as a verified branch in the browser."""

import argparse
import asyncio
from statistics import median
from time import perf_counter
from urllib.request import Request, urlopen

import psutil

import foreclick
from foreclick.sites.catalogue import SITES
from foreclick.sites.seeds import DATABASE, seed_folder

COPIES, BRANCHES, AT_ONCE = 100, 90, 3


def fetch(url: str, copy: str) -> None:
    with urlopen(Request(url, headers={"Cookie": f"foreclick-copy={copy}"})) as reply:
        reply.read()


async def server_forks(arena: foreclick.Arena, name: str) -> None:
    """Each copy is kept, and is asked for its first page, so that whatever a visit writes is counted."""
    url, site = arena.url(name), arena.site(name)
    host = psutil.Process(arena._processes[SITES[name].app]._process.pid)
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


async def branches(browser: foreclick.Browser, name: str) -> None:
    """From one link deep, each branch forks, verifies, follows another link and observes."""

    def links(seen: foreclick.Observation) -> list[str]:
        lines = zip(seen.parsed.ids, seen.parsed.nodes, strict=True)
        return list(
            {node.url: each for each, node in lines if node.role == "link" and node.url[:1] == "/"}.values()
        )

    async def work(page: foreclick.Page, waiting) -> None:
        for link in waiting:
            async with page.fork() as fork:
                await fork.step(f"click('{link}')")

    async with browser.browse(name) as page:
        start = links(await page.observe())
        choices = links(await page.step(f"click('{start[len(start) // 2]}')"))
        for count in (2 * AT_ONCE, BRANCHES):  # The first round opens the tabs.
            began, waiting = perf_counter(), (choices[each % len(choices)] for each in range(count))
            await asyncio.gather(*(work(page, waiting) for _ in range(AT_ONCE)))
        print(f"{name:11}{BRANCHES / (perf_counter() - began):.1f} verified branches a second", flush=True)


async def main(sites: list[str]) -> None:
    async with foreclick.Browser() as browser:
        for name in sites:
            await server_forks(browser.arena, name)
        for name in sorted({"shop", "forum"}.intersection(sites)):
            await branches(browser, name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", default=list(SITES))
    asyncio.run(main(parser.parse_args().sites))
