"""From several readings of one text to a pattern that leaves out the words which vary, and no others."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, takewhile
from typing import NamedTuple

_PIECE = re.compile(r"([\w%+-]{16,}|\w+(?:[.,:]\d\w*)*)")  # A long token, or a word, number or time.
_NUMBER = r"[\w%+-]{16,}|[a-f]{4,}\b|\w*\d\w*(?:[.,:]\d\w*)*"
_PLURAL = re.compile(r"(?<=\d )([a-z]{3,})s\b")
_WORD = re.compile(r"[^\W\d_]{2}")
_DURATION = re.compile(r"\d+(?:[.,]\d+)? ?(?:[mµμun]?s|m?sec|(?:milli)?second)\b")
_TOKEN = re.compile(r"[\w%+-]{6,}|\d+\.\d{4,}")
_TIME = re.compile(
    r"(?:\d{4}-\d\d-\d\d[T ])?(?<![\d:])\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?!\d)|\b1\d{9}(?:\d{3}|\.\d+)?\b"
    rf"|just now|(?:\b(?:\d+|an?|a few|less than a) ?[a-z]+|moments) ago"
    rf"|{_DURATION.pattern}|\d+ (?:milli)?seconds"
)
_AMOUNT = re.compile(r"(?<![\w.])[a-zA-Z]?(\d+(?:,\d{3})*(?:[.,]\d+)?)(?!\w{2})")
GAP = "…"
_SHORTEST_TOKEN = 8
_NEARBY = 1000  # Numbers this close may be counting something.


class TextPattern(NamedTuple):
    """Each group of `shape` is a stretch that varies."""

    shape: re.Pattern[str]
    has_context: bool  # Steady words say what the stretches are.
    is_numeric: bool

    def split(self, text: str) -> tuple[list[str], list[str]] | None:
        """Return the steady stretches of a text and the varying ones, or None if it is of another shape."""
        if not (found := self.shape.match(text := _singular(text))):
            return None
        cuts = [0, *(end for group in range(self.shape.groups) for end in found.span(group + 1)), len(text)]
        return [text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True)], [*found.groups()]


def pattern_of(readings: Sequence[str], *, may_grow: bool) -> TextPattern:
    """`readings` are not all equal. If the text `may_grow`, as a list of classes does, more may follow it."""
    texts = [_PIECE.split(_singular(reading)) for reading in readings]  # Separators are at the even places.
    if all(text[::2] == texts[0][::2] for text in texts):
        columns = [set(column) for column in zip(*texts, strict=True)]
        varying = [piece for column in columns if len(column) > 1 for piece in column]
        if varying and all(map(_has_digit, varying)):
            return _of_numbers(columns, may_grow)
    return _of_words(texts, may_grow)


def is_measured_or_drawn(pattern: TextPattern, readings: Sequence[str]) -> bool:
    """Whether only durations and random tokens vary. Any other number could be counting the actions."""
    matches = [found for reading in readings if (found := pattern.shape.match(_singular(reading)))]
    return pattern.is_numeric and all(
        is_duration(pattern, readings, group) or _are_tokens({found[group] for found in matches})
        for group in range(1, pattern.shape.groups + 1)
    )


def is_duration(pattern: TextPattern, readings: Sequence[str], group: int = 1) -> bool:
    matches = (pattern.shape.match(_singular(reading)) for reading in readings)
    return all(found and _DURATION.match(found.string, found.start(group)) for found in matches)


@lru_cache(maxsize=4096)
def outline(text: str) -> str:
    """What is left of a text when every number and token is taken for the same."""
    return _PIECE.sub(lambda piece: "#" if _has_digit(piece[0]) else piece[0], _singular(text))


def with_gaps(one: str, other: str) -> str:
    """Show a text without the words that differ, which may be tokens."""
    shared = set(_PIECE.findall(other))
    return re.sub(
        rf"{GAP}(?:\W*{GAP})+", GAP, _PIECE.sub(lambda word: word[0] if word[0] in shared else GAP, one)
    )


@lru_cache(maxsize=4096)
def without_times(text: str) -> str:
    """Leave out times of day, ages and durations."""
    return _TIME.sub(GAP, text)


def without_ignored(text: str, patterns: Sequence[re.Pattern[str]]) -> str:
    for pattern in patterns:
        text = pattern.sub("", text)
    return text


def numbers_in(text: str) -> list[float]:
    """The amounts in a text, but not the digits of its tokens."""
    plain = (re.sub(r",(?=\d{3})", "", amount) for amount in _AMOUNT.findall(text))
    return [float(amount.replace(",", ".")) for amount in plain]


def has_words(text: str) -> bool:
    return _WORD.search(text) is not None


def _of_numbers(columns: list[set[str]], may_grow: bool) -> TextPattern:
    end = max(place for place, column in enumerate(columns) if len(column) > 1) + 3  # With the next word.
    shape, context = "", ""
    for column in columns[:end]:
        piece = min(column)
        if len(column) > 1:
            is_token = len(piece) >= _SHORTEST_TOKEN and all(len(each) == len(piece) for each in column)
            shape += rf"([\w%+-]{{{len(piece)}}}(?!\w)|{_NUMBER})" if is_token else f"({_NUMBER})"
            context += re.sub(r"[\d.,]+", "", piece) if _DURATION.match(piece) else ""
        elif _has_digit(piece):
            shape += f"(?:{_NUMBER})"  # It is still compared, but may be another number next time.
        else:
            shape, context = shape + re.escape(piece), context + piece
    shape += "$" if end > len(columns) and not may_grow else ""
    return TextPattern(re.compile(shape), has_words(context), is_numeric=True)


def _of_words(texts: list[list[str]], may_grow: bool) -> TextPattern:
    before = _shared_start(texts)
    after = _shared_start([text[len(before) :][::-1] for text in texts])[::-1]
    stretches = ["".join(text[len(before) : len(text) - len(after)]) for text in texts]
    # A number that every reading has in the middle, such as a cart's count, has to stay.
    numbers = set.intersection(*(set(re.findall(r"(?:\w+\W+)?\b\d+\b", each)) for each in stretches))
    kept = "".join(rf"(?=.*\b{re.escape(number)}\b)" for number in sorted(numbers))
    letter = "." if any(" " in each for each in stretches) else r"\S"
    start, end = "".join(before), "".join(after)
    shape = f"{re.escape(start)}{kept}({letter}{'+' if all(stretches) else '*'}){re.escape(end)}"
    return TextPattern(
        re.compile(shape + ("" if may_grow else "$"), re.DOTALL), has_words(start + end), False
    )


def _shared_start(texts: list[list[str]]) -> list[str]:
    return [column[0] for column in takewhile(lambda each: len(set(each)) == 1, zip(*texts, strict=False))]


def _are_tokens(values: set[str]) -> bool:
    def may_count(one: str, other: str) -> bool:
        if re.sub(r"\d+", "#", one) != re.sub(r"\d+", "#", other):
            return False
        return (
            abs(int(re.sub(r"\D", "", one)[-18:] or 0) - int(re.sub(r"\D", "", other)[-18:] or 0)) < _NEARBY
        )

    return all(map(_TOKEN.fullmatch, values)) and not any(
        may_count(*pair) for pair in combinations(values, 2)
    )


def _singular(text: str) -> str:
    return _PLURAL.sub(r"\1", text)


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
