"""Finding things out about tickets and source."""

import re
from collections import defaultdict
from collections.abc import Iterator

from foreclick.arena.screen import Lost, Screen, each_in_turn, impossible, stop
from foreclick.arena.templates import Case, Content, Template, in_groups
from foreclick.arena.tracker.tasks import steps
from foreclick.arena.tracker.tasks.steps import TEXTS, open_tickets, person
from foreclick.core.checks import Exact, Impossible, MustInclude, Url

_ESTIMATE = re.compile(r"I estimate (\d+) days")
_WHO_OWNS = ('Who owns the ticket "{summary}"?', 'Find the ticket "{summary}" and tell me who its owner is.')


def _owners(content: Content) -> Iterator[Case]:
    for ticket in open_tickets(content):
        if ticket["owner"] != ticket["reporter"]:
            yield Case({"summary": ticket["summary"]}, [person(content, ticket["owner"])])


def _unknown_tickets(content: Content) -> Iterator[Case]:
    return (Case({"summary": summary}, [Impossible()]) for summary in TEXTS["unknown_tickets"])


def _tell_owner(screen: Screen, summary: str) -> str:
    if steps.finds_no_ticket(screen, summary):
        return impossible("There is no such ticket.")
    return steps.open_ticket(screen, summary) or stop(steps.beside(screen, "Owned by:"))


def _counts(content: Content) -> Iterator[Case]:
    sql = """SELECT plan.name AS milestone, level.name AS priority, count(ticket.id) AS count
        FROM milestone plan JOIN enum level ON level.type = 'priority' AND NOT plan.completed
        LEFT JOIN ticket ON milestone = plan.name AND priority = level.name AND status != 'closed'
        GROUP BY 1, 2"""
    for row in content.shuffled("dev", sql):
        values = {"milestone": row["milestone"], "priority": row["priority"]}
        yield Case(values, [Exact(value=str(row["count"]))])


def _count(screen: Screen, milestone: str, priority: str) -> str:
    if action := steps.query_open_tickets(screen, {"Milestone": milestone, "Priority": priority}):
        return action
    return stop(re.findall(r"\d+", screen.get("heading", re.compile("^Custom Query")).name)[0])


def _lists(content: Content) -> Iterator[Case]:
    tickets, groups = open_tickets(content), defaultdict(list)
    for ticket in tickets:
        groups[ticket["component"], ticket["type"], ticket["milestone"]].append(str(ticket["id"]))
    for (component, kind, milestone), numbers in groups.items():
        if len(numbers) > 1:
            near = [str(ticket["id"]) for ticket in tickets if ticket["component"] == component]
            answer = MustInclude(values=tuple(numbers), wrong=tuple(sorted({*near} - {*numbers})))
            yield Case({"component": component, "kind": kind, "milestone": milestone}, [answer])


def _list(screen: Screen, component: str, kind: str, milestone: str) -> str:
    filters = {"Component": component, "Type": kind, "Milestone": milestone}
    return steps.query_open_tickets(screen, filters) or stop(
        ", ".join(link.name for link in screen.all("link", re.compile(r"^#\d+$")))
    )


def _estimates(content: Content) -> Iterator[Case]:
    sql = """SELECT summary, newvalue FROM ticket JOIN ticket_change ON ticket = id
        WHERE status != 'closed' AND newvalue LIKE 'I estimate %'"""
    for four in in_groups(content.shuffled("dev", sql), 4):
        total = sum(int(_ESTIMATE.findall(row["newvalue"])[0]) for row in four)
        summaries = {place: row["summary"] for place, row in zip("abcd", four, strict=True)}
        yield Case(summaries, [Exact(value=str(total))])


def _add_estimates(screen: Screen, **summaries: str) -> str:
    days = screen.notes.setdefault("days", {})

    def read(summary: str) -> str | None:
        if not (action := steps.open_ticket(screen, summary)):
            # Trac highlights the words that were searched for, which splits a comment's text.
            if not (found := _ESTIMATE.search(screen.text)):
                raise Lost("no estimate")
            days[summary] = int(found[1])
        return action

    return each_in_turn(screen, summaries.values(), read) or stop(sum(days.values()))


def _fixes(content: Content) -> Iterator[Case]:
    sql = "SELECT summary, message FROM ticket JOIN revision ON message LIKE '%Fixes #' || id || '.%'"
    for row in content.shuffled("dev", sql):
        yield Case({"summary": row["summary"]}, [Exact(value=row["message"].splitlines()[0])])


def _tell_subject(screen: Screen, summary: str) -> str:
    if screen.path.startswith("/changeset/") and screen.notes.get("followed the fix"):
        return stop(screen.get("term", "Message:").next("StaticText").name)
    if action := steps.open_ticket(screen, summary):
        return action
    screen.notes["followed the fix"] = True
    return screen.get("StaticText", "Fixed in").next("link").click()


def _files(content: Content) -> Iterator[Case]:
    for row in content.shuffled("dev", "SELECT DISTINCT path FROM node_change WHERE path LIKE 'app/%.kt'"):
        _, folder, file = row["path"].split("/")
        yield Case({"folder": folder, "file": file}, [Url(any_of=(f"dev/log/{row['path']}",))])


def _open_log(screen: Screen, folder: str, file: str) -> str:
    if screen.path == f"/log/app/{folder}/{file}":
        return stop()
    way = {
        "/browser": "app",
        "/browser/app": folder,
        f"/browser/app/{folder}": file,
        f"/browser/app/{folder}/{file}": "Revision Log",
    }
    return screen.get("link", way.get(screen.path, "BROWSE SOURCE")).click()


TEMPLATES = (
    Template(
        name="dev.ticket-owner",
        skill="search",
        difficulty="easy",
        goals=_WHO_OWNS,
        needs=('the owner of the ticket "{summary}"',),
        sources=("ticket {summary}",),
        cases=_owners,
        solve=_tell_owner,
    ),
    Template(
        name="dev.owner-of-unknown-ticket",
        skill="search",
        difficulty="easy",
        goals=_WHO_OWNS,
        needs=('whether there is a ticket "{summary}"',),
        sources=("search {summary}",),
        cases=_unknown_tickets,
        solve=_tell_owner,
    ),
    Template(
        name="dev.count-open-tickets",
        skill="count",
        difficulty="medium",
        goals=(
            "How many tickets of {priority} priority are still open in the milestone {milestone}?",
            "Count the open tickets in the milestone {milestone} whose priority is {priority}.",
        ),
        needs=("the open tickets of {priority} priority in {milestone}",),
        sources=("tickets {milestone}",),
        cases=_counts,
        solve=_count,
    ),
    Template(
        name="dev.list-open-tickets",
        skill="filter",
        difficulty="hard",
        goals=(
            "List the numbers of the open {kind} tickets in the component {component} for {milestone}.",
            "Which tickets of the type {kind} are still open for {component} in the milestone {milestone}? "
            "Give their numbers.",
        ),
        needs=("the open {kind} tickets of {component} in {milestone}",),
        sources=("tickets {component}",),
        cases=_lists,
        solve=_list,
    ),
    Template(
        name="dev.total-estimate",
        skill="compare",
        difficulty="hard",
        goals=(
            'Add up the days of work estimated in the comments of the tickets "{a}", "{b}", "{c}" and "{d}".',
            'I plan to take the tickets "{a}", "{b}", "{c}" and "{d}". '
            "Going by the estimates in their comments, how many days of work is that in total?",
        ),
        needs=tuple(f'the estimate for "{{{place}}}"' for place in "abcd"),
        sources=("ticket {a}", "ticket {b}", "ticket {c}", "ticket {d}"),
        cases=_estimates,
        solve=_add_estimates,
        held_out=True,
    ),
    Template(
        name="dev.fixing-commit",
        skill="inspect",
        difficulty="medium",
        goals=(
            'What is the first line of the message of the commit that fixed the ticket "{summary}"?',
            'A commit fixed the ticket "{summary}". Give me the subject line of that commit.',
        ),
        needs=('the commit that fixed "{summary}"', "its message"),
        sources=("ticket {summary}", "changeset"),
        cases=_fixes,
        solve=_tell_subject,
    ),
    Template(
        name="dev.open-revision-log",
        skill="navigate",
        difficulty="medium",
        goals=(
            "Open the revision log of the source file {file} in the app's {folder} folder.",
            "Show me the log of the commits that touched {file}, which is in the {folder} folder of the app.",
        ),
        needs=("where {file} is in the source",),
        sources=("any {file}",),
        cases=_files,
        solve=_open_log,
    ),
)
