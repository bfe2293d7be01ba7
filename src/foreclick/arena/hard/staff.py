"""Choosing and grouping colleagues, by the wiki's meeting notes, its rota and its earlier versions."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

from foreclick.arena.hard.knapsack import Knapsack, Packable
from foreclick.arena.hard.optimum import far_from_greedy
from foreclick.arena.hard.visits import address, table_rows, visit, visiting, with_query
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import Case, Content, Template
from foreclick.arena.tracker.tasks import steps
from foreclick.arena.tracker.tasks.tickets import MILESTONES
from foreclick.arena.tracker.tasks.wiki import meeting_notes
from foreclick.core.checks import Exact, MustInclude

_NAME = r"\[wiki:\w+ (.+?)\]"
_GROUP_SIZE, _GROUPED = 3, 12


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


def _sparing(meetings: Sequence[_Meeting], tickets: Counter[str], busy: str, since: str) -> Knapsack:
    """The best panel is what is left when the people with the most tickets are spared."""
    free = sorted({person for meeting in meetings for person in meeting.present} - {busy})
    options = [
        Packable(
            person, person, tickets[person], {each.day: 1 for each in meetings if person in each.present}
        )
        for person in free
    ]
    spare = {each.day: len({*each.present} - {busy}) - (2 if each.day >= since else 1) for each in meetings}
    return Knapsack(options, spare)


def _panels(content: Content) -> Iterator[Case]:
    meetings, rota, names = _seeded_meetings(content), seeded_rota(content), steps.names(content)
    open_tickets, chance, used = steps.open_tickets(content), content.chance, set()
    days = [meeting.day for meeting in meetings[4:-2]]
    for duty, milestone, since in content.mixed(product(rota, MILESTONES, days)):
        tickets = Counter(names[each["owner"]] for each in open_tickets if each["milestone"] != milestone)
        sparing = _sparing(meetings, tickets, duty.on_call, since)
        spared = far_from_greedy(sparing)
        if (
            spared
            and (panel := tuple(each.name for each in sparing.options if each.name not in spared)) not in used
        ):
            used.add(panel)
            day = date.fromisoformat(duty.monday) + timedelta(days=chance.randint(1, 4))
            wrong = tuple(name for name in names.values() if name not in panel)
            values = {"day": str(day), "since": since, "milestone": milestone}
            yield Case(values, [MustInclude(values=panel, wrong=wrong)])


@visiting
def _pick_panel(screen: Screen, day: str, since: str, milestone: str) -> str:
    meetings = _read_meetings(screen)
    duty = max(each for each in read_rota(screen) if each.monday < day)
    tickets = Counter[str]()
    for other in (each for each in MILESTONES if each != milestone):
        query = with_query(screen, "/query", status="!closed", milestone=other, max=100, col=("id", "owner"))
        tickets.update(row["Owner"] for row in visit(screen, query, lambda page: table_rows(page, "Owner")))
    sparing = _sparing(meetings, tickets, duty.on_call, since)
    spared = sparing.best().names
    return stop(", ".join(each.name for each in sparing.options if each.name not in spared))


def _group_scores(desks: Mapping[str, int], meetings: Sequence[_Meeting], penalty: int) -> dict[int, int]:
    """Return the score of each possible group, which has a bit for each of its people."""
    met = Counter(pair for meeting in meetings for pair in combinations(sorted(meeting.present), 2))
    people, scores = sorted(desks), {}
    for numbers in combinations(range(len(people)), _GROUP_SIZE):
        group = [people[number] for number in numbers]
        spread = max(desks[each] for each in group) - min(desks[each] for each in group)
        repeats = sum(met[pair] for pair in combinations(group, 2))
        scores[sum(1 << number for number in numbers)] = spread + penalty * repeats
    return scores


def _lowest_totals(scores: Mapping[int, int]) -> list[int]:
    """Return the totals of the two best ways to put everyone in a group."""

    @cache
    def lowest(left: int) -> list[int]:
        first, *others = (1 << number for number in range(_GROUPED) if left >> number & 1)
        groups = [first + sum(mates) for mates in combinations(others, _GROUP_SIZE - 1)]
        if groups == [left]:
            return [scores[left]]
        return sorted(scores[group] + rest for group in groups for rest in lowest(left - group))[:2]

    return lowest((1 << _GROUPED) - 1)


def _greedy_total(scores: Mapping[int, int]) -> int:
    taken = total = 0
    for group in sorted(scores, key=scores.__getitem__):
        if not group & taken:
            taken, total = taken | group, total + scores[group]
    return total


def _groupings(content: Content) -> Iterator[Case]:
    meetings, chance = _seeded_meetings(content), content.chance
    moves = [
        (datetime.fromtimestamp(row["time"] // 10**6, UTC).date(), found[1], int(found[2]))
        for row in content.rows("wiki", "SELECT time, text FROM wiki ORDER BY time")
        if (found := re.search(r"^= (.+?) =.*Desk =\|\| (\d+)", row["text"], re.DOTALL))
    ]
    today = {person: desk for _, person, desk in moves}
    while True:
        day, penalty = date(2025, 1, 1) + timedelta(days=chance.randrange(120)), chance.randint(6, 12)
        then = {person: desk for when, person, desk in moves if when < day}
        if len(then) < _GROUPED or any(when == day for when, _, _ in moves):
            continue
        people = chance.sample(sorted(then), _GROUPED)
        if sum(then[each] != today[each] for each in people) < 3:
            continue
        scores = _group_scores({each: then[each] for each in people}, meetings, penalty)
        best, second = _lowest_totals(scores)
        if not best < second < _greedy_total(scores):
            continue
        if (
            best
            != _lowest_totals(_group_scores({each: today[each] for each in people}, meetings, penalty))[0]
        ):
            values = {"people": ", ".join(people), "day": str(day)}
            yield Case({**values, "penalty": penalty}, [Exact(value=str(best), also=(f"{best} points",))])


@visiting
def _score_groups(screen: Screen, people: str, day: str, penalty: int) -> str:
    def listed(page: Screen) -> dict[str, str]:
        links = page.get("columnheader", "User name").holder("table").all("link")
        return {link.name: address(page, link) for link in links}

    def desk(page: Screen) -> int:
        return int(steps.beside(page, "Desk"))

    def latest(page: Screen) -> tuple[int, str]:
        return desk(page), page.get("link", "Last modified").next("link").name.removeprefix("at ")

    def desk_then(url: str) -> int:
        now, modified = visit(screen, url, latest)
        return now if modified < day else visit(screen, f"{url}?version=1", desk)  # Nobody has moved twice.

    urls = visit(screen, address(screen, "/wiki/StaffDirectory"), listed)
    desks = {person: desk_then(urls[person]) for person in people.split(", ")}
    return stop(_lowest_totals(_group_scores(desks, _read_meetings(screen), penalty))[0])


_PANEL_RULES = (
    "For each meeting in the wiki's MeetingNotes, the panel needs someone who was present. For each one held "
    "on or after {since}, it needs two such people. Whoever the rota has on call on {day} cannot take part, "
    "though the backup can."
)
_GROUP_RULES = (
    "A group's score is its highest desk number minus its lowest, going by what each person's wiki page said "
    "on {day}. For each of its three pairs of people, it also gets {penalty} points for every meeting in "
    "MeetingNotes, of any date, at which both were present."
)

TEMPLATES = (
    Template(
        name="across.pick-review-panel",
        sites=("wiki", "dev"),
        skill="compare",
        difficulty="hard",
        goals=(
            f"I need a review panel, of any size, that will sit on {{day}}. {_PANEL_RULES} Of all such "
            "panels, which owns the fewest open tickets in total, not counting those in the milestone "
            "{milestone}? Give its members' full names.",
            "Give the full names of the review panel whose members together own the fewest open tickets "
            f"outside the milestone {{milestone}}. It may have any size. {_PANEL_RULES}",
        ),
        needs=(
            "who was at each meeting",
            "who is on call on {day}",
            "how many open tickets each person owns",
        ),
        sources=("wiki-page OnCallRota", "tickets"),
        cases=_panels,
        solve=_pick_panel,
        count=10,
        max_steps=100,
    ),
    Template(
        name="wiki.form-groups",
        skill="compare",
        difficulty="hard",
        goals=(
            f"Split these twelve people into four groups of three: {{people}}. {_GROUP_RULES} What is the "
            "lowest total that the four scores can have?",
            f"We want four lunch groups of three, of people who sat close but seldom met. {_GROUP_RULES} The "
            "people are {people}. How low can the sum of the four scores be?",
        ),
        needs=("the desk of each person on {day}", "who was at each meeting"),
        sources=("wiki-page MeetingNotes",),
        cases=_groupings,
        solve=_score_groups,
        count=10,
        max_steps=100,
    ),
)
