"""An episode: one agent's steps on one task. Its methods are public, and the functions after it are not."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from copy import copy
from dataclasses import replace
from typing import Self

from foreclick.agents.agent import Agent, page_to_fork
from foreclick.browser.page import (
    Page,
    Snapshot,
    held_writes,
    mask_action,
    masker_of,
    open_tabs,
    restore,
    snapshot_of,
    unmasked_observation,
)
from foreclick.core.actions import ANSWERS, Action
from foreclick.core.data_changes import no_changes_like
from foreclick.core.errors import ActionError, ForeclickError, ForkError, Unscored
from foreclick.core.grammar import bundled_actions, make_action, recorded_action
from foreclick.core.protocols import Deliberator, Policy
from foreclick.core.tasks import Event, Evidence, Grade, Task, site_of
from foreclick.core.types import Context, Decision, Observation, Step, Trajectory, Turn
from foreclick.environment import loop, site_faults
from foreclick.environment.policies import built_in_policy, crash_in, make_policy
from foreclick.environment.record import EpisodeRecord, grade_of
from foreclick.environment.settings import EpisodeSettings
from foreclick.environment.sites import is_local
from foreclick.environment.task_page import TaskPage
from foreclick.environment.transcript import Transcript
from foreclick.revisions import AtMilestones
from foreclick.safety.consent import held_writes_error
from foreclick.safety.masker import Masker
from foreclick.safety.task_secrets import (
    fill_placeholders,
    learn_task,
    mask_task,
    needs_secrets_to_grade,
    with_placeholders,
)

_WITHHELD = "The answer was not sent, because the goal has been updated."
_NOT_ALONE = "Only one action is taken at a step, and none of these was. Give an answer by itself."
_ONLY_ONE = "Only one action is taken at a step. The first was, and the rest were left out."


class Episode:
    """A task under way on a page of its own. Get one from `foreclick.episode` or `Browser.episode`.

    Attributes:
        task: The task, in which a secret stands as its placeholder.
    """

    def __init__(self, task: Task, seen: Observation, page: Page | None, settings: EpisodeSettings) -> None:
        self.task, self._given, self._page, self._settings = with_placeholders(task), task, page, settings
        self._masker = learn_task(masker_of(page) if page else Masker(), task)
        self._transcript = Transcript([Step(0, self._masker.value(seen), None)])
        self._events: tuple[Event, ...] = ()
        self._snapshots: dict[int, Snapshot] = {}
        self._reward: float | None = None
        self._crash, self._is_fork, self._is_closed = "", False, False
        self._thread = threading.get_ident()
        self._ending: tuple[Evidence, Grade | str, bool] | None = None
        self._for_agents: TaskPage | None = None  # Kept, since a search's budget belongs to it.

    @property
    def goal(self) -> str:
        """What the agent has been asked so far, with any revisions."""
        return self.context.goal

    @property
    def context(self) -> Context:
        """What a policy is given: the goal, the form of the answer, the past and the latest observation."""
        return self._transcript.context(self.task)

    @property
    def answer(self) -> str | None:
        """The final answer, or None if there is none."""
        return self._transcript.answer

    @property
    def done(self) -> bool:
        """Whether the agent has answered, crashed or used up its steps, or the page has ended the task."""
        has_ended = self.answer is not None or self._reward is not None or bool(self._crash)
        return has_ended or self.is_out_of_steps

    @property
    def is_out_of_steps(self) -> bool:
        """Whether the task's `max_steps` are used up."""
        return self._transcript.is_out_of_steps(self.task)

    @property
    def page(self) -> Page:
        """The page itself, for reading. An action that is taken on it directly is not recorded."""
        if self._page is None:
            raise ForeclickError("Another program drives the page of this episode.")
        self._require_open()
        return self._page

    async def observe(self, *, screenshot: bool = False, marks: bool = False) -> Observation:
        """Return the page as it is now, with the last step's error and changes.

        Args:
            screenshot: Whether to take one.
            marks: Whether to take a screenshot on which each control's id is drawn.
        """
        seen = await self.page.observe(screenshot=screenshot, marks=marks)
        return replace(seen, error=self._transcript.seen.error, changes=self._transcript.seen.changes)

    async def context_for(self, policy: Policy) -> Context:
        """Return the context with the screenshots that a policy asks for.

        Args:
            policy: The policy that is about to act.
        """
        has_vision = isinstance(policy, Deliberator) and policy.vision
        recalled = policy.screenshots if isinstance(policy, Agent) else 0
        if has_vision or recalled or self._settings.screenshots:
            self._transcript.add_picture(
                await self.page.observe(screenshot=True, marks=has_vision, boxes=True)
            )
        return self._transcript.context(self.task, pictures=recalled or has_vision)

    async def step(self, action: Action | str, *, decision: Decision | None = None) -> Observation:
        """Take one action, or give the answer with `stop`.

        Args:
            action: The action, or its text.
            decision: The candidates and scores that led to it, which are recorded with the step.

        Returns:
            The next observation. Its `error` says if the action failed, or if the answer must be restated.

        Raises:
            ForeclickError: The episode is over.
            Unscored: The site or the browser failed, or the task needs a write that was held back.
        """
        self._require_open()
        if not isinstance(action, Action | str):
            raise ForeclickError(f"`step` takes an action or its text, and not a {type(action).__name__}.")
        if self.done:
            raise ForeclickError("This episode is over. Call `grade`, or fork it before its last step.")
        if decision:
            await self._note_decision(decision)
        action = recorded_action(action) if isinstance(action, str) else action
        first, *others = bundled_actions(action) or [action]
        if others and first.name in ANSWERS:
            self._transcript.refuse(action, _NOT_ALONE)  # Ending here would drop the rest without a word.
        elif not others and action.name in ANSWERS:
            await self._answer(action)
        else:
            await self._act(first if others else action, _ONLY_ONE * bool(others))
        if scorer := self._settings.scorer:
            self._reward = await scorer.reward(self.page)
        return self._transcript.seen

    @asynccontextmanager
    async def fork(self) -> AsyncIterator[Self]:
        """Open another episode in the same state, which is played and graded apart from this one.

        Raises:
            ForkError: The fork could not be shown to be in the same state.
        """
        async with self.page.fork() as page:
            other = copy(self)
            other._page, other._transcript, other._is_fork = page, self._transcript.copy(), True
            other._settings = replace(self._settings, screenshots=False, label=None)
            other._snapshots, other._for_agents = dict(self._snapshots), None
            await other._new_events()  # They are those of making the fork.
            try:
                yield other
            finally:
                other._is_closed = True

    async def play(self, policy: Policy | type[Policy] | str) -> None:
        """Let a policy act until the episode is over. If its code crashes or hangs, the episode fails.

        Args:
            policy: A policy, its class, or one of "reference", "stale", "guess", "idle" and "random".

        Raises:
            Unscored: The site, the browser or a language model failed.
        """
        if not isinstance(policy, str | Policy):
            raise ForeclickError("That is no policy. Give it a method `async def act(self, context)`.")
        if len(self._transcript.steps) == 1:
            site_faults.check_start(self.task, self.page, self._transcript.seen.parsed)
        self._crash = await crash_in(play_to_end(self, policy)) or self._crash

    async def grade(self) -> Grade:
        """Run the task's checks on the episode as it stands.

        Raises:
            Unscored: A grader failed, or the site, its login or a held write may be why the episode failed.
        """
        self._require_open()
        graders, masked = self._settings.graders, mask_task(self._given, self._masker)
        evidence = await self._final_evidence(masked)
        self._ending = evidence, "The grading was cut short.", False
        task = self._given if needs_secrets_to_grade(masked, self._masker.value(evidence)) else masked
        shown = self.trajectory(screenshots=graders.sees_screenshots)
        grade, is_void = await grade_of(graders, task, evidence, shown)
        self._ending = evidence, (grade := self._masker.value(grade)), is_void
        if isinstance(grade, str):
            raise Unscored(*grade.split(": ", 1))
        return grade

    def trajectory(self, *, screenshots: bool = False) -> Trajectory:
        """Return the steps so far, with secrets masked.

        Args:
            screenshots: Whether to include those that were taken.
        """
        whole = self._transcript.trajectory(self.task, len(self._transcript.steps) * screenshots)
        return self._masker.trajectory(replace(whole, site=site_of(self.task.start[0])))

    async def evidence(self) -> Evidence:
        """Return what checks read: the answer, the page and the changes to the site, with secrets masked."""
        return self._masker.value(await self._evidence_on(self._transcript.seen))

    async def _note_decision(self, decision: Decision) -> None:
        decision = await self._settings.label(self, decision) if self._settings.label else decision
        masked = tuple(replace(e, action=mask_action(self.page, e.action)) for e in decision.candidates)
        self._transcript.amend(thought=decision.taken.thought, decision=replace(decision, candidates=masked))

    async def _answer(self, action: Action) -> None:
        """End the episode, unless a revision is still to come or the answer has to be restated."""
        if self._awaits_revision:
            self._transcript.refuse(action, _WITHHELD)
            await self._hear_revision(is_forced=True)
        else:
            self._transcript.give_answer(action, self.task)

    async def _act(self, action: Action, note: str) -> None:
        """Act on the page, and record the action masked or with its placeholders."""
        number, known = len(self._transcript.steps) - 1, len(self.page.history)
        try:
            filled = fill_placeholders(action, self.task, self._transcript.seen.url)
        except ActionError as refusal:
            seen = await self.page.observe()
            seen = replace(seen, error=refusal.problem, changes=no_changes_like(seen.changes))
        else:
            seen = await self.page.step(filled)
            action = action if filled != action else next(iter(self.page.history[known:]), action)
        self._transcript.add(action, replace(seen, error=f"{seen.error} {note}".strip()) if note else seen)
        if self.task.is_on_the_web and not self._is_fork and (needed := held_writes(self.page)):
            raise held_writes_error(needed)  # What the agent did without that write would say nothing of it.
        await self._note_events(number)
        await self._hear_revision()

    async def _final_evidence(self, masked: Task) -> Evidence:
        """Add what checks read from live pages, which may leave the page elsewhere.

        It is masked, unless a check needs a secret: bullets would pass for any value of their length.
        """
        evidence = await self.evidence()
        if not (page := self._page):
            return evidence
        site_faults.check_end(self.task, page, self.answer)
        if self.task.is_on_the_web and (needed := held_writes(page)):
            in_fork = Unscored("writes", f"it needed {needed[0]}, and a fork of a live site never writes.")
            raise in_fork if self._is_fork else held_writes_error(needed)
        if is_unmasked := needs_secrets_to_grade(masked, evidence):
            evidence = await self._evidence_on(await unmasked_observation(page))
        read = await self._settings.graders.read(self.task, page)
        doubt = site_faults.doubt_about(
            self.task, page, self._transcript.steps, has_crashed=bool(self._crash)
        )
        readings = {**evidence.readings, **(read if is_unmasked else self._masker.value(read))}
        notes = {"crash": self._masker.prose(self._crash), "doubt": self._masker.prose(doubt)}
        return evidence.model_copy(update={"readings": readings, **notes})

    async def _evidence_on(self, seen: Observation) -> Evidence:
        site, first = self._settings.site, self._transcript.first_answer
        if self._settings.scorer:
            readings = {} if self._reward is None else {"reward": str(self._reward)}
            return Evidence(answer=self.answer, readings=readings)
        return Evidence(
            answer=first if self.answer is None else self.answer,  # The first stands if no other follows.
            first_answer=first,
            url=self._settings.arena.place(seen.url),
            tree=seen.tree,
            changes=await site.changes(self._site_copy) if site else (),
            events=self._events if site else None,
        )

    @property
    def _site_copy(self) -> str:
        return self._settings.site_copy or self.page.site_copy

    @property
    def _awaits_revision(self) -> bool:
        return len(self._transcript.turns) < len(self.task.revisions)

    def _require_open(self) -> None:
        if self._is_closed:
            raise ForeclickError(
                "This episode is closed. Step it and grade it inside its `async with` block."
            )
        if self._page and threading.get_ident() != self._thread:
            raise ForeclickError(
                "A policy's `act` runs on a thread of its own, where the episode cannot be used. "
                "To fork before each action, call `fork` and `step` in a loop of your own."
            )

    async def _new_events(self) -> list[Event]:
        return await site.events(self._site_copy) if (site := self._settings.site) else []

    async def _note_events(self, step: int) -> None:
        for event in await self._new_events():
            changes = (await self.evidence()).changes if event.verb == "committed" else ()
            self._events += (event.model_copy(update={"step": step, "changes": changes}),)

    async def _hear_revision(self, is_forced: bool = False) -> None:
        reviser, transcript = self._settings.reviser, self._transcript
        if not self._awaits_revision or self.is_out_of_steps:
            return
        # The reviser may ask a model, so it is shown no secret.
        if turn := await reviser.turn(self.task, self.trajectory(), await self.evidence(), is_forced):
            transcript.turns += (turn if turn.back_to is None else await self._go_back(turn, turn.back_to),)
        if reviser.rewinds and self._awaits_revision:
            self._snapshots[len(transcript.steps) - 1] = await snapshot_of(self.page)

    async def _go_back(self, turn: Turn, step: int) -> Turn:
        """Return the turn as it happened. If a snapshot cannot be restored, the agent goes on from here."""
        if step:
            try:
                await restore(self.page, self._snapshots[step])
            except ForkError:
                return Turn(turn.step - 1, turn.goal, turn.is_forced)
            seen = await self.page.observe()
        else:
            await self.page.reset()
            others = [self._settings.arena.url(e) if is_local(e) else e for e in self.task.start[1:]]
            seen = await open_tabs(self.page, others)
        await self._new_events()
        self._transcript.add(None, seen)
        return turn


@asynccontextmanager
async def started(episode: Episode) -> AsyncIterator[Episode]:
    """Take in the first page, and mask any failure that leaves the block, since it may quote a secret."""
    if scorer := episode._settings.scorer:
        episode.task = episode.task.model_copy(update={"goal": await scorer.goal(episode.page)})
    await episode._note_events(-1)
    try:
        await episode._hear_revision()
        yield episode
    except Unscored as failure:
        if (reason := episode._masker.prose(failure.reason)) == failure.reason:
            raise
        raise Unscored(failure.boundary, reason) from None
    finally:
        episode._is_closed = True


async def play_to_end(episode: Episode, policy: Policy | type[Policy] | str) -> None:
    """Play as `Episode.play` does, but raise the policy's crash as `Unscored`."""
    if isinstance(policy, str):
        policy = built_in_policy(policy, episode._given, episode._settings.arena, episode._settings.seed)
    try:
        player = make_policy(policy) if isinstance(policy, type) else policy
        await loop.play(episode, player, _task_page(episode) if isinstance(player, Agent) else episode.page)
    except Unscored:
        if not episode._transcript.can_skip_restating(episode.task):
            raise
        await episode.step(make_action("stop", text=episode._transcript.first_answer))


@page_to_fork.register(Episode)
def _task_page(episode: Episode) -> TaskPage:
    episode._for_agents = episode._for_agents or TaskPage(episode.page, episode.task)
    return episode._for_agents


def hand_over(fork: Episode, max_steps: int) -> None:
    """Prepare a fork of a replayed episode for another policy: more steps, and revisions at milestones."""
    fork.task = fork.task.model_copy(update={"max_steps": max_steps})
    fork._settings = replace(fork._settings, reviser=AtMilestones(roles=fork._settings.graders.roles))


def show(episode: Episode, seen: Observation) -> None:
    """Tell an episode whose page another program drives what that page shows now."""
    episode._transcript.amend(observation=seen)


def record_of(episode: Episode, failure: Unscored | None) -> EpisodeRecord | None:
    """Return what to store. That is nothing if it was stopped before its grading began."""
    if not (ending := episode._ending or (failure and (Evidence(), str(failure), True))):
        return None
    (evidence, grade, is_void), masker = ending, episode._masker
    task, trajectory = mask_task(episode._given, masker), episode.trajectory(screenshots=True)
    return EpisodeRecord(task, trajectory, masker.value(evidence), grade, is_void)
