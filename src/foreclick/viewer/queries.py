"""A search query, and where it matches. `static/search.js` does the same for an export."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from foreclick.core.text import legible

_MOST_TERMS = 16
_EXCERPT_WORDS = 24
_TERM = re.compile(
    r"""["“„«]([^"“”„«»]*)["”“»]|['\u2018]((?:[^'\u2018\u2019]|(?<=\w)['\u2019](?=\w))*+)['\u2019](?!\w)|(\S+)"""
)
_FOLDED = str.maketrans(
    dict.fromkeys("\"'“”„«»\u2018\u2019", " ")
    | dict.fromkeys(map(chr, range(0x300, 0x370)), "")
    | {"ø": "o", "ł": "l"}
)


class SearchField(NamedTuple):
    """A text that search reads. `step` is the number of the step that it belongs to, if any."""

    name: str
    text: str
    step: int | None = None


def fold(text: str) -> str:
    """Without case, accents and quotation marks."""
    return " ".join(unicodedata.normalize("NFKD", legible(text)).casefold().translate(_FOLDED).split())


def join_haystack(*texts: str) -> str:
    """A phrase cannot run from one text into the next."""
    return "\n".join(map(fold, texts))


def parse_query(query: str) -> list[str]:
    """Its words and quoted phrases, folded."""
    return list(dict.fromkeys(filter(None, (fold("".join(e)) for e in _TERM.findall(query)))))[:_MOST_TERMS]


def has_whole(haystack: str, term: str) -> bool:
    return bool(_whole(term).search(haystack))


def find_matches(fields: Sequence[SearchField], terms: Sequence[str]) -> list[SearchField]:
    """The few fields that hold the terms between them. Whole words win, and then the earlier field."""
    folded = {field: fold(field.text) for field in fields}
    matches, wanted = [], list(terms)
    while wanted and folded:
        best = max(folded, key=lambda field: _count_hits(folded[field], wanted))
        text = folded.pop(best)
        matches.append(best)
        wanted = [term for term in wanted if term not in text]
    return matches


def mark_words(text: str, terms: Sequence[str]) -> list[tuple[str, bool]]:
    """The words around the first match, each with whether it is a part of one."""
    parts = [part for term in terms for part in term.split()]
    marked = [(word, any(part in fold(word) for part in parts)) for word in text.split()]
    first = next((at for at, (_, is_match) in enumerate(marked) if is_match), 0)
    start = max(0, first - _EXCERPT_WORDS // 4)
    end = start + _EXCERPT_WORDS
    return [("…", False)] * (start > 0) + marked[start:end] + [("…", False)] * (end < len(marked))


def _count_hits(text: str, terms: Sequence[str]) -> tuple[int, int]:
    return sum(has_whole(text, term) for term in terms), sum(term in text for term in terms)


@lru_cache(maxsize=256)
def _whole(term: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_]){re.escape(term)}(?![^\W_])")
