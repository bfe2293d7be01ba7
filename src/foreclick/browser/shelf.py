"""Cleared profiles that outlast their episode. Only on the arena, whose cached files are the same for all."""

from foreclick.browser.options import Options
from foreclick.browser.profile import Profile
from foreclick.core.urls import origin_of
from foreclick.sites.arena import ArenaSite
from foreclick.sites.mirrors.server import MirrorServer

_ROOM = 8


class ProfilePool:
    def __init__(self) -> None:
        self._profiles: list[Profile] = []

    def take(self, options: Options) -> Profile | None:
        for profile in reversed(self._profiles):
            if self.accepts(options) and _make(profile.options) == _make(options):
                self._profiles.remove(profile)
                profile.options = options
                return profile
        return None

    def accepts(self, options: Options) -> bool:
        return isinstance(options.site, ArenaSite | MirrorServer)

    async def keep(self, profile: Profile) -> None:
        self._profiles.append(profile)
        if len(self._profiles) > _ROOM:
            await self._profiles.pop(0).close()


def _make(options: Options) -> tuple[object, ...]:
    """What is fixed when a profile's tab opens."""
    return origin_of(options.url), options.viewport, options.har
