"""The HTTP client that reaches a source as the browser would: by its proxy, and with its password."""

import re
from collections.abc import Generator, Iterable, Mapping
from contextlib import suppress
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx

from foreclick.core.access import HOW_TO_TRUST, PROXY_OPTION
from foreclick.core.errors import ForeclickError
from foreclick.llm.connection import tls_context
from foreclick.safety.site_access import SiteAccess, basic_token


def client_for(
    access: SiteAccess, origins: Iterable[str], headers: Mapping[str, str], seconds: float
) -> httpx.Client:
    """Make a client for these origins. It follows no redirect, and keeps no cookie."""
    mounts = {origin: _transport(access, origin) for origin in origins}
    direct = httpx.HTTPTransport(verify=not access.ignore_https_errors and tls_context())
    no_cookies, auth = CookieJar(DefaultCookiePolicy(allowed_domains=())), _OriginAuth(access)
    return httpx.Client(
        transport=direct, mounts=mounts, auth=auth, headers=headers, cookies=no_cookies, timeout=seconds
    )


def refusal_in(response: httpx.Response, access: SiteAccess) -> str:
    """Say which password a reply asks for, if it asks for one."""
    url = str(response.url)
    if response.status_code == httpx.codes.PROXY_AUTHENTICATION_REQUIRED and (proxy := access.proxy_for(url)):
        return access.proxy_refusal(proxy.server)
    return access.site_refusal(url) if _schemes(response) else ""


def refusal_behind(error: Exception, url: str, access: SiteAccess) -> str:
    """Say which option a request failed for, if trying it again cannot help."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return f"Its certificate is not trusted. {HOW_TO_TRUST}"
    if (
        isinstance(error, httpx.ProxyError)
        and str(error).startswith("407")
        and (proxy := access.proxy_for(url))
    ):
        return access.proxy_refusal(proxy.server)
    return ""


class _OriginAuth(httpx.Auth):
    """Meets a Basic or Digest challenge once, and from then on signs in to that origin unasked."""

    def __init__(self, access: SiteAccess) -> None:
        self._access = access
        self._basic = {origin for origin, each in access.credentials.items() if each.send == "always"}
        self._digests = {
            origin: httpx.DigestAuth(each.username, each.plain_password)
            for origin, each in access.credentials.items()
        }

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        account = self._access.credentials_for(str(request.url))
        if not account or "Authorization" in request.headers:
            yield request
            return
        origin, basic = str(account.origin), f"Basic {basic_token(account)}"
        if was_signed := origin in self._basic:
            request.headers["Authorization"] = basic
        digest = self._digests[origin].auth_flow(request)
        response = yield next(digest)
        if "digest" in _schemes(response):
            with suppress(StopIteration, NotImplementedError, KeyError):  # A kind that httpx lacks.
                yield digest.send(response)
        elif "basic" in _schemes(response) and not was_signed:
            self._basic.add(origin)
            request.headers["Authorization"] = basic
            yield request


def _schemes(response: httpx.Response) -> set[str]:
    """Those of a reply's challenges that ask for a password."""
    if response.status_code != httpx.codes.UNAUTHORIZED:
        return set()
    return set(
        re.findall(r"(?:^|,)\s*(basic|digest)\b", response.headers.get("WWW-Authenticate", "").lower())
    )


def _transport(access: SiteAccess, origin: str) -> httpx.HTTPTransport | None:
    if not (proxy := access.proxy_for(origin)):
        return None
    account = access.account_at_proxy(proxy.server)
    try:
        through = httpx.Proxy(
            proxy.server, auth=(account.username, account.plain_password) if account else None
        )
        return httpx.HTTPTransport(verify=not access.ignore_https_errors and tls_context(), proxy=through)
    except (ImportError, ValueError):
        raise ForeclickError(
            f"{proxy.server} cannot be used. Give an HTTP proxy as {PROXY_OPTION}, "
            "or for SOCKS5 run `pip install 'httpx[socks]'`."
        ) from None
