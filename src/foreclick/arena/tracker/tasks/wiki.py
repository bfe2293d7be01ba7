"""Finding things out in the wiki and its history, and writing, renaming and deleting its pages."""

import re
import sqlite3
from collections.abc import Iterator

from foreclick.arena.screen import Screen, each_in_turn, stop
from foreclick.arena.templates import Case, Content, Template, deleted, inserted
from foreclick.arena.tracker.tasks import steps
from foreclick.arena.tracker.tasks.steps import TEXTS, pages, person
from foreclick.core.checks import Database, Exact, PageContent, Rows, Url

_ASKED_COLUMNS = {
    "asset tag",
    "daily allowance",
    "deposit",
    "hotel limit",
    "lead time",
    "longest loan",
    "minimum order",
    "parcel cost",
    "transit time",
}
_INDEX = "MeetingNotes"


def _table_in(source: str) -> list[list[str]]:
    rows = (line.strip("|").split("||") for line in source.splitlines() if line.startswith("||"))
    return [[cell.strip("= ") for cell in row] for row in rows]


def _facts(content: Content) -> list[Case]:
    cases = [
        Case({"item": row[0], "column": heading.lower()}, [Exact(value=cell, also=(cell.split()[0],))])
        for table in (_table_in(page["text"]) for page in pages(content).values())
        for row in table[1:]
        for heading, cell in zip(table[0], row, strict=True)
        if heading.lower() in _ASKED_COLUMNS
    ]
    return content.mixed(cases)


def _look_up(screen: Screen, item: str, column: str) -> str:
    headings = [heading.name.lower() for heading in screen.all("columnheader")]
    if column in headings and steps.shows_latest_version(screen):
        return stop(screen.get("cell", item).holder("row").all("cell")[headings.index(column)].name)
    if screen.query.get("q") != f"{item} {column}":
        return steps.search(screen, f"{item} {column}")
    return screen.get("link", re.compile(r"^\w+: = ")).click()


def _colleagues(content: Content) -> Iterator[Case]:
    joined = {
        found[1]: found[2]
        for page in pages(content).values()
        if (found := re.search(r"^= (.+?) =.*Joined =\|\| (\S+)", page["text"], re.DOTALL))
    }
    for _ in joined:
        four = content.chance.sample([*joined], 4)
        yield Case(dict(zip("abcd", four, strict=True)), [Exact(value=min(four, key=joined.__getitem__))])


def _find_earliest(screen: Screen, **people: str) -> str:
    joined = screen.notes.setdefault("joined", {})

    def read(name: str) -> str | None:
        if screen.find("heading", name) and steps.shows_latest_version(screen):
            joined[name] = steps.beside(screen, "Joined")
            return None
        return steps.open_page(screen, "StaffDirectory") or screen.get("link", name).click()

    return each_in_turn(screen, people.values(), read) or stop(min(joined, key=joined.get))


def _edits(content: Content) -> list[sqlite3.Row]:
    """Those of the handbook that their comment tells apart from all others."""
    sql = """SELECT name, version, author, comment FROM wiki GROUP BY comment
        HAVING count(*) = 1 AND name NOT IN ('MeetingNotes', 'WikiStart')"""
    return content.shuffled("wiki", sql)


def _authors(content: Content) -> Iterator[Case]:
    latest = pages(content)
    for edit in _edits(content):
        if edit["version"] < latest[edit["name"]]["version"]:
            yield Case({"page": edit["name"], "comment": edit["comment"]}, [person(content, edit["author"])])


def _tell_author(screen: Screen, page: str, comment: str) -> str:
    if action := steps.open_history(screen, page):
        return action
    *_, author, _ = screen.get("cell", comment).holder("row").all("cell")
    return stop(author.name)


def _earlier_versions(content: Content) -> Iterator[Case]:
    for edit in _edits(content):
        page, version = edit["name"], edit["version"] - 1
        address = Url(any_of=(f"wiki/wiki/{page}?version={version}",))
        not_a_diff = PageContent(shows=(f"Version {version} (modified by",))
        yield Case({"page": page, "comment": edit["comment"]}, [address, not_a_diff])


def _open_earlier_version(screen: Screen, page: str, comment: str) -> str:
    if screen.path == f"/wiki/{page}" and screen.query == {"version": screen.notes.get("version")}:
        return stop()
    if action := steps.open_history(screen, page):
        return action
    earlier = screen.get("cell", comment).next("link", re.compile(r"^\d+$"))
    screen.notes["version"] = earlier.name
    return earlier.click()


def _saved(page: str, version: int, text: str) -> Database:
    return inserted("wiki", name=page, version=version, text=text)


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
        gone = [deleted("wiki", name=page) for page in three]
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
        name="wiki.look-up-fact",
        skill="search",
        difficulty="easy",
        goals=(
            'According to the staff wiki, what is the {column} for "{item}"?',
            'Look up the {column} that the wiki gives for "{item}".',
        ),
        needs=("the page with the {column} for {item}",),
        sources=("wiki-page",),
        cases=_facts,
        solve=_look_up,
    ),
    Template(
        name="wiki.longest-serving",
        skill="compare",
        difficulty="hard",
        goals=(
            "Who joined the company first: {a}, {b}, {c} or {d}?",
            "Which of {a}, {b}, {c} and {d} has worked here the longest?",
        ),
        needs=tuple(f"the day when {{{place}}} joined" for place in "abcd"),
        sources=("wiki-page {a}", "wiki-page {b}", "wiki-page {c}", "wiki-page {d}"),
        cases=_colleagues,
        solve=_find_earliest,
    ),
    Template(
        name="wiki.author-of-edit",
        skill="inspect",
        difficulty="easy",
        goals=(
            'Who made the edit "{comment}" to the wiki page {page}?',
            'Somebody changed {page} with the comment "{comment}". Who was it?',
        ),
        needs=("the history of {page}",),
        sources=("wiki-page {page} (history)",),
        cases=_authors,
        solve=_tell_author,
    ),
    Template(
        name="wiki.open-earlier-version",
        skill="navigate",
        difficulty="medium",
        goals=(
            'Show me the wiki page {page} as it was just before the edit "{comment}".',
            'Open the version of {page} that the edit "{comment}" replaced.',
        ),
        needs=("the history of {page}", 'the version before "{comment}"'),
        sources=("wiki-page {page} (history)",),
        cases=_earlier_versions,
        solve=_open_earlier_version,
    ),
    Template(
        name="wiki.add-meeting-notes",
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
