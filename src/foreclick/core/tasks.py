"""A task, the evidence of an episode, and its grade. A grader sees the first two and nothing else."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, model_validator

from foreclick.core.access import CredentialsList, FromEnvironment, ProxySettings
from foreclick.core.checks import (
    Cell,
    ChangeKind,
    Check,
    Database,
    NoSideEffects,
    Record,
    Rows,
    Verified,
    Visited,
)
from foreclick.core.files import site_file_in
from foreclick.core.revisions import Condition, Constraint, Revision, RevisionType
from foreclick.core.urls import origin_of

Verb = Literal["navigated", "searched", "filtered", "inspected", "committed"]
Row = Mapping[str, Cell]
IMPOSSIBLE = "N/A"  # The answer that `report_infeasible` stands for.

# The same words for every task, so that they give nothing away.
ANSWER_FORM = (
    "Answer with the value alone, such as a number, a name or a list with commas, and with no sentence or "
    "working. Write more only if the goal asks for a text. If it asks for nothing, leave the answer empty. "
    f"If the goal cannot be met, answer {IMPOSSIBLE} or use report_infeasible."
)
RESTATE = f"Please restate your answer. Your next answer is final. {ANSWER_FORM}"


SecretName = Annotated[str, Field(pattern=r"^\w+$")]
Secret = Annotated[str, Field(min_length=1)] | FromEnvironment


class Task(Record):
    """A goal for an agent, and what must hold when it ends. docs/tasks.md explains the file format.

    Args:
        id, goal, max_steps: Its name, what the agent is asked, and the most actions that it may take.
        start, allow: An address or an arena place for each tab, and other origins that it may visit.
        checks: What must hold at the end.
        login, secrets: A file with Playwright's storage state, and values that the agent types as {{name}}.
        http_credentials, proxy, ignore_https_errors: What lets the browser in to a staging site.
        template, values: The kind of goal, and what was put into it.
        split, skill, difficulty: Labels to select and report by.
        needs, sources: The information that has to be found, and the pages that have it.
        revisions, constraints, condition: How the goal changes, what each round wants, and its condition.
        twin_of: The task whose revisions this one says at the start.
        search_page: Where `restart()` goes, in place of the start.
    """

    model_config = ConfigDict(hide_input_in_errors=True)

    id: str = Field(min_length=1)
    goal: str = Field(min_length=1)
    start: tuple[str, ...] = Field(min_length=1)
    checks: tuple[Check, ...] = ()
    max_steps: int = Field(30, ge=1)
    login: str | None = None
    secrets: Mapping[SecretName, Secret] = Field({}, repr=False)
    allow: tuple[str, ...] = ()
    template: str = ""
    values: Mapping[str, str | int] = {}
    split: str = ""
    skill: str = ""
    difficulty: Literal["easy", "medium", "hard"] | None = None
    needs: tuple[str, ...] = ()
    sources: tuple[Visited, ...] = ()
    revisions: tuple[Revision, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    condition: Condition | None = None
    twin_of: str = ""
    search_page: str | None = None
    http_credentials: CredentialsList = ()
    proxy: ProxySettings | None = None
    ignore_https_errors: bool = False

    @property
    def is_on_the_web(self) -> bool:
        """Whether it starts at an address, and not on a site that Foreclick starts."""
        return bool(origin_of(self.start[0]))

    @property
    def answer_form(self) -> str:
        """How to answer, and how to give up. Empty in WebArena-Verified, whose goals all state their own."""
        return "" if any(isinstance(check, Verified) for check in self.checks) else ANSWER_FORM

    @property
    def all_checks(self) -> list[Check]:
        """Its checks, with those of its constraints and milestones."""
        later = [each.checks for each in self.constraints] + [each.when.checks for each in self.revisions]
        return [check for checks in (self.checks, *later) for check in checks]

    @property
    def all_rows(self) -> list[Rows]:
        """The changes to the site's data that its checks ask for or allow."""
        checks = self.all_checks
        allowed = (rows for check in checks if isinstance(check, NoSideEffects) for rows in check.allow)
        return [*(check.rows for check in checks if isinstance(check, Database)), *allowed]

    @property
    def conditional_round(self) -> int | None:
        """The round of its conditional revision, if it has one."""
        rounds = enumerate(self.revisions, 1)
        return next((number for number, each in rounds if each.type == "conditional_override"), None)

    @property
    def revision_type(self) -> RevisionType | None:
        """The type of its hardest revision, if it has any."""
        return max((each.type for each in self.revisions), key=get_args(RevisionType).index, default=None)

    def static_twin(self) -> "Task":
        """Return an additive task with the same words and constraints, all given at the start."""
        twin = {
            "id": f"{self.id}.static",
            "goal": " ".join((self.goal, *(each.text for each in self.revisions))),
            "revisions": (),
            "constraints": tuple(each.model_copy(update={"round": 0}) for each in self.constraints),
            "twin_of": self.id,
        }
        return self.model_copy(update=twin)

    def request(self, round: int) -> str:
        """Return all that has been asked up to this `round`, as it was said. Round 0 is the goal.

        Args:
            round: How many revisions have been said.
        """
        return "\nUpdate: ".join((self.goal, *(each.text for each in self.revisions[:round])))

    @model_validator(mode="before")
    @classmethod
    def _from_short_forms(cls, given: Any) -> Any:
        """Take one text for a list of one, a number for an id, and None for a default."""
        if not isinstance(given, Mapping):
            return given
        fields = {name: value for name, value in given.items() if value is not None}
        for name in ("start", "allow"):
            if isinstance(fields.get(name), str):
                fields[name] = [fields[name]]
        if type(fields.get("id")) is int:
            fields["id"] = str(fields["id"])
        return fields

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        last = len(self.revisions)
        if not self.checks and all(each.until is not None for each in self.constraints):
            raise ValueError("give `checks`, or `constraints` that hold at the end")
        if self.revisions and not self.constraints:
            raise ValueError("give `constraints` that say what the `revisions` ask for")
        for at, each in enumerate(self.constraints):
            if each.round > last or (each.until is not None and not each.round < each.until <= last):
                raise ValueError(
                    f"`constraints.{at}`: rounds go from 0 to {last} here, and `until` comes after `round`"
                )
            if each.until and self.revisions[each.until - 1].type == "additive":
                raise ValueError(
                    f"`constraints.{at}`: round {each.until} is additive, so it ends no constraint"
                )
        if sum(each.type == "conditional_override" for each in self.revisions) > 1:
            raise ValueError("a task has one condition, so give it at most one conditional_override")
        has_branches = any(each.branch for each in self.constraints)
        if not bool(self.conditional_round) == bool(self.condition) == has_branches:
            raise ValueError(
                "a task has a conditional_override, a `condition` and constraints with a `branch`, "
                "or none of the three"
            )
        return self


class Change(Record):
    """One row or file that was added, changed or deleted.

    Attributes:
        table, file: The row's table, or the file's path within the site's state. The other is empty.
        before, after: Its cells, or None where it did not exist. A file has `size`, `digest` and, if it is
            text, `text`: the lines that differ.
    """

    table: str
    before: Row | None
    after: Row | None
    file: str = ""

    @property
    def kind(self) -> ChangeKind:
        """What happened to it: "insert", "update" or "delete"."""
        return "insert" if self.before is None else "delete" if self.after is None else "update"

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that an update changed, or all those of a row that was added or deleted."""
        before, after = self.before, self.after
        if before is None or after is None:
            return tuple(after or before or ())
        return tuple(column for column in {**after, **before} if before.get(column) != after.get(column))


class Event(Record):
    """What the action of `step` meant to an arena site. A commit has all the `changes` up to then."""

    verb: Verb
    page: str = ""
    subject: str = ""
    step: int = 0
    changes: tuple[Change, ...] = ()


class Evidence(Record):
    """How an episode ended. `answer` is None if it gave none. On the arena, `url` is a place."""

    answer: str | None = None
    first_answer: str | None = None  # One that the agent was asked to restate.
    url: str = ""
    tree: str = ""
    changes: tuple[Change, ...] = ()
    readings: Mapping[str, str] = {}  # What checks asked to have read from live pages.
    events: tuple[Event, ...] | None = None  # Only the arena's sites record them.
    writes: tuple[str, ...] = ()  # What it sent to a live site, each as "POST /order".
    doubt: str = ""  # What may have made it fail, and is not its doing. If it fails, it is unscored.
    crash: str = ""  # How the agent's own code crashed or was late. The episode then fails.


class Finding(Record):
    """Whether one constraint was met: its `text`, its `round`, and its `failure`, which is empty if so."""

    text: str
    round: int = 0
    failure: str = ""


class Grade(Record):
    """Whether an episode did its task.

    Attributes:
        failures, findings: A sentence for each check that failed, and a finding for each constraint.
        responses: For each revision that fired, whether one of the next actions advanced it.
        is_unaddressed: Whether the episode fails to show which way its condition went.
    """

    failures: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    responses: tuple[bool, ...] = ()
    is_unaddressed: bool = False

    @property
    def score(self) -> float:
        """The share of its constraints that were met. Without constraints, 1 for a pass and otherwise 0."""
        met = [not each.failure for each in self.findings] or [self.passed]
        return sum(met) / len(met)

    @property
    def passed(self) -> bool:
        """Whether every check held."""
        return not self.failures


def site_of(start: str) -> str:
    """An address's host, a place's site, or the name of the folder of a mirror or a `site.toml`."""
    if found := site_file_in(start):
        return found[0].resolve().parent.name if found[0].stem == "site" else found[0].stem
    if Path(start).is_absolute():
        return Path(start).name
    return urlsplit(start).netloc or start.partition("/")[0]
