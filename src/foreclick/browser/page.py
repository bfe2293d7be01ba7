"""The page that an agent holds. Its methods are public, and the functions after it are Foreclick's own."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

from foreclick.browser.activity import PageEvents
from foreclick.browser.cdp.frames import ScriptError
from foreclick.browser.forking.fork import Checkpoint, reach
from foreclick.browser.observation.markup import markup_in, markup_with_listeners
from foreclick.browser.observation.observe import detailed_observation, observation
from foreclick.browser.session import BrowserSession
from foreclick.browser.visit import Visit
from foreclick.core.actions import INVALID, PARAMETERS, Action
from foreclick.core.errors import ActionError, ForeclickError, ForkError
from foreclick.core.grammar import SeveralActions, make_action, parse_action
from foreclick.core.types import Observation
from foreclick.safety.actions import Markup
from foreclick.safety.masker import Masker

_CLOSED = "This page is closed. Use it inside its `async with` block."


class Page:
    """Calls on one page run one after another. A failed browser, site or fork raises `Unscored`."""

    def __init__(self, visit: Visit, history: tuple[Action, ...] = ()) -> None:
        self._visit, self._history = visit, list(history)
        self._episode, self._server = visit.episode, visit.episode.server
        self._lock = asyncio.Lock()
        self._step: asyncio.Task[Observation] | None = None
        self._closed = False

    @property
    def history(self) -> tuple[Action, ...]:
        """The actions so far, a parent's included, with secrets masked."""
        return tuple(self._history)

    @property
    def site_copy(self) -> str:
        """The name of this page's copy of a `Site`. Empty where there is none."""
        return mark if isinstance(mark := self._visit.guard.mark, str) else ""

    async def observe(
        self,
        *,
        screenshot: bool = False,
        marks: bool = False,
        html: bool = False,
        boxes: bool = False,
        viewport_only: bool = False,
    ) -> Observation:
        """The page as it is now. `marks` gives a screenshot with each control's id drawn on it."""
        async with self._alone():
            await self._visit.look()
            async with self._visit.deadline():
                return await detailed_observation(
                    self._visit,
                    picture=screenshot,
                    marks=marks,
                    html=html,
                    boxes=boxes,
                    viewport_only=viewport_only,
                )

    async def step(self, action: Action | str) -> Observation:
        """Act, wait for the page to settle, and observe. An action that fails raises nothing: see `error`."""
        async with self._alone():
            # Half an action could not be replayed, so a step goes on to its end if its caller is cancelled.
            step = self._step = asyncio.create_task(self._take(action))
            step.add_done_callback(lambda _: step.cancelled() or step.exception())
            await asyncio.wait([step])
        if step.cancelled():
            raise ForeclickError(_CLOSED)
        return step.result()

    @asynccontextmanager
    async def fork(self) -> AsyncIterator["Page"]:
        """A page in the same state, with the same ids. If that cannot be shown it raises `ForkError`."""
        read_only = not forks_may_write(self)
        async with self._alone():
            goal, history = await Checkpoint.of(self._visit, with_shortcut=True), self.history
        try:
            async with self._server.turn():
                other = Page(await reach(self._episode, goal, read_only), history)
            try:
                yield other
            finally:
                await other.close()
        except Exception:
            with suppress(ForeclickError):
                await self._after_fork()
            raise
        await self._after_fork()

    async def reset(self) -> Observation:
        """Start the episode again, with nothing kept. This also revives a page that has failed."""
        async with self._alone(drop_step=True), self._server.turn():
            await self._visit.end()
            self._visit, self._history = await first_visit(self._episode, self._visit.guard.read_only), []
            return await observation(self._visit)

    async def evaluate(self, expression: str) -> Any:
        """Read a value with JavaScript. A fork does not repeat anything that this changes."""
        async with self._alone(), self._visit.deadline():
            try:
                return await (await self._visit.profile.live_tab()).top.evaluate(expression)
            except ScriptError as error:
                raise ForeclickError(f"The script failed: {error}") from None

    async def har(self) -> dict[str, Any]:
        """The requests for pages and data so far, as an HTTP Archive with no cookie, key or password."""
        async with self._alone(), self._visit.deadline():
            if not (recorder := self._visit.profile.recorder):
                raise ForeclickError("No requests were recorded. Browse with the option `har=True`.")
            return await recorder.archive(self._episode.secrets.text)

    async def close(self) -> None:
        if not self._closed:
            self._closed = True
            is_idle = not self._step or self._step.done()
            await self._end_step(drop=True)
            try:
                if is_idle:
                    await self._visit.leave()
            finally:
                await self._visit.end()

    @asynccontextmanager
    async def _alone(self, *, drop_step: bool = False) -> AsyncIterator[None]:
        async with self._lock:
            await self._end_step(drop=drop_step)
            if self._closed:
                raise ForeclickError(_CLOSED)
            yield

    async def _end_step(self, *, drop: bool) -> None:
        if self._step and not self._step.done():
            if drop:
                self._step.cancel()
            await asyncio.wait([self._step])

    async def _take(self, action: Action | str) -> Observation:
        try:
            action = _checked(action)
        except ActionError as error:
            for part in error.actions if isinstance(error, SeveralActions) else ():
                self._episode.secrets.mask_action(part, self._visit.view)  # It learns a password in the text.
            self._visit.news = PageEvents(errors=[f"The action was not understood: {error.problem}."])
        else:
            self._history.append(self._episode.secrets.mask_action(action, self._visit.view))
            await self._perform(action)
        async with self._visit.deadline():
            return await observation(self._visit)

    async def _perform(self, action: Action) -> None:
        if not action.reaches_page:
            self._visit.news = PageEvents()
            return
        async with self._server.turn():
            await self._reclaim_server()
            visit = self._visit
            # A restored tab has the addresses of its earlier pages, but not what was typed on them.
            if (
                action.name == "go_back"
                and visit.restored_history
                and not (visit.guard.wrote and visit.guard.read_only)
            ):
                await self._replay()
            await self._visit.perform(action)

    async def _after_fork(self) -> None:
        """Whoever looks at a shared server next, such as a grader, must find this page's state there."""
        if not self._closed and not self._server.holds(self._visit.guard.mark):
            async with self._alone(), self._server.turn():
                await self._reclaim_server()

    async def _reclaim_server(self) -> None:
        if not self._server.holds(self._visit.guard.mark):
            await self._replay()

    async def _replay(self) -> None:
        await self._move_to(await Checkpoint.of(self._visit, with_shortcut=False))

    async def _move_to(self, goal: Checkpoint) -> None:
        left = self._visit
        self._visit = await reach(self._episode, goal, left.guard.read_only)
        await left.end()


async def first_visit(episode: BrowserSession, read_only: bool) -> Visit:
    visit = await Visit.begin(episode, await episode.server.start(), read_only)
    async with visit.ended_on_failure():
        await visit.start()
    return visit


class Snapshot(NamedTuple):
    checkpoint: Checkpoint
    history: tuple[Action, ...]


async def snapshot_of(page: Page) -> Snapshot:
    async with page._alone():
        return Snapshot(await Checkpoint.of(page._visit, with_shortcut=False), page.history)


async def restore(page: Page, snapshot: Snapshot) -> None:
    """It is verified as a fork is. After a `ForkError` the page is as it was."""
    if snapshot.checkpoint.wrote and not forks_may_write(page):
        raise ForkError("the way there wrote to the site, and replaying it would write again.")
    async with page._alone(), page._server.turn():
        await page._move_to(snapshot.checkpoint)
        page._history = list(snapshot.history)


def ignore_in_forks(page: Page, patterns: Iterable[re.Pattern[str]]) -> None:
    ignored = page._episode.ignore
    ignored.extend(pattern for pattern in patterns if pattern not in ignored)


def mask_action(page: Page, action: Action) -> Action:
    """As `page.history` would have it."""
    return page._episode.secrets.mask_action(action, page._visit.view)


def masker_of(page: Page) -> Masker:
    """Return the masker that the page shares with its forks."""
    return page._episode.secrets


async def unmasked_observation(page: Page) -> Observation:
    """Return the latest observation with its secrets, for a check that names one."""
    async with page._alone(), page._visit.deadline():
        return await observation(page._visit, masked=False)


def forks_may_write(page: Page) -> bool:
    return page._episode.server.forks_may_write and not page._visit.guard.read_only


async def server_state(page: Page) -> object:
    """Where forks may write, it differs after a step that did."""
    mark = page._visit.guard.mark
    return mark, await page._episode.server.fingerprint(mark)


def markup_of(page: Page) -> dict[str, Markup]:
    """By id, for each control of the latest observation."""
    return markup_in(page._visit.view)


async def markup_for(page: Page, element_id: str | None) -> dict[str, Markup]:
    """As `markup_of`, and with the listeners of one element."""
    async with page._alone(), page._visit.deadline():
        return await markup_with_listeners(page._visit.view, element_id)


def held_writes(page: Page) -> list[str]:
    """Those that the episode needed, each as "POST /order"."""
    return page._visit.guard.needed


def outages_of(page: Page) -> tuple[str, str]:
    """Return the first sign that the site was down, and the sign that the page shows now. Empty if none."""
    tabs = page._visit.profile.tabs
    return page._episode.outage, next((tab.outages.shown for tab in tabs if tab.outages.shown), "")


def _checked(action: object) -> Action:
    if isinstance(action, str):
        return parse_action(action)
    if isinstance(action, Action) and action.name == INVALID:
        return parse_action(action.text)
    if isinstance(action, Action) and action.name in PARAMETERS:
        return make_action(action.name, **dict(action.arguments))
    raise ActionError("it is no known action. Write one such as click('12')")
