"""Telling a goal's values from its wording, by what similar goals had in common."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, pairwise

from foreclick.core.text import words

Wording = tuple[str, ...]  # The tokens that every goal of one kind has, in order.

_TOKEN = re.compile(r'"[^"]+"|“[^”]+”|[^\s(]*[^\s.,:;?!()]|\S|\n')
_DICTATED = re.compile(r'\b((?:with|saying|following|text|message|comment): )([A-Z][^"“”\n]*)$', re.MULTILINE)
_ALIKE = 0.72
_MOST_TOKENS = 200


@dataclass(frozen=True)
class Value:
    """`place` is the same for this value in every goal of one wording. `before` and `after` are its words."""

    text: str
    place: str
    before: str
    after: str


@dataclass(frozen=True)
class Goal:
    """A goal as words and values. `kind` is its wording's position among the known ones, or None."""

    text: str
    kind: int | None
    words: tuple[str, ...]
    values: tuple[Value, ...]


def find_wordings(goals: Iterable[str]) -> list[Wording]:
    """Group similar goals, and return the tokens that each group shares."""
    groups: list[tuple[Wording, list[Wording]]] = []
    for tokens in map(_tokens, sorted(set(goals))):
        plain = _plain(tokens)
        at = _most_alike(plain, [first for first, _ in groups])
        if at is None:
            groups.append((plain, [tokens]))
        else:
            groups[at][1].append(tokens)
    return [_shared(first, members) for first, members in groups]


def read_goal(text: str, wordings: Sequence[Wording]) -> Goal:
    """Split a goal into words and values, by the most similar of `wordings`."""
    quoted = _quote_dictation(text)
    found = list(_TOKEN.finditer(quoted))[:_MOST_TOKENS]
    tokens = tuple(each[0] for each in found)
    kind = _most_alike(_plain(tokens), wordings)
    places = _align(_plain(tokens) if kind is None else wordings[kind], tokens)
    values = []
    for first, last, place in _gaps(tokens, places):
        said = quoted[found[first].start() : found[last].end()]
        before, after = tokens[max(first - 1, 0) : first], tokens[last + 1 : last + 2]
        said = said[1:-1] if _is_quoted(said) else said
        values.append(Value(said, place, "".join(before).lower(), "".join(after)))
    fixed = dict.fromkeys(words(" ".join(tokens[at] for at in places)))
    return Goal(text, kind, tuple(fixed), tuple(values))


def _gaps(tokens: Wording, places: dict[int, int]) -> Iterator[tuple[int, int, str]]:
    """The first and last token of each value, and its place. A quotation is always a value by itself."""
    place, seen = -1, 0
    runs = groupby(range(len(tokens)), lambda at: (at in places, at if _is_quoted(tokens[at]) else None))
    for _, run in runs:
        span = list(run)
        if span[0] in places:
            place, seen = places[span[-1]], 0
        elif any(char.isalnum() for at in span for char in tokens[at]):
            yield span[0], span[-1], f"{place}.{seen}"
            seen += 1


def _is_quoted(text: str) -> bool:
    return len(text) > 2 and text[0] in '"“' and text[-1] in '"”'


def _quote_dictation(text: str) -> str:
    """What is dictated after a colon is a quotation too."""
    return _DICTATED.sub(r'\1"\2"', text)


def _tokens(text: str) -> Wording:
    return tuple(_TOKEN.findall(_quote_dictation(text))[:_MOST_TOKENS])


def _plain(tokens: Wording) -> Wording:
    """Without what is a value on its face: quotations, numbers, and capitals inside a sentence."""
    kept = []
    for before, token in pairwise((".", *tokens)):
        is_name = token[0].isupper() and before not in ".?!\n" and token != "I"
        if not (is_name or _is_quoted(token) or any(map(str.isdigit, token))):
            kept.append(token)
    return tuple(kept)


def _most_alike(plain: Wording, wordings: Sequence[Wording]) -> int | None:
    """By the line that is least alike, since an update on a line of its own makes it another goal."""
    matchers, best, found = [SequenceMatcher(b=line, autojunk=False) for line in _lines(plain)], _ALIKE, None
    for at, lines in enumerate(map(_lines, wordings)):
        if len(lines) != len(matchers):
            continue
        for matcher, line in zip(matchers, lines, strict=True):
            matcher.set_seq1(line)
        may_be_better = all(each.quick_ratio() > best for each in matchers)
        if may_be_better and (ratio := min(each.ratio() for each in matchers)) > best:
            best, found = ratio, at
    return found


def _lines(wording: Wording) -> list[Wording]:
    runs = groupby(wording, lambda token: token == "\n")
    return [tuple(line) for is_break, line in runs if not is_break] or [()]


def _shared(wording: Wording, members: list[Wording]) -> Wording:
    for tokens in members:
        wording = tuple(tokens[at] for at in _align(wording, tokens))
    return wording


def _align(wording: Wording, tokens: Wording) -> dict[int, int]:
    """For each token that belongs to the wording, its place there."""
    blocks = SequenceMatcher(a=wording, b=tokens, autojunk=False).get_matching_blocks()
    return {at + step: place + step for place, at, size in blocks for step in range(size)}
