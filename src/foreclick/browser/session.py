"""What a page and all its forks share. Two sessions share nothing but Chromium, and its cleared profiles."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from foreclick.browser.approval import WriteApprover
from foreclick.browser.cdp import Refused
from foreclick.browser.engine import Engine
from foreclick.browser.forking.servers import Server
from foreclick.browser.forking.variation import KnownVariation
from foreclick.browser.login import read_login
from foreclick.browser.network import RateLimit, StubResponse
from foreclick.browser.network.recorded import OverwrittenReads, RecordedReplies
from foreclick.browser.observation.twins import RecentTrees
from foreclick.browser.options import Options
from foreclick.browser.profile import Profile
from foreclick.browser.secrets import Secrets
from foreclick.browser.tab import TabPolicy
from foreclick.core.errors import ForeclickError
from foreclick.core.urls import origin_of
from foreclick.safety.origins import Scope

_POOL_SIZE = 8
_SPARE_PROFILES = 5
_CLEAR_SECONDS = 10
_WAITS_BEFORE_ANOTHER = 5  # By then the waits have cost about as much as a profile.


class ProfilePool:
    """Cleared profiles that outlast their session, for sites that set `has_fixed_assets`."""

    def __init__(self) -> None:
        self._profiles: list[Profile] = []

    def take(self, options: Options) -> Profile | None:
        for profile in reversed(self._profiles):
            if self.accepts(options) and _fixed_options(profile.options) == _fixed_options(options):
                self._profiles.remove(profile)
                profile.options = options
                return profile
        return None

    def accepts(self, options: Options) -> bool:
        """Whether the site says that its cached files are the same in every episode."""
        return bool(getattr(options.site, "has_fixed_assets", False))

    async def keep(self, profile: Profile) -> None:
        self._profiles.append(profile)
        if len(self._profiles) > _POOL_SIZE:
            await self._profiles.pop(0).close()


def _fixed_options(options: Options) -> tuple[object, ...]:
    """What is fixed when a profile's tab opens."""
    return origin_of(options.url), options.viewport, options.har, options.access


class BrowserSession:
    """The options, server, secrets and profiles of one page and its forks."""

    def __init__(
        self, engine: Callable[[], Awaitable[Engine]], pool: ProfilePool, options: Options, server: Server
    ) -> None:
        self.options, self.server = options, server
        self.login = read_login(options.login)
        self.secrets = Secrets(self.login, options.access.accounts)
        self.rate_limit = RateLimit(options.requests_per_second)
        self.variation = KnownVariation(list(options.ignore))
        # A copying site's cookie is set for the named origins, so no other name may reach its server.
        self.scope = Scope(options.url, (*options.allow, options.search_page or ""), exact=bool(options.site))
        self.is_live = not server.forks_may_write
        # The addresses that acted by GET, and the reply that a fork is given in place of sending one again.
        self.acted: dict[str, StubResponse | None] = {}
        self.replies, self.reads = RecordedReplies(), OverwrittenReads()
        self.outage = ""  # The first sign that the site was down, in the page or in a fork.
        self.restorable = True  # Until a page uses IndexedDB, which only a replay brings back.
        self.restless: set[str] = set()  # The places of elements that keep changing by themselves.
        self.trees = RecentTrees()
        self.shares_outages = True  # Whether a page answers for the outages that its forks have met.
        self.carries_ids = False  # Whether the parts that a page shares with the last keep their ids.
        self.approver: WriteApprover | None = None
        self._engine, self._pool = engine, pool
        self._watching: Engine | None = None
        self._closed = False
        self._waits = 0  # How often a visit has had to wait for a profile to be cleared.
        self._profiles: set[Profile] = set()
        self._spares: list[asyncio.Task[Profile | None]] = []

    @property
    def accepts_dialogs(self) -> bool | None:
        """None where the agent decides on each question."""
        chosen = self.options.accept_dialogs
        return True if chosen is None and not self.is_live else chosen

    async def may_write(self, url: str) -> bool:
        """Forks of a site that can be put back write too, so only to the origins of that site."""
        return await self.scope.may_write(url) if self.is_live else self.scope.names(url)

    async def take_profile(self, prelude: str, read_only: bool) -> Profile:
        """Take a profile, and by preference a used one, since a new one costs about three page loads."""
        may_be_challenged = bool(self.options.access.accounts)
        if may_be_challenged or (read_only and not self.options.site) or not await self.scope.is_at_home():
            self._watching = await self._engine()
            await self._watching.watch_assets(self)
        while self._spares:
            spare = self._spares.pop(0)
            self._waits += not spare.done()
            if self._waits == _WAITS_BEFORE_ANOTHER and not spare.done():
                self._spares.append(asyncio.create_task(self._make_spare(prelude)))
            if (profile := await spare) and not profile.failure:
                profile.set_prelude(prelude)  # Its storage is set first, which takes longer.
                return profile
        if not (profile := self._pool.take(self.options)) or profile.failure:
            profile = await (await self._engine()).new_profile(self.options, prelude)
        self._profiles.add(profile)
        await profile.set_prelude(prelude)
        return profile

    async def give_back(self, profile: Profile) -> None:
        profile.policy = TabPolicy()
        if profile.can_be_cleared and len(self._spares) < _SPARE_PROFILES and not self._closed:
            self._spares.append(asyncio.create_task(self._clear(profile)))
        else:
            await self._close(profile)

    async def close(self) -> None:
        self._closed = True
        if self._waits >= _WAITS_BEFORE_ANOTHER:  # A profile that is being made must be closed too.
            await asyncio.gather(*self._spares, return_exceptions=True)
        if self._pool.accepts(self.options):
            for profile in filter(None, await asyncio.gather(*self._spares)):
                self._profiles.discard(profile)
                await self._pool.keep(profile)
        await asyncio.gather(*map(self._close, list(self._profiles)))
        await asyncio.gather(*self._spares, return_exceptions=True)
        self._spares.clear()
        if self._watching:
            self._watching.unwatch_assets(self)
        await self.server.close()

    async def _make_spare(self, prelude: str) -> Profile | None:
        """Where forks follow each other closely, one uses this profile while the other is cleared."""
        with suppress(Refused, TimeoutError, ForeclickError):
            self._profiles.add(profile := await (await self._engine()).new_profile(self.options, prelude))
            return await self._clear(profile)
        return None

    async def _clear(self, profile: Profile) -> Profile | None:
        with suppress(Refused, TimeoutError):
            await asyncio.wait_for(profile.clear(), _CLEAR_SECONDS)
            return profile
        await self._close(profile)
        return None

    async def _close(self, profile: Profile) -> None:
        self._profiles.discard(profile)
        await profile.close()
