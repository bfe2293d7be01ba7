"""New tasks with no model: an errand is run, and its end becomes checks that doing nothing must fail."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from random import Random

from foreclick.core.checks import Cell, Check, Contains, Database, Exact, NoSideEffects, Rows, Url
from foreclick.core.concurrency import gather
from foreclick.core.errors import Unscored
from foreclick.core.progress import progress
from foreclick.core.tasks import IMPOSSIBLE, Evidence, Grade, Task
from foreclick.core.text import digest
from foreclick.environment.browser import Browser, open_episode
from foreclick.environment.episode import EpisodeSettings, play_to_end
from foreclick.environment.sites import is_local
from foreclick.improvement.curriculum import TRAIN, Curriculum, placed_like, site
from foreclick.improvement.episodes import Episodes
from foreclick.safety.consent import Consent
from foreclick.taskgen.scripts import Errand
from foreclick.taskgen.survey import Survey

WALKER = "explorer"  # What the store calls it, before the number of a cycle.
_FAILURES = 5  # Of a kind of errand that has never worked, before it is dropped.


@dataclass
class ErrandRunner:
    """`like` is a task of the site. Runs are stored under `name`, failed ones too, and are not made again."""

    episodes: Episodes
    like: Task
    curriculum: Curriculum
    name: str
    _runs: int = 0  # Those that are under way.
    _steps: int = 0
    _accepted: int = 0
    _failures: Counter[str] = field(default_factory=Counter)
    _ways: dict[str, int] = field(default_factory=dict)  # By kind, the one that worked.

    async def walk(self, count: int, steps: int) -> None:
        """Until `count` are accepted, or `steps` are used."""
        store, here = self.episodes.store, site(self.like)
        attempts = [each for each in store.episode_headings() if site(each.task) == here]
        own, tried = (
            [self.episodes.read(e) for e in attempts if e.policy == self.name],
            {e.task.goal for e in attempts},
        )
        self._accepted, self._steps = sum(e.has_passed for e in own), steps - sum(e.steps for e in own)
        rewards = [(e.task.template, store.heading(e.trajectory).reward) for e in attempts]
        worked = {kind for kind, reward in rewards if reward}
        self._failures.update(kind for kind, _ in rewards if kind not in worked)
        survey = Survey(each.steps for each in store.trajectories("explore/") if each.site == here)
        may_write = is_local(self.like.start[0])  # Elsewhere a write stays, and no check could see it.
        errands = (ways for ways in survey.errands(Random(self.name)) if may_write or not ways[0].deeds)
        fresh = (ways for ways in errands if ways[0].goal not in tried)
        waiting = progress((e for e in fresh if not self.curriculum.gives_away(e[0].goal)), f"Walking {here}")
        async with Browser() as browser:
            await gather(self._work(browser, waiting, count) for _ in range(self.episodes.concurrency))

    async def _work(self, browser: Browser, waiting: Iterator[list[Errand]], count: int) -> None:
        for ways in waiting:
            kind = f"{site(self.like)}.walked-{digest(ways[0].kind)[:6]}"
            for way, errand in enumerate(ways):
                if self._accepted + self._runs >= count or self._steps < errand.length:
                    return
                if self._ways.get(kind, way) != way or (
                    kind not in self._ways and self._failures[kind] >= _FAILURES
                ):
                    continue
                self._runs, self._steps = self._runs + 1, self._steps - errand.length
                is_accepted = await self._run(browser, errand, kind, way)
                self._runs, self._accepted = self._runs - 1, self._accepted + is_accepted
                self._failures[kind] += not is_accepted
                if is_accepted:
                    # The way that does not search reaches only one record.
                    self._ways |= {kind: way} if errand.searches or len(ways) == 1 else {}
                    break

    async def _run(self, browser: Browser, errand: Errand, name: str, way: int) -> bool:
        identifier, guard = f"{name}.{digest(errand.goal, way)[:8]}", (NoSideEffects(),)
        task = Task(
            id=identifier,
            goal=errand.goal,
            checks=guard,
            template=name,
            split=TRAIN,
            **placed_like(self.like),
        )
        try:
            async with open_episode(
                browser,
                task,
                EpisodeSettings(browser.arena, screenshots=self.episodes.screenshots),
                Consent().options,
            ) as attempt:
                untouched = await attempt.evidence()
                await play_to_end(attempt, errand)
                end = await attempt.evidence()
        except Unscored:
            return False
        trajectory = replace(attempt.trajectory(screenshots=True), name=f"{self.name}/{identifier}")
        task = task.model_copy(update={"checks": (*_checks(errand, end), *guard * is_local(task.start[0]))})
        idle, grade = [await self.episodes.graders.grade(task, each, trajectory) for each in (untouched, end)]
        is_a_query = (
            errand.typed
            and "?" in end.url
            and trajectory.steps[-1].observation.url != trajectory.steps[-2].observation.url
        )
        is_idle = errand.deeds and not (end.changes or is_a_query)
        if (
            idle.passed
            or is_idle
            or end.answer == IMPOSSIBLE
            or any(e.observation.error for e in trajectory.steps)
        ):
            grade = Grade(failures=("The errand could not be run, or did nothing.",))
        if self.curriculum.reserves(task):
            grade = Grade(failures=("It does what a held-out template does.",))
        self.episodes.store.add_episode(
            replace(trajectory, reward=float(grade.passed)), self.name, 0, task, end, grade
        )
        return grade.passed


def _checks(errand: Errand, end: Evidence) -> list[Check]:
    """Its answer, or else the rows that it changed, or else the page that it reached."""
    if errand.fact and end.answer:
        return [Exact(value=end.answer)]
    rows = Counter[str]()
    for change in end.changes:
        cells = (change.after or change.before or {}).items()
        where: dict[str, Cell | Contains] = {
            name: cell
            for name, cell in cells
            if cell in errand.typed or name.startswith("path.") or name.endswith("_id")
        }
        rows[Rows(table=change.table, where=where).model_dump_json()] += 1
    changed: list[Check] = [
        Database(rows=Rows.model_validate_json(e), count=count) for e, count in rows.items()
    ]
    return changed or [Url(any_of=(end.url,))]
