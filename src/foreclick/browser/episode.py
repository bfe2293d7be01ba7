"""What a page and all its forks share. Two episodes share nothing but Chromium."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import urlsplit

from foreclick.browser.devtools import Refused
from foreclick.browser.engine import Engine
from foreclick.browser.gate import Guard, RateLimit
from foreclick.browser.login import read_login
from foreclick.browser.options import ANY_ORIGIN, Options
from foreclick.browser.profile import Profile
from foreclick.browser.secrets import Secrets
from foreclick.browser.servers import Server
from foreclick.browser.shelf import Shelf
from foreclick.core.urls import origin_of

_SPARE_PROFILES = 5
_CLEAR_SECONDS = 10


class Episode:
    def __init__(
        self, engine: Callable[[], Awaitable[Engine]], shelf: Shelf, options: Options, server: Server
    ) -> None:
        self.options, self.server = options, server
        self.login = read_login(options.login)
        self.secrets = Secrets()
        self.rate_limit = RateLimit(options.requests_per_second)
        self.ignore: list[re.Pattern[str]] = list(options.ignore)
        others = (*options.allow, options.search_page or "")
        self.origins = _spellings(origin_of(options.url)) | set(map(origin_of, others)) - {""}
        self.restorable = True  # Until a page uses IndexedDB, which only a replay brings back.
        self.restless: set[str] = set()  # The places of elements that keep changing by themselves.
        self._engine, self._shelf = engine, shelf
        self._closed = False
        self._profiles: set[Profile] = set()
        self._spares: list[asyncio.Task[Profile | None]] = []

    def allows(self, url: str) -> bool:
        return ANY_ORIGIN in self.options.allow or origin_of(url) in self.origins

    async def take_profile(self, prelude: str) -> Profile:
        """A new one costs about three page loads, so one that was used before is preferred."""
        while self._spares:
            if (profile := await self._spares.pop(0)) and not profile.failure:
                await profile.set_prelude(prelude)
                return profile
        if not (profile := self._shelf.take(self.options)) or profile.failure:
            profile = await (await self._engine()).new_profile(self.options, prelude)
        self._profiles.add(profile)
        await profile.set_prelude(prelude)
        return profile

    async def give_back(self, profile: Profile) -> None:
        profile.guard = Guard()
        if profile.can_be_cleared and len(self._spares) < _SPARE_PROFILES and not self._closed:
            self._spares.append(asyncio.create_task(self._cleared(profile)))
        else:
            await self._close(profile)

    async def close(self) -> None:
        self._closed = True
        if self._shelf.accepts(self.options):
            for profile in filter(None, await asyncio.gather(*self._spares)):
                self._profiles.discard(profile)
                await self._shelf.keep(profile)
        await asyncio.gather(*map(self._close, list(self._profiles)))
        await asyncio.gather(*self._spares, return_exceptions=True)
        self._spares.clear()
        await self.server.close()

    async def _cleared(self, profile: Profile) -> Profile | None:
        with suppress(Refused, TimeoutError):
            await asyncio.wait_for(profile.clear(), _CLEAR_SECONDS)
            return profile
        await self._close(profile)
        return None

    async def _close(self, profile: Profile) -> None:
        self._profiles.discard(profile)
        await profile.close()


def _spellings(origin: str) -> set[str]:
    """Sites redirect to https, and to or from "www."."""
    parts = urlsplit(origin)
    if parts.port or "." not in parts.netloc or not parts.netloc[-1].isalpha():
        return {origin}
    bare = parts.netloc.removeprefix("www.")
    return {f"{scheme}://{www}{bare}" for scheme in (parts.scheme, "https") for www in ("", "www.")}
