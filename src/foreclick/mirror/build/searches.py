"""A rule for each search that was queried: its two pages, the markup of a result, and its records' text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property
from itertools import product
from statistics import fmean
from urllib.parse import urljoin

from lxml import etree

from foreclick.mirror.build.listings import Items
from foreclick.mirror.evidence import Capture, SearchCapture
from foreclick.mirror.faults import left_out_on_fault
from foreclick.mirror.links import spelled_alike
from foreclick.mirror.lists import is_alike, next_page, parts_of, xpath_of
from foreclick.mirror.results import NONSENSE, ResultFinder, ResultRow, ResultsPage, without_echo
from foreclick.sites.mirror.addresses import (
    ORIGIN,
    PAGING_KEY,
    is_sibling,
    pairs_of,
    path_of,
    record_address,
    route_of,
)
from foreclick.sites.mirror.documents import (
    HTML,
    Element,
    HttpReply,
    anchors_in,
    children,
    element_from,
    markup_of,
    own_chunks,
    reply_of,
    select,
    text_of,
    texts_of,
    tree_of,
    walk,
)
from foreclick.sites.mirror.listings import ListItem
from foreclick.sites.mirror.records import folded
from foreclick.sites.mirror.rules import Match, TextSearch, slot
from foreclick.sites.mirror.search import RESULTS, Result, has_words, result_for
from foreclick.sites.mirror.tables import WORDS, has_all_rows

_MATCHES: tuple[Match, ...] = ("prefixes", "contains", "words")
_MARKS = ("strong", "b", "em", "mark", "span")
_AROUND = (
    "//head | //nav | //li/a[not(../text()[normalize-space()])]"
    " | //*[self::aside or @id='sidebar' or contains(concat(' ', @class, ' '), ' sidebar ')]//a"
)
_HEADINGS = ("//h1", "//h2", "//h3", "//title")
# A slot would not survive being written as HTML, so these stand for slots until then.
_SLOTS = {
    "zq-words-in-url": slot("words", "url"),
    "zq-words": slot("words"),
    "zq-count": slot("count"),
    "zq-address": slot("address"),
    "zq-title": slot("title"),
    "<!--zq-results-->": RESULTS,
}
_MOST_CHARS, _MOST_UNSEEN, _EXPLAINS = 50_000, 600, 0.95


def derive_searches(capture: Capture) -> Iterator[tuple[TextSearch, Items]]:
    pages = _RecordPages(capture)
    for asked in capture.notes(SearchCapture):
        with left_out_on_fault(asked.key):
            builder = _SearchBuilder(asked, capture, pages)
            if found := builder.build() or builder.build_for_table(capture):
                yield found


class _RecordPages:
    """What the captured pages say. Each is read once, for all searches."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self.addresses = {record_address(each): each for each in capture.addresses("page")[::-1]}
        self._read: dict[str, tuple[list[str], frozenset[str], list[str]]] = {}

    def of(self, address: str) -> tuple[list[str], frozenset[str], list[str]]:
        """Return a page's texts outside links, its parts, and the text of each of `_HEADINGS`."""
        if address not in self._read:
            reply = self._capture.reply(self.addresses.get(address, address))
            root = tree_of(reply if reply and reply.is_page else HttpReply(404))
            headings = ["".join(map(text_of, select(root, each)[:1])) for each in _HEADINGS]
            parts = parts_of(root)
            for link in select(root, _AROUND):
                link.drop_tree()
            self._read[address] = (
                list(dict.fromkeys((*texts_of(root), *map(text_of, root.iter("textarea"))))),
                parts,
                headings,
            )
        return self._read[address]


class _SearchBuilder:
    def __init__(self, asked: SearchCapture, capture: Capture, records: _RecordPages) -> None:
        self._asked, self._records = asked, records
        self._pages = [
            ResultsPage(words, address, _absolute(tree_of(reply), address))
            for words, addresses in asked.pages.items()
            for address in addresses
            if (reply := capture.reply(address))
        ]
        self._empty = next(each for each in self._pages if each.words == NONSENSE)
        found = [each for each in self._pages if each.words != NONSENSE and not self._has_jumped(each)]
        self._finder = ResultFinder(asked.box, self._empty, found)
        self._rows = [(page, self._finder.rows(page)) for page in found]
        self._marks: Counter[str] = Counter()
        self._snippets: Counter[str] = Counter()
        self._echoes: dict[str, set[str]] = defaultdict(set)  # By a link's key, the words that it repeated.

    def _has_jumped(self, page: ResultsPage) -> bool:
        is_elsewhere = route_of(page.address) != route_of(self._empty.address)
        return is_elsewhere and not is_sibling(page.address, self._empty.address)

    def build(self) -> tuple[TextSearch, Items] | None:
        if not (framing := [(page, rows) for page, rows in self._rows if rows]):
            return None
        shown = [
            (self._identity(row, rows), self._result(row, page)) for page, rows in framing for row in rows
        ]
        fullest = dict(sorted(shown, key=lambda each: len(each[1].text)))
        seen = {key: fullest[key] for key, _ in shown}
        snippet = next((place for place, _ in self._snippets.most_common(1)), "")
        page, rows = max(framing, key=lambda each: self._fitness_as_frame(*each))
        if not page.words:
            return None
        rule = TextSearch(
            name=self._asked.key,
            evidence=tuple(dict.fromkeys(each.address for each in self._pages)),
            address=self._asked.asking,
            box=self._asked.box,
            neutral=self._asked.neutral,
            echoes=tuple(sorted(key for key, words in self._echoes.items() if len(words) > 1)),
            jumps=any(self._has_jumped(each) for each in self._pages if each.words),
            container=xpath_of(rows[0].elements[0].getparent()),
            model=_model(list(seen.values()), snippet),
            snippet=snippet,
            mark=next((mark for mark, _ in self._marks.most_common(1)), ""),
            found="",
            empty=self._template(self._empty, 0),
        )
        listed = {self._identity(row, rows) for page, rows in framing if not page.words for row in rows}
        unseen = {} if listed == seen.keys() else dict(self._unseen(rule, seen))
        results = self._with_texts(seen | unseen)
        score, deep, match = self._best_match({key: results[key] for key in seen})
        refuted = {key for key in unseen if self._is_refuted(results[key], match)}
        # Where most pages that look like its records were not found, the search covers only some of them.
        dropped = unseen.keys() if 2 * len(refuted) > len(unseen) else refuted
        basis = "observed" if score >= _EXPLAINS else "inferred"
        changes = {"found": self._frame(page, rows), "deep": deep, "match": match, "basis": basis}
        kept = {k: ListItem(e.element, e.address, e.more) for k, e in results.items() if k not in dropped}
        return rule.model_copy(update=changes), kept

    def build_for_table(self, capture: Capture) -> tuple[TextSearch, Items] | None:
        """Its results are in a table that a script fills. The page is made to ask for that with the words."""
        asked, empty = self._asked, capture.reply(self._empty.address)
        listed = capture.reply(next(iter(asked.pages.get("", ())), ""))
        tables = (path_of(e) for e in capture.addresses("resource") if has_all_rows(e))
        for path in tables:
            if listed and empty and (own := spelled_alike(path, listed.body, empty.body)) not in ("", path):
                page = self._template(self._empty, 0).replace(own, path + WORDS + slot("words", "url"))
                common = {"name": asked.key, "evidence": (self._empty.address,), "container": "/html"}
                return TextSearch(address=asked.asking, box=asked.box, found=page, empty=page, **common), {}
        return None

    # The records

    @staticmethod
    def _identity(row: ResultRow, among: list[ResultRow]) -> str:
        is_own = row.address and sum(each.address == row.address for each in among) == 1
        return row.address if is_own else "".join(row.text.split())

    def _result(self, row: ResultRow, page: ResultsPage) -> Result:
        """Return a result without what it repeats of one search."""
        holder = element_from("<div></div>")
        holder.extend(map(deepcopy, row.elements))
        for to, link in list(anchors_in(holder, page.address)):
            bare = without_echo(to, page.words)
            for key, _ in (
                set(pairs_of(record_address(to))) - set(pairs_of(bare)) if bare == row.address else ()
            ):
                self._echoes[key].add(page.words)
            link.set("href", bare + "".join(link.get("href").partition("#")[1:]))
        own = set(page.words.casefold().split())
        for mark in [e for e in holder.iter(*_MARKS) if not len(e) and text_of(e).casefold() in own]:
            parent = mark.getparent()
            if text_of(parent) != text_of(mark) or mark.tag == "mark":
                self._marks[markup_of(mark.makeelement(mark.tag, dict(mark.attrib)))] += 1
                mark.drop_tag()
        for each in walk(holder):
            is_prose = len(text := text_of(each)) > 50 and own_chunks(each) and each is not holder
            is_quoted = is_prose and has_words(text, "contains", page.words) and each.tag != "td"
            if is_quoted and not select(each, "ancestor::a | descendant-or-self::a"):
                self._snippets[_path_in(holder, each)] += 1
        return Result(holder, row.address)

    def _unseen(self, rule: TextSearch, seen: dict[str, Result]) -> Iterator[tuple[str, Result]]:
        """The captured pages that are like those of its records."""
        known = [each for each in seen.values() if each.address in self._records.addresses]
        kinds = list({route_of(each.address): each for each in known}.values())[:8]
        if not (kinds and rule.model):
            return

        def fitness(at: int) -> int:
            headings = ((each.title, self._records.of(each.address)[2][at]) for each in known[:10])
            return sum(
                (title in heading or heading in title) + (title == heading)
                for title, heading in headings
                if heading
            )

        at, found = max(range(len(_HEADINGS)), key=fitness), {folded(each.address) for each in seen.values()}
        unseen = {folded(each): each for each in self._records.addresses if folded(each) not in found}
        alike = [a for a in unseen.values() if any(is_sibling(a, each.address) for each in kinds)]
        for address in alike[:_MOST_UNSEEN]:
            _, parts, headings = self._records.of(address)
            if headings[at] and any(is_alike(parts, self._records.of(each.address)[1]) for each in kinds):
                yield address, result_for(rule, address, headings[at], "")

    def _with_texts(self, results: dict[str, Result]) -> dict[str, Result]:
        """Give each the text of its page, less what most of the pages say."""
        texts = {key: self._records.of(key)[0] for key, each in results.items() if key == each.address}
        uses, around = (
            Counter(each for own in texts.values() for each in own),
            set(texts_of(self._empty.root)),
        )
        most = max(sum(map(bool, texts.values())) / 2, 1)
        own = {
            key: " ".join(e for e in each if uses[e] <= most and e not in around)
            for key, each in texts.items()
        }
        return {key: each._replace(more=own.get(key, "")[:_MOST_CHARS]) for key, each in results.items()}

    @cached_property
    def _answers(self) -> dict[str, set[str]]:
        """By each search whose last page was read, what it found."""
        found, is_whole = defaultdict[str, set[str]](set), {}
        for page, rows in self._rows:
            found[page.words] |= {self._identity(row, rows) for row in rows}
            is_whole[page.words] = not next_page(page.root, page.address, len(self._asked.pages[page.words]))
        return {words: keys for words, keys in found.items() if words and is_whole[words]}

    def _best_match(self, results: dict[str, Result]) -> tuple[float, bool, Match]:
        """Among equals, it is the one that finds most."""
        scored, answers = [], self._answers
        # A result that quotes the words from its record's text would explain itself without that text.
        depths = (True,) if self._snippets and self._marks else (True, False)
        for deep, match in product(depths, _MATCHES):
            texts = {key: _searched_text(each, deep) for key, each in results.items()}
            chosen = {words: {k for k in texts if has_words(texts[k], match, words)} for words in answers}
            pairs = [(own, answers[words]) for words, own in chosen.items() if own or answers[words]]
            # To miss a record is worse than to show one too many.
            scores = [5 * len(own & real) / (len(own) + 4 * len(real)) for own, real in pairs]
            scored.append((fmean(scores or [0]), deep, match))
        return max(scored, key=lambda each: each[0])

    def _is_refuted(self, result: Result, match: Match) -> bool:
        finding = (words for words, found in self._answers.items() if found)
        return any(has_words(result.title, match, words) for words in finding)

    # The pages

    def _fitness_as_frame(self, page: ResultsPage, rows: list[ResultRow]) -> tuple[int, ...]:
        is_single = len(self._asked.pages[page.words]) == 1 and not next_page(page.root, page.address, 1)
        own = {link for row in rows for each in row.elements for link in each.iter("a")}
        strays = len(self._finder.new_links(page).keys() - own)
        is_telling = not has_words(" ".join(texts_of(self._empty.root)), "prefixes", page.words)
        return (
            bool(page.words),
            is_telling,
            is_single,
            " " not in page.words,
            len(rows) > 1,
            -strays,
            len(rows),
        )

    def _frame(self, page: ResultsPage, rows: list[ResultRow]) -> str:
        """Return a page's template. This takes its results out of its tree."""
        gap = etree.Comment("zq-results")
        first, taken = rows[0].elements[0], [each for row in rows for each in row.elements]
        siblings = children(first.getparent())
        last = max(at for at, each in enumerate(siblings) if each in taken)
        headings = [each for each in siblings[siblings.index(first) : last] if each not in taken]
        if (above := first.getprevious()) in siblings and self._finder.is_heading(above, page):
            headings.append(above)
        first.addprevious(gap)
        for element in (*taken, *headings):
            element.getparent().remove(element)
        records = {row.address for _, own in self._rows for row in own}
        strays = [link for link, to in self._finder.new_links(page).items() if to in records]
        for to, link in anchors_in(page.root, page.address):
            pairs = dict(pairs_of(to))
            strays += [link] * (
                page.words in pairs.values()
                and any(map(PAGING_KEY.search, pairs.keys() - dict(pairs_of(page.address)).keys()))
            )
        for link in strays:
            item = next((each for each in link.iterancestors("li", "tr") if gap not in each.iter()), link)
            if item.getparent() is not None:
                item.drop_tree()
        return self._template(page, len(rows))

    def _template(self, page: ResultsPage, count: int) -> str:
        """What a search in vain has too is no repetition of the words, and no count."""
        root, empty = deepcopy(page.root), self._empty.root
        usual = set() if page is self._empty else {*texts_of(empty), *empty.xpath("//@href | //@value")}
        echo = re.compile(rf"(?<!\w){re.escape(page.words)}(?!\w)", re.IGNORECASE)
        number = re.compile(rf"(?<![\w:/])(?<!\d[.,]){count}(?![\w:/]|[.,]\d)")
        for chunk in (chunk for element in walk(root) for chunk in own_chunks(element)):
            if " ".join(chunk.text.split()) not in usual:
                text = echo.sub("zq-words", chunk.text)
                chunk.write(number.sub("zq-count", text) if count else text)
        for value in root.xpath("//input/@value | //a/@href | //form/@action"):
            if value not in usual:
                stand_in = "zq-words" if value.attrname == "value" else "zq-words-in-url"
                value.getparent().set(value.attrname, echo.sub(stand_in, value))
        return _with_slots(reply_of(root, HttpReply(200, HTML)).body.decode())


def _searched_text(result: Result, deep: bool) -> str:
    return f"{result.text} {result.more * deep}"


def _model(results: list[Result], snippet: str) -> str:
    """Return a result for any record. What differs between records, but for the title, is left blank."""
    if not (linked := [each for each in results if each.title]):
        return ""
    first = max(linked, key=lambda each: bool(snippet and select(each.element, snippet)))
    holder = deepcopy(first.element)
    shared = set.intersection(*(set(texts_of(each.element)) for each in linked)) if len(linked) > 1 else set()
    for element in walk(holder):
        for chunk in (each for each in own_chunks(element) if " ".join(each.text.split()) not in shared):
            chunk.write(" ")
    titles = [text_of(link) for link in first.element.iter("a")]
    is_named = False
    for title, link in zip(titles, list(holder.iter("a")), strict=True):
        if not is_named and title == first.title:
            link[:], link.text, is_named = [], "zq-title", True
            link.attrib.pop("title", None)
            link.set("href", "zq-address")
        else:
            link.attrib.pop("href", None)
    for control in select(holder, ".//form | .//input | .//button | .//img"):
        control.drop_tree()
    return _with_slots(markup_of(holder))


def _with_slots(markup: str) -> str:
    for stand_in, own in _SLOTS.items():
        markup = markup.replace(stand_in, own)
    return markup


def _path_in(holder: Element, element: Element) -> str:
    holders = [element, *element.iterancestors()]
    steps = (
        f"{e.tag}[{1 + len(list(e.itersiblings(e.tag, preceding=True)))}]"
        for e in holders[: holders.index(holder)]
    )
    return "/".join(reversed(list(steps)))


def _absolute(root: Element, address: str) -> Element:
    """A search's page may be shown at another path than its own."""
    if not select(root, "/html/head/base"):
        for value in root.xpath("//@href | //@src | //@action"):
            if not re.match(r"[/#]|\w+:|$", link := value.strip()):
                value.getparent().set(value.attrname, urljoin(ORIGIN + address, link).removeprefix(ORIGIN))
    return root
