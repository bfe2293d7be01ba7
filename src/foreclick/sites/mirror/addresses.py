"""An address is a path and a query in one spelling, so that equal requests meet."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote, unquote_plus, urljoin, urlsplit

ORIGIN = "http://mirror.invalid"  # Stands for the site's own, in all that is stored.
REMOVED = "removed"
FLAG = "\0"  # The value of a key that has no equals sign.
SECRET_NAME = re.compile(
    r"passw|pwd|token|secret|[cx]srf|nonce|(?:api|form|access)[_-]?key|sess(?:ion)?[_-]?(?:id|key)?$|authoriz|^(?:sid|auth|jwt)$",
    re.IGNORECASE,
)
SHORTEST_SECRET = 8

Pairs = list[tuple[str, str]]


@lru_cache(maxsize=1 << 14)
def address_of(link: str, base: str = "/") -> str:
    """Return a link's address, or nothing if it leaves the site. Blank values are dropped."""
    try:
        parts = urlsplit(urljoin(ORIGIN + base, link.strip()))
    except ValueError:
        return ""
    if f"{parts.scheme}://{parts.netloc}" != ORIGIN:
        return ""
    path = quote(parts.path or "/", safe="/%@:,;=+~!$&'()*", errors="replace")
    pairs = pairs_of(f"?{parts.query}")
    return join_query(path, [(k, REMOVED if is_secret(k, v) else v) for k, v in pairs])


def is_secret(name: str, value: str) -> bool:
    return len(value) >= SHORTEST_SECRET and bool(SECRET_NAME.search(name))


def path_of(address: str) -> str:
    return address.partition("?")[0]


def pairs_of(address: str) -> Pairs:
    pieces = (each.partition("=") for each in address.partition("?")[2].split("&") if each)
    return [(unquote_plus(key), unquote_plus(value) if equals else FLAG) for key, equals, value in pieces]


def join_query(path: str, pairs: Iterable[tuple[str, str]]) -> str:
    pieces = [
        _quoted(key) if value == FLAG else f"{_quoted(key)}={_quoted(value)}"
        for key, value in sorted(pairs, key=lambda pair: pair[0])
        if value
    ]
    return f"{path}?{'&'.join(pieces)}" if pieces else path


def without(address: str, *keys: str) -> str:
    return join_query(path_of(address), [pair for pair in pairs_of(address) if pair[0] not in keys])


def with_values(address: str, values: dict[str, str]) -> str:
    return join_query(path_of(address), [*pairs_of(without(address, *values)), *values.items()])


def shape_of(address: str) -> str:
    """Its path, with a star for each part that has a digit. Pages of one kind tend to share it."""
    return re.sub(r"(?<=/)([A-Za-z]+)\d+(?=/|$)|[^/]*\d[^/]*", lambda m: f"{m[1] or ''}*", path_of(address))


def fits(address: str, pattern: str) -> bool:
    """Match a pattern: `*` is any text in one part, `?*` at the end any query, and `**` any address."""
    return pattern == "**" or bool(_compiled(pattern).fullmatch(address))


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    exact = "[^/?]*".join(map(re.escape, re.split(r"\*+", pattern.removesuffix("?*"))))
    return re.compile(exact + r"(?:\?.*)?" * pattern.endswith("?*"))


def _quoted(text: str) -> str:
    return quote(text, safe="@,:/", errors="replace")
