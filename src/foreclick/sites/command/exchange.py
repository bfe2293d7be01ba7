"""One request to an app, and what is kept of its reply."""

import asyncio
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from time import monotonic
from urllib.parse import parse_qsl, unquote, urlsplit

from foreclick.core.urls import SAFE_METHODS
from foreclick.safety.controls import effect_of_address

Headers = list[tuple[str, str]]

_OF_PAGES_AND_DATA = ("document", "iframe", "frame", "empty", "")
_ID = re.compile(r"[^/]*\d[^/]*")
_JSON_TEXT = re.compile(r'[:,\[]\s*("(?:[^"\\]|\\.)*+")(?!\s*:)')
_PART = re.compile(r'filename="([^"]+)"|\r\n\r\n(.*?)\r\n--', re.DOTALL)
_SESSION, _RANDOM = re.compile("sess|sid", re.IGNORECASE), re.compile(r"(?=.*\d)[\w-]{8,}")
_NO_ID = re.compile(r"(?i:[cx]srf).*=|=(?:\.|eyJ|deleted)")  # A form's token, or signed JSON.
_LONGEST_ID = 100
_BODY_READ = 1 << 20


@dataclass(eq=False)
class Exchange:
    """`origin` is where the client sent it. Addresses in the request and the reply are of that origin."""

    origin: str
    method: str
    target: str
    headers: Headers = field(default_factory=list, repr=False)
    body: bytes = field(default=b"", repr=False)
    status: int = 0
    reply_headers: Headers = field(default_factory=list, repr=False)
    text: bytearray | None = field(default=None, repr=False)  # Set it to have the reply's start kept.
    began: float = field(default_factory=monotonic)
    done: asyncio.Event = field(default_factory=asyncio.Event, init=False, repr=False)
    is_unprompted: bool = False
    gave_token: bool = False  # Its reply may have one that a form has to send back.
    has_sent_message: bool = False  # Over a WebSocket.

    def header(self, name: str) -> str:
        return next((value for each, value in self.headers if each.lower() == name), "")

    def reply_header(self, name: str) -> str:
        return next((value for each, value in self.reply_headers if each.lower() == name), "")

    @property
    def is_done(self) -> bool:
        return self.done.is_set()

    @property
    def has_write_method(self) -> bool:
        return self.method not in SAFE_METHODS

    @cached_property
    def may_write(self) -> bool:
        """A request that only reads by its looks can still write, which shows in the state afterwards."""
        if self.has_write_method:
            return not self.is_unprompted
        return not self.is_background and effect_of_address(self.origin + self.target).writes

    @property
    def is_background(self) -> bool:
        """Whether it is nobody's action: a picture, a style, or what a script asks for as its page loads."""
        is_asset = self.header("sec-fetch-dest") not in _OF_PAGES_AND_DATA and not self.has_write_method
        return is_asset or self.is_unprompted

    @property
    def is_of_code(self) -> bool:
        return self.header("sec-fetch-dest") in ("script", "style", "font", "worker")

    @property
    def is_page(self) -> bool:
        return self.header("sec-fetch-dest") == "document"

    @property
    def is_redirected(self) -> bool:
        return bool(self.reply_header("location")) and self.status // 100 == 3

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def route(self) -> str:
        """Equal for requests of one kind."""
        query = parse_qsl(urlsplit(self.target).query)
        keys = sorted(f"{key}={value if value.isalpha() else ''}" for key, value in query)
        return f"{self.method} {_ID.sub('*', self.path)}?{'&'.join(keys)}"

    @property
    def set_cookies(self) -> list[str]:
        """Each as `name=value`."""
        return [each.partition(";")[0] for name, each in self.reply_headers if name.lower() == "set-cookie"]

    @property
    def new_cookies(self) -> set[str]:
        """The values that the reply set, and that the request did not have."""
        return {each.partition("=")[2].strip() for each in self.set_cookies} - self._sent_cookies

    @property
    def gives_session_id(self) -> bool:
        """Whether the reply sets a cookie that is too short to hold a session, and so may name one."""
        pairs = (each.partition("=") for each in self.set_cookies)
        new = [(name, value) for name, _, value in pairs if value.strip() in self.new_cookies]
        return any(
            0 < len(value) <= _LONGEST_ID
            and not _NO_ID.search(f"{name}={value}")
            and (_SESSION.search(name) or _RANDOM.fullmatch(value))
            for name, value in new
        )

    @property
    def session_keys(self) -> set[str]:
        """Its cookies, and their parts, as a store of sessions may have them."""
        whole = {unquote(each).strip('"') for each in self._sent_cookies | self.new_cookies}
        return {part for each in whole for part in (each, *re.split(r"[.:|]", each)) if len(part) >= 12}

    @property
    def has_password(self) -> bool:
        return bool(re.search(rb"(?i)pass(word|wd)?|pwd", self.body[:_BODY_READ]))

    @cached_property
    def values(self) -> set[str]:
        """The texts that its body submits."""
        kind, body = self.header("content-type"), self.body[:_BODY_READ].decode(errors="replace")
        found = [value for _, value in parse_qsl(body)] if "urlencoded" in kind else [body]
        found += [name or value for name, value in _PART.findall(body)] if "multipart" in kind else []
        for text in _JSON_TEXT.findall(body) if "json" in kind else ():
            with suppress(ValueError):
                found.append(json.loads(text))
        return {each.strip() for each in found} - {""}

    @property
    def _sent_cookies(self) -> set[str]:
        return {each.partition("=")[2].strip() for each in self.header("cookie").split(";")}
