"""`score`: grade a store's episodes again, with no browser and no site."""

import logging
from collections.abc import Sequence
from pathlib import Path

from foreclick.benchmarks.suites import Suite, open_suite
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.progress import progress
from foreclick.core.tasks import Evidence, Grade, Task
from foreclick.core.types import Trajectory
from foreclick.core.waiting import in_batches, wait_for
from foreclick.graders.grading import Graders, Mode
from foreclick.metrics.outcomes import Outcome, outcome_of
from foreclick.metrics.success import RunReport, summary
from foreclick.models.resuming import cached_until_done
from foreclick.models.roles import Roles
from foreclick.safety.task_secrets import is_masked_form, lasting_grade, mask_task
from foreclick.store import Store, StoredAttempt

log = logging.getLogger(__name__)

_AT_ONCE = 16


def score(
    store: str | Path,
    *,
    tasks: str | Path | Sequence[Task] | None = None,
    policy: str | None = None,
    mode: Mode = "strict",
    model: str | None = None,
    base_url: str | None = None,
) -> RunReport:
    """With `tasks`, only their episodes are graded, and by their checks as they are now."""
    with Store(store) as source:
        attempts = stored_episodes(source, policy)
        if tasks is not None:
            with open_suite(tasks) as suite:
                attempts = _with_present_tasks(attempts, suite)
        if not attempts:
            raise ForeclickError(f"{store} has no episode of these tasks. Check --tasks and --policy.")
        graders = Graders(Roles(model, base_url), mode)
        with cached_until_done("score", source.folder.resolve()):
            outcomes = wait_for(regraded(source, attempts, graders))
        return summary(outcomes, graders.model_for(each.task for each in attempts))


def stored_episodes(store: Store, policy: str | None) -> list[StoredAttempt]:
    """`policy` may leave out the digest at the end of an agent's name."""
    attempts = store.attempts()
    if found := _newest([e for e in attempts if policy in (None, e.policy, e.policy.partition(" #")[0])]):
        return found
    names = "; ".join(sorted({each.policy for each in attempts}))
    fix = f"Check --policy. It has: {names}" if names else "Record some with `foreclick run`"
    raise ForeclickError(f"{store.folder} has no episode{f' of {policy}' if policy else ''}. {fix}.")


def _newest(attempts: Sequence[StoredAttempt]) -> list[StoredAttempt]:
    """A task whose checks were edited has been run again, and must not count twice."""
    ordered = sorted(attempts, key=lambda each: each.trajectory)
    return list({(e.policy, e.seed, e.task.id, e.task.goal, e.task.start): e for e in ordered}.values())


def _with_present_tasks(attempts: Sequence[StoredAttempt], suite: Suite) -> list[StoredAttempt]:
    known = {entry.id for entry in suite.entries}
    goals = {each.trajectory: each.task.goal for each in attempts}

    def present(task: Task) -> Task:
        now = suite.task(task.twin_of).static_twin() if task.twin_of else suite.task(task.id)
        return now.model_copy(update={"goal": task.goal}) if is_masked_form(task.goal, now.goal) else now

    found = _newest(
        [e._replace(task=present(e.task)) for e in attempts if (e.task.twin_of or e.task.id) in known]
    )
    if reworded := [each.task.id for each in found if each.task.goal != goals[each.trajectory]]:
        log.warning(
            "The goal has changed since %s of these episodes ran, as for %s. Run them again if it matters.",
            len(reworded),
            reworded[0],
        )
    return found


async def regraded(store: Store, attempts: Sequence[StoredAttempt], graders: Graders) -> list[Outcome]:
    async def outcome(each: StoredAttempt) -> Outcome:
        trajectory, evidence = store.trajectory(each.trajectory), store.evidence(each)
        stored, task = (store.attempt(each.trajectory) or each).task, mask_task(each.task)
        kept = lasting_grade(stored, each.task, evidence, store.grade(each.trajectory))
        grade = kept or await grade_of(graders, task, evidence, trajectory)
        return outcome_of(task, each.policy, grade, trajectory, evidence)

    return await in_batches(outcome, progress(attempts, "Grading"), _AT_ONCE)


async def grade_of(graders: Graders, task: Task, evidence: Evidence, trajectory: Trajectory) -> Grade | str:
    try:
        return await graders.grade(task, evidence, trajectory)
    except Unscored as failure:
        return str(failure)
