"""Writing, renaming and deleting wiki pages."""

from collections.abc import Iterator

from foreclick.arena.screen import Screen, each_in_turn, stop
from foreclick.arena.templates import Case, Content, Template
from foreclick.arena.tracker import steps
from foreclick.arena.tracker.records import TEXTS, pages
from foreclick.core.checks import Database, Rows

_INDEX = "MeetingNotes"


def _saved(page: str, version: int, text: str) -> Database:
    where: dict[str, str | int] = {"name": page, "version": version, "text": text}
    return Database(rows=Rows(table="wiki", change="insert", where=where))


def _meetings(content: Content) -> Iterator[Case]:
    index = pages(content)[_INDEX]
    for page, text in TEXTS["meetings"].items():
        listed = _saved(_INDEX, index["version"] + 1, f"{index['text']}\n * {page}")
        yield Case({"page": page, "text": text}, [_saved(page, 1, text), listed])


def _add_meeting(screen: Screen, page: str, text: str) -> str:
    def write(name: str) -> str | None:
        if name == page:
            return steps.edit_page(screen, page, lambda _: text, lambda: not steps.page_is_missing(screen))
        return steps.edit_page(
            screen, name, lambda old: f"{old}\n * {page}", lambda: screen.find("link", page)
        )

    return each_in_turn(screen, (page, _INDEX), write) or stop()


def _renamed(**cells: str) -> Rows:
    return Rows(table="wiki", change="update", where=cells, columns=("name",))


def _renames(content: Content) -> Iterator[Case]:
    latest = pages(content)
    for page, name in TEXTS["renames"].items():
        every_version = Database(rows=_renamed(name=name), count=latest[page]["version"])
        of_that_page = Database(rows=_renamed(name=name, text=latest[page]["text"]))
        yield Case({"page": page, "name": name}, [every_version, of_that_page])


def _rename(screen: Screen, page: str, name: str) -> str:
    if screen.path == f"/wiki/{name}" and screen.find("button", "Edit this page"):
        return stop()
    if screen.find("heading", f"Rename {page}"):
        form = screen.fill_in({"New name:": name, "Leave a redirection page at the old location": False})
        return form or screen.get("button", "Rename page").click()
    if action := steps.open_page(screen, page):
        return action
    return stop() if steps.page_is_missing(screen) else screen.get("button", "Rename page").click()


def meeting_notes(content: Content) -> list[str]:
    rows = content.shuffled("wiki", "SELECT name FROM wiki WHERE comment = 'Write up the meeting'")
    return [row["name"] for row in rows]


def _deletions(content: Content) -> Iterator[Case]:
    notes = meeting_notes(content)
    for _ in notes:
        three = content.chance.sample(notes, 3)
        gone = [Database(rows=Rows(table="wiki", change="delete", where={"name": page})) for page in three]
        yield Case(dict(zip("abc", three, strict=True)), gone)


def delete_all(screen: Screen, **doomed: str) -> str:
    def delete(page: str) -> str | None:
        if screen.shows(f"The page {page} has been deleted"):
            return None
        if not screen.find("heading", f"Delete {page}") and (action := steps.open_page(screen, page)):
            return action
        return None if steps.page_is_missing(screen) else screen.get("button", "Delete page").click()

    return each_in_turn(screen, doomed.values(), delete) or stop()


TEMPLATES = (
    Template(
        name="wiki.add-meeting-notes",
        start=("wiki",),
        kind="change",
        skill="create",
        difficulty="hard",
        goals=(
            'Create the wiki page {page} with just the text "{text}". Then add its bare name as a new last '
            "bullet of the list on MeetingNotes.",
            'Write up a meeting: make a page {page} that says only "{text}", and end the list on '
            'MeetingNotes with the line " * {page}".',
        ),
        needs=("how to create a page", "the source of MeetingNotes"),
        sources=("wiki-page {page}", "wiki-page MeetingNotes"),
        cases=_meetings,
        solve=_add_meeting,
    ),
    Template(
        name="wiki.rename-page",
        start=("wiki",),
        kind="change",
        skill="edit",
        difficulty="medium",
        goals=(
            "Rename the wiki page {page} to {name}, without leaving a redirection page.",
            "{page} should be called {name} and keep its history. Leave nothing at the old name.",
        ),
        needs=("the page {page}",),
        sources=("wiki-page {page}",),
        cases=_renames,
        solve=_rename,
        held_out=True,
    ),
    Template(
        name="wiki.delete-pages",
        start=("wiki",),
        kind="change",
        skill="delete",
        difficulty="medium",
        goals=(
            "Delete the wiki pages {a}, {b} and {c}. Leave all other pages as they are.",
            "The meeting notes {a}, {b} and {c} are obsolete. Delete those three pages, and edit no other.",
        ),
        needs=("the page {a}", "the page {b}", "the page {c}"),
        sources=("wiki-page {a}", "wiki-page {b}", "wiki-page {c}"),
        cases=_deletions,
        solve=delete_all,
    ),
)
