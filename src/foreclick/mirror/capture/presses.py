"""What came of pressing a control: a refusal, another control to press, or the end of the action."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from foreclick.core.refusals import refusals_between
from foreclick.core.tree import Tree
from foreclick.mirror.capture.filling import key_of, kind_of
from foreclick.mirror.capture.live_page import PageCopy
from foreclick.mirror.capture.offers import Offer, editors_in
from foreclick.mirror.capture.ownership import as_address, names_in_address
from foreclick.mirror.capture.relay import RelayedRequest
from foreclick.mirror.markers import markers_in
from foreclick.safety.addresses import Address
from foreclick.safety.words import is_adding, is_altering, sense_of
from foreclick.sites.mirror.addresses import path_of
from foreclick.sites.mirror.documents import Element, select, text_of, texts_of, tree_of

_ERRORS = (
    "//*[contains(@class, 'error') or contains(@class, 'invalid') or contains(@class, 'danger')]"
    "[not(self::a or self::button or self::form)]"
)
_LONGEST_ERROR, _TEXTS_OF_A_REFUSAL = 300, 5

Refusals = list[tuple[str, str]]  # The key of a field, or nothing, and what was said.


@dataclass(frozen=True)
class Press:
    """`told` is the tree just afterwards, which still has any passing message. `writes` are those it sent."""

    offer: Offer
    entered: Mapping[Element, str]
    before: PageCopy
    told: Tree
    after: PageCopy
    writes: Sequence[RelayedRequest]

    @cached_property
    def _typed(self) -> set[str]:
        return markers_in(" ".join(self.entered.values()))

    def refusals(self) -> Refusals | None:
        """Return what the page objects to, as far as that shows. None if nothing was refused."""
        root, reply = self.after.root, self.writes[0].reply if self.writes else None
        if reply and reply.status >= 400:
            said = self._errors() or texts_of(tree_of(reply))[:_TEXTS_OF_A_REFUSAL]
            return self._messages() or [("", each) for each in said]
        if not self.entered:
            return None
        found = self._messages()
        if not reply:
            return found or None
        asked, errors = set(map(key_of, self.entered)), self._errors()
        again = [e for e in root.iter("input", "textarea") if key_of(e) in asked and self.after.shows(e)]
        is_kept = any(self._typed & markers_in(each.get("value") or each.text or "") for each in again)
        complaints = " ".join((*errors, *(text for _, text in found)))
        is_shown = any(self._typed & markers_in(each) and each not in complaints for each in texts_of(root))
        if any(text for _, text in found) and (not is_shown or (is_kept and not reply.location)):
            return found
        if errors and again and not is_shown:
            return found or [("", each) for each in errors]
        return found if self.offer.adds and is_kept and reply.is_page and not is_shown else None

    def following(self, offers_of: Callable[[PageCopy], Sequence[Offer]]) -> Offer | None:
        """Return the control that has come up, and that has to be pressed for the action to be done."""
        offer, before, after = self.offer, self.before, self.after
        offers, twin = offers_of(after), after.twin_of(offer.control)
        shown = [each for each in offers if after.shows(each.control) and _goes_on(each, offer)]
        if twin is not None or (after.address == before.address and not self.writes):
            fresh = [each for each in shown if not before.showed(each.control)]
        else:
            old = {each.signature for each in offers_of(before) if before.shows(each.control)}
            fresh = [e for e in shown if e.signature not in old and e.form and e.form.method == "POST"]
        if self.writes:
            fresh = [each for each in fresh if self._asks_first(each) or self._asks_for_more(each)]

        if offer.deletes and not (fresh or self.writes):  # The button itself may now ask "Sure?".
            return next((e for e in offers if e.control is twin and e.name != offer.name), None)

        def fitness(later: Offer) -> tuple[int, ...]:
            return later.deletes == offer.deletes, bool(later.form), later.is_usual, len(later.fields)

        return max(fresh, key=fitness, default=None)

    def _messages(self) -> Refusals:
        controls = self.after.root.iter("input", "select", "textarea")
        keys = {id: key_of(each) for each in controls if (id := self.after.id_of(each))}
        return [(keys.get(e.field, ""), e.text) for e in refusals_between(self.before.tree, self.told)]

    def _errors(self) -> list[str]:
        """The new texts that the page's styles mark as errors, in whichever language."""
        old, shown = text_of(self.before.root), filter(self.after.shows, select(self.after.root, _ERRORS))
        return [each for each in map(text_of, shown) if each not in old and len(each) < _LONGEST_ERROR]

    def _asks_first(self, later: Offer) -> bool:
        """A page that has deleted at once may show the other records' forms, but only in their rows."""
        last = self.writes[-1]
        if not (later.form and last.reply.is_page) or select(later.control, "ancestor::tr | ancestor::li"):
            return False
        is_same_path = path_of(later.address) == path_of(last.request.address)
        if self.offer.link:
            return is_same_path or later.deletes
        is_about_it = self.offer.deletes or bool(self._typed & _carried_by(later))
        confirms = later.deletes or (sense_of(later.name) in ("agrees", "saves") and not later.fields)
        return confirms and is_about_it and is_same_path

    def _asks_for_more(self, later: Offer) -> bool:
        """A name was given, and the next page is for the text of the record with that name."""
        first = set(map(key_of, self.offer.fields))
        if _has_text(self.offer) or first & {key_of(e) for e in later.fields if self.after.shows(e)}:
            return False
        address = Address.of(self.after.address)
        said = (*address.steps[-1:], *address.orders)
        is_for_writing = any(is_altering(each) or is_adding(each, is_verb=False) for each in said)
        is_named = is_for_writing and self._typed & markers_in(" ".join(names_in_address(self.after.address)))
        is_next = self.writes[-1].reply.is_page and self._typed & _carried_by(later)
        return bool((is_named or is_next) and (_has_text(later) or editors_in(self.after.root)))


def _goes_on(later: Offer, offer: Offer) -> bool:
    """It agrees or saves. It deletes only if the first control said so."""
    if later.reason_to_skip or later.deletes:
        return offer.deletes and not later.reason_to_skip
    sense = sense_of(later.name)
    saves = sense == "saves" or is_adding(later.name) or is_altering(later.name)
    if later.form:
        return saves or sense == "agrees" or (later.is_usual and sense not in ("reads", "moves on"))
    return sense == "agrees" or (saves and bool(later.fields))


def _carried_by(offer: Offer) -> set[str]:
    return markers_in(as_address(offer.form)) if offer.form else set()


def _has_text(offer: Offer) -> bool:
    return any(kind_of(each) == "textarea" for each in offer.fields)
