"""From two readings of one text to patterns that cover any further reading, and little else."""

import re
from typing import Literal, NamedTuple

MASK = "▒"  # No letter and no digit, so no judge takes it for a word.
ANY_TEXT = ".*"

Kind = Literal["number", "token", "words"]

_NUMBER = r"\d+(?:[.,]\d+)*"
_PROSE_PIECE = re.compile(rf"([\w{MASK}]+(?:[:.,%+-][\w{MASK}]+)*)")
_URL_PIECE = re.compile(r"([^/?&=#;]+)")
_UNSTEADY = re.compile(rf"[\d{MASK}]")
_WORD = re.compile(r"[^\W\d_]{2}")
_CHANGEABLE = re.compile(
    r"\d:\d\d|\d ?(?:[mµ]?s|sec\w*)\b|\d{6}|(?:\d[a-zA-Z]+){2}|[a-z]+[A-Z]+[a-z]*[A-Z\d]"
)
_ORIGIN = re.compile(r"https?://[^/\s]+")
_WORD_WITH_UNIT = re.compile(r"[^\s/?&=#]+(?: (?:[mµ]?s|sec\w*)\b)?")
_SHORTEST_TOKEN = 8
_CONTEXT_CHARS = 30


class Variation(NamedTuple):
    """`shape` is a regular expression. `before` and `after` are the plain text around it."""

    kind: Kind
    before: str
    shape: str
    after: str


def variations(one: str, other: str, *, is_url: bool) -> list[Variation]:
    """Each number or token that differs or, if anything else does, the whole stretch that differs."""
    splitter = _URL_PIECE if is_url else _PROSE_PIECE
    ours, theirs = splitter.split(one), splitter.split(other)  # Separators at the even places.
    if ours[::2] == theirs[::2]:
        places = [place for place, piece in enumerate(ours) if piece != theirs[place]]
        values = [_value(ours, theirs, place, is_url) for place in places]
        if None not in values:
            return list(filter(None, values))
    start = _shared_start(ours, theirs)
    end = len(ours) - _shared_start(ours[start:][::-1], theirs[start:][::-1])
    before, after = _context(ours[:start][::-1])[::-1], _context(ours[end:])
    return [Variation("words", "".join(before), ANY_TEXT, "".join(after))]


def skeleton(text: str) -> str:
    """What is left of a text when every number and token is taken for the same."""
    return _PROSE_PIECE.sub(lambda piece: "#" if _UNSTEADY.search(piece[0]) else piece[0], text)


def changeable_words(text: str) -> set[str]:
    """Those that look like a time, a duration, a long number or a token."""
    text = _ORIGIN.sub("", text)
    return (
        set(filter(_CHANGEABLE.search, _WORD_WITH_UNIT.findall(text))) if _CHANGEABLE.search(text) else set()
    )


def has_words(text: str) -> bool:
    return _WORD.search(text) is not None


def _value(ours: list[str], theirs: list[str], place: int, is_url: bool) -> Variation | None:
    one, other = ours[place], theirs[place]
    shortest = min(len(one), len(other))
    kind: Kind
    if (around := re.split(_NUMBER, one)) == re.split(_NUMBER, other):
        kind = "token" if is_url and shortest >= _SHORTEST_TOKEN else "number"
        shape = _NUMBER.join(map(re.escape, around))
    elif shortest >= _SHORTEST_TOKEN and not all(map(_is_word, (one, other))):
        length = str(shortest) if len(one) == len(other) else f"{_SHORTEST_TOKEN},"
        letter = r"[^/?&=#;'\"\s]" if is_url else r"[\w:.,%+-]"
        kind, shape = "token", rf"(?![A-Z]?[a-z]+(?![\w%+-])){letter}{{{length}}}"
    else:
        return None
    steady = [piece if piece == twin else MASK for piece, twin in zip(ours, theirs, strict=True)]
    before, after = _context(steady[:place][::-1])[::-1], _context(steady[place + 1 :])
    if is_url:  # A parameter keeps its name wherever a link puts it, and a segment the one before it.
        before, after = before[-2:], []
    return Variation(kind, "".join(before), shape, "".join(after))


def _is_word(piece: str) -> bool:
    return piece.isalpha() and piece[1:].islower()


def _shared_start(ours: list[str], theirs: list[str]) -> int:
    pairs = list(zip(ours, theirs, strict=False))
    return next((place for place, (one, other) in enumerate(pairs) if one != other), len(pairs))


def _context(outwards: list[str]) -> list[str]:
    """The nearest pieces, up to one that may itself vary."""
    kept: list[str] = []
    for piece in outwards:
        if _UNSTEADY.search(piece) or sum(map(len, kept)) >= _CONTEXT_CHARS:
            break
        kept.append(piece)
    return kept
