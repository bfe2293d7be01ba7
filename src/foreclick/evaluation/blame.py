"""`blame`: the step at which each failed episode was lost. What forks find is stored, so it resumes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from foreclick.core.concurrency import gather, sync_twin
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.failure_analysis import FailureAnalysis, Recovery
from foreclick.core.phrases import action_in_short
from foreclick.core.progress import progress
from foreclick.core.protocols import Policy
from foreclick.core.selection import is_picked
from foreclick.core.types import Step, Trajectory
from foreclick.environment.browser import Browser, open_episode
from foreclick.environment.episode import Episode, hand_over, play_to_end
from foreclick.environment.known_apps import require_known_apps
from foreclick.environment.policies import has_reference
from foreclick.environment.settings import EpisodeSettings
from foreclick.environment.sites import is_local
from foreclick.graders.grade import Graders
from foreclick.revisions import AsRecorded
from foreclick.rollout.load import AnyPolicy, NamedPolicy, load_graders, open_policy
from foreclick.rollout.replay import carried_over, is_same_end, retrace
from foreclick.rollout.run import check_sizes
from foreclick.rollout.score import stored_episodes
from foreclick.safety.consent import Consent
from foreclick.store import EpisodeHeading, StepKeys, StoreFolder

_LEAST_STEPS = 30


@dataclass(frozen=True)
class Misstep:
    """At `step`, counted from 0, the episode took `action`. With `instead` there was a way to success."""

    step: int
    action: str
    instead: str


@dataclass(frozen=True)
class Blame:
    """Where one episode was lost.

    Attributes:
        episode, task, policy: Its number in the store, its task's id and its agent's name.
        parts: The last step at which it differs from a stored success.
        decisive, note: The last step from which a finisher passes in a fork, or why there is none.
    """

    episode: int
    task: str
    policy: str
    parts: Misstep | None
    decisive: Misstep | None = None
    note: str = ""


@dataclass(frozen=True)
class BlameReport:
    """What `blame` found, with one entry in `episodes` for each failed episode."""

    episodes: list[Blame]


async def blame_async(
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
    """Find where each failed episode was lost: where it left the successes, and its last chance to pass.

    Args:
        store: The store's folder.
        finisher: A policy that takes over in a fork at each step. With None, no site is opened.
        policy: The name of the one agent whose episodes are examined.
        only: Patterns for the tasks' ids.
        limit: The most episodes to examine.
        concurrency: How many are examined at once.
        model, base_url: The finisher's language model, and its endpoint.
    """
    check_sizes(limit, concurrency)
    opened = open_policy(finisher, model, base_url) if finisher else None
    with StoreFolder(store) as source:
        blames = _divergences(source, policy, only, limit)
    if opened and blames:
        with StoreFolder(store, create=True) as target:
            graders = load_graders([opened], "strict", model, base_url)
            blames = await _Analyser(target, opened, graders).examine(blames, concurrency)
    return BlameReport(blames)


blame = sync_twin(blame_async)


def _divergences(
    store: StoreFolder, policy: str | None, only: Sequence[str], limit: int | None
) -> list[Blame]:
    headings = store.headings()
    stored = stored_episodes(store, policy) if policy else store.episode_headings()
    episodes = {each.trajectory: each for each in stored}
    names = {key: each.name for key, each in headings.items() if not policy}
    names |= {key: each.task.id for key, each in episodes.items()}
    chosen = [key for key, name in names.items() if is_picked(name, only)]
    if not chosen:
        example = next(iter(names.values()), None)
        fix = f"Check --only. One is {example}" if names else "Record some with `foreclick run`"
        raise ForeclickError(f"{store.folder} has no such episode. {fix}.")
    successes: dict[tuple[str, str], list[int]] = defaultdict(list)
    for key, each in headings.items():
        if (each.reward or 0) > 0:
            successes[each.site, each.goal].append(key)
    blames = []
    failed = [key for key in chosen if (reward := headings[key].reward) is not None and reward <= 0]
    for key in failed[:limit]:
        parts = None
        if divergence := _find_divergence(store, key, successes[headings[key].site, headings[key].goal]):
            instead = _words(store, divergence.trajectory, divergence.instead)
            parts = Misstep(divergence.step, _words(store, key, divergence.step), instead)
        blames.append(Blame(key, names[key], episodes[key].policy if key in episodes else "", parts))
    return blames


def _words(store: StoreFolder, trajectory: int, number: int) -> str:
    [step] = store.steps(trajectory, number, number)
    return action_in_short(step.action, step.observation.target_of(step.action)) if step.action else ""


@dataclass(frozen=True)
class _Analyser:
    store: StoreFolder
    finisher: NamedPolicy
    graders: Graders

    async def examine(self, blames: list[Blame], concurrency: int) -> list[Blame]:
        done: list[Blame] = []
        left: list[tuple[Blame, EpisodeHeading]] = []
        for each in blames:
            stored = self.store.episode_heading(each.episode)
            known = [e for e in self.store.analyses.of(each.episode) if e.finisher == self.finisher.name]
            if known:
                done.append(self._with_analysis(each, known[0]))
            elif not (stored and is_local(stored.task.start[0])):
                done.append(
                    replace(each, note="Only the arena, mirrors and a site.toml are tested in forks.")
                )
            elif self.finisher.name == "reference" and not has_reference(stored.task):
                done.append(replace(each, note="Its task has no reference. Name a policy with --finisher."))
            else:
                left.append((each, stored))
        if left:
            waiting = progress(sorted(left, key=lambda each: each[1].task.start), "Forking")
            async with Browser() as browser:
                await gather(self._work(browser, waiting, done) for _ in range(concurrency))
        return sorted(done, key=lambda each: each.episode)

    async def _work(
        self, browser: Browser, waiting: Iterator[tuple[Blame, EpisodeHeading]], done: list[Blame]
    ) -> None:
        for each, stored in waiting:
            try:
                done.append(self._with_analysis(each, await self._analyse(browser, stored)))
            except Unscored as failure:
                done.append(replace(each, note=str(failure)))

    async def _analyse(self, browser: Browser, stored: EpisodeHeading) -> FailureAnalysis:
        require_known_apps(stored.task.start)
        failed = self.store.trajectory(stored.trajectory)
        settings = EpisodeSettings(browser.arena, self.graders, AsRecorded(failed.turns), stored.seed)
        finisher = partial(self.finisher.for_task, stored.task, browser.arena)
        async with open_episode(browser, stored.task, settings, Consent().options) as episode:
            recoveries = await RecoveryProbe(episode, finisher).recoveries(failed)
            if not is_same_end(await episode.evidence(), self.store.evidence(stored), stored.task):
                raise Unscored("replay", "its actions now lead to another end, so forks would prove nothing.")
        last_action = max((step.number for step in failed.steps if step.action), default=-1)
        analysis = FailureAnalysis(
            finisher=self.finisher.name, rescues=tuple(recoveries), last_action=last_action
        )
        if analysis.is_settled:
            self.store.analyses.add(stored.trajectory, analysis)
        return analysis

    def _with_analysis(self, each: Blame, analysis: FailureAnalysis) -> Blame:
        if not (chance := analysis.decisive):
            return replace(each, note=analysis.why_none)
        action = _words(self.store, each.episode, chance.step)
        return replace(each, decisive=Misstep(chance.step, action, chance.words))


class Divergence(NamedTuple):
    """A success, `trajectory`, stood in the state of `step` too, and took its own step `instead`."""

    step: int
    trajectory: int
    instead: int


def _find_divergence(store: StoreFolder, failed: int, successes: Iterable[int]) -> Divergence | None:
    """Find the last step at which a failure differs from the successes, since a detour rejoins them."""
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
    """Finds the steps of a failed episode from which the policy that `finisher` makes can still pass."""

    episode: Episode
    finisher: Callable[[], Policy | type[Policy] | str]

    async def recoveries(self, failed: Trajectory) -> list[Recovery]:
        """While the episode goes a finisher's way, how that ended stands for its next step too."""
        recoveries: list[Recovery] = []
        way: Sequence[Step] = ()
        passed = False
        async for step in retrace(self.episode, failed):
            try:
                way, passed = (way, passed) if way else await self._finish(step)
            except Unscored:
                recoveries.append(Recovery(step=step.number, succeeds=None))
                continue
            lost = Recovery(step=step.number, succeeds=False)
            recoveries.append(_recovery(step, way[0]) if way and passed else lost)
            keeps_to_it = way and step.action == carried_over(way[0], step.observation)
            is_revised = any(turn.step > step.number for turn in failed.turns)  # It may have come otherwise.
            way = way[1:] if keeps_to_it and not is_revised else ()
        return recoveries

    async def _finish(self, step: Step) -> tuple[list[Step], bool]:
        """Return the finisher's steps, and whether it passed. It gets more steps: lost time loses no task."""
        async with self.episode.fork() as fork:
            hand_over(fork, step.number + max(fork.task.max_steps, _LEAST_STEPS))
            await play_to_end(fork, self.finisher())
            grade = await fork.grade()
        return [each for each in fork.trajectory().steps[step.number :] if each.action], grade.passed


def _recovery(step: Step, better: Step) -> Recovery:
    if not (action := carried_over(better, step.observation) or better.action):
        return Recovery(step=step.number, succeeds=True)
    words = action_in_short(action, step.observation.target_of(action))
    return Recovery(step=step.number, succeeds=True, action=str(action), words=words)
