"""Asking each search for enough words to see its results, its empty page and the records that it covers."""

from collections import Counter
from collections.abc import Iterable, Iterator

from foreclick.core.progress import progress
from foreclick.core.selection import in_turns
from foreclick.mirror.capture.crawler import Crawler, SourceReader
from foreclick.mirror.capture.deadline import Deadline
from foreclick.mirror.capture.reading_forms import reading_forms
from foreclick.mirror.capture.survey import OfferedSearch, Survey, words_in
from foreclick.mirror.evidence import Done, Gap, SearchCapture
from foreclick.mirror.lists import next_page
from foreclick.mirror.results import NONSENSE, ResultFinder, ResultsPage, Row
from foreclick.sites.mirror.addresses import (
    POSTED,
    is_likely_aside,
    is_sibling,
    path_of,
    route_of,
    route_pairs,
    with_values,
    without,
)
from foreclick.sites.mirror.documents import texts_of, tree_of
from foreclick.sites.mirror.search import differences, unexplained

_SEARCHES, _VARIANTS = 24, 60
_FIRST_WORDS, _MORE_WORDS, _IDLE_WORDS, _PAGES = 4, 16, 4, 3
_VALUES_OF_A_FREE_KEY, _READING_SECONDS = 3, 5


def query_searches(reader: SourceReader, crawler: Crawler, deadline: Deadline) -> None:
    """Query each search, those that most pages offer first. The records that they find are then read."""
    survey, asked = crawler.survey, list[_Search]()
    offered = sorted(survey.searches, key=lambda each: -survey.offers[each])
    offered = in_turns(offered, lambda each: (crawler.route_of(each[0]), each[1]))
    for search in progress((_Search(reader, survey, survey.searches[each]) for each in offered), "Searching"):
        if deadline.has_passed or len(asked) == _SEARCHES:
            break
        if reader.capture.has(Done, search.key) or any(each.covers(search) for each in asked):
            continue
        if search.run():
            asked.append(search)
            search.cover_its_own_forms()
            for address in search.records:
                crawler.offer(address, survey.names.get(address, ""), 1)
        reader.capture.note(Done(key=search.key))
    crawler.run(_READING_SECONDS)


class _Search:
    def __init__(self, reader: SourceReader, survey: Survey, offered: OfferedSearch) -> None:
        self._reader, self._survey, (self._form, self.asking, self.box) = reader, survey, offered
        self.key = f"search {self.asking} {self.box}"
        self.records: dict[str, Row] = {}
        self._pages: dict[str, list[ResultsPage]] = {}
        self._neutral: set[str] = set()
        self._variants, self._shared = 0, ""
        self._finder: ResultFinder | None = None

    def run(self) -> bool:
        """Return whether it was seen to find anything."""
        if not (empty := self._ask(NONSENSE)):
            return False
        for _ in range(2):
            for word in self._first_words():
                self._ask(word)
            pages = [page for own in self._pages.values() for page in own[:1] if page.words != NONSENSE]
            finder = ResultFinder(self.box, empty[0], pages)
            if self._most_rows(finder) > 1:
                break
        if self._most_rows(finder):
            self._finder = finder
            self._cover()
            self._try_kinds_of_words()
            self._note()
        else:
            reason = "no word that was tried found anything, so its results are not known"
            self._reader.capture.note(Gap(key=self.key, reason=reason))
        if POSTED in self.asking:  # The session may keep the last words, and filter every list by them.
            self._reader.fresh(self.asking)
        return bool(self._finder)

    def covers(self, other: "_Search") -> bool:
        """Whether another form is the same search. Its hidden fields may only name the page that has it."""
        if not (
            self._finder and self.box == other.box and route_pairs(self.asking) == route_pairs(other.asking)
        ):
            return False
        if not (differing := unexplained(differences(other.asking, self.asking), sorted(self._neutral))):
            return True
        is_elsewhere = path_of(self.asking) != path_of(other.asking)
        if self._variants == _VARIANTS or (is_elsewhere and not is_sibling(other.asking, self.asking)):
            return False
        self._variants += 1
        for words in sorted(self._pages, key=lambda each: -len(self._found(self._pages[each][:1])))[:2]:
            if self._found(other._ask(words)[:1]) != self._found(self._pages[words][:1]):
                return False
        self._neutral |= differing
        keys = Counter(each.partition("=")[0] for each in self._neutral)
        self._neutral |= {f"{key}=*" for key, count in keys.items() if count > _VALUES_OF_A_FREE_KEY}
        self._neutral |= {f"{e.partition('=')[0]}=*" for e in differing if is_likely_aside(*e.split("=", 1))}
        self._note()
        return True

    def cover_its_own_forms(self) -> None:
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
            self._pages[words] = [found] if found else []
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

    def _is_its_own(self, address: str, words: str) -> bool:
        if words == NONSENSE:
            self._shared = address if NONSENSE not in address else ""
        return address != self._shared

    def _found(self, pages: Iterable[ResultsPage]) -> list[str]:
        return [row.address or row.text for page in pages for row in self._rows(page)]

    def _rows(self, page: ResultsPage) -> list[Row]:
        return self._finder.rows(page) if self._finder else []

    def _most_rows(self, finder: ResultFinder) -> int:
        return max((len(finder.rows(page)) for own in self._pages.values() for page in own[:1]), default=0)

    def _first_words(self) -> list[str]:
        """The words that most texts have: on the form's own page, and in the names of the site's links."""
        common, reply = self._survey.common, self._reader.capture.reply(self._form.page)
        names = {each for each in self._survey.names.values() if " " in each}
        near = set(texts_of(tree_of(reply))) if reply else set()
        pools = (self._commonest(each - common) for each in (near, names, set(self._survey.texts)))
        words = [word for pool in pools for word in pool[: _FIRST_WORDS // 2]]
        return list(dict.fromkeys(words))

    def _commonest(self, texts: Iterable[str]) -> list[str]:
        uses = Counter(word for text in sorted(texts) for word in dict.fromkeys(words_in([text])))
        return [word for word, _ in uses.most_common() if word not in self._pages]

    def _cover(self) -> None:
        """Ask for the words of the records that have not been found, for as long as that finds any."""
        for words in list(self._pages):
            self._take(words)
        idle, tried = 0, set[str]()
        for _ in range(_MORE_WORDS):
            unseen = set(self._unseen_names()) - tried
            if idle == _IDLE_WORDS or not (word := next(iter(self._commonest(unseen)), "")):
                return
            tried |= {each for each in unseen if word in each.lower()}
            idle = 0 if self._take(word) else idle + 1

    def _unseen_names(self) -> Iterator[str]:
        kinds = list({route_of(each): each for each in self.records}.values())[:8]
        for address, name in self._survey.names.items():
            if address not in self.records and any(is_sibling(address, each) for each in kinds):
                yield name
        if reply := self._reader.capture.reply(without(self.asking, POSTED)):  # The list that it filters.
            seen = {row.text for own in self._pages.values() for page in own for row in self._rows(page)}
            rows = self._rows(ResultsPage("", self.asking, tree_of(reply)))
            yield from (row.text for row in rows if row.text not in seen and row.address not in self.records)

    def _take(self, words: str) -> bool:
        """Read a search's pages, and return whether they have a new record."""
        pages, known = self._ask(words), len(self.records)
        while 0 < len(pages) < _PAGES and (
            following := next_page(pages[-1].root, pages[-1].address, len(pages))
        ):
            if not (page := self._page(following, words)):
                break
            pages.append(page)
        self.records |= {row.address: row for page in pages for row in self._rows(page) if row.address}
        return len(self.records) > known

    def _try_kinds_of_words(self) -> None:
        """Parts of a word, words deep in a record, and a whole title tell the kinds of search apart."""
        common = self._survey.common
        found = [words for words, own in self._pages.items() if len(words) > 5 and self._found(own)]
        asks = [part for word in found[:1] for part in (word[:-2], word[2:])]
        for address, row in list(self.records.items())[:2]:
            if (reply := self._reader.capture.reply(address)) and reply.is_page:
                texts = sorted(set(texts_of(tree_of(reply))) - common, key=lambda each: (-len(each), each))
                asks += [e for e in words_in(texts[:1])[::-1] if len(e) > 5 and e not in row.text.lower()][:1]
            asks += [" ".join(row.link.text_content().split())[:200]] if row.link is not None else []
        for words in filter(None, asks):
            self._take(words)
