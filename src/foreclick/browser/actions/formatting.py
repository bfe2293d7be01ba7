"""Telling a field that formatted its text from one that refused, cut or changed it."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from itertools import accumulate

_SEPARATORS = frozenset("-\u2013./(),:_+%'\u2019")
_MASKS = frozenset("•●*")
_AMOUNT = re.compile(r"([^\d.,]*?)(\d[\d.,\s'\u2019]*|[.,]\d+)(\D*)")
_GROUPED = {
    ".": re.compile(r"(?:\d*|\d{1,3}(?:,\d{2,3})*,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|\d{1,3}(?:\.\d{3})+)(?:,\d*)?"),
}
_EMPTY_MASK = re.compile(r"^\+\d{1,3}(?!\d)|\b(?:dd|mm|yy|yyyy|hh|ss)\b", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WORDS_ALWAYS_DRAWN = 10
_PUNYCODE = re.compile(r"(?<=[@.])xn--([a-z\d-]+)")
_MINUS = re.compile(r"^[^\w(]*[-\u2212]")
_NOT_A_PHONE = re.compile(r"^\d{1,3}(?:\.\d{1,3}){3}$|(?<![\d+])\d[./]|[./]\d(?!\d)")  # As 10.0.0.1 or 1/2.
_SHORTEST_POSTCODE, _SHORTEST_NUMBER, _LONGEST_COUNTRY_CODE = 5, 6, 3


def is_formatted(text: str, held: str, old: str = "") -> bool:
    """Whether `held` says what `text` does, in a field that held `old` before."""
    if held == text:
        return True
    if not text.strip():
        return _is_emptied(held, old)
    if "@" in text:
        text, held = readable(text), readable(held)
        if _marks(text) - _marks(held):
            return False
    wanted, found = essence(text), essence(held)
    if not wanted:
        return text.strip() in held
    if _is_same_phone(text, held) or _is_same_phone(held, text):
        return True
    if (amounts := _amounts(text)) and (others := _amounts(held)) and _MASKS.isdisjoint(held):
        if amounts & others and set(filter(str.isalpha, wanted)) <= set(found):
            return True
        # The same digits are another number when a point or a sign moves.
        has_point = re.search(r"[.,]", text) or re.search(r"[.,]\d\d?\D*$", held)
        if has_point or _MINUS.match(text) or _MINUS.match(held) or _digits(text) != _digits(held):
            return False
    if wanted in found and _lost_separators(text, held) and not _is_code(text):
        return False
    if len(wanted) == len(found) and all(b in (a, *_MASKS) for a, b in zip(wanted, found, strict=True)):
        return True
    if wanted in found:  # A unit, a scheme or a completion was added.
        added = found.replace(wanted, "", 1)
        has_more_digits = wanted.isdigit() and _digits(added) and _numbers(text) != _numbers(held)
        kept_old = held == old or (added == essence(old) and old[-1:].isalnum() and len(added) > 3)
        return not (has_more_digits or kept_old or wanted in added)
    parts = _date_parts(text)
    return len(parts) > 1 and parts == _date_parts(held)


def readable(held: str) -> str:
    """An email field holds a domain in punycode, and shows it as it was typed."""
    with suppress(UnicodeError):
        if "@" in held:
            return _PUNYCODE.sub(lambda label: label[1].encode().decode("punycode"), held)
    return held


def is_in_editor(text: str, shown: str, old: str) -> bool:
    """Whether an editor shows `text` in place of `old`. It may number its lines, and draw only the last."""
    lines = [words for line in text.splitlines() if (words := _words(line))]
    now, before = _letters(shown), _letters(old)
    if not lines:
        return not before.strip(string.digits) or before not in now
    kept = before + "".join(lines[0])
    if before.strip(string.digits) and kept in now and kept not in _letters(text):
        return False
    if shown == old and not {word for word in _words(shown) if not word.isdigit()} <= set(_words(text)):
        return False
    return all(word in now for word in lines[-1][-_WORDS_ALWAYS_DRAWN:])


def became_tags(text: str, held: str, before: Iterable[str], after: Iterable[str]) -> bool:
    """Whether the words that left the field now stand in new lines of the page, with little else."""
    if not essence(text).endswith(essence(held)):
        return False
    old = Counter(before)
    missing = words = set(_words(text)) - set(_words(held))
    known = {word for line in old for word in _words(line)}
    for line in Counter(after) - old:
        if len(set(_words(line)) - words - known) <= 1:
            missing = missing - set(_words(line))
    return bool(words) and not missing


def essence(text: str) -> str:
    """The text without case, accents, spaces, currency signs and the marks that formats put in."""
    plain = unicodedata.normalize("NFKD", text).casefold()
    kept = (char for char in plain if char not in _SEPARATORS and not char.isspace())
    return "".join(char for char in kept if unicodedata.category(char) not in ("Mn", "Sc", "Cf"))


def _is_emptied(held: str, old: str) -> bool:
    """An empty mask still shows its slots, its unit, its prefix or a zero."""
    left = essence(_EMPTY_MASK.sub("", held)).strip("0")
    return not left or (held != old and len(left) < len(essence(old)) and not any(map(str.isdigit, left)))


def _is_same_phone(national: str, international: str) -> bool:
    """A country's code takes a zero's place."""
    short, long = essence(national).lstrip("0"), essence(international)
    is_phone = international.lstrip("( ").startswith("+") and short.isdigit() and _is_code(national)
    is_phone &= len(short) >= _SHORTEST_NUMBER and not national.lstrip("( ").startswith("+")
    return is_phone and long.endswith(short) and len(long) - len(short) <= _LONGEST_COUNTRY_CODE


def _lost_separators(text: str, held: str) -> bool:
    """Whether parts of the text have run together, or a mark has gone from one of its ends."""
    ends = {text.strip()[0], text.strip()[-1]} & _SEPARATORS
    start = essence(held).index(essence(text))
    gaps = {start + gap for gap in _gaps(text) if 0 < gap < len(essence(text))}
    return not (ends <= set(held) and gaps <= _gaps(held))


def _gaps(text: str) -> set[int]:
    """The places in its essence at which a separator or a space stood."""
    parts = "".join(" " if char in _SEPARATORS else char for char in text).split()
    return set(accumulate(len(essence(part)) for part in parts))


def _is_code(text: str) -> bool:
    """Whether it is shaped like a phone, card or account number or a postcode, which need no separators."""
    text, is_long = text.strip(), len(_digits(text)) >= _SHORTEST_NUMBER
    if re.fullmatch(r"[A-Za-z\d]+(?:[\s\u2013-]+[A-Za-z\d]+)*", text):
        has_no_word = bool(_digits(text)) and not re.search(r"[a-z]{3}", text)
        return is_long or (has_no_word and len(essence(text)) >= _SHORTEST_POSTCODE)
    return (
        is_long and bool(re.fullmatch(r"[+(\d][\d\s()+./\u2013-]+", text)) and not _NOT_A_PHONE.search(text)
    )


def _marks(text: str) -> Counter[str]:
    return Counter(char for char in text if char in _SEPARATORS or char == "@")


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _numbers(text: str) -> list[str]:
    """Without their leading zeros, and without those that are zero."""
    return re.findall(r"[^\D0]\d*", text)


def _letters(text: str) -> str:
    return "".join(_words(text))


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _amounts(text: str) -> set[Decimal]:
    """What it may mean as a number, with a point or a comma before its fraction."""
    if not (match := _AMOUNT.fullmatch(text.strip())) or re.search(r"\d[\s'\u2019]+\d\d?(?!\d)", text):
        return set()
    if len(_words(match[3])) > 1:  # A street is no unit.
        return set()
    digits = re.sub(r"[\s'\u2019]", "", match[2])
    sign = -1 if re.search(r"[-\u2212]", match[1]) else 1
    points = (point for point, pattern in _GROUPED.items() if pattern.fullmatch(digits))
    return {sign * Decimal(re.sub(rf"[^\d{point}]", "", digits).replace(",", ".")) for point in points}


def _date_parts(text: str) -> list[int]:
    """Its numbers and months in any order. Empty if it has other words."""
    words = re.findall(r"\d+|[^\W\d_]+", text.casefold())
    if not all(word[:3] in _MONTHS or (word.isdecimal() and len(word) <= 4) for word in words):
        return []
    return sorted(int(word) if word.isdecimal() else _MONTHS.index(word[:3]) + 1 for word in words)
