"""Using one control in a browser until the source accepts it: open it, fill it in, press, and confirm."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from foreclick.core.tree import Tree
from foreclick.exploration.refusals import refusals_between
from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.capture.filling import Filling, key_of, kind_of
from foreclick.mirror.capture.live_page import LivePage, Snapshot
from foreclick.mirror.capture.offers import Offer, editors_in, offers_in
from foreclick.mirror.capture.ownership import names_in_address
from foreclick.mirror.capture.relay import Relay, Traffic
from foreclick.mirror.capture.sending import Permit, Sending, Write
from foreclick.mirror.evidence import PageMove
from foreclick.mirror.markers import markers_in, with_new_markers
from foreclick.mirror.source import Blocked
from foreclick.safety.addresses import Address
from foreclick.safety.words import is_adding, is_altering, sense_of
from foreclick.sites.mirror.addresses import path_of
from foreclick.sites.mirror.documents import Element, select, text_of, texts_of, tree_of

_ATTEMPTS, _PRESSES, _OPENERS, _DEPTH_OF_MENUS = 6, 4, 3, 2
_ERRORS = "//*[contains(@class, 'error') or contains(@class, 'invalid') or contains(@class, 'danger')]"

Choose = Callable[[Iterable[Offer]], Offer | None]
Refusals = list[tuple[str, str]]  # The key of a field, or nothing, and what was said.


class Refused(Blocked):
    """The source accepted none of the values that were tried."""


@dataclass(frozen=True)
class Accepted:
    """An action that the source accepted. `writes` are in order, and `main` is the one that did the work."""

    start: str
    moves: tuple[PageMove, ...]
    writes: Sequence[tuple[Write, Traffic]]
    main: int
    traffic: Sequence[Traffic]
    last: Snapshot
    refusals: int
    pressed: Sequence[str]


class Submitter:
    def __init__(self, reader: SourceReader, relay: Relay, page: LivePage) -> None:
        self._reader, self._relay, self._page = reader, relay, page

    def offers(self, view: Snapshot) -> list[Offer]:
        return list(offers_in(view.root, view.address, self._reader.source.links.effect))

    async def survey(self, address: str) -> list[Offer]:
        """Return what a page offers once its scripts have run."""
        return self.offers(await self._page.open(address))

    async def submit(
        self, start: str, choose: Choose, filling: Filling, permit: Permit, on_send: Callable[[], object]
    ) -> Accepted:
        """`choose` finds the control among a page's offers. Raise `Blocked` if nothing is accepted."""
        said = ""
        for attempt in range(_ATTEMPTS):
            sending = Sending(self._reader, permit, on_send)
            if filling.is_new and not filling.markers:  # It may be the page for a name that is not taken.
                start = with_new_markers(start)
            outcome = await self._attempt(start, choose, filling, sending, attempt)
            if isinstance(outcome, Accepted):
                return outcome
            said = next((text for _, text in outcome if text), said)
            if not (sending.entered and filling.give_way(outcome)):
                break
        reason = "the source accepted none of the values that could be tried"
        raise Refused(f'{reason}. It said "{self._reader.source.scrubber.text(said)}"' if said else reason)

    async def _attempt(
        self, start: str, choose: Choose, filling: Filling, sending: Sending, attempt: int
    ) -> Accepted | Refusals:
        relay, page = self._relay, self._page
        view, offer = await self._reach(start, choose, filling, sending)
        for _ in range(_PRESSES):
            view, control = await self._fill(view, offer, filling, sending)
            before, sent = page.seen.parsed, len(sending.writes)
            await self._press(view, control, offer, sending)
            told, earlier, view = page.seen.parsed, view, await page.snapshot()
            new = [
                each
                for each in relay.traffic
                if any(each.request is w.request for w in sending.writes[sent:])
            ]
            if failed := next((each.reply.status for each in new if each.reply.status >= 500), 0):
                raise Blocked(f"it answered {failed}", is_passing=True)  # It may have failed after it wrote.
            following = self._following(earlier, view, offer, sending, new)
            refusals = _refusals(before, told, earlier, view, offer, sending, new)
            if refusals is not None and (refusals or not following):
                return refusals
            if not following:
                break
            offer = following
        writes = [(w, each) for w in sending.writes for each in relay.traffic if each.request is w.request]
        if not writes or following:
            why = "it would change what is not ours" if sending.has_held else "it sent no write"
            raise Blocked(f"not tried to the end, as {why}")
        last = [at for at, (write, _) in enumerate(writes) if write.press == writes[-1][0].press]
        main = max(last, key=lambda at: (len(writes[at][0].typed), -at))
        moves = tuple(page.moves)
        pressed = [each.element.name for each in page.moves]
        return Accepted(start, moves, writes, main, list(relay.traffic), view, attempt, pressed)

    async def _reach(
        self, start: str, choose: Choose, filling: Filling, sending: Sending
    ) -> tuple[Snapshot, Offer]:
        """Open the page, and whatever hides the control. An editor outside its form is filled in first."""
        for turn in range(_OPENERS + 1):
            self._relay.traffic, sending.entered = [], {}
            view = await self._page.open(start)
            if not (offer := choose(self.offers(view))):
                raise Blocked("not tried, as the browser does not show it")
            if offer.form and offer.form.method == "POST" and not any(map(view.shows, _texts(offer.fields))):
                await self._enter(view, editors_in(view.root) if offer.fields else [], filling, sending)
            if _is_usable(view, offer):
                return view, offer
            openers = list(islice(view.openers_of(_hidden_part(view, offer)), _OPENERS))
            if turn >= len(openers):
                await self._page.unhide(_hidden_part(view, offer))
                view = await self._page.snapshot()
                return view, choose(self.offers(view)) or offer
            view = await self._open_with(view, openers[turn], _DEPTH_OF_MENUS)
            if (offer := choose(each for each in self.offers(view) if _is_usable(view, each))) is not None:
                return view, offer
        raise Blocked("not tried, as the browser does not show it")

    async def _open_with(self, view: Snapshot, opener: Element, depth: int) -> Snapshot:
        if depth and not view.shows(opener) and (outer := next(view.openers_of(opener), None)) is not None:
            view = await self._open_with(view, outer, depth - 1)
        await self._page.press(view, opener)
        return await self._page.snapshot()

    async def _fill(
        self, view: Snapshot, offer: Offer, filling: Filling, sending: Sending
    ) -> tuple[Snapshot, Element]:
        """Return the page afterwards, and the control to press. A choice may have had the form drawn anew."""
        fields = [] if offer.deletes and not offer.form else offer.fields
        if offer.deletes or not offer.is_usual:
            fields = [each for each in fields if each.get("required") is not None]
        if not (values := await self._enter(view, fields, filling, sending)):
            return view, offer.control
        view = await self._page.snapshot()
        if (control := view.twin_of(offer.control)) is not None:
            return view, control
        again = next(
            (each for each in self.offers(view) if each.signature.startswith(offer.signature[:20])), offer
        )
        texts = {key_of(control): value for control, value in values.items() if kind_of(control) != "select"}
        for field in (each for each in again.fields if key_of(each) in texts):
            await self._page.enter(view, field, texts[key_of(field)])
        return view, again.control

    async def _enter(
        self, view: Snapshot, fields: Sequence[Element], filling: Filling, sending: Sending
    ) -> dict[Element, str]:
        labels = {each: label for each in fields if (label := view.label_of(each)) is not None}
        values = filling.values(fields, labels)
        for control in sorted(values, key=lambda each: kind_of(each) != "select"):
            await self._page.enter(view, control, values[control])
        sending.entered |= values
        return values

    async def _press(self, view: Snapshot, control: Element, offer: Offer, sending: Sending) -> None:
        relay, form = self._relay, offer.form
        sending.begin(offer)
        is_by_get = form and form.method == "GET" and offer.has_action
        relay.lets, relay.failure = sending.lets, None
        relay.form_by_get = path_of(form.action) if form and is_by_get else ""
        try:
            await self._page.press(view, control)
        finally:
            relay.lets, relay.form_by_get = None, ""
        if relay.failure:
            raise relay.failure

    def _following(
        self, earlier: Snapshot, view: Snapshot, offer: Offer, sending: Sending, new: Sequence[Traffic]
    ) -> Offer | None:
        """The control that has come up, and that has to be pressed for the action to be done."""
        old = {each.signature for each in self.offers(earlier) if _is_usable(earlier, each)}
        is_same_page = view.twin_of(offer.control) is not None or (
            view.address == earlier.address and not new
        )
        shown = (each for each in self.offers(view) if _is_usable(view, each) and _goes_on(each, offer))
        fresh = [
            e for e in shown if (not earlier.showed(e.control) if is_same_page else e.signature not in old)
        ]
        if new and not (offer.link and _is_page(new[-1])):
            fresh = [each for each in fresh if each.form and _continues(each, offer, sending, new[-1], view)]
        elif not is_same_page:
            fresh = [each for each in fresh if each.form and each.form.method == "POST"]
            fresh = [
                each for each in fresh if not new or (path_of(each.address) != "" and _is_about(each, offer))
            ]
        return max(
            fresh,
            key=lambda e: (e.deletes == offer.deletes, bool(e.form), e.is_usual, len(e.fields)),
            default=None,
        )


def _texts(fields: Iterable[Element]) -> list[Element]:
    return [each for each in fields if kind_of(each) == "textarea"]


def _hidden_part(view: Snapshot, offer: Offer) -> Element:
    return offer.control if not view.shows(offer.control) else offer.fields[0]


def _is_usable(view: Snapshot, offer: Offer) -> bool:
    return view.shows(offer.control)


def _is_page(traffic: Traffic) -> bool:
    return traffic.reply.is_page


def _goes_on(later: Offer, offer: Offer) -> bool:
    """It agrees or saves. It deletes only if the first control said so."""
    if later.reason_to_skip or (later.deletes and not offer.deletes):
        return False
    sense = sense_of(later.name)
    is_said = (
        sense in ("agrees", "saves") or later.deletes or is_adding(later.name) or is_altering(later.name)
    )
    return (is_said and (bool(later.fields) or sense == "agrees" or later.deletes or bool(later.form))) or (
        bool(later.form) and later.is_usual and sense not in ("reads", "moves on")
    )


def _is_about(later: Offer, offer: Offer) -> bool:
    """A page that has deleted at once may show the other records' forms, but none for this one."""
    return path_of(later.address) == path_of(offer.link) or (
        later.deletes and later.page == offer.link and len(later.fields) < 9 and _is_alone(later)
    )


def _is_alone(offer: Offer) -> bool:
    return not select(offer.control, "ancestor::*[self::tr or self::li]")


def _continues(later: Offer, offer: Offer, sending: Sending, last: Traffic, view: Snapshot) -> bool:
    """A write led to a page that asks to confirm it, or to write what has just been named."""
    typed, form = markers_in(" ".join(sending.entered.values())), later.form
    if not form or form.method != "POST":
        return False
    carried = markers_in(" ".join((*map(str, form.sends.values()), *names_in_address(form.action))))
    if _is_page(last) and offer.deletes:
        return (
            _is_alone(later)
            and (later.deletes or sense_of(later.name) == "agrees")
            and path_of(form.action) == path_of(last.request.address)
        )
    asked = {key_of(each) for each in offer.fields}
    is_another_form = not asked & {key_of(each) for each in later.fields if view.shows(each)}
    address = Address.of(view.address)
    is_for_writing = any(
        is_altering(e) or is_adding(e, is_verb=False) for e in (*address.steps[-1:], *address.orders)
    )
    is_named = bool(typed & markers_in(" ".join(names_in_address(view.address)))) and is_for_writing
    has_text = bool(_texts(later.fields) or editors_in(view.root))
    confirms = not later.fields and sense_of(later.name) in ("agrees", "saves")
    is_direct = (_is_page(last) and path_of(form.action) == path_of(view.address)) or (
        _is_page(last) and confirms
    )
    return (
        is_another_form
        and bool(typed & carried)
        and ((is_named and has_text) or is_direct)
        and not _texts(offer.fields)
    ) or (confirms and is_direct and bool(typed & carried))


def _refusals(
    before: Tree,
    told: Tree,
    earlier: Snapshot,
    view: Snapshot,
    offer: Offer,
    sending: Sending,
    new: Sequence[Traffic],
) -> Refusals | None:
    """What the page objects to, as far as that shows. None if nothing was refused."""
    if not sending.entered and all(each.reply.status < 400 for each in new):
        return None
    keys = {view.id_of(each): key_of(each) for each in view.root.iter("input", "select", "textarea")}
    found = [(keys.get(e.field, "") if e.field else "", e.text) for e in refusals_between(before, told)]
    typed, old = markers_in(" ".join(sending.entered.values())), set(texts_of(earlier.root))
    errors = [
        text_of(e)
        for e in select(view.root, _ERRORS)
        if view.shows(e) and e.tag not in ("a", "button", "form")
    ]
    errors = [
        each
        for each in errors
        if each and each not in old and len(each) < 300 and each not in text_of(earlier.root)
    ]
    if any(each.reply.status >= 400 for each in new[:1]):
        return found or [("", each) for each in errors or texts_of(tree_of(new[0].reply))[:5]]
    if not new:
        return None if sending.has_held else found or None
    asked = {key_of(each) for each in sending.entered}
    again = [
        each for each in view.root.iter("input", "textarea") if key_of(each) in asked and view.shows(each)
    ]
    is_kept = any(typed & markers_in(each.get("value") or each.text or "") for each in again)
    complaints = " ".join((*errors, *(text for _, text in found)))
    is_shown = any(typed & markers_in(each) and each not in complaints for each in texts_of(view.root))
    if found and any(text for _, text in found) and (not is_shown or (is_kept and not new[0].reply.location)):
        return found
    if errors and not is_shown and (is_kept or again):
        return found or [("", each) for each in errors]
    is_blank_form = offer.adds and is_kept and not is_shown and _is_page(new[0])
    return found if is_blank_form else None
