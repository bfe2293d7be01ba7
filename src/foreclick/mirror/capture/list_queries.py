"""Querying the source's lists: all of their pages, their other orders and filters, and searches."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from random import Random

from foreclick.core.progress import progress
from foreclick.core.selection import in_turns
from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.capture.deadline import Deadline
from foreclick.mirror.capture.forms import forms_in, only_reads
from foreclick.mirror.capture.reading_forms import search_box
from foreclick.mirror.capture.survey import PageSummary, words_in
from foreclick.mirror.evidence import Done, Form, Forwarded, Gap, ListCapture, ListLayout, ListPages
from foreclick.mirror.faults import left_out_on_fault
from foreclick.mirror.lists import identity_of, layout_in, next_page, paging_key, rows_in
from foreclick.mirror.markers import make_marker
from foreclick.mirror.results import NONSENSE
from foreclick.sites.mirror.addresses import (
    is_same_page,
    join_query,
    pairs_of,
    path_of,
    route_of,
    with_values,
    without,
)
from foreclick.sites.mirror.documents import Element, anchors_in, select, text_of, texts_of

_LISTS, _LISTS_OF_A_KIND, _VARIATIONS = 10, 2, 24
_PAGES, _PAGES_OF_A_SEARCH = 60, 6
_HARVESTS, _IDLE_HARVESTS, _HELD_OUT = 40, 6, 3
_OPERATORS = re.compile(r"contains|[<>]|(?:greater|less) than", re.IGNORECASE)


def query_lists(reader: SourceReader, survey: PageSummary, deadline: Deadline) -> None:
    """Query each list and search. Plain lists come first, since a search may show the same records."""
    common, records = survey.common, set[str]()
    vocabulary = Counter(words_in([each for each in survey.texts if each not in common]))
    lists = in_turns(
        sorted(survey.lists, key=lambda e: e != route_of(e) and "?" in e), route_of, _LISTS_OF_A_KIND
    )
    searches: dict[tuple[str, str], Form] = {}
    for each in (each for each in survey.searches.values() if each.form.method == "GET"):
        searches.setdefault((path_of(each.asking) + route_of(each.asking), each.box), each.form)
    starts: list[str | Form] = [*lists[:_LISTS], *list(searches.values())[:_LISTS]]
    for start in progress(starts, "Asking lists"):
        key = start if isinstance(start, str) else f"{start.action} {search_box(start)}"
        variations = (paged for each in reader.capture.notes(ListCapture) for paged in each.variations)
        varied = {page for paged in variations for page in paged.pages}
        if not (reader.capture.has(Done, key) or key in varied or deadline.has_passed):
            with left_out_on_fault(f"queries of {key}", reader.capture):
                _ListExplorer(reader, common, vocabulary, records, deadline).run(start)
            reader.capture.note(Done(key=key))


@dataclass
class _ListExplorer:
    reader: SourceReader
    common: set[str]
    vocabulary: Counter[str]
    records: set[str]
    deadline: Deadline
    layout: ListLayout = field(init=False)
    paging: str = ""
    rows: dict[str, list[str]] = field(default_factory=dict)  # The texts of each record that was seen.

    def run(self, start: str | Form) -> None:
        form = None if isinstance(start, str) else start
        box = search_box(form) if form else ""
        asking = without(join_query(path_of(form.action), form.sends.items()), box) if form else str(start)
        if not (layout := self._layout(asking, box)):
            return
        self.layout = layout
        base = self._plainest(asking)
        earlier = next((each for each in self.reader.capture.notes(ListCapture) if each.key == base), None)
        if earlier and (earlier.search or not box):
            return
        paged = self._read_pages(base, _PAGES)
        if not (self.rows or box) or (self.rows and not paged.is_whole):
            too_long = f"its pages could not all be read, or are more than {_PAGES}"
            reason = too_long if self.rows else "it shows no record"
            self.reader.capture.note(Gap(key=f"queries of {base}", reason=reason))
            return
        has_base = bool(self.rows)
        searches, held_out = self._search(asking, box, has_base) if box else ([], [])
        model = paged if has_base else max(searches, key=lambda each: len(each.pages))
        variations = [*self._vary(model.pages[0], box), *(self._vary_form(form, box) if form else ())]
        pairs = {pair for page in (asking, *paged.pages) for pair in pairs_of(page)}
        pairs |= {p for each in searches for page in each.pages[1:] for p in pairs_of(page) if p[0] != box}
        neutral = {"=".join(pair) for pair in pairs if pair not in pairs_of(base) and pair[0] != self.paging}
        self.reader.capture.note(
            ListCapture(
                key=base,
                layout=layout,
                paging=self.paging,
                search=box,
                asking=asking,
                offered_on=form.page if form else "",
                neutral=tuple(sorted({*neutral, *(earlier.neutral if earlier else ())})),
                base=paged if has_base else None,
                searches=tuple(searches),
                variations=tuple(variations),
                held_out=tuple(held_out),
            )
        )

    def _layout(self, asking: str, box: str) -> ListLayout | None:
        """A search's list is what a page with results has, and a page without them lacks."""
        empty = self.reader.page(with_values(asking, {box: NONSENSE}), "query") if box else None
        if box and not empty:
            return None
        elsewhere = self.common | set(texts_of(empty[1]) if empty else ())
        words = [word for word, _ in self.vocabulary.most_common(6)] if box else []
        pages = filter(
            None, (self.reader.page(with_values(asking, {box: each}), "query") for each in ("", *words))
        )
        best = None
        for _, root in pages:
            if (layout := layout_in(root, elsewhere)) and (not best or layout[0] > best[0]):
                best = layout
            if best and best[0] > 300:
                break
        return best[1] if best else None

    def _shown(self, address: str) -> list[str]:
        page = self.reader.page(address, "query")
        return [text_of(row) for row in rows_in(page[1], self.layout).values()] if page else []

    def _plainest(self, address: str) -> str:
        """Without the keys that leave its records as they are."""
        if shown := self._shown(address):
            for key, _ in pairs_of(address)[:12]:
                if self._shown(without(address, key)) == shown:
                    address = without(address, key)
        return address

    def _read_pages(self, address: str, limit: int) -> ListPages:
        pages: list[str] = []
        while address and len(pages) < limit:
            if not (page := self.reader.page(address, "query")) or page[0] in pages:
                break
            address, root = page
            pages.append(address)
            if reply := self.reader.capture.reply(address):
                self.reader.gather(address, reply)
            self.rows |= {identity_of(e, address): texts_of(e) for e in rows_in(root, self.layout).values()}
            following = next_page(root, address, len(pages))
            self.paging = self.paging or (following and paging_key(address, following))
            address = following
        return ListPages(pages=tuple(pages), is_whole=bool(pages) and (not address or address in pages))

    def _search(self, asking: str, box: str, has_base: bool) -> tuple[list[ListPages], list[str]]:
        """Whole words, pairs, parts of words, and words from elsewhere tell the kinds of search apart."""
        paged_lists: dict[str, ListPages] = {}

        def ask(words: str) -> None:
            paged_lists[words] = paged_lists.get(words) or self._read_pages(
                with_values(asking, {box: words}), _PAGES_OF_A_SEARCH
            )

        ask(NONSENSE)
        for word in () if has_base else self._common_words(paged_lists):
            ask(word)
        self.records |= self.rows.keys()
        titles = [own[:2] for own in map(words_in, self.rows.values()) if own]
        Random(0).shuffle(titles)
        tried, in_titles = titles[:5], {word for each in titles for word in each}
        parts = [part for first, *_ in tried[:2] for part in (first[:-2], first[1:])]
        deeper = [word for word, _ in self.vocabulary.most_common(60) if word not in in_titles]
        for words in (*(each[-1] for each in tried), *map(" ".join, tried[:3]), *parts, *deeper[:3]):
            ask(words)
        spare = (
            with_values(asking, {box: words}) for each in titles[::-1] for words in (each[0], " ".join(each))
        )
        return [each for each in paged_lists.values() if each.pages], list(
            islice(filter(self.reader.hold_out, spare), _HELD_OUT)
        )

    def _common_words(self, asked: Collection[str]) -> Iterator[str]:
        """Common words, for as long as they find new records. Some lists show none without a search."""
        idle = 0
        while len(asked) < _HARVESTS and idle < _IDLE_HARVESTS and not self.deadline.has_passed:
            known = len(self.rows.keys() | self.records)
            seen = Counter(words_in([text for each in self.rows.values() for text in each]))
            unasked = (word for word, _ in (self.vocabulary + seen).most_common(400) if word not in asked)
            if not (word := next(unasked, "")):
                return
            yield word
            idle = 0 if len(self.rows.keys() | self.records) > known else idle + 1

    def _vary(self, address: str, box: str) -> Iterator[ListPages]:
        """Each link or choice that changes one key. A sorted page may offer its reverse."""
        self.records |= self.rows.keys()
        waiting, seen, keys = [address], {address}, Counter[str]()
        for at, current in enumerate(waiting):
            if (
                at > _VARIATIONS
                or self.deadline.has_passed
                or not (page := self.reader.page(current, "query"))
            ):
                continue
            if at:
                yield self._read_pages(current, 1)
            for each in _offers(page[1], page[0]):
                added = [e for e in pairs_of(each) if e not in pairs_of(address) and e[0] != self.paging]
                is_new = each not in seen and not _is_a_later_page(each, self.paging)
                if is_new and len(added) == 1 and added[0][0] != box and keys[added[0][0]] < 8:
                    keys[added[0][0]] += 1
                    seen.add(each)
                    waiting.append(each)

    def _vary_form(self, form: Form, box: str) -> Iterator[ListPages]:
        """A form of column, operator and value is tried with a value from each column."""
        page = self.reader.page(form.page, "query")
        rows = list(rows_in(page[1], self.layout).values()) if page else []
        headers = select(rows[0], "(ancestor::table[1]//tr[th])[1]/th") if rows else []
        names = ["".join(re.findall(r"\w+", text_of(each))[:1]) for each in headers]
        selects = [each for each in form.fields if each.type == "select"]
        column = next((each for each in selects if len(set(each.options.values()) & set(names)) > 1), None)
        value = next((e.name for e in form.fields if e.type == "text" and e.name != box), box)
        if not column:
            return
        operators = [
            {each.name: key}
            for each in selects
            for key, label in each.options.items()
            if _OPERATORS.fullmatch(label)
        ]
        asking = join_query(path_of(form.action), form.sends.items())
        cells = dict(zip(names, map(text_of, rows[len(rows) // 2].findall("td")), strict=False))
        for key, label in [each for each in column.options.items() if cells.get(each[1])][:8]:
            for operator in ({}, *operators[:3]):
                text = cells[label].split()[0] if operator else cells[label]
                text = text[: max(len(text) - 1, 1)] if operator else text
                yield self._read_pages(with_values(asking, {column.name: key, value: text, **operator}), 1)
            if not self.reader.capture.has(Done, f"forward {asking}"):
                choices = {column.name: key, **next(iter(operators), {})}
                self._try_forward(with_values(asking, choices), [value, box], list(choices))
                self.reader.capture.note(Done(key=f"forward {asking}"))

    def _try_forward(self, address: str, boxes: list[str], choices: list[str]) -> None:
        address = with_values(address, {each: make_marker(Random(each)) for each in boxes})
        if (reply := self.reader.fresh(address)) and (to := reply.leads_to):
            self.reader.capture.note(Forwarded(key=address, location=to, shows=(*choices, *boxes)))


def _is_a_later_page(address: str, paging: str) -> bool:
    return dict(pairs_of(address)).get(paging, "1") not in ("0", "1")


def _offers(root: Element, address: str) -> Iterator[str]:
    yield from (to for to, _ in anchors_in(root, address) if is_same_page(address, to))
    for form in forms_in(root, address):
        if path_of(form.action) == path_of(address) and only_reads(form):
            for each in form.fields:
                yield from (with_values(address, {each.name: value}) for value in list(each.options)[:8])
