"""A table in an order that was never recorded, where another table has shown what that query does."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from foreclick.sites.mirror.addresses import PAGING_KEY, pairs_of, path_of
from foreclick.sites.mirror.documents import (
    Element,
    HttpReply,
    anchors_in,
    children,
    reply_of,
    select,
    text_of,
    tree_of,
)
from foreclick.sites.mirror.search import Pages

_MOST_PAGES, _FEWEST_VALUES = 4, 3


class _Column(NamedTuple):
    header: Element
    rows: list[Element]
    texts: list[str]

    @classmethod
    def under(cls, header: Element) -> "_Column":
        """It has no rows if any of them is another shape, such as a group's heading."""
        at, width = (headers := children(header.getparent())).index(header), len(headers)
        rows = select(header, "ancestor::table[1]/tbody/tr[td] | ancestor::table[1]/tr[td]")
        rows *= all(len(children(row)) == width for row in rows)
        return cls(header, rows, [text_of(children(row)[at]).casefold() for row in rows])

    @property
    def has_words(self) -> bool:
        """Sites differ in where they put blanks and numbers."""
        return bool(self.texts) and all(each[:1].isalpha() for each in self.texts)

    @property
    def is_descending(self) -> bool | None:
        """None unless its texts are plainly in alphabetical order, one way or the other."""
        if len(set(self.texts)) < _FEWEST_VALUES or not self.has_words:
            return None
        return next((each for each in (False, True) if sorted(self.texts, reverse=each) == self.texts), None)


def sorted_by_header(address: str, recorded: Sequence[str], page: Pages) -> HttpReply | None:
    """Sort a list that has all its rows on one page, and whose column's header links to this address."""
    path, _, query = address.partition("?")
    examples = [each for each in recorded if query and each.partition("?")[2] == query][:_MOST_PAGES]
    lists = sorted((each for each in recorded if examples and path_of(each) == path), key=len)
    for plain, reply in islice(((each, page(each)) for each in lists), _MOST_PAGES):
        if not (reply and reply.is_page) or _has_more_pages(root := tree_of(reply), plain):
            continue
        headers = (each for each in root.iter("th") if address in dict(anchors_in(each, plain)))
        if (header := next(headers, None)) is None or not (column := _Column.under(header)).has_words:
            continue
        for example in examples:
            if (shown := _column_named(text_of(header), page(example))) and shown.is_descending is not None:
                _sort(column, shown.is_descending)
                _take_links(column, shown, example, path)
                return reply_of(root, reply)
    return None


def _has_more_pages(root: Element, address: str) -> bool:
    own = (to for to, _ in anchors_in(root, address) if path_of(to) == path_of(address))
    return any(PAGING_KEY.search(key) and value != "1" for to in own for key, value in pairs_of(to))


def _column_named(name: str, reply: HttpReply | None) -> _Column | None:
    headers = tree_of(reply).iter("th") if reply and reply.is_page else ()
    return next((_Column.under(each) for each in headers if text_of(each) == name), None)


def _sort(column: _Column, is_descending: bool) -> None:
    holder = column.rows[0].getparent()
    rows = sorted(zip(column.texts, column.rows, strict=True), key=lambda e: e[0], reverse=is_descending)
    holder.extend(row for _, row in rows)


def _take_links(column: _Column, shown: _Column, example: str, path: str) -> None:
    """The header of a sorted column has an arrow, and leads to the reverse order."""
    column.header.attrib.update(shown.header.attrib)
    for ours, (to, theirs) in zip(column.header.iter("a"), anchors_in(shown.header, example), strict=False):
        ours.attrib.update({**theirs.attrib, "href": path + to.removeprefix(path_of(to))})
