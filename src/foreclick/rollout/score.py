"""`score`: grade a store's episodes again, with no browser and no site."""

import logging
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from foreclick.core.checks import WebArenaCheck
from foreclick.core.concurrency import in_batches, sync_twin
from foreclick.core.errors import ForeclickError
from foreclick.core.progress import progress
from foreclick.core.tasks import Grade, Task
from foreclick.environment.record import grade_of
from foreclick.graders.grade import Graders, Mode
from foreclick.llm.cache import cached_until_done
from foreclick.llm.roles import Roles
from foreclick.rollout.live_sites import base_name
from foreclick.rollout.outcomes import Outcome, outcome_of
from foreclick.rollout.report import RunReport, summarise
from foreclick.safety.task_secrets import is_masked_form, lasting_grade, mask_task
from foreclick.store import EpisodeHeading, StoredEpisode, StoreFolder
from foreclick.store.episodes import task_version
from foreclick.store.runs import Grading
from foreclick.store.schema import FILE_NAME
from foreclick.suites import Suite, load_suite

log = logging.getLogger(__name__)

_AT_ONCE = 16

_ToGrade = tuple[StoredEpisode, Task]  # An episode, and the task whose checks grade it.


async def score_async(
    store: str | Path,
    *,
    tasks: str | Path | Sequence[Task] | None = None,
    policy: str | None = None,
    mode: Mode = "strict",
    model: str | None = None,
    base_url: str | None = None,
) -> RunReport:
    """Grade the episodes that count again, store each grade that has changed, and report on each agent.

    Args:
        store: The store's folder.
        tasks: If given, only their episodes are graded, by their checks as they are now. A grade by other
            checks than the episode's own is not stored.
        policy: The name of the one agent to grade.
        mode: How WebArena's checks and unsettled conditions are graded.
        model, base_url: The language model for checks that need one, and its endpoint.

    Returns:
        The figures, as `run` gives them.
    """
    graders = Graders(Roles(model, base_url), mode)
    not_run: dict[str, int] = {}
    with StoreFolder(store) as source:
        episodes = _counted_of(source, policy)
        if tasks is None:
            chosen = [(each, _heading(source, each).task) for each in episodes]
        else:
            chosen, not_run = _with_present_tasks(source, {e.policy for e in episodes}, load_suite(tasks))
        with cached_until_done("score", source.folder.resolve()):
            gradings = await grade_stored(source, chosen, graders)
        outcomes, news, suites = [], {}, source.runs.suite_names()
        for each, task in chosen:
            old = Grading(each.grade or "", each.mode, each.grader, each.is_void)
            new = gradings.get(each.trajectory, old)
            is_own = _is_own_task(source, each, task)
            if is_own and _is_lost(new, each, task):
                log.warning("%s keeps its stored grade. %s", task.id, new.grade)
                new = old
            elif is_own and _replaces(new, old, task):
                news[each.trajectory] = new
            outcome = stored_outcome(source, each._replace(grade=new.grade, grader=new.grader), task)
            outcomes.append(outcome._replace(suite=" + ".join(suites.get(e, "") for e in each.suites)))
    _save(Path(store), news)
    return summarise(outcomes, not_run)


score = sync_twin(score_async)


def stored_episodes(store: StoreFolder, policy: str | None) -> list[EpisodeHeading]:
    """Return the episodes that count and were played to their end, of one agent or of all."""
    found = [_heading(store, each) for each in _counted_of(store, policy) if not each.is_void]
    if not found:
        raise ForeclickError(f"{store.folder} has only unscored episodes. Give their `run` command again.")
    return found


def stored_outcome(store: StoreFolder, episode: StoredEpisode, task: Task | None = None) -> Outcome:
    """Read what figures need of an episode. `task` is the stored one as it is now."""
    heading, grade = _heading(store, episode), episode.grade or "It has no grade."
    trajectory, evidence = store.trajectory(episode.trajectory), store.evidence(heading)
    outcome = outcome_of(
        mask_task(task) if task else heading.task, episode.policy, grade, trajectory, evidence
    )
    return outcome._replace(grader=episode.grader)


def needs_grading(episode: StoredEpisode, task: Task, graders: Graders) -> bool:
    """Whether an episode can be graded, and has no grade yet in the graders' mode."""
    is_of_other_mode = episode.mode != graders.mode and _depends_on_mode(task)
    return not episode.is_void and (not isinstance(episode.grade, Grade) or is_of_other_mode)


async def grade_stored(
    store: StoreFolder, episodes: Sequence[_ToGrade], graders: Graders
) -> dict[int, Grading]:
    """Grade those that are not void, and return the results by trajectory. Nothing is stored."""

    async def grade(pair: _ToGrade) -> tuple[int, Grading]:
        episode, task = pair
        heading = _heading(store, episode)
        evidence, trajectory = store.evidence(heading), store.trajectory(episode.trajectory)
        if kept := lasting_grade(heading.task, task, evidence, episode.grade):
            return episode.trajectory, Grading(kept, episode.mode, episode.grader)
        result, is_void = await grade_of(graders, mask_task(task), evidence, trajectory)
        return episode.trajectory, Grading(result, graders.mode, graders.model_for([task]) or "", is_void)

    waiting = [pair for pair in episodes if not pair[0].is_void]
    return dict(await in_batches(grade, progress(waiting, "Grading"), _AT_ONCE)) if waiting else {}


def _counted_of(store: StoreFolder, policy: str | None) -> list[StoredEpisode]:
    """A name without its digest stands for the version of that agent which ran last."""
    episodes = store.counted()
    names = {each.policy for each in episodes}
    if fitting := [name for name in names if policy in (name, base_name(name))]:
        # A merge gives another policy of the same name a digest too.
        holders = {name: base_name(store.runs.holder_of(name) or "") for name in fitting}
        own = holders.get(policy or "")
        last = store.runs.last_run([name for name in fitting if not own or holders[name] in (own, "")])
        return [each for each in episodes if each.policy == last]
    if episodes and policy is None:
        return episodes
    fix = (
        f"Check --policy. It has: {'; '.join(sorted(names))}" if names else "Record some with `foreclick run`"
    )
    raise ForeclickError(f"{store.folder} has no episode{f' of {policy}' if policy else ''}. {fix}.")


def _heading(store: StoreFolder, episode: StoredEpisode) -> EpisodeHeading:
    heading = store.episode_heading(episode.trajectory)
    assert heading
    return heading


def _with_present_tasks(
    store: StoreFolder, policies: set[str], suite: Suite
) -> tuple[list[_ToGrade], dict[str, int]]:
    """Find each agent's episode of each of the suite's tasks, and count the tasks that each has not run."""
    known, present = set(suite.ids), cache(suite.task)
    found: dict[tuple[str, int, str], list[_ToGrade]] = defaultdict(list)
    run: dict[str, set[str]] = {}
    for each in (each for each in store.episodes() if each.policy in policies):
        stored = _heading(store, each).task
        if (stored.twin_of or stored.id) in known:
            ids = run.setdefault(each.policy, set())
            task = present(stored.twin_of).static_twin() if stored.twin_of else present(stored.id)
            if _asks_the_same(stored, task):
                found[each.policy, each.seed, each.task].append((each, task))
                ids.add(task.id)
    if not run:
        raise ForeclickError(f"{store.folder} has no episode of these tasks. Check --tasks and --policy.")

    def fit(pair: _ToGrade) -> tuple[bool, bool, int]:
        return pair[0].version == task_version(pair[1]), bool(pair[0].suites), pair[0].trajectory

    return [max(pairs, key=fit) for pairs in found.values()], {e: len(known - run[e]) for e in run}


def _asks_the_same(stored: Task, present: Task) -> bool:
    """A start such as __SHOPPING__ stands for an address that this machine has not been told."""
    places = zip(stored.start, present.start, strict=False)
    return (
        is_masked_form(stored.request(len(stored.revisions)), present.request(len(present.revisions)))
        and len(stored.start) == len(present.start)
        and all(new.startswith("__") or is_masked_form(old, new) for old, new in places)
    )


def _is_own_task(store: StoreFolder, episode: StoredEpisode, task: Task) -> bool:
    return task == _heading(store, episode).task or task_version(task) == episode.version


def _is_lost(new: Grading, episode: StoredEpisode, task: Task) -> bool:
    """Whether the grader failed on an episode that has a grade in this mode."""
    is_of_this_mode = episode.mode in ("", new.mode) or not _depends_on_mode(task)
    return new.would_lose(episode.grade) and is_of_this_mode


def _replaces(new: Grading, old: Grading, task: Task) -> bool:
    """Whether to store it. A grader's failure takes the place of no grade."""
    if new.would_lose(old.grade):
        return False
    return (new.grade, new.grader) != (old.grade, old.grader) or (
        new.mode != old.mode and _depends_on_mode(task)
    )


def _depends_on_mode(task: Task) -> bool:
    return bool(task.condition) or any(isinstance(check, WebArenaCheck) for check in task.all_checks)


def _save(folder: Path, gradings: Mapping[int, Grading]) -> None:
    if not gradings:
        return
    if not all(os.access(each, os.W_OK) for each in (folder, folder / FILE_NAME)):
        log.warning("%s is read-only, so it keeps its earlier grades.", folder)
        return
    with StoreFolder(folder, create=True) as target:
        target.runs.regrade(gradings)
