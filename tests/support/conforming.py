import os

from foreclick.arena.screen import Screen
from foreclick.environment.conformance import check_site

FORKS = int(os.environ.get("FORECLICK_TEST_FORKS", "2"))  # The fewest that have a sibling.


class Visitor:
    """Drives an arena page with the solutions' vocabulary: `await do(page, lambda screen: ...)`."""

    def __init__(self, browser):
        self._browser = browser

    async def screen(self, page):
        return Screen(await page.observe(), self._browser.arena, {})

    async def do(self, page, *moves):
        for move in moves:
            seen = await page.step(move if isinstance(move, str) else move(await self.screen(page)))
            assert not seen.error, seen.error
        return seen

    async def problems(self, site, write, read):
        return await check_site(self._browser, site, write, read, forks=FORKS)
