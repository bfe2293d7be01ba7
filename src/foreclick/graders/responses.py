"""Whether an action takes up a revision. With exact constraints, no model is needed to tell."""

from collections.abc import Iterable, Sequence

from foreclick.core.checks import Database
from foreclick.core.revisions import Constraint, values_of
from foreclick.core.tasks import Change, Event, Task
from foreclick.core.types import Step, Trajectory
from foreclick.graders.pages import has_phrase
from foreclick.graders.state import database_failure

WINDOW = 3


def window_of(trajectory: Trajectory, round: int) -> list[Step]:
    """The first actions after a revision, up to the next one."""
    turn, *later = trajectory.turns[round - 1 :]
    under_it = (
        e for e in trajectory.steps if turn.step <= e.number and not (later and e.number >= later[0].step)
    )
    return [step for step in under_it if step.action][:WINDOW]


def names_any(step: Step, values: Iterable[str | int]) -> bool:
    """In what the action types or chooses, or else in the name of what it clicks."""
    return any(has_phrase(_said_by(step), str(value)) for value in values if value != "")


def advances(task: Task, round: int, window: Sequence[Step], events: Sequence[Event]) -> bool:
    """An action names what is new in the revision, or commits something that it asks for."""
    asked = [each for each in task.constraints if each.round == round]
    known = set(values_of(each for each in task.constraints if each.round < round).values())
    tested = task.condition.values if task.condition and task.conditional_round == round else {}
    new = {*values_of(asked).values(), *tested.values()} - known
    before, revision = task.request(round - 1), task.revisions[round - 1].text
    return any(
        names_any(step, new)
        or ((said := _said_by(step)) and has_phrase(revision, said) and not has_phrase(before, said))
        or _met(asked, _changes(events, step.number + 1)) > _met(asked, _changes(events, step.number))
        for step in window
    )


def _said_by(step: Step) -> str:
    target = step.action and step.observation.target_of(step.action)
    return ((step.action and step.action.text) or (target and target.name) or "").strip()


def _changes(events: Sequence[Event], before: int) -> tuple[Change, ...]:
    commits = (each for each in reversed(events) if each.verb == "committed" and each.step < before)
    return next((each.changes for each in commits), ())


def _met(constraints: Sequence[Constraint], changes: Sequence[Change]) -> int:
    checks = (check for each in constraints for check in each.checks if isinstance(check, Database))
    return sum(not database_failure(check, changes) for check in checks)
