"""Asking each search for enough words to see its results, its empty page and the records that it covers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from foreclick.core.progress import progress
from foreclick.core.selection import in_turns
from foreclick.mirror.capture.crawler import Crawler, SourceReader
from foreclick.mirror.capture.deadline import Deadline
from foreclick.mirror.capture.reading_forms import reading_forms
from foreclick.mirror.capture.survey import OfferedSearch, PageSummary, words_in
from foreclick.mirror.evidence import Done, Gap, SearchCapture
from foreclick.mirror.faults import left_out_on_fault
from foreclick.mirror.lists import next_page
from foreclick.mirror.results import NONSENSE, ResultFinder, ResultRow, ResultsPage
from foreclick.sites.mirror.addresses import (
    POSTED,
    is_likely_aside,
    is_sibling,
    path_of,
    route_of,
    route_pairs,
    with_values,
)
from foreclick.sites.mirror.documents import text_of, texts_of, tree_of
from foreclick.sites.mirror.search import differences, unexplained

_SEARCHES, _VARIANTS = 60, 12
_FIRST_WORDS, _MORE_WORDS, _IDLE_WORDS = 10, 24, 4
_PAGES, _PAGES_OF_A_LIST = 3, 20
_VALUES_OF_A_FREE_KEY, _READING_SECONDS = 3, 5


def query_searches(reader: SourceReader, crawler: Crawler, deadline: Deadline) -> None:
    """Query each search a little, and then each in depth. The records that they find are then read."""
    survey, asked = crawler.survey, list[_Search]()
    offered = sorted(survey.searches, key=survey.weight, reverse=True)
    # One list under its several filters must not keep another list waiting.
    offered = in_turns(offered, lambda each: (crawler.route_of(path_of(each[0])), each[1]))
    beginning, left = deadline.share(2 / 3), 0
    for search in progress([_Search(reader, survey, survey.searches[each]) for each in offered], "Searching"):
        if reader.capture.has(Done, search.key):
            continue
        if beginning.has_passed or len(asked) == _SEARCHES:
            left += 1
            continue
        with left_out_on_fault(search.key, reader.capture):
            if not any(each.covers(search) for each in asked) and search.begin():
                asked.append(search)
                if len(asked) == 1:  # The site's main search is not kept waiting.
                    search.deepen(deadline.share(0.5))
            else:
                reader.capture.note(Done(key=search.key))
    for search in progress(asked, "Searching further"):
        with left_out_on_fault(search.key, reader.capture):
            search.deepen(deadline)
        for address in search.records:
            crawler.offer(address, survey.names.get(address, ""), 1)
    reader.capture.forget(Gap, "searches")
    if left:
        reader.capture.note(
            Gap(key="searches", reason=f"{left:,} forms were not tried. Run the command again")
        )
    crawler.run(_READING_SECONDS)


def leave_searches(reader: SourceReader) -> None:
    """The session may keep the last words that were sent by POST, and hide a new record from its list."""
    for each in reader.capture.notes(SearchCapture):
        if POSTED in each.asking and reader.source.posted.request_for(each.asking):
            reader.fresh(each.asking)


class _Search:
    def __init__(self, reader: SourceReader, survey: PageSummary, offered: OfferedSearch) -> None:
        self._reader, self._survey, (self._form, self.asking, self.box) = reader, survey, offered
        self.key = f"search {self.asking} {self.box}"
        self.records: dict[str, ResultRow] = {}
        self._pages: dict[str, list[ResultsPage]] = {}
        # Enter presses the first button that a script has left, and that may have no name.
        buttons = (name for name in self._form.buttons if self._form.method == "GET")
        self._neutral = {f"{name}=*" for name in buttons if name not in dict(route_pairs(self.asking))}
        self._variants, self._shared = 0, ""
        self._finder: ResultFinder | None = None

    def begin(self) -> bool:
        """Ask until the results can be told from their page, and return whether they can."""
        if not (empty := self._ask(NONSENSE)):
            return False
        self._ask("")
        for word in self._first_words(empty[0]):
            self._ask(word)
            finder = ResultFinder(self.box, empty[0], [e for own in self._pages.values() for e in own[:1]])
            if most := max(len(finder.rows(page)) for own in self._pages.values() for page in own[:1]):
                self._finder = finder
            if most > 1:
                break
        self._note()
        if self._finder:
            self._cover_its_own_forms()
        else:
            reason = "no word that was tried found anything, so its results are not known"
            self._reader.capture.note(Gap(key=self.key, reason=reason))
        self._leave()
        return bool(self._finder)

    def deepen(self, deadline: Deadline) -> None:
        if deadline.has_passed or self._reader.capture.has(Done, self.key):
            return
        for words in list(self._pages):
            self._take(words)
        self._try_kinds_of_words()
        self._cover(deadline)
        self._leave()
        self._note()
        self._reader.capture.note(Done(key=self.key))

    def _leave(self) -> None:
        if POSTED in self.asking:  # The session may keep the last words, and filter every list by them.
            self._reader.fresh(self.asking)

    def covers(self, other: "_Search") -> bool:
        """Whether another form is the same search. Its hidden fields may only name the page that has it."""
        if self.box != other.box or route_pairs(self.asking) != route_pairs(other.asking):
            return False
        if not (differing := unexplained(differences(other.asking, self.asking), sorted(self._neutral))):
            return True
        # A form that is sent to its own page has another path on each.
        is_elsewhere = path_of(self.asking) != path_of(other.asking)
        is_everywhere = is_elsewhere and route_pairs(self.asking) and is_sibling(other.asking, self.asking)
        if self._variants == _VARIANTS or (is_elsewhere and not is_everywhere):
            return False
        self._variants += 1
        words = max(filter(None, self._pages), key=lambda each: len(self._found(self._pages[each][:1])))
        is_same = self._found(other._ask(words)[:1]) == self._found(self._pages[words][:1])
        other._leave()
        if is_same and self._lists_the_same(other):
            self._neutral |= differing
            keys = Counter(each.partition("=")[0] for each in self._neutral)
            free = {key for key, count in keys.items() if count > _VALUES_OF_A_FREE_KEY}
            free |= {each.partition("=")[0] for each in differing if is_likely_aside(*each.split("=", 1))}
            self._neutral |= {f"{key}=*" for key in free}
            self._note()
            return True
        return False

    def _lists_the_same(self, other: "_Search") -> bool:
        listed = self._found(self._ask("")[:1])
        return not listed or listed == self._found(other._ask("")[:1])

    def _cover_its_own_forms(self) -> None:
        """A page of results offers the search again, perhaps with other fields."""
        reader, page = self._reader, self._pages[NONSENSE][0]
        for each in reading_forms(page.root, page.address, reader.source, reader.capture):
            self.covers(_Search(reader, self._survey, OfferedSearch(each.form, each.asking, each.box)))

    def _note(self) -> None:
        pages = {words: tuple(each.address for each in own) for words, own in self._pages.items() if own}
        neutral = tuple(sorted(self._neutral))
        self._reader.capture.note(
            SearchCapture(key=self.key, asking=self.asking, box=self.box, neutral=neutral, pages=pages)
        )

    def _ask(self, words: str) -> list[ResultsPage]:
        if words not in self._pages:
            found = self._page(with_values(self.asking, {self.box: words}), words)
            is_elsewhere = found and not words and not self._is_like_empty(found.address)
            self._pages[words] = [found] if found and not is_elsewhere else []
        return self._pages[words]

    def _page(self, address: str, words: str) -> ResultsPage | None:
        """A search may be kept in the session, and lead to the same address whatever the words."""
        reader = self._reader
        reply = reader.reply(address, "query")
        if reply and (to := reply.leads_to) and POSTED in address and not self._is_its_own(to, words):
            reply = reader.fresh(to)
            if reply and reply.is_page:
                reader.capture.record(address, reply, "query")
        if not (page := reader.page(address, "query")):
            return None
        if reply := reader.capture.reply(page[0]):
            reader.gather(page[0], reply, page[1])
        return ResultsPage(words, *page)

    def _is_like_empty(self, address: str) -> bool:
        """Without words, a search may lead back to the page that has its form."""
        routes = {route_of(page.address) for page in self._pages.get(NONSENSE, ())}
        return route_of(address) in {route_of(self.asking), *routes}

    def _is_its_own(self, address: str, words: str) -> bool:
        if words == NONSENSE:
            self._shared = address if NONSENSE not in address else ""
        return address != self._shared

    def _found(self, pages: Iterable[ResultsPage]) -> list[str]:
        return [row.address + re.sub(r"\d", "", row.text) for page in pages for row in self._rows(page)]

    def _rows(self, page: ResultsPage) -> list[ResultRow]:
        return self._finder.rows(page) if self._finder else []

    def _first_words(self, empty: ResultsPage) -> list[str]:
        """The words that most records have: those that it lists unasked, or else the site's."""
        finder, usual = ResultFinder(self.box, empty, []), set(words_in(texts_of(empty.root)))
        listed = [text_of(link) for page in self._ask("") for link in finder.new_links(page)]
        unasked = [text for page in self._ask("") for text in texts_of(page.root) if finder.is_new(text, "")]
        names = {each for each in self._survey.names.values() if " " in each} - self._survey.common
        pools = [e for e in listed if " " in e], unasked, names, set(self._survey.texts) - self._survey.common
        words = ([word for word in self._commonest(each) if word not in usual] for each in pools)
        return list(dict.fromkeys(word for each in words for word in each[:4]))[:_FIRST_WORDS]

    def _commonest(self, texts: Iterable[str]) -> list[str]:
        uses = Counter(word for text in sorted(texts) for word in dict.fromkeys(words_in([text])))
        return [word for word, _ in uses.most_common() if word not in self._pages]

    def _cover(self, deadline: Deadline) -> None:
        """Ask for the words of the records that have not been found, for as long as that finds any."""
        # One that lists records unasked likely lists them all.
        idle, tried = (_IDLE_WORDS - 1) * bool(self._found(self._ask(""))), set[str]()
        for _ in range(_MORE_WORDS):
            unseen = set(self._unseen_names()) - tried
            if (
                idle == _IDLE_WORDS
                or deadline.has_passed
                or not (word := next(iter(self._commonest(unseen)), ""))
            ):
                return
            tried |= {each for each in unseen if word in each.lower()}
            idle = 0 if self._take(word) else idle + 1

    def _unseen_names(self) -> Iterator[str]:
        kinds = list({route_of(each): each for each in self.records}.values())[:8]
        for address, name in self._survey.names.items():
            if address not in self.records and any(is_sibling(address, each) for each in kinds):
                yield name

    def _take(self, words: str) -> bool:
        """Read a search's pages, and return whether they have a new record."""
        pages, known = self._ask(words), len(self.records)
        while 0 < len(pages) < (_PAGES if words else _PAGES_OF_A_LIST) and (
            following := next_page(pages[-1].root, pages[-1].address, len(pages))
        ):
            if not (page := self._page(following, words)):
                break
            pages.append(page)
        self.records |= {row.address: row for page in pages for row in self._rows(page) if row.address}
        return len(self.records) > known

    def _try_kinds_of_words(self) -> None:
        """Parts of a word, words deep in a record, and a whole title tell the kinds of search apart."""
        uses = self._survey.texts
        found = [
            words
            for words, own in self._pages.items()
            if len(words) > 5 and words != NONSENSE and self._found(own)
        ]
        asks = [part for word in found[:1] for part in (word[:-2], word[2:])]
        for address, row in list(self.records.items())[:2]:
            if (reply := self._reader.capture.reply(address)) and reply.is_page:
                prose = (each for each in texts_of(tree_of(reply)) if len(each.split()) > 4)
                texts = sorted((e for e in prose if e not in row.text), key=lambda e: (uses[e], -len(e), e))
                asks += [e for e in words_in(texts[:1])[::-1] if len(e) > 5 and e not in row.text.lower()][:1]
            asks += [" ".join(row.link.text_content().split())[:200]] if row.link is not None else []
        for words in filter(None, asks):
            self._take(words)
