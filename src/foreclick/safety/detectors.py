"""What e-mail addresses, phone numbers and tokens look like.

Every pattern takes linear time: a repeat is bounded, or it is consumed once it is read, or it can begin only
where its run of characters does. A span never holds the quote that ends a string, so it is safe to replace.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple
from urllib.parse import unquote

Kind = Literal["email", "phone", "token"]
KINDS: tuple[Kind, ...] = ("email", "phone", "token")


class Span(NamedTuple):
    """Where a value stands. `value` is the same in capitals, percent-encoded, or with dashes."""

    start: int
    end: int
    kind: Kind
    value: str


# A URL in a URL is encoded twice, and so is a string in a string.
_ESCAPE = re.compile(
    r"%(?:25){0,2}(?P<percent>[0-7][\da-f]|[c-f][\da-f](?:%[89ab][\da-f]){1,3})"
    r"|(?-i:\\{1,4}(?:[nrt]|x(?P<byte>[\da-fA-F]{2})|u(?P<point>[\da-fA-F]{4})|(?P<quote>'(?=\w))))",
    re.IGNORECASE | re.ASCII,
)
_LETTER = r"a-z\d_\u00c0-\u052f"  # Not \w: Chinese or Thai prose runs into an address without a space.
_EMAIL = re.compile(
    rf"(?<![{_LETTER}.+-])(?<![{_LETTER}]'(?=[{_LETTER}]))[.+-]*+"
    rf"((?:[{_LETTER}.+-]++|(?<=[{_LETTER}])'(?=[{_LETTER}]))++@(?:[{_LETTER}-]++\.)+[a-z]{{2,24}}+)",
    re.IGNORECASE,
)
_NO_MAILBOX = re.compile(r"^git@|\.(?:png|jpe?g|gif|svg|webp|avif|ico|css|m?js|json|html?|woff|mp|tgz)$")

PHONE_LABEL = r"(?:(?:tele|cell)?phone|tel|mobile|fax|whatsapp)(?:[ _]?(?:number|no\b))?"
_SEVEN_DIGITS = re.compile(r"\d(?:[ \xa0.()+/-]{0,3}\d){6}")
_PHONE_END = r"(?!\w|[.,-]\d)"
_PHONE_SHAPE = re.compile(
    r"(?=[\d(+])(?<![\w./#$-])("
    r"\+[1-9](?:[ \xa0.()+-]{0,3}\d){8,14}"  # +44 20 7946 0958
    r"|(?:1[ .-])?(?:\(\d{3}\)[ \xa0+-]?\d{3}[ .-]?|\d{3}-\d{3}-|\d{3}\.\d{3}\.)\d{4}"  # (415) 555-0132
    r"|(?<!\d )(?:[2-9]\d\d [2-9]\d\d[ -]\d{4}"  # 415 555 0132
    r"|\(?0[1-9]\d{1,2}\)? \d{3,4} \d{4}|0[1-9](?: \d\d){4})(?! \d)"  # 020 7946 0958, 01 99 00 12 34
    rf"){_PHONE_END}"
)
_LABELLED_PHONE = re.compile(
    rf"(?:(?<![a-z]){PHONE_LABEL}|\bcall(?: us| me)?(?: at| on)?|(?<!\S)(?-i:T:)|(?<=')(?-i:T:))"
    r"(?P<gap>(?:[\s*:=.'\"]|\]=|is\b|to\b|value[=:]){0,12}+)"
    rf"(\+?\(?\d(?:[ \xa0.()+/-]{{0,3}}\d){{6,14}}){_PHONE_END}",
    re.IGNORECASE,
)
_DATE_OR_DECIMAL = re.compile(r"\+?(?:\d{4}-\d\d-\d\d(?!\d)|\d\d?[./-]\d\d?[./-]\d{4}$|\d+\.\d+(?![\d.]))")
_FEWEST_DIGITS_IN_PROSE = 9

_TOKEN_SHAPE = re.compile(
    r"(?=[AeSghnprsx])(?<![\w-])("
    r"(?:sk-|glpat-|xox[abeprs]-|pypi-AgE|AIza|github_pat_)[\w-]{20,}+"
    r"|(?:gh[pousr]_|hf_|npm_|gsk_|shpat_|[sr]k_(?:live|test)_)[A-Za-z\d]{20,}+"
    r"|A[KS]IA[A-Z\d]{16}\b"
    r"|SG\.[\w-]{20,}+\.[\w-]{20,}+"
    r"|eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*+"
    r")",
    re.ASCII,
)
# Searching for these first is many times faster than trying the pattern at every character.
_TOKEN_STARTS = re.compile("|".join((
    "sk-", "glpat-", "xox", "pypi-AgE", "AIza", "github_pat_", "gh[pousr]_", "hf_", "npm_", "gsk_", "shpat_",
    "sk_", "rk_", "AKIA", "ASIA", r"SG\.", "eyJ",
)))  # fmt: skip
_AFTER_ESCAPE = re.compile(r"(?:%(?:25)?[\dA-Fa-f]{2}|\\[nrt]|\\xa0)\Z")
_LONGEST_TOKEN = 8192
_SLUG = re.compile(r"(?:[a-z\d]{1,15}+(?:[_-]|$))++")
_SECRET_NAME = (
    r"(?:token|secret|passw(?:or)?d|(?:api|access|secret|private|form|auth)[ _-]?key|sess(?:ion)?[ _-]?id"
    r"|csrf|xsrf|signature)"
)
_IN_QUERY = r"[^\s?&#;,'\"\\<>()\[\]{}`$]"
_OPAQUE = r"[\w+/~%.-]{8,}+=*+"
# Where a secret is certain to follow, whatever it looks like. These read the text in lower case.
_SURE_PLACES = (
    re.compile(r"://[^\s:/@'\"\\]{0,100}+:([^\s/?#'\"\\\[]{1,200})@"),
    re.compile(rf"[?&;][\w%.\[-]{{0,40}}(?:passw(?:or)?d|pwd)(?:\]|%5d)?=({_IN_QUERY}++)"),
    re.compile(rf"[?&;][\w%.\[-]{{0,40}}{_SECRET_NAME}(?:\]|%5d)?=({_IN_QUERY}{{8,}}+)"),
    re.compile(r"-----begin [a-z ]{0,20}private key-----\s*+([a-z\d+/=\s]{40,}+)"),
    # An avatar's name is the hash of an address, and would confirm a guess at it.
    re.compile(r"gravatar\.com/avatar/([\da-f]{32,64})"),
)
# Where one follows only if it looks random: `key=price` and `/token/how-to` are no secrets.
_LIKELY_PLACES = (
    re.compile(rf"[?&;](?:key|sid|sig|auth|session|otp)=({_IN_QUERY}{{8,}}+)"),
    re.compile(rf"[?&;]code=({_IN_QUERY}{{20,}}+)"),
    re.compile(rf"/(?:\w{{0,20}}{_SECRET_NAME}|key|sid|session|reset|invites?)/([\w-]{{12,}}+)"),
    re.compile(rf"{_SECRET_NAME}[ *\\'\"]{{0,4}}+(?:value[=:]|[=:]|is )[ \\'\"]{{0,4}}+({_OPAQUE})"),
    re.compile(rf"(?:bearer|authorization: (?:basic|token)) ({_OPAQUE})"),
    re.compile(r"hooks\.slack\.com/services/([\w/]{20,}+)"),
)
# What opens an account by itself, each with a text that it cannot occur without.
_CREDENTIAL_PLACES = (
    ("@", re.compile(r"://[^\s:/@'\"\\]{0,100}+:([^\s/?#'\"\\\[]{1,200})@")),
    ("PRIVATE KEY", re.compile(r"PRIVATE KEY-----(?:\s|\\+n)*+((?:[A-Za-z\d+/=\s]|\\+n){40,}+)")),
    ("Bearer ", re.compile(r"Bearer (?=[\w+/~.-]{0,200}\d)([\w+/~.-]{20,}+=*+)")),
    ("hooks.slack.com", re.compile(r"hooks\.slack\.com/services/([\w/]{20,}+)")),
)
_CREDENTIAL_PARAMETER = re.compile(
    r"[?&;#][\w%.\[-]{0,40}?(?:passw(?:or)?d|pwd|api[_-]?key|(?:access|refresh|auth|private)[_-]?token"
    r"|client[_-]?secret)(?:\]|%5d)?=\Z",
    re.IGNORECASE,
)
_PARAMETER_VALUE = re.compile(rf"=(?<=(?i:rd|wd|ey|en|et|.\]|5d)=)({_IN_QUERY}++)")
_PLACE_CUE = re.compile(
    r"token|secret|passw|pwd=|key|sess|[cx]srf|sig[n=]|sid[=/]|auth[=o]|otp=|code=|/reset/|/invite|bearer"
    r"|gravatar|hooks\.slack|@"
)
_CHANGE_OF_CLASS = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])")
_FEWEST_CHANGES_IF_RANDOM = 3
_UPPER_TO_LOWER = bytes.maketrans(bytes(range(65, 91)), bytes(range(97, 123)))

_NUMBERS = (re.compile(r"\b(?<!\d\.)\d{7,15}\b"), re.compile(r"\b\d(?:[ .-]?\d){6,14}\b"))
_WORDS = (re.compile(r"[\w+/~.-]{8,}+=*+"), re.compile(r"[\w-]{8,}+"))


def detect(text: str) -> list[Span]:
    """Values that their shape or their label gives away. Where spans overlap, the better one comes first."""
    plain = _Unescaped(text)
    spans = _in_original(plain, [*_tokens(plain.text), *_emails(plain.text), *_phones(plain.text)])
    # Decoding would end `password=a%26b` at its ampersand.
    return [*_placed_tokens(text), *spans] if "%" in text else spans


def detect_tokens(text: str) -> list[Span]:
    """As `detect`, without the time that addresses and numbers take."""
    plain = _Unescaped(text)
    spans = _in_original(plain, _tokens(plain.text))
    return [*_placed_tokens(text), *spans] if "%" in text else spans


def credential_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield where a text has a key of a known shape, or a password or key in an address.

    These are the tokens that no agent needs to read. An anti-forgery token or a link's id is not among them.
    """
    for start in _TOKEN_STARTS.finditer(text):
        at = start.start()
        # What an escape such as %3D or \n ends with is no part of the token.
        offset = at if _AFTER_ESCAPE.search(text, max(at - 5, 0), at) else max(at - 1, 0)
        found = _TOKEN_SHAPE.match(text[offset : at + _LONGEST_TOKEN], at - offset)
        if found and not _is_slug(found[1]):
            yield at, offset + found.end()
    for cue, pattern in _CREDENTIAL_PLACES:
        if cue in text:
            yield from (found.span(1) for found in pattern.finditer(text))
    for found in _PARAMETER_VALUE.finditer(text):
        if _CREDENTIAL_PARAMETER.search(text, max(found.start() - 60, 0), found.start(1)):
            yield found.span(1)


def repeats(text: str, phones: set[str], tokens: set[str]) -> list[Span]:
    """Values that were detected elsewhere, and stand here with nothing to give them away."""
    plain = _Unescaped(text)
    spans = [
        Span(*word.span(), "token", value)
        for pattern in _WORDS
        if not tokens.isdisjoint(pattern.findall(plain.text))
        for word in pattern.finditer(plain.text)
        if (value := word[0]) in tokens
    ]
    if _SEVEN_DIGITS.search(plain.text):
        numbers = (_phone(number, 0) for pattern in _NUMBERS for number in pattern.finditer(plain.text))
        spans += (number for number in numbers if number.value in phones)
    return _in_original(plain, spans)


def looks_random(value: str) -> bool:
    changes = len(_CHANGE_OF_CLASS.findall(value))
    return changes >= _FEWEST_CHANGES_IF_RANDOM or (len(value) >= 16 and value.isalnum() and changes > 0)


class _Unescaped:
    """Text with its escapes undone. Each is one character, so replacing a span never cuts one in two."""

    def __init__(self, original: str) -> None:
        self._positions: list[int] = []
        self._shifts = [0]
        self.text = _ESCAPE.sub(self._undo, original) if "%" in original or "\\" in original else original

    def original_position(self, position: int) -> int:
        return position + self._shifts[bisect_left(self._positions, position)]

    def _undo(self, escape: re.Match[str]) -> str:
        self._positions.append(escape.start() - self._shifts[-1])
        self._shifts.append(self._shifts[-1] + len(escape[0]) - 1)
        if escape["percent"]:
            return unquote(f"%{escape['percent']}")[0]
        code = escape["byte"] or escape["point"]
        return chr(int(code, 16)) if code else escape["quote"] or "\n"


def _in_original(plain: _Unescaped, spans: Iterable[Span]) -> list[Span]:
    place = plain.original_position
    return [Span(place(start), place(end), kind, value) for start, end, kind, value in spans]


def _emails(text: str) -> Iterator[Span]:
    for found in _EMAIL.finditer(text) if "@" in text else ():
        if not _NO_MAILBOX.search(address := found[1].lower()):
            yield Span(*found.span(1), "email", address)


def _phones(text: str) -> Iterator[Span]:
    if not _SEVEN_DIGITS.search(text):
        return
    for found in _PHONE_SHAPE.finditer(text):
        if not _DATE_OR_DECIMAL.match(found[1]):
            yield _phone(found, 1)
    for found in _LABELLED_PHONE.finditer(text):
        span = _phone(found, 2)
        # "Phone 1080 2400" names a product.
        is_number = found["gap"].strip() or len(span.value) >= _FEWEST_DIGITS_IN_PROSE
        if is_number and not _DATE_OR_DECIMAL.match(found[2]):
            yield span


def _phone(found: re.Match[str], group: int) -> Span:
    digits = "".join(filter(str.isdigit, found[group]))
    return Span(*found.span(group), "phone", digits.removeprefix("1") if len(digits) == 11 else digits)


def _tokens(text: str) -> Iterator[Span]:
    for found in _TOKEN_SHAPE.finditer(text):
        if not _is_slug(found[1]):
            yield Span(*found.span(1), "token", found[1])
    yield from _placed_tokens(text)


def _is_slug(token: str) -> bool:
    return token.startswith("sk-") and _SLUG.fullmatch(token) is not None


def _placed_tokens(text: str) -> Iterator[Span]:
    lowered = _lowered(text)
    if not _PLACE_CUE.search(lowered):
        return
    for pattern in (*_SURE_PLACES, *_LIKELY_PLACES):
        for found in pattern.finditer(lowered):
            start = found.start(1)
            value = text[start : found.end(1)].rstrip(". \n")
            if value.strip("•") and (pattern in _SURE_PLACES or looks_random(value)):
                yield Span(start, start + len(value), "token", unquote(value))


def _lowered(text: str) -> str:
    """Only ASCII, so that positions hold: `str.lower` makes two characters of an İ."""
    return text.encode(errors="surrogatepass").translate(_UPPER_TO_LOWER).decode(errors="surrogatepass")
