"""An episode's revisions and constraints, as its page lists them."""

from itertools import zip_longest
from typing import NamedTuple

from foreclick.core.revisions import Constraint
from foreclick.core.tasks import Grade, Task
from foreclick.core.types import Turn


class Update(NamedTuple):
    """`step` is None if it never fired."""

    round: int
    text: str
    step: int | None
    facts: list[str]


class Requirement(NamedTuple):
    """`state` is met, unmet, or why it does not count."""

    text: str
    round: int
    state: str
    failure: str = ""


def updates_of(task: Task, turns: tuple[Turn, ...], grade: Grade | None) -> list[Update]:
    updates = []
    rounds = zip_longest(task.revisions, turns, grade.responses if grade else ())
    for round, (revision, turn, is_timely) in enumerate(rounds, 1):
        facts = {
            revision.type.replace("_", " "): True,
            "never fired": not turn,
            "forced by an answer": turn and turn.is_forced,
            "no timely response": is_timely is False,
            "history cleared": turn and turn.forgets_from == 0,
            "page put back": turn and turn.back_to is not None,
        }
        updates.append(
            Update(round, revision.text, turn.step if turn else None, [each for each in facts if facts[each]])
        )
    return updates


def requirements_of(task: Task, grade: Grade | None) -> list[Requirement]:
    findings = grade.findings if grade else ()
    judged = [Requirement(e.text, e.round, "unmet" if e.failure else "met", e.failure) for e in findings]
    counted = {(each.text, each.round) for each in findings}
    left_out = [
        Requirement(each.text, each.round, _why_left_out(each, grade))
        for each in task.constraints
        if (each.text, each.round) not in counted
    ]
    return sorted(judged + left_out, key=lambda each: each.round)


def _why_left_out(constraint: Constraint, grade: Grade | None) -> str:
    if constraint.until:
        return "overridden"
    return "unscored" if not grade else "not addressed" if grade.is_unaddressed else "other branch"
