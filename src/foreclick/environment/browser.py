"""The way in: a browser, and episodes in it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, Self

from foreclick.arena.catalogue import is_local
from foreclick.browser.cdp.chromium import find_chromium, run_chromium, sandbox_refusal
from foreclick.browser.engine import Engine
from foreclick.browser.forking.servers import CopyingServer, ResettingServer, Server
from foreclick.browser.options import Options, read_options
from foreclick.browser.page import Page, first_visit
from foreclick.browser.session import BrowserSession, ProfilePool
from foreclick.core.errors import ForeclickError
from foreclick.environment.sites import Arena


class Browser:
    """One Chromium for any number of isolated episodes. It starts with the first, and again if it dies."""

    def __init__(self, *, chromium: str | Path | None = None, headless: bool = True) -> None:
        self._chromium, self._headless = chromium, headless
        self._running = AsyncExitStack()
        self._engine: Engine | None = None
        self._starting = asyncio.Lock()
        self._resetting: dict[str, ResettingServer] = {}
        self._shelf = ProfilePool()
        self._closed = False
        self.arena = Arena()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._closed = True
        async with self._starting:
            await self._running.aclose()
            await asyncio.to_thread(self.arena.close)

    @asynccontextmanager
    async def browse(self, url: str | Path, **options: Any) -> AsyncIterator[Page]:
        """An episode that starts at a URL, an arena site or a mirror. docs/browser.md has the options."""
        if is_local(url := str(url)):
            options = await asyncio.to_thread(self.arena.options, [url]) | options
            url = options.pop("url")
        settings = read_options(url, options)
        if refusal := await sandbox_refusal(settings.url):
            raise ForeclickError(refusal)
        episode = BrowserSession(self._live_engine, self._shelf, settings, self._server(settings))
        async with AsyncExitStack() as stack:
            stack.push_async_callback(episode.close)
            async with episode.server.turn():
                page = Page(await first_visit(episode, read_only=not settings.writes))
            stack.push_async_callback(page.close)
            yield page

    def _server(self, options: Options) -> Server:
        if options.reset:  # Episodes on one disposable site must take turns with each other too.
            return self._resetting.setdefault(options.reset, ResettingServer(options.reset))
        return CopyingServer(options.site) if options.site else Server()

    async def _live_engine(self) -> Engine:
        async with self._starting:
            if self._closed:
                raise ForeclickError("This browser is closed. Use it inside its `async with` block.")
            if not self._engine or self._engine.session.ended:
                await self._running.aclose()
                program = find_chromium(self._chromium, headless=self._headless)
                engine = Engine(
                    await self._running.enter_async_context(run_chromium(program, self._headless))
                )
                self._running.push_async_callback(engine.close)
                await engine.start()
                self._engine = engine
            return self._engine


def reset_before_next_episode(browser: Browser) -> None:
    """Have each site with a reset command restored, even if no write was seen. Call it between episodes."""
    browser._resetting.clear()


@asynccontextmanager
async def browse(
    url: str | Path, *, chromium: str | Path | None = None, headless: bool = True, **options: Any
) -> AsyncIterator[Page]:
    """One episode in a browser of its own. For many, share a `Browser`."""
    async with (
        Browser(chromium=chromium, headless=headless) as browser,
        browser.browse(url, **options) as page,
    ):
        yield page
