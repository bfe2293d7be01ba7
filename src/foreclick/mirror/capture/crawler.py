"""Reading the source's pages and files, and finding the query keys that change nothing."""

import logging
import re
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Mapping

from foreclick.core.errors import ForeclickError
from foreclick.core.progress import progress
from foreclick.core.text import digest, words
from foreclick.core.urls import origin_of
from foreclick.mirror.evidence import Capture, Gap, Ignored, Probe, Sent, Use
from foreclick.mirror.links import learn_links
from foreclick.mirror.lists import PAGING_KEY
from foreclick.mirror.markers import strip_markers
from foreclick.mirror.source import Blocked, Held, LockedOut, Source
from foreclick.safety.addresses import Address
from foreclick.sites.mirror.addresses import (
    FLAG,
    ORIGIN,
    REMOVED,
    address_of,
    pairs_of,
    shape_of,
    with_values,
    without,
)
from foreclick.sites.mirror.documents import Element, HttpReply, anchors_in, text_of, texts_of, tree_of

log = logging.getLogger(__name__)

_IN_STYLE = re.compile(r"""(?:url\(\s*["']?|@import\s+["'])([^"')\s]+)""")
_FILES = (
    "//img/@src | //script/@src | //source/@src | //video/@poster | //iframe/@src | //input/@src"
    " | //link[contains(@rel, 'stylesheet') or contains(@rel, 'icon') or contains(@rel, 'preload')]/@href"
)
_MOST_FAILURES, _REDIRECTS = 5, 5
_QUERY_COST = 6  # A list's other orders and filters are many, and rules can stand in for them.
_SIZE_KEY = re.compile(r"size|limit|count|per", re.IGNORECASE)
_VALUES_TRIED, _KEYS_TRIED = 3, 60


class SourceReader:
    """Reads the source into the capture. What the capture has is not asked for again."""

    def __init__(self, source: Source, capture: Capture) -> None:
        self.source, self.capture = source, capture
        self.has_written = bool(capture.notes(Probe))
        self._failures = 0
        learn_links(source.links, capture)

    def reply(self, address: str, use: Use, headers: Mapping[str, str] | None = None) -> HttpReply | None:
        if known := self.capture.reply(address):
            return known
        if not (reply := self.fresh(address, headers)):
            return None
        reply = strip_markers(reply) if self.has_written else reply
        self.capture.record(address, reply, use)
        self.capture.forget(Gap, address)
        return reply

    def hold_out(self, address: str) -> bool:
        """Keep the page that an address leads to for the verifier alone. Return whether it is new."""
        try:
            if is_new := not self.capture.reply(address):
                self.capture.record(address, strip_markers(self.source.follow(address)), "held-out")
        except Blocked:
            return False
        return is_new

    def fresh(self, address: str, headers: Mapping[str, str] | None = None) -> HttpReply | None:
        try:
            reply = self.source.get(address, headers)
        except Blocked as refusal:
            if isinstance(refusal, LockedOut) and address == self.source.home:
                raise ForeclickError(f"{self.source.origin} cannot be read. {refusal}.") from None
            self._failures += refusal.is_passing
            if self._failures >= _MOST_FAILURES or (refusal.is_passing and address == self.source.home):
                raise ForeclickError(
                    f"{self.source.origin} cannot be read: {refusal}. "
                    "Check the address, and that the site is up. The same command goes on from here."
                ) from None
            is_harmless = isinstance(refusal, Held) and refusal.effect.kind == "signs out"
            self.capture.note(Gap(key=address, reason=str(refusal), is_blocking=not is_harmless))
            return None
        self._failures = 0
        return reply

    def note_held(self, address: str) -> bool:
        """Whether opening it would act. If so, it is reported as not tried."""
        effect = self.source.links.effect(address)
        if effect and effect.kind != "signs out" and not self.capture.has(Gap, address):
            self.capture.note(Gap(key=address, reason=str(Held(effect))))
        return bool(effect)

    def note_sent(self, *write: object) -> None:
        """Note a write before it leaves. Raise `Blocked` if this run or an earlier one has sent it."""
        if self.capture.has(Sent, key := digest(*write)):
            raise Blocked("it was sent once, and is not sent again")
        self.capture.note(Sent(key=key))

    def scrub_again(self) -> None:
        """A page may have shown a token before another one gave it away."""
        if late := self.source.scrubber.take_scanned():
            self.capture.scrub(late.clean)

    def page(self, address: str, use: Use) -> tuple[str, Element] | None:
        """Return where an address leads after redirects, and the page there."""
        for _ in range(_REDIRECTS):
            if not (self.source.is_in_scope(address) and (reply := self.reply(address, use))):
                return None
            if not reply.location:
                return (address, tree_of(reply)) if reply.is_page else None
            address = address_of(reply.location)
        return None

    def gather(self, address: str, reply: HttpReply) -> None:
        """Capture the files that a reply needs, and those that they need."""
        waiting, seen = list(self._files(address, reply)), {address}
        while waiting:
            if (file := waiting.pop()) not in seen:
                seen.add(file)
                is_known = self.capture.has(Gap, file) or self.capture.reply(file)
                if not is_known and (got := self.reply(file, "resource")):
                    waiting += self._files(file, got) if not got.is_page else ()

    def _files(self, address: str, reply: HttpReply) -> Iterator[str]:
        links = [reply.location] if reply.location and "html" not in reply.type else []
        if "css" in reply.type:
            links += _IN_STYLE.findall(reply.body.decode(errors="replace"))
        elif "html" in reply.type:
            root = tree_of(reply)
            links += root.xpath(_FILES) + _IN_STYLE.findall(" ".join(root.xpath("//style/text() | //@style")))
            sources = (each.split() for sizes in root.xpath("//@srcset") for each in sizes.split(","))
            links += (each[0] for each in sources if each)
            address = next((address_of(each, address) for each in root.xpath("//base/@href")), "") or address
        for link in links:
            if file := address_of(link, address):
                yield file
            elif (origin := _origin_in(link)) not in ("", ORIGIN):
                self.capture.note(
                    Gap(key=origin, reason="its files are left out. To keep them, name it in --allow")
                )


class Crawler:
    """Follows links, least familiar kind first. With `wanted` words, only those that name or lead to one."""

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
            may_lead_on = depth == 1 and kind not in self._waiting and "?" not in address
            if not (is_named or may_lead_on):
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
                self._reader.capture.reuse(address, "page")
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
    """Note the query keys that change nothing: the reply is the same without one, and with another value."""
    uses: dict[tuple[str, str], list[str]] = defaultdict(list)
    for address in reader.capture.addresses("page", "resource"):
        for name, value in pairs_of(address):
            if not (PAGING_KEY.search(name) or _SIZE_KEY.search(name) or value == FLAG):
                uses[shape_of(address), name].append(address)
    for (shape, name), addresses in progress(list(uses.items())[:_KEYS_TRIED], "Trying queries"):
        if not reader.capture.has(Ignored, key := f"{shape} {name}"):
            values = {dict(pairs_of(each))[name]: each for each in addresses}
            largest = sorted(values, key=lambda each: (len(each), each))[-_VALUES_TRIED:]
            companies = list({tuple(dict(pairs_of(each))): each for each in addresses}.values())
            tried = {*map(values.__getitem__, largest), *companies[:_VALUES_TRIED]}
            is_idle = REMOVED in values or all(_is_idle(reader, name, each) for each in sorted(tried))
            reader.capture.note(Ignored(key=key, shape=shape, name=name, changes_nothing=is_idle))


def _is_idle(reader: SourceReader, name: str, address: str) -> bool:
    if not (own := reader.capture.reply(address)) or own.status != 200:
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


def _origin_in(link: str) -> str:
    return origin_of(link.strip() if "://" in link else f"https:{link}" * link.startswith("//"))


def _gist(reply: HttpReply) -> object:
    if not reply.is_page:
        return reply
    fields = "//input[not(@type='hidden')]/@value | //textarea/text() | //option[@selected]/@value"
    return texts_of(root := tree_of(reply)), root.xpath(fields)
