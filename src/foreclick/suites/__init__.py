"""Where tasks come from: the arena, MiniWoB++, a file or a list. A suite only lists tasks.

A new file format gets a reader beside `webarena.py`, and `files.py` recognises its rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from foreclick.arena.suite import arena_task, revised_splits, splits, template_of
from foreclick.core.checks import Reward
from foreclick.core.errors import ForeclickError
from foreclick.core.selection import in_turns, is_picked, several
from foreclick.core.tasks import Task
from foreclick.core.text import digest, encodable
from foreclick.environment import miniwob
from foreclick.suites.files import read_tasks, runnable

_MINIWOB_STEPS = 10


class Entry(NamedTuple):
    """Enough to choose a task by. Making an arena task may build its site."""

    id: str
    template: str
    split: str


@dataclass(frozen=True)
class Suite:
    """The ids of some tasks, and how to make each."""

    entries: Sequence[Entry]
    task: Callable[[str], Task]
    source: str = ""  # A built-in suite's name or a file's path. A list has none.
    ready: Callable[[list[Entry]], list[Entry]] = list  # Drops the tasks that lack an address or a login.

    @property
    def ids(self) -> list[str]:
        return [entry.id for entry in self.entries]

    def choose(
        self, split: str | None, only: str | Sequence[str], limit: int | None, seed: int
    ) -> list[Task]:
        """Return tasks in a seeded order in which templates take turns, so that any limit gives a spread."""
        return [self.task(each) for each in self.choose_ids(split, only, seed)[:limit]]

    def choose_ids(self, split: str | None, only: str | Sequence[str], seed: int) -> list[str]:
        """Return the ids of those tasks, and make none."""
        known = sorted({entry.split for entry in self.entries} - {""})
        if split is not None and split not in known:
            raise ForeclickError(
                f"These tasks have no split {split!r}. They have: {', '.join(known) or 'none'}."
            )
        entries = [e for e in self.entries if split in (None, e.split) and is_picked(e.id, only)]
        if not entries:
            wanted = ", ".join(several(only)) + f" in the split {split}" * bool(split)
            raise ForeclickError(f"No task's id fits {wanted}. An id looks like {self.entries[0].id}.")
        shuffled = sorted(self.ready(entries), key=lambda entry: digest(seed, entry.id))
        return [each.id for each in in_turns(shuffled, lambda e: e.template or e.id)]


def load_tasks(
    tasks: str | Path,
    *,
    split: str | None = None,
    only: Sequence[str] = (),
    limit: int | None = None,
    seed: int = 0,
) -> list[Task]:
    """Load the tasks that `run` would play with the same arguments.

    Args:
        tasks: "arena", "arena-revisions", "miniwob" or a task file.
        split: The split to take them from, such as "unseen-instances".
        only: Patterns for their ids, such as "shop.*".
        limit: The most tasks to return.
        seed: The seed of their order, in which templates take turns.
    """
    return load_suite(tasks).choose(split, only, limit, seed)


def load_suite(tasks: str | Path | Sequence[Task]) -> Suite:
    """List a built-in suite by its name, a file's tasks, or the given ones."""
    if tasks in ("arena", "arena-revisions"):
        ids = (splits if tasks == "arena" else revised_splits)().items()
        return Suite([Entry(each, template_of(each), split) for each, split in ids], arena_task, str(tasks))
    if tasks == miniwob.SITE:
        return Suite([Entry(name, "", "") for name in miniwob.MiniWob().tasks], _miniwob_task, miniwob.SITE)
    if isinstance(tasks, str) and tasks.replace("-", "").isalpha() and not Path(tasks).exists():
        raise ForeclickError(
            f"There is no suite {tasks!r}. Use arena, arena-revisions, miniwob or a task file."
        )
    if isinstance(tasks, str | Path):
        return _listed(read_tasks(Path(tasks)), encodable(str(Path(tasks).expanduser().resolve())))
    return _listed(tasks, "")


def with_twins(tasks: Sequence[Task]) -> list[Task]:
    if not (twins := [task.static_twin() for task in tasks if task.revision_type == "additive"]):
        raise ForeclickError("None of these tasks is additive, so none has a static twin. Leave out --twins.")
    return [*tasks, *twins]


def _listed(tasks: Sequence[Task], source: str) -> Suite:
    by_id = {task.id: task for task in tasks}
    if not tasks or len(by_id) < len(tasks):
        raise ForeclickError("Give at least one task, and each an id of its own.")

    def entries(chosen: Sequence[Task]) -> list[Entry]:
        return [Entry(task.id, task.template, task.split) for task in chosen]

    def ready(chosen: list[Entry]) -> list[Entry]:
        return entries(runnable([by_id[entry.id] for entry in chosen]))

    return Suite(entries(tasks), by_id.__getitem__, source, ready)


def _miniwob_task(name: str) -> Task:
    """Its page states the goal when an episode opens it."""
    return Task(id=name, goal=name, start=(miniwob.SITE,), checks=(Reward(),), max_steps=_MINIWOB_STEPS)
