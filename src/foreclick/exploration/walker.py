"""One page that goes where it is sent, and forks there. What it returns is not yet masked."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC, datetime
from time import monotonic

from foreclick.browser.observation.looks import STYLE_LINE
from foreclick.browser.options import Options
from foreclick.browser.page import Page, can_reach, ignore_in_forks, markup_of, server_state, set_clock
from foreclick.browser.settle import CAPPED
from foreclick.core.actions import Action
from foreclick.core.errors import ForkError, Unscored
from foreclick.core.grammar import make_action
from foreclick.core.types import Observation, Step
from foreclick.core.urls import origin_of
from foreclick.environment.browser import Browser
from foreclick.exploration.frontier import StepPath
from foreclick.exploration.masks import Mask
from foreclick.exploration.moves import Plan, control_name, value_for
from foreclick.exploration.writes import sent_write_kind
from foreclick.safety.actions import Markup, effect_of_action
from foreclick.safety.masker import is_masked
from foreclick.safety.sessions import looks_signed_out, lost_session, may_have_signed_out

_FORK_ATTEMPTS = 5
_TICK_SECONDS = 1.1
_MOVED = "the page did not stay as it was."


class SignedOut(Exception):
    """The site no longer honours the login. `control` was the last to be used, if any was."""

    def __init__(self, control: str) -> None:
        self.control = control


class OtherTree(ForkError):
    """A fork was verified, but its tree is not the one that is recorded."""


class BranchRecorder:
    """A page on which actions are recorded. `room` is how many more there may be.

    `sent` gets the kind of each write that is sent to a site which does not report its changes.
    """

    def __init__(self, page: Page, path: StepPath, mask: Mask, room: int = 0) -> None:
        self.page, self.path, self.room, self._mask = page, path, room, mask
        self.last_control, self.sent = "", set[str]()

    @property
    def seen(self) -> Observation:
        return self._mask.observation(self.path[-1].observation)

    @property
    def before(self) -> Observation:
        """What the last action was taken from."""
        return self._mask.observation(self.path[-2:][0].observation)

    async def can_take(self, action: Action) -> bool:
        if action.target is None:
            return True
        node = self.seen.target_of(action)
        return node is not None and "disabled" not in node.states and await can_reach(self.page, action)

    async def take(self, action: Action) -> None:
        before, path = self.seen, self.path
        target = before.target_of(action)
        self.last_control = control_name(target) if target else self.last_control
        may_write = before.changes is None and effect_of_action(before, action, markup_of(self.page)).writes
        state = await server_state(self.page) if may_write else None
        seen = await self.page.step(action)
        if may_write and await server_state(self.page) != state:
            self.sent.add(sent_write_kind(before.parsed, action))
        self._mask.note_seen(seen)
        self.path = (*path[:-1], replace(path[-1], action=self.page.history[-1]), Step(len(path), seen, None))
        self.room -= 1

    async def take_all(self, plan: Plan) -> None:
        for action in plan:
            if not self.seen.target_of(action):
                break
            await self.take(action)


Play = Callable[[BranchRecorder], Awaitable[None]]


class Walker:
    """Follows recorded paths on one page, and tries plans in its forks."""

    def __init__(
        self, browser: Browser, page: Page, options: Options, mask: Mask, start: Observation
    ) -> None:
        self.page = page
        self.ignored: set[str] = set()  # What its forks left out of their comparison.
        self.sent: set[str] = set()  # As a branch has it, for all of them.
        self._browser, self._options, self._mask, self._start = browser, options, mask, start
        self._last_control = ""
        self._last_seen = monotonic()
        self._is_of_app = not getattr(options.site, "repeats_exactly", True)
        # The way that the page has come. Only on an app is a load so dear that this is gone on from.
        self._way: StepPath = (Step(0, start, None),) if self._is_of_app else ()
        if self._way:
            mask.note_seen(start)

    async def start_for(self, recorded: StepPath) -> StepPath:
        """Where to follow a path from: where the page is, if that is on the way, or else the start page."""
        taken = self._moves(self._way)
        is_on_the_way = self._way and taken == self._moves(recorded)[: len(taken)]
        return self._way if is_on_the_way else await self.go_home()

    def leave(self) -> None:
        """Do not go on from where the page is."""
        self._way = ()

    async def go_home(self) -> StepPath:
        """Open the start page in a session of its own."""
        self.leave()
        if self._is_of_app and self._options.clock:
            set_clock(self.page, datetime.now(UTC))
        seen = await after_loading(self.page, await self.page.reset(), self._options)
        self._require_session(seen)
        self._mask.note_seen(seen)
        return (Step(0, seen, None),)

    async def wait_for_a_tick(self) -> None:
        """A clock that shows seconds must have moved before a second run can reveal it."""
        await asyncio.sleep(self._last_seen + _TICK_SECONDS - monotonic())

    async def follow(self, recorded: StepPath, home: StepPath) -> StepPath:
        """Take a recorded path from `home`, which is a start of it. It may end in another state."""
        way = BranchRecorder(self.page, home, self._mask)
        self.leave()
        for step in recorded[len(home) - 1 :]:
            seen = way.path[-1].observation
            # A site that Foreclick starts had another port in an earlier run.
            earlier = step.observation.tree
            if self._options.site and (origin := origin_of(recorded[0].observation.url)):
                earlier = earlier.replace(origin.partition("//")[2], origin_of(seen.url).partition("//")[2])
            # Words that differ from a record of long ago are more likely news than noise.
            self._mask.learn(earlier, seen.tree, words=False)
            if (action := step.action) is None:
                break
            if action.target:
                key = self._mask.steps([step])[0].key
                if not (element_id := key and key.find(way.seen.parsed)):
                    raise Unscored("site", "a control on the way to a page is no longer there.")
                action = _with_secret(aimed_at(action, element_id), self.page, seen)
            ignore_in_forks(self.page, (rule.in_line for rule in self._mask.rules), self._mask.lists)
            await way.take(action)
            if self._is_of_app:
                seen = await after_loading(self.page, way.path[-1].observation, self._options)
                way.path = (*way.path[:-1], replace(way.path[-1], observation=seen))
        self._way = way.path if self._is_of_app else ()
        return way.path

    async def branch(self, path: StepPath, play: Play, room: int) -> StepPath:
        """`path` led to where the page is. `play` gets a fork, which is retried while that teaches."""
        attempts = 1
        while True:
            ignore_in_forks(self.page, (rule.in_line for rule in self._mask.rules), self._mask.lists)
            known = self._mask.size
            try:
                return await self._run_in_fork(path, play, room)
            except ForkError as failure:
                if not failure.trees or attempts == _FORK_ATTEMPTS:
                    raise
                parent, fork = map(Observation, failure.trees)
                await self._check_session(parent, fork)
                self._mask.learn(*failure.trees)
                if self._mask.size == known:
                    if self._mask.state(parent) != self._mask.state(fork):
                        raise
                    ignore_in_forks(self.page, [STYLE_LINE])  # The trees agree, and only they are recorded.
            attempts += 1

    async def go_on(self, path: StepPath, play: Play, room: int) -> StepPath:
        """As `branch`, but on the page itself, which is no longer at `path` afterwards."""
        self.leave()
        before, now = path[-1].observation, await self.page.observe()
        if self._mask.state(now) != self._mask.state(before):
            raise ForkError(_MOVED, (before.tree, now.tree))
        return await self._play(BranchRecorder(self.page, path, self._mask, room), play)

    def _moves(self, path: StepPath) -> list[object]:
        steps = self._mask.steps(path)
        return [(e.observation.parsed.key, e.key, e.action.name, e.action.text) for e in steps if e.action]

    async def _run_in_fork(self, path: StepPath, play: Play, room: int) -> StepPath:
        before = path[-1].observation
        async with self.page.fork() as fork:
            self.ignored.update(fork.ignored)
            # The browser overlooks more than the rules mask, and the page may have moved by itself.
            if self._mask.state(now := await fork.observe()) != self._mask.state(before):
                raise OtherTree(_MOVED, (before.tree, now.tree))
            path = await self._play(BranchRecorder(fork, path, self._mask, room), play)
        await self._check_session(before, path[-1].observation)
        return path

    async def _play(self, branch: BranchRecorder, play: Play) -> StepPath:
        try:
            await play(branch)
        finally:
            self._last_control, self._last_seen = branch.last_control or self._last_control, monotonic()
        self.sent |= branch.sent
        return branch.path

    async def _check_session(self, before: Observation, after: Observation) -> None:
        is_shared = self._options.login and not self._options.site  # A copy of a site has its own sessions.
        if is_shared and may_have_signed_out(before.parsed, after.parsed):
            async with self._browser.browse(**dict(self._options)) as other:
                self._require_session(await other.observe())

    def _require_session(self, start_now: Observation) -> None:
        if has_lost_login(self._start, start_now, self._options):
            raise SignedOut(self._last_control)


def repeatable(seed: int) -> dict[str, object]:
    """The options with which an app's scripts draw the same in each visit, and no slow timer fires."""
    return {"seed": seed, "clock": datetime.now(UTC)}


async def after_loading(page: Page, seen: Observation, options: Options) -> Observation:
    """An app that has just been started may take longer over its first page than a step is waited for."""
    deadline = monotonic() + options.step_seconds
    is_loading = bool(options.site) and seen.settled.startswith(CAPPED)
    while is_loading and monotonic() < deadline:
        await asyncio.sleep(_TICK_SECONDS)
        earlier, seen = seen, await page.observe()
        has_controls = any(node.role in ("link", "button") for node in seen.parsed.nodes)
        is_loading = not has_controls or len(seen.parsed.nodes) != len(earlier.parsed.nodes)
    return seen


def has_lost_login(start: Observation, start_now: Observation, options: Options) -> bool:
    """No action ends the session of a new copy of a site, so there only an offer to sign in is believed."""
    is_plain = not options.site or looks_signed_out(start_now.parsed)
    return bool(options.login) and is_plain and lost_session(start.parsed, start_now.parsed)


def aimed_at(action: Action, element_id: str) -> Action:
    """An action for another visit, on which its element has this id."""
    return Action(action.name, tuple((dict(action.arguments) | {"bid": element_id}).items()))


def _with_secret(action: Action, page: Page, seen: Observation) -> Action:
    """Where a recorded action has bullets, make up the same value again."""
    if action.name != "fill" or not is_masked(action.text) or not (field := seen.target_of(action)):
        return action
    markup = markup_of(page).get(str(action.target), Markup())
    return make_action("fill", action.target, value_for(field, markup, seen.parsed, 0))
