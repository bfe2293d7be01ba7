"""One profile on its way through a site, and the trail by which another can follow it."""

import asyncio
from array import array
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from foreclick.browser.acting import Hands
from foreclick.browser.activity import News
from foreclick.browser.devtools import Json, Refused
from foreclick.browser.episode import Episode
from foreclick.browser.login import settable
from foreclick.browser.pointer import Point
from foreclick.browser.profile import Profile
from foreclick.browser.scripts import WATCHER, call, prelude, script
from foreclick.browser.settle import settle
from foreclick.browser.view import View, read_view
from foreclick.browser.watchman import Landing, Watchman
from foreclick.core.actions import Action
from foreclick.core.errors import ActionError, Unscored
from foreclick.core.urls import origin_of


class Twin(NamedTuple):
    """An element, as the n-th of its role and name."""

    role: str
    name: str
    position: int


@dataclass(frozen=True, slots=True)
class Move:
    """An action, and enough of the view that it was taken from to take it again."""

    action: Action
    digest: str
    ids: Sequence[int]
    next_id: int
    targets: dict[str, Twin]


class Visit:
    view: View

    def __init__(self, episode: Episode, profile: Profile, watchman: Watchman) -> None:
        self.episode, self.profile, self.watchman = episode, profile, watchman
        self.trail: list[Move] = []
        self.news = News()  # The last action's.
        self.next_id = 1
        self._own_ids = 1  # Those from here on were not inherited.
        self.restored_history = False

    @classmethod
    async def begin(cls, episode: Episode, mark: object, read_only: bool, step: int = 0) -> "Visit":
        """It owns `mark` from here on."""
        try:
            profile = await episode.take_profile(prelude(episode.options, step, read_only))
        except Refused as refusal:
            await episode.server.discard(mark)
            raise Unscored("browser", f"no tab could be opened: {refusal}.") from None
        profile.guard = watchman = Watchman(episode, profile, mark, read_only)
        return cls(episode, profile, watchman)

    async def end(self) -> None:
        if self.profile.guard is self.watchman:
            await self.episode.give_back(self.profile)
        await self.watchman.close()

    @asynccontextmanager
    async def ended_on_failure(self) -> AsyncIterator[None]:
        try:
            yield
        except BaseException:
            await self.end()
            raise

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        if self.profile.guard is not self.watchman:
            raise Unscored("browser", f"{self.profile.failure or 'the page was closed'}. Reset it to go on.")
        seconds = self.episode.options.step_seconds
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            waiting = any(tab.navigating for tab in self.profile.tabs)
            reason = f"the {'site' if waiting else 'page'} did not answer within {seconds:g} seconds"
            self.profile.fail(reason)
            await self.episode.give_back(self.profile)  # Which also ends a renderer that is stuck in a loop.
            raise Unscored("site" if waiting else "browser", f"{reason}.") from None
        except Refused as refusal:
            raise Unscored("browser", f"{self.profile.failure or refusal}.") from None

    async def start(self) -> None:
        """Open the episode's first page, signed in if it has a login."""
        login, url = self.episode.login, self.episode.options.url
        stored = {
            each.origin: [(item.name, item.value) for item in each.localStorage] for each in login.origins
        }
        async with self.deadline():
            for origin in filter(self.episode.allows, stored.keys() - {origin_of(url)}):
                await self._prepare(origin, {"local": stored[origin]}, [])
            await self._prepare(origin_of(url), {"local": stored.get(origin_of(url))}, [])
            await self._load(url, [cookie.model_dump() for cookie in login.cookies], None)
        if self.news.errors:
            raise Unscored("site", f"{url} could not be opened. {self.news.errors[0]}")

    async def restore(self, landing: Landing, earlier: list[str], trail: Sequence[Move]) -> None:
        """Load a document as it was once loaded, after `trail` and the addresses in `earlier`."""
        self.trail, self.watchman.moves, self.watchman.wrote = list(trail), len(trail), landing.wrote
        self.restored_history = bool(earlier)
        async with self.deadline():
            await self._prepare(origin_of(landing.url), landing.storage, earlier)
            await self._load(
                landing.url, landing.cookies, landing.referrer if earlier else None, landing.pointer
            )

    async def perform(self, action: Action) -> None:
        before = self.view
        self.trail.append(
            Move(action, before.digest, array("I", before.ids), self.next_id, _targets(action, before))
        )
        self.watchman.moves = len(self.trail)
        async with self.deadline():
            await self._begin_step()
            hands = Hands(self.profile, before)
            try:
                await hands.perform(action)
            except ActionError as error:
                self.profile.news.errors.append(str(error))
            except Refused as refusal:
                self._excuse(action, refusal)
            await self._end_step(hands.waited_ms)
        if hands.doubt and not self.news.errors and _is_unmoved(before, self.view, self.news):
            self.news.errors.append(hands.doubt)

    async def repeat(self, move: Move) -> None:
        """Take a move of another visit. Where the two views agree, so do their ids from then on."""
        action = move.action
        if self.view.digest == move.digest:
            self.inherit(move.ids, move.next_id)
        else:
            ids = {key: _find(twin, self.view) for key, twin in move.targets.items()}
            action = replace(
                action, arguments=tuple((key, ids.get(key, value)) for key, value in action.arguments)
            )
        await self.perform(action)

    def inherit(self, ids: Sequence[int], next_id: int) -> None:
        """Any other id that this visit gave out is withdrawn, or it could come to be given twice."""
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
            await self._read(self.view)

    async def _prepare(self, origin: str, storage: Json, history: list[str]) -> None:
        await self.profile.stand_on(origin)
        tab = self.profile.tab
        await tab.session.send("Page.resetNavigationHistory")
        await tab.top.evaluate(call(script("enter"), storage, history))

    async def _load(
        self, url: str, cookies: list[Json], referrer: str | None, pointer: Point | None = None
    ) -> None:
        """With a referrer the page comes after the tab's history, and without one it takes its place."""
        ours = self.episode.server.cookies(self.watchman.mark)
        jar = [settable(cookie) for cookie in cookies if cookie["name"] not in ours]
        jar += [
            {"name": name, "value": value, "url": origin, "httpOnly": True}
            for name, value in ours.items()
            for origin in self.episode.origins
        ]
        if jar:
            await self.profile.send("Storage.setCookies", cookies=jar)
        await self._begin_step()
        tab = self.profile.tab
        tab.pointer.at = pointer or Point(0, 0)
        if referrer is None:
            tab.expect_navigation()
            tab.session.send("Runtime.evaluate", expression=call("location.replace", url))
        else:
            await tab.session.send("Page.navigate", url=url, referrer=referrer, transitionType="link")
        await self._end_step(0)

    async def _begin_step(self) -> None:
        self.profile.news = News()
        for tab in self.profile.tabs:
            tab.traffic.begin_step()
            tab.session.send("Runtime.discardConsoleEntries")
        await self.profile.set_prelude(
            prelude(self.episode.options, len(self.trail), self.watchman.read_only)
        )

    async def _end_step(self, passes_ms: float) -> None:
        for report in await settle(self.profile, len(self.trail), passes_ms):
            self.episode.restorable &= not report["database"]
            for address in report["messages"]:
                self.watchman.note_blocked("a message to", address)
        landing, tab = self.watchman.landing, self.profile.tab
        if landing and not landing.storage:
            landing.storage, landing.pointer = (
                await tab.top.evaluate(f"{WATCHER}?.storage") or {},
                tab.pointer.at,
            )
        await self._read(None)
        self.news, self.profile.news = self.profile.news, News()
        await self.watchman.tidy()

    async def _read(self, known: View | None) -> None:
        while True:
            tab = self.profile.tab
            try:
                view = await read_view(tab, known)
                break
            except Refused:
                if self.profile.tab is tab:  # Otherwise a pop-up has closed itself.
                    raise
        if view is not known:
            self.view, self.next_id = view, view.number(self.next_id)
            self.episode.secrets.learn(view)

    def _excuse(self, action: Action, refusal: Refused) -> None:
        """A tab that closes on a click never answers it. An element that has gone is the agent's to know."""
        if "closed" not in str(refusal):
            gone = (
                f"Element {action.target} is no longer on the page."
                if action.target
                else f"It failed: {refusal}."
            )
            self.profile.news.errors.append(gone)


def _targets(action: Action, view: View) -> dict[str, Twin]:
    targets = {}
    for key, value in action.arguments:
        if key.endswith("bid") and (position := view.line_of(str(value))) is not None:
            line = view.lines[position]
            earlier = sum(
                other.name == line.name and other.role == line.role for other in view.lines[:position]
            )
            targets[key] = Twin(line.role, line.name, earlier)
    return targets


def _find(twin: Twin, view: View) -> str:
    ids = [
        number
        for line, number in zip(view.lines, view.ids, strict=True)
        if (line.role, line.name) == twin[:2]
    ]
    return str(ids[twin.position]) if twin.position < len(ids) else "?"


def _is_unmoved(before: View, after: View, news: News) -> bool:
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
