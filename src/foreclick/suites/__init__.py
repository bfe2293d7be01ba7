"""The tasks that `run` can be given, and how an episode of each begins."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from foreclick.arena.suite import arena_task, revised_splits, splits, template_of
from foreclick.core.actions import Action
from foreclick.core.checks import Reward
from foreclick.core.errors import ForeclickError
from foreclick.core.selection import in_turns, is_picked, several
from foreclick.core.tasks import Evidence, Task
from foreclick.core.text import digest, encodable
from foreclick.core.types import Observation
from foreclick.environment.browser import Browser
from foreclick.environment.episode import Episode
from foreclick.environment.miniwob import MiniWob
from foreclick.revisions import Reviser
from foreclick.rollout.live_sites import LiveSites
from foreclick.safety.consent import Consent
from foreclick.suites.files import read_tasks, runnable

_MINIWOB = ("miniwob",)
_MINIWOB_STEPS = 10

_Live = Mapping[str, Any]
_Beginning = AbstractAsyncContextManager[Episode]


class Entry(NamedTuple):
    """Enough to choose a task by. Making an arena task may build its site."""

    id: str
    template: str
    split: str


@dataclass(frozen=True)
class Suite:
    entries: Sequence[Entry]
    task: Callable[[str], Task]
    opener: Callable[[Browser, Task, int, Reviser, _Live], _Beginning] = Episode.begin
    ready: Callable[[list[Entry]], list[Entry]] = list  # Drops the tasks that lack an address or a login.
    consent: Consent = field(default_factory=Consent)
    source: str = ""  # A built-in suite's name or a file's path. A list has none.
    live: LiveSites = field(default_factory=LiveSites)

    @property
    def ids(self) -> list[str]:
        return [entry.id for entry in self.entries]

    def begin(self, browser: Browser, task: Task, seed: int, reviser: Reviser, **live: Any) -> _Beginning:
        """`live` has more of the browser's options, for a task on the web."""
        return self.opener(browser, task, seed, reviser, self.consent.options | live)

    def writes_to_live_site(self, task: Task) -> bool:
        """Whether an episode may send writes that nothing undoes."""
        return self.consent.allow_writes and self.shares_live_site(task)

    def shares_live_site(self, task: Task) -> bool:
        """Whether an episode finds the site as earlier ones left it."""
        return task.is_on_the_web and not self.consent.reset

    def choose(
        self, split: str | None, only: str | Sequence[str], limit: int | None, seed: int
    ) -> list[Task]:
        """In a seeded order in which templates take turns, so that any limit gives a spread."""
        known = sorted({entry.split for entry in self.entries} - {""})
        if split is not None and split not in known:
            raise ForeclickError(
                f"These tasks have no split {split!r}. They have: {', '.join(known) or 'none'}."
            )
        entries = [e for e in self.entries if split in (None, e.split) and is_picked(e.id, only)]
        if not entries:
            raise ForeclickError(
                f"No task's id fits {', '.join(several(only))}. An id looks like {self.entries[0].id}."
            )
        shuffled = sorted(self.ready(entries), key=lambda entry: digest(seed, entry.id))
        return [self.task(each.id) for each in in_turns(shuffled, lambda e: e.template or e.id)[:limit]]


def with_twins(tasks: Sequence[Task]) -> list[Task]:
    if not (twins := [task.static_twin() for task in tasks if task.revision_type == "additive"]):
        raise ForeclickError("None of these tasks is additive, so none has a static twin. Leave out --twins.")
    return [*tasks, *twins]


@contextmanager
def open_suite(tasks: str | Path | Sequence[Task], consent: Consent | None = None) -> Iterator[Suite]:
    if tasks == "arena":
        entries = [Entry(each, template_of(each), split) for each, split in splits().items()]
        yield Suite(entries, arena_task, source="arena")
    elif tasks == "arena-revisions":
        entries = [Entry(each, template_of(each), split) for each, split in revised_splits().items()]
        yield Suite(entries, arena_task, source="arena-revisions")
    elif tasks == "miniwob":
        with MiniWob() as miniwob:
            yield _miniwob(miniwob)
    else:
        suite = _listed(read_tasks(Path(tasks)) if isinstance(tasks, str | Path) else tasks)
        source = encodable(str(Path(tasks).expanduser().resolve())) if isinstance(tasks, str | Path) else ""
        yield replace(suite, consent=consent or Consent(), source=source)


@contextmanager
def suite_of(tasks: Sequence[Task], consent: Consent) -> Iterator[Suite]:
    """One that can begin these stored tasks, whichever suites they came from."""
    if not any(task.start == _MINIWOB for task in tasks):
        yield Suite((), arena_task, consent=consent)
        return
    with open_suite("miniwob") as miniwob:

        def opener(browser: Browser, task: Task, seed: int, reviser: Reviser, live: _Live) -> _Beginning:
            own = miniwob.opener if task.start == _MINIWOB else Episode.begin
            return own(browser, task, seed, reviser, live)

        yield replace(miniwob, opener=opener, consent=consent)


def _listed(tasks: Sequence[Task]) -> Suite:
    by_id = {task.id: task for task in tasks}
    if not tasks or len(by_id) < len(tasks):
        raise ForeclickError("Give at least one task, and each an id of its own.")

    def entries(chosen: Sequence[Task]) -> list[Entry]:
        return [Entry(task.id, task.template, task.split) for task in chosen]

    def ready(chosen: list[Entry]) -> list[Entry]:
        return entries(runnable([by_id[entry.id] for entry in chosen]))

    return Suite(entries(tasks), by_id.__getitem__, ready=ready)


def _miniwob(suite: MiniWob) -> Suite:
    class Rewarded(Episode):
        """The page states the goal, and ends the episode."""

        reward: float | None = None

        @property
        def is_over(self) -> bool:
            return self.reward is not None or super().is_over

        async def step(self, choice: Action | str) -> Observation:
            seen = await super().step(choice)
            self.reward = await suite.reward(self.page)
            return seen

        async def evidence(self) -> Evidence:
            readings = {} if self.reward is None else {"reward": str(self.reward)}
            return Evidence(answer=self.answer, readings=readings)

    @asynccontextmanager
    async def begin(browser: Browser, task: Task, seed: int, *_: object) -> AsyncIterator[Episode]:
        async with suite.browse(browser, task.id, seed) as page:
            stated = task.model_copy(update={"goal": await suite.goal(page)})
            yield Rewarded(stated, page, await page.observe(), browser, None)

    def task(name: str) -> Task:
        return Task(id=name, goal=name, start=_MINIWOB, checks=(Reward(),), max_steps=_MINIWOB_STEPS)

    return Suite([Entry(name, "", "") for name in suite.tasks], task, begin, source="miniwob")
