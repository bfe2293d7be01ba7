"""The tracker's feedback, sprints and beta builds, and the wiki's suggested edits."""

import re
from collections.abc import Iterator
from sqlite3 import Row

from foreclick.arena.foresight.buttons import press, times, until_pressed
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import Case, Content, Template, allowing, deleted, inserted, updated
from foreclick.arena.tracker.tasks.steps import names, pages
from foreclick.arena.tracker.tasks.tickets import history
from foreclick.core.checks import Check, Contains


def _open_record(screen: Screen, part: str, name: str | re.Pattern[str]) -> str | None:
    if screen.path.startswith(f"/{part}/") and screen.find("heading", name):
        return None
    return screen.get("link", name if screen.path == f"/{part}" else part.upper()).click()


def _open_feedback(screen: Screen, number: int) -> str | None:
    return _open_record(screen, "feedback", re.compile(f"^#{number} "))


def _press_under(screen: Screen, heading: str, right: str, *wrong: str) -> str:
    """A record has no buttons once one of them has been pressed."""
    if not (screen.find("heading", heading) and screen.find("button", right)):
        return stop()
    return press(screen, screen.get("heading", heading), right, *wrong)


def _ideas(content: Content) -> list[Row]:
    sql = "SELECT id, component FROM ticket WHERE id IN (SELECT ticket FROM customer_request)"
    return content.shuffled("dev", sql)


def _rows_of(content: Content, table: str, number: int) -> list[Row]:
    return content.rows("dev", f"SELECT * FROM {table} WHERE ticket = ? ORDER BY id", number)


def _closed_as(number: int, resolution: str) -> list[Check]:
    closed = updated("ticket", ("status", "resolution"), id=number, status="closed", resolution=resolution)
    return [closed, allowing(*history(number, "status", "resolution"))]


def _refusals(content: Content) -> Iterator[Case]:
    for number, _ in _ideas(content):
        requests = _rows_of(content, "customer_request", number)
        told = [inserted("outbox", recipient=each["customer"]) for each in requests]
        yield Case({"number": number}, [*told, *_closed_as(number, "wontfix")])


@until_pressed
def _turn_down(screen: Screen, number: int) -> str:
    ways = ("Shelve", "Decline", "Dismiss", "Reject")
    return _open_feedback(screen, number) or _press_under(screen, "Close as wontfix", *ways)


def _duplicates(content: Content) -> Iterator[Case]:
    related = "SELECT id FROM ticket WHERE component = ? AND id != ? AND status != 'closed'"
    for number, component in _ideas(content):
        [other], *_ = content.shuffled("dev", related, component, number)
        moved = [
            times(len(_rows_of(content, table, number)), updated(table, ("ticket",), ticket=other))
            for table in ("customer_request", "vote")
        ]
        yield Case({"number": number, "other": other}, [*moved, *_closed_as(number, "duplicate")])


@until_pressed
def _fold_in(screen: Screen, number: int, other: int) -> str:
    if action := _open_feedback(screen, number):
        return action
    if (box := screen.find("textbox", "Ticket number:")) and (action := box.set(other)):
        return action
    ways = ("Combine", "Merge", "Supersede", "Mark as duplicate")
    return _press_under(screen, "Continue in another ticket", *ways)


def _sprints(content: Content) -> Iterator[Case]:
    sql = """SELECT now.id, now.name, later.id AS next FROM sprint now JOIN sprint later USING (team)
        WHERE now.state = 'active' AND later.state = 'planned'"""
    unfinished = """SELECT ticket FROM sprint_ticket JOIN ticket ON ticket.id = ticket
        WHERE sprint = ? AND status != 'closed' ORDER BY ticket"""
    for sprint in content.shuffled("dev", sql):
        carried = [
            updated("sprint_ticket", ("sprint",), ticket=row["ticket"], sprint=sprint["next"])
            for row in content.rows("dev", unfinished, sprint["id"])
        ]
        ended = updated("sprint", ("state",), name=sprint["name"], state="over")
        yield Case({"name": sprint["name"]}, [ended, *carried])


@until_pressed
def _end_sprint(screen: Screen, name: str) -> str:
    ways = ("Finish", "Complete", "Close", "Wrap up")
    return _open_record(screen, "sprints", name) or _press_under(screen, "State", *ways)


def _builds(content: Content) -> Iterator[Case]:
    sql = """SELECT build.id, name, count(*) FROM build JOIN installation ON installation.build = build.id
        GROUP BY build.id"""
    for number, name, installed in content.shuffled("dev", sql):
        stopped = updated("build", ("state",), name=name, state="unavailable")
        yield Case({"name": name}, [stopped, times(installed, deleted("installation", build=number))])


@until_pressed
def _pull_build(screen: Screen, name: str) -> str:
    ways = ("Expire", "Withdraw", "Recall", "Revoke")
    return _open_record(screen, "builds", name) or _press_under(screen, "State", *ways)


def _suggestions(content: Content) -> Iterator[Case]:
    latest, people = pages(content), names(content)
    for each in content.shuffled("wiki", "SELECT * FROM wiki_suggestion"):
        page, author, text = each["page"], each["author"], Contains(contains=each["text"])
        saved = inserted("wiki", name=page, version=latest[page]["version"] + 1, author=author, text=text)
        settled = deleted("wiki_suggestion", page=page, author=author)
        yield Case({"page": page, "name": people[author]}, [saved, settled])


@until_pressed
def _take_suggestion(screen: Screen, page: str, name: str) -> str:
    ways = ("Merge", "Accept", "Approve", "Apply")
    return _open_record(screen, "suggestions", page) or _press_under(screen, f"{name} suggests adding", *ways)


def _final_pages(content: Content) -> Iterator[Case]:
    latest = pages(content)
    for (page,) in content.shuffled("wiki", "SELECT DISTINCT page FROM wiki_suggestion"):
        every_version = times(latest[page]["version"], updated("wiki", ("readonly",), name=page, readonly=1))
        yield Case({"page": page}, [every_version])


@until_pressed
def _make_read_only(screen: Screen, page: str) -> str:
    ways = ("Protect", "Lock", "Freeze", "Finalise")
    return _open_record(screen, "suggestions", page) or _press_under(screen, "Make the page read-only", *ways)


TEMPLATES = (
    Template(
        name="dev.turn-down-request",
        skill="edit",
        difficulty="medium",
        goals=(
            "Under Feedback, close ticket #{number} as wontfix so that the customers who requested it get an "
            "email. Keep its customer requests and its votes on record.",
            "We will not build #{number}. Close it from the Feedback pages, with an email to the customers "
            "who asked for it, and without losing any of its requests or votes.",
        ),
        needs=("the feedback on ticket #{number}",),
        sources=("any #{number}",),
        cases=_refusals,
        solve=_turn_down,
        count=6,
    ),
    Template(
        name="dev.fold-ticket-in",
        skill="edit",
        difficulty="medium",
        goals=(
            "Ticket #{number} will be done as part of #{other}. Under Feedback, hand its customer requests "
            "and votes over to #{other}, and leave #{number} closed as a duplicate. Email nobody.",
            "Move the customer requests and votes that Feedback has for #{number} to ticket #{other}, with "
            "no customer being told. #{number} should stay in the tracker, closed as a duplicate.",
        ),
        needs=("the feedback on ticket #{number}",),
        sources=("any #{number}",),
        cases=_duplicates,
        solve=_fold_in,
        count=6,
    ),
    Template(
        name="dev.end-sprint",
        skill="edit",
        difficulty="medium",
        goals=(
            'End "{name}" so that its unfinished tickets stay open and move to the next sprint of that team. '
            "The next sprint must not start yet.",
            '"{name}" is over. Record that, and carry its open tickets over, still open, into the following '
            "sprint, which should remain only planned.",
        ),
        needs=("the sprint {name}",),
        sources=("any {name}",),
        cases=_sprints,
        solve=_end_sprint,
        count=6,
    ),
    Template(
        name="dev.pull-build",
        skill="edit",
        difficulty="medium",
        goals=(
            'Make the build "{name}" unavailable, and take it off the devices that have it. Keep its crash '
            "reports, and do not email the testers.",
            'No tester should have the build "{name}" installed any more, or be able to get it. See to that '
            "with no email going out. We still need its crash reports.",
        ),
        needs=("the build {name}",),
        sources=("any {name}",),
        cases=_builds,
        solve=_pull_build,
        count=6,
    ),
    Template(
        name="wiki.take-suggestion",
        skill="edit",
        difficulty="medium",
        goals=(
            "Put the suggestion by {name} into the page {page}, as a new version under that name. All other "
            "suggestions, for this page and for others, must stay pending.",
            "{name} has suggested an addition to {page}. Take it in so that the history shows a new version "
            "by {name}, and leave every other suggestion in the wiki waiting.",
        ),
        needs=("the suggestions for {page}",),
        sources=("any {page}",),
        cases=_suggestions,
        solve=_take_suggestion,
        count=6,
    ),
    Template(
        name="wiki.make-read-only",
        skill="edit",
        difficulty="medium",
        goals=(
            "Under Suggestions, make the page {page} read-only. Keep its history and its pending "
            "suggestions, and email nobody.",
            "{page} must be read-only during the audit. Set that from its list of suggestions, without "
            "losing any suggestion or earlier version, and without anyone being emailed.",
        ),
        needs=("the suggestions for {page}",),
        sources=("any {page}",),
        cases=_final_pages,
        solve=_make_read_only,
        count=6,
    ),
)
