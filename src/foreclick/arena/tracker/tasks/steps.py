"""The seeded records, and steps through Trac. A step returns the next action, or None once it has arrived."""

import ast
import re
import sqlite3
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path

from foreclick.arena.screen import Lost, Name, Screen, ScreenElement
from foreclick.arena.templates import Content
from foreclick.core.checks import Exact

DESCRIPTION = re.compile("^Description:")
_OPEN_STATUSES: Mapping[Name, bool] = {
    status: status != "closed" for status in ("accepted", "assigned", "closed", "new", "reopened")
}
TEXTS = tomllib.loads(Path(__file__).with_name("texts.toml").read_text("utf-8"))


def search(screen: Screen, words: str) -> str:
    return screen.get("textbox").fill(words, enter=True)


def beside(screen: Screen, label: str) -> str:
    """The value of a ticket's property, or of a row in a wiki page's list of facts."""
    return screen.get("rowheader", label).next("cell").name


def open_ticket(screen: Screen, summary: str) -> str | None:
    if _shows_saved_ticket(screen) and screen.find("heading", summary):
        return None
    result = _result_for(screen, summary)
    return result.click() if result else search(screen, summary)


def open_ticket_number(screen: Screen, number: int) -> str | None:
    is_open = _shows_saved_ticket(screen) and screen.path == f"/ticket/{number}"
    return None if is_open else search(screen, f"#{number}")


def finds_no_ticket(screen: Screen, summary: str) -> bool:
    return screen.path == "/search" and screen.query.get("q") == summary and not _result_for(screen, summary)


def unfold_ticket_form(screen: Screen) -> str | None:
    return None if screen.find("group", "Change Properties") else screen.get("link", "Modify").click()


def choose_action(screen: Screen, action: str, option: str) -> str | None:
    """Such as to "resolve" as "wontfix"."""
    radio = screen.get("radio", action)
    return radio.set(True) or radio.next("combobox").set(option)


def type_comment(screen: Screen, comment: str) -> str | None:
    return screen.get("heading", "Add Comment").next("textbox").set(comment)


def submit(screen: Screen) -> str:
    return screen.get("button", "Submit changes").click()


def query_open_tickets(screen: Screen, filters: Mapping[str, str]) -> str | None:
    """`filters` maps the labels of fields to their values."""
    form = screen.find("group", "Filters")
    rows = {header.name: header.holder("row") for header in form.all("rowheader")} if form else {}
    if "Status" not in rows or rows.keys() - {"Status", *filters}:
        return (screen.find("link", "New Custom Query") or screen.get("link", "VIEW TICKETS")).click()
    for label, value in filters.items():
        if label not in rows:
            return screen.get("combobox", "And").set(label)
        mode, choice = rows[label].all("combobox")
        if action := mode.set("is") or choice.set(value):
            return action
    if action := rows["Status"].fill_in(_OPEN_STATUSES):
        return action
    if screen.notes.get("queried") == filters:
        return None
    screen.notes["queried"] = filters
    return screen.get("button", "Update").click()


def open_page(screen: Screen, page: str) -> str | None:
    """The latest version of a wiki page, or the offer to create it. Searching for a page's name opens it."""
    if screen.path == f"/wiki/{page}" and shows_latest_version(screen):
        return None
    link = screen.find("link", page)
    return link.click() if link and link.node.url.endswith(f"/{page}") else search(screen, page)


def shows_latest_version(screen: Screen) -> bool:
    has_button = screen.find("button", re.compile("^(Edit|Create) this page$"))
    return bool(has_button) and "version" not in screen.query


def page_is_missing(screen: Screen) -> bool:
    return bool(screen.find("button", "Create this page"))


def open_history(screen: Screen, page: str) -> str | None:
    if screen.find("heading", f"Change History for {page}"):
        return None
    return open_page(screen, page) or screen.get("link", "History").click()


def edit_page(
    screen: Screen, page: str, rewrite: Callable[[str], str], is_done: Callable[[], object]
) -> str | None:
    """`rewrite` turns the page's source into the new one. `is_done` is asked while the page is shown."""
    if screen.notes.get("editing") == page and screen.find("heading", f"Editing {page}"):
        box = screen.get("checkbox", "Edit side-by-side").next("textbox")
        return box.set(screen.notes.setdefault("source", rewrite(_lines_in(screen, box)))) or submit(screen)
    if action := open_page(screen, page):
        return action
    if is_done():
        return None
    screen.notes["editing"] = page
    screen.notes.pop("source", None)
    return screen.get("button", re.compile("this page$")).click()


def _lines_in(screen: Screen, box: ScreenElement) -> str:
    """A node's value has lost its line breaks, which the tree's text still has."""
    if not box.node.value:
        return ""
    pattern = rf"""\[{box.tree.ids[box.line]}\] textbox '[^']*' value=('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
    if not (found := re.search(pattern, screen.seen.tree)):
        raise Lost("no source of the page")
    return str(ast.literal_eval(found[1]))


def _shows_saved_ticket(screen: Screen) -> bool:
    is_preview = screen.seen.url.endswith("#trac-add-comment")
    return screen.path.startswith("/ticket/") and not screen.query and not is_preview


def _result_for(screen: Screen, summary: str) -> ScreenElement | None:
    return screen.find("link", re.compile(rf"^#\d+: \w+: {re.escape(summary)} \("))


def names(content: Content) -> dict[str, str]:
    """By user name."""
    rows = content.rows("dev", "SELECT sid, value FROM session_attribute WHERE name = 'name' ORDER BY sid")
    return {row["sid"]: row["value"] for row in rows}


def person(content: Content, username: str) -> Exact:
    return Exact(value=names(content)[username], also=(username,))


def open_tickets(content: Content) -> list[sqlite3.Row]:
    return content.shuffled("dev", "SELECT * FROM ticket WHERE status != 'closed'")


def pages(content: Content) -> dict[str, sqlite3.Row]:
    """The latest version of each wiki page, by name."""
    rows = content.shuffled("wiki", "SELECT name, max(version) AS version, text FROM wiki GROUP BY name")
    return {row["name"]: row for row in rows}
