"""Which tasks are for learning, and which are kept apart to measure it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from foreclick.agents.linear.goals import Wording, find_wordings, read_goal
from foreclick.core.checks import Database
from foreclick.core.errors import ForeclickError
from foreclick.core.selection import is_picked
from foreclick.core.tasks import Task
from foreclick.core.text import digest
from foreclick.datasets.splits import goal_key
from foreclick.suites import Suite
from foreclick.taskgen.acceptance import TRAIN
from foreclick.taskgen.self_instruct import is_near

VALIDATION, TEST = "validation", "test"
_PARTS_IN_TURN = (TRAIN, TEST, TRAIN, VALIDATION, TRAIN)


def pick_tasks(tasks: Iterable[Task], patterns: Sequence[str], flag: str) -> list[Task]:
    found = [task for task in tasks if is_picked(task.id, patterns)]
    if not found:
        raise ForeclickError(f"No training task's id fits {flag} {' '.join(patterns)}. Check the pattern.")
    return found


@dataclass(frozen=True)
class Curriculum:
    """A suite's tasks by split. Each cycle is measured on the first split in `tests`."""

    train: list[Task]
    validation: list[Task]
    tests: dict[str, list[Task]]

    @classmethod
    def of(cls, suite: Suite, only: Sequence[str], seed: int) -> "Curriculum":
        parts: dict[str, list[Task]] = {}
        # Those two splits test other abilities than the ones that are learnt here.
        if suite.source == "arena":
            suite = replace(suite, entries=[e for e in suite.entries if e.split not in ("foresight", "hard")])
        for task in _with_splits(suite.choose(None, only, None, seed)):
            parts.setdefault(task.split or TRAIN, []).append(task)
        train, validation = parts.pop(TRAIN, []), parts.pop(VALIDATION, [])
        if not (train and parts):
            raise ForeclickError(
                "Improving needs tasks to learn from and tasks to test on. Give at least two, or give some "
                '"split": "train" and others "split": "test".'
            )
        held_out = {task.goal for tasks in (validation, *parts.values()) for task in tasks}
        keys, known = set(map(goal_key, held_out)), {task.template for task in train}
        order = sorted(parts, key=lambda name: (not any(e.template in known for e in parts[name]), name))
        return cls(
            [e for e in train if goal_key(e.goal) not in keys], validation, {e: parts[e] for e in order}
        )

    @property
    def held_out(self) -> list[Task]:
        return [task for tasks in (self.validation, *self.tests.values()) for task in tasks]

    def is_held_out_goal(self, goal: str) -> bool:
        """Return whether it is nearly an evaluation task's goal, or has a held-out template's wording."""
        # Goals of one wording are alike, and another quotation makes it another task.
        quoted = re.findall(r'"([^"]+)"', goal)
        alike = (e.goal for e in self.held_out if not quoted or any(each in e.goal for each in quoted))
        return is_near(goal, alike) or read_goal(goal, self._held_out_wordings).kind is not None

    def has_held_out_writes(self, task: Task) -> bool:
        """Return whether it writes to a table that only held-out templates do, and so is one reworded."""
        return bool(_tables([task]) & _tables(self._of_held_out_templates) - _tables(self.train))

    @cached_property
    def _of_held_out_templates(self) -> list[Task]:
        known = {"", *(task.template for task in self.train)}
        return [task for task in self.held_out if task.template not in known]

    @cached_property
    def _held_out_wordings(self) -> list[Wording]:
        return find_wordings(task.goal for task in self._of_held_out_templates)


def _tables(tasks: Iterable[Task]) -> set[str]:
    return {check.rows.table for task in tasks for check in task.all_checks if isinstance(check, Database)}


def _with_splits(tasks: list[Task]) -> list[Task]:
    """Tasks that have none are dealt out, three in five for training, each template by itself."""
    if any(task.split for task in tasks):
        return tasks
    dealt = sorted(tasks, key=lambda task: (task.template, digest(task.id)))
    parts = {task.id: _PARTS_IN_TURN[at % len(_PARTS_IN_TURN)] for at, task in enumerate(dealt)}
    return [task.model_copy(update={"split": parts[task.id]}) for task in tasks]
