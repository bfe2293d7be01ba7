"""One profile on its way through a site, and the trail by which another can follow it.

An action as it was taken, so that another visit can take it again.
"""

import asyncio
from array import array
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from foreclick.browser.actions.performer import ActionPerformer
from foreclick.browser.actions.pointer import Point
from foreclick.browser.activity import PageEvents
from foreclick.browser.cdp import Json, Refused
from foreclick.browser.cdp.frames import ScriptError
from foreclick.browser.login import settable
from foreclick.browser.network import STUB_PATH
from foreclick.browser.network.writes import Press
from foreclick.browser.observation.view import View, read_view
from foreclick.browser.policy import OUTSIDE, Landing, VisitPolicy
from foreclick.browser.profile import Profile
from foreclick.browser.scripts import WATCHER, call, prelude, script
from foreclick.browser.session import BrowserSession
from foreclick.browser.settle import ask, settle, tell_frames
from foreclick.browser.tab import BLANK
from foreclick.core.actions import Action
from foreclick.core.errors import ActionError, Unscored
from foreclick.core.urls import origin_of

_PRESSES = 3
_LEAVING_SECONDS = 2


class ElementLocator(NamedTuple):
    """An element as the n-th of its role and name or, if its name varies, by its line."""

    role: str
    name: str
    earlier: int
    line: int

    def find(self, view: View) -> int:
        """Its id there, or 0."""
        alike = [index for index, line in enumerate(view.lines) if (line.role, line.name) == self[:2]]
        line = alike[self.earlier] if self.earlier < len(alike) else self.line
        return view.ids[line] if line < len(view.lines) and view.lines[line].role == self.role else 0


@dataclass(frozen=True, slots=True)
class RecordedAction:
    """With enough of the view that it was taken from to find its elements in another."""

    action: Action
    digest: str
    ids: Sequence[int]
    next_id: int
    targets: dict[str, ElementLocator | None]  # None for an id that named nothing.

    @classmethod
    def of(cls, action: Action, view: View, next_id: int) -> Self:
        targets = {key: _twin(str(value), view) for key, value in action.arguments if key.endswith("bid")}
        return cls(action, view.digest, array("I", view.ids), next_id, targets)

    def action_in(self, view: View) -> Action | None:
        """With the ids of a view that differs. None if an element is missing there."""
        ids = {key: twin.find(view) if twin else 0 for key, twin in self.targets.items()}
        if any(twin and not ids[key] for key, twin in self.targets.items()):
            return None
        arguments = ((key, str(ids[key]) if key in ids else value) for key, value in self.action.arguments)
        return replace(self.action, arguments=tuple(arguments))


def _twin(element_id: str, view: View) -> ElementLocator | None:
    if (position := view.line_of(element_id)) is None:
        return None
    line = view.lines[position]
    earlier = sum(other.name == line.name and other.role == line.role for other in view.lines[:position])
    return ElementLocator(line.role, line.name, earlier, position)


class Visit:
    view: View

    def __init__(self, episode: BrowserSession, profile: Profile, guard: VisitPolicy) -> None:
        self.episode, self.profile, self.guard = episode, profile, guard
        self.trail: list[RecordedAction] = []
        self.news = PageEvents()  # The last action's.
        self.next_id = 1
        self._own_ids = 1  # Those from here on were not inherited.
        self.restored_history = False

    @classmethod
    async def begin(cls, episode: BrowserSession, mark: object, read_only: bool, step: int = 0) -> "Visit":
        """It owns `mark` from here on."""
        taking = asyncio.create_task(
            episode.take_profile(prelude(episode.options, step, read_only), read_only)
        )
        try:
            profile = await asyncio.shield(taking)
        except BaseException as error:
            with suppress(Exception):  # Cut short, it would leave a profile that nobody knows of.
                await episode.give_back(await taking)
            await episode.server.discard(mark)
            if isinstance(error, Refused | TimeoutError):
                raise Unscored("browser", f"no tab could be opened: {str(error) or 'no answer'}.") from None
            raise
        profile.guard = guard = VisitPolicy(episode, profile, mark, read_only)
        return cls(episode, profile, guard)

    async def leave(self) -> None:
        """Unload the pages while they may still write, so that one which saves as it closes can do so."""
        profile, guard = self.profile, self.guard
        if profile.guard is not guard or profile.failure or guard.read_only or not self.episode.is_live:
            return
        guard.is_leaving = True
        with suppress(Refused, TimeoutError):
            async with asyncio.timeout(_LEAVING_SECONDS):
                for tab in list(profile.tabs):
                    await tab.session.send("Page.navigate", url=BLANK)
                    await tab.session.send("Runtime.evaluate", expression="0")
                while guard.unanswered_beacons:
                    await profile.activity.change()

    async def end(self) -> None:
        if self.profile.guard is self.guard:
            await self.episode.give_back(self.profile)
        await self.guard.close()

    @asynccontextmanager
    async def ended_on_failure(self) -> AsyncIterator[None]:
        try:
            yield
        except BaseException:
            await self.end()
            raise

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        if self.profile.guard is not self.guard:
            reason = self.profile.failure or "the page was closed"
            raise Unscored(self.profile.boundary, f"{reason}. Reset it to go on.")
        seconds = self.episode.options.step_seconds
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            waiting = any(tab.navigating for tab in self.profile.tabs)
            reason = f"the {'site' if waiting else 'page'} did not answer within {seconds:g} seconds"
            self.profile.fail(reason, "site" if waiting else "browser")
            await self.episode.give_back(self.profile)  # Which also ends a renderer that is stuck in a loop.
            raise Unscored(self.profile.boundary, f"{reason}.") from None
        except Refused as refusal:
            raise Unscored(self.profile.boundary, f"{self.profile.failure or refusal}.") from None

    async def start(self) -> None:
        """Open the episode's first page, signed in if it has a login."""
        login, url = self.episode.login, self.episode.options.url
        stored = {
            origin_of(each.origin): [(item.name, item.value) for item in each.localStorage]
            for each in login.origins
        }
        async with self.deadline():
            for origin in stored.keys() - {origin_of(url), ""}:
                if await self.episode.scope.may_open(origin):
                    await self._prepare(origin, {"local": stored[origin]}, [])
            await self._prepare(origin_of(url), {"local": stored.get(origin_of(url))}, [])
            await self._load(url, [cookie.model_dump() for cookie in login.cookies], None)
        if any(tab.unreachable or tab.url.endswith(STUB_PATH) for tab in self.profile.tabs[:1]):
            why = next(iter(self.news.errors), "It is a download, or has no content.")
            fix = " Name it in the option `allow`." if OUTSIDE in why else ""
            raise Unscored("site", f"{url} could not be opened. {why}{fix}")

    async def restore(self, landing: Landing, earlier: list[str], trail: Sequence[RecordedAction]) -> None:
        """Load a document as it was once loaded, after `trail` and the addresses in `earlier`."""
        self.trail, self.guard.moves, self.guard.wrote = list(trail), len(trail), landing.wrote
        self.restored_history = bool(earlier)
        async with self.deadline():
            await self._prepare(origin_of(landing.url), landing.storage, earlier)
            await self._load(
                landing.url, landing.cookies, landing.referrer if earlier else None, landing.pointer
            )

    async def perform(self, action: Action) -> None:
        before = self.view
        self.trail.append(RecordedAction.of(action, before, self.next_id))
        async with self.deadline():
            unseen = self.profile.news
            try:
                action = self.guard.answers.begin(action)
            except ActionError as error:
                self.guard.moves += 1
                self.news = PageEvents(errors=[str(error)])
                return
            self.guard.begin_move(Press(action, before, (await self.profile.live_tab()).zoom))
            for _ in range(_PRESSES):
                await self._begin_step(PageEvents(dialogs=unseen.dialogs, downloads=unseen.downloads))
                if await self._act(action, before):
                    return
                unseen = self.news
        self.news.errors.append(f"Element {action.target} keeps moving away from the pointer.")

    def inherit(self, ids: Sequence[int], next_id: int) -> None:
        """Take a twin view's ids, one a line. Our own are withdrawn, or one could be given twice."""
        own, kept = self._own_ids, set(ids)
        for tab in self.profile.tabs:
            for frame in tab.frames.values():
                frame.ids = {
                    node: number for node, number in frame.ids.items() if number < own and number not in kept
                }
        self._own_ids = self.next_id = self.view.number(next_id, ids)

    async def look(self) -> None:
        """Catch up with what the page has done by itself."""
        async with self.deadline():
            await self._read(acted=False)
        self.news.add(self.profile.news)
        self.profile.news = PageEvents()

    async def _act(self, action: Action, before: View) -> bool:
        """False if the element moved away before it was pressed, so that nothing was done."""
        hands = ActionPerformer(self.profile, before)
        try:
            await hands.perform(action)
        except ActionError as error:
            self.profile.news.errors.append(str(error))
        except Refused as refusal:
            self._excuse(action, refusal)
        reports = await self._end_step(hands.waited_ms)
        if advice := self.guard.answers.advice:
            self.news.errors.append(advice)
        if hands.doubt and not self.news.errors and _is_unmoved(before, self.view, self.news):
            self.news.errors.append(hands.doubt)
        return not any(report.get("missed") for report in reports)

    async def _prepare(self, origin: str, storage: Json, history: list[str]) -> None:
        await self.profile.stand_on(origin)
        tab = self.profile.tab
        await tab.session.send("Page.resetNavigationHistory")
        await tab.top.evaluate(call(script("enter"), storage, history))

    async def _load(
        self, url: str, cookies: list[Json], referrer: str | None, pointer: Point | None = None
    ) -> None:
        """With a referrer the page comes after the tab's history, and without one it takes its place."""
        ours = self.episode.server.cookies(self.guard.mark)
        jar = [settable(cookie) for cookie in cookies if cookie["name"] not in ours]
        jar += [
            {"name": name, "value": value, "url": origin, "httpOnly": True}
            for name, value in ours.items()
            for origin in self.episode.scope.origins
        ]
        if jar:
            await self.profile.send("Storage.setCookies", cookies=jar)
        await self._begin_step(PageEvents())
        tab, self.guard.is_loading = self.profile.tab, True
        if pointer is None:
            tab.pointer.withdraw()
        tab.pointer.at = pointer or Point(0, 0)
        if referrer is None:
            tab.expect_navigation()
            tab.session.send("Runtime.evaluate", expression=call("location.replace", url))
        else:
            await tab.session.send("Page.navigate", url=url, referrer=referrer, transitionType="link")
        await self._end_step(0)
        self.guard.is_loading = False

    async def _begin_step(self, news: PageEvents) -> None:
        self.profile.news, self.guard.in_step = news, True
        tell_frames(await self.profile.live_tab(), "beginStep")
        for tab in self.profile.tabs:
            tab.traffic.begin_step()
            tab.session.send("Runtime.discardConsoleEntries")
        await self.profile.set_prelude(prelude(self.episode.options, len(self.trail), self.guard.read_only))

    async def _end_step(self, passes_ms: float) -> list[Json]:
        reports = await settle(self.profile, len(self.trail), passes_ms)
        self.episode.restorable &= not any(report["database"] for report in reports)
        landing, tab = self.guard.landing, self.profile.tab
        if landing and landing.tab is tab and not landing.storage:
            landing.storage, landing.pointer = await ask(tab.top, f"{WATCHER}?.storage") or {}, tab.pointer.at
        await self._read(acted=True)
        self.news, self.profile.news = self.profile.news, PageEvents()
        self.guard.in_step = False
        await self.guard.tidy()
        return reports

    async def _read(self, *, acted: bool) -> None:
        known: View | None = getattr(self, "view", None)
        while True:
            tab = await self.profile.live_tab()
            try:
                view = await read_view(tab, known, acted=acted)
                break
            except Refused:
                if await self.profile.live_tab() is tab:  # Otherwise a pop-up has closed itself.
                    raise
        if view is not known:
            self.view, self.next_id = view, view.number(self.next_id)
            self.episode.secrets.learn(view)

    def _excuse(self, action: Action, refusal: Refused) -> None:
        """A tab that closes on a click never answers it. An element that has gone is the agent's to know."""
        if "closed" not in str(refusal):
            is_gone = action.target and not isinstance(refusal, ScriptError)
            self.profile.news.errors.append(
                f"Element {action.target} is no longer on the page." if is_gone else f"It failed: {refusal}."
            )


def _is_unmoved(before: View, after: View, news: PageEvents) -> bool:
    if (
        news.dialogs
        or news.downloads
        or news.blocked
        or "navigation" in news.settled
        or "requests" in news.settled
    ):
        return False
    one, other = ([body.replace(", focused", "") for body in view.bodies] for view in (before, after))
    return one == other
