"""Which unit a number in an answer may have. It may be left out, but never changed or made up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from foreclick.core.text import words
from foreclick.graders.terms import CURRENCY_NAMES, Term, stem, terms, unit_named, without_titles

CURRENCIES = frozenset(CURRENCY_NAMES)

_COUNTERS = frozenset(words("unit item piec pcs result entri entry peopl person tim time"))  # As stems.
_UNKNOWN_UNIT = re.compile(r"([\d.,]+) ([a-z]+|[a-z]?[A-Z]{1,3}[a-z]?)")
_COUNTED = re.compile(
    r"\bhow many ((?:[\w-]+ ?){1,4}?)(?:\b(?:of|with|in|on|by|from|for|to|is|are|was|were|do|does|did|has"
    r"|have|had|will|can)\b|[,.?]|$)",
    re.I,
)
_ASKED_IN = re.compile(r"\bin ([^\s,.?()]+)|\(([^\s()]+)\)", re.I)
_ASKS_MONEY = re.compile(
    r"\b(?:how much|(?:cost|price|total|subtotal|amount|fee|charge|tax|discount|balance|revenue|refund|spend"
    r"|spent|worth|pay|paid|salary|budget)(?:s|d|ed)?)\b",
    re.I,
)
_ASKS_NUMBER = re.compile(r"\b(?:number of|count the|total (?:count|stock|quantity)|how much stock)\b", re.I)
_IMPLIED = {"star": re.compile(r"\brat(?:ing|ed)\b", re.I), "%": re.compile(r"%|\bpercent", re.I)}


def without_unit(name: str) -> str:
    """Return the number of a name such as "12 nights", whose unit `terms` does not know. Else the name."""
    found = _UNKNOWN_UNIT.fullmatch(name)
    return found[1] if found and len(terms(name)) == 2 else name


@dataclass
class Units:
    """The units of a check with these `names`. `page` is the last one, for where nothing else has a unit."""

    names: Sequence[str]
    goal: str
    page: str = ""

    def named(self, number: Term) -> set[str]:
        """Return the units that the check's names give this number, or else those that the goal asks for."""
        return _units_of(number, self._quantities) or self._asked

    def allows(self, number: Term, unit: str) -> bool:
        """`number` is one of the check's. `unit` is the answer's, and empty if it has none."""
        named = self.named(number)
        if not unit:  # To a goal that asks for metres, 1.26 does not say 1.26 km.
            has_asked_unit = any(unit in self._asked for _, unit in self._quantities)
            return not has_asked_unit or bool(named & self._asked)
        if named:
            return unit in named
        if self.counted:
            return unit in self.counted | _COUNTERS
        shown = _units_of(number, self._shown)
        return unit in shown | _COUNTERS or (unit in self._implied and not shown & CURRENCIES)

    @cached_property
    def counted(self) -> set[str]:
        """The words for what the goal counts, as in "How many open tickets"."""
        found = _COUNTED.search(without_titles(self.goal))
        return {unit_of(term) for term in terms(found[1])} if found else set()

    @cached_property
    def _quantities(self) -> list[tuple[Term, str]]:
        return [each for name in self.names for each in _quantities(terms(name))]

    @cached_property
    def _shown(self) -> list[tuple[Term, str]]:
        return _quantities(terms(self.page))

    @cached_property
    def _asked(self) -> set[str]:
        """The goal's units. The km of "the 5 km walk" is none, nor is the day of "per day"."""
        goal = without_titles(self.goal)
        if found := _COUNTED.search(goal):
            return set(filter(None, map(unit_named, found[1].split())))
        stated = (unit_named(inside or bracketed) for inside, bracketed in _ASKED_IN.findall(goal))
        plurals = (
            unit_named(term.text)
            for before, term in pairwise(terms(goal))
            if term.word.endswith("s") and not before.is_number
        )
        return set(filter(None, stated)) or set(filter(None, plurals))

    @cached_property
    def _implied(self) -> set[str]:
        """A price has some currency, though the goal may not say which."""
        goal = without_titles(self.goal)
        implied = {unit for unit, pattern in _IMPLIED.items() if pattern.search(goal)}
        if _ASKS_MONEY.search(goal) and not _ASKS_NUMBER.search(goal):
            implied |= {term.unit for term in terms(self.goal)} & CURRENCIES or {"$", "€", "£"}
        return implied


def unit_of(word: Term) -> str:
    """Read a word as a unit, be that known or not."""
    return unit_named(word.text) or stem(word)


def _quantities(said: Sequence[Term]) -> list[tuple[Term, str]]:
    """Each number that has a unit or a word after it, with that unit."""
    with_word = (
        (number, unit_of(word))
        for number, word in pairwise(said)
        if number.is_number and not (number.unit or word.opens or word.is_number)
    )
    return [*((term, term.unit) for term in said if term.unit), *with_word]


def _units_of(number: Term, quantities: Sequence[tuple[Term, str]]) -> set[str]:
    return {unit for term, unit in quantities if term.meanings == number.meanings}
