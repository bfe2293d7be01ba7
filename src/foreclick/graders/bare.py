"""Whether an answer is a bare value. No check is read, so a request to restate says nothing of the grade."""

import re
from itertools import pairwise

from foreclick.core.tasks import IMPOSSIBLE
from foreclick.core.text import words
from foreclick.graders.terms import Term, stem, terms, without_titles
from foreclick.graders.units import CURRENCIES

_MAX_CHARS = 5_000
_MAX_TERMS = 12  # Of one value.
_WRAPPING = " \t\r\n'\"\u2018\u2019\u201c\u201d[]"
_MARKUP = re.compile(r"[*`]+|^[ \t]*(?:[-•>]|#+|\d+[.)]) ", re.MULTILINE)
_PHONE = re.compile(r"\+?[\d ().-]+")
_ASIDE = re.compile(
    r"[(|→\u2014<{\\]|\w[\"\u201d] (?!and\b)[a-z]|"
    r":\s|\s[-\u2013=]\s|\d ?\+ ?\D?\d|\w(?<!\band) [\"\u201c]\w|[!?]\s+\S|^\S+\?$"
    r"|(?:\b[a-z]{3}|\w{4})\.\s+\D|\d\.\s+\d"
    rf"|^(?i:(?:yes|no)[,.;!]\s|(?:about|around) \W?\d)|(?i:\b{IMPOSSIBLE}\b)"
)
# A number in a form that the rules do not work out: 9/10, 1.2k, two hundred.
_UNREAD_NUMBER = re.compile(
    r"[\d.]+ ?/ ?\d+|\W?\d[\d.,]*(?:k|bn)|[\w.,-]+ (?:hundred|thousand|million|billion)\b.*"
)
_SEPARATOR = re.compile(r"[;\n]")
_EXCUSES = frozenset(words("impossible infeasible unavailable unknown nobody sorry true false"))
_ASKS_COUNT = re.compile(r"\b(?:how many|how much|count|number of \w+s)\b", re.I)
_SENTENCE_WORDS = frozenset(
    words(
        """am is are was were has have had does did can could will would should seems appears costs i it there
        they we he she not no cannot unable impossible infeasible unavailable sorry or either maybe perhaps
        possibly probably likely approximately roughly because but while whereas which who most least only
        both plus total answer this none wrote won"""
    )
)


def is_bare(answer: str, goal: str) -> bool:
    """Whether the answer is empty, one value or a list of values, with nothing said about them."""
    if len(answer) > _MAX_CHARS:
        return False
    marked = _MARKUP.sub("", answer).strip(_WRAPPING)
    text = marked.rstrip(".!").strip(_WRAPPING)
    if text.upper() in ("", IMPOSSIBLE) or _PHONE.fullmatch(text) or f'"{text}"' in goal:
        return True
    if _UNREAD_NUMBER.fullmatch(text):
        return False
    if _ASIDE.search(text) or (text.casefold() == "none" and not _ASKS_COUNT.search(goal)):
        return False
    asked = set(pairwise([*map(stem, terms(without_titles(goal))), ""]))
    lines = [_items(line) for line in _SEPARATOR.split(text)]
    items = [item for line in lines for item in line]
    if text != marked and any(len(item) > 1 and any(map(_is_lower, item[1:])) for item in items):
        return len(items) == 1 and _is_quantity(items[0])  # Anything else with a full stop is a sentence.
    if _has_remark(items):
        return False
    return not any(map(_has_name_and_quantity, lines)) and all(_is_value(item, asked) for item in items)


def _items(line: str) -> list[list[Term]]:
    items: list[list[Term]] = [[]]
    for term in terms(line):
        if term.opens or term.word == "and":
            items.append([])
        if term.word != "and":
            items[-1].append(term)
    return [item for item in items if item]


def _is_lower(term: Term) -> bool:
    return not term.is_number and term.text.islower()


def _is_quantity(item: list[Term]) -> bool:
    """Whether it is a number with a unit, be that known or not."""
    first = item[0]
    return first.is_number and (
        bool(first.unit) if len(item) == 1 else len(item) == 2 and _is_lower(item[1]) and not first.unit
    )


def _has_remark(items: list[list[Term]]) -> bool:
    """Whether one item is unlike the rest, as in "Tea, ahead of Coffee" and "12; See the second page"."""
    has_number = any(len(item) == 1 and item[0].is_number for item in items)
    has_phrase = any(sum(map(_is_lower, item)) > 1 for item in items)
    runs_on = any(len(item) > 1 and _is_lower(item[0]) and not _is_lower(items[0][0]) for item in items)
    return runs_on or (has_number and has_phrase)


def _has_name_and_quantity(items: list[list[Term]]) -> bool:
    """As "Fjell Tent, 420 g" has."""
    has_quantity = any(_is_quantity(item) or (item[0].is_number and ":" in item[0].text) for item in items)
    return has_quantity and not all(item[0].is_number for item in items)


def _is_value(item: list[Term], asked: set[tuple[str, str]]) -> bool:
    """`asked` has the stem of each word of the goal, with that of the next."""
    if len(item) == 1:
        return item[0].word not in _EXCUSES
    lower = [term for term in item[1:] if _is_lower(term)]
    # A title such as "It Happened One Night" has capitals throughout.
    spoken = [item[0], *lower] if lower or item[1].is_number or item[0].text.islower() else []
    if len(item) > _MAX_TERMS or any(term.word in _SENTENCE_WORDS for term in spoken):
        return False
    if any(term.unit in CURRENCIES | {"%"} for term in item):
        return False
    if lower and any(term.is_number and not term.text[0].isalpha() for term in item):
        return _is_quantity(item)
    repeats_goal = any(  # As in "Wok shuts last".
        _is_lower(first) and second.word.endswith("st") and (stem(first), stem(second)) in asked
        for first, second in pairwise(item[1:])
    )
    return not (repeats_goal or _has_verb(item, {first for first, _ in asked}))


def _has_verb(item: list[Term], asked: set[str]) -> bool:
    """As "Owned by Ada", "ada joined first" and "Ada Mäki owns that" have."""
    for at, (before, term) in enumerate(pairwise(item)):
        follows_name = at > 0 and not _is_lower(before) and not _is_lower(item[at - 1])
        is_past = _is_lower(term) and (term.word.endswith("ed") or term.word in ("made", "took", "gave"))
        is_present = _is_lower(term) and term.word.endswith("s") and term is not item[-1]
        follows_username = at == 0 and _is_lower(before)
        if (is_past and follows_username) or ((is_past or is_present) and follows_name):
            return True
        if (is_past and stem(term) in asked) or (before.word.endswith("ed") and term.text in ("by", "to")):
            return True
    return False
