"""The one rule for where an agent may go: which origins it may open, read in a frame, and write to.

A loopback or private address is reached only if the user has named it. "Any origin" means any public one.
"""

import asyncio
import socket
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from foreclick.core.urls import origin_of

ANY_ORIGIN = "*"
_SUBDOMAINS = "*."
_LOOPBACK = ip_address("127.0.0.1")


class Scope:
    """The origins of one episode. With `exact`, loopback's other names do not stand for a named one."""

    def __init__(self, start: str, allow: Iterable[str], *, exact: bool = False) -> None:
        allow = list(allow)
        named = (_spellings(origin_of(start)) | set(map(origin_of, allow))) - {""}
        self.is_open = ANY_ORIGIN in allow
        self.origins = {origin for origin in named if _SUBDOMAINS not in origin}
        self._patterns = [pattern.split("*") for pattern in named - self.origins]
        self._ports = set() if exact else {_port(each) for each in self.origins if _is_loopback_name(each)}
        self._start = start

    def names(self, url: str) -> bool:
        """Whether the user has named its origin."""
        origin = origin_of(url)
        if origin in self.origins or (_is_loopback_name(origin) and _port(origin) in self._ports):
            return True
        return any(origin.startswith(scheme) and origin.endswith(rest) for scheme, rest in self._patterns)

    async def may_open(self, url: str) -> bool:
        """Whether a tab may show it."""
        return self.names(url) or (self.is_open and bool(origin_of(url)) and not await _is_private(url))

    async def may_embed(self, url: str) -> bool:
        """Whether a frame may show it."""
        return self.names(url) or not await _is_private(url)

    async def may_fetch(self, url: str) -> bool:
        """Whether a page may read it as data, a picture or a script."""
        return self.names(url) or await self.is_at_home() or not await _is_private(url)

    async def may_write(self, url: str) -> bool:
        """A site's pages also write to its subdomains, such as its API's."""
        if await self.may_open(url):
            return True
        domain = _host(self._start).removeprefix("www.")
        return "." in domain and _host(url).endswith(f".{domain}") and not await _is_private(url)

    async def is_at_home(self) -> bool:
        """Whether all of its pages are the user's own, which may load their parts from another local port."""
        return not self.is_open and all([await _is_private(each) for each in self.origins])


def checked_origin(pattern: str) -> str:
    """Return an entry of `allow` as it is. Raises `ValueError` for a wildcard that could match nothing."""
    place = pattern.partition("://")[2].partition("/")[0]
    if "*" in place.removeprefix(_SUBDOMAINS) or place.startswith(("*.:", "*..")) or place == _SUBDOMAINS:
        raise ValueError("a wildcard stands alone, or for subdomains as in https://*.example.com")
    return pattern


async def _is_private(url: str) -> bool:
    """Whether its host is, or resolves to, an address that is not on the public internet."""
    return any(not address.is_global for address in await _addresses(_host(url)))


async def is_loopback(url: str) -> bool:
    addresses = await _addresses(_host(url))
    return bool(addresses) and all(address.is_loopback for address in addresses)


async def _addresses(host: str) -> tuple[IPv4Address | IPv6Address, ...]:
    if literal := _literal(host):
        return (literal,)
    return await asyncio.to_thread(_resolve, host) if host else ()


@lru_cache(maxsize=4096)
def _resolve(host: str) -> tuple[IPv4Address | IPv6Address, ...]:
    """A name that does not resolve here is left to the browser, which may have a proxy."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return ()
    return tuple(filter(None, (_literal(str(each[4][0])) for each in found)))


def _literal(host: str) -> IPv4Address | IPv6Address | None:
    """Chromium answers for every name under "localhost" itself."""
    if host == "localhost" or host.endswith(".localhost"):
        return _LOOPBACK
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address


def _is_loopback_name(origin: str) -> bool:
    return bool((address := _literal(_host(origin))) and address.is_loopback)


def _host(url: str) -> str:
    """As a browser reads it, so that 0x7f.1 is 127.0.0.1. Credentials before it do not hide it."""
    scheme, _, rest = url.partition("://")
    place = rest.partition("/")[0].rpartition("@")[2]
    return (urlsplit(origin_of(url) or origin_of(f"{scheme}://{place}")).hostname or "").rstrip(".")


def _port(origin: str) -> int:
    return urlsplit(origin).port or (443 if origin.startswith("https:") else 80)


def _spellings(origin: str) -> set[str]:
    """Sites redirect to https, and to or from "www."."""
    parts = urlsplit(origin)
    if parts.port or "." not in parts.netloc or not parts.netloc[-1].isalpha():
        return {origin}
    bare = parts.netloc.removeprefix("www.")
    return {f"{scheme}://{www}{bare}" for scheme in (parts.scheme, "https") for www in ("", "www.")}
