"""The seeded pages, and steps through Wagtail's admin. A step returns None once it has arrived."""

import re
import sqlite3
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta

from foreclick.arena.screen import Screen, ScreenElement, impossible, stop
from foreclick.arena.templates import Content, allowing, inserted
from foreclick.core.checks import Cell, Check, NoSideEffects

DAY = "%d %B %Y"  # How a goal writes a date.

Step = Callable[[Screen], str | None]


def labelled(label: str) -> re.Pattern[str]:
    """The name of a required field ends in a star."""
    return re.compile(rf"^{re.escape(label)}\s*\*?$")


def filling(form: Mapping[str, object]) -> Step:
    return lambda screen: screen.fill_in({labelled(label): value for label, value in form.items()})


def as_typed(day: str) -> str:
    return datetime.strptime(day, DAY).date().isoformat()


def open_menu_item(screen: Screen, label: str, *, under: str = "") -> str:
    if action := _show_sidebar(screen):
        return action
    menu = screen.get("navigation", "Main menu")
    return (menu.find("link", label) or menu.get("button", under)).click()


def search(screen: Screen, words: str) -> str:
    return _show_sidebar(screen) or screen.get("textbox", "Search").fill(words, enter=True)


def look_for(screen: Screen, title: str) -> str:
    """For a page that is not listed here. If a search has not found it, there is none."""
    if screen.path == "/admin/pages/search/" and screen.query == {"q": title}:
        return impossible(f"The magazine has no page called {title}.")
    return search(screen, title)


def row_of(screen: Screen, title: str) -> ScreenElement | None:
    """In a listing of pages, with their status and menu."""
    menu = screen.find("button", f"More options for '{title}'")
    return menu.holder("row") if menu else None


def status_of(row: ScreenElement) -> str:
    """One of "live", "draft" and "live + draft"."""
    return row.get("cell", re.compile("^current page status", re.I)).name.lower().rpartition(": ")[2]


def choose_option(screen: Screen, title: str, option: str) -> str:
    """From the menu beside a page's title."""
    if (row := row_of(screen, title)) is None:
        return look_for(screen, title)
    return (row.find("link", option) or row.get("button", re.compile("^More options"))).click()


def is_editing(screen: Screen, title: str) -> bool:
    return screen.find("heading", re.compile(rf"^Editing [^:]+: {re.escape(title)}$")) is not None


def open_editor(screen: Screen, title: str) -> str | None:
    if is_editing(screen, title):
        return None
    row = row_of(screen, title)
    return row.get("link", title).click() if row else look_for(screen, title)


def announces(screen: Screen, text: str) -> bool:
    return any(text in banner.text for banner in screen.all("status"))


def revise(screen: Screen, title: str, edit: Step, *, status: str = "live") -> str:
    """Until the saved page has this status and `edit` finds nothing to do."""
    if screen.notes.get("submitted") and announces(screen, f"Page '{title}'"):
        return stop()
    if row := row_of(screen, title):
        screen.notes["saved"] = status_of(row) == status
    if action := open_editor(screen, title):
        return action
    if edit(screen):
        screen.notes["saved"] = False
    if "saved" not in screen.notes:  # Someone else's form does not tell whether it was sent.
        return search(screen, title)
    return stop() if screen.notes["saved"] else _complete(screen, edit, status)


def create(screen: Screen, kind: str, title: str, edit: Step, *, status: str = "live") -> str:
    """A kind's listing has the newest first, so it would show a page that has been made already."""
    if screen.find("heading", f"New: {kind}"):
        return _complete(screen, edit, status)
    if is_editing(screen, title) or row_of(screen, title) or announces(screen, f"Page '{title}'"):
        return revise(screen, title, edit, status=status)
    if not screen.query and (add := screen.find("link", f"Add {kind.lower()}")):
        return add.click()
    return open_menu_item(screen, f"{kind}s")


def _complete(screen: Screen, edit: Step, status: str) -> str:
    if action := edit(screen):
        return action
    if "is covered by" in screen.seen.error:  # A calendar stays open until another field has the focus.
        return screen.get("textbox", labelled("Title")).click()
    footer = screen.get("navigation", "Actions (footer)")
    submit = footer.find("button", "Publish" if status == "live" else "Save draft")
    screen.notes["submitted"] = submit is not None
    return (submit or footer.get("button", "More actions")).click()


def _show_sidebar(screen: Screen) -> str | None:
    if not screen.path.startswith("/admin/"):
        return screen.get("link", "Admin").click()
    toggle = screen.get("button", "Toggle sidebar")
    return toggle.click() if "collapsed" in toggle.node.states else None


def published(content: Content, kind: str) -> list[sqlite3.Row]:
    """Shuffled. None has a newer draft, which publishing would let out too."""
    return content.shuffled(
        "cms",
        f"""SELECT id, title, slug, url_path, own.* FROM wagtailcore_page
        JOIN magazine_{kind} own ON page_ptr_id = id WHERE live AND NOT has_unpublished_changes""",
    )


def autumn_day(content: Content) -> date:
    """Later than every seeded event."""
    return date(2025, 10, 13) + timedelta(days=content.chance.randrange(45))


def written(day: date) -> str:
    return day.strftime(DAY)


def only_revisions(**where: Cell) -> NoSideEffects:
    return allowing(inserted("wagtailcore_revision", **where))


def created(kind: str, title: str, fields: Mapping[str, Cell], *, live: bool) -> list[Check]:
    page = inserted("wagtailcore_page", title=title, live=int(live))
    return [page, inserted(f"magazine_{kind}", **fields), only_revisions(object_str=title)]
