"""Filing, changing and planning tickets."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from foreclick.arena.screen import Name, Screen, each_in_turn, stop
from foreclick.arena.templates import Case, Content, Template, allowing, inserted, updated
from foreclick.arena.tracker.tasks import steps
from foreclick.arena.tracker.tasks.steps import TEXTS, names, open_tickets
from foreclick.core.checks import Database

PRIORITIES = ("blocker", "critical", "minor", "trivial")  # Not the one that a form starts with.
MILESTONES = ("2.3 Juniper", "2.4 Larch", "3.0 Rowan")


def _changed(number: int, **fields: str) -> Database:
    return updated("ticket", tuple(fields), id=number, **fields)


def _commented(number: int, comment: str) -> Database:
    return inserted("ticket_change", ticket=number, field="comment", newvalue=comment)


def history(number: int, *fields: str) -> list[Database]:
    """Trac logs each change of a field, and a comment with every save, even an empty one."""
    changes = (inserted("ticket_change", ticket=number, field=field) for field in fields)
    return [_commented(number, ""), *changes]


def _reports(content: Content) -> Iterator[Case]:
    for component, kind, summary, description, keyword in TEXTS["reports"]:
        fields = {
            "summary": summary,
            "description": description,
            "type": kind,
            "priority": content.chance.choice(PRIORITIES),
            "milestone": content.chance.choice(MILESTONES),
            "component": component,
            "keywords": keyword,
        }
        yield Case(fields, [inserted("ticket", **fields, status="new", cc=None, version=None)])


def file_ticket(screen: Screen, **fields: str) -> str:
    if steps.finds_no_ticket(screen, fields["summary"]):
        screen.notes["is new"] = True
        return screen.get("link", "NEW TICKET").click()
    if screen.path != "/newticket" or not screen.notes.get("is new"):
        return steps.open_ticket(screen, fields["summary"]) or stop()
    form: dict[Name, object] = {re.compile(f"^{name.title()}:"): value for name, value in fields.items()}
    return screen.fill_in(form) or screen.get("button", "Create ticket").click()


def _comments(content: Content) -> Iterator[Case]:
    for ticket in open_tickets(content):
        comment = content.chance.choice(TEXTS["comments"])
        yield Case({"summary": ticket["summary"], "comment": comment}, [_commented(ticket["id"], comment)])


def _comment(screen: Screen, summary: str, comment: str) -> str:
    if action := steps.open_ticket(screen, summary):
        return action
    if screen.find("StaticText", comment):
        return stop()
    return steps.type_comment(screen, comment) or steps.submit(screen)


def _handovers(content: Content) -> Iterator[Case]:
    people = names(content)
    for ticket in open_tickets(content):
        fields = {
            name: content.chance.choice([each for each in choices if each != ticket[name]])
            for name, choices in (("priority", PRIORITIES), ("milestone", MILESTONES), ("owner", people))
        }
        number, comment = ticket["id"], content.chance.choice(TEXTS["comments"])
        values = fields | {"summary": ticket["summary"], "owner": people[fields["owner"]], "comment": comment}
        logged = allowing(*history(number, *fields, "status"))
        assigned = _changed(number, **fields, status="assigned")
        yield Case(values, [assigned, _commented(number, comment), logged])


def _hand_over(screen: Screen, summary: str, priority: str, milestone: str, owner: str, comment: str) -> str:
    if action := steps.open_ticket(screen, summary):
        return action
    saved = [steps.beside(screen, label) for label in ("Priority:", "Milestone:", "Owned by:")]
    is_commented = screen.find("StaticText", comment)
    if saved == [priority, milestone, owner] and is_commented:
        return stop()
    return (
        steps.unfold_ticket_form(screen)
        or screen.fill_in({"Priority:": priority, "Milestone:": milestone})
        or (None if owner in saved else steps.choose_action(screen, "reassign", owner))
        or steps.type_comment(screen, "" if is_commented else comment)
        or steps.submit(screen)
    )


def _closings(content: Content) -> Iterator[Case]:
    numbers = (ticket["id"] for ticket in open_tickets(content))
    for first, second in zip(numbers, numbers, strict=False):
        resolution = content.chance.choice(("invalid", "wontfix", "worksforme"))
        closed = [_changed(each, status="closed", resolution=resolution) for each in (first, second)]
        logged = history(first, "status", "resolution") + history(second, "status", "resolution")
        values = {"first": first, "second": second, "resolution": resolution}
        yield Case(values, [*closed, allowing(*logged)])


def _close_both(screen: Screen, first: int, second: int, resolution: str) -> str:
    def close(number: int) -> str | None:
        if action := steps.open_ticket_number(screen, number):
            return action
        if screen.get("heading", re.compile(f"^#{number}")).find("link", "closed"):
            return None
        return (
            steps.unfold_ticket_form(screen)
            or steps.choose_action(screen, "resolve", resolution)
            or steps.submit(screen)
        )

    return each_in_turn(screen, (first, second), close) or stop()


def _milestones(content: Content) -> Iterator[Case]:
    for number, (name, aim) in enumerate(TEXTS["milestones"].items()):
        due = datetime(2026, 2, 6, 18, tzinfo=UTC) + timedelta(weeks=7 * number)
        row = inserted("milestone", name=name, due=int(due.timestamp()) * 10**6, completed=0, description=aim)
        yield Case({"name": name, "day": str(due.date()), "aim": aim}, [row])


def _add_milestone(screen: Screen, name: str, day: str, aim: str) -> str:
    if screen.find("heading", re.compile(f"^Milestone:? {re.escape(name)}$")):
        return stop()
    if screen.path == "/roadmap":
        screen.notes["is new"] = True
        return screen.get("button", "Add new milestone").click()
    if not (screen.notes.get("is new") and screen.find("heading", "New Milestone")):
        return screen.get("link", "ROADMAP").click()
    return (
        screen.fill_in({"Name:": name, steps.DESCRIPTION: aim, "Due:": True})
        or screen.get("checkbox", "Due:").next("textbox").set(f"{day}T18:00:00Z")
        or screen.get("button", "Add milestone").click()
    )


TEMPLATES = (
    Template(
        name="dev.file-ticket",
        skill="create",
        difficulty="hard",
        goals=(
            'File a new {type} ticket "{summary}" in the component {component}, with the description '
            '"{description}", {priority} priority, the milestone {milestone} and the keyword {keywords}.',
            'Create a ticket of the type {type} for {component}. Its summary is "{summary}" and its '
            'description is "{description}". Plan it for {milestone}, make the priority {priority}, '
            "and give it the keyword {keywords}.",
        ),
        needs=("the form for a new ticket",),
        sources=("new-ticket",),
        cases=_reports,
        solve=file_ticket,
    ),
    Template(
        name="dev.comment-on-ticket",
        skill="create",
        difficulty="easy",
        goals=(
            'Add the comment "{comment}" to the ticket "{summary}".',
            'Find the ticket "{summary}" and comment on it: "{comment}".',
        ),
        needs=('the ticket "{summary}"',),
        sources=("ticket {summary}",),
        cases=_comments,
        solve=_comment,
    ),
    Template(
        name="dev.hand-over-ticket",
        skill="edit",
        difficulty="hard",
        goals=(
            'Reassign the ticket "{summary}" to {owner}, move it to {milestone}, set its priority to '
            '{priority}, and comment "{comment}".',
            '{owner} takes over the ticket "{summary}". Assign it accordingly, with {priority} priority, '
            'the milestone {milestone} and the comment "{comment}".',
        ),
        needs=('the ticket "{summary}"', "its form for changes"),
        sources=("ticket {summary}",),
        cases=_handovers,
        solve=_hand_over,
    ),
    Template(
        name="dev.close-tickets",
        skill="edit",
        difficulty="medium",
        goals=(
            "Close the tickets #{first} and #{second} as {resolution}, without a comment.",
            "Resolve both ticket {first} and ticket {second} as {resolution}. Leave no comment.",
        ),
        needs=("ticket #{first}", "ticket #{second}"),
        sources=("ticket #{first}", "ticket #{second}"),
        cases=_closings,
        solve=_close_both,
    ),
    Template(
        name="dev.add-milestone",
        skill="create",
        difficulty="medium",
        goals=(
            'Add a milestone "{name}" that is due on {day} at 18:00 UTC, with the description "{aim}".',
            'Put "{name}" on the roadmap. Describe it as "{aim}", and make it due at 18:00 UTC on {day}.',
        ),
        needs=("the form for a new milestone",),
        sources=("milestone-form",),
        cases=_milestones,
        solve=_add_milestone,
        held_out=True,
    ),
)
