"""One visit's requests: which may pass, whether any wrote, and where its current document came from."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from foreclick.browser.activity import NEWS_KEPT
from foreclick.browser.devtools import Json, unless_refused
from foreclick.browser.episode import Episode
from foreclick.browser.gate import Guard, Request
from foreclick.browser.pointer import Point
from foreclick.browser.profile import Profile
from foreclick.browser.tab import Tab
from foreclick.core.errors import Unscored
from foreclick.core.text import clip
from foreclick.core.urls import origin_of

_URL_CHARS = 200
OUTSIDE = "is outside the allowed origins"


@dataclass
class Landing:
    """How things stood when a document was fetched by GET. Fetching it again from there gives it again."""

    tab: Tab
    url: str
    referrer: str
    cookies: list[Json]
    mark: object  # The server's state.
    moves: int  # How many moves had begun.
    wrote: bool  # Some earlier request did.
    written_since: bool = False
    storage: Json = field(default_factory=dict)
    pointer: Point = field(default=Point(0, 0))


class VisitGuard(Guard):
    in_use = True

    def __init__(self, episode: Episode, profile: Profile, mark: object, read_only: bool) -> None:
        self._episode, self._profile = episode, profile
        self.mark, self.read_only = mark, read_only
        self.wrote = self.has_blocked = self.in_step = False
        self.moves = 0
        self._acted = False  # In this document. Until then, what it sends is its own doing.
        self.landing: Landing | None = None
        self._approach: Landing | None = None
        self._marks = [mark]  # All that are ours to discard.

    def begin_move(self) -> None:
        self.moves += 1
        self._acted = True

    async def admits(self, request: Request) -> bool:
        episode = self._episode
        if request.tab and not episode.allows(request.url):
            where = origin_of(request.url) or "That address"
            self._profile.news.errors.append(f"{where} {OUTSIDE}, so it was not opened.")
            return False
        if request.writes and self.read_only:
            if not request.is_beacon or episode.allows(request.url):
                self.note_blocked(request.method, request.url)
            return False
        if request.writes and not (self.in_step or episode.server.is_free_for(self.mark)):
            return False
        if request.writes and not request.is_beacon:
            self._acted |= request.tab is not None
            self.note_write()
        elif request.writes and episode.allows(request.url):
            self.mark = episode.server.after_write(self.mark)
        await episode.rate_limit.wait()
        if request.tab and self._profile.guard is self:
            self._approach = None if request.writes else await self._prepare_landing(request, request.tab)
        return self._profile.guard is self and not self._profile.failure

    def note_blocked(self, method: str, url: str) -> None:
        """Without its query, which may hold a token, and is not what the request would have written."""
        self.has_blocked = True
        parts = urlsplit(url)
        same_site = origin_of(url) == origin_of(self._episode.options.url)
        place = parts.path if same_site else f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        notice, blocked = f"would submit {method} {clip(place, _URL_CHARS)}", self._profile.news.blocked
        if notice not in blocked and len(blocked) < NEWS_KEPT:
            blocked.append(notice)

    def note_write(self) -> None:
        self.mark = self._episode.server.after_write(self.mark)
        if self._acted:
            self.wrote = True
            for landing in filter(None, (self.landing, self._approach)):
                landing.written_since = True

    def note_arrival(self, tab: Tab) -> None:
        self._acted &= tab.opener is not None  # Its opener is still there, and may yet write.
        landing, self._approach = self._approach, None
        self.landing = landing if landing and landing.url == tab.url and not tab.unreachable else None

    async def tidy(self) -> None:
        """Let the server drop the copies that no fork can start from any more."""
        needed = [self._marks[0], *(each.mark for each in (self.landing, self._approach) if each)]
        for mark in [each for each in self._marks if each not in needed]:
            self._marks.remove(mark)
            await self._episode.server.discard(mark)

    async def close(self) -> None:
        while self._marks:
            await self._episode.server.discard(self._marks.pop())

    async def _prepare_landing(self, request: Request, tab: Tab) -> Landing | None:
        cookies = (await unless_refused(self._profile.send("Storage.getCookies"))).get("cookies", [])
        try:
            self._marks.append(mark := await self._episode.server.copy(self.mark))
        except Unscored as failure:  # No step is waiting on this call, so the profile carries the failure.
            self._profile.fail(failure.reason.rstrip("."), failure.boundary)
            return None
        return Landing(tab, request.url, request.referrer, cookies, mark, self.moves, self.wrote)
