"""The records of a list, gathered from the pages that showed them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from foreclick.mirror.evidence import Capture, ListCapture, ListPages
from foreclick.mirror.lists import identity_of, parts_of, rows_in
from foreclick.sites.mirror.addresses import path_of
from foreclick.sites.mirror.documents import (
    Element,
    HttpReply,
    anchors_in,
    children,
    markup_of,
    own_chunks,
    tree_of,
    walk,
)
from foreclick.sites.mirror.listings import ListItem

_MOST_CHARS = 20_000


class ListRecords:
    def __init__(self, queried: ListCapture, capture: Capture) -> None:
        self.queried, self._capture = queried, capture
        self._rows: dict[str, dict[int, Element]] = {}

    def tree(self, address: str) -> Element:
        return tree_of(self._capture.reply(address) or HttpReply(404))

    @property
    def linked(self) -> list[str]:
        """The pages at its path that were reached by links."""
        return [
            each for each in self._capture.addresses("page") if path_of(each) == path_of(self.queried.key)
        ]

    def rows(self, address: str) -> dict[int, Element]:
        if address not in self._rows:
            self._rows[address] = rows_in(self.tree(address), self.queried.layout)
        return self._rows[address]

    def shown(self, pages: Sequence[str]) -> list[str]:
        return [identity_of(row, page) for page in pages for row in self.rows(page).values()]

    def span(self, address: str) -> tuple[int, ...]:
        """The places of the first and last of a page's records, with the heading of their group."""
        if not (rows := self.rows(address)):
            return ()
        return min(rows) - self._is_heading(_previous(rows[min(rows)])), max(rows)

    def items(self, others: Sequence["ListRecords"]) -> dict[str, ListItem]:
        """A search that shows nothing unasked also has the records of a list that it is seen to draw on."""
        own = dict(self._seen())
        if not self.queried.base:
            lists = (
                dict(e._seen()) for e in others if e.queried.base and e.queried.layout == self.queried.layout
            )
            drawn_on: dict[str, ListItem] = max(
                (e for e in lists if 2 * len(e.keys() & own.keys()) > len(own)), key=len, default={}
            )
            own = drawn_on | own
        more = self._own_pages(own) if self.queried.search else {}
        return {key: item._replace(more=more.get(key, "")) for key, item in own.items()}

    @property
    def _paged_lists(self) -> Sequence[ListPages]:
        return [self.queried.base] if self.queried.base else self.queried.searches

    def _seen(self) -> Iterator[tuple[str, ListItem]]:
        for page in (page for paged in self._paged_lists for page in paged.pages):
            heading = ""
            for row in self.rows(page).values():
                heading = markup_of(_previous(row)) if self._is_heading(_previous(row)) else heading
                yield identity_of(row, page), ListItem(row, heading)

    @cached_property
    def _headings(self) -> set[tuple[str, frozenset[str]]]:
        """What stands between records."""
        pages = (self.rows(page) for paged in self._paged_lists for page in paged.pages)
        between = (
            _previous(row) for rows in pages for at, row in list(rows.items())[1:] if at - 1 not in rows
        )
        return set(map(_look, between))

    def _is_heading(self, element: Element | None) -> bool:
        return element is not None and _look(element) in self._headings

    def _own_pages(self, items: dict[str, ListItem]) -> dict[str, str]:
        """The text of each record's page, less what most of them have in that place."""
        texts = {}
        for key, item in items.items():
            links = (to for to, _ in anchors_in(item.element, self.queried.key))
            if (reply := self._capture.reply(next(links, ""))) and reply.is_page:
                texts[key] = dict.fromkeys(_placed_texts(tree_of(reply)))
        uses = Counter(each for own in texts.values() for each in own)
        return {
            key: " ".join(text for place, text in own if 2 * uses[place, text] <= len(texts))[:_MOST_CHARS]
            for key, own in texts.items()
        }


def _previous(row: Element) -> Element | None:
    siblings = children(row.getparent())
    return siblings[at - 1] if (at := siblings.index(row)) else None


def _look(element: Element) -> tuple[str, frozenset[str]]:
    return f"{element.tag} {len(element)}", parts_of(element)


def _placed_texts(root: Element) -> Iterator[tuple[str, str]]:
    for element in walk(root):
        if (parent := element.getparent()) is not None:
            place = f"{parent.get('class')} {element.tag}"
            yield from ((place, " ".join(each.text.split())) for each in own_chunks(element))
