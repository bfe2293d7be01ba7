"""The way in: a browser, and the pages and episodes that it opens."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from foreclick.browser.approval import WriteApprover
from foreclick.browser.attached import AttachedEngine
from foreclick.browser.cdp.chromium import find_chromium, run_chromium, sandbox_refusal
from foreclick.browser.cdp.running import attach_to_chromium
from foreclick.browser.engine import Engine
from foreclick.browser.forking.servers import CopyingServer, ResettingServer, Server
from foreclick.browser.network.access import ANY_CERTIFICATE
from foreclick.browser.options import Options, read_options
from foreclick.browser.page import Page, first_visit, open_tabs
from foreclick.browser.session import BrowserSession, ProfilePool
from foreclick.core.access import Access, GivenCredentials, GivenProxy, read_access
from foreclick.core.arguments import checking_arguments
from foreclick.core.checks import Verified
from foreclick.core.errors import ForeclickError
from foreclick.core.tasks import Task
from foreclick.environment import miniwob
from foreclick.environment.episode import Episode, started
from foreclick.environment.settings import EpisodeSettings
from foreclick.environment.sites import Arena, is_local, kind_of
from foreclick.graders.grade import Graders, Mode
from foreclick.llm.roles import Roles
from foreclick.revisions import BASELINE, AtMilestones, check_strategy, strategy_named
from foreclick.safety.consent import Consent

_CLOSED = "This browser is closed. Use it inside its `async with` block."


class Browser:
    """One Chromium for any number of isolated pages. It starts with the first, and again if it dies.

    Args:
        chromium: The program to run. By default an installed one is found.
        headless: Whether it runs without a window.

    Attributes:
        arena: The sites that it has started for its pages. They stop when it closes.
    """

    _ends_abruptly = False

    def __init__(self, *, chromium: str | Path | None = None, headless: bool = True) -> None:
        self._chromium, self._headless = chromium, headless
        self._running = AsyncExitStack()
        self._engine: Engine | None = None
        self._lenient: Browser | None = None  # Its Chromium accepts any certificate.
        self._starting = asyncio.Lock()
        self._resetting: dict[str, ResettingServer] = {}
        self._profiles = ProfilePool()
        self._closed = False
        self.arena = Arena()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Stop Chromium and the sites."""
        self._closed = True
        async with self._starting:
            await self._running.aclose()
            if self._lenient:
                await self._lenient.close()
            await asyncio.to_thread(self.arena.close)

    @asynccontextmanager
    async def browse(self, url: str | Path, **options: Any) -> AsyncIterator[Page]:
        """Open a page with cookies and storage of its own, for an `async with` block.

        Args:
            url: An address, a place on the arena such as "shop/basket/", a `site.toml`, or a mirror's folder.
            **options: How it browses. docs/browser.md lists them.
        """
        async with self._open(str(url), options) as page:
            yield page

    @asynccontextmanager
    async def _open(
        self, url: str, options: dict[str, Any], approver: WriteApprover | None = None
    ) -> AsyncIterator[Page]:
        if is_local(url):
            options = await asyncio.to_thread(self.arena.options, [url]) | options
            url = options.pop("url")
        settings = read_options(url, options)
        if refusal := await sandbox_refusal(settings.url):
            raise ForeclickError(refusal)
        engine = self._lenient_engine if settings.ignore_https_errors else self._live_engine
        session = BrowserSession(engine, self._profiles, settings, self._server(settings))
        session.approver = approver
        async with AsyncExitStack() as stack:
            stack.push_async_callback(session.close)
            async with session.server.turn():
                page = Page(await first_visit(session, read_only=not settings.writes))
            stack.push_async_callback(page.close)
            yield page

    @checking_arguments
    def episode(
        self,
        task: Task,
        *,
        seed: int = 0,
        mode: Mode = "strict",
        strategy: str = BASELINE,
        allow_writes: bool = False,
        reset: str | None = None,
        accept_dialogs: bool = False,
        http_credentials: GivenCredentials = None,
        proxy: GivenProxy = None,
        ignore_https_errors: bool = False,
        model: str | None = None,
        base_url: str | None = None,
    ) -> AbstractAsyncContextManager[Episode]:
        """Open an episode of a task on a page of its own, for an `async with` block.

        Args:
            task: One from `load_tasks`, or your own.
            seed: The seed for what pages and the policy "random" draw by chance.
            mode: How WebArena's checks and unsettled conditions are graded.
            strategy: What a revision of the goal does to the agent.
            allow_writes: Whether a live site may be written to.
            reset: A shell command that restores the site, which may then be written to and forked.
            accept_dialogs: Whether a live site's questions are answered yes before the agent sees them.
            http_credentials, proxy, ignore_https_errors: For a staging site, as for `browse`.
            model: The language model for checks that need one.
            base_url: That model's endpoint.
        """
        access = read_access(http_credentials, proxy, ignore_https_errors)
        graders, consent = (
            Graders(Roles(model, base_url), mode),
            Consent(allow_writes, reset, accept_dialogs, access),
        )
        check_strategy(strategy, task, consent)
        settings = EpisodeSettings(
            self.arena, graders, AtMilestones(strategy_named(strategy), graders.roles), seed
        )
        return open_episode(self, task, settings, consent.options)

    def _server(self, options: Options) -> Server:
        if options.reset:  # Episodes on one disposable site must take turns with each other too.
            return self._resetting.setdefault(options.reset, ResettingServer(options.reset))
        return CopyingServer(options.site) if options.site else Server()

    async def _lenient_engine(self) -> Engine:
        """A service worker passes a bad certificate only by a flag, so such pages have another Chromium."""
        if self._closed:
            raise ForeclickError(_CLOSED)
        self._lenient = self._lenient or type(self)(chromium=self._chromium, headless=self._headless)
        return await self._lenient._live_engine(ANY_CERTIFICATE)

    async def _live_engine(self, *flags: str) -> Engine:
        async with self._starting:
            if self._closed:
                raise ForeclickError(_CLOSED)
            if not self._engine or self._engine.session.ended:
                await self._running.aclose()
                engine = await self._connect(flags)
                self._running.push_async_callback(engine.close)
                await engine.start()
                self._engine = engine
            return self._engine

    async def _connect(self, flags: Sequence[str]) -> Engine:
        program = find_chromium(self._chromium, headless=self._headless)
        chromium = run_chromium(program, self._headless, flags, ends_abruptly=self._ends_abruptly)
        return Engine(await self._running.enter_async_context(chromium))


class HoldingBrowser(Browser):
    """For writes that wait for a person. Its Chromium sends none of them if this process is killed."""

    _ends_abruptly = True


class AttachedBrowser(Browser):
    """Opens its pages as tabs of a running Chromium. `where` is a port, an address or a profile's folder."""

    def __init__(self, where: str) -> None:
        super().__init__()
        self._where = where

    async def _connect(self, flags: Sequence[str]) -> Engine:
        return AttachedEngine(await self._running.enter_async_context(attach_to_chromium(self._where)))


def browse_with_approver(
    browser: Browser, url: str, approver: WriteApprover, **options: Any
) -> AbstractAsyncContextManager[Page]:
    """Open a page that sends only the writes that are approved. Its forks send none."""
    return browser._open(url, options | {"writes": False}, approver)


@asynccontextmanager
async def open_episode(
    browser: Browser, task: Task, settings: EpisodeSettings, live: Mapping[str, Any]
) -> AsyncIterator[Episode]:
    """Open a task's first pages. `live` has the browser's options for a site that we did not start."""
    # A MiniWoB++ task names its page by its id.
    places = (f"{miniwob.SITE}/{task.id}",) if task.start == (miniwob.SITE,) else task.start
    # With a seed, each episode would send a live site the same random keys, and anyone could guess them.
    seed = None if live.get("writes") and not live.get("reset") else settings.seed
    options = {"url": places[0], "allow": places[1:], "seed": seed, **live}
    if any(map(is_local, places)):
        options = await asyncio.to_thread(browser.arena.options, places, settings.seed)
    if isinstance(kind := kind_of(browser.arena, *places), miniwob.MiniWobPages):
        settings = replace(settings, scorer=kind.suite)
    options["har"] = any(isinstance(check, Verified) for check in task.all_checks)
    first, others = options.pop("url"), options.pop("allow")
    options |= {"allow": [*others, *task.allow], "search_page": task.search_page}
    options["login"] = task.login or options.get("login")  # An app's own, unless the task has another.
    if task.is_on_the_web:
        given = Access(**{name: live[name] for name in Access.model_fields if name in live})
        options |= given.over(Access.of(task)).options
    async with browser.browse(first, **options) as page:
        seen, settings = await open_tabs(page, others), replace(settings, site=options.get("site"))
        async with started(Episode(task, seen, page, settings)) as episode:
            yield episode


async def end_when_hung(browser: Browser, seconds: float) -> None:
    """Until it is cancelled, treat a Chromium that has stopped answering as one that has exited."""
    while True:
        await asyncio.sleep(seconds)
        if (engine := browser._engine) and not engine.session.ended:
            reply = engine.session.send("Browser.getVersion")
            for _ in range(2):  # One wait also passes when this process has been suspended.
                await asyncio.wait([reply], timeout=seconds)
            if not reply.done():
                engine.session.connection.end("Chromium has stopped answering")


def reset_before_next_episode(browser: Browser) -> None:
    """Have each site with a reset command restored, even if no write was seen. Call it between episodes."""
    browser._resetting.clear()


@asynccontextmanager
async def browse(
    url: str | Path, *, chromium: str | Path | None = None, headless: bool = True, **options: Any
) -> AsyncIterator[Page]:
    """Open a page in a browser of its own, for an `async with` block. For many pages, share a `Browser`.

    Args:
        url: An address, a place on the arena such as "shop/basket/", a `site.toml`, or a mirror's folder.
        chromium: The program to run. By default an installed one is found.
        headless: Whether it runs without a window.
        **options: How it browses. docs/browser.md lists them.
    """
    async with (
        Browser(chromium=chromium, headless=headless) as browser,
        browser.browse(url, **options) as page,
    ):
        yield page


@asynccontextmanager
async def episode(
    task: Task, *, chromium: str | Path | None = None, headless: bool = True, **options: Any
) -> AsyncIterator[Episode]:
    """Open an episode in a browser of its own, for an `async with` block. For many, share a `Browser`.

    Args:
        task: One from `load_tasks`, or your own.
        chromium: The program to run. By default an installed one is found.
        headless: Whether it runs without a window.
        **options: Those of `Browser.episode`, such as `seed` and `allow_writes`.
    """
    async with (
        Browser(chromium=chromium, headless=headless) as browser,
        browser.episode(task, **options) as opened,
    ):
        yield opened
