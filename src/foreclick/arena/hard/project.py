"""Planning work in the tracker, by estimates that only each ticket's own page shows."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

from foreclick.arena.hard.knapsack import Knapsack, Packable
from foreclick.arena.hard.optimum import Order, evenest_shares, far_from_greedy
from foreclick.arena.hard.visits import (
    address,
    once,
    open_page,
    table_rows,
    take,
    visit,
    visiting,
    with_query,
)
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import Case, Content, Template, allowing, updated
from foreclick.arena.tracker.tasks import steps
from foreclick.arena.tracker.tasks.tickets import MILESTONES, history
from foreclick.core.checks import Contains

_ESTIMATE = re.compile(r"I estimate (\d+) days")
_DEMAND = re.compile(r"(\d+) (?:more messages about this|people asked for this)")
_POINTS_A_DAY = {"blocker": 9, "critical": 8, "major": 7, "minor": 6, "trivial": 5}
_SPRINT_KEYWORDS = ("sprint", "shortlist", "summer", "planned")
_REVIEWERS = ("Lead", "Deputy")
_TAKERS = ("first", "second", "third")


class _Ticket(NamedTuple):
    number: int
    component: str
    milestone: str
    priority: str
    owner: str
    reporter: str
    keywords: tuple[str, ...]
    days: int
    demand: int


def _ticket(number: int, field: Callable[[str], str], comments: str) -> _Ticket:
    return _Ticket(
        number,
        component=field("component"),
        milestone=field("milestone"),
        priority=field("priority"),
        owner=field("owner"),
        reporter=field("reporter"),
        keywords=tuple((field("keywords") or "").split()),
        days=int(_ESTIMATE.findall(comments)[0]),
        demand=sum(map(int, _DEMAND.findall(comments))),
    )


def _seeded_tickets(content: Content) -> list[_Ticket]:
    sql = """SELECT ticket.*, group_concat(newvalue, ' ') AS comments FROM ticket JOIN ticket_change
        ON ticket = id AND field = 'comment' WHERE status != 'closed' GROUP BY id ORDER BY id"""
    names = steps.names(content)
    tickets = (_ticket(row["id"], row.__getitem__, row["comments"]) for row in content.rows("dev", sql))
    return [each._replace(owner=names[each.owner], reporter=names[each.reporter]) for each in tickets]


def _shown_ticket(screen: Screen) -> _Ticket:
    def field(name: str) -> str:
        label = {"owner": "Owned by", "reporter": "Reported by"}.get(name, name.title())
        return steps.beside(screen, f"{label}:")

    return _ticket(int(screen.path.rpartition("/")[2]), field, screen.text)


def _read_tickets(screen: Screen, wanted: Callable[[str], bool], **filters: object) -> list[_Ticket]:
    """Read the open tickets that pass the filters, and whose owner is wanted."""
    query = with_query(screen, "/query", status="!closed", max=100, col=("id", "owner"), **filters)
    rows = visit(screen, query, lambda page: table_rows(page, "Owner"))
    numbers = (row["Ticket"].lstrip("#") for row in rows if wanted(row["Owner"]))
    return [visit(screen, address(screen, f"/ticket/{number}"), _shown_ticket) for number in numbers]


def _modify(screen: Screen, numbers: Sequence[int], fill: Callable[[], str | None]) -> None:
    """Change these tickets in one batch."""
    sent = screen.notes.setdefault("sent", set())
    if not numbers or tuple(numbers) in sent:
        return
    open_page(screen, with_query(screen, "/query", id=",".join(map(str, numbers))))
    take(screen.get("checkbox", "Toggle group").set(True))
    if not screen.find("button", "Change tickets"):
        take(screen.get("link", "Batch Modify").click())
    take(fill())
    sent.add(tuple(numbers))
    take(screen.get("button", "Change tickets").click())


def _sprint(tickets: Sequence[_Ticket], days: int, per_owner: int, per_component: int) -> Knapsack:
    options, limits = [], {"days": days}
    for each in tickets:
        points = each.days * _POINTS_A_DAY[each.priority] + each.demand
        # Most owners have too few tickets to reach their limit, and each limit slows the search.
        owners = [each.owner] * (sum(one.days for one in tickets if one.owner == each.owner) > per_owner)
        uses = dict.fromkeys(("days", each.component, *owners), each.days)
        options.append(Packable(str(each.number), str(each.number), points, uses))
        limits |= {each.owner: per_owner, each.component: per_component}
    return Knapsack(options, limits)


def _sprints(content: Content) -> Iterator[Case]:
    everything, chance = _seeded_tickets(content), content.chance
    for three in content.mixed(combinations(sorted({ticket.component for ticket in everything}), 3)):
        milestone, keyword = chance.choice(MILESTONES), chance.choice(_SPRINT_KEYWORDS)
        tickets = [each for each in everything if each.component in three and each.milestone != milestone]
        limits = {
            "days": chance.randint(42, 48),
            "per_owner": chance.randint(13, 16),
            "per_component": chance.randint(18, 21),
        }
        if 20 <= len(tickets) <= 22 and (best := far_from_greedy(_sprint(tickets, **limits))):
            chosen = [each for each in tickets if str(each.number) in best]
            marked = [
                updated("ticket", ("keywords",), id=ticket.number, keywords=Contains(contains=word))
                for ticket in chosen
                for word in (keyword, *ticket.keywords)
            ]
            logged = allowing(*(row for each in chosen for row in history(each.number, "keywords")))
            values = {"components": ", ".join(three), "milestone": milestone, "keyword": keyword}
            yield Case({**values, **limits}, [*marked, logged])


@visiting
def _plan_sprint(screen: Screen, components: str, milestone: str, keyword: str, **limits: int) -> str:
    def add_keyword() -> str | None:
        form = screen.get("group", "Batch Modify")
        label = form.find("rowheader", re.compile("Keywords"))
        return label.next("textbox").set(keyword) if label else form.get("combobox").set("Keywords")

    tickets = _read_tickets(screen, bool, component=components.split(", "), milestone=f"!{milestone}")
    best = once(screen, "best", _sprint(tickets, **limits).best).names
    numbers = [each.number for each in tickets if str(each.number) in best and keyword not in each.keywords]
    _modify(screen, numbers, add_keyword)
    return stop()


def _shares(
    tickets: Sequence[_Ticket], takers: Sequence[str], experts: Mapping[str, Sequence[str]], extra: int
) -> list[Order]:
    """Return the best ways to share the tickets that no taker owns. A way has the taker of each."""

    def days(ticket: _Ticket, person: str) -> int:
        return ticket.days + extra * (person not in (ticket.reporter, *experts[ticket.component]))

    loads = [sum(days(each, person) for each in tickets if each.owner == person) for person in takers]
    costs = [[days(each, person) for person in takers] for each in tickets if each.owner not in takers]
    return evenest_shares(loads, costs)


def _seeded_experts(content: Content) -> dict[str, list[str]]:
    return {
        name.removeprefix("Components/"): re.findall(r"(?:Lead|Deputy) =\|\| \[\S+ (.+?)\]", page["text"])
        for name, page in steps.pages(content).items()
        if name.startswith("Components/")
    }


def _handovers(content: Content) -> Iterator[Case]:
    everything, experts, chance = _seeded_tickets(content), _seeded_experts(content), content.chance
    usernames = {name: username for username, name in steps.names(content).items()}
    while True:
        milestone, people = chance.choice(MILESTONES), chance.sample([*usernames], 7)
        takers, away, extra = people[:3], people[3:], chance.randint(3, 5)
        tickets = [each for each in everything if each.milestone == milestone and each.owner in people]
        moved = [each for each in tickets if each.owner in away]
        pages = len(tickets) + len({each.component for each in tickets})
        if not 10 <= len(moved) <= 11 or pages > 23 or len({each.owner for each in tickets}) < len(people):
            continue
        best, *equals = _shares(tickets, takers, experts, extra)
        if equals or best in _shares(tickets, takers, defaultdict(list), extra):
            continue
        reassigned = [
            updated(
                "ticket",
                ("owner", "status"),
                id=each.number,
                owner=usernames[takers[taker]],
                status="assigned",
            )
            for each, taker in zip(moved, best, strict=True)
        ]
        logged = allowing(*(row for each in moved for row in history(each.number, "owner", "status")))
        values = {"away": ", ".join(away), "milestone": milestone, **dict(zip(_TAKERS, takers, strict=True))}
        yield Case({**values, "extra": extra}, [*reassigned, logged])


@visiting
def _share_out(screen: Screen, away: str, milestone: str, extra: int, **named: str) -> str:
    def reviewers(component: str) -> list[str]:
        url = address(screen, f"/wiki/Components/{component}")
        return visit(screen, url, lambda page: [steps.beside(page, label) for label in _REVIEWERS])

    takers = [named[place] for place in _TAKERS]
    tickets = _read_tickets(screen, {*takers, *away.split(", ")}.__contains__, milestone=milestone)
    experts = {each.component: reviewers(each.component) for each in tickets}
    if moved := [each.number for each in tickets if each.owner not in takers]:
        best = once(screen, "best", lambda: _shares(tickets, takers, experts, extra)[0])
        for person in takers:
            numbers = [number for number, taker in zip(moved, best, strict=True) if takers[taker] == person]
            _modify(screen, numbers, partial(steps.choose_action, screen, "reassign", person))
    return stop()


_SPRINT_RULES = (
    "A ticket takes the days that are estimated in its comments. The chosen tickets may take at most {days} "
    "days in all, at most {per_owner} days for any one present owner, and at most {per_component} days in "
    "any one component. Each of a ticket's days is worth 9 points if its priority is blocker, 8 if critical, "
    "7 if major, 6 if minor and 5 if trivial. If a comment says how many more messages support has had about "
    "it, or how many people asked for it, the ticket gains that many points too."
)
_LOAD_RULES = (
    "A person's load is the days that they need for all the open tickets in {milestone} that they then own. "
    "They need the days estimated in a ticket's comments if they reported it, or if the wiki names them as "
    "the lead or the deputy of its component. Otherwise they need {extra} days more for that ticket, even if "
    "it is theirs already."
)

TEMPLATES = (
    Template(
        name="dev.plan-sprint",
        skill="edit",
        difficulty="hard",
        goals=(
            "Plan a sprint from the open tickets of three components ({components}), leaving out those in "
            f"the milestone {{milestone}}. {_SPRINT_RULES} Find the choice with the most points, and add the "
            'keyword "{keyword}" to each of its tickets. Keep their other keywords, and leave no comment.',
            'Add the keyword "{keyword}" to the set of tickets that is worth the most points, keeping their '
            "other keywords and leaving no comment. Choose among the open tickets of three components "
            f"({{components}}) that are not in the milestone {{milestone}}. {_SPRINT_RULES}",
        ),
        needs=("the open tickets of {components}", "the estimate and the demand in the comments of each"),
        sources=("tickets", "ticket"),
        cases=_sprints,
        solve=_plan_sprint,
        count=10,
        max_steps=100,
    ),
    Template(
        name="dev.share-out-tickets",
        skill="edit",
        difficulty="hard",
        goals=(
            "Four people will be away: {away}. Reassign each open ticket that they own in the milestone "
            "{milestone} to {first}, {second} or {third}, so that the greatest load among these three is as "
            f"low as it can be. {_LOAD_RULES} Move no other ticket, and leave no comment.",
            "{first}, {second} and {third} take over the open tickets in the milestone {milestone} from four "
            f"colleagues: {{away}}. {_LOAD_RULES} Reassign just those tickets, with no comment, in the way "
            "that leaves the busiest of the three with the lowest load.",
        ),
        needs=("the estimates of the tickets in {milestone}", "the lead and the deputy of each component"),
        sources=("ticket", "wiki-page"),
        cases=_handovers,
        solve=_share_out,
        count=10,
        max_steps=100,
    ),
)
