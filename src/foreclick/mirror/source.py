"""The client for a mirror's source. It keeps to scope, robots.txt and rate, and no read of it acts."""

import re
import threading
import time
from collections.abc import Mapping
from contextlib import nullcontext
from math import inf
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urljoin, urlsplit

import httpx
from protego import Protego

from foreclick.browser.login import read_login
from foreclick.core.access import CREDENTIALS_OPTION, Access
from foreclick.core.checks import Record
from foreclick.core.errors import ForeclickError
from foreclick.core.urls import is_loopback_name, origin_of
from foreclick.mirror.access import client_for, refusal_behind, refusal_in
from foreclick.mirror.cleaning import INTEGRITY, ReplyCleaner
from foreclick.mirror.cookies import SourceCookies
from foreclick.mirror.evidence import UsualChoice
from foreclick.mirror.links import LinkEffects
from foreclick.mirror.posted_reads import PostedReads
from foreclick.mirror.secrets import Scrubber
from foreclick.safety.addresses import is_file
from foreclick.safety.controls import Effect, effect_of_address
from foreclick.safety.secret_labels import login_secrets
from foreclick.safety.site_access import SiteAccess, secrets_of
from foreclick.sites.mirror.addresses import (
    ORIGIN,
    POSTED,
    SECRET_NAME,
    address_of,
    join_query,
    pairs_of,
    path_of,
)
from foreclick.sites.mirror.documents import HttpReply
from foreclick.sites.mirror.http import (
    MOST_BYTES,
    QUIET,
    HttpRequest,
    is_text,
    replace_origin,
)

AGENT = "Foreclick"
ELSEWHERE = "/.elsewhere/"  # The files of an allowed origin are kept under this path.
_HEADERS = {"User-Agent": f"Mozilla/5.0 (compatible; {AGENT})"}
_NAMES_US = re.compile(rf"^\s*user-?agent\s*:\s*{AGENT}", re.IGNORECASE | re.MULTILINE)
_ACCEPT = "text/html,*/*;q=0.8"
ONLY_COOKIES = (
    "A mirror is captured with cookies alone, so a session in local storage or IndexedDB cannot be used."
)
_SECONDS, _TRIES, _LONGEST_PAUSE = 30, 3, 60
_POLL_SECONDS = 8  # What a script waits longer for is taken for a long poll.
_STREAMS = ("text/event-stream", "multipart/x-mixed-replace")
_OF_A_FILE = ("text/css", "image/")
_RATE, _LOOPBACK_RATE = 10.0, 200.0
_SHORTEST_PASSWORD = 6  # A shorter one is also a word on many pages.
_RELAYED = re.compile(
    r"(?!host$|cookie$|connection$|content-length$|accept-encoding$|user-agent$|if-|sec-ch).*"
)
_TOLD = re.compile(
    r"hx-.*|x-(?:inertia|up|ajax|xhr|fetch).*|turbo.*-location|refresh"
)  # Scripts act on these.


class CrawlPolicy(Record):
    """What the user has allowed. `scope` is a prefix of the paths of pages."""

    url: str
    scope: str = "/"
    allow: tuple[str, ...] = ()
    login: Path | None = None
    rate: float | None = None
    allow_writes: bool = False
    is_disposable: bool = False  # The source is a copy, so any form may be tried on any record.
    access: Access = Access()


class Relayed(NamedTuple):
    """`reply` may be stored. `with_secrets` and `headers` are for the browser, which sends tokens back."""

    reply: HttpReply
    with_secrets: HttpReply
    headers: Mapping[str, str]


class Blocked(Exception):
    """The request was not sent, or not answered. A later run may fare better if it `is_passing`."""

    def __init__(self, reason: str, is_passing: bool = False) -> None:
        super().__init__(reason)
        self.is_passing = is_passing


class Held(Blocked):
    """A GET that was not sent, because it would act."""

    def __init__(self, effect: Effect) -> None:
        super().__init__(f"not tried, as it may change the site. {effect.reason.removesuffix('.')}")
        self.effect = effect


class _Endless(Blocked):
    """A stream or a long poll."""


class LockedOut(Blocked):
    """A password is missing or refused, or a certificate is not trusted."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason.removesuffix("."), is_passing=True)


class Source:
    """Sends requests to the source, and returns replies without secrets and with the mirror's addresses.

    Several threads may use it: one takes in a reply while the source works on another's request.
    """

    def __init__(self, policy: CrawlPolicy) -> None:
        self.policy, self.origin, login = policy, origin_of(policy.url), read_login(policy.login)
        self._access = SiteAccess.of(policy.access, policy.url)
        passwords = (each for each in secrets_of(self._access.accounts) if len(each) >= _SHORTEST_PASSWORD)
        self.scrubber = Scrubber([*login_secrets(login.model_dump()), *passwords])
        self.requests = self.writes = 0
        parts = urlsplit(self.scrubber.text(policy.url.strip()))
        self.home = address_of(f"{ORIGIN}{parts.path or '/'}?{parts.query}")
        self.links, self._jar = LinkEffects(self.home), SourceCookies(login)
        self._others = {ELSEWHERE + re.sub(r"\W+", "-", each): each for each in map(origin_of, policy.allow)}
        self._cleaner = ReplyCleaner({"": self.origin, **self._others}, self.scrubber)
        self._client = client_for(self._access, [self.origin, *self._others.values()], _HEADERS, _SECONDS)
        self._robots: dict[str, Protego] = {}
        self._naming_us: set[str] = set()  # The origins whose robots.txt does.
        self._asking = threading.Lock()
        self.posted = PostedReads(self.scrubber)
        self.usual_choices: list[UsualChoice] = []
        usual: float = _LOOPBACK_RATE if is_loopback_name(parts.hostname or "") else _RATE
        usual = inf if policy.is_disposable and not policy.allow else usual
        self._lock, self._gap, self._last = threading.RLock(), 1 / (policy.rate or usual), 0.0

    def close(self) -> None:
        self._client.close()

    def is_in_scope(self, address: str) -> bool:
        return address.startswith(self.policy.scope) and not address.startswith(ELSEWHERE)

    def get(self, address: str, headers: Mapping[str, str] | None = None) -> HttpReply:
        """Read an address. `headers` are those of a page's own request. A stream is answered with `QUIET`.

        What a page with a query would add to a session that is kept in a cookie is dropped.
        """
        if effect := self.links.effect(address):
            raise Held(effect)
        sent = {"Accept": _ACCEPT, **self._with_tokens(headers or {})}
        if sent["Accept"] in _STREAMS:
            return QUIET
        may_poll = bool(headers) and not is_file(address) and not sent["Accept"].startswith(_OF_A_FILE)
        forgets = "?" in address and not headers and address != self.home
        method, body = "GET", dict[str, Any]()
        if POSTED in dict(pairs_of(address)):
            if not self.policy.allow_writes:  # Only its words say that it reads.
                raise Blocked("it is sent by POST, which needs --allow-writes")
            if not (posted := self.posted.request_for(address)):
                raise Blocked("it is sent by POST, and is not known only to read")
            method, (address, body) = "POST", posted
            sent |= {"Origin": self.origin, "Referer": self._url(self.home)}
        try:
            url = self._with_usual_choices(self._url(address), address)
            return self._ask(url, method, address, sent, _TRIES, forgets=forgets, may_poll=may_poll, **body)[
                2
            ]
        except _Endless:
            return QUIET

    def _with_tokens(self, headers: Mapping[str, str]) -> dict[str, str]:
        with self._lock:
            known = self.scrubber.latest | self._jar.values
        tokens = [value for name, value in known.items() if re.search("[cx]srf", name, re.I)]
        return {k: tokens[-1] if tokens and SECRET_NAME.search(k) else v for k, v in headers.items()}

    def follow(self, address: str) -> HttpReply:
        reply = self.get(address)
        for _ in range(_TRIES):
            if reply.location and self.is_in_scope(to := address_of(reply.location)):
                reply = self.get(to)
        return reply

    def relay(self, request: HttpRequest, *, acts: bool) -> Relayed:
        """Send a browser's request as it came. Only one that `acts` may be a write."""
        if acts:
            self._count_write(request.address)
        elif not (request.reads or (request.as_read and self.posted.request_for(request.as_read))):
            raise Blocked("writes are not allowed there")
        self._url(request.address)
        own, kept = f"http://{request.headers['host']}", filter(_RELAYED.fullmatch, request.headers)
        headers = {name: request.headers[name].replace(own, self.origin) for name in kept}
        body = replace_origin(request.body, own, self.origin)
        body = body.replace(*(quote(each, safe="").encode() for each in (own, self.origin)))  # type: ignore[arg-type]
        url = self.origin + request.target
        url = url if acts else self._with_usual_choices(url, request.address)
        may_poll = not acts and request.headers.get("sec-fetch-dest") == "empty"
        response, content, reply = self._ask(
            url, request.method, request.address, headers, 1, may_poll=may_poll, content=body
        )
        to = urljoin(url, response.headers["Location"]) if reply.location else ""
        whole = self._cleaner.local(INTEGRITY.sub(b"", content)) if is_text(reply) else content
        told = {
            k: self._cleaner.local(v.encode()).decode()
            for k, v in response.headers.items()
            if _TOLD.fullmatch(k)
        }
        return Relayed(
            reply, reply._replace(body=whole, location=self._cleaner.local(to.encode()).decode()), told
        )

    def forgery_cookies(self) -> dict[str, str]:
        """Return the cookies that a page's script copies into its writes."""
        return {name: value for name, value in self._jar.values.items() if re.search("[cx]srf", name, re.I)}

    def _with_usual_choices(self, url: str, address: str) -> str:
        added = urlencode({e.name: e.value for e in self.usual_choices if e.is_missing_from(address)})
        return f"{url}{'&' if '?' in url else '?'}{added}" if added else url

    def _count_write(self, address: str) -> None:
        if not (self.policy.allow_writes and self.is_in_scope(address)):
            raise Blocked("writes are not allowed there")
        self.writes += 1

    def _url(self, address: str) -> str:
        if address in self._cleaner.unscrubbed:
            return self._cleaner.unscrubbed[address]
        pairs = [(key, self.scrubber.restored(key, value)) for key, value in pairs_of(address)]
        address = join_query(path_of(address), pairs)
        for prefix, origin in self._others.items():
            if address.startswith(f"{prefix}/"):
                return origin + address.removeprefix(prefix)
        if address.startswith(ELSEWHERE) or not address.startswith("/"):
            raise Blocked("it is outside the allowed origins")
        return self.origin + address

    def _ask(
        self,
        url: str,
        method: str,
        address: str,
        headers: dict[str, str],
        tries: int,
        *,
        forgets: bool = False,
        **options: Any,
    ) -> tuple[httpx.Response, bytes, HttpReply]:
        with self._lock:
            if not self._may_fetch(url):
                raise Blocked("robots.txt disallows it")
            if is_own := origin_of(url) == self.origin:
                headers["Cookie"] = self._jar.header_for(url)
        sent = {name: value for name, value in headers.items() if value}
        # A small app may not bear two requests at once. What a script waits for must hold up no other.
        with nullcontext() if options.get("may_poll") else self._asking:
            response, content = self._exchange(method, url, sent, tries, **options)
        # Another page may have a password of its own, and is kept as it answers.
        is_fatal = address == self.home or response.status_code != httpx.codes.UNAUTHORIZED
        if is_fatal and (why := refusal_in(response, self._access)):
            raise LockedOut(why)
        with self._lock:
            if is_own:
                self._keep_cookies(response, forgets)
            reply = self._cleaner.cleaned(response, content)
            self.links.learn(address, reply)
            return response, content, reply

    def _exchange(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        tries: int = _TRIES,
        may_poll: bool = False,
        **body: Any,
    ) -> tuple[httpx.Response, bytes]:
        seconds = _POLL_SECONDS if may_poll else _SECONDS
        for number in range(tries):
            self._wait_for_turn()
            try:
                with self._client.stream(method, url, headers=headers, timeout=seconds, **body) as response:
                    if method == "GET" and response.headers.get("Content-Type", "").startswith(_STREAMS):
                        raise _Endless("it is a stream")
                    content = _content_of(response, seconds, may_poll)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                if why := refusal_behind(error, url, self._access):
                    raise LockedOut(why) from None
                if may_poll and isinstance(error, httpx.ReadTimeout):
                    raise _Endless("it is a long poll") from None
                problem = f"it did not answer ({type(error).__name__})"
                if isinstance(error, httpx.ReadTimeout):  # It would take as long again.
                    break
                continue
            if response.status_code not in (429, 502, 503, 504):
                return response, content
            problem, pause = f"it answered {response.status_code}", response.headers.get("Retry-After", "")
            self._last += min(int(pause) if re.fullmatch(r"[0-9]{1,9}", pause) else 2**number, _LONGEST_PAUSE)
        raise Blocked(problem, is_passing=True)

    def _wait_for_turn(self) -> None:
        with self._lock:
            self._last = turn = max(self._last + self._gap, time.monotonic())
            self.requests += 1
        time.sleep(max(turn - time.monotonic(), 0))

    def _may_fetch(self, url: str) -> bool:
        """The rules for all robots are for a site's public side. Signed in, only those that name us hold."""
        origin, policy = origin_of(url), self.policy
        if origin == self.origin and policy.is_disposable:
            return True
        rules = self._rules_of(origin)
        is_invited = origin == self.origin and policy.login and origin not in self._naming_us
        return bool(is_invited or rules.can_fetch(url, AGENT))

    def _rules_of(self, origin: str) -> Protego:
        if origin not in self._robots:
            response, content = self._exchange("GET", f"{origin}/robots.txt", {})
            for _ in range(_TRIES):
                to = urljoin(str(response.url), response.headers.get("Location", ""))
                if response.is_redirect and origin_of(to) == origin and not effect_of_address(to).writes:
                    response, content = self._exchange("GET", to, {})
            if response.is_server_error:
                raise Blocked(f"its robots.txt answered {response.status_code}", is_passing=True)
            text = content.decode("utf-8-sig", "replace") * response.is_success
            rules = self._robots[origin] = Protego.parse(text)
            self._naming_us |= {origin} if _NAMES_US.search(text) else set()
            self._gap = max(self._gap, rules.crawl_delay(AGENT) or 0)
        return self._robots[origin]

    def _keep_cookies(self, response: httpx.Response, forgets: bool) -> None:
        self._jar.keep(response, forgets=forgets)
        for header in response.headers.get_list("Set-Cookie"):
            name, _, value = (each.strip() for each in header.partition(";")[0].partition("="))
            if SECRET_NAME.search(name) or re.fullmatch(r"(?=.*\d)[\w.+/=%:-]{16,}", value):
                self.scrubber.add(value.strip('"'))


def _content_of(response: httpx.Response, seconds: float, may_poll: bool) -> bytes:
    too_large = f"it is larger than {MOST_BYTES >> 20} MB, or has no end"
    content, deadline = bytearray(), time.monotonic() + seconds
    if (length := response.headers.get("Content-Length", "")).isdecimal() and int(length) > MOST_BYTES:
        raise Blocked(too_large)
    for piece in response.iter_bytes():
        content += piece
        if len(content) > MOST_BYTES or time.monotonic() > deadline:
            raise (_Endless if may_poll and not length else Blocked)(too_large)
    return bytes(content)


def check_policy(policy: CrawlPolicy, is_authorized: bool) -> None:
    if not is_authorized:
        raise ForeclickError(
            "This copies a site. If it is yours, or its owner has agreed, say so with --authorized."
        )
    for url in (policy.url, *policy.allow):
        if not origin_of(url):
            raise ForeclickError(
                "An address must start with http:// or https://, and hold no user name or password. "
                f"To sign in, use `foreclick login`, or {CREDENTIALS_OPTION}."
            )
    if policy.rate is not None and not 0 < policy.rate < 1e6:
        raise ForeclickError(f"The rate must be a number above 0, not {policy.rate}.")
    path = urlsplit(policy.url.strip()).path or "/"
    if not (path.startswith(policy.scope) and policy.scope.startswith("/")):
        raise ForeclickError(
            f"The scope must be a path that the URL's begins with, such as /, not {policy.scope}."
        )
    login = read_login(policy.login)
    if not login.cookies and any(each.has_data for each in login.origins):
        raise ForeclickError(f"{policy.login} has no cookie. {ONLY_COOKIES} Leave out --login.")
