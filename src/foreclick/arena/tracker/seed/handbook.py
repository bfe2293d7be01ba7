"""The pages of the staff wiki, with their earlier versions.

In a page's text, `<<old|new|comment>>` is one edit. The first version has every old wording.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from random import Random
from typing import NamedTuple

from foreclick.arena.catalogue import EPOCH
from foreclick.arena.company import STAFF, Person
from foreclick.arena.tracker.seed.project import (
    BEGINNING,
    CONTENT,
    DEPUTIES,
    LEADS,
    PROJECT,
    RELEASES,
    TEAM,
    sections,
    working_moments,
)
from foreclick.arena.tracker.seed.repository import config_path
from foreclick.arena.tracker.seed.stories import Story

_EDIT = re.compile(r"<<([^|]*)\|([^|]*)\|([^>]*)>>")
_ROLES = ("Developer", "Senior developer", "Test engineer", "Designer", "Support engineer")
_PLACES = ("Nuuksio", "Koli", "Pallas", "Oulanka", "Repovesi", "Lemmenjoki", "Hossa", "Teijo")


class Version(NamedTuple):
    page: str
    text: str
    author: Person
    comment: str
    when: datetime


def versions(stories: Mapping[int, Story]) -> Iterator[Version]:
    chance = Random("wiki")
    for name, text in (sections("handbook.txt") | _people(chance) | _components() | _rota()).items():
        yield from _history(chance, name, text)
    yield from _meetings(chance)
    yield from _release_notes(stories)


def _history(chance: Random, name: str, text: str) -> Iterator[Version]:
    edits = list(_EDIT.finditer(text))
    moments = working_moments(chance, len(edits) + 1, BEGINNING)
    comments = ["First version", *(edit[3] for edit in edits)]
    authors = chance.sample(STAFF, len(comments))
    for done, (author, comment, when) in enumerate(zip(authors, comments, moments, strict=True)):
        wording = text
        for number, edit in enumerate(edits):
            wording = wording.replace(edit[0], edit[2] if number < done else edit[1])
        yield Version(name, wording, author, comment, when)


def _people(chance: Random) -> dict[str, str]:
    extensions = chance.sample(range(210, 490), len(TEAM))
    first_days = [date(2017, 1, 2) + timedelta(weeks=each) for each in chance.sample(range(390), len(TEAM))]
    pages, listed = {}, []
    for person, extension, first_day in zip(TEAM, extensions, first_days, strict=True):
        role, (old_desk, desk) = chance.choice(_ROLES), chance.sample(range(1, 40), 2)
        facts = {
            "Role": role,
            "Email": person.email,
            "Extension": extension,
            "Desk": f"<<{old_desk}|{desk}|Record the move to another desk>>",
            "Joined": first_day,
            "Favourite park": chance.choice(_PLACES),
        }
        pages[_page_of(person)] = (
            f"= {person.name} =\n{_facts(facts)}\n"
            f"See the [query:owner={person.username}&status=!closed open tickets] of {person.first}, "
            "or go back to the StaffDirectory.\n"
        )
        listed.append((_link(person), person.username, role))
    table = _table(("Name", "User name", "Role"), sorted(listed))
    return pages | {"StaffDirectory": f"= Staff directory =\nEach page has a phone extension.\n\n{table}"}


def _components() -> dict[str, str]:
    pages, listed = {}, []
    for name, purpose in PROJECT["components"].items():
        facts = {
            "Lead": _link(LEADS[name]),
            "Deputy": f"<<Nobody yet|{_link(DEPUTIES[name])}|Name a deputy>>",
            "Settings": f"[source:{config_path(name)} {name}Config.kt]",
        }
        pages[f"Components/{name}"] = (
            f"= {name} =\n{purpose} The other parts are in the ComponentGuide.\n\n{_facts(facts)}\n"
            f"=== Open defects ===\n[[TicketQuery(component={name}, type=defect, status=!closed)]]\n"
        )
        listed.append((f"[wiki:Components/{name} {name}]", purpose))
    table = _table(("Component", "What it does"), listed)
    return pages | {
        "ComponentGuide": f"= The parts of Trailhead =\nEach lead does the CodeReview.\n\n{table}"
    }


def _rota() -> dict[str, str]:
    weeks = [
        (EPOCH.date() + timedelta(weeks=week), _link(person), _link(STAFF[week - 5]))
        for week, person in enumerate(STAFF)
    ]
    rule = "The phone changes hands on Monday at <<9:00|10:00|Hand over after the morning meeting>>."
    table = _table(("Week of", "On call", "Backup"), weeks)
    return {"OnCallRota": f"= On call =\n{rule} Read IncidentResponse first.\n\n{table}"}


def _meetings(chance: Random) -> Iterator[Version]:
    meetings = [line.split(" | ") for line in (CONTENT / "meetings.txt").read_text("utf-8").splitlines()]
    index = "= Meeting notes =\nGive each meeting a page, and add it to the end of this list.\n"
    moments = working_moments(chance, len(meetings), BEGINNING)
    for (name, topic, decision), when in zip(meetings, moments, strict=True):
        present = chance.sample(STAFF, 4)
        facts = {"Date": when.date(), "Topic": topic, "Present": ", ".join(map(_link, present))}
        title = re.sub(r"\B[A-Z]", lambda capital: f" {capital[0].lower()}", name)
        text = f"= {title} =\n{_facts(facts)}\n'''Decided:''' {decision}.\n\nSee the other MeetingNotes.\n"
        index += f"\n * {name}"
        yield Version(name, text, present[0], "Write up the meeting", when)
        yield Version("MeetingNotes", index, present[0], f"List {name}", when + timedelta(minutes=2))


def _release_notes(stories: Mapping[int, Story]) -> Iterator[Version]:
    for release in RELEASES:
        changes = "".join(
            f" * {story.fields['component']}: {story.fix.subject} (#{number})\n"
            for number, story in stories.items()
            if story.fix and story.events[0].fields["milestone"] == release.name
        )
        text = f"= Trailhead {release.name} =\n{release.aim} It followed the ReleaseProcess.\n\n{changes}"
        yield Version(f"Releases/{release.version}", text, STAFF[0], "Announce the release", release.due)


def _page_of(person: Person) -> str:
    return person.first + person.last


def _link(person: Person) -> str:
    return f"[wiki:{_page_of(person)} {person.name}]"


def _facts(facts: Mapping[str, object]) -> str:
    return "".join(f"||= {label} =|| {value} ||\n" for label, value in facts.items())


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"||= {' =||= '.join(headings)} =||", *(f"|| {' || '.join(map(str, row))} ||" for row in rows)]
    return "\n".join(lines) + "\n"
