"""The cookies with which a mirror's source is read."""

from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from urllib.request import Request

import httpx

from foreclick.browser import login as saved
from foreclick.sites.mirror.addresses import SECRET_NAME

_LONGER_THAN_AN_ID = 100


class SourceCookies:
    """The source's cookies, which obey their domain, path, `secure` and expiry as in a browser.

    After the first page a read starts no cookie, or "recently viewed" would differ on every page.
    """

    def __init__(self, login: saved.Login) -> None:
        self._policy = _CookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain)
        self._cookies = httpx.Cookies(CookieJar(self._policy))
        self._is_starting = True
        for each in login.cookies:
            if (each.name + each.value).isascii():
                self._cookies.jar.set_cookie(_cookie_of(each))

    @property
    def values(self) -> dict[str, str]:
        return {each.name: each.value or "" for each in self._cookies.jar}

    def header_for(self, url: str) -> str:
        self._cookies.set_cookie_header(request := httpx.Request("GET", url))
        return str(request.headers.get("Cookie", ""))

    def keep(self, response: httpx.Response, *, forgets: bool = False) -> None:
        """If it `forgets`, a cookie that holds a whole session stays as it was, and keeps no filter."""
        self._policy.longest = _LONGER_THAN_AN_ID if forgets and not self._is_starting else None
        keeps_all = self._is_starting or response.request.method != "GET"
        self._policy.names = None if keeps_all else set(self.values)
        self._cookies.extract_cookies(response)
        self._is_starting &= response.is_redirect


class _CookiePolicy(DefaultCookiePolicy):
    names: set[str] | None = None  # If it is given, only these and a session's cookies are set.
    longest: int | None = None

    def set_ok(self, cookie: Cookie, request: Request) -> bool:
        if self.longest and len(cookie.value or "") > self.longest and not _is_web_token(cookie):
            return False
        is_wanted = self.names is None or cookie.name in self.names or SECRET_NAME.search(cookie.name)
        return (
            bool(is_wanted) and f"{cookie.name}{cookie.value}".isascii() and super().set_ok(cookie, request)
        )


def _is_web_token(cookie: Cookie) -> bool:
    """A JSON web token runs out unless it is renewed."""
    return (cookie.value or "").startswith("eyJ") and (cookie.value or "").count(".eyJ") == 1


def _cookie_of(given: saved.Cookie) -> Cookie:
    is_shared, domain = given.domain.startswith("."), given.domain.lower()
    # This is the library's own name for a host that has no dot, such as localhost.
    domain = domain if "." in domain.lstrip(".") else f"{domain}.local"
    return Cookie(
        version=0,
        name=given.name,
        value=given.value,
        port=None,
        port_specified=False,
        domain=domain,
        domain_specified=is_shared,
        domain_initial_dot=is_shared,
        path=given.path,
        path_specified=True,
        secure=given.secure,
        expires=int(given.expires) if given.expires > 0 else None,
        discard=False,
        comment=None,
        comment_url=None,
        rest={},
    )
