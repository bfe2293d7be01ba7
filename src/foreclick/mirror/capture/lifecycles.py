"""What is done with one kind of record: it is made twice, the first is worked on, and the second deleted."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from foreclick.core.selection import in_turns
from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.capture.filling import ValueChooser, kind_of
from foreclick.mirror.capture.named_pages import note_blank_pages
from foreclick.mirror.capture.offers import Offer, Purpose, offers_in
from foreclick.mirror.capture.ownership import Ownership, ids_in, is_under, key_of_existing, target_of
from foreclick.mirror.capture.probes import Prober, ProbeResult, Use
from foreclick.mirror.capture.sending import BrowserWrite, only_creates
from foreclick.mirror.capture.submissions import Choose, Submitter
from foreclick.mirror.capture.watching import Pages, Watcher, is_for_editing, links_of
from foreclick.mirror.evidence import Made, Probe, SourceRecord
from foreclick.mirror.markers import MARKER, markers_in
from foreclick.mirror.source import Blocked
from foreclick.safety.words import is_altering
from foreclick.sites.mirror.addresses import path_of, route_of
from foreclick.sites.mirror.documents import tree_of

_OWN_PAGES, _FORM_PAGES, _LISTS, _CHANGED, _OTHER_RECORDS = 7, 4, 8, 14, 40


class Lifecycles:
    def __init__(self, reader: SourceReader, watcher: Watcher, prober: Prober, submitter: Submitter) -> None:
        self._reader, self._capture, self._watcher = reader, reader.capture, watcher
        self._prober, self._submitter = prober, submitter
        self._offers: dict[str, list[Offer]] = {}  # By the kind that made a record, those of that record.
        self._fillings: dict[str, ValueChooser] = {}
        self._pressed: Sequence[str] = ()
        self._completed: set[str] = set()

    async def create(
        self, kind: str, offers: Sequence[Offer], rank: float, parent: Made | None = None
    ) -> None:
        """Only a second record shows which of the first one's ids are its own."""
        offer, filling = offers[0], ValueChooser()
        first = await self._make(kind, offer, filling, self._watcher.far(offer.page), parent=parent)
        self._capture.note(first.job)
        self._fillings[kind], record = filling, first.probe.record
        if record and markers_in(record.key) and markers_in(first.accepted.start + first.probe.form.page):
            seen = (
                each.request.address
                for each in first.accepted.traffic
                if each.is_navigation and not each.acts
            )
            note_blank_pages(self._reader, record.key, record.page, seen)
        other = offers[-1] if ids_in(offer.address) or not record else offer
        try:
            changed = _changed_by(first.probe)
            second = await self._make(kind, other, filling.again(is_thorough=True), (), changed, parent)
        except Blocked:
            return
        spare = second.probe.record
        if not (record and spare and _are_two(record, spare, second.probe.lands_on)):
            return
        self._capture.note(second.job)
        links = (to for each in self._watcher.read([spare.page]).items() for to in links_of(*each))
        shared = tuple(
            e for e in links if not (record.page and _is_part_of(e, record.page)) and not markers_in(e)
        )
        shared = tuple(each for each in shared if Ownership(record).has_address(each))
        jobs = (first.job.key, second.job.key)
        self._capture.note(
            made := Made(key=kind, record=record, spare=spare, jobs=jobs, rank=rank, shared=shared)
        )
        self._look(made, first)

    def offers_of(self, made: Made) -> list[Offer]:
        if made.key not in self._offers:
            self._look(made)
        return self._offers[made.key]

    def was_a_step(self, offer: Offer) -> bool:
        """Whether the last action pressed it on the way to a form."""
        return offer.name in self._pressed and offer.purpose != "delete"

    async def work_on(self, kind: str, key: str, offer: Offer, creators: Sequence[Offer]) -> None:
        """A form with a text is sent twice, since a first comment may look unlike the next."""
        made = next(each for each in self._capture.notes(Made) if each.key == key)
        if offer.deletes:
            return await self._delete(kind, made, offer, creators)
        kinds = set(map(kind_of, offer.fields)) if offer.is_usual else set()
        is_plain = bool(kinds & {"text", "textarea"}) or not kinds
        has_more = bool(kinds - {"text"}) or len(offer.fields) > 1
        for turn, is_thorough in enumerate([False] * is_plain + [True] * has_more):
            ownership = Ownership(made.record, made.shared)
            filling = ValueChooser(is_thorough=is_thorough, is_new=False, markers=ownership.markers)
            try:
                outcome = await self._prober.probe(self._use(kind, offer, ownership, filling, made.jobs[0]))
            except Blocked:
                if turn:
                    break
                raise
            if not turn:
                self._capture.note(outcome.job)
                self._complete(made.record, outcome)
            self._capture.note(made := made.model_copy(update={"record": _after(made.record, outcome.probe)}))
            self._pressed = outcome.accepted.pressed
            self._look(made, outcome)
            if not outcome.probe.typed:
                break
        return None

    async def change_existing(self, kind: str, offer: Offer) -> None:
        """Try a form on a record that the source had. Only a disposable one allows it."""
        key = key_of_existing(offer)
        roles = {id for each in (offer.address, offer.page) for id in ids_in(each) if id.value == key}
        own = sorted((each for each in self._watcher.known if roles & set(ids_in(each))), key=len)
        page = next((each for each in own if each in self._watcher.links), "" if key else offer.page)
        lists = (
            a for a, links in self._watcher.links.items() if a not in own and not set(own).isdisjoint(links)
        )
        record = SourceRecord(key=key, page=page, addresses=tuple(own or [page]), lists=tuple(lists)[:_LISTS])
        filling = ValueChooser(is_thorough=offer.purpose == "other", is_new=False, replaces_any=True)
        use = self._use(kind, offer, Ownership(record), filling, "")
        outcome = await self._prober.probe(replace(use, choose=_like(offer), permit=lambda *_: True))
        self._capture.note(outcome.job)

    async def _make(
        self,
        kind: str,
        offer: Offer,
        filling: ValueChooser,
        far: Sequence[str],
        changed: Sequence[str] = (),
        parent: Made | None = None,
    ) -> ProbeResult:
        def permit(write: BrowserWrite, stage: Offer) -> bool:
            is_under_ours = parent and Ownership(parent.record, parent.shared).has_request(write.form, stage)
            return only_creates(write, stage) or bool(is_under_ours)

        near = [*changed[:_CHANGED]] if changed else self._watcher.near(offer.page)
        near = [each for each in (offer.page, *near) if parent or not markers_in(each)]
        if parent:
            near += [parent.record.page, *parent.record.lists[:2]]
        purpose: Purpose = "create" if offer.purpose == "create" or markers_in(offer.page) else "add"
        filling = replace(filling, markers=Ownership(parent.record).markers) if parent else filling
        use = Use(
            kind,
            offer,
            purpose,
            _like(offer),
            filling,
            permit,
            near,
            far,
            needs=parent.jobs[0] if parent else "",
        )
        outcome = await self._prober.probe(use)
        self._pressed = outcome.accepted.pressed
        self._watcher.learn({a: self._capture.whole(each) for a, each in outcome.probe.created.items()})
        self._watcher.known |= set(outcome.probe.record.addresses if outcome.probe.record else ())
        return outcome

    async def _delete(self, kind: str, made: Made, offer: Offer, creators: Sequence[Offer]) -> None:
        """It is tried on a record that nothing else has touched, unless only the first one offers it."""
        spare, job = made.spare, made.jobs[1]
        if not spare and creators:
            filling = self._fillings.get(made.key, ValueChooser()).again(is_thorough=False)
            outcome = await self._make(made.key, creators[0], filling, (), made.record.lists)
            self._capture.note(outcome.job)
            spare, job = outcome.probe.record, outcome.job.key
        twins = (
            [each for each in self._offers_on(spare, made) if each.signature == offer.signature]
            if spare
            else []
        )
        if spare and twins:
            self._capture.note(made.model_copy(update={"spare": None}))
            record, offer = spare, twins[0]
        else:
            record, job = made.record, made.jobs[0]
            self._offers.pop(made.key, None)
        ownership = Ownership(record, made.shared)
        name = record.key if markers_in(record.key) else next(iter(record.values.values()), "")
        filling = ValueChooser(is_new=False, markers=ownership.markers, confirms_with=name)
        try:
            outcome = await self._prober.probe(self._use(kind, offer, ownership, filling, job))
        except Blocked:
            self._capture.note(made)
            raise
        self._capture.note(outcome.job)
        self._watcher.known -= set(record.addresses)  # Its id may be given again.

    def _use(self, kind: str, offer: Offer, ownership: Ownership, filling: ValueChooser, needs: str) -> Use:
        def choose(offers: Iterable[Offer]) -> Offer | None:
            return _like(offer)(
                filter(ownership.has_offer, (e for e in offers if e.name == offer.name or markers_in(e.name)))
            )

        def permit(write: BrowserWrite, stage: Offer) -> bool:
            return ownership.has_request(write.form, stage)

        record = ownership.record
        near = [offer.page, *self._pages_of(record), *record.lists[:_LISTS]]
        far = self._watcher.variants(record.lists) if offer.purpose == "other" else []
        if not record.lists:  # It may have been only named so far.
            far = self._watcher.far(offer.page)
        return Use(kind, offer, offer.purpose, choose, filling, permit, near, far, ownership, needs)

    def _pages_of(self, record: SourceRecord) -> list[str]:
        known = self._watcher.last_seen(record.addresses)
        pages = [
            each for each in record.addresses if not known or (each in known and known[each].status == 200)
        ]
        forms = [each for each in pages if is_for_editing(each) or is_altering(route_of(each))][:_FORM_PAGES]
        pages.sort(key=lambda each: (each != record.page, each not in forms))
        return in_turns(pages, str.casefold, 1)[:_OWN_PAGES]

    def _offers_on(self, record: SourceRecord, made: Made) -> list[Offer]:
        own = self._pages_of(record)
        read = self._watcher.read([*own, *record.lists[: 2 if own else _LISTS]])
        return self._offers_in(read, Ownership(record, made.shared))

    def _offers_in(self, read: Pages, ownership: Ownership) -> list[Offer]:
        effect = self._reader.source.links.effect
        pages = ((address, tree_of(each)) for address, each in read.items() if each.is_page)
        return [
            e for address, root in pages for e in offers_in(root, address, effect) if ownership.has_offer(e)
        ]

    def _look(self, made: Made, outcome: ProbeResult | None = None) -> None:
        """Note what a record offers now, also on the page that the browser was left at."""
        offers = self._offers_on(made.record, made)
        if outcome:
            last, ownership = outcome.accepted.last, Ownership(made.record, made.shared)
            start = outcome.probe.lands_on or outcome.accepted.start
            shown = (replace(each, page=start) for each in self._submitter.offers(last))
            offers += filter(ownership.has_offer, shown)
            if not outcome.probe.is_creation:  # Its work may have made a page, as one for discussing it.
                created = {a: self._capture.whole(each) for a, each in outcome.probe.created.items()}
                offers += self._offers_in(created, ownership)
        # An edit may have changed its name, and so its addresses. The spare one can still be deleted.
        earlier = self._offers.get(made.key, ())
        parts = [each for each in earlier if each.adds and each.adds_a_part]
        self._offers[made.key] = offers + [each for each in earlier if each.deletes][:3] + parts[:3]

    def _complete(self, record: SourceRecord, outcome: ProbeResult) -> None:
        """Record, for the source's other records too, the pages that working on this one needed."""
        asked = (each.request.address for each in outcome.accepted.traffic if not each.acts)
        for address in filter(Ownership(record).has_address, dict.fromkeys(asked)):
            if address in self._completed or not record.key.isdecimal():
                continue
            self._completed.add(address)
            own = next((id for id in ids_in(record.page or address) if id.value == record.key), None)
            others = {
                id.value
                for each in self._watcher.recorded
                for id in ids_in(each)
                if own and id.role == own.role
            }
            for key in sorted(others, key=lambda each: (-len(each), each))[:_OTHER_RECORDS]:
                with suppress(Blocked):
                    self._submitter.check_time()
                    other = _with_key(address, record.key, key)
                    if not MARKER.search(other) and not self._reader.source.links.effect(other):
                        self._reader.reply(
                            other,
                            "resource" if address in self._watcher.headers else "page",
                            self._watcher.headers.get(address),
                        )


def _like(offer: Offer) -> Choose:
    """Find the same control on a page that was loaded anew. One for the same record comes first."""

    def choose(offers: Iterable[Offer]) -> Offer | None:
        alike = (
            each
            for each in offers
            if _stem(each.signature) == _stem(offer.signature)
            or (each.name == offer.name and each.address == offer.address)
        )
        return max(alike, key=likeness, default=None)

    def likeness(other: Offer) -> tuple[bool, ...]:
        is_same = bool(other.form and offer.form and target_of(other.form) == target_of(offer.form))
        is_shown = other.control.get("data-foreclick-hidden") is None
        return (
            is_same or (bool(other.link) and other.link == offer.link),
            other.signature == offer.signature,
            is_shown,
        )

    return choose


def _are_two(record: SourceRecord, spare: SourceRecord, lands_on: str) -> bool:
    """A record that both submissions lead to was there before them, though no page had linked to it."""
    if not record.key:
        return not spare.key
    return spare.key not in ("", record.key) and not Ownership(record).has_address(lands_on)


def _stem(signature: str) -> str:
    return signature.removesuffix(" edit")


def _is_part_of(address: str, page: str) -> bool:
    return is_under(address, path_of(page)) and (
        "?" not in page or bool(set(ids_in(page)) & set(ids_in(address)))
    )


def _with_key(address: str, old: str, new: str) -> str:
    return re.sub(rf"(?<![\d%]){old}(?!\d)(?!.*(?<![\d%]){old}(?!\d))", new, address)


def _changed_by(probe: Probe) -> list[str]:
    """Those that show the record come first."""
    lists = probe.record.lists if probe.record else ()
    return list(dict.fromkeys((*lists, *(a for a, kept in probe.after.items() if kept != probe.before[a]))))


def _after(record: SourceRecord, probe: Probe) -> SourceRecord:
    """Return the record with the texts that an edit put in place of its own."""
    replaced = {name: markers_in(str(probe.form.sends.get(name, ""))) for name in probe.typed}
    values = {
        own: next((probe.typed[name] for name, old in replaced.items() if old & markers_in(value)), value)
        for own, value in record.values.items()
    }
    addresses = tuple(dict.fromkeys((*record.addresses, *probe.created)))
    return record.model_copy(update={"values": values, "addresses": addresses})
