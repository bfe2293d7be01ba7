"""One profile on its way through a site, and the trail of actions by which another can follow it."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from time import time

from foreclick.browser.actions.fields import FilledField
from foreclick.browser.actions.performer import ActionPerformer
from foreclick.browser.actions.pointer import Point
from foreclick.browser.activity import PageEvents
from foreclick.browser.cdp import Json, Refused
from foreclick.browser.cdp.frames import ScriptError
from foreclick.browser.chance import SharedChance
from foreclick.browser.console import ConsoleLog
from foreclick.browser.forking.fingerprint import Arrival, Fingerprint, unseen_of
from foreclick.browser.forking.trail import RecordedAction
from foreclick.browser.messages import passing_messages
from foreclick.browser.observation.carried import carried_ids
from foreclick.browser.observation.incremental import FrameTree
from foreclick.browser.observation.twins import RecentTrees
from foreclick.browser.observation.view import View
from foreclick.browser.policy import VisitPhase, VisitPolicy
from foreclick.browser.prelude import prelude_for
from foreclick.browser.profile import Profile
from foreclick.browser.reading import PageReader
from foreclick.browser.scripts import call, script
from foreclick.browser.session import BrowserSession
from foreclick.browser.settle import CAPPED, settle, skip_settling, tell_frames
from foreclick.browser.trigger import ActionTrigger
from foreclick.core.actions import Action
from foreclick.core.errors import ActionError, Unscored
from foreclick.core.urls import origin_of

_PRESSES = 3
_TREES_KEPT = 3
_STEPS_BETWEEN_RELEASES = 8
_LEAVING_SECONDS = 5


class Visit:
    """Loads pages in one profile, performs actions on them, and keeps the latest view."""

    view: View
    _arrival: Arrival

    def __init__(self, session: BrowserSession, profile: Profile, policy: VisitPolicy) -> None:
        self.session, self.profile, self.policy = session, profile, policy
        self.trail: list[RecordedAction] = []
        self.events = PageEvents()  # The last action's.
        self.next_id = 1
        self._own_ids = 1  # Those from here on were not inherited.
        self.trees: list[FrameTree] = []  # Its document's first, and its latest. A fork passes through them.
        self.restored_history = False
        self.ignored: tuple[str, ...] = ()  # What was left out when it was compared with its parent.
        self._filled = FilledField()
        self._began, self._reader = time(), PageReader(profile)

    @classmethod
    async def begin(
        cls,
        session: BrowserSession,
        mark: object,
        read_only: bool,
        step: int = 0,
        earlier: SharedChance | None = None,
    ) -> "Visit":
        """Take a profile and put it under a new policy. The visit owns `mark` from here on."""
        # A page that returns to an earlier state of a live site must not send the same random keys again.
        branches = session.is_live and not read_only
        chance = earlier.copy(branches=branches) if earlier else SharedChance(session.options.seed)
        chance.begin_step(step)
        prelude = prelude_for(session.options, chance, step, read_only)
        taking = asyncio.create_task(session.take_profile(prelude, read_only))
        try:
            profile = await asyncio.shield(taking)
        except BaseException as error:
            with suppress(Exception):  # Cut short, it would leave a profile that nobody knows of.
                await session.give_back(await taking)
            await session.server.discard(mark)
            if isinstance(error, Refused | TimeoutError):
                raise Unscored("browser", f"no tab could be opened: {str(error) or 'no answer'}.") from None
            raise
        profile.clipboard.content, profile.console = {}, ConsoleLog()
        profile.policy = policy = VisitPolicy(session, profile, mark, read_only, chance)
        return cls(session, profile, policy)

    async def leave(self) -> None:
        """Unload the pages while they may still write, so that one which saves as it closes can do so."""
        profile, policy = self.profile, self.policy
        if not policy.is_in_force or profile.failure or policy.read_only or not self.session.is_live:
            return
        policy.phase = VisitPhase.LEAVING
        with suppress(Refused, TimeoutError):
            async with asyncio.timeout(_LEAVING_SECONDS):
                for tab in [each for each in profile.tabs if origin_of(each.url)]:
                    await profile.unload(tab)
                while policy.undecided or policy.unanswered_beacons:
                    await profile.activity.change()

    async def end(self) -> None:
        if self.policy.is_in_force:
            await self.session.give_back(self.profile)
        await self.policy.restore_points.close()

    @asynccontextmanager
    async def ended_on_failure(self) -> AsyncIterator[None]:
        try:
            yield
        except BaseException:
            await self.end()
            raise

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        if not self.policy.is_in_force:
            reason = self.profile.failure or "the page was closed"
            raise Unscored(self.profile.boundary, f"{reason}. Reset it to go on.")
        seconds = self.session.options.step_seconds
        try:
            async with self.profile.pause.timeout(seconds):
                yield
        except TimeoutError:
            waiting = any(tab.navigating for tab in self.profile.tabs)
            reason = f"the {'site' if waiting else 'page'} did not answer within {seconds:g} seconds"
            self.profile.fail(reason, "site" if waiting else "browser")
            await self.session.give_back(self.profile)  # Which also ends a renderer that is stuck in a loop.
            raise Unscored(self.profile.boundary, f"{reason}.") from None
        except Refused as refusal:
            raise Unscored(self.profile.boundary, f"{self.profile.failure or refusal}.") from None

    async def load(
        self, url: str, referrer: str = "", pointer: Point | None = None, *, in_place: bool
    ) -> None:
        """The page takes the place of the tab's empty one, or else comes after it."""
        await self._begin_step(PageEvents())
        tab, self.policy.phase = self.profile.tab, VisitPhase.LOADING
        tab.pointer.place(pointer or Point(0, 0))
        if in_place:
            tab.expect_navigation()
            tab.session.send("Runtime.evaluate", expression=call(script("depart"), url, referrer))
        else:
            await tab.session.send("Page.navigate", url=url, referrer=referrer, transitionType="link")
        await self._end_step(0)

    async def perform(self, action: Action) -> None:
        before, is_early = self.view, self.events.settled.startswith(CAPPED)
        self.trail.append(RecordedAction.of(action, before, self.next_id, self.profile.clipboard.content))
        async with self.deadline():
            await self.policy.restore_points.note_rest()
            unseen = self.profile.events
            try:
                action = self.policy.answers.begin(action)
            except ActionError as error:
                self.policy.action_count += 1
                self.events = PageEvents(errors=[str(error)])
                return
            self.policy.begin_action(ActionTrigger(action, before, (await self.profile.live_tab()).zoom))
            for attempt in range(_PRESSES):
                await self._begin_step(PageEvents(dialogs=unseen.dialogs, downloads=unseen.downloads), action)
                performer = ActionPerformer(self.profile, before, is_retry=attempt > 0)
                if await self._act(performer, action):
                    filled = None if self.events.errors else performer.filling
                    if not self.events.errors:
                        self.policy.restore_points.note_effect(action, before, self.view)
                    elif is_early:
                        self.trail[-1] = replace(self.trail[-1], was_too_early=True)
                    if failure := await self._filled.failure(action, filled, before, self.view):
                        self.events.errors.append(failure)
                    return
                unseen = self.events
        self.events.errors.append(f"Element {action.target} keeps moving away from the pointer.")

    def inherit(self, ids: Sequence[int], next_id: int) -> None:
        """Take a twin view's ids, one a line. Our own are withdrawn, or one could be given twice."""
        own, kept = self._own_ids, set(ids)
        for frame in (frame for tab in self.profile.tabs for frame in tab.frames.values()):
            frame.ids = {node: each for node, each in frame.ids.items() if each < own and each not in kept}
        self._own_ids = self.next_id = self.view.number(next_id, ids)

    async def look(self) -> None:
        """Catch up with what the page has done by itself."""
        async with self.deadline():
            self._show(await self._reader.look(self._twins))
        self.events.add(self.profile.events)
        self.profile.events = PageEvents()

    async def fingerprint(self) -> Fingerprint:
        view, profile, policy = self.view, self.profile, self.policy
        async with self.deadline():
            tabs = tuple(
                (f"{'current' if tab is profile.tab else 'other'} tab", tab.url) for tab in profile.tabs
            )
            unseen, server = await unseen_of(view), await self.session.server.fingerprint(policy.mark)
        return Fingerprint(
            view, tabs, unseen, server, self._arrival, self._began, policy.wrote, policy.chance.copy()
        )

    async def _act(self, performer: ActionPerformer, action: Action) -> bool:
        """False if it has to be tried again, as when the element moved away before it was pressed."""
        try:
            await performer.perform(action)
        except ActionError as error:
            self.profile.events.errors.append(str(error))
        except Refused as refusal:
            self._note_refusal(action, refusal)
        reports = await self._end_step(performer.waited_ms, action, performer.is_contained)
        if advice := self.policy.answers.advice:
            self.events.errors.append(advice)
        if not self.events.errors and (failure := await performer.failure(self.view, self.events)):
            self.events.errors.append(failure)
        return not (performer.wants_retry or any(report.get("missed") for report in reports))

    async def _begin_step(self, events: PageEvents, action: Action | None = None) -> None:
        self.profile.events, self.policy.phase = events, VisitPhase.ACTING
        chance, step = self.policy.chance, len(self.trail)
        chance.begin_step(step, self.profile.documents)
        tell_frames(await self.profile.live_tab(), "beginStep", chance.step_label)
        for tab in self.profile.tabs:
            tab.traffic.begin_step()
            if not step % _STEPS_BETWEEN_RELEASES:
                tab.release_objects()
        renewed = self.profile.set_prelude(
            prelude_for(self.session.options, chance, step, self.policy.read_only)
        )
        if not (action and action.target):  # Otherwise the page answers about the element first.
            await renewed

    async def _end_step(
        self, passes_ms: float, action: Action | None = None, is_contained: bool = False
    ) -> list[Json]:
        only_typed = action is not None and action.name in ("fill", "clear") and not action.get("press_enter")
        tab, reports, points = await self.profile.live_tab(), [], self.policy.restore_points
        if only_typed and tab.top.is_inert and not tab.navigating:
            skip_settling(self.profile)
        else:
            on_loaded = None if self._twins else self._reader.note_load
            reports = await settle(self.profile, len(self.trail), passes_ms, only_typed, on_loaded)
        self.profile.events.messages = passing_messages(reports, self._known)
        self.session.restorable &= not any(report["database"] for report in reports)
        if action and is_contained:
            view = await self._reader.read_typed(action, self._twins)
        else:
            _, view = await asyncio.gather(
                points.note_rest(), self._reader.read(action, reports, self._twins)
            )
        self._show(view)
        self.events, self.profile.events = self.profile.events, PageEvents()
        self.policy.phase = VisitPhase.IDLE
        await points.discard_unused()
        return reports

    @property
    def _known(self) -> View | None:
        return getattr(self, "view", None)

    @property
    def _twins(self) -> RecentTrees | None:
        return self.session.trees if self.policy.is_replaying else None

    def _show(self, view: View) -> None:
        """Make a view the current one."""
        known, tab = self._known, self.profile.tab
        if view is not known:
            may_carry = self.session.carries_ids and not self.policy.is_replaying
            carried = carried_ids(known, view) if known and may_carry else None
            self.view, self.next_id = view, view.number(self.next_id, carried)
            self.session.secrets.learn(view)
        if not known or known.lines[0].frame is not tab.top or tab.url != self._arrival.url:
            self._arrival = Arrival(tab.url, view, time())
            self.session.variation.note_opened(self._arrival)
        if known and known.lines[0].frame is not view.lines[0].frame:
            self.trees.clear()
        if len(view.readings) == 1 and not (known and view.readings is known.readings):
            self.trees += view.readings.values()
            del self.trees[1:-_TREES_KEPT]

    def _note_refusal(self, action: Action, refusal: Refused) -> None:
        """A tab that closes on a click never answers it. An element that has gone is the agent's to know."""
        if "closed" not in str(refusal):
            is_gone = action.target and not isinstance(refusal, ScriptError)
            self.profile.events.errors.append(
                f"Element {action.target} is no longer on the page." if is_gone else f"It failed: {refusal}."
            )
