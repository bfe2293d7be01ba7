"""Choosing and grouping colleagues, by the wiki's meeting notes, its rota and their tickets."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import cycle, permutations, product
from typing import NamedTuple

import numpy as np

from foreclick.arena.hard.groups import group_scores, hidden_total, lowest_total
from foreclick.arena.hard.subsets import subset_sums
from foreclick.arena.hard.visits import address, table_rows, visit, visiting, with_query
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import Case, Content, Template
from foreclick.arena.tracker.tasks import steps
from foreclick.arena.tracker.tasks.tickets import MILESTONES
from foreclick.arena.tracker.tasks.wiki import meeting_notes
from foreclick.core.checks import Exact

_NAME = r"\[wiki:\w+ (.+?)\]"
_GROUP_SIZE, _GROUPED = 4, 16
_PANEL_SIZE, _PANELLISTS = 5, 15
_FORBIDDEN = 10**4  # More than any split can score.


class _Meeting(NamedTuple):
    day: str
    present: tuple[str, ...]


class Duty(NamedTuple):
    monday: str
    on_call: str
    backup: str


def seeded_rota(content: Content) -> list[Duty]:
    source = steps.pages(content)["OnCallRota"]["text"]
    return [Duty(*row) for row in re.findall(rf"([\d-]{{10}}) \|\| {_NAME} \|\| {_NAME}", source)]


def read_rota(screen: Screen) -> list[Duty]:
    rows = visit(screen, address(screen, "/wiki/OnCallRota"), lambda page: table_rows(page, "Week of"))
    return [Duty(row["Week of"], row["On call"], row["Backup"]) for row in rows]


def _seeded_meetings(content: Content) -> list[_Meeting]:
    pages = steps.pages(content)
    sources = (pages[name]["text"] for name in meeting_notes(content))
    return sorted(
        _Meeting(re.findall(r"[\d-]{10}", each)[0], (*re.findall(_NAME, each),)) for each in sources
    )


def _read_meetings(screen: Screen) -> list[_Meeting]:
    def listed(page: Screen) -> list[str]:
        links = page.get("heading", "Meeting notes").next("list").all("link")
        return [address(page, link) for link in links]

    def meeting(page: Screen) -> _Meeting:
        return _Meeting(steps.beside(page, "Date"), (*steps.beside(page, "Present").split(", "),))

    return [
        visit(screen, url, meeting) for url in visit(screen, address(screen, "/wiki/MeetingNotes"), listed)
    ]


def _times_met(meetings: Sequence[_Meeting]) -> Counter[tuple[str, ...]]:
    return Counter(pair for meeting in meetings for pair in permutations(meeting.present, 2))


def _points(total: int) -> Exact:
    return Exact(value=str(total), also=(f"{total} points",))


def _panellists(meetings: Sequence[_Meeting], busy: str) -> list[str]:
    return sorted({person for meeting in meetings for person in meeting.present} - {busy})


def _panel_scores(
    meetings: Sequence[_Meeting],
    tickets: Sequence[tuple[str, str]],
    busy: str,
    most: int,
    per_meeting: int,
    per_ticket: int,
) -> np.ndarray:
    """A ticket is its owner and its reporter."""
    people, met, links = _panellists(meetings, busy), _times_met(meetings), Counter(tickets)
    pairs = [
        [per_meeting * met[a, b] + per_ticket * (links[a, b] + links[b, a]) for b in people] for a in people
    ]
    owned = subset_sums(sum(owner == person for owner, _ in tickets) for person in people)
    return np.asarray(group_scores(pairs) + _FORBIDDEN * np.maximum(owned - most, 0))


def _panels(content: Content) -> Iterator[Case]:
    meetings, rota, names = _seeded_meetings(content), seeded_rota(content), steps.names(content)
    open_tickets, chance, used = steps.open_tickets(content), content.chance, set()
    for duty, milestone in cycle(content.mixed(product(rota, MILESTONES))):
        people = _panellists(meetings, duty.on_call)
        if (duty.on_call, milestone) in used:
            continue
        tickets = [
            (names[each["owner"]], names[each["reporter"]])
            for each in open_tickets
            if each["milestone"] != milestone
        ]
        most = sum(owner in people for owner, _ in tickets) * _PANEL_SIZE // _PANELLISTS + 2
        per_meeting, per_ticket = chance.sample(range(6, 18), 2)
        rules = {"most": most, "per_meeting": per_meeting, "per_ticket": per_ticket}
        best = hidden_total(_panel_scores(meetings, tickets, duty.on_call, **rules), _PANEL_SIZE, chance)
        if best and best < _FORBIDDEN:
            used.add((duty.on_call, milestone))
            day = date.fromisoformat(duty.monday) + timedelta(days=chance.randint(1, 4))
            yield Case({"day": str(day), "milestone": milestone, **rules}, [_points(best)])


@visiting
def _pick_panels(screen: Screen, day: str, milestone: str, **rules: int) -> str:
    meetings = _read_meetings(screen)
    duty = max(each for each in read_rota(screen) if each.monday < day)
    tickets, columns = [], ("id", "owner", "reporter")
    for other in (each for each in MILESTONES if each != milestone):
        query = with_query(screen, "/query", status="!closed", milestone=other, max=100, col=columns)
        rows = visit(screen, query, lambda page: table_rows(page, "Owner"))
        tickets += [(row["Owner"], row["Reporter"]) for row in rows]
    return stop(lowest_total(_panel_scores(meetings, tickets, duty.on_call, **rules), _PANEL_SIZE)[0])


def _lunch_scores(desks: Mapping[str, int], meetings: Sequence[_Meeting], penalty: int) -> np.ndarray:
    """People are in the order of their desks, which is the first split that anyone would try."""
    people, met = sorted(desks, key=desks.__getitem__), _times_met(meetings)
    return group_scores([[abs(desks[a] - desks[b]) + penalty * met[a, b] for b in people] for a in people])


def _groupings(content: Content) -> Iterator[Case]:
    meetings, chance, used = _seeded_meetings(content), content.chance, set()
    desks = {
        found[1]: int(found[2])
        for page in steps.pages(content).values()
        if (found := re.search(r"^= (.+?) =.*Desk =\|\| (\d+)", page["text"], re.DOTALL))
    }
    for absent, penalty in content.mixed(product(sorted(desks), range(12, 60))):
        people = chance.sample(sorted({*desks} - {absent}), _GROUPED)
        if absent in used:
            continue
        scores = _lunch_scores({each: desks[each] for each in people}, meetings, penalty)
        if best := hidden_total(scores, _GROUP_SIZE, chance):
            used.add(absent)
            yield Case({"people": ", ".join(people), "penalty": penalty}, [_points(best)])


@visiting
def _score_groups(screen: Screen, people: str, penalty: int) -> str:
    def listed(page: Screen) -> dict[str, str]:
        links = page.get("columnheader", "User name").holder("table").all("link")
        return {link.name: address(page, link) for link in links}

    def desk(page: Screen) -> int:
        return int(steps.beside(page, "Desk"))

    urls = visit(screen, address(screen, "/wiki/StaffDirectory"), listed)
    desks = {person: visit(screen, urls[person], desk) for person in people.split(", ")}
    return stop(lowest_total(_lunch_scores(desks, _read_meetings(screen), penalty), _GROUP_SIZE)[0])


_PANEL_RULES = (
    "The panels take everyone who was present at any meeting in the wiki's MeetingNotes, except whoever the "
    "rota has on call on {day} (the backup does take part). Count only open tickets outside the milestone "
    "{milestone}. A panel's members may together own at most {most} of them. Each pair of people on the same "
    "panel scores {per_meeting} points for every meeting at which both were present, and {per_ticket} points "
    "for every such ticket that one of the two reported and the other owns."
)
_GROUP_RULES = (
    "Each of the six pairs of people in a group scores the difference between their desk numbers, as their "
    "wiki pages give them now, plus {penalty} points for every meeting in MeetingNotes at which both were "
    "present."
)

TEMPLATES = (
    Template(
        name="across.pick-review-panel",
        sites=("wiki", "dev"),
        skill="compare",
        difficulty="hard",
        goals=(
            "I need three review panels of five, whose members have worked together as little as possible. "
            f"{_PANEL_RULES} What is the lowest total score that the three panels can have?",
            f"Split fifteen colleagues into three independent review panels of five. {_PANEL_RULES} How low "
            "can the sum of all the points be?",
        ),
        needs=(
            "who was at each meeting",
            "who is on call on {day}",
            "the owner and reporter of each open ticket",
        ),
        sources=("wiki-page OnCallRota", "tickets"),
        cases=_panels,
        solve=_pick_panels,
        count=10,
        max_steps=100,
    ),
    Template(
        name="wiki.form-groups",
        skill="compare",
        difficulty="hard",
        goals=(
            f"Split these sixteen people into four groups of four: {{people}}. {_GROUP_RULES} What is the "
            "lowest total that all the groups' scores can have?",
            f"We want four lunch groups of four, of people who sit close but seldom met. {_GROUP_RULES} The "
            "people are {people}. How low can the sum of all the scores be?",
        ),
        needs=("the desk of each person", "who was at each meeting"),
        sources=("wiki-page MeetingNotes",),
        cases=_groupings,
        solve=_score_groups,
        count=10,
        max_steps=100,
    ),
)
