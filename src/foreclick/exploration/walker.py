"""One page that goes where it is sent, and forks there. What it returns is not yet masked."""

import asyncio
from dataclasses import replace
from time import monotonic

from foreclick.browser.observation.looks import STYLE_LINE
from foreclick.browser.options import Options
from foreclick.browser.page import Page, ignore_in_forks, markup_of
from foreclick.core.actions import Action
from foreclick.core.errors import ForkError, Unscored
from foreclick.core.grammar import make_action
from foreclick.core.types import Observation, Step
from foreclick.environment.browser import Browser
from foreclick.exploration.frontier import StepPath
from foreclick.exploration.masks import Mask
from foreclick.exploration.moves import Plan, control_name, value_for
from foreclick.safety.actions import Markup
from foreclick.safety.masker import is_masked
from foreclick.safety.sessions import lost_session, may_have_signed_out

_FORK_ATTEMPTS = 5
_TICK_SECONDS = 1.1


class SignedOut(Exception):
    """The site no longer honours the login. `control` was the last to be used, if any was."""

    def __init__(self, control: str) -> None:
        self.control = control


class Walker:
    """Follows recorded paths on one page, and tries plans in its forks."""

    def __init__(
        self, browser: Browser, page: Page, options: Options, mask: Mask, start: Observation
    ) -> None:
        self.page = page
        self.ignored: set[str] = set()  # What its forks left out of their comparison.
        self._browser, self._options, self._mask, self._start = browser, options, mask, start
        self._last_control = ""
        self._last_seen = monotonic()

    async def go_home(self) -> StepPath:
        """Open the start page in a session of its own."""
        seen = await self.page.reset()
        self._require_session(seen)
        self._mask.note_seen(seen)
        return (Step(0, seen, None),)

    async def wait_for_a_tick(self) -> None:
        """A clock that shows seconds must have moved before a second run can reveal it."""
        await asyncio.sleep(self._last_seen + _TICK_SECONDS - monotonic())

    async def follow(self, recorded: StepPath, home: StepPath) -> StepPath:
        """Take a recorded path from `home`. If the site has changed, it may end in another state."""
        path = home
        for step in recorded:
            seen = path[-1].observation
            # Words that differ from a record of long ago are more likely news than noise.
            self._mask.learn(step.observation.tree, seen.tree, words=False)
            if step.action is None:
                break
            key = self._mask.steps([step])[0].key
            element_id = key.find(self._mask.observation(seen).parsed) if key else None
            if not element_id:
                raise Unscored("site", "a control on the way to a page is no longer there.")
            ignore_in_forks(self.page, (rule.in_line for rule in self._mask.rules), self._mask.lists)
            action = _with_secret(aimed_at(step.action, element_id), self.page, seen)
            path = await self._step(self.page, path, action)
        return path

    async def branch(self, path: StepPath, plan: Plan) -> StepPath:
        """`path` led to where the page is. The plan runs in a fork, which is retried while that teaches."""
        attempts = 1
        while True:
            ignore_in_forks(self.page, (rule.in_line for rule in self._mask.rules), self._mask.lists)
            known = self._mask.size
            try:
                return await self._run_in_fork(path, plan)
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

    async def _run_in_fork(self, path: StepPath, plan: Plan) -> StepPath:
        before = path[-1].observation
        async with self.page.fork() as fork:
            self.ignored.update(fork.ignored)
            # The browser overlooks more than the rules mask, and the page may have moved by itself.
            if self._mask.state(now := await fork.observe()) != self._mask.state(before):
                raise ForkError("the page did not stay as it was.", (before.tree, now.tree))
            for action in plan:
                if not (target := self._mask.observation(path[-1].observation).target_of(action)):
                    break
                self._last_control = control_name(target)
                path = await self._step(fork, path, action)
        self._last_seen = monotonic()
        await self._check_session(before, path[-1].observation)
        return path

    async def _step(self, page: Page, path: StepPath, action: Action) -> StepPath:
        seen = await page.step(action)
        self._mask.note_seen(seen)
        return (*path[:-1], replace(path[-1], action=page.history[-1]), Step(len(path), seen, None))

    async def _check_session(self, before: Observation, after: Observation) -> None:
        if self._options.login and may_have_signed_out(before.parsed, after.parsed):
            async with self._browser.browse(**dict(self._options)) as other:
                self._require_session(await other.observe())

    def _require_session(self, start_now: Observation) -> None:
        if self._options.login and lost_session(self._start.parsed, start_now.parsed):
            raise SignedOut(self._last_control)


def aimed_at(action: Action, element_id: str) -> Action:
    """An action for another visit, on which its element has this id."""
    return Action(action.name, tuple((dict(action.arguments) | {"bid": element_id}).items()))


def _with_secret(action: Action, page: Page, seen: Observation) -> Action:
    """Where a recorded action has bullets, make up the same value again."""
    if action.name != "fill" or not is_masked(action.text) or not (field := seen.target_of(action)):
        return action
    markup = markup_of(page).get(str(action.target), Markup())
    return make_action("fill", action.target, value_for(field, markup, seen.parsed, 0))
