"""Secrets are taken out of a reply as it arrives, so that nothing later can store or show one."""

import base64
import html
import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus, unquote_plus

from foreclick.sites.mirrors.addresses import REMOVED, SHORTEST_SECRET, is_secret

_TAG = re.compile(r"<(?:input|meta)\b[^>]*>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_IN_QUERY = re.compile(r"""[?&;]([\w@.%-]{1,60})=([^&#"'\s<>\\]+)""")
_IN_SCRIPT = re.compile(r"""([\w-]{1,60})["']?\s*[:=]\s*["']((?=[^"'\s]*\d)[\w.+/=-]{16,})["']""")


class Scrubber:
    """`latest` has the last value that went by each secret name, for requests that need it back."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.latest: dict[str, str] = {}
        self._spellings: dict[bytes, None] = {}
        for each in secrets:
            self.add(each)

    def add(self, secret: str) -> None:
        if len(secret) < SHORTEST_SECRET:
            return
        raw = secret.encode(errors="replace")
        encoded = (encode(raw).rstrip(b"=") for encode in (base64.b64encode, base64.urlsafe_b64encode))
        texts = (
            quote(raw, safe=""),
            quote(raw),
            quote_plus(raw),
            html.escape(secret),
            secret.replace("/", r"\/"),
        )
        self._spellings |= dict.fromkeys((*encoded, *(each.encode(errors="replace") for each in texts), raw))

    def learn(self, text: str) -> None:
        named = [(unquote_plus(name), unquote_plus(value)) for name, value in _IN_QUERY.findall(text)]
        named += _IN_SCRIPT.findall(text)
        for tag in _TAG.findall(text):
            has = {name.lower(): html.unescape("".join(value)) for name, *value in _ATTRIBUTE.findall(tag)}
            name = "password" if has.get("type") == "password" else has.get("name", "")
            named.append((name, has.get("value") or has.get("content", "")))
        for name, value in named:
            if is_secret(name, value):
                self.latest[name] = value
                self.add(value)

    def clean(self, body: bytes) -> bytes:
        for spelling in sorted(
            (each for each in list(self._spellings) if each in body), key=len, reverse=True
        ):
            body = body.replace(spelling, REMOVED.encode())
        return body

    def text(self, text: str) -> str:
        self.learn(text)
        return self.clean(text.encode(errors="replace")).decode()

    def restored(self, name: str, value: str) -> str:
        return self.latest.get(name, value) if value == REMOVED else value
