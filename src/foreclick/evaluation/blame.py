"""`blame`: the step at which each failed episode was lost. What forks find is stored, so it resumes.

Where a failed trajectory parts from those that succeeded at the same goal. It needs no site.

From which steps of a failed episode can a stronger policy still finish the task?
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from foreclick.arena.catalogue import is_local
from foreclick.core.concurrency import gather, run_sync
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.failure_analysis import FailureAnalysis, Recovery
from foreclick.core.phrases import action_in_short
from foreclick.core.progress import progress
from foreclick.core.protocols import Policy
from foreclick.core.selection import is_picked
from foreclick.core.types import Step, Trajectory
from foreclick.environment.browser import Browser
from foreclick.environment.episode import Episode
from foreclick.graders.grade import Graders
from foreclick.revisions import AsRecorded, AtMilestones
from foreclick.rollout.policies import AnyPolicy, Contender, has_reference, load_graders, open_policy
from foreclick.rollout.replay import carried_over, is_same_end, retrace
from foreclick.rollout.run import check_sizes
from foreclick.rollout.score import stored_episodes
from foreclick.store import EpisodeHeading, StoreFolder
from foreclick.store.store import StepKeys

_LEAST_STEPS = 30


@dataclass(frozen=True)
class Misstep:
    """At `step`, counted from 0, the episode took `action`. With `instead` there was a way to success."""

    step: int
    action: str
    instead: str


@dataclass(frozen=True)
class Blame:
    """`parts` compares it with stored successes. `decisive` is tested in forks, or `note` says why not."""

    episode: int
    task: str
    policy: str
    parts: Misstep | None
    decisive: Misstep | None = None
    note: str = ""


@dataclass(frozen=True)
class BlameReport:
    episodes: list[Blame]


def blame(
    store: str | Path,
    *,
    finisher: AnyPolicy | None = "reference",
    policy: str | None = None,
    only: Sequence[str] = (),
    limit: int | None = None,
    concurrency: int = 4,
    model: str | None = None,
    base_url: str | None = None,
) -> BlameReport:
    """`finisher` takes over at each step of an episode on the arena. With None, no site is opened."""
    check_sizes(limit, concurrency)
    contender = open_policy(finisher, 0, model, base_url) if finisher else None
    with StoreFolder(store) as source:
        blames = _partings(source, policy, only, limit)
    if contender and blames:
        with StoreFolder(store, create=True) as target:
            graders = load_graders([contender], "strict", model, base_url)
            blames = run_sync(_Analyser(target, contender, graders).examine(blames, concurrency))
    return BlameReport(blames)


def _partings(store: StoreFolder, policy: str | None, only: Sequence[str], limit: int | None) -> list[Blame]:
    headings = store.headings()
    attempts = {
        e.trajectory: e for e in (stored_episodes(store, policy) if policy else store.episode_headings())
    }
    names = {key: each.name for key, each in headings.items() if not policy}
    names |= {key: each.task.id for key, each in attempts.items()}
    chosen = [key for key, name in names.items() if is_picked(name, only)]
    if not chosen:
        fix = (
            f"Check --only. One is {next(iter(names.values()))}"
            if names
            else "Record some with `foreclick run`"
        )
        raise ForeclickError(f"{store.folder} has no such episode. {fix}.")
    successes: dict[tuple[str, str], list[int]] = defaultdict(list)
    for key, each in headings.items():
        successes[each.site, each.goal] += [key] * ((each.reward or 0) > 0)
    blames = []
    failed = [key for key in chosen if (reward := headings[key].reward) is not None and reward <= 0]
    for key in failed[:limit]:
        parting, parts = parting_of(store, key, successes[headings[key].site, headings[key].goal]), None
        if parting:
            instead = _words(store, parting.trajectory, parting.instead)
            parts = Misstep(parting.step, _words(store, key, parting.step), instead)
        blames.append(Blame(key, names[key], attempts[key].policy if key in attempts else "", parts))
    return blames


def _words(store: StoreFolder, trajectory: int, number: int) -> str:
    [step] = store.steps(trajectory, number, number)
    return action_in_short(step.action, step.observation.target_of(step.action)) if step.action else ""


@dataclass(frozen=True)
class _Analyser:
    store: StoreFolder
    finisher: Contender
    graders: Graders

    async def examine(self, blames: list[Blame], concurrency: int) -> list[Blame]:
        done: list[Blame] = []
        left: list[tuple[Blame, EpisodeHeading]] = []
        for each in blames:
            attempt = self.store.episode_heading(each.episode)
            known = [e for e in self.store.analyses.of(each.episode) if e.finisher == self.finisher.name]
            if known:
                done.append(self._with(each, known[0]))
            elif not (attempt and is_local(attempt.task.start[0])):
                done.append(replace(each, note="Only the arena and mirrors are tested in forks."))
            elif self.finisher.name == "reference" and not has_reference(attempt.task):
                done.append(replace(each, note="Its task has no reference. Name a policy with --finisher."))
            else:
                left.append((each, attempt))
        if left:
            waiting = progress(sorted(left, key=lambda each: each[1].task.start), "Forking")
            async with Browser() as browser:
                await gather(self._work(browser, waiting, done) for _ in range(concurrency))
        return sorted(done, key=lambda each: each.episode)

    async def _work(
        self, browser: Browser, waiting: Iterator[tuple[Blame, EpisodeHeading]], done: list[Blame]
    ) -> None:
        for each, attempt in waiting:
            try:
                done.append(self._with(each, await self._autopsy(browser, attempt)))
            except Unscored as failure:
                done.append(replace(each, note=str(failure)))

    async def _autopsy(self, browser: Browser, stored: EpisodeHeading) -> FailureAnalysis:
        failed, finisher = (
            self.store.trajectory(stored.trajectory),
            partial(self.finisher.cast, stored.task, browser.arena),
        )
        async with Episode.begin(browser, stored.task, stored.seed, AsRecorded(failed.turns)) as attempt:
            rescues = await RecoveryProbe(attempt, finisher, self.graders).rescues(failed)
            if not is_same_end(await attempt.evidence(), self.store.evidence(stored)):
                raise Unscored("replay", "its actions now lead to another end, so forks would prove nothing.")
        last_action = max((step.number for step in failed.steps if step.action), default=-1)
        autopsy = FailureAnalysis(
            finisher=self.finisher.name, rescues=tuple(rescues), last_action=last_action
        )
        if autopsy.is_settled:
            self.store.analyses.add(stored.trajectory, autopsy)
        return autopsy

    def _with(self, each: Blame, autopsy: FailureAnalysis) -> Blame:
        if not (chance := autopsy.decisive):
            return replace(each, note=autopsy.why_none)
        return replace(
            each, decisive=Misstep(chance.step, _words(self.store, each.episode, chance.step), chance.words)
        )


class Divergence(NamedTuple):
    """A success, `trajectory`, stood in the state of `step` too, and took its own step `instead`."""

    step: int
    trajectory: int
    instead: int


def parting_of(store: StoreFolder, failed: int, successes: Iterable[int]) -> Divergence | None:
    """The last such step, since a detour rejoins them. None if it shares no state in which it differs."""
    ways: defaultdict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
    for success in successes:
        for step in store.outline(success):
            if step.action:
                ways[step.state].setdefault(_move(step), (success, step.number))
    for step in reversed(store.outline(failed)):
        if step.action and (moves := ways[step.state]) and _move(step) not in moves:
            return Divergence(step.number, *next(iter(moves.values())))
    return None


def _move(step: StepKeys) -> str:
    return step.move or str(step.action)


@dataclass(frozen=True)
class RecoveryProbe:
    """`finisher` makes the policy that takes over in a fork of `attempt`."""

    attempt: Episode
    finisher: Callable[[], Policy]
    graders: Graders

    async def rescues(self, failed: Trajectory) -> list[Recovery]:
        """While the episode goes a finisher's way, how that ended stands for its next step too."""
        rescues: list[Recovery] = []
        way: Sequence[Step] = ()
        passed = False
        async for step in retrace(self.attempt, failed):
            try:
                way, passed = (way, passed) if way else await self._finish(step)
            except Unscored:
                rescues.append(Recovery(step=step.number, succeeds=None))
                continue
            rescues.append(
                _rescue(step, way[0]) if way and passed else Recovery(step=step.number, succeeds=False)
            )
            keeps_to_it = way and step.action == carried_over(way[0], step.observation)
            is_revised = any(turn.step > step.number for turn in failed.turns)  # It may have come otherwise.
            way = way[1:] if keeps_to_it and not is_revised else ()
        return rescues

    async def _finish(self, step: Step) -> tuple[list[Step], bool]:
        """The finisher's way, and whether it passed. It has steps of its own: lost time loses no task."""
        async with self.attempt.fork() as branch:
            task = branch.task
            branch.task = task.model_copy(
                update={"max_steps": step.number + max(task.max_steps, _LEAST_STEPS)}
            )
            branch.reviser = AtMilestones(roles=self.graders.roles)
            await branch.play(self.finisher())
            evidence = await branch.evidence_for(self.graders)
        played = branch.trajectory()
        grade = await self.graders.grade(task, evidence, played)
        return [each for each in played.steps[step.number :] if each.action], grade.passed


def _rescue(step: Step, better: Step) -> Recovery:
    if not (action := carried_over(better, step.observation) or better.action):
        return Recovery(step=step.number, succeeds=True)
    words = action_in_short(action, step.observation.target_of(action))
    return Recovery(step=step.number, succeeds=True, action=str(action), words=words)
