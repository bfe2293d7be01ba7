"""One episode: a policy acts on a task until it answers, or runs out of steps."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from copy import copy
from dataclasses import replace
from typing import Any, Self

from foreclick.agents.agent import Agent
from foreclick.arena.catalogue import is_local, site_in
from foreclick.browser.page import (
    Page,
    Snapshot,
    held_writes,
    mask_action,
    masker_of,
    restore,
    snapshot_of,
    unmasked_observation,
)
from foreclick.core.actions import ANSWERS, Action
from foreclick.core.checks import ProgramHtml, StateCheck, UrlMatch, Verified
from foreclick.core.errors import ActionError, ForkError, Unscored
from foreclick.core.grammar import bundled_actions, make_action, recorded_action
from foreclick.core.protocols import Deliberator, Policy
from foreclick.core.tasks import IMPOSSIBLE, RESTATE, Event, Evidence, Task, site_of
from foreclick.core.types import Context, Decision, Observation, Step, Trajectory, Turn
from foreclick.environment.browser import Browser
from foreclick.environment.policies import choice_of, decision_of
from foreclick.environment.sites import ArenaSite
from foreclick.graders.bare import is_bare
from foreclick.graders.grade import Graders
from foreclick.revisions import AtMilestones, Reviser
from foreclick.safety.consent import Consent, held_writes_error
from foreclick.safety.task_secrets import (
    fill_placeholders,
    learn_task,
    mask_task,
    needs_secrets_to_grade,
    with_placeholders,
)
from foreclick.sites.mirror.server import MirrorServer

Label = Callable[[Decision], Awaitable[Decision]]

_WITHHELD = "The answer was not sent, because the goal has been updated."
_NOT_ALONE = "Only one action is taken at a step, and none of these was. Give an answer by itself."
_ONLY_ONE = "Only one action is taken at a step. The first was, and the rest were left out."


class Episode:
    def __init__(
        self,
        task: Task,
        page: Page,
        seen: Observation,
        browser: Browser,
        site: ArenaSite | MirrorServer | None,
    ) -> None:
        self.task, self.page, self._browser, self._site = with_placeholders(task), page, browser, site
        self.masker = learn_task(masker_of(page), task)
        self._steps = [Step(0, self.masker.value(seen), None)]
        # Apart from the steps, so that only a policy with vision is shown one.
        self._pictures: dict[int, Observation] = {}
        self.answer: str | None = None
        self._first_answer: str | None = None
        self.reviser: Reviser = AtMilestones()
        self._turns: tuple[Turn, ...] = ()
        self._events: tuple[Event, ...] = ()
        self._snapshots: dict[int, Snapshot] = {}
        self._is_branch = False

    @classmethod
    @asynccontextmanager
    async def begin(
        cls,
        browser: Browser,
        task: Task,
        seed: int = 0,
        reviser: Reviser | None = None,
        live: Mapping[str, Any] | None = None,
    ) -> AsyncIterator["Episode"]:
        """`live` has the browser's options for a task on the web. Without them its writes are held back."""
        options = {"url": task.start[0], "allow": task.start[1:], "seed": seed, **(live or Consent().options)}
        if any(map(is_local, task.start)):
            options = await asyncio.to_thread(browser.arena.options, task.start)
        options["har"] = any(isinstance(check, Verified) for check in task.all_checks)
        options["search_page"] = task.search_page
        first, others = options.pop("url"), options.pop("allow")
        async with browser.browse(first, **options, allow=[*others, *task.allow], login=task.login) as page:
            attempt = cls(task, page, await _with_tabs(page, others), browser, options.get("site"))
            attempt.reviser = reviser or attempt.reviser
            await attempt._note_events(-1)
            try:
                await attempt._hear_revision()
                yield attempt
            except Unscored as failure:  # A policy's exception may quote what it was about to type.
                if (reason := attempt.masker.prose(failure.reason)) == failure.reason:
                    raise
                raise Unscored(failure.boundary, reason) from None

    @property
    def context(self) -> Context:
        return replace(self._so_far.context(-1), answer_form=self.task.answer_form)

    @property
    def is_out_of_steps(self) -> bool:
        """An answer that the agent was asked to restate uses up no step."""
        taken = sum(bool(step.action) for step in self._steps[:-1])
        return taken - (self._first_answer is not None) >= self.task.max_steps

    @property
    def is_over(self) -> bool:
        return self.answer is not None or self.is_out_of_steps

    @asynccontextmanager
    async def fork(self) -> AsyncIterator[Self]:
        async with self.page.fork() as page:
            branch = copy(self)
            branch.page, branch._steps, branch._pictures = page, list(self._steps), {}
            branch._snapshots, branch._is_branch = dict(self._snapshots), True
            await branch._new_events()  # They are those of making the fork.
            yield branch

    async def play(self, policy: Policy, label: Label | None = None, screenshots: bool = False) -> None:
        """`label` adds to each decision before it is acted on."""
        try:
            await self._play(policy, label, screenshots)
        except Unscored:
            if not self._can_do_without_restating():
                raise
            await self.step(make_action("stop", text=self._first_answer))

    def _can_do_without_restating(self) -> bool:
        """Whether the agent has just been asked to restate an answer that no check reads."""
        was_just_asked = self.answer is None and self._steps[-1].observation.error == RESTATE
        checks = self.task.all_checks
        is_unread = all(isinstance(each, StateCheck | UrlMatch | ProgramHtml) for each in checks)
        return was_just_asked and is_unread and all(each.checks for each in self.task.constraints)

    async def _play(self, policy: Policy, label: Label | None, screenshots: bool) -> None:
        sees = isinstance(policy, Deliberator) and policy.vision
        recalled = policy.screenshots if isinstance(policy, Agent) else 0
        while not self.is_over:
            context = self.context
            if sees or screenshots or recalled:
                picture = await self.page.observe(screenshot=True, marks=sees, boxes=True)
                self._pictures[len(self._steps) - 1] = picture
            if recalled:
                pictured = self._with_pictures(self._so_far, recalled).context(-1)
                context = replace(pictured, answer_form=context.answer_form)
            elif sees:
                context = replace(context, observation=_illustrated(context.observation, picture))
            if not isinstance(policy, Deliberator):
                await self.step(await choice_of(policy, context))
                continue
            decision = await decision_of(policy, context, self.page)
            decision = await label(decision) if label else decision
            offered = (replace(e, action=mask_action(self.page, e.action)) for e in decision.candidates)
            masked = replace(decision, candidates=tuple(offered))
            self._steps[-1] = replace(self._steps[-1], thought=decision.taken.thought, decision=masked)
            await self.step(decision.taken.action)

    async def step(self, choice: Action | str) -> Observation:
        action = recorded_action(choice) if isinstance(choice, str) else choice
        last, several = self._steps[-1], bundled_actions(action)
        if (is_bundle := len(several) > 1) and several[0].name in ANSWERS:
            self._steps[-1] = replace(last, action=action)
            self._go_on(_NOT_ALONE)  # Ending here would drop the rest without a word.
            return self._steps[-1].observation
        action = several[0] if is_bundle else action
        if action.name in ANSWERS:
            self._steps[-1] = replace(last, action=action)
            await self._answer(IMPOSSIBLE if action.name == "report_infeasible" else action.text)
            return self._steps[-1].observation
        recorded, seen = await self._take(action, last.observation)
        if is_bundle:
            seen = replace(seen, error=f"{seen.error} {_ONLY_ONE}".strip())
        self._steps[-1] = replace(last, action=recorded)
        self._steps.append(Step(len(self._steps), seen, None))
        self._require_writes()
        await self._note_events(last.number)
        await self._hear_revision()
        return self._steps[-1].observation

    async def _answer(self, text: str) -> None:
        """End the episode, unless a revision is still to come or the answer has to be restated."""
        may_ask = self._first_answer is None and self.task.answer_form
        if self._awaits_revision:
            self._go_on(_WITHHELD)
            await self._hear_revision(is_forced=True)
        elif may_ask and not is_bare(text, self.task.request(len(self._turns))):
            self._first_answer = text
            self._go_on(RESTATE)
        else:
            self.answer = text

    def _go_on(self, error: str) -> None:
        seen = replace(self._steps[-1].observation, error=error, dialogs=(), downloads=(), blocked=())
        self._steps.append(Step(len(self._steps), seen, None))

    async def _take(self, action: Action, before: Observation) -> tuple[Action, Observation]:
        """Act on the page. The action comes back as it is recorded: masked, or with its placeholders."""
        try:
            filled, known = fill_placeholders(action, self.task, before.url), len(self.page.history)
        except ActionError as refusal:
            return action, replace(await self.page.observe(), error=refusal.problem)
        seen = await self.page.step(filled)
        return action if filled != action else next(iter(self.page.history[known:]), action), seen

    def trajectory(self, name: str = "", screenshots: bool = False) -> Trajectory:
        whole = replace(self._so_far, name=name, site=site_of(self.task.start[0]))
        return self.masker.trajectory(self._with_pictures(whole, len(whole.steps) * screenshots))

    def _with_pictures(self, trajectory: Trajectory, last: int) -> Trajectory:
        steps = list(trajectory.steps)
        for at, picture in self._pictures.items():
            if len(steps) - at <= last:
                steps[at] = replace(steps[at], observation=_illustrated(steps[at].observation, picture))
        return replace(trajectory, steps=tuple(steps))

    async def evidence_for(self, graders: Graders) -> Evidence:
        """With what the checks need from live pages. The agent's page may be left elsewhere.

        It is masked, unless a check needs a secret: bullets would pass for any value of their length.
        """
        self._require_writes()
        evidence = await self.evidence()
        if is_unmasked := needs_secrets_to_grade(mask_task(self.task, self.masker), evidence):
            evidence = await self._evidence_on(await unmasked_observation(self.page))
        readings = await graders.read(self.task, self.page)
        readings = {**evidence.readings, **(readings if is_unmasked else self.masker.value(readings))}
        return evidence.model_copy(update={"readings": readings})

    async def evidence(self) -> Evidence:
        """Say how the episode stands, with secrets masked."""
        return self.masker.value(await self._evidence_on(self._steps[-1].observation))

    async def _evidence_on(self, seen: Observation) -> Evidence:
        changes = await self._site.changes(self.page.site_copy) if self._site else ()
        url, events = self._browser.arena.place(seen.url), self._events if self._site else None
        first = self._first_answer  # It stands if no other follows.
        answer = first if self.answer is None else self.answer
        return Evidence(
            answer=answer, first_answer=first, url=url, tree=seen.tree, changes=changes, events=events
        )

    @property
    def _so_far(self) -> Trajectory:
        return Trajectory("", "", self.task.goal, tuple(self._steps), turns=self._turns)

    @property
    def _awaits_revision(self) -> bool:
        return len(self._turns) < len(self.task.revisions)

    def _require_writes(self) -> None:
        """What an agent does after a write that it needed was held back says nothing about it."""
        if (needed := held_writes(self.page)) and self.task.is_on_the_web and not self._is_branch:
            raise held_writes_error(needed)

    async def _new_events(self) -> list[Event]:
        return await self._site.events(self.page.site_copy) if self._site else []

    async def _note_events(self, step: int) -> None:
        for event in await self._new_events():
            changes = (await self.evidence()).changes if event.verb == "committed" else ()
            self._events += (event.model_copy(update={"step": step, "changes": changes}),)

    async def _hear_revision(self, is_forced: bool = False) -> None:
        if not self._awaits_revision or self.is_out_of_steps:
            return
        # The reviser may ask a model, so it is shown no secret.
        if turn := await self.reviser.turn(self.task, self.trajectory(), await self.evidence(), is_forced):
            self._turns += (turn if turn.back_to is None else await self._go_back(turn, turn.back_to),)
        if self.reviser.rewinds and self._awaits_revision:
            self._snapshots[len(self._steps) - 1] = await snapshot_of(self.page)

    async def _go_back(self, turn: Turn, step: int) -> Turn:
        """The turn as it happened. Where a snapshot cannot be restored, the agent goes on from here."""
        if step:
            try:
                await restore(self.page, self._snapshots[step])
            except ForkError:
                return Turn(turn.step - 1, turn.goal, turn.is_forced)
            seen = await self.page.observe()
        else:
            await self.page.reset()
            others = [
                self._browser.arena.url(each) if site_in(each) else each for each in self.task.start[1:]
            ]
            seen = await _with_tabs(self.page, others)
        await self._new_events()
        self._steps.append(Step(len(self._steps), seen, None))
        return turn


async def _with_tabs(page: Page, addresses: Sequence[str]) -> Observation:
    for address in addresses:
        await page.step("new_tab()")
        await page.step(make_action("goto", url=address))
    return await (page.step("tab_focus(0)") if addresses else page.observe())


def _illustrated(seen: Observation, picture: Observation) -> Observation:
    return replace(seen, screenshot=picture.screenshot, boxes=picture.boxes)
