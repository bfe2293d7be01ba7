"""An address is a path and a query in one spelling, so that equal requests meet."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from urllib.parse import quote, unquote_plus, urljoin, urlsplit

ORIGIN = "http://mirror.invalid"  # Stands for the site's own, in all that is stored.
REMOVED = "removed"
FLAG = "\0"  # The value of a key that has no equals sign.
SECRET_NAME = re.compile(
    r"passw|pwd|token|(?:^|sec|form|_)tok$|secret|[cx]srf|nonce|(?:api|form|access)[_-]?key|sess(?:ion)?[_-]?(?:id|key)?$|authoriz|^(?:sid|auth|jwt)$",
    re.IGNORECASE,
)
SHORTEST_SECRET = 8
POSTED = ".post"  # This key marks the address of a read by POST. Its value is the body, if that is JSON.

PAGING_KEY = re.compile(r"(?:page|^p|pg|start\w*|offset|next|after|cursor|skip|from)$", re.IGNORECASE)
RECORD_KEY = re.compile(r"[_@]?(?:[a-z]?id|pk|uuid|title|name|slug|path|file|post|item|edit)", re.IGNORECASE)
_ROUTE_KEY = re.compile(
    r"[_@:$]?(?:action|act|do|op|operation|cmd|command|task|method|func|function|mode|view|route|controller"
    r"|module|mod|page|template|tpl|screen|section|tab|table|option|(?:post|object)_?type|taxonomy|[acmpr])",
    re.IGNORECASE,
)
_VALUE_KEY = re.compile(
    r".*(?:id|name|title|slug|key|path|file|tag|user|sort|order|dir|filter|search|query|term|word|text|message"
    r"|msg|lang|mark|match).*|[_@]?[kqs]|.*\]",
    re.IGNORECASE,
)
_ROUTE_VALUE = re.compile(r"/?[A-Za-z_][A-Za-z_./-]{0,59}")
_PROGRAM = re.compile(r"^/$|\.(?:php\d?|aspx?|jsp|do|cgi|pl|py|cfm)$", re.IGNORECASE)
_RETURN_KEY = re.compile(
    r"[_@]*(?:(?:\w+_)?referr?er|came_?from|utm_\w+|return_?to\w*"
    r"|(?:back|return|redirect|redir)(?:_?(?:to|url|uri|path))?|no_?cache|cache_?bust\w*|_|_dc)",
    re.IGNORECASE,
)
_ONWARD_KEY = re.compile(r"next|from|continue|dest(?:ination)?|origin|goto|ref", re.IGNORECASE)
_VERSION_KEY = re.compile(r"_?(?:v|ver|version|t|ts|time|timestamp|rand|random|rnd|cb|r)", re.IGNORECASE)
_BUSTER = re.compile(r"\d{10}|\d{13}|0\.\d{8,}")
_STATIC = re.compile(r"\.(?:m?js|css|png|jpe?g|gif|svg|webp|ico|woff2?|ttf|otf|eot)$", re.IGNORECASE)
_MAYBE_ASIDE = re.compile(r"from|ref|source|src|via|origin|next|prev|highlight|hl", re.IGNORECASE)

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


def joined_at(parts: Sequence[str], at: int, count: int) -> list[str]:
    """Return a path's parts as `count` of them. The one at `at` takes the rest, as a name with slashes."""
    end = at + 1 + max(len(parts) - count, 0)
    return [*parts[:at], "/".join(parts[at:end]), *parts[end:]]


def shape_of(address: str) -> str:
    """Its path, with a star for each part that has a digit. Pages of one kind tend to share it."""
    return re.sub(r"(?<=/)([A-Za-z]+)\d+(?=/|$)|[^/]*\d[^/]*", lambda m: f"{m[1] or ''}*", path_of(address))


def route_pairs(address: str) -> Pairs:
    """Return the pairs of its query that say which page or write is meant, as `view=find` does.

    They are known by their keys. Where one program serves a whole site, so is the first other plain word.
    """
    worded = [pair for pair in pairs_of(without_asides(address)) if _ROUTE_VALUE.fullmatch(pair[1])]
    named = [(key, value) for key, value in worded if _ROUTE_KEY.fullmatch(key)]
    if named or not _PROGRAM.search(path_of(address)):
        return named
    plain = ((key, value) for key, value in worded if value.islower() and "." not in value)
    return [(k, v) for k, v in plain if not (_VALUE_KEY.fullmatch(k) or is_likely_aside(k, v))][:1]


@lru_cache(maxsize=1 << 14)
def route_of(address: str) -> str:
    """Return its shape with its `route_pairs`, as in "/index.php?view=find" or "/notes/*/edit"."""
    return join_query(shape_of(address), route_pairs(address))


def is_same_page(page: str, address: str) -> bool:
    """Whether an address shows that page again, though it may filter, sort or turn it."""
    if path_of(page) != path_of(address):
        return False
    own, pairs = set(pairs_of(page)), set(pairs_of(address))
    is_elsewhere = any(RECORD_KEY.fullmatch(key) for key, _ in pairs - own) or any(
        _ROUTE_KEY.fullmatch(key) for key, _ in set(route_pairs(address)) - own
    )
    return not is_elsewhere and set(route_pairs(page)) <= pairs


def is_sibling(address: str, other: str) -> bool:
    """Whether they differ in at most one part of the path or value, as the pages of two records do."""
    one, two = ([*path_of(e).split("/"), *map("=".join, pairs_of(e))] for e in (address, other))
    if len(one) != len(two) or dict(pairs_of(address)).keys() != dict(pairs_of(other)).keys():
        return False
    differing = [(a, b) for a, b in zip(one, two, strict=True) if a != b]
    if any(a.isdecimal() != b.isdecimal() for a, b in differing):
        return False
    has_route = route_pairs(address) == route_pairs(other) or len(pairs_of(address)) == 1
    return has_route and (len(differing) < 2 or route_of(address) == route_of(other))


def scopes_of(address: str) -> tuple[str, str]:
    """Return the names under which its idle keys are kept: its shape, and that of its own route alone."""
    return (shape := shape_of(address)), f"{shape}?{route_of(address).partition('?')[2]}"


def posted_address(action: str, fields: Iterable[tuple[str, str]], json: str = "") -> str:
    """Return the address of a read by POST, so that it is recorded and found like any other."""
    return address_of(join_query(path_of(action), [*pairs_of(action), *fields, (POSTED, json or FLAG)]))


@lru_cache(maxsize=1 << 14)
def without_asides(address: str) -> str:
    """Drop the keys that only say where the visitor came from, bust a cache, or hold a token."""
    is_static = bool(_STATIC.search(path := path_of(address)))
    return join_query(path, [pair for pair in pairs_of(address) if not _is_aside(*pair, is_static)])


def is_likely_aside(key: str, value: str) -> bool:
    """Whether such a pair often says where the visitor came from. Only the source can tell if it does."""
    return bool(_MAYBE_ASIDE.fullmatch(key)) and value[:1].isalpha()


def record_address(address: str) -> str:
    """Return what names a record's page in an address, whichever page linked to it."""
    return join_query(
        path_of(address), [e for e in pairs_of(without_asides(address)) if not is_likely_aside(*e)]
    )


def _is_aside(key: str, value: str, is_static: bool) -> bool:
    if value == FLAG:
        return is_static or bool(_BUSTER.fullmatch(key))
    if _VERSION_KEY.fullmatch(key):
        return is_static or bool(_BUSTER.fullmatch(value))
    if _ONWARD_KEY.fullmatch(key):
        return value.startswith(("/", "http://", "https://"))
    if value == REMOVED:
        return bool(SECRET_NAME.search(key))
    return bool(_RETURN_KEY.fullmatch(key)) and value not in ("no", "0", "false")


def fits(address: str, pattern: str) -> bool:
    """Match a pattern: `*` is any text in one part, `?*` at the end any query, and `**` any address."""
    return pattern == "**" or bool(_compiled(pattern).fullmatch(address))


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    exact = "[^/?]*".join(map(re.escape, re.split(r"\*+", pattern.removesuffix("?*"))))
    return re.compile(exact + r"(?:\?.*)?" * pattern.endswith("?*"))


def _quoted(text: str) -> str:
    return quote(text, safe="@,:/", errors="replace")
