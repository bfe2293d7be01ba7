"""Finding the results on a search's pages. They are what a search in vain does not show."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from foreclick.sites.mirror.addresses import (
    RECORD_KEY,
    is_same_page,
    join_query,
    pairs_of,
    path_of,
    record_address,
    route_pairs,
    with_values,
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
_IN_A_HEADING = "parent::*[self::h1 or self::h2 or self::h3 or self::h4 or self::strong]"


class ResultsPage(NamedTuple):
    words: str
    address: str
    root: Element


class ResultRow(NamedTuple):
    """One result. `elements` are siblings, as a `dt` and its `dd` are. `link` leads to its record's page."""

    elements: Sequence[Element]
    link: Element | None
    address: str

    @property
    def text(self) -> str:
        return " ".join(text for each in self.elements for text in texts_of(each))


class _Layout(NamedTuple):
    """Where results stand. The class of a list's item is left out, as it may tell the sort of record."""

    place: str
    tag: str
    kind: str

    @classmethod
    def of(cls, row: Element) -> Self:
        kind = (
            ""
            if row.tag in _ITEMS
            else re.sub(r"\d+|odd|even", "", "".join(row.get("class", "").split()[:1]))
        )
        return cls(_place_of(row.getparent(), with_classes=True), row.tag, kind)

    @property
    def is_an_item(self) -> bool:
        return self.tag in _ITEMS or bool(re.search(r"(?:item|result|card|entry|hit)$", self.kind))


class ResultFinder:
    """Learns from `pages` where results stand, and which of a result's links is its record's."""

    def __init__(self, box: str, empty: ResultsPage, pages: Sequence[ResultsPage]) -> None:
        self._box = box
        self._usual_links = {(_place_of(link), to) for to, link in anchors_in(empty.root, empty.address)}
        self._usual_texts = set(texts_of(empty.root))
        scores: Counter[_Layout] = Counter()
        sizes: Counter[_Layout] = Counter()
        self._telling: set[_Layout] = set()  # Those in which a row has shown the words.
        for page in sorted(pages, key=lambda each: not each.words):
            for layout, (score, size) in self._scores(page).items():
                if page.words or layout in scores:  # Without words, it may show anything.
                    scores[layout] += score
                    sizes[layout] += size
        self.layout = max(
            scores,
            key=lambda e: (e in self._telling, scores[e], e.is_an_item, sizes[e], len(e.place)),
            default=None,
        )
        titles: dict[str, dict[str, int]] = defaultdict(dict)
        for page in pages:
            links = self.new_links(page)
            for row in self._rows(page, links):
                for link in (each for each in row.iter("a") if each in links):
                    size = min(len(text := text_of(link)), _TITLE_CHARS) + _TITLE_CHARS * _has(
                        text, page.words
                    )
                    size += _TITLE_CHARS * bool(link.xpath(_IN_A_HEADING))
                    titles[_steps(row, link)][links[link]] = size
        self._title = max(titles, key=lambda each: sum(titles[each].values()), default="")

    def rows(self, page: ResultsPage) -> list[ResultRow]:
        links, found = self.new_links(page), []
        heads = self._rows(page, links)
        groups = [[head, *_following(head, heads)] for head in heads]
        for group in groups:
            own = [each for each in group[0].iter("a") if each in links]
            link = max(own, key=lambda e: (_steps(group[0], e) == self._title, len(text_of(e))), default=None)
            is_last = group is groups[-1] and len(groups) > 1  # A pager may follow it.
            elements = group[: len(groups[-2])] if is_last else group
            found.append(ResultRow(elements, link, "" if link is None else links[link]))
        return found

    def new_links(self, page: ResultsPage) -> dict[Element, str]:
        """Return where the links lead that a search in vain lacks, and that are no other search."""
        found = {}
        for to, link in anchors_in(page.root, page.address):
            place = _place_of(link)
            vain = to, in_vain(to, page.words), with_values(to, {self._box: NONSENSE})
            is_usual = any((place, each) in self._usual_links for each in vain)
            asks_again = dict(pairs_of(to)).get(self._box, "") == page.words
            if not is_usual and not (asks_again and is_same_page(page.address, to)):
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
        is_listed = (
            not page.words and row.tag == "tr" and any(e not in self._usual_texts for e in texts_of(row))
        )
        return has_link + (has_words or is_listed) if has_link or row.tag in _ITEMS else 0

    def _scores(self, page: ResultsPage) -> dict[_Layout, tuple[int, int]]:
        """How much the rows of each layout look like a long list of results, and how many links they have."""
        links, scores = self.new_links(page), dict[_Layout, tuple[int, int]]()
        marked = [e for e in walk(page.root) if e in links or _has(e.text or "", page.words)]
        for holder in {holder for each in marked for holder in each.iterancestors()}:
            rows: dict[_Layout, list[Element]] = defaultdict(list)
            for row in children(holder):
                is_a_part = row.tag in _PARTS_OF_A_ROW or (row.tag == "a" and not row.get("class"))
                if not is_a_part and self._weight(row, page, links):
                    rows[_Layout.of(row)].append(row)
            for layout, own in rows.items():
                score = len(own) * sum(self._weight(each, page, links) for each in own)
                if any(_has(text_of(each), page.words) for each in own):
                    self._telling.add(layout)
                size = sum(link in links for each in own for link in each.iter("a"))
                scores[layout] = max(scores.get(layout, (0, 0)), (score, size))
        return scores

    def _rows(self, page: ResultsPage, links: Mapping[Element, str]) -> list[Element]:
        rows = page.root.iter(self.layout.tag) if self.layout else ()
        return [each for each in rows if _Layout.of(each) == self.layout and self._weight(each, page, links)]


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
