"""Find the claims in a prediction, and check each against the page that followed.

A claim is a quotation, an address, an element's value or state, or a statement that a page opens, changes
or stays. Only plain English statements are decided. What is hedged, or worded in another way, is unknown.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from foreclick.core.actions import Action
from foreclick.core.changes import effect_of, visible_part
from foreclick.core.elements import ElementKey
from foreclick.core.page_facts import STATES, PageFacts
from foreclick.core.types import Observation


def _words(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{alternatives})\b", re.IGNORECASE)


# A page's text may have quotation marks of its own, and may have been cut short between them.
_QUOTED = (
    r'(?<!\w)"(?:[^"\n]|(?<=[ (])"\w[^"\n]{0,200}+(?:(?<=…)|(?<!…)")){0,400}?"(?!\w)'
    r"|“(?:[^“”\n]|“[^“”\n]{0,200}+”){0,400}+”"
    r"|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w)){1,400}+'(?!\w)"
)
_STATE = rf"(?:{'|'.join(STATES)})\b"
_NOUN = r"(?: (?:check ?box|radio(?: button)?|button|box|field|input|option|menu|tab|dropdown|switch))?"
_IS = r"(?: (?:is|are|will be|becomes?|gets?|stays?|remains?))?(?: (?:now|still))?"
_HOLDS = r"(?:will )?(?:shows?|reads?|contains?|holds?|ha(?:s|ve)(?: the value)?|changes? to|is|becomes?|=)"
_ITEM = re.compile(
    rf"(?:(?P<quoted>{_QUOTED})|\ba (?P<role>\w+)(?= set to [\"“]| {_STATE}(?:[,.]|$| {_STATE})))"
    rf"(?:{_NOUN}(?:{_IS} (?P<set>set to)|(?: now| still)? {_HOLDS}(?: now)?) (?P<value>{_QUOTED})"
    rf"|{_NOUN}{_IS}(?P<states>(?: {_STATE})++))?"
    r"|(?<![^\s(])(?P<address>(?:https?://|/(?=\S)|(?<=at )/)(?:\S*(?:\.\.\.|[^\s.,;)]))?)"
)

# These read a sentence in which each item has become one mark.
_MARK = "\0"
_SENTENCE = re.compile(r"(?:e\.g\.|\.(?=\d)|[^.!?;\n])+")
_LIST = re.compile(r"\0(?:(?:,? and |, ?| )\0)*+")
_CLAUSE_END = re.compile(r",|\b(?:and|but|while|so|then)\b")
_HEDGED = _words(r"if|unless|whether|either|or|may|might|could|perhaps|possibly|such as|like|e\.g|example")
_NEGATED = _words(
    r"no|not|never|nothing|none|neither|nor|without|cannot|\w+n['\u2019]t|fails?|stops?|ceases?"
)
_DOUBTFUL = _words(
    r"(?:disappear|vanish|remov|delet|hid|clos|dismiss|clear|replac|drop(?!-?down)|fad|los|leav|miss)\w*"
    r"|gone|away|absent|empty|instead|rather|except|from|was|were|had|before|previous\w*|former\w*|old"
    rf"|(?:click|press|typ|hover|choos)\w*|enabled|(?:un|de)selected|focused|active|highlighted|{_STATE}"
)
_SHOWS = _words(
    r"(?<!that )(?<!which )(?:shows?|displays?|lists?|contains?|includes?|reads?|says?|has|have|opens?|loads?"
    r"|reveals?|sees?|appears?|(?:go|goes|leads?|navigates?|redirects?|changes?|updates?|taken) to)"
    r"|there (?:is|are|will be)|(?:is|are|be|becomes?)(?: now| still| at)?(?= \0)|(?:stays|remains) on"
)
_IS_SHOWN = re.compile(
    r"(?: \w+){0,2}? (?:(?P<new>appears?|(?:is|are|be) added)|opens?|loads?|remains|stays"
    r"|(?:is|are|be|becomes?)(?: now| still)? (?:shown|displayed|visible|listed))\b"
)
_LACKS = re.compile(
    r"(?:no longer|not|n['\u2019]t) (?:shows?|displays?|lists?|contains?|has|have|says?)(?: the)?(?: \w+)? $"
)
_IS_GONE = re.compile(
    r"(?: (?!not|never|no|cannot)\w+){0,2}? "
    r"(?:disappears?|vanish(?:es)?|go(?:es)? away|(?:is|are|be) (?:removed|gone|hidden)"
    r"|(?:is|are) (?:no longer|not) (?:shown|displayed|visible|there))(?: from the page)?\s*$"
)
_FIELD = _words("field|input|textbox|searchbox")
_PLACE = r"(?:\0(?: at \0)?|(?:this|another|the) page)"
_EFFECT = re.compile(
    rf"\s*(?:(?P<opens>Opens)|(?P<stays>Stays) on|(?P<same>Nothing (?:changes|happens))(?: on)?)"
    rf"(?: {_PLACE})?(?:, (?P<changes>which changes))?\s*"
)


@dataclass(frozen=True)
class CheckedClaim:
    """`text` stands at `start` in the prediction. `is_true` is None where the pages cannot decide it."""

    text: str
    start: int
    is_true: bool | None

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def check_claims(
    prediction: str, before: Observation, after: Observation, action: Action | None = None
) -> list[CheckedClaim]:
    """Return the prediction's claims in the order of its text.

    `action` tells which element is meant, where several have one name.
    """
    return sorted(_Checker(prediction, before, after, action).claims(), key=lambda claim: claim.start)


class _Checker:
    def __init__(self, text: str, before: Observation, after: Observation, action: Action | None) -> None:
        self._before, self._after, self._action = PageFacts(before), PageFacts(after), action
        self._effect = effect_of(before.parsed, after.parsed)
        self._items: dict[int, re.Match[str]] = {}  # By the place of their mark in the outline.
        self._places: list[int] = []  # Where each character of the outline is in the text.
        outline, end = [], 0
        for item in _ITEM.finditer(text):
            self._places += range(end, item.start() + 1)
            self._items[len(self._places) - 1] = item
            outline.append(text[end : item.start()])
            end = item.end()
        self._places += range(end, len(text))
        self._outline = _MARK.join(each.replace(_MARK, " ") for each in (*outline, text[end:]))

    def claims(self) -> Iterator[CheckedClaim]:
        for sentence in _SENTENCE.finditer(self._outline):
            if effect := _EFFECT.fullmatch(self._outline, *sentence.span()):
                yield from self._check_effect(effect)
            else:
                yield from self._check_sentence(sentence)

    def _items_in(self, part: re.Match[str]) -> list[re.Match[str]]:
        return [self._items[at] for at in range(*part.span()) if at in self._items]

    def _check_effect(self, sentence: re.Match[str]) -> Iterator[CheckedClaim]:
        """Check a sentence such as `Opens "Cart" at /cart`."""
        place = [_claim(item, self._is_place(item)) for item in self._items_in(sentence)]
        opened, same = self._effect == "opens", self._effect == "stays"
        trees = self._before.tree, self._after.tree
        is_unseen = not same and len({tuple(map(visible_part, tree.nodes)) for tree in trees}) == 1
        # A link to the page itself does open it, and "Opens" may also be said of a menu or a dialog.
        is_named_here = bool(place) and all(each.is_true for each in place)
        may_be_dialog = self._effect == "changes" and len(place) == 1 and self._is_new(place[0].text[1:-1])
        if sentence["opens"] and may_be_dialog:
            place = [CheckedClaim(place[0].text, place[0].start, None)]
        truths = {
            "opens": opened or (None if is_named_here or may_be_dialog else False),
            "stays": not opened,
            "same": None if is_unseen and not opened else same,
            "changes": None if is_unseen or opened else not same,
        }
        for name, truth in truths.items():
            if sentence[name]:
                yield CheckedClaim(sentence[name], self._places[sentence.start(name)], truth)
        yield from place

    def _check_sentence(self, sentence: re.Match[str]) -> Iterator[CheckedClaim]:
        outline, (start, end) = self._outline, sentence.span()
        is_hedged = bool(_HEDGED.search(sentence[0]))
        shows, negation = (each.search(outline, start, end) for each in (_SHOWS, _NEGATED))
        is_bare = not any(map(str.isalpha, _LIST.sub("", sentence[0])))
        lists = list(_LIST.finditer(outline, start, end))
        for at, items in enumerate(lists):
            lead = outline[lists[at - 1].end() if at else start : items.start()]
            lead = _CLAUSE_END.split(lead.rstrip(", "))[-1] + " "
            following = lists[at + 1].start() if at + 1 < len(lists) else end
            tail = _CLAUSE_END.split(outline[items.end() : following])[0]
            is_negated = bool(negation and negation.start() < items.start())
            is_shown = bool(shows and shows.start() < items.start())
            lacks, appears = _LACKS.search(lead), _IS_SHOWN.match(tail)
            is_plain = not (is_negated or _NEGATED.search(tail) or _DOUBTFUL.search(f"{lead} {tail}"))
            is_gone = not (is_negated or is_shown) and _IS_GONE.match(tail)
            for item in self._items_in(items):
                truth = None
                if is_hedged:
                    pass
                elif (lacks and not tail.strip()) or is_gone:
                    truth = self._is_gone(item)
                elif is_plain and (is_shown or is_bare or appears or item["value"] or item["states"]):
                    truth = self._is_shown(item, lead, is_new=bool(appears and appears["new"]))
                yield _claim(item, truth)

    def _is_place(self, item: re.Match[str]) -> bool | None:
        address = _address(item)
        return self._after.is_at(address) if address else self._after.is_titled(_quoted(item))

    def _is_new(self, quotation: str) -> bool:
        return self._after.count(quotation) > self._before.count(quotation)

    def _is_gone(self, item: re.Match[str]) -> bool | None:
        """Of a text that was on the page several times, one may have gone."""
        if item["value"] or item["states"] or _address(item):
            return None
        was, now = self._before.count(_quoted(item)), self._after.count(_quoted(item))
        if now:
            return False if now >= was else None
        return True if was and self._after.shows(_quoted(item)) is False else None

    def _is_shown(self, item: re.Match[str], lead: str, is_new: bool) -> bool | None:
        if item["value"] or item["states"]:
            return self._check_element(item, is_about_target="still" not in lead)
        if address := _address(item):
            if self._after.is_at(address) is False and ("link" in lead or self._after.shows(address)):
                return None  # It may be a link's address, or a text on the page.
            return self._after.is_at(address)
        text, target = _quoted(item), self._target
        shown = self._after.shows(text)
        was_typed = self._action is not None and self._action.text == text
        if shown and was_typed and target is not None and _FIELD.search(lead):
            return self._after.has_value(target, text)
        return None if shown and is_new and self._effect != "opens" and not self._is_new(text) else shown

    def _check_element(self, item: re.Match[str], is_about_target: bool) -> bool | None:
        now = self._judge_elements(item, self._after)
        if is_about_target and self._target in now and not now[self._target]:
            # Its namesake makes the claim true only by having changed, and then either may be meant.
            earlier = self._judge_elements(item, self._before)
            has_risen = sum(map(bool, now.values())) > sum(map(bool, earlier.values()))
            return None if has_risen else now[self._target]
        if decided := [truth for truth in now.values() if truth is not None]:
            return any(decided)
        if not now and self._judge_elements(item, self._before):  # The element has gone.
            return False
        named = (item[part][1:-1] for part in ("quoted", "value") if item[part])
        is_missing = any(self._after.shows(each) is False for each in named)
        return False if is_missing and not (now and item["set"]) else None

    def _judge_elements(self, item: re.Match[str], page: PageFacts) -> dict[int, bool | None]:
        """By line, whether each element that the item may mean is as it says."""
        if item["role"]:
            lines = [at for at, node in enumerate(page.tree.nodes) if node.role == item["role"]]
        else:
            lines = page.find_named(_quoted(item))
        if item["value"]:
            return {line: page.has_value(line, item["value"][1:-1]) for line in lines}
        return {line: _all(page.has_state(line, each) for each in item["states"].split()) for line in lines}

    @cached_property
    def _target(self) -> int | None:
        """The line that the action's element has afterwards, if the page stayed."""
        element = self._action.target if self._action and self._effect != "opens" else None
        if not (key := ElementKey.of(self._before.tree, element)):
            return None
        tree = self._after.tree  # An id lasts, unless the page was loaded again.
        lines = (line for line in map(tree.find, (element, key.find(tree))) if line is not None)
        return next((line for line in lines if tree.nodes[line][:2] == (key.role, key.name)), None)


def _claim(item: re.Match[str], truth: bool | None) -> CheckedClaim:
    return CheckedClaim(item[0], item.start(), truth)


def _quoted(item: re.Match[str]) -> str:
    return (item["quoted"] or "")[1:-1]


def _address(item: re.Match[str]) -> str:
    quoted = _quoted(item)
    return item["address"] or (quoted if re.fullmatch(r"(?:/|https?://)\S*", quoted) else "")


def _all(truths: Iterable[bool | None]) -> bool | None:
    found = set(truths)
    return False if False in found else None if None in found else True
