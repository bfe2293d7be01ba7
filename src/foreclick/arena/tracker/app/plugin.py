"""The team's own Trac plug-in: pages for customers' feedback, sprints, beta builds and suggested edits."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trac.core import Component, implements
from trac.resource import ResourceNotFound
from trac.util.html import tag
from trac.web.api import IRequestHandler, Request
from trac.web.chrome import INavigationContributor, ITemplateProvider, add_warning

from foreclick.arena.tracker.app import actions
from foreclick.arena.tracker.app.actions import Steps, Values

# For each part of the site: its columns, and its records, which begin with their key.
_LISTINGS = {
    "feedback": (
        ("Ticket", "Status"),
        """SELECT id, '#' || id || ' ' || summary, status FROM ticket
        WHERE id IN (SELECT ticket FROM customer_request) ORDER BY id""",
    ),
    "sprints": (("Sprint", "State"), "SELECT id, name, state FROM sprint ORDER BY id"),
    "builds": (("Build", "State"), "SELECT id, name, state FROM build ORDER BY id"),
    "suggestions": (
        ("Page", "Suggestions"),
        """SELECT page, page, count(*) FROM wiki_suggestion
        WHERE page IN (SELECT name FROM wiki) GROUP BY page ORDER BY page""",
    ),
}


@dataclass(frozen=True)
class Panel:
    """A heading, with lines of text and the buttons that act on `values`."""

    heading: str
    lines: Sequence[str] = ()
    buttons: Mapping[str, Steps] = field(default_factory=dict)
    values: Values = field(default_factory=dict)
    asks_for_ticket: bool = False


class TeamPages(Component):
    implements(INavigationContributor, IRequestHandler, ITemplateProvider)

    def get_active_navigation_item(self, req: Request) -> str:
        return str(req.args["part"])

    def get_navigation_items(self, req: Request) -> Iterator[tuple[str, str, Any]]:
        for part in _LISTINGS:
            yield "mainnav", part, tag.a(part.title(), href=req.href(part))

    def get_htdocs_dirs(self) -> list[str]:
        return []

    def get_templates_dirs(self) -> list[str]:
        return [str(Path(__file__).with_name("templates"))]

    def match_request(self, req: Request) -> bool:
        if found := re.fullmatch(rf"/({'|'.join(_LISTINGS)})(?:/(.+))?", req.path_info):
            req.args["part"], req.args["key"] = found.groups()
        return bool(found)

    def process_request(self, req: Request) -> tuple[str, dict[str, Any]]:
        part, key = req.args["part"], req.args["key"]
        columns, sql = _LISTINGS[part]
        records = self.env.db_query(sql)
        if key is None:
            return "team_listing.html", {"part": part, "columns": columns, "records": records}
        record = next((each for each in records if str(each[0]) == key), None)
        if record is None:
            raise ResourceNotFound(f"{part.title()} has nothing under {key}.")
        panels = list(getattr(self, f"_{part}")(record[0], record[2]))
        if req.method == "POST":
            self._act(req, panels)
        return "team_record.html", {"heading": record[1], "panels": panels}

    def _act(self, req: Request, panels: Sequence[Panel]) -> None:
        heading, button = req.args.getfirst("panel"), req.args.getfirst("button")
        panel = next((each for each in panels if each.heading == heading and button in each.buttons), None)
        if panel is None:
            add_warning(req, "That can no longer be done.")
            return
        values = dict(panel.values)
        if panel.asks_for_ticket:
            sql = "SELECT id FROM ticket WHERE id = %s AND id != %s AND status != 'closed'"
            typed = str(req.args.getfirst("other", "")).strip().removeprefix("#")
            if not (found := self._column(sql, typed, values["id"])):
                add_warning(req, "Give the number of another open ticket.")
                return
            values["other"] = found[0]
        actions.run_steps(self.env, panel.buttons[button], values)
        req.redirect(req.href(req.args["part"]))

    def _feedback(self, number: int, status: str) -> Iterator[Panel]:
        yield Panel("Status", [status])
        asking = self._column("SELECT customer FROM customer_request WHERE ticket = %s", number)
        yield Panel("Customer requests", asking)
        yield Panel("Votes", self._column("SELECT voter FROM vote WHERE ticket = %s", number))
        if status != "closed":
            yield Panel("Close as wontfix", (), actions.REFUSALS, {"id": number})
            yield Panel("Continue in another ticket", (), actions.MERGES, {"id": number}, True)

    def _sprints(self, number: int, state: str) -> Iterator[Panel]:
        tickets = """SELECT '#' || ticket || ' ' || summary || ' (' || status || ')'
            FROM sprint_ticket JOIN ticket ON ticket.id = ticket WHERE sprint = %s ORDER BY ticket"""
        later = "SELECT id FROM sprint WHERE id > %s AND team = (SELECT team FROM sprint WHERE id = %s)"
        can_end = state == "active" and self._column(later, number, number)
        yield Panel("State", [state], actions.SPRINT_ENDINGS if can_end else {}, {"id": number})
        yield Panel("Tickets", self._column(tickets, number))

    def _builds(self, number: int, state: str) -> Iterator[Panel]:
        yield Panel("State", [state], actions.BUILD_STOPS if state == "available" else {}, {"id": number})
        installed = "SELECT tester || ', ' || device FROM installation WHERE build = %s"
        yield Panel("Installed by", self._column(installed, number))
        crashes = "SELECT error || ' on ' || device FROM crash_report WHERE build = %s"
        yield Panel("Crash reports", self._column(crashes, number))

    def _suggestions(self, page: str, _: int) -> Iterator[Panel]:
        is_open = not any(self._column("SELECT readonly FROM wiki WHERE name = %s", page))
        sql = """SELECT id, author, value, text FROM wiki_suggestion
            JOIN session_attribute ON sid = author AND name = 'name' WHERE page = %s ORDER BY id"""
        for number, author, name, text in self.env.db_query(sql, (page,)):
            values = {"id": number, "page": page, "author": author, "text": text}
            yield Panel(f"{name} suggests adding", [text], actions.ACCEPTANCES if is_open else {}, values)
        if is_open:
            yield Panel("Make the page read-only", (), actions.LOCKS, {"page": page})
        else:
            yield Panel("The page is read-only")

    def _column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.env.db_query(sql, parameters)]
