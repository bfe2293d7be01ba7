"""The stages of an improvement. Each later agent is trained from the first, on all accepted episodes.

A stage's result is written whole or not at all, and is then never made again.
"""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from foreclick.agents.train.recipes import PolicyRecipe
from foreclick.core.checks import Record
from foreclick.core.errors import ForeclickError
from foreclick.core.files import locked, write_text
from foreclick.core.tasks import Task
from foreclick.improvement.curriculum import Curriculum
from foreclick.improvement.episodes import EpisodeStore
from foreclick.improvement.exploration import Exploration, Feedback
from foreclick.improvement.learners import TrainedAgent, train_agent
from foreclick.improvement.report import (
    Cycle,
    GradedEpisode,
    JudgeQuality,
    Performance,
    SamplingStats,
    measure_performance,
    summarise_sampling,
)
from foreclick.improvement.tasks import CycleTasks, TaskFinder
from foreclick.taskgen.acceptance import task_site
from foreclick.training.folder import refuse_other_settings

_FORMAT = 1
_SETTINGS, EXPERIENCE, EVALUATION = "improve.json", "store", "evaluation"

Result = TypeVar("Result")
log = logging.getLogger(__name__)

_ENOUGH_TO_VALIDATE, _WITHHOLD_ONE_IN = 50, 6


@dataclass(frozen=True)
class ImproveFolder:
    path: Path

    def cycle(self, number: int) -> Path:
        return self.path / f"cycle-{number}"

    def agent(self, number: int) -> Path:
        return self.cycle(number) / "agent"

    def once(self, file: Path, kind: type[Result], make: Callable[[], Result]) -> Result:
        """Read a stage's result from its file, which `make` fills if it is missing."""
        adapter = TypeAdapter(kind)
        if not file.exists():
            write_text(file, adapter.dump_json(make(), indent=1).decode())
        try:
            return adapter.validate_json(file.read_bytes())
        except ValidationError:
            raise ForeclickError(f"{file} is damaged. Delete it, and run the same command again.") from None


@contextmanager
def claim_folder(path: Path, settings: Mapping[str, object]) -> Iterator[ImproveFolder]:
    """Lock an improvement's folder. Only the settings that it was begun with may go on in it."""
    folder, now = ImproveFolder(path), json.loads(json.dumps({"format": _FORMAT, **settings}))
    if not (path / _SETTINGS).exists() and (path.is_file() or any(path.glob("[!.]*"))):
        raise ForeclickError(f"{path} is not empty, and `improve` did not make it. Choose a new folder.")
    begun = folder.once(path / _SETTINGS, dict[str, object], lambda: now)
    if begun.get("format") != _FORMAT:
        raise ForeclickError(
            f"{path} has format {begun.get('format')}, and this release reads {_FORMAT}. Upgrade Foreclick."
        )
    if "teacher_identity" not in begun:  # Its teacher's name has no digest, or one that covered less.
        now.pop("teacher_identity", None)
        begun, now = (
            each | {"teacher": str(each.get("teacher")).partition(" #")[0]} for each in (begun, now)
        )
    if "search" not in begun:  # Its finished cycles stand, and later ones explore as the recipe now does.
        now = {key: value for key, value in now.items() if key not in ("search", "tries")}
    refuse_other_settings(path, begun, now)
    with locked(path):
        yield folder


class _Gathered(Record):
    """Episodes by their ids in the store. Those in `lessons` are imitated, and those that `failed` warn."""

    lessons: tuple[int, ...]
    finished: tuple[int, ...] = ()
    failed: tuple[int, ...] = ()
    sampled: SamplingStats
    judge: JudgeQuality | None = None


@dataclass
class Loop:
    """Runs the stages, and holds their results so far. `kept` is the cycle of the best agent."""

    folder: ImproveFolder
    recipe: PolicyRecipe
    curriculum: Curriculum
    experience: EpisodeStore
    evaluation: EpisodeStore
    finder: TaskFinder
    feedback_in: Callable[[int], Feedback]
    limit: int | None
    kept: int = 0
    cycles: list[Cycle] = field(default_factory=list)
    found: list[CycleTasks] = field(default_factory=list)
    gathered: list[_Gathered] = field(default_factory=list)

    def imitate(self, teach: Callable[[], list[GradedEpisode]]) -> None:
        def gather() -> _Gathered:
            tries = teach()
            if not (finished := tuple(each.episode for each in tries if each.outcome.has_answered)):
                reasons = (each.outcome.grade for each in tries if isinstance(each.outcome.grade, str))
                fix = next(reasons, "Name another with --teacher.")
                raise ForeclickError(f"The teacher finished none of its tasks. {fix}")
            return _Gathered(lessons=finished, sampled=summarise_sampling(tries))

        log.info("Imitation")
        self._learn(0, gather)

    def improve(self, number: int) -> None:
        log.info("Cycle %s", number)
        solved = {task.id for task in self._tasks_of(self._lessons())}
        file = self.folder.cycle(number) / "tasks.json"
        found = self.folder.once(file, CycleTasks, lambda: self.finder.find(number, solved, self._tried()))
        self.found.append(found := self.finder.with_passwords(found))
        self._learn(number, lambda: self._explore(number, found))

    def _explore(self, number: int, found: CycleTasks) -> _Gathered:
        feedback = self.feedback_in(number)
        trained = TrainedAgent(self.folder.agent(self.kept), self.recipe.temperature)
        episodes = replace(self.experience, graders=feedback)
        budget = self.recipe.steps_per_cycle - found.steps
        tries = Exploration(episodes, trained, self.recipe, number, budget).run(found.tasks, found.spare)
        finished = [each for each in tries if each.outcome.has_answered]
        return _Gathered(
            lessons=(
                *(e for e in found.walked if e not in self._withheld()),
                *(each.episode for each in finished if each.has_passed),
            ),
            finished=tuple(each.episode for each in finished),
            failed=tuple(each.episode for each in finished if each.is_scored and not each.has_passed),
            sampled=summarise_sampling(tries),
            judge=feedback.quality(),
        )

    def _learn(self, number: int, gather: Callable[[], _Gathered]) -> None:
        place = self.folder.cycle(number)
        self.gathered.append(self.folder.once(place / "episodes.json", _Gathered, gather))
        self.cycles.append(
            cycle := self.folder.once(place / "report.json", Cycle, lambda: self._train_and_measure(number))
        )
        self.kept = number if cycle.is_kept else self.kept

    def _train_and_measure(self, number: int) -> Cycle:
        start, lessons = self.folder.agent(0) if number else None, self._lessons()
        failures = sorted({e for each in self.gathered for e in each.failed})
        store, out = self.experience.store, self.folder.agent(number)
        train_agent(store, lessons, out, self.recipe, start, self._goals(), failures)
        proving = [*self.curriculum.validation, *self._tasks_of(self._withheld())]
        validation, before = (_success(self._evaluate(f"cycle-{e}", proving)) for e in (number, self.kept))
        is_kept = (validation or 0) >= (before or 0)
        agent = f"cycle-{number if is_kept else self.kept}"
        split, tasks = next(iter(self.curriculum.tests.items()))
        shown = self._evaluate(agent, tasks, bool(number))
        return Cycle(
            number=number,
            agent=f"{agent}/agent",
            is_kept=is_kept,
            success=_success(shown),
            validation=validation,
            trained_on=len(lessons),
            sampled=self.gathered[-1].sampled,
            test={split: shown},
            sites={
                group: self._evaluate(agent, own, bool(number))
                for group, own in self._by_site_group(tasks).items()
            },
            judge=self.gathered[-1].judge,
        )

    def test_further(self) -> None:
        """The other splits are for the first agent and the last alone."""
        for at in {0, len(self.cycles) - 1}:
            agent = self.cycles[at].agent.partition("/")[0]
            for split, tasks in list(self.curriculum.tests.items())[1:]:
                self.cycles[at].test[split] = self._evaluate(agent, tasks, bool(at))

    def control(self) -> Performance:
        """Train and test an agent without feedback. Its episodes come from agents that had it."""
        explored = self.gathered[1 : self.kept + 1]
        finished = [episode for each in explored for episode in each.finished]
        lessons = {episode for each in self.gathered[: self.kept + 1] for episode in each.lessons}
        # It has the same teachers. Only what feedback chose is drawn at random instead.
        taught = sorted(lessons.difference(finished))
        drawn = Random(self.recipe.seed).sample(finished, len(lessons) - len(taught))
        name = f"control-{self.kept}"
        out, goals = self.folder.path / name / "agent", self._goals()
        train_agent(self.experience.store, [*taught, *drawn], out, self.recipe, self.folder.agent(0), goals)
        return self._evaluate(name, next(iter(self.curriculum.tests.values())))

    def _evaluate(self, agent: str, tasks: Sequence[Task], is_paired: bool = True) -> Performance:
        tasks = tasks[: self.limit]
        first, own = (
            self.evaluation.run(TrainedAgent(self.folder.path / each / "agent").policy(each), tasks)
            for each in ("cycle-0", agent)
        )
        if 4 * (lost := sum(isinstance(each.outcome.grade, str) for each in own)) > len(own):
            reason = next(each.outcome.grade for each in own if isinstance(each.outcome.grade, str))
            raise ForeclickError(
                f"{lost} of {len(own)} evaluation episodes are unscored, so no agent can be judged. "
                f"Mend this, and the same command goes on. {reason}"
            )
        return measure_performance(own, {each.task.id: each for each in first} if is_paired else {})

    def _by_site_group(self, tasks: Sequence[Task]) -> dict[str, list[Task]]:
        imitated = set(map(task_site, self._tasks_of(self.gathered[0].lessons)))
        explored = set(map(task_site, self.finder.given))
        groups: dict[str, list[Task]] = {}
        for task in tasks[: self.limit]:
            site = task_site(task)
            group = "seen" if site in imitated else "only explored" if site in explored else "unseen"
            groups.setdefault(group, []).append(task)
        return dict(sorted(groups.items()))

    def _withheld(self) -> list[int]:
        """Some explored tasks go to validation, if it is too small to show what they teach."""
        explored = [episode for each in self.found for episode in each.walked[1::_WITHHOLD_ONE_IN]]
        return explored[: max(_ENOUGH_TO_VALIDATE - len(self.curriculum.validation), 0)]

    def _lessons(self) -> list[int]:
        return [episode for each in self.gathered for episode in each.lessons]

    def _tried(self) -> list[Task]:
        return [task for each in self.found for task in (*each.tasks, *each.spare)]

    def _goals(self) -> list[str]:
        return [task.goal for task in (*self.finder.given, *self._tried())] if self.found else []

    def _tasks_of(self, episodes: Sequence[int]) -> list[Task]:
        return [heading.task for each in episodes if (heading := self.experience.store.episode_heading(each))]


def _success(shown: Performance) -> float | None:
    return shown.success.value if shown.success else None
