"""The only way to the source. It keeps to the scope, robots.txt, the rate and the consent to write."""

import re
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import httpx
from protego import Protego

from foreclick.browser.login import read_login
from foreclick.core.checks import Record
from foreclick.core.errors import ForeclickError
from foreclick.core.urls import origin_of
from foreclick.episodes.sessions import secrets_of
from foreclick.mirror.scrubbing import Scrubber
from foreclick.safety.sessions import signs_out
from foreclick.sites.mirrors.addresses import ORIGIN, SECRET_NAME, address_of, joined, pairs_of, path_of
from foreclick.sites.mirrors.documents import Reply
from foreclick.sites.mirrors.listening import MOST_BYTES, is_text
from foreclick.sites.mirrors.requests import Encoding, body_for

AGENT = "Foreclick"
ELSEWHERE = "/.elsewhere/"  # The files of an allowed origin are kept under this path.
_SECONDS, _TRIES, _LONGEST_PAUSE = 30, 3, 60
_INTEGRITY = re.compile(rb"""\sintegrity=(["']).*?\1""")  # A file's hash does not survive its new addresses.


class Terms(Record):
    """What the user has allowed. `scope` is a prefix of the paths of pages."""

    url: str
    scope: str = "/"
    allow: tuple[str, ...] = ()
    login: Path | None = None
    rate: float = 10
    allow_writes: bool = False


class Blocked(Exception):
    """The request was not sent, or not answered. A later run may fare better if it `is_passing`."""

    def __init__(self, reason: str, is_passing: bool = False) -> None:
        super().__init__(reason)
        self.is_passing = is_passing


class Source:
    def __init__(self, terms: Terms) -> None:
        self.terms, self.origin, login = terms, origin_of(terms.url), read_login(terms.login)
        self.scrubber = Scrubber(secrets_of(login))
        self.requests = self.writes = 0
        parts, host = urlsplit(self.scrubber.text(terms.url.strip())), f".{urlsplit(self.origin).hostname}"
        self.home = address_of(f"{ORIGIN}{parts.path or '/'}?{parts.query}")
        self._jar = {e.name: e.value for e in login.cookies if host.endswith(f".{e.domain.lstrip('.')}")}
        self._others = {ELSEWHERE + re.sub(r"\W+", "-", each): each for each in map(origin_of, terms.allow)}
        self._client = httpx.Client(
            timeout=_SECONDS, headers={"User-Agent": f"Mozilla/5.0 (compatible; {AGENT})"}
        )
        self._robots: dict[str, Protego] = {}
        self._lock, self._gap, self._last = threading.RLock(), 1 / terms.rate, 0.0
        self._keeps_cookies = True

    def close(self) -> None:
        self._client.close()

    def is_in_scope(self, address: str) -> bool:
        return address.startswith(self.terms.scope) and not address.startswith(ELSEWHERE)

    def get(self, address: str, headers: Mapping[str, str] | None = None) -> Reply:
        return self._ask("GET", address, {"Accept": "text/html,*/*;q=0.8", **(headers or {})})

    def follow(self, address: str) -> Reply:
        reply = self.get(address)
        for _ in range(_TRIES):
            if reply.location and self.is_in_scope(to := address_of(reply.location)):
                reply = self.get(to)
        return reply

    def send(
        self,
        method: str,
        address: str,
        fields: Mapping[str, Any],
        encoding: Encoding,
        headers: Mapping[str, str],
    ) -> Reply:
        """`headers` has the address of the form's page as its `Referer`."""
        if not (self.terms.allow_writes and self.is_in_scope(address)):
            raise Blocked("writes are not allowed there")
        sent = {
            k: self.scrubber.restored(k, v).replace(ORIGIN, self.origin) if isinstance(v, str) else v
            for k, v in fields.items()
        }
        tokens = [
            value
            for name, value in (self.scrubber.latest | self._jar).items()
            if re.search("[cx]srf", name, re.I)
        ]
        own = {k: tokens[-1] if tokens and SECRET_NAME.search(k) else v for k, v in headers.items()}
        own |= {"Origin": self.origin, "Referer": self._url(headers["Referer"])}
        self.writes += 1
        return self._ask(method, address, own, **body_for(sent, encoding))

    def _url(self, address: str) -> str:
        pairs = [(key, self.scrubber.restored(key, value)) for key, value in pairs_of(address)]
        address = joined(path_of(address), pairs)
        for prefix, origin in self._others.items():
            if address.startswith(f"{prefix}/"):
                return origin + address.removeprefix(prefix)
        if address.startswith(ELSEWHERE) or not address.startswith("/"):
            raise Blocked("it is outside the allowed origins")
        return self.origin + address

    def _ask(self, method: str, address: str, headers: dict[str, str], **body: Any) -> Reply:
        with self._lock:
            url = self._url(address)
            if not self._rules_of(origin_of(url)).can_fetch(url, AGENT):
                raise Blocked("robots.txt disallows it")
            if signs_out(address):
                raise Blocked("it would sign out")
            if is_own := origin_of(url) == self.origin:
                headers["Cookie"] = "; ".join(map("=".join, self._jar.items()))
            response, content = self._exchange(method, url, {k: v for k, v in headers.items() if v}, **body)
            if is_own:
                self._note_cookies(response, self._keeps_cookies or method != "GET")
                self._keeps_cookies &= response.is_redirect
            return self._cleaned(response, content)

    def _exchange(
        self, method: str, url: str, headers: Mapping[str, str], **body: Any
    ) -> tuple[httpx.Response, bytes]:
        """A write is never sent twice."""
        for attempt in range(_TRIES if method == "GET" else 1):
            time.sleep(max(self._last + self._gap - time.monotonic(), 0))
            self._last, self.requests, content = time.monotonic(), self.requests + 1, bytearray()
            self._client.cookies.clear()
            try:
                with self._client.stream(method, url, headers=headers, **body) as response:
                    for piece in response.iter_bytes():
                        content += piece
                        if len(content) > MOST_BYTES or time.monotonic() > self._last + _SECONDS:
                            raise Blocked(f"it is larger than {MOST_BYTES >> 20} MB, or has no end")
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                problem = f"it did not answer ({type(error).__name__})"
                continue
            if response.status_code not in (429, 502, 503, 504):
                return response, bytes(content)
            problem, pause = f"it answered {response.status_code}", response.headers.get("Retry-After", "")
            self._last += min(
                int(pause) if re.fullmatch(r"[0-9]{1,9}", pause) else 2**attempt, _LONGEST_PAUSE
            )
        raise Blocked(problem, is_passing=True)

    def _rules_of(self, origin: str) -> Protego:
        if origin not in self._robots:
            response, content = self._exchange("GET", f"{origin}/robots.txt", {})
            for _ in range(_TRIES):
                if (
                    origin_of(to := urljoin(str(response.url), response.headers.get("Location", "")))
                    == origin
                    and response.is_redirect
                ):
                    response, content = self._exchange("GET", to, {})
            if response.is_server_error:
                raise Blocked(f"its robots.txt answered {response.status_code}", is_passing=True)
            rules = self._robots[origin] = Protego.parse(
                content.decode("utf-8-sig", "replace") * response.is_success
            )
            self._gap = max(self._gap, rules.crawl_delay(AGENT) or 0)
        return self._robots[origin]

    def _note_cookies(self, response: httpx.Response, keeps_all: bool) -> None:
        """After the first page a read starts no cookie, or "recently viewed" would differ on every page."""
        for header in response.headers.get_list("Set-Cookie"):
            name, _, value = (each.strip() for each in header.partition(";")[0].partition("="))
            if SECRET_NAME.search(name) or re.fullmatch(r"(?=.*\d)[\w.+/=%:-]{16,}", value):
                self.scrubber.add(value.strip('"'))
            if not value.strip('"') or re.search(r";\s*max-age=0", header, re.IGNORECASE):
                self._jar.pop(name, None)
            elif (keeps_all or name in self._jar or SECRET_NAME.search(name)) and (name + value).isascii():
                self._jar[name] = value

    def _cleaned(self, response: httpx.Response, content: bytes) -> Reply:
        reply = Reply(response.status_code, response.headers.get("Content-Type", "application/octet-stream"))
        if reply.is_document:
            self.scrubber.learn(content.decode(errors="replace"))
        if "html" in reply.type:
            content = _INTEGRITY.sub(b"", content)
        location = urljoin(str(response.url), to) if (to := response.headers.get("Location")) else ""
        return reply._replace(
            body=self.scrubber.clean(self._local(content) if is_text(reply) else content),
            location=self._local(self.scrubber.text(location).encode()).decode(),
        )

    def _local(self, body: bytes) -> bytes:
        for prefix, origin in {"": self.origin, **self._others}.items():
            host = re.escape(origin.partition(":")[2]).encode()
            body = re.sub(
                rb"(?:https?:|(?<=[\"'(]))" + host + rb"(?![\w:-]|\.\w)", (ORIGIN + prefix).encode(), body
            )
            body = re.sub(
                re.escape(origin.replace("/", r"\/")).encode() + rb"(?![\w:-]|\.\w)",
                (ORIGIN + prefix).encode(),
                body,
            )
        return body


def check_terms(terms: Terms, is_authorized: bool) -> None:
    if not is_authorized:
        raise ForeclickError(
            "This copies a site. If it is yours, or its owner has agreed, say so with --authorized."
        )
    for url in (terms.url, *terms.allow):
        if not origin_of(url):
            raise ForeclickError(
                "An address must start with http:// or https://, and hold no user name or password. "
                "To sign in, use `foreclick login`."
            )
    if not 0 < terms.rate < 1e6:
        raise ForeclickError(f"The rate must be a number above 0, not {terms.rate}.")
    if not (urlsplit(terms.url.strip()).path or "/").startswith(terms.scope) or not terms.scope.startswith(
        "/"
    ):
        raise ForeclickError(
            f"The scope must be a path that the URL's begins with, such as /, not {terms.scope}."
        )
    read_login(terms.login)
