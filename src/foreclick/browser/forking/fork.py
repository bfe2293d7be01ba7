"""Bringing a second visit to the state of a first: restore or else replay, and always verify."""

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace

from foreclick.browser.activity import PageEvents
from foreclick.browser.cdp import unless_refused
from foreclick.browser.forking.restore_points import RestorePoint
from foreclick.browser.forking.trail import RecordedAction
from foreclick.browser.forking.verification import Fingerprint, WaitBudget, verify
from foreclick.browser.opening import open_first_page, open_restored
from foreclick.browser.session import BrowserSession
from foreclick.browser.visit import Visit
from foreclick.core.errors import ForkError
from foreclick.core.urls import origin_of


@dataclass(frozen=True)
class Shortcut:
    """A restore point that a fork can start from, and the addresses that the tab had been to before it."""

    point: RestorePoint
    earlier: list[str]


@dataclass(frozen=True)
class Checkpoint:
    """A visit at one moment. The visit can go on while others are brought here."""

    trail: Sequence[RecordedAction]
    fingerprint: Fingerprint
    ids: Sequence[int]
    next_id: int
    events: PageEvents
    wrote: bool
    shortcut: Shortcut | None  # Its mark on the server belongs to whoever uses the checkpoint.

    @classmethod
    async def of(cls, visit: Visit, *, with_shortcut: bool) -> "Checkpoint":
        await visit.look()
        async with visit.deadline():
            fingerprint = await Fingerprint.of(visit)
            shortcut = await _shortcut(visit) if with_shortcut else None
        events, wrote = deepcopy(visit.events), visit.policy.wrote
        return cls(tuple(visit.trail), fingerprint, visit.view.ids, visit.next_id, events, wrote, shortcut)


async def reach(session: BrowserSession, goal: Checkpoint, read_only: bool) -> Visit:
    """Start a visit and bring it to `goal`, or raise `ForkError`."""
    server = session.server
    can_replay = not goal.wrote or not (read_only or session.is_live)
    if (shortcut := goal.shortcut) and server.holds(shortcut.point.mark):
        point = shortcut.point
        visit = await Visit.begin(session, point.mark, read_only, point.action_count, goal.fingerprint.chance)
        visit.policy.is_replaying = True
        with suppress(*[ForkError] if can_replay else []):
            async with visit.ended_on_failure():
                await open_restored(visit, point, shortcut.earlier, goal.trail[: point.action_count])
                return await _follow(visit, goal, last_try=not can_replay)
    if not can_replay:
        raise ForkError(
            "the way here wrote to the site, and replaying it would write again. Fork before the write, "
            "or allow writes in forks on a disposable site with the option `reset`."
        )
    visit = await Visit.begin(session, await server.start(), read_only, 0, goal.fingerprint.chance)
    visit.policy.is_replaying = True
    async with visit.ended_on_failure():
        await open_first_page(visit)
        return await _follow(visit, goal, last_try=True)


async def _shortcut(visit: Visit) -> Shortcut | None:
    session, profile, point = visit.session, visit.profile, visit.policy.restore_points.current
    if not (session.restorable and point and point.action_count):
        return None
    # A page that was gone back to is not as it would be loaded: the browser refills its fields.
    if (count := point.storage.get("earlier")) is None:
        return None
    if not profile.is_simple or point.tab_id != profile.tab.id or profile.tab.zoom != 1:
        return None
    if point.written_since and not session.server.forks_may_write:
        return None
    history = await unless_refused(profile.tab.session.send("Page.getNavigationHistory"))
    earlier = [entry["url"] for entry in history.get("entries", ())[:count]]
    if not history or {origin_of(url) for url in earlier} - {origin_of(point.url)}:
        return None
    return Shortcut(replace(point, mark=await session.server.copy(point.mark)), earlier)


async def _follow(visit: Visit, goal: Checkpoint, *, last_try: bool) -> Visit:
    budget = WaitBudget(visit, goal.fingerprint.view, last_try)
    repeated = [await _repeat(visit, recorded, budget) for recorded in goal.trail[len(visit.trail) :]]
    ids = await verify(visit, goal.fingerprint, goal.ids, budget)
    if not all(repeated):
        raise ForkError("an element that its parent acted on was not there when the way was replayed.")
    visit.inherit(ids, goal.next_id)
    visit.events, visit.policy.is_replaying = deepcopy(goal.events), False
    return visit


async def _repeat(visit: Visit, recorded: RecordedAction, budget: WaitBudget) -> bool:
    """Where the two views agree, so do their ids from then on."""
    if visit.view.digest == recorded.digest:
        visit.inherit(recorded.ids, recorded.next_id)
        await visit.perform(recorded.action)
        return True
    while not (action := recorded.action_in(visit.view)):
        if not await budget.wait():
            return False
    await visit.perform(action)
    return True
