"""Following links, the least familiar kind of page first."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator

from foreclick.core.progress import progress
from foreclick.core.text import words
from foreclick.mirror.capture.reader import SourceReader
from foreclick.mirror.evidence import Ignored
from foreclick.mirror.lists import PAGING_KEY
from foreclick.safety.addresses import Address
from foreclick.sites.mirrors.addresses import (
    FLAG,
    REMOVED,
    pairs_of,
    shape_of,
    with_values,
    without,
)
from foreclick.sites.mirrors.documents import HttpReply, anchors_in, text_of, texts_of, tree_of

_QUERY_COST = 6  # A list's other orders and filters are many, and rules can stand in for them.
_SIZE_KEY = re.compile(r"size|limit|count|per", re.IGNORECASE)
_VALUES_TRIED, _KEYS_TRIED = 3, 60


class Crawler:
    """With `wanted` words, it leaves the first page only by links that name one, or lead on to such links."""

    def __init__(self, reader: SourceReader, limit: int, wanted: Collection[str] | None = None) -> None:
        self._reader, self._limit, self._wanted = reader, limit, wanted
        self._waiting: dict[str, deque[str]] = defaultdict(deque)
        self._visits: Counter[str] = Counter()
        self._known: set[str] = set()
        self._depths: dict[str, int] = {}

    @property
    def left(self) -> int:
        return sum(map(len, self._waiting.values()))

    def offer(self, address: str, label: str = "", depth: int = 0) -> None:
        reader = self._reader
        if address in self._known or not reader.source.is_in_scope(address) or reader.note_held(address):
            return
        kind = f"{shape_of(address)}{'?' if '?' in address else ''}{'&'.join(dict(pairs_of(address)))}"
        if self._wanted is not None and depth:
            is_named = bool(own := {each for each in words(label) if len(each) > 2}) and own <= set(
                self._wanted
            )
            is_a_way = depth == 1 and kind not in self._waiting and "?" not in address
            if not (is_named or is_a_way):
                return
        self._known.add(address)
        self._depths[address] = depth
        self._waiting[kind].append(address)

    def run(self) -> None:
        for address in progress(self._chosen(), "Reading pages", self._limit - self._visits.total()):
            if not (reply := self._reader.reply(address, "page")):
                continue
            depth = self._depths[address]
            if to := reply.leads_to:
                self.offer(to, depth=depth if self._wanted is None else 0)
            if reply.is_page:
                self._reader.evidence.reuse(address, "page")
                self._reader.gather(address, reply)
                for link, element in anchors_in(tree_of(reply), address):
                    self.offer(link, text_of(element), depth + 1)

    def _chosen(self) -> Iterator[str]:
        def cost(kind: str) -> int:
            return (1 + self._visits[kind]) * (_QUERY_COST if "?" in kind else 1) + self._depths[
                self._waiting[kind][0]
            ]

        while self._visits.total() < self._limit and (
            kinds := [k for k, each in self._waiting.items() if each]
        ):
            self._visits[kind := min(kinds, key=cost)] += 1
            yield self._waiting[kind].popleft()


def try_keys(reader: SourceReader) -> None:
    """A key changes nothing if the reply is the same without it, and with another value."""
    uses: dict[tuple[str, str], list[str]] = defaultdict(list)
    for address in reader.evidence.addresses("page", "resource"):
        for name, value in pairs_of(address):
            if not (PAGING_KEY.search(name) or _SIZE_KEY.search(name) or value == FLAG):
                uses[shape_of(address), name].append(address)
    for (shape, name), addresses in progress(list(uses.items())[:_KEYS_TRIED], "Trying queries"):
        if not reader.evidence.has(Ignored, key := f"{shape} {name}"):
            values = {dict(pairs_of(each))[name]: each for each in addresses}
            largest = sorted(values, key=lambda each: (len(each), each))[-_VALUES_TRIED:]
            companies = list({tuple(dict(pairs_of(each))): each for each in addresses}.values())
            tried = {*map(values.__getitem__, largest), *companies[:_VALUES_TRIED]}
            is_idle = REMOVED in values or all(_is_idle(reader, name, each) for each in sorted(tried))
            reader.evidence.note(Ignored(key=key, shape=shape, name=name, changes_nothing=is_idle))


def _is_idle(reader: SourceReader, name: str, address: str) -> bool:
    if not (own := reader.evidence.reply(address)) or own.status != 200:
        return False
    value = dict(pairs_of(address))[name]
    if Address.of("", [(name, value)]).names_record and not Address.of(address).is_file:
        return False  # Its reply may be a fixed "Done", and another id would be another's record.
    other = str(int(value) + 1) if re.fullmatch(r"[0-9]{1,18}", value) else f"{value}x"
    variants = without(address, name), with_values(address, {name: other})
    if any(map(reader.source.links.effect, (address, *variants))):
        return False
    replies = map(reader.fresh, variants)
    return all(each and _gist(each) == _gist(own) for each in replies)


def _gist(reply: HttpReply) -> object:
    if not reply.is_page:
        return reply
    fields = "//input[not(@type='hidden')]/@value | //textarea/text() | //option[@selected]/@value"
    return texts_of(root := tree_of(reply)), root.xpath(fields)
