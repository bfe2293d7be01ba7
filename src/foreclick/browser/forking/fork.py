"""Bringing a second visit to the state of a first: restore or else replay, and always verify."""

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace

from foreclick.browser.activity import PageEvents
from foreclick.browser.cdp import unless_refused
from foreclick.browser.forking.verification import Fingerprint, WaitBudget, verify
from foreclick.browser.policy import Landing
from foreclick.browser.session import BrowserSession
from foreclick.browser.visit import RecordedAction, Visit
from foreclick.core.errors import ForkError
from foreclick.core.urls import origin_of


@dataclass(frozen=True)
class Shortcut:
    """A landing that a fork can start from, and the addresses that the tab had been to before it."""

    landing: Landing
    earlier: list[str]


@dataclass(frozen=True)
class Checkpoint:
    """A visit at one moment. The visit can go on while others are brought here."""

    trail: Sequence[RecordedAction]
    fingerprint: Fingerprint
    ids: Sequence[int]
    next_id: int
    news: PageEvents
    wrote: bool
    shortcut: Shortcut | None  # Its mark on the server belongs to whoever uses the checkpoint.

    @classmethod
    async def of(cls, visit: Visit, *, with_shortcut: bool) -> "Checkpoint":
        await visit.look()
        async with visit.deadline():
            fingerprint = await Fingerprint.of(visit)
            shortcut = await _shortcut(visit) if with_shortcut else None
        news, wrote = deepcopy(visit.news), visit.guard.wrote
        return cls(tuple(visit.trail), fingerprint, visit.view.ids, visit.next_id, news, wrote, shortcut)


async def reach(episode: BrowserSession, goal: Checkpoint, read_only: bool) -> Visit:
    server = episode.server
    can_replay = not goal.wrote or not (read_only or episode.is_live)
    if (shortcut := goal.shortcut) and server.holds(shortcut.landing.mark):
        landing = shortcut.landing
        visit = await Visit.begin(episode, landing.mark, read_only, landing.moves)
        visit.guard.is_following = True
        with suppress(*[ForkError] if can_replay else []):
            async with visit.ended_on_failure():
                await visit.restore(landing, shortcut.earlier, goal.trail[: landing.moves])
                return await _follow(visit, goal, last_try=not can_replay)
    if not can_replay:
        raise ForkError(
            "the way here wrote to the site, and replaying it would write again. Fork before the write, "
            "or allow writes in forks on a disposable site with the option `reset`."
        )
    visit = await Visit.begin(episode, await server.start(), read_only)
    visit.guard.is_following = True
    async with visit.ended_on_failure():
        await visit.start()
        return await _follow(visit, goal, last_try=True)


async def _shortcut(visit: Visit) -> Shortcut | None:
    episode, profile, landing = visit.episode, visit.profile, visit.guard.landing
    if not (episode.restorable and landing and landing.moves):
        return None
    # A page that was gone back to is not as it would be loaded: the browser refills its fields.
    if (count := landing.storage.get("earlier")) is None:
        return None
    if not profile.is_simple or landing.tab is not profile.tab or profile.tab.zoom != 1:
        return None
    if landing.written_since and not episode.server.forks_may_write:
        return None
    history = await unless_refused(profile.tab.session.send("Page.getNavigationHistory"))
    earlier = [entry["url"] for entry in history.get("entries", ())[:count]]
    if not history or {origin_of(url) for url in earlier} - {origin_of(landing.url)}:
        return None
    return Shortcut(replace(landing, mark=await episode.server.copy(landing.mark)), earlier)


async def _follow(visit: Visit, goal: Checkpoint, *, last_try: bool) -> Visit:
    patience = WaitBudget(visit, goal.fingerprint.view, last_try)
    repeated = [await _repeat(visit, move, patience) for move in goal.trail[len(visit.trail) :]]
    ids = await verify(visit, goal.fingerprint, goal.ids, patience)
    if not all(repeated):
        raise ForkError("an element that its parent acted on was not there when the way was replayed.")
    visit.inherit(ids, goal.next_id)
    visit.news, visit.guard.is_following = deepcopy(goal.news), False
    return visit


async def _repeat(visit: Visit, move: RecordedAction, patience: WaitBudget) -> bool:
    """Where the two views agree, so do their ids from then on."""
    if visit.view.digest == move.digest:
        visit.inherit(move.ids, move.next_id)
        await visit.perform(move.action)
        return True
    while not (action := move.action_in(visit.view)):
        if not await patience.wait():
            return False
    await visit.perform(action)
    return True
