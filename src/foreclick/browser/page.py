"""The page that an agent holds. Its methods are public, and the functions after it are Foreclick's own."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple

from foreclick.browser.actions.reach import ids_before_the_page, is_in_reach
from foreclick.browser.activity import PageEvents
from foreclick.browser.cdp.frames import ScriptError
from foreclick.browser.console import ConsoleLog
from foreclick.browser.forking.ahead import ForkMaker
from foreclick.browser.forking.fork import Checkpoint, reach
from foreclick.browser.forking.recents import RecentList
from foreclick.browser.observation.markup import MarkupById, markup_with_listeners
from foreclick.browser.observation.observe import observation, observe_in_detail
from foreclick.browser.opening import open_first_page
from foreclick.browser.scripts import WATCHER
from foreclick.browser.session import BrowserSession
from foreclick.browser.visit import Visit
from foreclick.core.actions import INVALID, PARAMETERS, Action
from foreclick.core.data_changes import Changes
from foreclick.core.errors import ActionError, ForeclickError, ForkError
from foreclick.core.grammar import SeveralActions, make_action, parse_action
from foreclick.core.tasks import Change
from foreclick.core.types import Observation
from foreclick.safety.actions import Markup
from foreclick.safety.masker import Masker

_CLOSED = "This page is closed. Use it inside its `async with` block."
_NO_FORK = "A tab in an attached browser cannot be forked, since its cookies are never read or copied."


class Page:
    """A web page that can be observed, acted on and forked. `browse` gives one.

    Calls on one page run one after another. A failed browser, site or fork raises `Unscored`.
    """

    def __init__(self, visit: Visit, history: tuple[Action, ...] = ()) -> None:
        self._visit, self._history = visit, list(history)
        self._session, self._server = visit.session, visit.session.server
        self._lock, self._forks = asyncio.Lock(), ForkMaker(visit.session)
        self._step: asyncio.Task[Observation] | None = None
        self._stepped: Visit | None = None  # The visit in which it took its last step.
        self._closed = False

    @property
    def history(self) -> tuple[Action, ...]:
        """The actions so far, a parent's included, with secrets masked."""
        return tuple(self._history)

    @property
    def ignored(self) -> tuple[str, ...]:
        """What varies by itself, and so was left out when this fork was compared with its parent.

        Each is a text such as "StaticText 'Made in …'", with secrets masked. An exact fork has none.
        """
        return self._visit.ignored

    @property
    def site_copy(self) -> str:
        """The name of this page's copy of a `Site`. Empty where there is none."""
        return mark if isinstance(mark := self._visit.policy.mark, str) else ""

    async def observe(
        self,
        *,
        screenshot: bool = False,
        marks: bool = False,
        html: bool = False,
        boxes: bool = False,
        viewport_only: bool = False,
    ) -> Observation:
        """Read the page as it is now, with secrets masked.

        Args:
            screenshot: Add a PNG of the viewport.
            marks: Add a screenshot with each control's id drawn on it.
            html: Add the page's source.
            boxes: Add each element's box, in the pixels of a screenshot.
            viewport_only: Leave out the lines that are scrolled out of sight.
        """
        async with self._alone():
            await self._visit.look()
            async with self._visit.deadline():
                return await observe_in_detail(self._visit, screenshot, marks, html, boxes, viewport_only)

    async def step(self, action: Action | str) -> Observation:
        """Act, and wait for the page to settle.

        Args:
            action: An action or its text, such as "click('12')".

        Returns:
            The page afterwards. An action that fails raises nothing, and sets its `error`. On a site that
            forks, its `changes` say what the action did to the data.
        """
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
        """Give a page in the same state, with the same ids, for the length of an `async with` block.

        Raises:
            ForkError: The copy could not be shown to equal this page.
        """
        if self._visit.profile.is_borrowed:
            raise ForeclickError(_NO_FORK)
        read_only = not forks_may_write(self)
        async with self._alone():
            goal, history = await Checkpoint.of(self._visit, with_shortcut=True), self.history
        try:
            async with self._server.turn():
                other = Page(await self._forks.fork(goal, read_only), history)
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
        """Start again with nothing kept, and return the first page. This also revives a failed page."""
        async with self._alone(drop_step=True), self._server.turn():
            await self._forks.forget()
            await self._visit.end()
            self._visit, self._history = await first_visit(self._session, self._visit.policy.read_only), []
            return await observation(self._visit)

    async def evaluate(self, expression: str) -> Any:
        """Read a value with JavaScript, as JSON gives it. A fork does not repeat anything that this changes.

        Args:
            expression: What to evaluate in the top frame. A promise is waited for.
        """
        async with self._alone(), self._visit.deadline():
            try:
                top = (await self._visit.profile.live_tab()).top
                top.send(f"{WATCHER}?.noteScript()")
                top.is_inert = False
                return await top.evaluate(expression)
            except ScriptError as error:
                raise ForeclickError(f"The script failed: {error}") from None

    async def har(self) -> dict[str, Any]:
        """Return the requests for pages and data so far, as an HTTP Archive with no cookie, key or password.

        It needs the option `har=True`.
        """
        async with self._alone(), self._visit.deadline():
            if not (recorder := self._visit.profile.recorder):
                raise ForeclickError("No requests were recorded. Browse with the option `har=True`.")
            return await recorder.archive(self._session.secrets.text)

    async def close(self) -> None:
        """Close the page. Leaving its `async with` block does this too."""
        if not self._closed:
            self._closed = True
            is_idle = not self._step or self._step.done()
            await self._end_step(drop=True)
            try:
                await self._forks.forget()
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
            action = _check_action(action)
        except ActionError as error:
            for part in error.actions if isinstance(error, SeveralActions) else ():
                self._session.secrets.mask_action(part, self._visit.view)  # It learns a password in the text.
            self._visit.events = PageEvents(errors=[f"The action was not understood: {error.problem}."])
        else:
            self._history.append(self._session.secrets.mask_action(action, self._visit.view))
            await self._perform(action)
        async with self._visit.deadline():
            return await observation(self._visit)

    async def _perform(self, action: Action) -> None:
        if not action.reaches_page:
            self._visit.events = PageEvents()
            return
        await self._forks.forget()
        async with self._server.turn():
            await self._reclaim_server()
            visit = self._visit
            may_replay = not (visit.policy.wrote and visit.policy.read_only)
            # A restored tab has the addresses of its earlier pages, but not what was typed on them.
            if action.name == "go_back" and visit.restored_history and may_replay:
                await self._replay()
            if self._stepped is not self._visit:
                await self._take_changes()  # They are those of the way here.
                self._stepped = self._visit
            await self._visit.perform(action)
            self._visit.events.changes = Changes.of(await self._take_changes(), self._session.secrets.value)

    async def _take_changes(self) -> Sequence[Change]:
        if not self._server.reports_changes:
            return ()
        async with self._visit.deadline():
            return await self._server.take_changes(self._visit.policy.mark, self._visit.policy.requests)

    async def _after_fork(self) -> None:
        """Whoever looks at a shared server next, such as a grader, must find this page's state there."""
        if not self._closed and not self._server.holds(self._visit.policy.mark):
            async with self._alone(), self._server.turn():
                await self._reclaim_server()

    async def _reclaim_server(self) -> None:
        if not self._server.holds(self._visit.policy.mark):
            await self._replay()

    async def _replay(self) -> None:
        await self._move_to(await Checkpoint.of(self._visit, with_shortcut=False))

    async def _move_to(self, goal: Checkpoint) -> None:
        await self._forks.forget()
        left = self._visit
        self._visit = await reach(self._session, goal, left.policy.read_only)
        self._visit.policy.outage = left.policy.outage or self._visit.policy.outage
        await left.end()


async def first_visit(session: BrowserSession, read_only: bool) -> Visit:
    """Start a visit on the session's first page."""
    visit = await Visit.begin(session, await session.server.start(), read_only)
    visit.policy.approver = session.approver
    async with visit.ended_on_failure():
        await open_first_page(visit)
    return visit


class Snapshot(NamedTuple):
    checkpoint: Checkpoint
    history: tuple[Action, ...]


async def snapshot_of(page: Page) -> Snapshot:
    """Record the page's state, so that `restore` can return to it."""
    async with page._alone():
        return Snapshot(await Checkpoint.of(page._visit, with_shortcut=False), page.history)


async def restore(page: Page, snapshot: Snapshot) -> None:
    """Return the page to a snapshot, verified as a fork is. After a `ForkError` the page is as it was."""
    if snapshot.checkpoint.wrote and not forks_may_write(page):
        raise ForkError("the way there wrote to the site, and replaying it would write again.")
    async with page._alone(), page._server.turn():
        await page._move_to(snapshot.checkpoint)
        page._history, page._visit.events.changes = list(snapshot.history), Changes()


def ignore_in_forks(
    page: Page, patterns: Iterable[re.Pattern[str]], lists: Iterable[RecentList] = ()
) -> None:
    known = page._session.variation
    known.patterns.extend(pattern for pattern in patterns if pattern not in known.patterns)
    known.recents.extend(each for each in lists if each not in known.recents)


def set_clock(page: Page, moment: datetime) -> None:
    """Give a page that has a `clock` another. Only a reset may follow."""
    page._session.options = page._session.options.model_copy(update={"clock": moment})


def has_clock(page: Page) -> bool:
    """Whether its time passes only in steps."""
    return page._session.options.clock is not None


def carry_ids(page: Page) -> None:
    """From now on, let the parts that a new page shares with the last one keep their ids."""
    page._session.carries_ids = True


def document_of(page: Page) -> object:
    """Return a token for the document of the latest observation."""
    return page._visit.view.lines[0].frame


def console_of(page: Page) -> ConsoleLog:
    return page._visit.profile.console


def mask_action(page: Page, action: Action) -> Action:
    """Mask the secrets in an action, as `page.history` would."""
    return page._session.secrets.mask_action(action, page._visit.view)


def masker_of(page: Page) -> Masker:
    """Return the masker that the page shares with its forks."""
    return page._session.secrets


async def unmasked_observation(page: Page) -> Observation:
    """Return the latest observation with its secrets, for a check that names one."""
    async with page._alone(), page._visit.deadline():
        return await observation(page._visit, masked=False)


def forks_may_write(page: Page) -> bool:
    return page._session.server.forks_may_write and not page._visit.policy.read_only


async def server_state(page: Page) -> object:
    """Return a token for the site's data. Where forks may write, it differs after a step that did."""
    mark = page._visit.policy.mark
    return mark, await page._session.server.fingerprint(mark)


def markup_of(page: Page) -> dict[str, Markup]:
    """Return the markup of each control of the latest observation, by its id."""
    return dict(MarkupById(page._visit.view))


async def markup_for(page: Page, element_id: str | None) -> dict[str, Markup]:
    """As `markup_of`, and with the listeners of one element."""
    async with page._alone(), page._visit.deadline():
        return await markup_with_listeners(page._visit.view, element_id)


async def can_reach(page: Page, action: Action) -> bool:
    """Whether nothing covers or hides an action's element. It scrolls there, as the action would."""
    async with page._alone(), page._visit.deadline():
        return await is_in_reach(page._visit.profile.tab, page._visit.view, action)


def out_of_sight(page: Page) -> set[str]:
    """Return the ids that the latest observation has, and that are kept where no scrolling leads."""
    return ids_before_the_page(page._visit.view)


def held_writes(page: Page) -> list[str]:
    """List the writes that were held back and that the episode needed, each as "POST /order"."""
    return page._visit.policy.needed


def keep_outages_apart(page: Page) -> None:
    """From now on, let the page and each of its forks know only of the outages that it has met itself."""
    page._session.shares_outages = False


def outages_of(page: Page) -> tuple[str, str]:
    """Return the first sign that the site was down, and the sign that the page shows now. Empty if none."""
    tabs = page._visit.profile.tabs
    first = page._session.outage if page._session.shares_outages else page._visit.policy.outage
    return first, next((tab.outages.shown for tab in tabs if tab.outages.shown), "")


def _check_action(action: object) -> Action:
    if isinstance(action, str):
        return parse_action(action)
    if isinstance(action, Action) and action.name == INVALID:
        return parse_action(action.text)
    if isinstance(action, Action) and action.name in PARAMETERS:
        return make_action(action.name, **dict(action.arguments))
    raise ActionError("it is no known action. Write one such as click('12')")


async def open_tabs(page: Page, addresses: Sequence[str]) -> Observation:
    """Open a further tab for each address, and observe the first."""
    for address in addresses:
        await page.step("new_tab()")
        await page.step(make_action("goto", url=address))
    return await (page.step("tab_focus(0)") if addresses else page.observe())
