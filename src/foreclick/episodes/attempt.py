"""One episode: a policy acts on a task until it answers, or runs out of steps."""

import asyncio
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from copy import copy
from dataclasses import replace
from inspect import isawaitable
from typing import Any, Self

from foreclick.browser.browser import Browser
from foreclick.browser.page import Page
from foreclick.core.actions import ANSWERS, Action
from foreclick.core.checks import Verified
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.grammar import make_action, recorded_action
from foreclick.core.protocols import Deliberator, Policy
from foreclick.core.tasks import IMPOSSIBLE, Evidence, Task, site_of
from foreclick.core.types import Context, Decision, Observation, Step, Trajectory
from foreclick.graders.grading import Graders
from foreclick.sites.arena import ArenaSite
from foreclick.sites.catalogue import site_in
from foreclick.store.passwords import without_passwords

Label = Callable[[Decision], Awaitable[Decision]]


class Attempt:
    def __init__(
        self, task: Task, page: Page, seen: Observation, browser: Browser, site: ArenaSite | None
    ) -> None:
        self.task, self.page, self._browser, self._site = task, page, browser, site
        self._steps = [Step(0, seen, None)]
        self._passwords: list[str] = []
        # Apart from the steps, so that only a policy with vision is shown one.
        self._pictures: dict[int, Observation] = {}
        self.answer: str | None = None

    @classmethod
    @asynccontextmanager
    async def begin(cls, browser: Browser, task: Task, seed: int = 0) -> AsyncIterator["Attempt"]:
        options: dict[str, Any] = {"url": task.start[0], "allow": task.start[1:], "seed": seed}
        if any(map(site_in, task.start)):
            options = await asyncio.to_thread(browser.arena.options, task.start)
        options["har"] = any(isinstance(check, Verified) for check in task.checks)
        first, others = options.pop("url"), options.pop("allow")
        async with browser.browse(first, **options, allow=[*others, *task.allow], login=task.login) as page:
            for address in others:
                await page.step("new_tab()")
                await page.step(make_action("goto", url=address))
            seen = await (page.step("tab_focus(0)") if others else page.observe())
            yield cls(task, page, seen, browser, options.get("site"))

    @property
    def context(self) -> Context:
        return Trajectory("", "", self.task.goal, tuple(self._steps)).context(len(self._steps) - 1)

    @property
    def is_out_of_steps(self) -> bool:
        return len(self._steps) > self.task.max_steps

    @property
    def is_over(self) -> bool:
        return self.answer is not None or self.is_out_of_steps

    @asynccontextmanager
    async def fork(self) -> AsyncIterator[Self]:
        async with self.page.fork() as page:
            branch = copy(self)
            branch.page, branch._steps, branch._pictures = page, list(self._steps), {}
            yield branch

    async def play(self, policy: Policy, label: Label | None = None, screenshots: bool = False) -> None:
        """`label` adds to each decision before it is acted on."""
        sees = isinstance(policy, Deliberator) and policy.vision
        while not self.is_over:
            context = self.context
            if sees or screenshots:
                picture = await self.page.observe(screenshot=True, marks=sees, boxes=True)
                self._pictures[len(self._steps) - 1] = picture
            if sees:
                context = replace(context, observation=_illustrated(context.observation, picture))
            if not isinstance(policy, Deliberator):
                await self.step(await _choice(policy, context))
                continue
            with blaming_the_policy():
                decision = await policy.decide(context, self.page)
            decision = await label(decision) if label else decision
            self._steps[-1] = replace(self._steps[-1], thought=decision.taken.thought, decision=decision)
            await self.step(decision.taken.action)

    async def step(self, choice: Action | str) -> Observation:
        action = recorded_action(choice) if isinstance(choice, str) else choice
        last, known = self._steps[-1], len(self.page.history)
        if action.name in ANSWERS:
            self.answer = IMPOSSIBLE if action.name == "report_infeasible" else action.text
            self._steps[-1] = replace(last, action=action)
            return last.observation
        seen = await self.page.step(action)
        # The page's own record has passwords masked.
        recorded = next(iter(self.page.history[known:]), action)
        self._passwords += [action.text] * (recorded.text != action.text)
        self._steps[-1] = replace(last, action=recorded)
        self._steps.append(Step(len(self._steps), seen, None))
        return seen

    def trajectory(self, name: str = "", screenshots: bool = False) -> Trajectory:
        steps = list(self._steps)
        for at, picture in self._pictures.items() if screenshots else ():
            steps[at] = replace(steps[at], observation=_illustrated(steps[at].observation, picture))
        whole = Trajectory(name, site_of(self.task.start[0]), self.task.goal, tuple(steps))
        return without_passwords(whole, self._passwords)

    async def evidence_for(self, graders: Graders) -> Evidence:
        """With what the checks need from live pages. The agent's page may be left elsewhere."""
        evidence = await self.evidence()
        readings = {**evidence.readings, **await graders.read(self.task, self.page)}
        return evidence.model_copy(update={"readings": readings})

    async def evidence(self) -> Evidence:
        seen = self._steps[-1].observation
        changes = await self._site.changes(self.page.site_copy) if self._site else ()
        return Evidence(
            answer=self.answer, url=self._browser.arena.place(seen.url), tree=seen.tree, changes=changes
        )


def _illustrated(seen: Observation, picture: Observation) -> Observation:
    return replace(seen, screenshot=picture.screenshot, boxes=picture.boxes)


@contextmanager
def blaming_the_policy() -> Iterator[None]:
    """A fault in one episode's policy must not end the others."""
    try:
        yield
    except ForeclickError:
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise Unscored("policy", f"{error!r} at {place.filename}, line {place.lineno}.") from error


async def _choice(policy: Policy, context: Context) -> Action | str:
    with blaming_the_policy():
        if not isawaitable(acting := policy.act(context)):
            raise ForeclickError("The policy's `act` is a plain function. Write `async def act`.")
        choice = await acting
    if not isinstance(choice, Action | str):
        raise Unscored("policy", f"`act` returned a {type(choice).__name__}. Return an action, or its text.")
    return choice
