"""Pages in a real browser: what they load and show, and what their controls do in place."""

from collections import deque
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import datetime

from foreclick.browser.page import Page, markup_for, markup_of
from foreclick.core.elements import ElementKey
from foreclick.core.errors import Unscored
from foreclick.core.progress import progress
from foreclick.core.selection import in_turns
from foreclick.core.text import digest
from foreclick.core.types import Observation
from foreclick.exploration.kinds import ActionKind
from foreclick.exploration.moves import PageMoves, Plan
from foreclick.mirror.capture.crawler import Crawler, SourceReader
from foreclick.mirror.capture.deadline import Deadline
from foreclick.mirror.evidence import Form, Gap, PageCapture, PageMove, ScriptWrite
from foreclick.mirror.page_capture import LeanBrowser, open_page, reach_state, read_state
from foreclick.safety.actions import effect_of_action
from foreclick.safety.addresses import Address
from foreclick.safety.controls import Effect
from foreclick.sites.mirror.addresses import address_of, shape_of
from foreclick.sites.mirror.documents import HttpReply
from foreclick.sites.mirror.http import HttpRequest, serve_replies

_PAGES, _PAGES_OF_A_KIND, _ACTIONS, _ACTIONS_AT_A_STATE, _DEPTH = 16, 3, 24, 4, 3
_PASSED_ON = ("accept", "x-requested-with", "hx-request")
_REFUSAL = b"Nothing is written while the site is read."

_Place = tuple[str, tuple[PageMove, ...]]


class BrowserCapturer:
    """Captures states through a loopback proxy that asks the reader, so a page can do no more than that."""

    def __init__(self, reader: SourceReader, crawler: Crawler, moment: datetime) -> None:
        self._reader, self._capture, self._crawler, self._moment = reader, reader.capture, crawler, moment
        self._tried: set[str] = set()
        self._address = self._pressed = ""
        self._acting: set[tuple[PageMove, ...]] = set()  # After these, no request reaches the source.
        self._is_sealed = self._has_held = False
        self._refused: set[str] = set()  # What a page goes without, whatever is pressed.

    async def run(self, deadline: Deadline) -> None:
        with closing(serve_replies(self._respond)) as proxy:
            async with (
                LeanBrowser() as browser,
                open_page(browser, proxy.origin + self._reader.source.home, self._moment) as page,
            ):
                waiting = deque[_Place]((address, ()) for address in self._samples())
                budget, states = len(waiting) + _ACTIONS, set[str]()
                for _ in progress(range(budget), "Looking at pages"):
                    if waiting and not (states and deadline.has_passed):
                        waiting += await self._visit(page, proxy.origin, waiting.popleft(), states)
                    if self._is_sealed:  # A script may send its request later, or as its page goes.
                        with suppress(Unscored):
                            await reach_state(page, proxy.origin, self._address, ())
                            self._is_sealed = False

    def _samples(self) -> list[str]:
        pages = (address for address, reply in self._capture.replies("page") if reply.is_page)
        return in_turns(pages, shape_of, _PAGES_OF_A_KIND)[:_PAGES]

    async def _visit(self, page: Page, origin: str, place: _Place, states: set[str]) -> list[_Place]:
        address, moves = place
        self._address = address
        key = digest(*place)[:12]
        self._pressed = moves[-1].element.name if moves else ""
        self._is_sealed |= moves in self._acting
        self._has_held = False
        try:
            seen = await reach_state(page, origin, self._address, moves)
            if not seen or seen.error or seen.parsed.key in states:
                return []
            screenshot, text = await read_state(page)
        except Unscored as failure:
            self._capture.note(Gap(key=f"{self._address} in the browser", reason=failure.reason))
            with suppress(Unscored):
                await page.reset()
            return []
        if self._has_held:  # The source would have shown something else.
            return []
        states.add(seen.parsed.key)
        scrubbed = self._reader.source.scrubber.text
        tree, text = (scrubbed(each.replace(origin, "")) for each in (seen.tree, text))
        shown = {"tree": tree, "text": text, "screenshot": self._capture.put(screenshot)}
        self._capture.note(PageCapture(key=key, address=address, moves=moves, state=seen.parsed.key, **shown))
        self._reader.source.links.learn_tree(seen.parsed, markup_of(page))
        for node in seen.parsed.nodes:
            if node.role == "link" and node.url.startswith("/"):
                self._crawler.offer(address_of(node.url), node.name, 2)
        is_in_place = not moves or address_of(seen.parsed.address) == self._address
        plans = self._plans(page, seen) if is_in_place and len(moves) < 2 * _DEPTH else []
        places = [(self._address, (*moves, *_moves(seen, plan))) for plan in plans]
        for plan, (_, later) in zip(plans, places, strict=True):
            if moves in self._acting or await _may_write(page, seen, plan):
                self._acting.add(later)
        return places

    def _may_press(self, effect: Effect) -> bool:
        """What may write is pressed only to see its request, and then nothing reaches the source."""
        may_commit = self._reader.source.policy.allow_writes
        return effect.kind not in ("destroys", "signs out") and (effect.kind != "commits" or may_commit)

    def _plans(self, page: Page, seen: Observation) -> list[Plan]:
        """Links and ordinary forms need no browser, and each kind of action is tried once."""
        tree, markup, fresh = seen.parsed, markup_of(page), []
        for plan in PageMoves(tree, markup, lambda _: False, (), 0).plans():
            line, own = tree.find(plan[-1].target), markup.get(plan[-1].target or "")
            url = tree.nodes[line].url if line is not None else ""
            is_plain = (url and url.partition("#")[0] != tree.address) or (
                own and own.method and (len(plan) > 1 or own.type == "submit" or plan[0].name == "fill")
            )
            if (
                not is_plain
                and all(map(self._may_press, _effects(page, seen, plan)))
                and (purpose := f"{len(plan)} {ActionKind.of(tree, plan[-1]).purpose}") not in self._tried
            ):
                self._tried.add(purpose)
                fresh.append(plan)
                if len(fresh) == _ACTIONS_AT_A_STATE:
                    break
        return fresh

    def _respond(self, request: HttpRequest) -> tuple[HttpReply, Mapping[str, str]]:
        is_page = request.headers.get("sec-fetch-mode") == "navigate"
        if not request.reads:
            if known := self._capture.reply(request.as_read):
                return known, {}
            if not is_page and request.address:
                action = self._reader.source.scrubber.text(request.address)
                form = Form(page=self._address, method=request.method, action=action)
                self._capture.note(ScriptWrite(key=f"{request.method} {shape_of(action)}", form=form))
            return HttpReply(403, "text/plain", _REFUSAL), {}
        if self._is_sealed and request.address and not self._is_harmless(request.address):
            self._hold(request.address)
            return HttpReply(403, "text/plain", _REFUSAL), {}
        headers = {
            name: request.headers[name] for name in _PASSED_ON if name in request.headers and not is_page
        }
        is_allowed = request.address and (not is_page or self._reader.source.is_in_scope(request.address))
        titled = {name.title(): value for name, value in headers.items()}
        reply = self._reader.reply(request.address, "resource", titled) if is_allowed else None
        self._refused |= set() if reply else {request.address}
        return reply or HttpReply(404), {}

    def _hold(self, address: str) -> None:
        if address not in self._refused:
            self._has_held = True
            reason = f'not tried, as "{self._pressed}" asks for it, and may change the site'
            self._capture.note(Gap(key=address, reason=reason))

    def _is_harmless(self, address: str) -> bool:
        """It is answered from the capture, or it asks for a file or a search."""
        parts = Address.of(address)
        is_known = self._capture.reply(address)
        return bool(is_known) or ((parts.is_file or parts.is_search) and not parts.names_record)


def _effects(page: Page, seen: Observation, plan: Plan) -> list[Effect]:
    return [effect_of_action(seen, action, markup_of(page)) for action in plan]


async def _may_write(page: Page, seen: Observation, plan: Plan) -> bool:
    """A field may save itself, which only its listeners show."""
    try:
        return any([effect_of_action(seen, e, await markup_for(page, e.target)).writes for e in plan])
    except Unscored:
        return True


def _moves(seen: Observation, plan: Plan) -> list[PageMove]:
    keys = ((action, ElementKey.of(seen.parsed, action.target)) for action in plan)
    return [PageMove(action=str(action), element=key) for action, key in keys if key]
