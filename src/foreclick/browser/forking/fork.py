"""Bringing a second visit to the state of a first: restore or else replay, and always verify."""

import asyncio
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from math import dist
from time import monotonic

from foreclick.browser.activity import PageEvents
from foreclick.browser.clipboard import Content
from foreclick.browser.forking.fingerprint import Fingerprint
from foreclick.browser.forking.partitions import rewrite_partitions
from foreclick.browser.forking.shortcuts import Shortcut, can_replay, shortcuts_of
from foreclick.browser.forking.trail import RecordedAction
from foreclick.browser.forking.verification import LoadingActs, WaitBudget, verify
from foreclick.browser.network.sockets import SocketExchange
from foreclick.browser.observation.view import View
from foreclick.browser.opening import open_first_page, open_restored
from foreclick.browser.scripts import WATCHER, call
from foreclick.browser.session import BrowserSession
from foreclick.browser.settle import CAPPED, ask
from foreclick.browser.visit import Visit
from foreclick.core.errors import ForkError
from foreclick.core.grammar import make_action

_WROTE = (
    "the way here wrote to the site, and replaying it would write again. Fork before the write, "
    "or allow writes in forks on a disposable site with the option `reset`."
)
_BETWEEN_LOOKS_SECONDS = 0.1
_DRIFT_PIXELS = 30
_SHARE_FOR_SOCKETS = 0.2  # Of the cap.
_MISSING = (
    "an element that its parent acted on was not there when the way was replayed, "
    "or was in another row or card."
)
_NO_ROUTE = "loading its parent's address gives another page, and"


@dataclass(frozen=True)
class Checkpoint:
    """A visit at one moment. The visit can go on while others are brought here."""

    trail: Sequence[RecordedAction]
    fingerprint: Fingerprint
    ids: Sequence[int]
    next_id: int
    events: PageEvents
    wrote: bool
    clipboard: Content
    exchanges: Sequence[SocketExchange]
    shortcuts: Sequence[Shortcut]  # Their marks on the server belong to whoever uses the checkpoint.

    @classmethod
    async def of(cls, visit: Visit, *, with_shortcut: bool) -> "Checkpoint":
        await visit.look()
        fingerprint = await visit.fingerprint()
        for tree in visit.trees:
            visit.session.trees.add(tree)
        async with visit.deadline():
            shortcuts = await shortcuts_of(visit) if with_shortcut else []
        events, wrote = deepcopy(visit.events), visit.policy.wrote
        trail, clipboard = tuple(visit.trail), visit.profile.clipboard.content
        ids, exchanges = visit.view.ids, visit.policy.messages.exchanges
        return cls(trail, fingerprint, ids, visit.next_id, events, wrote, clipboard, exchanges, shortcuts)

    def clipboard_after(self, action_count: int) -> Content:
        return self.trail[action_count].clipboard if action_count < len(self.trail) else self.clipboard


async def reach(session: BrowserSession, goal: Checkpoint, read_only: bool) -> Visit:
    """Start a visit and bring it to `goal`, or raise `ForkError`."""
    server, chance = session.server, goal.fingerprint.chance
    may_replay, failure = can_replay(session, goal.wrote, read_only), None
    for shortcut in goal.shortcuts:
        if server.holds((point := shortcut.point).mark):
            visit = await Visit.begin(session, point.mark, read_only, point.action_count, chance)
            visit.policy.begin_replay(goal.exchanges)
            visit.profile.clipboard.content = goal.clipboard_after(point.action_count)
            try:
                async with visit.ended_on_failure():
                    await open_restored(visit, shortcut, goal.trail[: point.action_count])
                    await follow(visit, goal, last_try=not may_replay)
                    async with visit.deadline():
                        await rewrite_partitions(visit.profile, shortcut.stored.at_end)
                    return visit
            except LoadingActs:
                raise  # Another way there would act once more.
            except ForkError as error:
                failure = ForkError(f"{_NO_ROUTE} {_WROTE}", error.trees) if point.is_route else error
    if not may_replay:
        raise failure or ForkError(_WROTE)
    return await _replay(session, goal, read_only)


async def _replay(
    session: BrowserSession, goal: Checkpoint, read_only: bool, is_retry: bool = False
) -> Visit:
    visit = await Visit.begin(session, await session.server.start(), read_only, 0, goal.fingerprint.chance)
    visit.policy.begin_replay(goal.exchanges)
    async with visit.ended_on_failure():
        await open_first_page(visit)
        try:
            return await follow(visit, goal, last_try=True)
        except ForkError:
            if not await session.server.distrust(visit.policy.mark) or is_retry:
                raise
    await visit.end()
    return await _replay(session, goal, read_only, is_retry=True)


async def follow(visit: Visit, goal: Checkpoint, *, last_try: bool) -> Visit:
    """Take the actions of `goal` that a visit lacks, and verify it."""
    budget = WaitBudget(visit, goal.fingerprint.view, last_try)
    for recorded in goal.trail[len(visit.trail) :]:
        if not await _repeat(visit, recorded, budget):
            mask = visit.session.secrets.text
            raise ForkError(_MISSING, (mask(goal.fingerprint.view.render()), mask(visit.view.render())))
    await _catch_up(visit, goal.fingerprint.view.digest)
    await _correct_drift(visit, goal.fingerprint.view)
    ids = await verify(visit, goal.fingerprint, goal.ids, budget)
    visit.inherit(ids, goal.next_id)
    visit.profile.clipboard.content = goal.clipboard
    visit.events, visit.policy.is_replaying = deepcopy(goal.events), False
    return visit


async def _catch_up(visit: Visit, digest: str) -> None:
    """Let a step go on that reached the cap, or whose socket may be a worker's. Its parent had time to."""
    seconds = visit.session.options.cap_seconds
    if not visit.events.settled.startswith(CAPPED):
        seconds *= _SHARE_FOR_SOCKETS * visit.policy.messages.has_answer_in(visit.policy.action_count)
    deadline = monotonic() + seconds
    while visit.view.digest != digest and monotonic() < deadline:
        await asyncio.sleep(_BETWEEN_LOOKS_SECONDS)
        await visit.look()


async def _correct_drift(visit: Visit, parent: View) -> None:
    """Where a script's animated scrolling ends depends on when its frames came."""
    ours, theirs = (view.doms[view.lines[0].frame].scroll for view in (visit.view, parent))
    if 0 < dist(ours, theirs) <= _DRIFT_PIXELS:
        top, goal = visit.profile.tab.top, {"left": theirs[0], "top": theirs[1], "behavior": "instant"}
        async with visit.deadline():
            await ask(top, f"{call('scrollTo', goal)}, {WATCHER}?.nextFrame()")
        await visit.look()


async def _repeat(visit: Visit, recorded: RecordedAction, budget: WaitBudget) -> bool:
    """Where the two views agree, so do their ids from then on."""
    await _catch_up(visit, recorded.digest)
    visit.profile.clipboard.content = recorded.clipboard
    if visit.view.digest == recorded.digest:
        visit.inherit(recorded.ids, recorded.next_id)
        await visit.perform(recorded.action)
        return True
    if recorded.was_too_early:  # Here it might work.
        await visit.perform(make_action("noop", 0))
        return True
    while not (action := recorded.action_in(visit.view, visit.session.variation.patterns)):
        if not await budget.wait():
            return False
    await visit.perform(action)
    return True
