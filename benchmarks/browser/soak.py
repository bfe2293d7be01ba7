"""Four episodes at once on a Django admin: do memory, processes and open files stay flat?"""

import argparse
import asyncio
from contextlib import AsyncExitStack
from itertools import cycle, islice
from pathlib import Path

import psutil
from sides import Foreclick, Move
from speed import serving

import foreclick

EPISODES, READINGS, FORK_EVERY = 4, 10, 10
# It comes back to where it began, and is never reset.
TOUR = [
    Move("fill", "textbox", "Search", "user01"),
    Move("click", "button", "Search"),
    *[Move("click", "checkbox", "Select this object")] * 2,
    Move("click", "link", "user012"),
    Move("fill", "textbox", "First name", "Ada"),
    Move("fill", "textbox", "Last name", "Byron"),
    *[Move("click", "checkbox", "Staff status")] * 2,
    Move("click", "link", "Users"),
]


def megabytes(processes: list[psutil.Process]) -> float:
    """Proportional set size, so that what processes share is counted once."""
    return sum(each.memory_full_info().pss for each in processes if each.is_running()) / 2**20


def open_files(processes: list[psutil.Process]) -> int:
    return sum(each.num_fds() for each in processes if each.is_running())


async def walk(side: Foreclick, moves, forks_at: int) -> None:
    """Before every tenth step, a fork takes that step first."""
    for number, move in enumerate(moves):
        if number % FORK_EVERY == forks_at:
            await side.branches([], [move])
        await side.step(move)


async def main(url: str, steps: int) -> None:
    ourselves = psutil.Process()
    others, seen = set(ourselves.children(recursive=True)), set()
    async with foreclick.Browser() as browser, AsyncExitStack() as stack:
        pages = [await stack.enter_async_context(browser.browse(url)) for _ in range(EPISODES)]
        tours = {Foreclick(page, (await page.observe()).tree): cycle(TOUR) for page in pages}
        each = steps // EPISODES // READINGS
        for reading in range(1, READINGS + 1):
            await asyncio.gather(
                *(walk(side, islice(tour, each), reading - 1) for side, tour in tours.items())
            )
            chromium = list(set(ourselves.children(recursive=True)) - others)
            seen.update(chromium)
            print(f"{(taken := reading * each * EPISODES):5} steps, {taken // FORK_EVERY:3} forks:", end=" ")
            print(f"Python {megabytes([ourselves]):4.0f} MB and {open_files([ourselves])} files,", end=" ")
            print(f"Chromium {megabytes(chromium):4.0f} MB and {open_files(chromium)} files", end=" ")
            print(f"in {len(chromium)} processes", flush=True)
    left = [each for each in seen if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]
    print(f"Processes left: {len(left)} of {len(seen)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000)
    with serving("admin", Path()) as address:
        asyncio.run(main(address, parser.parse_args().steps))
