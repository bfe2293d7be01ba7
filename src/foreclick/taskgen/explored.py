"""New tasks from an exploration, with no model: a pattern's script is run, and its end becomes the checks."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

from foreclick.core.access import Access
from foreclick.core.checks import Cell, Check, Contains, Database, Exact, NoSideEffects, Rows, Url
from foreclick.core.concurrency import gather
from foreclick.core.progress import progress
from foreclick.core.tasks import Evidence, Task
from foreclick.core.text import digest
from foreclick.core.types import Trajectory
from foreclick.environment.browser import Browser
from foreclick.environment.sites import is_local
from foreclick.store import StoreFolder
from foreclick.taskgen.acceptance import TRAIN, Acceptance, Draft, HeldOut, start_fields, task_site
from foreclick.taskgen.survey import Survey, TaskPattern

EXPLORER = "explorer"  # What the store calls the solver of these tasks, before the number of a cycle.
_TIME_OR_KEY = re.compile(r"(?=[a-f]*\d)[\da-f-]{8,}")  # In a file's name. It is another at each run.
_MOST_FAILURES = 5  # Of a template that has never worked, before it is dropped.


@dataclass
class ExploredTasks:
    """Makes tasks that start as `example` does, from what `store` has explored of its site.

    It stops when `count` more are accepted, or `steps` are used. No goal in the store is tried again.
    """

    store: StoreFolder
    example: Task
    held_out: HeldOut
    count: int
    steps: int
    access: Access = field(default_factory=Access)

    def __post_init__(self) -> None:
        self._site = task_site(self.example)
        self._under_way = 0
        self._failures = Counter[str]()
        self._working: dict[str, int] = {}  # By template, the variant that worked.

    async def make(self, policy: str, concurrency: int, screenshots: bool) -> None:
        """Draft and test tasks, and store their runs under the name `policy`."""
        stored = [each for each in self.store.episode_headings() if task_site(each.task) == self._site]
        worked = {each.task.template for each in stored if self.store.heading(each.trajectory).reward}
        self._failures.update(each.task.template for each in stored if each.task.template not in worked)
        tried = {each.task.goal for each in stored}
        survey = Survey(each.steps for each in self.store.trajectories("explore/") if each.site == self._site)
        may_write = is_local(self.example.start[0])  # Elsewhere a write stays, and no check could see it.
        allowed = (each for each in survey.patterns(Random(policy)) if may_write or not each[0].steps)
        fresh = (e for e in allowed if not (e[0].goal in tried or self.held_out.is_held_out_goal(e[0].goal)))
        waiting = progress(fresh, f"Making tasks for {self._site}")
        async with Browser() as browser:
            acceptance = Acceptance(browser, self.store, policy, screenshots, self.access)
            await gather(self._work(acceptance, waiting) for _ in range(concurrency))

    async def _work(self, acceptance: Acceptance, waiting: Iterator[list[TaskPattern]]) -> None:
        for variants in waiting:
            template = f"{self._site}.walked-{digest(variants[0].kind)[:6]}"
            for number, pattern in enumerate(variants):
                draft = self._draft(pattern, template, number)
                length = len(draft.script.instructions) + 1  # The answer is a step too.
                if self._under_way >= self.count or self.steps < length:
                    return
                if not self._is_worth_trying(template, number):
                    continue
                self._under_way, self.steps = self._under_way + 1, self.steps - length
                is_accepted = await acceptance.test(draft, f"{acceptance.policy}/{draft.task.id}")
                self._under_way, self.count = self._under_way - 1, self.count - is_accepted
                self._failures[template] += not is_accepted
                if is_accepted:
                    # The variant that does not search reaches only one record.
                    self._working |= {template: number} if pattern.searches or len(variants) == 1 else {}
                    break

    def _is_worth_trying(self, template: str, variant: int) -> bool:
        if template in self._working:
            return self._working[template] == variant
        return self._failures[template] < _MOST_FAILURES

    def _draft(self, pattern: TaskPattern, template: str, variant: int) -> Draft:
        task = Task(
            id=f"{template}.{digest(pattern.goal, variant)[:8]}",
            goal=pattern.goal,
            checks=(NoSideEffects(),),
            template=template,
            split=TRAIN,
            **start_fields(self.example),
        )
        return _ExploredDraft(task, pattern.script, pattern, self.held_out)


@dataclass(frozen=True)
class _ExploredDraft(Draft):
    pattern: TaskPattern
    held_out: HeldOut

    def complete(self, end: Evidence) -> Task:
        no_side_effects = self.task.checks * is_local(self.task.start[0])
        return self.task.model_copy(update={"checks": (*self._checks(end), *no_side_effects)})

    def find_flaw(self, task: Task, end: Evidence, trajectory: Trajectory) -> str:
        seen = [step.observation for step in trajectory.steps]
        if self.held_out.has_held_out_writes(task):
            return "It does what a held-out template does."
        if any(each.error for each in seen):
            return "A step of the script failed."
        is_a_query = self.pattern.typed and "?" in end.url and seen[-1].url != seen[-2].url
        return "The script did nothing." if self.pattern.steps and not (end.changes or is_a_query) else ""

    def _checks(self, end: Evidence) -> list[Check]:
        """Check the answer, or else the rows that were changed, or else the page that was reached."""
        if self.pattern.fact and end.answer:
            return [Exact(value=end.answer)]
        rows = Counter[str]()
        for change in end.changes:
            where: dict[str, Cell | Contains] = {
                name: cell
                for name, cell in (change.after or change.before or {}).items()
                if cell in self.pattern.typed or name.startswith("path.") or name.endswith("_id")
            }
            file = _TIME_OR_KEY.sub("*", change.file)
            rows[Rows(table=change.table, file=file, where=where).model_dump_json()] += 1
        changed: list[Check] = [
            Database(rows=Rows.model_validate_json(e), count=count) for e, count in rows.items()
        ]
        return changed or [Url(any_of=(end.url,))]
