"""Who is given which password on the way to one site, and which proxy each request takes."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from typing import Self
from urllib.parse import urlsplit
from urllib.request import getproxies_environment

from pydantic import ValidationError

from foreclick.core.access import (
    CREDENTIALS_OPTION,
    PROXY_OPTION,
    Access,
    Account,
    HttpCredentials,
    ProxySettings,
)
from foreclick.core.errors import ForeclickError
from foreclick.core.urls import is_loopback_name, origin_of

_LOOPBACK_TOO = "<-loopback>"  # Chromium's rule. Without it, this machine is reached directly.


@dataclass(frozen=True)
class SiteAccess:
    """`Access` for one start, with the environment's proxies where none was given."""

    credentials: Mapping[str, HttpCredentials]  # By origin.
    proxies: Mapping[str, ProxySettings]  # By the scheme of the addresses that each serves.
    bypass: tuple[str, ...]  # Chromium's rules, of which the last that fits decides.
    ignore_https_errors: bool

    @classmethod
    def of(cls, access: Access, start: str) -> Self:
        """Raises `ForeclickError` if a variable that it needs is not set, or cannot be read."""
        usable = [each for each in access.at(start).http_credentials if not each.is_withheld]
        credentials = {str(each.origin): each for each in reversed(usable)}
        if proxy := access.proxy:
            proxies = dict.fromkeys(("http", "https"), proxy)
            bypass = (_LOOPBACK_TOO, *(each for each in _rules(proxy.bypass) if each != _LOOPBACK_TOO))
        else:
            proxies, bypass = _from_environment(start)
        found = cls(credentials, proxies, bypass, access.ignore_https_errors)
        if missing := next((each.missing for each in found.accounts if each.missing), ""):
            raise ForeclickError(missing)
        return found

    @property
    def accounts(self) -> list[Account]:
        return [*self.credentials.values(), *filter(_can_sign_in, self.proxies.values())]

    def credentials_for(self, url: str) -> HttpCredentials | None:
        return self.credentials.get(origin_of(url))

    def account_at_proxy(self, origin: str) -> Account | None:
        known = filter(_can_sign_in, self.proxies.values())
        return next((each for each in known if origin_of(each.server) == origin_of(origin)), None)

    def proxy_for(self, url: str) -> ProxySettings | None:
        """Choose as Chromium does, for a client of our own."""
        parts = urlsplit(origin_of(url))
        host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
        is_direct = is_local = _is_this_machine(host)
        for rule in self.bypass:
            if rule == _LOOPBACK_TOO:
                is_direct &= not is_local
            else:
                is_direct |= _fits(rule.removeprefix(f"{parts.scheme}://"), host, port)
        return None if is_direct else self.proxies.get(parts.scheme)

    def site_refusal(self, url: str) -> str:
        """Say why a challenge of this address was not met, and what to do."""
        origin = origin_of(url) or "The site"
        if self.credentials_for(url):
            return f"{origin} refused the user name and password (401). Check {CREDENTIALS_OPTION}."
        asks = f"{origin} asks for a user name and password (401)."
        if self.credentials:
            others = " and ".join(sorted(self.credentials))
            return f"{asks} Those in {CREDENTIALS_OPTION} are only for {others}. Add this `origin`."
        return f"{asks} Give them as {CREDENTIALS_OPTION}."

    def proxy_refusal(self, origin: str) -> str:
        """The same for a proxy's challenge."""
        where = f"{PROXY_OPTION}, or in the address in http_proxy and https_proxy"
        if self.account_at_proxy(origin):
            return f"The proxy {origin} refused the user name and password (407). Check them in {where}."
        return f"The proxy {origin} asks for a user name and password (407). Give them in {where}."


def basic_token(account: Account) -> str:
    return b64encode(f"{account.username}:{account.plain_password}".encode(errors="replace")).decode()


def secrets_of(accounts: Iterable[Account]) -> list[str]:
    """Each password, and the forms with its user name, which give away even one too short to look for."""
    known = [each for each in accounts if each.plain_password]
    return [
        secret
        for each in known
        for secret in (each.plain_password, f"{each.username}:{each.plain_password}", basic_token(each))
    ]


def _can_sign_in(proxy: ProxySettings) -> bool:
    return bool(proxy.username or proxy.password) and not proxy.is_withheld


def _from_environment(start: str) -> tuple[dict[str, ProxySettings], tuple[str, ...]]:
    variables, proxies = getproxies_environment(), dict[str, ProxySettings]()
    # There a host stands for its subdomains too, with or without a dot before it.
    hosts = (each.removeprefix("*.") for each in _rules(variables.get("no", "")))
    bypass = tuple(rule for host in hosts for rule in ([host, f"*.{host}"] if _is_name(host) else [host]))
    for scheme in ("http", "https"):
        name = scheme if scheme in variables else "all"
        try:
            proxies |= {scheme: ProxySettings.model_validate(variables[name])} if name in variables else {}
        except ValidationError as error:
            if not _is_this_machine(urlsplit(start).hostname or ""):
                problem = error.errors()[0]["msg"].removeprefix("Value error, ")
                raise ForeclickError(f"Bad {name}_proxy in the environment: {problem}.") from None
    return proxies, bypass


def _rules(hosts: str) -> list[str]:
    """Chromium wants a star before a leading dot, and brackets around an IPv6 address."""
    rules = (re.sub(r"^\.", "*.", each) for each in re.findall(r"[^\s,;]+", hosts.lower()))
    return [f"[{each}]" if re.fullmatch(r"[\da-f]*(:[\da-f]*){2,}", each) else each for each in rules]


def _is_name(rule: str) -> bool:
    return re.fullmatch(r"(?=.*[a-z])[\w.-]+(:\d+)?", rule) is not None


def _is_this_machine(host: str) -> bool:
    return is_loopback_name(host) or host.endswith(".localhost")


def _fits(rule: str, host: str, port: int) -> bool:
    with suppress(ValueError):
        return ip_address(host) in ip_network(rule, strict=False)
    pattern = re.sub(r"[\[\]]", "", rule)
    return fnmatchcase(host, pattern) or fnmatchcase(f"{host}:{port}", pattern)
