"""The tasks that an environment offers. They must be on sites that fork, since a model acts at random."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from foreclick.core.errors import ForeclickError
from foreclick.core.tasks import Task
from foreclick.core.text import clip
from foreclick.core.urls import origin_of
from foreclick.environment.sites import is_local
from foreclick.suites import load_suite

TaskSource = str | Path | Sequence[Task]

_BUILT_IN = ("arena", "arena-revisions", "miniwob")  # Making one of their tasks may build its site.
_FIX = (
    "Training forks a site and writes to it, so a task must keep to the arena, a mirror or a site.toml. "
    "`foreclick mirror` makes a copy of a live site."
)


class TrainingTasks:
    """Some tasks of a suite, by their ids."""

    def __init__(
        self, tasks: TaskSource, split: str | None = None, only: Sequence[str] = (), seed: int = 0
    ) -> None:
        if isinstance(tasks, str) and origin_of(tasks):
            raise ForeclickError(f"{origin_of(tasks)} is a live site, and no file of tasks. {_FIX}")
        if isinstance(tasks, str | Path) and tasks not in _BUILT_IN and is_local(str(tasks)):
            raise ForeclickError(f"{tasks} is a site. Give a file of tasks whose `start` names it.")
        self._suite = load_suite(tasks)
        self.ids = self._suite.choose_ids(split, only, seed)
        self._known = set(self.ids)
        if self._suite.source not in _BUILT_IN:
            for each in self.ids:
                _require_local(self._suite.task(each))

    def __contains__(self, identifier: str) -> bool:
        return identifier in self._known

    def __getitem__(self, identifier: str) -> Task:
        if identifier not in self:
            [similar] = get_close_matches(identifier, self.ids, 1) or self.ids[:1]
            raise ForeclickError(
                f"This environment has no task {clip(identifier, 80)!r}. Give one of its ids, such as "
                f"{similar}, or make it from the same tasks as the rows."
            )
        return self._suite.task(identifier)


def _require_local(task: Task) -> None:
    search_page = task.search_page or ""  # The browser may write to its origin too.
    for place in (*task.start, *task.allow, *[search_page] * bool(origin_of(search_page))):
        if not is_local(place):
            site = origin_of(place) or place
            raise ForeclickError(f"The task {task.id} reaches the live site {site}. {_FIX}")
