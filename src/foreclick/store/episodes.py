"""Which of a store's episodes count, and their newest grades. Every figure and every reward comes from here.

An episode belongs to one agent, one seed and one version of one task. For each task of each suite, the
version that counts is the one that the agent's latest run asked for. Of several tries at it, one counts.
"""

import json
from collections import defaultdict
from functools import lru_cache
from typing import Any, NamedTuple

from foreclick.core.tasks import Grade, Task
from foreclick.core.text import digest
from foreclick.safety.task_secrets import secret_values
from foreclick.store.database import StoreDatabase

_EPISODES = """
    SELECT trajectory, policy, seed, json_extract(task, '$.id'), json_extract(task, '$.goal', '$.start'),
        version, iif(version ISNULL, task, NULL), grade, ifnull(is_void, 0), ifnull(mode, ''),
        ifnull(grader, '')
    FROM attempts LEFT JOIN grades USING (trajectory) LEFT JOIN episodes USING (trajectory)
    WHERE ?1 ISNULL OR policy = ?1 ORDER BY iif(is_void, graded_at, 0), trajectory
"""
_CHOICES = """
    SELECT policy, seed, task, version, suite FROM suite_tasks WHERE ?1 ISNULL OR policy = ?1 ORDER BY suite
"""


class StoredEpisode(NamedTuple):
    """The try that stands for one agent, seed and version of a task.

    `grade` is the newest: the reason where there is none, and None where format 1 stored the episode.
    An episode `is_void` if it says nothing about the agent, so that only playing it again can give a grade.
    `suites` are those in which it counts. The suite "" has the episodes that were stored without one.
    """

    trajectory: int
    policy: str
    seed: int
    task: str
    version: str
    grade: Grade | str | None
    is_void: bool
    mode: str
    grader: str
    suites: tuple[str, ...] = ()


def task_version(task: Task) -> str:
    """Digest all of a task that shapes an episode or its grade."""
    # The way to a site does not, nor does a new password. Who signs in does.
    left_out: Any = dict.fromkeys(("sources", "proxy", "ignore_https_errors"), True)
    left_out["http_credentials"] = {"__all__": {"password"}}
    dump = task.model_dump_json(exclude_defaults=True, exclude=left_out)
    # A check's kind is its default, so the dump leaves it out.
    return digest(dump, *(check.kind for check in task.all_checks), *secret_values(task).values())[:8]


def read_episodes(db: StoreDatabase, policy: str | None = None) -> list[StoredEpisode]:
    """Return one try at each version of each task, in the order in which they were stored."""
    suites = defaultdict(list)
    for *key, suite in db.query(_CHOICES, policy):
        suites[tuple(key)].append(suite)
    tries: dict[tuple[object, ...], StoredEpisode] = {}
    # Where no run has said which version it wants, the newest with each goal and start counts.
    newest: dict[tuple[object, ...], int] = {}
    claimed = set()
    for trajectory, name, seed, task, asked, known, text, grade, is_void, *by in db.query(_EPISODES, policy):
        version = known or task_version(Task.model_validate_json(text))
        key = name, seed, task, version
        episode = StoredEpisode(trajectory, *key, read_grade(grade), bool(is_void), *by)
        if not (is_void and key in tries and not tries[key].is_void):
            tries[key] = episode
        if known:
            claimed.add((name, seed, task, asked))
        else:
            newest[name, seed, task, asked] = trajectory
    unclaimed = {trajectory for key, trajectory in newest.items() if key not in claimed}
    return sorted(
        each._replace(suites=tuple(suites.get(key) or [""] * (each.trajectory in unclaimed)))
        for key, each in tries.items()
    )


def counted_episodes(db: StoreDatabase, policy: str | None = None) -> list[StoredEpisode]:
    """Return the episodes that count, each with its newest grade."""
    return [each for each in read_episodes(db, policy) if each.suites]


def update_rewards(db: StoreDatabase, policy: str) -> None:
    """Give a reward to exactly those of an agent's episodes that count and have a grade.

    Exports and training read the rewards. Call it in the transaction that changes what counts.
    """
    grades = {each.trajectory: each.grade for each in counted_episodes(db, policy)}
    for trajectory, reward in db.query(
        "SELECT id, reward FROM trajectories JOIN attempts ON attempts.trajectory = id "
        "JOIN grades ON grades.trajectory = id WHERE policy = ?",
        policy,
    ):
        if (due := reward_for(grades.get(trajectory))) != reward:
            db.query("UPDATE trajectories SET reward = ? WHERE id = ?", due, trajectory)


def reward_for(grade: Grade | str | None) -> float | None:
    return float(grade.passed) if isinstance(grade, Grade) else None


@lru_cache(maxsize=64)
def read_grade(text: str | None) -> Grade | str | None:
    if text is None:
        return None
    verdict = json.loads(text)
    fields = {"failures": verdict} if isinstance(verdict, list) else verdict
    return verdict if isinstance(verdict, str) else Grade(**fields)


def grade_text(grade: Grade | str) -> str:
    return json.dumps(grade.model_dump(exclude_defaults=True) if isinstance(grade, Grade) else grade)
