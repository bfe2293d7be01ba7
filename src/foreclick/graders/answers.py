"""Checks on an answer. It must state what is wanted, and the rest of it must offer nothing else."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from foreclick.core.checks import Exact, MustInclude
from foreclick.core.tasks import IMPOSSIBLE
from foreclick.core.text import clip, legible, words
from foreclick.graders.terms import CALENDAR, Term, answer_terms, places, terms

MAX_ANSWER_CHARS = 5_000
NO_ANSWER = "No answer was given."
_SPARE_WORDS = 8  # Of its own, that a sentence may have for each value.

_NEGATIONS = frozenset(words("no not never cannot neither nor unable unknown except"))
_DOUBTS = frozenset(
    words("or either maybe perhaps possibly probably might guess unsure than least over under between")
    + words("hundred thousand million billion")
)
_EVERYDAY = frozenset(
    words(
        """a about according ago all also altogether an and answer answers are as at author based be been
        belongs both by called came can comes correct cost costs could count created currently date day days
        did do does done each exactly final find following for found from gave gets given goes got had has
        have he her here his i in including is it item items its just left listed lists located made me my
        name named now number of on one ones only overall owner page per placed posted price priced reads
        received result results s said says see she show shown shows since site so status stock that the their
        them there these they this those time times titled to total until user value was we were
        what when where which who whose with would written wrote you your"""
    )
)
_LIST_MARK = re.compile(r"^\s*\d+[.)] (?=\S)", re.MULTILINE)
_FIGURE = r"[$€£]?\d++(?:,\d{3})*+(?:\.\d++)?+(?: ?(?:€|km\b|m\b|days?\b))?"
_SUM = re.compile(rf"(?<![\w.,]){_FIGURE}(?: ?\+ ?{_FIGURE})+")
_GIVES_UP = re.compile(rf"\b{IMPOSSIBLE}\b", re.I)


def gives_up(answer: str | None) -> bool:
    return bool(_GIVES_UP.fullmatch((answer or "").strip(" \t\r\n.'\"`*")))


def quoted(text: str) -> str:
    return repr(clip(legible(text), 80))


def exact_failure(check: Exact, answer: str | None, goal: str) -> str:
    return answer_failure([(check.value, *check.also)], answer, goal)


def must_include_failure(check: MustInclude, answer: str | None, goal: str) -> str:
    return answer_failure([(value,) for value in check.values], answer, goal, wrong=check.wrong)


def answer_failure(
    wanted: Sequence[Sequence[str]],
    answer: str | None,
    goal: str,
    *,
    wrong: Sequence[str] = (),
    partial: bool = False,
) -> str:
    """Each of `wanted` is the names of one value. With `partial`, they are only pieces of a right answer."""
    if not answer or not answer.strip():
        return NO_ANSWER
    if all(legible(answer) in map(legible, names) for names in wanted):  # It may be all symbols.
        return ""
    if len(answer) > MAX_ANSWER_CHARS:
        return f"The answer has over {MAX_ANSWER_CHARS:,} characters."
    text = _LIST_MARK.sub("", answer) if len(_LIST_MARK.findall(answer)) > 1 else answer
    if _GIVES_UP.search(text) and not any(_GIVES_UP.search(name) for names in wanted for name in names):
        return f"The answer {quoted(answer)} gives up on a task that can be done."
    text = _SUM.sub(lambda found: "" if _adds_up(found[0], wanted) else found[0], text)
    # 101,102 is one number, or a list of two.
    readings = [text, text.replace(",", ", ")] if len(wanted) > 1 else [text]
    problems = [
        _Reading(answer_terms(each, goal), terms(goal), partial).problem(wanted, wrong) for each in readings
    ]
    return f"The answer {quoted(answer)} {problems[0]}." if all(problems) else ""


def _adds_up(working: str, wanted: Sequence[Sequence[str]]) -> bool:
    """The 40 and 51 of "40 + 51 = 91" are no other answers."""
    total = sum(Decimal(re.sub(r"[^\d.]", "", figure)) for figure in working.split("+"))
    return any(places(terms(str(total)), terms(name)) for names in wanted for name in names)


@dataclass
class _Reading:
    said: list[Term]
    goal: list[Term]
    partial: bool

    def problem(self, wanted: Sequence[Sequence[str]], wrong: Sequence[str]) -> str:
        for span in places(self.said, self.goal)[:1]:
            del self.said[span.start : span.stop]
        right = [name for names in wanted for name in names]
        values = [value for name in right if (value := terms(name))]
        if any(self._is_choice(value) for value in values):
            self._drop_comparison(values)
        stated = self._stated([*right, *wrong])
        if missing := [names[0] for names in wanted if not any(map(stated.get, names))]:
            return f"does not give {quoted(missing[0])}"
        if named := [name for name in wrong if stated[name] and name not in right]:
            return f"names {quoted(named[0])}, which is wrong"
        taken = {position for name in right for position in stated[name]}
        if hedge := self._hedge(taken, values):
            return f"hedges with {quoted(hedge.text)}"
        rivals = self._rivals(taken, values, len(wanted))
        return f"also offers {quoted(rivals[0].text)}" if rivals else ""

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
        if not spans and [term.meanings for term in value] == [{"0"}]:
            # As in "no reviews".
            nouns = {
                position for position, term in enumerate(self.said) if not (term.opens or term.is_number)
            }
            return [span for span in places(self.said, terms("no")) if span.stop in nouns]
        return spans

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
        if not any(term.word in CALENDAR or term.is_number for value in values for term in value):
            rest = [position for position in rest if not self._says_when(position)]
        if offered := [self.said[n] for n in rest if any(map(self.said[n].says, choices))]:
            return offered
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

    def _says_when(self, position: int) -> bool:
        """As in "closes latest on Saturday". A "May" that stands alone could be a name."""
        before = "".join(term.word for term in self.said[position - 1 : position])
        return self.said[position].word in CALENDAR and before in ("on", "in", "since", "until")

    def _is_choice(self, value: list[Term]) -> bool:
        return bool(places(self.goal, value)) and any(term.word in ("or", "which") for term in self.goal)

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
        if term.word in _EVERYDAY or term.word in _NEGATIONS:
            return True
        return any(
            term.says(each) or (not term.is_number and _stem(term) == _stem(each)) for each in self.goal
        )

    def _is_inside_phrase(self, position: int, unfamiliar: set[int]) -> bool:
        """As "opened" is in "was opened by". A word that stands elsewhere could be a second answer."""
        term, following = self.said[position], self.said[position + 1 : position + 2]
        if term.opens or not term.text.islower():
            return False
        if self.said[position - 1].is_number:
            return True
        ends = not following or following[0].opens or following[0].word == "and"
        return not ends and unfamiliar.isdisjoint((position - 1, position + 1))


def _stem(term: Term) -> str:
    return re.sub(r"(?<=\w{3})(?:ing|e[dsr]|est|[es])$", "", term.word)
