"""Telling a field that formatted its text from one that refused, cut or changed it."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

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
_JOINED = re.compile(r"([^\W\d_]+)[._']([^\W\d_]+)")


def is_formatted(text: str, held: str, old: str = "") -> bool:
    """Whether `held` says what `text` does, in a field that held `old` before."""
    wanted, found = essence(text), essence(held)
    if held == text:
        return True
    if not text.strip():
        return _is_emptied(held, old)
    if not wanted:
        return text.strip() in held
    if (amounts := _amounts(text)) and (others := _amounts(held)):
        if amounts & others and set(filter(str.isalpha, wanted)) <= set(found):
            return True
        if re.search(r"[.,]|^\W*[-\u2212]", text) or re.search(r"[.,]\d\d?\D*$", held):
            return False  # The same digits are another number when a point or a sign moves.
    if any(a + b in held and a + b not in text for a, b in _JOINED.findall(text)):
        return False  # A mark within a name is no format's, so "ann.lee" is not "annlee".
    if len(wanted) == len(found) and all(b in (a, *_MASKS) for a, b in zip(wanted, found, strict=True)):
        return True
    if held.lstrip("( ").startswith("+") and wanted.isdigit():  # A country's code takes a zero's place.
        return found.endswith(wanted.lstrip("0")) and len(found) - len(wanted.lstrip("0")) <= 3
    if wanted in found:  # A unit, a scheme or a completion was added.
        added = found.replace(wanted, "", 1)
        has_more_digits = wanted.isdigit() and any(map(str.isdigit, added.strip("0")))
        kept_old = held == old or (added == essence(old) and old[-1:].isalnum() and len(added) > 3)
        return not (has_more_digits or kept_old or wanted in added)
    parts = _date_parts(text)
    return len(parts) > 1 and parts == _date_parts(held)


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


def _letters(text: str) -> str:
    return "".join(_words(text))


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _amounts(text: str) -> set[Decimal]:
    """What it may mean as a number, with a point or a comma before its fraction."""
    if not (match := _AMOUNT.fullmatch(text.strip())):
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
