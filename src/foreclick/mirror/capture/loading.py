"""Opening each kind of page in a browser, for what it loads and the links that its scripts make."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from datetime import datetime
from time import monotonic

from foreclick.browser.page import Page
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.progress import progress
from foreclick.mirror.capture.crawler import Crawler, SourceReader
from foreclick.mirror.capture.deadline import Deadline
from foreclick.mirror.capture.reading_forms import allow_scripted_read, reading_forms
from foreclick.mirror.links import spelled_alike, ways_in
from foreclick.mirror.page_capture import LeanBrowser, open_page, reach_state
from foreclick.safety.addresses import is_file
from foreclick.sites.mirror.addresses import (
    ORIGIN,
    POSTED,
    is_sibling,
    join_query,
    pairs_of,
    path_of,
    route_of,
    route_pairs,
    with_values,
    without_asides,
)
from foreclick.sites.mirror.documents import HTML, Element, HttpReply, tree_of
from foreclick.sites.mirror.http import QUIET, HttpRequest, serve_replies
from foreclick.sites.mirror.tables import all_rows_of, table_of, table_page

_PASSED_ON = ("accept", "x-", "hx-", "turbo-")
_PART = re.compile(r"[^/?&=]+")
_BLANK = "/.blank"
_SCRIPTS = "//script[not(@type) or contains(@type, 'script') or @type='module']"
# A table without rows, or a filter with several choices.
_UNFINISHED = "//table[.//th][not(.//td)] | //form[not(@method='post')][count(.//select) > 2]"
_SORTABLE = re.compile(rb"<table[^>]*\bsortable\b")
_COMPLETE = "document.forms[%d].dispatchEvent(new Event('submit', {cancelable: true}))"
_NEW_LINKS, _EAGER_PAGES = 5, 6
_Asked = dict[str, Mapping[str, str]]  # By address, the headers that it is asked for with.
_SLOW_SECONDS, _REPEATS_OF_A_POLL, _CALM_PAGES = 1.0, 3, 3
# The page as it stands, with the choices that scripts have made in its forms.
_MARKUP = """(() => {
  const copy = document.documentElement.cloneNode(true), kinds = "option, input";
  const live = document.querySelectorAll(kinds);
  copy.querySelectorAll(kinds).forEach((each, at) => {
    for (const name of ["selected", "checked"]) each.toggleAttribute(name, Boolean(live[at]?.[name]));
  });
  return copy.outerHTML;
})()"""


class PageLoader:
    """Opens one page of each kind that has scripts, and more of a kind while they ask for new things.

    Nothing is pressed, and the only POSTs that reach the source are those that say that they read.
    """

    def __init__(self, reader: SourceReader, crawler: Crawler, moment: datetime) -> None:
        self._reader, self._crawler, self._moment = reader, crawler, moment
        self._waiting: dict[str, deque[str]] = defaultdict(deque)  # By kind.
        self._scripts: dict[str, frozenset[str]] = {}  # By kind.
        self._seen: set[str] = set()
        self._opened: Counter[str] = Counter()
        self._calm: Counter[str] = Counter()  # By kind, how many pages in a row asked for nothing new.
        self._known = {without_asides(each): each for each in reader.capture.addresses("page", "resource")}
        self._news: dict[str, Mapping[str, str]] = {}  # What this page is the first to ask for, and how.
        self._slow: dict[tuple[str, bytes], list[str]] = {}  # By path and reply, the addresses of each ask.
        self._quiet: set[str] = set()
        self._tables: dict[str, str] = {}  # By table, the address of all of its rows.
        self._eager: set[str] = set()  # The kinds whose scripts are likely to add to their pages, or have.
        self._models: dict[str, tuple[str, _Asked]] = {}  # By kind, a page and the data that it asked for.

    @property
    def has_data(self) -> bool:
        return bool(self._models)

    async def run(self, deadline: Deadline) -> None:
        self._take_in_pages()
        if not self._waiting:
            return
        with closing(serve_replies(self._respond)) as proxy:
            async with (
                LeanBrowser() as browser,
                open_page(browser, proxy.origin + _BLANK, self._moment, settle_seconds=3) as page,
            ):
                for kind, address in progress(self._chosen(deadline), "Loading pages"):
                    self._news, self._slow, offered = {}, {}, self._crawler.left
                    try:
                        await self._open(page, proxy.origin, address)
                    except (Unscored, ForeclickError):
                        with suppress(Unscored):
                            await page.reset()
                    self._take_stock(kind, address, self._crawler.left - offered > _NEW_LINKS, deadline)

    def fetch_data(self, deadline: Deadline) -> None:
        """Fetch, for the pages that were read since, what the scripts of their kind ask for."""
        pages = sorted(self._reader.capture.addresses("page", "query"), key=len)
        for kind, (page, asked) in self._models.items():
            self._fetch_alike(
                page, asked, (e for e in pages if self._crawler.route_of(e) == kind.split()[0]), deadline
            )

    def _take_stock(self, kind: str, page: str, has_links: bool, deadline: Deadline) -> None:
        replies = ((a, how, self._reader.capture.reply(a)) for a, how in list(self._news.items()))
        asked = {a: how for a, how, reply in replies if reply and reply.is_document and not is_file(a)}
        if asked:
            self._models.setdefault(kind, (page, asked))
            self._fetch_alike(page, asked, self._waiting[kind], deadline.share(0.2))
        is_calm = not (asked or has_links)
        self._calm[kind] = is_calm * (self._calm[kind] + (1 if self._opened[kind] > 1 else _CALM_PAGES))
        if not has_links or self._opened[kind] >= _EAGER_PAGES:
            self._eager.discard(kind)

    def _take_in_pages(self) -> None:
        capture = self._reader.capture
        unseen = (each for each in capture.addresses("page") if each not in self._seen)
        for address in sorted(unseen, key=lambda each: route_pairs(each) != pairs_of(each)):
            self._seen.add(address)
            if (reply := capture.reply(address)) and reply.is_page and b"<script" in reply.body:
                # The script that sorts a table may be loaded only for the pages that have one.
                kind = self._crawler.route_of(address) + " sorted" * bool(_SORTABLE.search(reply.body))
                self._waiting[kind].append(address)
                if kind not in self._scripts:
                    self._scripts[kind] = _scripts_in(root := tree_of(reply))
                    self._eager |= {kind} if " " in kind or root.xpath(_UNFINISHED) else set()

    def _chosen(self, deadline: Deadline) -> Iterator[tuple[str, str]]:
        """Lists come first, then kinds with scripts that have not run yet, and then all take turns."""
        have_run: set[str] = set()
        while not deadline.has_passed:
            if not (
                kinds := [k for k, each in self._waiting.items() if each and self._calm[k] < _CALM_PAGES]
            ):
                self._crawler.run(deadline.left)  # Scripts may have made links.
                known = len(self._seen)
                self._take_in_pages()
                if len(self._seen) == known:
                    return
                continue
            kind = min(
                kinds, key=lambda e: (e not in self._eager, self._scripts[e] <= have_run, self._opened[e])
            )
            have_run |= self._scripts[kind]
            self._opened[kind] += 1
            yield kind, self._waiting[kind].popleft()

    async def _open(self, page: Page, origin: str, address: str) -> None:
        await reach_state(page, origin, address, ())
        root = await _root_of(page, origin)
        # A script may complete a filter as it is sent, as by selecting all of a list of columns.
        forms = reading_forms(root, address, self._reader.source, self._reader.capture)
        if filters := [e.element for e in forms if e.element.xpath(".//select[@multiple]") and e.choices()]:
            with suppress(ForeclickError):
                await page.evaluate(_COMPLETE % list(root.iter("form")).index(filters[0]))
                root = await _root_of(page, origin)
        self._reader.source.links.learn_elements(address, ways_in(root, address))
        self._crawler.offer_page(address, root)

    def _fetch_alike(self, page: str, asked: _Asked, others: Iterable[str], deadline: Deadline) -> None:
        """What a page asks for by its record's id or spells out, the other pages of its kind do likewise."""
        capture, own = self._reader.capture, _PART.findall(page)
        model = capture.reply(page)
        for other in (each for each in others if not deadline.has_passed):
            is_like = is_sibling(page, other) or route_of(page) == route_of(other)
            if not (is_like and model and (reply := capture.reply(other))):
                continue
            swaps = {a: b for a, b in zip(own, _PART.findall(other), strict=False) if a != b}
            for address, headers in asked.items():
                path = spelled_alike(path_of(address), model.body, reply.body)
                if path and path != path_of(address):
                    alike = join_query(path, pairs_of(address))
                else:
                    pieces: list[str] = re.split(f"({_PART.pattern})", address)
                    alike = "".join(swaps.get(each, each) for each in pieces)
                if without_asides(alike) not in self._known and POSTED not in alike and not is_file(alike):
                    self._known[without_asides(alike)] = alike
                    self._reader.reply(alike, "resource", headers)

    def _respond(self, request: HttpRequest) -> tuple[HttpReply, Mapping[str, str]]:
        source, address = self._reader.source, request.address
        if address == _BLANK:
            return HttpReply(200, HTML, b"<!doctype html><link rel=icon href=data:,>"), {}
        is_page = request.headers.get("sec-fetch-mode") == "navigate"
        if not request.reads:
            if is_page or not allow_scripted_read(request, source):
                return HttpReply(403, "text/plain", b"Nothing is written while the site is read."), {}
            address = request.as_read
        if not address or (is_page and not source.is_in_scope(address)):
            return HttpReply(404), {}
        if route_of(address) in self._quiet:
            return QUIET, {}
        headers = {
            k.title(): v for k, v in request.headers.items() if k.startswith(_PASSED_ON) and not is_page
        }
        if table := table_of(address):
            rows = self._read(whole := self._tables.setdefault(table, all_rows_of(address)), headers)
            # With all of its rows, it makes the links to all of its records.
            if rows and (shown := table_page(with_values(address, {"length": "-1"}), whole, rows)):
                return shown, {}
        return self._read(address, headers) or HttpReply(404), {}

    def _read(self, address: str, headers: Mapping[str, str]) -> HttpReply | None:
        if (plain := without_asides(address)) not in self._known:
            self._known[plain] = address
            self._news[address] = headers
        began, address = monotonic(), self._known[plain]
        if not (reply := self._reader.reply(address, "resource", headers)):
            return None
        # A long poll is slow to say that nothing has happened, and is then asked again.
        saying = path_of(address), re.sub(rb"\d+", b"", reply.body[:2000])
        if headers and not is_file(address) and (saying in self._slow or monotonic() > began + _SLOW_SECONDS):
            asked = self._slow.setdefault(saying, [])
            asked.append(address)
            if len(asked) == _REPEATS_OF_A_POLL:
                self._reader.leave_quiet(address)
                reply = QUIET
        if reply == QUIET:
            self._quiet.add(route_of(address))
        return reply


async def _root_of(page: Page, origin: str) -> Element:
    markup = await page.evaluate(f"location.href.startsWith({origin!r}) ? {_MARKUP} : ''")
    return tree_of(HttpReply(200, HTML, markup.replace(origin, ORIGIN).encode(errors="replace")))


def _scripts_in(root: Element) -> frozenset[str]:
    """Its scripts' files, and the functions that its own scripts call."""
    scripts = root.xpath(_SCRIPTS)
    calls = (name for each in scripts for name in re.findall(r"(\w{4,40})\(", (each.text or "")[:20_000]))
    return frozenset({*(path_of(each.get("src", "")) for each in scripts), *calls})
