"""Find the claims in a prediction, and check each against what followed.

A claim is a quotation, an address, an element's value or state, or a statement that a page opens, changes or
stays, that a dialog opens, that a form is refused or what happens to the data. Only English statements are
decided. A condition, an alternative and what is worded in another way are unknown.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from foreclick.core import claim_forms as forms
from foreclick.core.actions import Action
from foreclick.core.changes import describe_failure, effect_of, visible_part
from foreclick.core.data_claims import check_data_claims
from foreclick.core.elements import ElementKey
from foreclick.core.outcomes import is_refused, opens_dialog
from foreclick.core.page_facts import PageFacts, has_words, is_same_address
from foreclick.core.refusals import reports_success
from foreclick.core.tree import Node
from foreclick.core.types import Observation


@dataclass(frozen=True)
class CheckedClaim:
    """`text` stands at `start` in the prediction. `is_true` is None where what followed cannot decide it.

    It `is_hedged` if its sentence has a word such as "may", and plain if not. It `is_new`, true or not, if
    neither the page before nor the action gave it away.
    """

    text: str
    start: int
    is_true: bool | None
    is_hedged: bool = False
    is_new: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class ClaimSummary(NamedTuple):
    """What one prediction's claims come to. The first two are about its plain claims alone."""

    has_false: bool
    has_true_and_new: bool
    hedged_held: int
    hedged_decided: int
    is_decided: bool

    @property
    def came_true(self) -> bool:
        """Whether some claim was decided, and every such claim held."""
        return self.is_decided and not self.has_false and self.hedged_held == self.hedged_decided


def check_claims(
    prediction: str, before: Observation, after: Observation, action: Action | None = None
) -> list[CheckedClaim]:
    """Return the prediction's claims in the order of its text.

    `action` tells which element is meant, where several have one name, and what was typed.
    """
    if failure := describe_failure(after):  # The real error claims nothing, whatever it quotes.
        prediction = prediction.replace(failure, " " * len(failure))
    return sorted(_Checker(prediction, before, after, action).claims(), key=lambda claim: claim.start)


def summarise_claims(claims: Iterable[CheckedClaim]) -> ClaimSummary:
    decided = [claim for claim in claims if claim.is_true is not None]
    plain = [claim for claim in decided if not claim.is_hedged]
    return ClaimSummary(
        has_false=not all(claim.is_true for claim in plain),
        has_true_and_new=any(claim.is_true and claim.is_new for claim in plain),
        hedged_held=sum(claim.is_hedged for claim in decided if claim.is_true),
        hedged_decided=len(decided) - len(plain),
        is_decided=bool(decided),
    )


class _Checker:
    def __init__(self, text: str, before: Observation, after: Observation, action: Action | None) -> None:
        self._text, self._seen, self._action = text, (before, after), action
        self._before, self._after = PageFacts(before), PageFacts(after)
        self._effect, self._typed = effect_of(before.parsed, after.parsed), action.text if action else ""
        self._items: dict[int, re.Match[str]] = {}  # By the place of their mark in the outline.
        self._places: list[int] = []  # Where each character of the outline is in the text.
        outline, end = [], 0
        for item in forms.ITEM.finditer(text):
            self._places += range(end, item.start() + 1)
            self._items[len(self._places) - 1] = item
            outline.append(text[end : item.start()])
            end = item.end()
        self._places += range(end, len(text))
        self._outline = forms.MARK.join(each.replace(forms.MARK, " ") for each in (*outline, text[end:]))

    def claims(self) -> Iterator[CheckedClaim]:
        for sentence in forms.SENTENCE.finditer(self._outline):
            is_hedged = bool(forms.HEDGE.search(self._own_words(sentence)))
            for statement in forms.STATEMENT.finditer(self._outline, *sentence.span()):
                has_condition = forms.CONDITION.search(self._own_words(statement))
                for claim in self._check_statement(statement):
                    yield replace(
                        claim, is_true=None if has_condition else claim.is_true, is_hedged=is_hedged
                    )

    def _own_words(self, part: re.Match[str]) -> str:
        """Its words, without those that come from a page or from the data."""
        items = (item[0] for item in self._items_in(part) if not item["address"])
        return " ".join((part[0], *(forms.ANY_TEXT.sub(" ", each) for each in items)))

    def _items_in(self, part: re.Match[str]) -> list[re.Match[str]]:
        return [self._items[at] for at in range(*part.span()) if at in self._items]

    def _check_statement(self, statement: re.Match[str]) -> Iterator[CheckedClaim]:
        data = [item for item in self._items_in(statement) if item["data"]]
        if not data and (effect := forms.EFFECT.fullmatch(self._outline, *statement.span())):
            yield from self._check_effect(effect)
            return
        if event := forms.EVENT.match(self._outline, *statement.span()):
            yield self._check_event(event)
        for item in data:
            yield from self._check_data(item, is_denied=bool(forms.NEGATED.search(statement[0])))
        yield from self._check_items(statement)

    def _check_data(self, item: re.Match[str], is_denied: bool) -> Iterator[CheckedClaim]:
        changes = None if is_denied else self._seen[1].changes
        for start, end, truth, is_named in check_data_claims(item["data"], changes):
            yield CheckedClaim(item["data"][start:end], item.start("data") + start, truth, is_new=is_named)

    def _check_event(self, event: re.Match[str]) -> CheckedClaim:
        before, after = self._seen
        if event["dialog"]:
            return self._stated(event, "dialog", opens_dialog(before.parsed, after.parsed), is_new=True)
        if event["success"]:
            return self._stated(event, "success", reports_success(before.parsed, after.parsed), is_new=True)
        if event["refusal"]:
            return self._stated(event, "refusal", is_refused(before, after), is_new=True)
        return self._stated(event, "no_write", None if after.changes is None else not after.changes)

    def _check_effect(self, statement: re.Match[str]) -> Iterator[CheckedClaim]:
        """Check a statement such as `Opens "Cart" at /cart`."""
        items = self._items_in(statement)
        place = list(map(self._is_place, items))
        opened, same = self._effect == "opens", self._effect == "stays"
        trees = self._before.tree, self._after.tree
        is_unseen = not same and len({tuple(map(visible_part, tree.nodes)) for tree in trees}) == 1
        # A link to the page itself does open it, and "Opens" may also be said of a menu or a dialog.
        is_named_here = bool(place) and all(place)
        may_be_dialog = self._effect == "changes" and (
            not statement["place"] or (len(items) == 1 and self._has_come(_quoted(items[0])))
        )
        if statement["opens"] and may_be_dialog:
            place = [None] * len(items)
        truths = {
            "opens": opened or (None if is_named_here or may_be_dialog else False),
            "stays": not opened,
            **dict.fromkeys(("same", "it_is_same"), None if is_unseen and not opened else same),
            **dict.fromkeys(("changes", "it_changes"), None if is_unseen or opened else not same),
        }
        yield from (self._stated(statement, name, truth) for name, truth in truths.items() if statement[name])
        for item, truth in zip(items, place, strict=True):
            yield CheckedClaim(item[0], item.start(), truth, is_new=self._is_new(item))

    def _check_items(self, statement: re.Match[str]) -> Iterator[CheckedClaim]:
        outline, (start, end) = self._outline, statement.span()
        shows, negation = (each.search(outline, start, end) for each in (forms.SHOWS, forms.NEGATED))
        is_bare = not any(map(str.isalpha, forms.HEDGE.sub("", forms.LIST.sub("", statement[0]))))
        is_bare &= not any(item["data"] for item in self._items_in(statement))
        lists = list(forms.LIST.finditer(outline, start, end))
        for at, items in enumerate(lists):
            lead = outline[lists[at - 1].end() if at else start : items.start()]
            lead = forms.CLAUSE_END.split(lead.rstrip(", "))[-1] + " "
            following = lists[at + 1].start() if at + 1 < len(lists) else end
            tail = forms.CLAUSE_END.split(outline[items.end() : following])[0]
            is_negated = bool(negation and negation.start() < items.start())
            is_shown = bool(shows and shows.start() < items.start())
            lacks, shown = forms.LACKS.search(lead), forms.IS_SHOWN.match(tail)
            is_clear = not (
                is_negated or forms.NEGATED.search(tail) or forms.DOUBTFUL.search(f"{lead} {tail}")
            )
            is_gone = not (is_negated or is_shown) and forms.IS_GONE.match(tail)
            for item in (each for each in self._items_in(items) if not each["data"]):
                truth, is_new = None, False
                if (lacks and not tail.strip()) or is_gone:
                    truth = self._is_gone(item)
                elif is_clear and (is_shown or is_bare or shown or item["value"] or item["states"]):
                    truth = self._is_shown(item, lead, appears=bool(shown and shown["new"]))
                    is_new = self._is_new(item)
                yield CheckedClaim(item[0], item.start(), truth, is_new=is_new)

    def _stated(
        self, found: re.Match[str], name: str, truth: bool | None, is_new: bool = False
    ) -> CheckedClaim:
        """The claim that a group of words in the outline makes."""
        start = self._places[found.start(name)]
        return CheckedClaim(self._text[start : start + len(found[name])], start, truth, is_new=is_new)

    def _is_place(self, item: re.Match[str]) -> bool | None:
        """A page without a title may have its address for one."""
        is_titled = self._after.is_titled(_quoted(item))
        return self._after.is_at(address) if (address := _address(item)) and not is_titled else is_titled

    def _has_come(self, quotation: str) -> bool:
        return self._after.count(quotation) > self._before.count(quotation)

    def _is_gone(self, item: re.Match[str]) -> bool | None:
        """Of a text that was on the page several times, one may have gone."""
        if item["value"] or item["states"] or _address(item):
            return None
        was, now = self._before.count(_quoted(item)), self._after.count(_quoted(item))
        if now:
            return False if now >= was else None
        return True if was and self._after.shows(_quoted(item)) is False else None

    def _is_shown(self, item: re.Match[str], lead: str, appears: bool) -> bool | None:
        if item["value"] or item["states"]:
            return self._check_element(item, is_about_target="still" not in lead)
        if address := _address(item):
            if self._after.is_at(address) is False and ("link" in lead or self._after.shows(address)):
                return None  # It may be a link's address, or a text on the page.
            return self._after.is_at(address)
        text, target = _quoted(item), self._target
        shown = self._after.shows(text)
        was_typed = self._action is not None and self._action.text == text
        if shown and was_typed and target is not None and forms.FIELD.search(lead):
            return self._after.has_value(target, text)
        return None if shown and appears and self._effect != "opens" and not self._has_come(text) else shown

    def _check_element(self, item: re.Match[str], is_about_target: bool) -> bool | None:
        now = self._judge_elements(item, self._after)
        if is_about_target and self._target in now and not now[self._target]:
            # Its namesake makes the claim true only by having changed, and then either may be meant.
            earlier = self._judge_elements(item, self._before)
            has_changed = _fitting(now, self._after) - _fitting(earlier, self._before)
            return None if has_changed else now[self._target]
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

    def _is_new(self, item: re.Match[str]) -> bool:
        """Whether it quotes something that neither the page before nor the action had."""
        if address := _address(item):
            return not (self._before.has_address(address) or is_same_address(address, self._typed))
        value = (item["value"] or "")[1:-1]
        if value and has_words(self._typed, value):
            return False
        # A field may show what was typed in a form of its own, such as a date's.
        quotations = filter(None, (_quoted(item), "" if self._typed else value))
        return any(not (self._before.has_words(each) or has_words(self._typed, each)) for each in quotations)

    @cached_property
    def _target(self) -> int | None:
        """The line that the action's element has afterwards, if the page stayed."""
        element = self._action.target if self._action and self._effect != "opens" else None
        if not (key := ElementKey.of(self._before.tree, element)):
            return None
        tree = self._after.tree  # An id lasts, unless the page was loaded again.
        lines = (line for line in map(tree.find, (element, key.find(tree))) if line is not None)
        return next((line for line in lines if tree.nodes[line][:2] == (key.role, key.name)), None)


def _fitting(judged: Mapping[int, bool | None], page: PageFacts) -> Counter[Node]:
    return Counter(page.tree.nodes[line] for line, truth in judged.items() if truth is not False)


def _quoted(item: re.Match[str]) -> str:
    return (item["quoted"] or "")[1:-1]


def _address(item: re.Match[str]) -> str:
    quoted = _quoted(item)
    return item["address"] or (quoted if re.fullmatch(r"(?:/|https?://)\S*", quoted) else "")


def _all(truths: Iterable[bool | None]) -> bool | None:
    found = set(truths)
    return False if False in found else None if None in found else True
