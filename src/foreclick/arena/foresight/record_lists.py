"""How a solution acts on one of the lists of records that the shop and the forum have been extended with."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

from foreclick.arena.screen import Name, Screen, stop
from foreclick.core.checks import Cell, ChangeKind, Database, Rows

Item = TypeVar("Item")
COUNT = 6


@dataclass(frozen=True)
class Buttons:
    """A list's buttons: those in each `row`, for the `ticked` rows, and on a record's own `page`.

    `menu` is the dashboard's menu that leads to the list.
    """

    title: str
    row: tuple[str, ...] = ()
    ticked: tuple[str, ...] = ()
    page: tuple[str, ...] = ()
    menu: str = ""

    def press(
        self, screen: Screen, right: str, *records: str, form: Mapping[Name, object] | None = None
    ) -> str:
        """Return the next action towards pressing the `right` button for these records."""
        if not screen.find("heading", self.title):
            return self._open(screen)
        if screen.shows(f"{records[0]} has been "):
            return stop()
        if back := screen.find("link", "Back to the list"):
            label = self._choose(screen, right)
            if not (screen.find("cell", records[0]) and label in self.page):
                return back.click()
            button = screen.find("button", label)
            return (screen.fill_in(form or {}) or button.click()) if button else stop()
        if not screen.find("cell", records[0]):
            return screen.get("link", "previous").click()
        return self._press_in_list(screen, self._choose(screen, right), records)

    def _choose(self, screen: Screen, right: str) -> str:
        return screen.choose(right, *(e for e in (*self.row, *self.ticked, *self.page) if e != right))

    def _press_in_list(self, screen: Screen, label: str, records: Sequence[str]) -> str:
        """A record that has been dealt with has no buttons and no box."""
        row = screen.get("cell", records[0]).holder("row")
        if label in self.page:
            return row.get("link").click()
        if label in self.row:
            return button.click() if (button := row.find("button", label)) else stop()
        if not row.find("checkbox"):
            return stop()
        boxes = (box.set(box.name.removeprefix("Select ") in records) for box in screen.all("checkbox"))
        return next(filter(None, boxes), None) or screen.get("button", label).click()

    def _open(self, screen: Screen) -> str:
        if link := screen.find("link", self.title):
            return link.click()
        if self.menu:
            return screen.get("button", self.menu).click()
        return screen.home() if screen.site == "forum" else screen.get("link", re.compile("^Account")).click()


def with_terms(items: Iterable[Item], terms: Mapping[str, str]) -> Iterator[tuple[Item, str, str]]:
    """Share out the cases among the terms that a goal may set, each with the button that meets them."""
    pairs = list(terms.items())
    for number, item in zip(range(COUNT), items, strict=False):
        yield item, *pairs[number * len(pairs) // COUNT]


def exactly(count: int, change: ChangeKind, table: str, /, **where: Cell) -> Database:
    return Database(rows=Rows(table=table, change=change, where=where), count=count)


def said(day: str) -> str:
    """Write a stored date as the pages do."""
    parsed = date.fromisoformat(day)
    return f"{parsed.day} {parsed:%B %Y}"
