"""Giving Chromium a site's access: its proxies, and answers to the challenges of paused requests."""

from collections import deque

from foreclick.browser.cdp import Json, Session
from foreclick.browser.network import EVERYTHING, is_reply
from foreclick.core.access import HOW_TO_TRUST, PROXY_OPTION
from foreclick.safety.site_access import SiteAccess, basic_token

ANY_CERTIFICATE = "--ignore-certificate-errors"
_CHALLENGES_KEPT = 1000  # More than can be under way at once.
_PROXY_ERRORS = ("net::ERR_PROXY_", "net::ERR_TUNNEL_", "net::ERR_SOCKS_", "net::ERR_NO_SUPPORTED_PROXIES")


class Authenticator:
    """Answers each challenge once. One that comes again has refused the password, and is given up."""

    def __init__(self, access: SiteAccess) -> None:
        self.access = access
        self._answered: deque[tuple[str, bool]] = deque(maxlen=_CHALLENGES_KEPT)

    def answer(self, session: Session, asked: Json, otherwise: str = "CancelAuth") -> str:
        """Answer a `Fetch.authRequired` event. Return why its challenge was not met, or nothing."""
        access, challenge = self.access, asked["authChallenge"]
        origin, is_proxy = challenge["origin"], challenge.get("source") == "Proxy"
        account = access.account_at_proxy(origin) if is_proxy else access.credentials_for(origin)
        if not account or (asked["requestId"], is_proxy) in self._answered:
            decline(session, asked, otherwise)
            return access.proxy_refusal(origin) if is_proxy else access.site_refusal(origin)
        self._answered.append((asked["requestId"], is_proxy))
        given = {"username": account.username, "password": account.plain_password}
        _respond(session, asked, {"response": "ProvideCredentials", **given})
        return ""


def decline(session: Session, asked: Json, response: str = "CancelAuth") -> None:
    _respond(session, asked, {"response": response})


def unasked_credentials(access: SiteAccess, paused: Json) -> Json:
    """Return the change to a request whose credentials are always sent. A redirect does not inherit it."""
    account = access.credentials_for(paused["request"]["url"]) if access.credentials else None
    if not account or account.send != "always" or is_reply(paused):
        return {}
    if "authorization" in map(str.lower, paused["request"]["headers"]):  # The page's own.
        return {}
    return with_headers(paused, {"Authorization": f"Basic {basic_token(account)}"})


def with_headers(paused: Json, added: dict[str, str]) -> Json:
    """Return the change that adds headers to a paused request."""
    if not added:
        return {}
    headers = paused["request"]["headers"] | added
    # Chromium adds the cookies again, as they are when the request leaves.
    return {"headers": [{"name": name, "value": headers[name]} for name in headers if name != "Cookie"]}


def proxy_settings(access: SiteAccess) -> dict[str, str]:
    """Return the parameters of `Target.createBrowserContext`. They hold no password."""
    servers = ";".join(f"{scheme}={proxy.server}" for scheme, proxy in access.proxies.items())
    return {"proxyServer": servers, "proxyBypassList": ",".join(access.bypass)} if servers else {}


def access_flags(access: SiteAccess) -> list[str]:
    """Return the flags of a Chromium that serves this site alone. They hold no password either."""
    proxy = zip(("--proxy-server", "--proxy-bypass-list"), proxy_settings(access).values(), strict=False)
    return [f"{flag}={value}" for flag, value in proxy] + [ANY_CERTIFICATE] * access.ignore_https_errors


def authenticate_all_tabs(browser: Session, access: SiteAccess) -> None:
    """For a Chromium that serves one person, who is asked for any password that we lack."""
    authenticator = Authenticator(access)

    def hear(event: str, details: Json) -> None:
        if event == "Fetch.authRequired":
            authenticator.answer(browser, details, otherwise="Default")
        elif event == "Fetch.requestPaused":
            changes = unasked_credentials(access, details)
            browser.send("Fetch.continueRequest", requestId=details["requestId"], **changes)

    if access.accounts:
        browser.listener = hear
        browser.send("Fetch.enable", handleAuthRequests=True, patterns=EVERYTHING)


def load_failure(error: str) -> str:
    """Say that a page did not load with this error of Chromium's, and name the option that mends it."""
    advice = f" {HOW_TO_TRUST}" if error.startswith("net::ERR_CERT") else ""
    if error.startswith(_PROXY_ERRORS):
        advice = f" Check {PROXY_OPTION}, or http_proxy, https_proxy and no_proxy."
    return f"The page did not load: {error}.{advice}"


def _respond(session: Session, asked: Json, response: Json) -> None:
    session.send("Fetch.continueWithAuth", requestId=asked["requestId"], authChallengeResponse=response)
