"""A URL's origin, and removing a site's own from text, so that its host and port are no part of a state."""

import re
from functools import lru_cache
from ipaddress import ip_address
from typing import NamedTuple

from pydantic import AnyHttpUrl, ValidationError

_HOST_AND_PORT = re.compile(r"https?://(\[[^\]]{2,45}\]|[^/:?#'\"\s]{1,253}+)(?::(\d{1,5}))?")
_ANY_LINK_ORIGIN = re.compile(r"(url(?:=['\"]|: ))https?://[^/?#'\"\s]*/?")
_PERCENT = "%(?:25){0,4}"  # Each further encoding turns "%" into "%25".
_ENTITIES = {":": "colon", "/": "sol", ".": "period"}
_HOST_ENDS = r"(?![\w-]|\.\w)"

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "PROPFIND", "QUERY", "REPORT", "SEARCH"})  # HTTP's own.


class _Patterns(NamedTuple):
    plain: str
    host: str
    any_spelling: str


def origin_of(url: str) -> str:
    """Return scheme, host and port, as a browser reads them. Empty with credentials, or off the web."""
    try:
        parsed = AnyHttpUrl(url.removeprefix("blob:"))
    except ValidationError:
        return ""
    if parsed.username or parsed.password:
        return ""
    port = "" if parsed.port == {"http": 80, "https": 443}[parsed.scheme] else f":{parsed.port}"
    return f"{parsed.scheme}://{parsed.host}{port}"


def without_own_address(text: str, url: str) -> str:
    """Reduce each address on the host of `url` to its path, however it is encoded or escaped.

    A host's name with neither slashes before it nor the port after it stays, because it may be a word.
    Without a `url`, every link loses its origin.
    """
    if not (own := _HOST_AND_PORT.match(url)):
        return _ANY_LINK_ORIGIN.sub(r"\1/", text)
    patterns = _patterns(own[1], own[2])
    text = re.sub(patterns.plain, "/", text)
    if not re.search(patterns.host, text.lower()):  # The usual case, and many times quicker to find out.
        return text
    return re.sub(patterns.any_spelling, lambda found: found["slash"] or "/", text, flags=re.IGNORECASE)


def without_plain_address(text: str, url: str) -> str:
    """Remove only the plain spelling. Stores of format 3 and earlier have keys that were made so."""
    if not (own := _HOST_AND_PORT.match(url)):
        return without_own_address(text, url)
    return re.sub(rf"https?://{re.escape(own[1])}(?::\d+)?(?![\w.-])/?", "/", text)


@lru_cache(maxsize=64)
def _patterns(host: str, port: str | None) -> _Patterns:
    name, colon, slash = _spelled(host.lower()), _spelled(":"), _spelled("/")
    with_slashes = rf"(?:https?{colon})?{slash}{slash}{name}(?:{colon}\d++)?+"
    starts = r"(?:(?<![\w.-])|(?<=%\w\w)|(?<=%25\w\w)|(?<=\\[nt]))"
    bare = f"|{starts}{name}{colon}{port}" if port else ""
    return _Patterns(
        rf"https?://{re.escape(host)}(?::\d++|(?![%&\\])){_HOST_ENDS}/?",
        name,
        rf"(?:{with_slashes}{bare}){_HOST_ENDS}(?P<slash>{slash})?",
    )


def _spelled(text: str) -> str:
    """A pattern for `text`, whose punctuation may be escaped as in a URL, in HTML or in a script."""
    return "".join(char if char.isalnum() else _spelled_mark(char) for char in text)


def _spelled_mark(char: str) -> str:
    code, backslash = f"{ord(char):02x}", rf"(?:\\|{_PERCENT}5c)"
    entity = "|".join(filter(None, (f"#x0{{0,2}}{code}", f"#0{{0,2}}{ord(char)}", _ENTITIES.get(char))))
    return (
        rf"(?:{backslash}{{0,8}}(?:{re.escape(char)}|{_PERCENT}{code})"
        rf"|{backslash}{{1,8}}(?:u00|x){code}|&(?:amp;){{0,4}}(?:{entity});)"
    )


def is_loopback_name(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
