"""One copy of an app's state: the requests that it gets, and what they did."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import NamedTuple

from foreclick.core.errors import Unscored
from foreclick.core.tasks import Change
from foreclick.sites.command.exchange import Exchange
from foreclick.sites.command.files import Stamp
from foreclick.sites.command.folder import Folder
from foreclick.sites.command.history import CopyHistory
from foreclick.sites.command.memory import DoubtfulWrite
from foreclick.sites.command.noise import Noise, Requests, is_made_by_reading
from foreclick.sites.command.pool import DataVersion, ServerPool
from foreclick.sites.command.servers import AppServer

_REPLY_SECONDS = 2  # A request that is still unanswered by then is taken for a long poll.
_SAVING_SECONDS, _VAIN_WAITS = 1.5, 3
_AFTERMATH_SECONDS = 3
_POLL_SECONDS = 0.05


@dataclass
class AppKnowledge:
    """What all the copies have learnt of their app."""

    folder: Folder | None
    first_pages: set[str]  # The start page, and those that it redirects to.
    noise: Noise
    routes: set[str] = field(default_factory=set)  # Those of the writes so far.
    traceless: set[str] = field(default_factory=set)  # Those whose effect was waited for in vain.
    saves_late: bool = False
    saves_sessions: bool = False  # Also those that only reading has begun.


class _Outcome(NamedTuple):
    data: list[Change]
    saves_session: bool

    @property
    def has_trace(self) -> bool:
        return bool(self.data) or self.saves_session


class SiteCopy:
    """It is only a snapshot until it is given a `server`. Hold `lock` to use it."""

    def __init__(self, history: CopyHistory, known: AppKnowledge, pool: ServerPool) -> None:
        self.history, self.lock = history, asyncio.Lock()
        self.server: AppServer | None = None
        self.has_written = False  # Its server is then of no use to any other copy.
        self.unreported: list[Change] = []
        self._known, self._pool = known, pool
        self._exchanges: list[Exchange] = []  # Since the last snapshot.
        self._has_session, self._wrote_at = False, float("-inf")
        self._awaiting_page: list[DoubtfulWrite] = []
        self._original: dict[str, Stamp] | None = None

    @property
    def is_answered(self) -> bool:
        return all(each.is_done for each in self._exchanges)

    @property
    def can_share(self) -> bool:
        """A cookie or a token that a server gave it may be good only on that server."""
        has_session = self._has_session or any(map(_starts_session, self._exchanges))
        return bool(self.server) and self.is_answered and not (self.has_written or has_session)

    def take(self, server: AppServer) -> AppServer:
        """Go on with a server that has this copy's data, and perhaps other noise."""
        self.server, self.history = server, replace(self.history, state=server.state)
        server.leases += 1
        return server

    async def begin(self, exchange: Exchange) -> None:
        """Take a snapshot between requests of two sorts, so that each change belongs to one of them."""
        answered = [each for each in self._exchanges if each.is_done]
        if any(_stands_apart(each, exchange) for each in answered):
            await self.catch_up()
        if exchange.may_write:
            self._note_write()
            if (folder := self._known.folder) and exchange.route not in self._known.routes:
                self._original = self._original or await asyncio.to_thread(folder.stamps)
            self._known.routes.add(exchange.route)
        elif exchange.is_page:
            self._awaiting_page = [e for e in self._awaiting_page if not e.page or e.page.is_redirected]
            for doubt in self._awaiting_page:
                doubt.version, doubt.state = self.history.version, self.history.state
                doubt.page, exchange.text = exchange, bytearray()
        self._exchanges.append(exchange)

    async def wait_for_replies(self, exchanges: list[Exchange] | None = None) -> None:
        for each in list(self._exchanges if exchanges is None else exchanges):
            with suppress(TimeoutError):
                await asyncio.wait_for(each.done.wait(), each.began + _REPLY_SECONDS - monotonic())

    async def catch_up(self, *, always: bool = False) -> None:
        """Take a snapshot if anything may have changed, and note what has."""
        follows_write = monotonic() - self._wrote_at < _AFTERMATH_SECONDS
        if not (server := self.server) or not (
            self._exchanges or follows_write or (always and self.has_written)
        ):
            return
        await self.wait_for_replies([each for each in self._exchanges if each.may_write])
        server.process.require_running()
        answered = [each for each in self._exchanges if each.is_done]
        exchanges = sorted(self._exchanges, key=lambda each: each.is_background)
        requests = Requests(exchanges, follows_write, first_pages=self._known.first_pages)
        found = await self._capture(server, requests)
        links = [each for each in answered if self._may_act(each)]
        if not found.has_trace and (unsaved := links + [each for each in answered if _is_accepted(each)]):
            found = await self._wait_for_saving(server, requests, unsaved[0].route) or found
        if found.data or links or requests.writes:
            self._note_write(is_new=bool(requests.writes))
        news = [each for each in found.data if not is_made_by_reading(each, requests)]
        self.history = self.history.after(server.state, news, by_write=bool(requests.writes))
        if found.data:
            self.history = replace(self.history, version=DataVersion(server.state))
        self.unreported += news
        self._note_doubts(answered, found)
        self._has_session |= any(map(_starts_session, self._exchanges))
        self._exchanges = [each for each in self._exchanges if each not in answered]
        for each in self._exchanges:
            each.has_sent_message = False
        await self._check_original()
        if any(not 0 < each.status < 500 for each in answered):  # A crash may only drop the connection.
            server.process.require_no_refusal()

    async def _capture(self, server: AppServer, requests: Requests) -> _Outcome:
        before, noise = self.history.state, self._known.noise
        changes = await asyncio.to_thread(server.changes_since, before)
        noise.learn(changes, requests)
        return _Outcome(noise.data_in(changes, requests), any(map(noise.is_session, changes)))

    async def _wait_for_saving(self, server: AppServer, requests: Requests, route: str) -> _Outcome | None:
        """Some apps answer first, and save a moment later."""
        known, deadline = self._known, monotonic() + _SAVING_SECONDS
        if route in known.traceless or (len(known.traceless) >= _VAIN_WAITS and not known.saves_late):
            return None
        while monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
            if (found := await self._capture(server, requests)).has_trace:
                known.saves_late = True
                return found
        known.traceless.add(route)
        return await self._capture(server, requests)

    def _may_act(self, exchange: Exchange) -> bool:
        """Whether a link was answered as one that acts is, whatever its address says."""
        is_link = not (
            exchange.may_write or exchange.is_background or exchange.target in self._known.first_pages
        )
        is_respelled = (
            exchange.reply_header("location").removeprefix(exchange.origin).startswith(f"{exchange.path}/")
        )
        return is_link and exchange.status in (302, 303) and not (is_respelled or exchange.new_cookies)

    def _note_write(self, *, is_new: bool = True) -> None:
        if not self.has_written:
            self._pool.note_used_up(self.history.version)
        self.has_written, self._wrote_at = True, monotonic() if is_new else self._wrote_at

    def _note_doubts(self, answered: list[Exchange], found: _Outcome) -> None:
        history = self.history
        # An app may give out a session's id at once, and save the session only when it holds something.
        doubts = [each for each in history.doubts if not (found.saves_session and each.only_gave_id)]
        for each in answered:
            is_plain_failure = each.status >= 400 or each.header("sec-fetch-mode") == "no-cors"
            is_write = each.may_write and not is_plain_failure
            doubt = DoubtfulWrite(each, bool(found.data), history.version, history.state)
            if _signs_in(each) or (is_write and (each.new_cookies or not found.has_trace)):
                doubts.append(doubt)
                # No page could clear a write that was accepted, and that only memory can have.
                self._awaiting_page += [doubt] * (not _is_accepted(each))
            elif each.gives_session_id and not (found.saves_session or self._known.saves_sessions):
                doubts.append(replace(doubt, only_gave_id=True))
        self._known.saves_sessions |= found.saves_session and not any(each.may_write for each in answered)
        self.history = replace(history, doubts=tuple(doubts))

    async def _check_original(self) -> None:
        before, self._original, folder = self._original, None, self._known.folder
        if before and folder and (now := await asyncio.to_thread(folder.stamps)) != before:
            path = max(path for path in now.keys() | before.keys() if now.get(path) != before.get(path))
            raise Unscored(
                "site",
                f"{path} has changed in your own `state` during a write. Have the app keep it under "
                "{state}, and stop any other program that uses that folder.",
            )


def _starts_session(exchange: Exchange) -> bool:
    return exchange.gave_token or bool(exchange.new_cookies)


def _signs_in(exchange: Exchange) -> bool:
    """Whether it may be a link that starts a session."""
    return (
        not (exchange.may_write or exchange.is_background)
        and exchange.is_redirected
        and bool(exchange.new_cookies)
    )


def _is_accepted(exchange: Exchange) -> bool:
    """Whether it is a write that succeeded and set no cookie. A form that is refused comes back as a page."""
    is_page = "html" in exchange.reply_header("content-type") and exchange.header("sec-fetch-dest") != "empty"
    has_succeeded = exchange.is_redirected or (exchange.status // 100 == 2 and not is_page)
    is_beacon = exchange.header("sec-fetch-mode") == "no-cors"
    return exchange.may_write and has_succeeded and not (is_beacon or exchange.new_cookies)


def _stands_apart(earlier: Exchange, later: Exchange) -> bool:
    """A page's background requests are many, so only the page itself is kept apart from them."""
    if later.is_background:
        return earlier.is_page
    return earlier.may_write != later.may_write or earlier.is_background or _signs_in(earlier)
