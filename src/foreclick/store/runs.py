"""What runs record beside their episodes: who plays under a name, which tasks they ask for, and grades."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from foreclick.core.tasks import Grade, Task
from foreclick.core.text import digest
from foreclick.safety.task_secrets import mask_task
from foreclick.store.database import StoreDatabase
from foreclick.store.episodes import grade_text, read_episodes, task_version, update_rewards

_SET_VERSION = """
    INSERT INTO episodes VALUES (?, ?, 0, 0, '', '') ON CONFLICT DO UPDATE SET version = excluded.version
    WHERE version ISNULL
"""
_SET_FOR_ALL_SEEDS = """
    UPDATE suite_tasks SET (version, goal, source, asked_at) = (?5, ?6, ?7, ?8)
    WHERE (policy, suite, task) = (?1, ?3, ?4) AND seed != ?2 AND version != ?5
"""
_SET_GRADING = """
    INSERT INTO episodes VALUES (?1, NULL, ?2, ?3, ?4, ?5)
    ON CONFLICT DO UPDATE SET is_void = ?2, graded_at = ?3, mode = ?4, grader = ?5
"""


class Grading(NamedTuple):
    """A grade, or why there is none, with the `mode` and the model that gave it."""

    grade: Grade | str
    mode: str = ""
    grader: str = ""
    is_void: bool = False

    def would_lose(self, grade: Grade | str | None) -> bool:
        """Whether this is only a grader's failure, which must never take the place of that grade."""
        return isinstance(grade, Grade) and isinstance(self.grade, str) and not self.is_void


class StoredRuns:
    """Reads and writes a store's agents, suites and grades."""

    def __init__(self, db: StoreDatabase) -> None:
        self._db = db
        self._time = 0

    def mark(self) -> tuple[object, ...]:
        """Return a value that changes with a grade, and with which episodes count."""
        [row] = self._db.query(
            "SELECT * FROM (SELECT count(*) FROM attempts), "
            "(SELECT total(graded_at % 1000003), count(version) FROM episodes), "
            "(SELECT total(asked_at % 1000003), count(*) FROM suite_tasks)"
        )
        return tuple(row)

    def holder_of(self, name: str) -> str | None:
        """Return the agent that has a grade under this name, if the store knows it."""
        found = self._db.query(
            "SELECT identity FROM agents WHERE name = ?1 AND EXISTS (SELECT 1 FROM attempts "
            "JOIN trajectories ON id = trajectory WHERE policy = ?1 AND reward NOTNULL)",
            name,
        )
        return found[0][0] if found else None

    def claim(self, given: str, identity: str, *, adopts: bool = True, reserved: Collection[str] = ()) -> str:
        """Return the name under which an agent's episodes are stored: `given`, unless another has that.

        With `adopts`, episodes that were stored under the name with no record of their agent become its own.
        A name with no episode is free, unless it is `reserved`.
        """
        with self._db.writing():
            query = "SELECT name FROM agents WHERE (given, identity) = (?, ?)"
            for (name,) in self._db.query(query, given, identity):
                return str(name)
            is_taken = self._db.query("SELECT 1 FROM attempts WHERE policy = ? LIMIT 1", given) and (
                not adopts or self._db.query("SELECT 1 FROM agents WHERE name = ?", given)
            )
            name = f"{given} #{digest(identity)[:6]}" if is_taken or given in reserved else given
            self._db.query("REPLACE INTO agents VALUES (?, ?, ?)", name, given, identity)
            return name

    def last_run(self, names: Collection[str]) -> str:
        """Return the one of these agents that ran last."""
        times = dict(self._db.query("SELECT policy, max(asked_at) FROM suite_tasks GROUP BY policy"))
        episodes = dict(self._db.query("SELECT policy, max(trajectory) FROM attempts GROUP BY policy"))
        return max(names, key=lambda name: (times.get(name, 0), episodes[name]))

    def suite_names(self) -> dict[str, str]:
        """Return a short name for each suite: that of its file, or of a built-in one."""
        sources = dict(self._db.query("SELECT suite, source FROM suite_tasks ORDER BY asked_at"))
        names: dict[str, str] = {}
        sharing: dict[str, int] = defaultdict(int)
        for suite, source in sources.items():
            sharing[name := Path(source).name or "Tasks"] += 1
            names[suite] = name + f" ({sharing[name]})" * (sharing[name] > 1)
        return names

    def ask_for(
        self, policy: str, seed: int, source: str, ids: Collection[str], tasks: Sequence[Task]
    ) -> None:
        """Record that these versions of a suite's tasks are the ones that count for an agent from now on.

        `source` is a built-in suite's name, a file's path, or empty for a list. `ids` are all that it has.
        """
        versions = {task.id: task_version(task) for task in tasks}
        goals = {task.id: digest(mask_task(task).goal)[:8] for task in tasks}
        with self._db.writing():
            suite, now = self._suite_for(source, {*ids}, goals), self._now()
            query = "SELECT task FROM suite_tasks WHERE (policy, suite) = (?, ?) AND version != ''"
            stored = {task for (task,) in self._db.query(query, policy, suite)}
            # A list may be any part of a suite, so only a file shows that a task was removed.
            removed = stored - {*ids, *versions, *(f"{each}.static" for each in ids)} if source else set()
            for task in (*versions, *removed):
                row = policy, seed, suite, task, versions.get(task, ""), goals.get(task, ""), source, now
                self._db.query("REPLACE INTO suite_tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)
                self._db.query(_SET_FOR_ALL_SEEDS, *row)
            for each in read_episodes(self._db, policy):
                if each.seed == seed and versions.get(each.task) == each.version:
                    self._db.query(_SET_VERSION, each.trajectory, each.version)
            update_rewards(self._db, policy)

    def regrade(self, gradings: Mapping[int, Grading]) -> None:
        """Store newer grades, by trajectory, with the rewards that follow from them."""
        with self._db.writing():
            policies, query = set(), "SELECT policy FROM attempts WHERE trajectory = ?"
            for trajectory, grading in gradings.items():
                self.put_grade(trajectory, grading)
                policies.update(self._db.query(query, trajectory))
            for (policy,) in policies:
                update_rewards(self._db, policy)

    def put_grade(self, trajectory: int, grading: Grading, version: str | None = None) -> None:
        """Write an episode's grade, inside a transaction."""
        grade, mode, grader, is_void = grading
        self._db.query("REPLACE INTO grades VALUES (?, ?)", trajectory, grade_text(grade))
        self._db.query(_SET_GRADING, trajectory, is_void, self._now(), mode, grader)
        if version:
            self._db.query(_SET_VERSION, trajectory, version)

    def _now(self) -> int:
        """Microseconds, which order records across merged stores. They rise even if the clock is set back."""
        if not self._time:
            [times] = self._db.query(
                "SELECT (SELECT max(asked_at) FROM suite_tasks), (SELECT max(graded_at) FROM episodes)"
            )
            self._time = max(each or 0 for each in times)
        self._time = max(self._time + 1, time.time_ns() // 1000)
        return self._time

    def _suite_for(self, source: str, ids: set[str], goals: Mapping[str, str]) -> str:
        """Find the stored suite that these tasks continue, or name a new one."""
        if source and not Path(source).is_absolute():
            return source
        sources: dict[str, str] = {}
        asked: dict[str, set[tuple[str, str]]] = defaultdict(set)
        query = "SELECT suite, source, task, goal FROM suite_tasks ORDER BY asked_at DESC"
        for suite, place, task, goal in self._db.query(query):
            sources.setdefault(suite, place)
            asked[suite].add((task, goal))

        def fit(suite: str) -> int:
            stored_ids, place = {task for task, _ in asked[suite]}, sources[suite]
            shares_a_goal = not asked[suite].isdisjoint(goals.items())
            if place != source:
                has_moved = source and Path(place).is_absolute() and not Path(place).exists()
                return int(bool(has_moved and shares_a_goal))
            if source:
                is_renamed = not {goal for _, goal in asked[suite]}.isdisjoint(goals.values())
                return 2 * (is_renamed or not ids.isdisjoint(stored_ids))
            # A list has no name. It is another suite if it gives a stored id another goal, and has new ids.
            return 3 if shares_a_goal else 2 if ids <= stored_ids else int(ids.isdisjoint(stored_ids))

        if sources and fit(best := max(sources, key=fit)):
            return best
        return digest(source, *(sorted(ids) if not source or digest(source) in sources else ()))
