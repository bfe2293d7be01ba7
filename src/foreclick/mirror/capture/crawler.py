"""Reading the source's pages and files."""

import re
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from math import inf

from foreclick.core.errors import ForeclickError
from foreclick.core.progress import progress
from foreclick.core.text import digest
from foreclick.core.urls import origin_of
from foreclick.mirror.capture.deadline import Deadline
from foreclick.mirror.capture.frontier import OfferedLink, PageQueue
from foreclick.mirror.capture.idle_keys import IdleKeys
from foreclick.mirror.capture.kept_choices import KeptChoices
from foreclick.mirror.capture.reading_forms import reading_forms
from foreclick.mirror.capture.survey import PageSummary
from foreclick.mirror.evidence import Capture, Gap, Probe, Sent, Use, UsualChoice
from foreclick.mirror.faults import left_out_on_fault
from foreclick.mirror.links import learn_links, ways_in
from foreclick.mirror.markers import strip_markers
from foreclick.mirror.source import Blocked, Held, LockedOut, Source
from foreclick.sites.mirror.addresses import ORIGIN, POSTED, address_of, route_of, without_asides
from foreclick.sites.mirror.documents import Element, HttpReply, tree_of
from foreclick.sites.mirror.http import QUIET

_IN_STYLE = re.compile(r"""(?:url\(\s*["']?|@import\s+["'])([^"')\s]+)""")
_FILES = (
    "//img/@src | //img/@data-src | //script/@src | //source/@src | //video/@poster | //iframe/@src"
    " | //input/@src"
    " | //link[contains(@rel, 'stylesheet') or contains(@rel, 'icon') or contains(@rel, 'preload')]/@href"
)
_SWITCH = re.compile(
    r"[/?&](?:(?:set|switch|change|use)[_-]?)?(?:lang|language|locale|lng)[=/][a-z]{2,3}(?:[_-]\w+)?(?:[/?&]|$)"
    r"|[/?&](?:(?:set|switch|change|toggle|use)[_-]?(?:theme|skin)\b|theme[=/](?:dark|light|auto)\b)"
)
_MOST_FAILURES, _REDIRECTS = 5, 5
_MOST_PAGES, _AT_ONCE, _LAST_FEW = 1500, 2, 30


class SourceReader:
    """Reads the source into the capture. What the capture has is not asked for again."""

    def __init__(self, source: Source, capture: Capture) -> None:
        self.source, self.capture = source, capture
        self.has_written = bool(capture.notes(Probe))
        self._failures = 0
        self._gathered: set[str] = set()
        learn_links(source.links, capture)
        source.usual_choices = capture.notes(UsualChoice)
        self._choices = KeptChoices(capture, source.usual_choices, self.fresh)

    def reply(self, address: str, use: Use, headers: Mapping[str, str] | None = None) -> HttpReply | None:
        if known := self.capture.reply(address):
            return known
        is_page = use != "resource" and not headers
        if not (reply := self._choices.read(address) if is_page else self.fresh(address, headers)):
            return None
        reply = strip_markers(reply) if self.has_written else reply
        self.capture.record(address, reply, use)
        self.capture.forget(Gap, address)
        if reply == QUIET:
            self.leave_quiet(address)
        return reply

    def leave_quiet(self, address: str) -> None:
        self.capture.record(address, QUIET, "resource")
        reason = "it is a stream or a long poll, which the mirror leaves open and quiet"
        self.capture.note(Gap(key=f"stream {route_of(address)}", reason=reason))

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

    def gather(self, address: str, reply: HttpReply, root: Element | None = None) -> None:
        """Capture the files that a reply needs, and those that they need."""
        waiting = list(self._files(address, reply, root))
        while waiting:
            if (plain := without_asides(file := waiting.pop())) not in self._gathered and file != address:
                is_known = self.capture.has(Gap, file) or self.capture.reply(file)
                if not is_known and (got := self.reply(file, "resource")):
                    waiting += self._files(file, got) if not got.is_page else ()
                self._gathered.add(plain)

    def _files(self, address: str, reply: HttpReply, root: Element | None = None) -> Iterator[str]:
        links = [reply.location] if reply.location and "html" not in reply.type else []
        if "css" in reply.type:
            links += _IN_STYLE.findall(reply.body.decode(errors="replace"))
        elif "html" in reply.type:
            root = tree_of(reply) if root is None else root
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
    """Reads the pages that a `PageQueue` chooses. With `wanted` words, only those that name or lead to one.

    Without a `limit` it reads for a fixed time, and leaves out what a visitor is least likely to open.
    """

    def __init__(
        self, reader: SourceReader, limit: int | None, wanted: Collection[str] | None = None
    ) -> None:
        self._reader, self._limit = reader, limit
        self._frontier = PageQueue(wanted, is_thorough=limit is not None)
        self.idle_keys, self.survey, self._visits = IdleKeys(reader), PageSummary(), 0

    @property
    def left(self) -> int:
        return self._frontier.left

    @property
    def has_likely_pages(self) -> bool:
        """Whether pages are left that a visitor is likely to open."""
        return self._frontier.has_likely_pages

    def route_of(self, address: str) -> str:
        return self._frontier.route_of(address)

    def offer(self, address: str, label: str = "", depth: int = 0) -> None:
        if self._may_open(address):
            self._frontier.offer(address, label, depth)

    def offer_page(self, address: str, root: Element) -> None:
        """Offer what a page leads to: its links, and each choice in its forms that only read."""
        ways = dict.fromkeys(ways_in(root, address))
        links = [OfferedLink.of(to, each) for to, each in ways if POSTED not in to and self._may_open(to)]
        forms = list(reading_forms(root, address, self._reader.source, self._reader.capture))
        if POSTED in address:  # A browser is at the form's action, where its forms have been seen.
            forms = [each for each in forms if each.form.action != address]
        self.survey.add_ways(links, forms)
        choices = (each for form in forms for each in form.choices().items())
        links += (OfferedLink(to, field=name) for to, name in choices if self._may_open(to))
        self._frontier.offer_links(address, links)

    def run(self, seconds: float = inf, share: float = 1) -> None:
        """Read pages. `seconds`, and the `share` of the usual number, count only if there is no limit."""
        most, deadline = self._limit or int(share * _MOST_PAGES), Deadline(inf if self._limit else seconds)
        for address, reply in progress(self._replies(most, deadline), "Reading pages", most - self._visits):
            with left_out_on_fault(f"the links of {address}", self._reader.capture):
                self._take_in(address, reply)

    def _take_in(self, address: str, reply: HttpReply) -> None:
        if (to := reply.leads_to) and self._may_open(to):
            self._frontier.offer_redirect(address, to)
        if reply.is_page:
            self._reader.capture.reuse(address, "page")
            self._reader.gather(address, reply, root := tree_of(reply))
            self.idle_keys.try_likely(address)
            self._frontier.note_news(address, self.survey.add_page(address, root))
            self.offer_page(address, root)

    def _may_open(self, address: str) -> bool:
        if (switch := _SWITCH.search(address)) and switch[0].strip("/?&") not in self._reader.source.home:
            reason = "not tried, as they may change the language or look of every later page"
            self._reader.capture.note(Gap(key="links to other languages and themes", reason=reason))
            return False
        return self._reader.source.is_in_scope(address) and not self._reader.note_held(address)

    def _replies(self, most: int, deadline: Deadline) -> Iterator[tuple[str, HttpReply]]:
        """The source works on the next page while one is taken in. The last few are chosen one by one."""
        asked: deque[tuple[str, Future[HttpReply | None]]] = deque()
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            while True:
                at_once = _AT_ONCE if most - self._visits > _LAST_FEW else 1
                while len(asked) < at_once and self._visits < most and (address := self._next(deadline)):
                    self._visits += 1
                    asked.append((address, pool.submit(self._reader.reply, address, "page")))
                if not asked:
                    return
                address, future = asked.popleft()
                if reply := future.result():
                    yield address, reply
        finally:
            pool.shutdown(cancel_futures=True)

    def _next(self, deadline: Deadline) -> str:
        return "" if deadline.has_passed else self._frontier.take(self.idle_keys.plain)


def _origin_in(link: str) -> str:
    return origin_of(link.strip() if "://" in link else f"https:{link}" * link.startswith("//"))
