"""Whether the terms of an answer state the wanted values, and offer nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from foreclick.core.text import clip, legible, words
from foreclick.graders.terms import CALENDAR, Term, places, stem, terms, unit_named
from foreclick.graders.units import Units, unit_of

# What may stand beside the values:
# - "bare": a label or a unit.
# - "restated": the goal's words, and words that say nothing.
# - "sentence": a few words of its own too. It is for an agent that could not be asked to restate.
# - "pieces": more of them, since the values are only pieces of a right answer.
Room = Literal["bare", "restated", "sentence", "pieces"]

_SPARE_WORDS = 8  # Of its own, that a sentence may have for each value.
_NEGATIONS = frozenset(words("no not never cannot neither nor unable unknown except"))
_DOUBTS = frozenset(
    words("or either maybe perhaps possibly probably might guess unsure than least over under between")
    + words("hundred thousand million billion")
)
_PLAIN = frozenset(
    words(
        """a about according all also altogether an and answer answers approx approximately are as at based be
        been both by called came can comes correct cost costs could count currently date day did do does done
        each exactly final find following for found from gave gets given goes got had has have he her here his
        i id in including is it item items its just listed lists me my name named now number of on one ones
        only overall page per price priced reads result results said says see she show shown shows site so
        status that the their them there these they this those time times titled to total user value was we
        were what when where which who whose with would you your"""
    )
)
# These can make it the answer to another question: the author of a ticket is not its owner.
_EVERYDAY = _PLAIN | frozenset(
    words(
        """ago author belongs created days left located made owner placed posted received s since stock until
        written wrote"""
    )
)


def quote(text: str) -> str:
    return repr(clip(legible(text), 80))


@dataclass
class Statement:
    said: list[Term]
    goal: list[Term]
    room: Room
    units: Units

    @property
    def partial(self) -> bool:
        return self.room == "pieces"

    def problem(self, wanted: Sequence[Sequence[str]], wrong: Sequence[str]) -> str:
        """Say what is wrong, or return an empty text. Each of `wanted` is the names of one value."""
        for span in places(self.said, self.goal)[:1]:
            del self.said[span.start : span.stop]
        right = [name for names in wanted for name in names]
        values = [value for name in right if (value := terms(name))]
        if self.room != "bare" and any(self._is_choice(value) for value in values):
            self._drop_comparison(values)
        stated = self._stated([*right, *wrong])
        if missing := [names[0] for names in wanted if not any(map(stated.get, names))]:
            return f"does not give {quote(missing[0])}"
        if named := [name for name in wrong if stated[name] and name not in right]:
            return f"names {quote(named[0])}, which is wrong"
        if self._has_range([{n for name in names for n in stated[name]} for names in wanted]):
            return "gives a range, not a list"
        taken = {position for name in right for position in stated[name]}
        if hedge := self._hedge(taken, values):
            return f"hedges with {quote(hedge.text)}"
        rivals = self._rivals(taken, values, len(wanted))
        return f"also offers {quote(rivals[0].text)}" if rivals else ""

    def _has_range(self, stated: list[set[int]]) -> bool:
        """Whether two of the values are the ends of a range, as in "9-56", and the goal asks for none."""
        if self.partial or any(stem(term) == "rang" for term in self.goal):
            return False
        numbers = {
            position: which
            for which, positions in enumerate(stated)
            for position in positions
            if self.said[position].is_number and not {"/", ":"} & set(min(self.said[position].meanings))
        }
        return any(
            numbers[first] != numbers[last]
            and ([term.word for term in self.said[first + 1 : last]] or [self.said[last].joint])
            in (["-"], ["to"])
            for first, last in pairwise(sorted(numbers))
        )

    def _drop_comparison(self, values: list[list[Term]]) -> None:
        """To say that A is cheaper than B is to choose A."""
        named = {position for value in values for span in places(self.said, value) for position in span}
        cuts = (position for position, term in enumerate(self.said) if term.word == "than")
        del self.said[next((cut for cut in cuts if cut not in named), len(self.said)) :]

    def _stated(self, names: Sequence[str]) -> dict[str, set[int]]:
        """The positions of each name. The longest come first, so that none is found inside another."""
        stated: dict[str, set[int]] = {}
        taken: set[int] = set()
        for name in sorted(dict.fromkeys(names), key=lambda name: -len(terms(name))):
            spans = self._places(terms(name))
            stated[name] = {n for span in spans if self.partial or taken.isdisjoint(span) for n in span}
            taken |= stated[name]
        return stated

    def _places(self, value: list[Term]) -> list[range]:
        spans = [span for span in places(self.said, value) if not self._echoes(span)]
        if len(value) == 1 and value[0].is_number and not self.partial:
            spans = [found for span in spans if (found := self._with_unit(span.start, value[0]))]
        if not spans and [term.meanings for term in value] == [{"0"}]:
            # As in "no reviews".
            nouns = {at for at, term in enumerate(self.said) if not (term.opens or term.is_number)}
            return [span for span in places(self.said, terms("no")) if span.stop in nouns]
        return spans

    def _with_unit(self, at: int, number: Term) -> range | None:
        """The place of a number and its unit. None if that is another unit than the task's."""
        unit, word = self.said[at].unit, self._word_after(at)
        if unit or not word:
            return range(at, at + 1) if self.units.allows(number, unit) else None
        if self.units.allows(number, unit_of(word)):
            return range(at, at + 2)
        if unit_named(word.text) or not self.units.allows(number, ""):
            return None
        # Where the task has a unit, a plural stands for another, and so does a last word that is not plain.
        is_last = not self._word_after(at + 1) and word.word != "and"
        may_be_unit = word.word not in _PLAIN or (is_last and self.room != "sentence")
        is_plural = word.word.endswith("s") and may_be_unit
        is_unit = is_plural or (is_last and (word.word == "in" or not self._is_familiar(word)))
        has_unit = self.units.named(number) or (self.units.counted and self.room != "sentence")
        return None if is_unit and has_unit else range(at, at + 1)

    def _word_after(self, at: int) -> Term | None:
        return next((each for each in self.said[at + 1 : at + 2] if not (each.opens or each.is_number)), None)

    def _echoes(self, span: range) -> bool:
        """The 5 of "reviews with 5 stars" is no answer to a goal that has those words."""
        around = self.said[max(span.start - 1, 0) : span.stop + 1]
        return [term.is_number for term in around] == [False, True, False] and (
            len(span) == 1
            and not any(term.opens or term.word in ("or", "and") for term in around[1:])
            and bool(places(self.goal, around))
        )

    def _hedge(self, taken: set[int], values: list[list[Term]]) -> Term | None:
        hedges = _DOUBTS if [term.word for term in values[0]] == ["no"] else _DOUBTS | _NEGATIONS
        asked = {(first.word, second.word) for first, second in pairwise(self.goal)}
        for position, term in enumerate(self.said):
            if position in taken or term.word not in hedges:
                continue
            at_value = position + 1 in taken and not self.said[position + 1].opens
            following = "".join(each.word for each in self.said[position + 1 : position + 2])
            is_echo = (term.word, following) in asked
            if term.word == "between" and len(values) > 1:
                continue
            if term.word == "least" and self.said[position - 1].word != "at":
                continue
            if at_value or not (is_echo or (self.partial and term.word in _DOUBTS - {"or", "either"})):
                return term
        return None

    def _rivals(self, taken: set[int], values: list[list[Term]], count: int) -> list[Term]:
        choices = [other for value in values for other in self._other_choices(value)]
        rest = [position for position in range(len(self.said)) if position not in taken]
        is_dated = any(term.word in CALENDAR or term.is_number for value in values for term in value)
        if not is_dated and self.room in ("sentence", "pieces"):
            rest = [position for position in rest if not self._says_when(position)]
        if offered := [self.said[n] for n in rest if any(map(self.said[n].says, choices))]:
            return offered
        if self.room in ("bare", "restated"):
            return [self.said[n] for n in rest if not self._says_nothing(n, taken)]
        own = [position for position in rest if not self._is_familiar(self.said[position])]
        numbers = [position for position in own if self.said[position].is_number]
        names = [position for position in own if position not in numbers]
        only_numbers = all(term.is_number for value in values for term in value)
        if self.partial and not only_numbers:
            return [self.said[n] for n in numbers[count + 1 :] + names[count * _SPARE_WORDS :]]
        if not any(len(value) == 1 and value[0].is_number for value in values):
            # A name may come with a figure, as in "Ada (3 posts)". "Tent 2" is another name than "Tent".
            joined = [n for n in numbers if n - 1 in taken and not self.said[n].opens]
            numbers = joined + numbers[count:]
        loose = [] if only_numbers else [n for n in names if not self._is_inside_phrase(n, taken | set(own))]
        return [self.said[n] for n in numbers + loose + names[count * _SPARE_WORDS :]]

    def _says_nothing(self, position: int, taken: set[int]) -> bool:
        term = self.said[position]
        if position - 1 in taken and ":" in term.text and "/" in min(self.said[position - 1].meanings):
            return True  # The time of day, after a date.
        if term.word in _PLAIN or term.word in _NEGATIONS:
            return True
        if self.room == "bare" and (term.is_number or not self._shares_item(position, taken)):
            return False
        return self._is_in_goal(term)

    def _shares_item(self, position: int, taken: set[int]) -> bool:
        """Whether it labels a value, as the first word of "Ticket 51" does."""
        return any(
            not any(term.opens for term in self.said[min(position, n) + 1 : max(position, n) + 1])
            for n in taken
        )

    def _says_when(self, position: int) -> bool:
        """As in "closes latest on Saturday". A "May" that stands alone could be a name."""
        before = "".join(term.word for term in self.said[position - 1 : position])
        return self.said[position].word in CALENDAR and before in ("on", "in", "since", "until")

    def _is_choice(self, value: list[Term]) -> bool:
        offers = any(term.word in ("or", "which") for term in self.goal)
        is_name = value[0].text[0].isupper() and self.room == "restated"
        return bool(places(self.goal, value)) and (offers or is_name)

    def _other_choices(self, value: list[Term]) -> list[Term]:
        """Where the goal lists the answer among others, to repeat those is to hedge."""
        if self.partial or not self._is_choice(value):
            return []
        if all(term.is_number for term in value):
            return [term for term in self.goal if term.is_number and term.word != "one"]
        beside_or = [term for pair in pairwise(self.goal) for term in pair if "or" in (t.word for t in pair)]
        capitals = [term for term in self.goal[1:] if term.text[0].isupper() and value[0].text[0].isupper()]
        return [term for term in beside_or + capitals if term.word not in _EVERYDAY]

    def _is_familiar(self, term: Term) -> bool:
        return term.word in _EVERYDAY or term.word in _NEGATIONS or self._is_in_goal(term)

    def _is_in_goal(self, term: Term) -> bool:
        return any(term.says(each) or (not term.is_number and stem(term) == stem(each)) for each in self.goal)

    def _is_inside_phrase(self, position: int, unfamiliar: set[int]) -> bool:
        """As "opened" is in "was opened by". A word that stands elsewhere could be a second answer."""
        term, following = self.said[position], self.said[position + 1 : position + 2]
        if term.opens or not term.text.islower():
            return False
        if self.said[position - 1].is_number:
            return True
        ends = not following or following[0].opens or following[0].word == "and"
        return not ends and unfamiliar.isdisjoint((position - 1, position + 1))
