"""Using one control in a browser until the source accepts it: open it, fill it in, press, and confirm."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.capture.deadline import Deadline
from foreclick.mirror.capture.filling import ValueChooser, key_of, kind_of
from foreclick.mirror.capture.live_page import FormPage, PageCopy
from foreclick.mirror.capture.offers import Offer, editors_in, offers_in
from foreclick.mirror.capture.presses import Press, Refusals
from foreclick.mirror.capture.relay import Relay, RelayedRequest
from foreclick.mirror.capture.sending import BrowserWrite, Permit, Sending
from foreclick.mirror.evidence import PageMove
from foreclick.mirror.markers import with_new_markers
from foreclick.mirror.source import Blocked
from foreclick.sites.mirror.addresses import path_of
from foreclick.sites.mirror.documents import Element

_ATTEMPTS, _PRESSES, _OPENERS, _DEPTH_OF_MENUS = 6, 4, 3, 2
NO_TIME = "not tried, as there was no time left. The same command goes on from here"

Choose = Callable[[Iterable[Offer]], Offer | None]


class ValuesRefused(Blocked):
    """The source accepted none of the values that were tried."""


@dataclass(frozen=True)
class Accepted:
    """An action that the source accepted. `writes` are in order, and `main` is the one that did the work."""

    start: str
    moves: tuple[PageMove, ...]
    writes: Sequence[tuple[BrowserWrite, RelayedRequest]]
    main: int
    traffic: Sequence[RelayedRequest]
    last: PageCopy
    refusals: int
    pressed: Sequence[str]


class Submitter:
    def __init__(self, reader: SourceReader, relay: Relay, page: FormPage, deadline: Deadline) -> None:
        self._reader, self._relay, self._page, self._deadline = reader, relay, page, deadline

    def offers(self, view: PageCopy) -> list[Offer]:
        return list(offers_in(view.root, view.address, self._reader.source.links.effect))

    async def survey(self, address: str) -> list[Offer]:
        """Return what a page offers once its scripts have run."""
        return self.offers(await self._page.open(address))

    def check_time(self) -> None:
        if self._deadline.has_passed:
            raise Blocked(NO_TIME)

    async def submit(
        self, start: str, choose: Choose, filling: ValueChooser, permit: Permit, on_send: Callable[[], object]
    ) -> Accepted:
        """`choose` finds the control among a page's offers. Raise `Blocked` if nothing is accepted."""
        said = ""
        for attempt in range(_ATTEMPTS if filling.is_new else _ATTEMPTS // 2):
            self.check_time()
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
        raise ValuesRefused(
            f'{reason}. It said "{self._reader.source.scrubber.text(said)}"' if said else reason
        )

    async def _attempt(
        self, start: str, choose: Choose, filling: ValueChooser, sending: Sending, attempt: int
    ) -> Accepted | Refusals:
        relay, page = self._relay, self._page
        view, offer = await self._reach(start, choose, filling, sending)
        for _ in range(_PRESSES):
            view, control = await self._fill(view, offer, filling, sending)
            sent = len(sending.writes)
            await self._press(view, control, offer, sending)
            told, earlier, view = page.seen.parsed, view, await page.snapshot()
            new = [each for _, each in self._answered(sending.writes[sent:])]
            if failed := next((each.reply.status for each in new if each.reply.status >= 500), 0):
                raise Blocked(f"it answered {failed}", is_passing=True)  # It may have failed after it wrote.
            press = Press(offer, sending.entered, earlier, told, view, new)
            following, refusals = press.following(self.offers), press.refusals()
            if refusals is not None and (refusals or not following):
                return refusals
            if not following:
                break
            offer = following
        writes = self._answered(sending.writes)
        if not writes or following:
            why = "it would change what is not ours" if sending.has_held else "it sent no write"
            raise Blocked(f"not tried to the end, as {why}")
        last = [at for at, (write, _) in enumerate(writes) if write.press == writes[-1][0].press]
        main = max(last, key=lambda at: (len(writes[at][0].typed), -at))
        moves = tuple(page.moves)
        pressed = [each.element.name for each in page.moves]
        return Accepted(start, moves, writes, main, list(relay.traffic), view, attempt, pressed)

    def _answered(self, writes: Iterable[BrowserWrite]) -> list[tuple[BrowserWrite, RelayedRequest]]:
        return [(own, each) for own in writes for each in self._relay.traffic if each.request is own.request]

    async def _reach(
        self, start: str, choose: Choose, filling: ValueChooser, sending: Sending
    ) -> tuple[PageCopy, Offer]:
        """Open the page, and whatever hides the control. An editor outside its form is filled in first."""
        for turn in range(_OPENERS + 1):
            self._relay.traffic, sending.entered = [], {}
            view = await self._page.open(start)
            if not (offer := choose(self.offers(view))):
                raise Blocked("not tried, as the browser does not show it")
            has_text = any(view.shows(each) for each in offer.fields if kind_of(each) == "textarea")
            if offer.form and offer.fields and offer.is_usual and not (has_text or offer.deletes):
                await self._enter(view, editors_in(view.root), filling, sending)
            if view.shows(offer.control):
                return view, offer
            openers = list(islice(view.openers_of(offer.control), _OPENERS))
            if turn >= len(openers):
                await self._page.unhide(offer.control)
                view = await self._page.snapshot()
                return view, choose(self.offers(view)) or offer
            view = await self._open_with(view, openers[turn], _DEPTH_OF_MENUS)
            if (offer := choose(each for each in self.offers(view) if view.shows(each.control))) is not None:
                return view, offer
        raise Blocked("not tried, as the browser does not show it")

    async def _open_with(self, view: PageCopy, opener: Element, depth: int) -> PageCopy:
        if depth and not view.shows(opener) and (outer := next(view.openers_of(opener), None)) is not None:
            view = await self._open_with(view, outer, depth - 1)
        await self._page.press(view, opener)
        return await self._page.snapshot()

    async def _fill(
        self, view: PageCopy, offer: Offer, filling: ValueChooser, sending: Sending
    ) -> tuple[PageCopy, Element]:
        """Return the page afterwards, and the control to press. A choice may have had the form drawn anew."""
        fields = offer.fields
        if offer.deletes or not offer.is_usual:
            fields = [each for each in fields if each.get("required") is not None]
        if not (values := await self._enter(view, fields, filling, sending)):
            return view, offer.control
        view = await self._page.snapshot()
        if (control := view.twin_of(offer.control)) is not None:
            return view, control
        again = next(
            (e for e in self.offers(view) if (e.name, e.address) == (offer.name, offer.address)), offer
        )
        texts = {key_of(control): value for control, value in values.items() if kind_of(control) != "select"}
        for field in (each for each in again.fields if key_of(each) in texts):
            await self._page.enter(view, field, texts[key_of(field)])
        return view, again.control

    async def _enter(
        self, view: PageCopy, fields: Sequence[Element], filling: ValueChooser, sending: Sending
    ) -> dict[Element, str]:
        labels = {each: label for each in fields if (label := view.label_of(each)) is not None}
        values = filling.values(fields, labels)
        for control in sorted(values, key=lambda each: kind_of(each) != "select"):
            await self._page.enter(view, control, values[control])
        sending.entered |= values
        return values

    async def _press(self, view: PageCopy, control: Element, offer: Offer, sending: Sending) -> None:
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
