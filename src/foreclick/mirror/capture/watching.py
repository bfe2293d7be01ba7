"""Reading the pages that a write may change, before it and after it."""

import html
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from itertools import islice

from foreclick.core.selection import in_turns
from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.evidence import ListCapture
from foreclick.mirror.markers import markers_in
from foreclick.safety.addresses import Address
from foreclick.safety.words import is_altering, is_removing
from foreclick.sites.mirror.addresses import (
    address_of,
    is_sibling,
    join_query,
    pairs_of,
    path_of,
    route_of,
    with_values,
    without_asides,
)
from foreclick.sites.mirror.documents import HttpReply, texts_of, tree_of

Pages = dict[str, HttpReply]

_LINK = re.compile(rb"""<(a|form)\s[^>]*?\b(?:href|action)=(?:"([^"#]+)|'([^'#]+)|([^\s"'>#]+))""")
_MESSAGE_KEY = re.compile(r".*(?:message|msg|notice|flash|alert|success|ok)$|.*(?:[a-z]{3}ed)", re.IGNORECASE)
_NEAR, _FAR, _CREATED, _UNMARKED, _SEARCHES, _AT_ONCE = 4, 30, 12, 6, 3, 3
_AS_A_SCRIPT = {"Accept": "application/json, */*;q=0.1", "X-Requested-With": "XMLHttpRequest"}
_NO_LIST = re.compile(r"\b(?:edit|new)\b|\*/?$")
_LARGEST_DATA = 200_000


def links_of(address: str, reply: HttpReply, with_forms: bool = True) -> list[str]:
    """Return where a page's links and forms lead. It is not parsed, since there are many."""
    tags = _LINK.findall(reply.body) if "html" in reply.type else ()
    found = (tuple(link) for tag, *link in tags if with_forms or tag == b"a")
    links = (html.unescape(b"".join(each).decode(errors="replace")) for each in dict.fromkeys(found))
    return list(dict.fromkeys(filter(None, (address_of(each, address) for each in links))))


@lru_cache(maxsize=4096)
def kind_of_page(address: str) -> str:
    return f"{route_of(address)} {' '.join(dict(pairs_of(without_asides(address))))}"


def is_for_editing(address: str) -> bool:
    own = Address.of(address)
    return any(map(is_altering, (*own.steps[-1:], *own.orders, *dict(own.pairs))))


class Watcher:
    """`links` has those of each recorded page. `known` has all addresses that were seen before a write."""

    def __init__(self, reader: SourceReader) -> None:
        self._reader, self._capture, self._source = reader, reader.capture, reader.source
        self.links = {a: links_of(a, each) for a, each in self._capture.replies("page") if each.is_page}
        data = self._capture.replies("resource", "page")
        self._data = [
            a for a, e in data if e.status == 200 and "json" in e.type and len(e.body) < _LARGEST_DATA
        ]
        self.known = {*self.links, *self._data, *(to for each in self.links.values() for to in each)}
        self.recorded = frozenset(self.known)
        self.headers = dict.fromkeys(self._data, _AS_A_SCRIPT)  # Those that each address is asked for with.
        self._latest: Pages = {}
        self._current: set[str] = set()  # Those that were read since the last write.

    def near(self, page: str) -> list[str]:
        """Return the pages that a form's write is likeliest to change: its own, and those that lead to it."""
        holders = (a for a, links in self.links.items() if page in links and a != page)
        above = (a for a in self.links if "?" not in a and page.startswith(a) and a != page)
        nearest = sorted(holders, key=lambda each: (-_shared_start(each, page), len(each)))
        return [
            page,
            *sorted(above, key=len)[-2:],
            *in_turns(nearest, kind_of_page, 1)[:_NEAR],
            *self._data[:_NEAR],
        ]

    def far(self, page: str) -> list[str]:
        """Return one page of each other kind, lists first. A marker sorts last, so their last pages count."""
        queried = (each for each in self._capture.notes(ListCapture) if each.base)
        lists = [address for each in queried for address in (each.key, each.base.pages[-1])]  # type: ignore[union-attr]
        home = next(iter(self.links), "")  # The start may only lead there.
        menu = (to for at in (page, home) for to in self.links.get(at, ()) if to in self.links)
        others = sorted({*menu}, key=lambda each: (-_shared_start(each, page), len(each), each))
        rest = sorted(self.links, key=lambda each: (-_shared_start(each, page), len(each)))
        kinds = in_turns(dict.fromkeys((*others, *rest)), kind_of_page, 1)
        return list(dict.fromkeys((home, *lists[: _FAR // 2], *kinds)))[:_FAR] + self._data[: _FAR // 2]

    def named_by(self, values: Collection[str]) -> list[str]:
        """Return the pages whose address has one of a form's choices, as the list of a chosen parent does."""
        wanted = {each for each in values if len(each) > 2}
        named = (
            a
            for a in self._lists
            if not wanted.isdisjoint((*path_of(a).split("/"), *dict(pairs_of(a)).values()))
        )
        return in_turns(sorted(named, key=len), kind_of_page)[: _FAR // 3]

    def lists_of(self, record: str) -> list[str]:
        """Return the pages that link to most records like a new one. A menu's links do not count."""
        uses = Counter(to for links in self.links.values() for to in links)
        near = (
            to for to in uses if to.count("/") == record.count("/") and to.count("=") == record.count("=")
        )
        alike = {to for to in near if 2 * uses[to] < len(self.links) and is_sibling(to, record)}
        sizes = {each: len(alike.intersection(self.links[each])) for each in self._lists}
        lists = sorted((each for each in sizes if sizes[each] > 2), key=lambda e: (-sizes[e], len(e)))
        return in_turns(lists, route_of, 2)[: _FAR // 2]

    def others(self, page: str, read: Collection[str]) -> list[str]:
        """Return more pages that may list a record which those that were `read` do not."""
        left = sorted(
            (a for a in self._lists if a not in read), key=lambda a: (-_shared_start(a, page), len(a))
        )
        return in_turns(left, kind_of_page)[:_FAR]

    @cached_property
    def _lists(self) -> list[str]:
        return [a for a in self.links if not _NO_LIST.search(route_of(a))]

    def variants(self, lists: Iterable[str]) -> list[str]:
        """Return the same lists under other filters, to which a new status may move a record."""
        paths = set(map(route_of, lists))
        return sorted((a for a in self.links if route_of(a) in paths), key=len)[: _FAR // 3]

    def read(self, addresses: Iterable[str]) -> Pages:
        """Return the pages as they are now."""
        wanted = [a for a in dict.fromkeys(addresses) if a and not self._source.links.effect(a)]
        stale = [each for each in wanted if each not in self._current]
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            got = {
                a: reply
                for a, reply in zip(
                    stale, pool.map(self._reader.fresh, stale, map(self.headers.get, stale)), strict=True
                )
                if reply
            }
        self._latest |= got
        self._current |= got.keys()
        return {each: self._latest[each] for each in wanted if each in self._current}

    def last_seen(self, addresses: Iterable[str]) -> Pages:
        seen = ((each, self._latest.get(each) or self._capture.reply(each)) for each in addresses)
        return {address: reply for address, reply in seen if reply}

    def note_write(self) -> None:
        self._current, self._reader.has_written = set(), True

    def learn(self, pages: Mapping[str, HttpReply]) -> None:
        self.known |= {*pages, *(to for address, reply in pages.items() for to in links_of(address, reply))}

    def telling(self, earlier: Pages, markers: Collection[str], only_marked: bool = False) -> Pages:
        """Read pages that were last seen some writes ago. Return those that may show what this one did."""
        later = {a: reply for a, reply in self.read(earlier).items() if reply != earlier[a]}
        marked = {
            a for a, each in later.items() if markers_in(each.body.decode(errors="replace")) & set(markers)
        }
        changed = (a for a in later if a not in marked and _texts(later[a]) != _texts(earlier[a]))
        kept = marked | set(islice(changed, 0 if only_marked else _UNMARKED))
        return {a: reply for a, reply in later.items() if a in kept}

    def page_behind(self, address: str, landing: HttpReply | None) -> str:
        """Return the page that an address shows, since a message often rides in its query."""
        pairs = [pair for pair in pairs_of(without_asides(address)) if not _MESSAGE_KEY.fullmatch(pair[0])]
        plainer = join_query(path_of(address), pairs)
        if not landing or (address in self.known and plainer == address):
            return address
        for each in dict.fromkeys((path_of(address), plainer)):
            is_named = markers_in(address) and not markers_in(each)
            if each != address and (each == plainer or not is_named):
                plain = self.read([each]).get(each)
                if plain and (each == plainer or self.likeness(plain, landing) > 0.6) and plain.is_page:
                    return each
        return address

    def created(
        self, waiting: Iterable[str], is_wanted: Callable[[str], bool], most: int = _CREATED
    ) -> Pages:
        """Read the new pages among some addresses and their links. Those that edit come before the rest."""
        first, *left = list(dict.fromkeys(waiting)) or [""]
        pages, kinds, seen = Pages(), Counter[str](), set[str]()
        left.insert(0, first)
        while left and len(pages) < most:
            seen.add(address := left.pop(0))
            is_new = address and is_wanted(address) and self._source.is_in_scope(address)
            if is_new and kinds[kind := kind_of_page(address)] < 2 and (got := self.read([address])):
                kinds[kind] += 1
                if got[address].status < 400:
                    pages |= got
                    self._reader.gather(address, got[address])
                    left += (*links_of(address, got[address], with_forms=False), got[address].leads_to)
            left = sorted((each for each in dict.fromkeys(left) if each not in seen), key=_lateness)
        return pages

    def likeness(self, one: HttpReply, other: HttpReply) -> float:
        """Two short pages would be alike by their menus alone."""
        texts, others = (set(_texts(each)) - self._frame for each in (one, other))
        return len(texts & others) / len(texts | others) if texts or others else 1

    @cached_property
    def _frame(self) -> set[str]:
        """The texts that most kinds of page have."""
        pages = self.last_seen(in_turns(self.links, route_of, 1)[:_FAR])
        uses = Counter(text for each in pages.values() for text in set(_texts(each)))
        return {text for text, count in uses.items() if count > max(len(pages) / 2, 4)}

    def searches(self, typed: Mapping[str, str]) -> Iterator[tuple[str, HttpReply]]:
        words = [min(markers_in(each)) for each in typed.values() if markers_in(each)]
        lists = [each for each in self._capture.notes(ListCapture) if each.search] if words else []
        for queried in lists[: _SEARCHES * 2]:
            if reply := self._reader.fresh(with_values(queried.asking, {queried.search: words[0]})):
                yield queried.key, reply


def _texts(reply: HttpReply) -> list[str]:
    return texts_of(tree_of(reply)) if reply.is_document else []


@lru_cache(maxsize=4096)
def _lateness(address: str) -> tuple[bool, int]:
    is_for_changing = is_for_editing(address) or is_altering(route_of(address))
    return not (is_for_changing or is_removing(path_of(address).rpartition("/")[2])), len(address)


def _shared_start(one: str, other: str) -> int:
    parts = zip(*(re.split(r"[/?&]", each) for each in (one, other)), strict=False)
    return next((at for at, (a, b) in enumerate(parts) if a != b), one.count("/") + 1)
