"""Finding the results on a search's pages. They are what a search in vain does not show."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from foreclick.sites.mirror.addresses import (
    RECORD_KEY,
    join_query,
    pairs_of,
    path_of,
    record_address,
    route_pairs,
)
from foreclick.sites.mirror.documents import Element, anchors_in, children, text_of, texts_of, walk

NONSENSE = "qxjzvwk"
_PARTS_OF_A_ROW = frozenset(
    {
        "td",
        "th",
        "span",
        "option",
        "label",
        "dd",
        "b",
        "strong",
        "em",
        "mark",
        "head",
        "body",
        "main",
        "nav",
        "header",
        "footer",
        "aside",
    }
)
_ITEMS = frozenset({"li", "tr", "article", "dt"})
_TITLE_CHARS = 40


class ResultsPage(NamedTuple):
    words: str
    address: str
    root: Element


class Row(NamedTuple):
    """One result. `elements` are siblings, as a `dt` and its `dd` are. `link` leads to its record's page."""

    elements: Sequence[Element]
    link: Element | None
    address: str

    @property
    def text(self) -> str:
        return " ".join(text for each in self.elements for text in texts_of(each))


class ResultFinder:
    """Learns from `pages` where results stand, and which of a result's links is its record's."""

    def __init__(self, box: str, empty: ResultsPage, pages: Sequence[ResultsPage]) -> None:
        self._box = box
        self._usual_links = {(_place_of(link), to) for to, link in anchors_in(empty.root, empty.address)}
        self._usual_texts = set(texts_of(empty.root))
        scores: Counter[tuple[str, str]] = Counter()
        for page in pages:
            scores.update(self._scores(page))
        self.layout = max(scores, key=lambda e: (scores[e], e[1] in _ITEMS, -len(e[0])), default=None)
        titles: dict[str, dict[str, int]] = defaultdict(dict)
        for page in pages:
            links = self.new_links(page)
            for row in self._rows(page, links):
                for link in (each for each in row.iter("a") if each in links):
                    size = min(len(text := text_of(link)), _TITLE_CHARS) + _TITLE_CHARS * _has(
                        text, page.words
                    )
                    titles[_steps(row, link)][links[link]] = size
        self._title = max(titles, key=lambda each: sum(titles[each].values()), default="")

    def rows(self, page: ResultsPage) -> list[Row]:
        links, found = self.new_links(page), []
        heads = self._rows(page, links)
        groups = [[head, *_following(head, heads)] for head in heads]
        for group in groups:
            own = [each for each in group[0].iter("a") if each in links]
            link = max(own, key=lambda e: (_steps(group[0], e) == self._title, len(text_of(e))), default=None)
            is_last = group is groups[-1] and len(groups) > 1  # A pager may follow it.
            elements = group[: len(groups[-2])] if is_last else group
            found.append(Row(elements, link, "" if link is None else links[link]))
        return found

    def new_links(self, page: ResultsPage) -> dict[Element, str]:
        """Return where the links lead that a search in vain lacks, and that are no other search."""
        found = {}
        for to, link in anchors_in(page.root, page.address):
            place = _place_of(link)
            is_usual = any((place, each) in self._usual_links for each in (to, in_vain(to, page.words)))
            asks_again = (
                path_of(to) == path_of(page.address) and dict(pairs_of(to)).get(self._box) == page.words
            )
            if not is_usual and not (asks_again and route_pairs(to) == route_pairs(page.address)):
                found[link] = without_echo(to, page.words)
        return found

    def is_new(self, text: str, words: str) -> bool:
        return text not in self._usual_texts and in_vain(text, words) not in self._usual_texts

    def is_heading(self, element: Element, page: ResultsPage) -> bool:
        """Whether it names one group of these results, where another search would have another."""
        return (
            len(element) < 2
            and self.is_new(text_of(element), page.words)
            and not _has(text_of(element), page.words)
        )

    def _weight(self, row: Element, page: ResultsPage, links: Mapping[Element, str]) -> int:
        if row.tag == "tr" and row.find("td") is None:
            return 0
        has_link = any(each in links for each in row.iter("a"))
        has_words = any(_has(each, page.words) and self.is_new(each, page.words) for each in texts_of(row))
        has_words |= has_link and _has(text_of(row), page.words)
        if row.tag in _ITEMS and not has_words:  # A marked word is a text of its own, like the echo.
            has_words = (
                _has(text_of(row), page.words) and self.is_new(text_of(row), page.words) and len(row) > 1
            )
        return has_link + has_words if has_link or row.tag in _ITEMS else 0

    def _scores(self, page: ResultsPage) -> dict[tuple[str, str], int]:
        """By the place of a holder and a tag, how much its children look like a long list of results."""
        links, scores = self.new_links(page), defaultdict[tuple[str, str], int](int)
        is_marked = [e for e in walk(page.root) if e in links or _has(e.text or "", page.words)]
        for holder in {holder for each in is_marked for holder in each.iterancestors()}:
            weights: dict[str, list[int]] = defaultdict(list)
            for row in children(holder):
                is_a_part = row.tag in _PARTS_OF_A_ROW or (row.tag == "a" and not row.get("class"))
                if not is_a_part and (weight := self._weight(row, page, links)):
                    weights[row.tag].append(weight)
            for tag, own in weights.items():
                key = _place_of(holder, True), tag
                scores[key] = max(scores[key], sum(own) * len(own))
        return scores

    def _rows(self, page: ResultsPage, links: Mapping[Element, str]) -> list[Element]:
        place, tag = self.layout or ("", "a")
        rows = (each for each in page.root.iter(tag) if _place_of(each.getparent(), True) == place)
        return [each for each in rows if self._weight(each, page, links)]


def in_vain(text: str, words: str) -> str:
    """Return what a text that repeats the words is in a search in vain."""
    return re.sub(re.escape(words), NONSENSE, text, flags=re.IGNORECASE) if words else text


def without_echo(address: str, words: str) -> str:
    """A result's link may pass the words on, so that its page can mark them."""
    own = {words.casefold(), *words.casefold().split()}
    pairs, route = pairs_of(record_address(address)), route_pairs(address)
    kept = [(k, v) for k, v in pairs if v.casefold() not in own or RECORD_KEY.fullmatch(k) or (k, v) in route]
    return join_query(path_of(address), kept)


def _has(text: str, words: str) -> bool:
    return bool(words) and words.casefold() in text.casefold()


def _place_of(element: Element | None, with_classes: bool = False) -> str:
    holders = () if element is None else (element, *element.iterancestors())
    classes = holders[:2] if with_classes and len(holders) > 3 else ()
    return " ".join(
        (*(each.tag for each in holders), *(c for e in classes for c in e.get("class", "").split()[:1]))
    )


def _steps(row: Element, link: Element) -> str:
    holders = [link, *link.iterancestors()]
    return " ".join(
        f"{e.tag}{len(list(e.itersiblings(e.tag, preceding=True)))}" for e in holders[: holders.index(row)]
    )


def _following(head: Element, heads: Sequence[Element]) -> Iterator[Element]:
    siblings = children(head.getparent())
    for each in siblings[siblings.index(head) + 1 :][:3]:
        if each in heads or each.tag == head.tag or each.tag not in ("dd", "p", "div", "small", "br", "hr"):
            return
        yield each
