"""The life of each ticket, from its report to where it stands today."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from random import Random
from typing import NamedTuple

from foreclick.arena.catalogue import EPOCH
from foreclick.arena.company import CUSTOMERS, Person
from foreclick.arena.tracker.seed.project import (
    BEGINNING,
    DEPUTIES,
    FIRST_VERSION,
    LEADS,
    MILESTONES,
    PROJECT,
    RELEASES,
    TEAM,
    sections,
    working_moments,
)

_PRIORITIES = {"blocker": 1, "critical": 3, "major": 8, "minor": 6, "trivial": 2}
_PARKS = ("Nuuksio", "Repovesi", "Teijo", "Sipoonkorpi")
_REFUSALS = {"defect": "worksforme", "enhancement": "wontfix", "task": "fixed"}
_LONGEST_STORY = 6


class Fix(NamedTuple):
    """A commit that gives a constant another value."""

    subject: str
    constant: str
    old: str
    new: str


class Event(NamedTuple):
    when: datetime
    author: Person
    comment: str
    fields: dict[str, str]


@dataclass
class Story:
    """With a `fix`, the last event is its commit."""

    opened: datetime
    fields: dict[str, str]
    fix: Fix | None
    events: list[Event] = field(default_factory=list)


def stories() -> dict[int, Story]:
    """By ticket number."""
    chance = Random("tickets")
    told = [
        _story(chance, component, *line.split(" | "))
        for component, lines in sections("tickets.txt").items()
        for line in lines.splitlines()
    ]
    return dict(enumerate(sorted(told, key=lambda story: story.opened), start=1))


def _story(chance: Random, component: str, kind: str, summary: str, details: str, *commit: str) -> Story:
    [opened] = working_moments(chance, 1, BEGINNING, (EPOCH - BEGINNING).days - 12)
    fix = Fix(commit[0], *commit[1].split()) if commit else None
    moments = working_moments(chance, _LONGEST_STORY, opened, within_days=40)
    fields = {
        "type": kind,
        "summary": summary,
        "description": details + _circumstances(chance, kind),
        "component": component,
        "status": "new",
        "reporter": chance.choice(TEAM).username,
        "owner": LEADS[component].username,
        "priority": chance.choices([*_PRIORITIES], [*_PRIORITIES.values()])[0],
        "version": next((each.version for each in reversed(RELEASES) if each.due < opened), FIRST_VERSION),
        "keywords": " ".join(sorted(chance.sample(PROJECT["keywords"], chance.choice((0, 0, 1, 1, 2))))),
    }
    story = Story(opened, fields, fix)
    story.events = [Event(when, *step) for when, step in zip(moments, _steps(chance, story), strict=False)]
    _schedule(chance, story)
    return story


def _circumstances(chance: Random, kind: str) -> str:
    """With the line ends that a browser sends, or saving the form would count as editing the text."""
    customer, device = chance.choice(CUSTOMERS).name, chance.choice(PROJECT["devices"])
    return {
        "defect": f"\r\n\r\nReported to support by {customer}, who has a {device}.",
        "enhancement": f"\r\n\r\nSuggested by {customer} of the beta group.",
    }.get(kind, "")


def _steps(chance: Random, story: Story) -> Iterator[tuple[Person, str, dict[str, str]]]:
    kind, component = story.fields["type"], story.fields["component"]
    owner = lead = LEADS[component]
    yield lead, f"I estimate {chance.randint(2, 13)} days of work, with testing.", {}
    for remark in chance.sample(PROJECT["remarks"][kind], chance.randint(0, 2)):
        author, colleague = chance.sample(TEAM, 2)
        blanks = {"device": chance.choice(PROJECT["devices"]), "park": chance.choice(_PARKS)}
        yield author, remark.format(colleague=colleague.name, few=chance.randint(3, 19), **blanks), {}
    if chance.random() < 0.6:
        owner = chance.choice([DEPUTIES[component], chance.choice([each for each in TEAM if each != lead])])
        yield lead, f"{owner.first}, could you take this?", {"owner": owner.username, "status": "assigned"}
    if story.fix or chance.random() < 0.25:
        yield owner, "", {"status": "accepted"}
    if story.fix:
        yield owner, "", {"status": "closed", "resolution": "fixed"}
    elif chance.random() < 0.15:
        yield owner, PROJECT["closings"][_REFUSALS[kind]], {"status": "closed", "resolution": _REFUSALS[kind]}


def _schedule(chance: Random, story: Story) -> None:
    """The estimate comes with a milestone. A closed ticket is in the release that followed."""
    last = story.events[-1]
    if last.fields.get("status") == "closed":
        milestone = next(each for each in MILESTONES if each.due > last.when)
    else:
        milestone = chance.choice(MILESTONES[len(RELEASES) :])
    story.events[0].fields["milestone"] = milestone.name
