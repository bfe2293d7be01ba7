"""What is imitated: a teacher's finished episodes, right or wrong."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from foreclick.benchmarks.policies import AnyPolicy, Contender, has_reference
from foreclick.benchmarks.setups import MULTIMODAL
from foreclick.core.errors import ForeclickError
from foreclick.core.progress import progress
from foreclick.core.tasks import Grade, Task
from foreclick.datasets.goals import goal_key
from foreclick.improvement.episodes import Episodes
from foreclick.metrics.cycles import GradedEpisode
from foreclick.mirror.tasks.accepting import STORE
from foreclick.sites.mirrors.folder import is_mirror
from foreclick.store import Store, StoredAttempt
from foreclick.store.schema import is_store

TEACHER = "teacher"


def default_teacher(tasks: Sequence[Task]) -> AnyPolicy:
    """The arena's reference, the runs that accepted a mirror's tasks, or else a language model."""
    if all(map(has_reference, tasks)):
        return "reference"
    start = tasks[0].start[0]
    return Path(start) / STORE if is_mirror(start) and is_store(Path(start) / STORE) else MULTIMODAL


def is_recorded(teacher: AnyPolicy) -> bool:
    return isinstance(teacher, str | Path) and is_store(teacher)


def demonstrated(episodes: Episodes, teacher: Contender, tasks: Sequence[Task]) -> list[GradedEpisode]:
    """A task that was left unfinished is sampled once more, unless it has written to a live site."""
    teacher = replace(teacher, name=TEACHER)
    first = episodes.run(teacher, tasks)
    again = [each.task for each in first if not (each.outcome.has_answered or each.outcome.writes)]
    return [*first, *episodes.run(teacher, again, seed=1)]


def copied(episodes: Episodes, folder: Path, tasks: Sequence[Task]) -> list[GradedEpisode]:
    """From another store, the shortest success for each of these tasks' goals."""
    wanted = {goal_key(task.goal): task for task in tasks}
    with Store(folder) as source:
        found: dict[str, tuple[Task, StoredAttempt]] = {}
        for identifier, goal, _ in sorted(source.successes(), key=lambda each: (-each[2], each[0])):
            if (attempt := source.attempt(identifier)) and (task := wanted.get(goal_key(goal))):
                found |= {task.id: (task, attempt)} if attempt.task.revisions == task.revisions else {}
        if not found:
            raise ForeclickError(
                f"{folder} has no success on any of these training tasks. Name another --teacher."
            )
        for task, attempt in progress(found.values(), "Copying demonstrations"):
            trajectory = replace(source.illustrated(attempt.trajectory), name=f"{TEACHER}/{task.id}")
            grade = source.grade(attempt.trajectory) or Grade()  # Its reward says that it passed.
            episodes.store.add_attempt(trajectory, TEACHER, 0, task, source.evidence(attempt), grade)
    return [episodes.read(each) for each in episodes.store.attempts() if each.policy == TEACHER]
