"""One use of a form, with the site read before and after it, kept as a probe and as a job."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.capture.filling import ValueChooser
from foreclick.mirror.capture.offers import Offer, Purpose
from foreclick.mirror.capture.ownership import (
    Creation,
    Ownership,
    hidden_values,
    names_in_address,
    rows_showing,
)
from foreclick.mirror.capture.relay import RelayedRequest
from foreclick.mirror.capture.sending import Permit
from foreclick.mirror.capture.submissions import Accepted, Choose, Submitter
from foreclick.mirror.capture.watching import Pages, Watcher, links_of
from foreclick.mirror.evidence import Form, FormUse, Probe, SideRequest, SourceRecord, StoredReply, Unsettled
from foreclick.mirror.markers import markers_in, strip_markers
from foreclick.mirror.paths import PathPatterns
from foreclick.mirror.source import Blocked
from foreclick.sites.mirror.addresses import path_of
from foreclick.sites.mirror.documents import Element, HttpReply, links_in, texts_of, tree_of, values_in

_UNSETTLED = "it was sent, and what came of it is not known, so it is not sent again"
_ASKED_WITH = ("accept", "x-requested-with", "hx-request")
_LATER_PAGES, _PAGES_OF_A_JOB, _SAME_PAGE = 5, 3, 0.6


@dataclass(frozen=True)
class Use:
    """A control to use, and the pages to watch. It works on the record of `ownership`, or creates one."""

    kind: str
    offer: Offer
    purpose: Purpose
    choose: Choose
    filling: ValueChooser
    permit: Permit
    near: Sequence[str]
    far: Sequence[str] = ()
    ownership: Ownership | None = None
    needs: str = ""


@dataclass(frozen=True)
class ProbeResult:
    probe: Probe
    job: FormUse
    accepted: Accepted


class Prober:
    def __init__(
        self, reader: SourceReader, watcher: Watcher, paths: PathPatterns, submitter: Submitter
    ) -> None:
        self._reader, self._capture = reader, reader.capture
        self._watcher, self._paths, self._submitter = watcher, paths, submitter
        self._count = len(self._capture.notes(Probe))

    async def probe(self, use: Use) -> ProbeResult:
        """Its kind is unsettled until its probe is noted, or the source has refused it."""
        watcher, capture = self._watcher, self._capture
        if capture.has(Unsettled, use.kind):
            raise Blocked(_UNSETTLED)
        self._submitter.check_time()
        before = watcher.read(use.near)
        watcher.learn(before)
        earlier = watcher.last_seen(each for each in use.far if each not in before)

        def on_send() -> None:
            capture.note(Unsettled(key=use.kind))
            watcher.note_write()

        try:
            accepted = await self._submitter.submit(
                use.offer.page, use.choose, use.filling, use.permit, on_send
            )
        except Blocked as refusal:
            if refusal.is_passing:
                raise Blocked(f"{refusal}. That counts as sent, so it is not sent again") from None
            capture.forget(Unsettled, use.kind)
            raise
        probe = self._probe_of(use, accepted, before, earlier)
        capture.note(probe)
        capture.forget(Unsettled, use.kind)
        return ProbeResult(probe, self._job_of(use, accepted, probe), accepted)

    def _probe_of(self, use: Use, accepted: Accepted, before: Pages, earlier: Pages) -> Probe:
        watcher, (write, main) = self._watcher, accepted.writes[accepted.main]
        at = next(at for at, each in enumerate(accepted.traffic) if each is main)
        asked, later = (
            self._asked_by_scripts(each) for each in (accepted.traffic[:at], accepted.traffic[at:])
        )
        landing = next(
            (e for e in reversed(accepted.traffic[at:]) if e.is_navigation and not e.reply.location), None
        )
        arrives_at = landing.request.address if landing and not landing.acts else ""
        lands_on = arrives_at and watcher.page_behind(arrives_at, landing.reply)  # type: ignore[union-attr]
        markers = markers_in(" ".join(write.typed.values()))
        if not use.ownership:
            markers |= markers_in(" ".join(names_in_address(accepted.start)))
        before = {**watcher.last_seen([lands_on] * (lands_on in watcher.known)), **asked, **before}
        if not use.ownership:
            chosen = {
                write.typed.get(e.name) or str(write.form.sends.get(e.name))
                for e in write.form.fields
                if e.options
            }
            is_first = use.far and lands_on and lands_on not in watcher.known
            likely = (*watcher.named_by(chosen), *(watcher.lists_of(lands_on) if is_first else ()))
            earlier = watcher.last_seen(likely) | earlier
        after = watcher.read(before)
        after |= watcher.telling({a: e for a, e in earlier.items() if a not in before}, markers)
        if markers and not use.ownership and not self._is_listed(after, markers):
            earlier |= (more := watcher.last_seen(watcher.others(accepted.start, {*before, *earlier})))
            after |= watcher.telling(more, markers, only_marked=True)
        before = {address: before.get(address) or earlier[address] for address in after}
        fresh = [
            lands_on,
            *later,
            *(to for a, e in after.items() if e != before[a] for to in links_of(a, e, False)),
        ]
        record: SourceRecord | None
        if use.ownership:
            created, record = self._worked_on(use.ownership, fresh, before), use.ownership.record
        else:
            created, record = self._creation(accepted, markers, fresh, after, lands_on)
        if landing and landing.acts:  # It was answered with a page at once.
            gone = record.addresses if record and use.offer.deletes else ()
            pages = ((a, e) for a, e in (after | created).items() if e.is_page and a not in gone)
            alike = {address: watcher.likeness(landing.reply, each) for address, each in pages}
            lands_on = max((a for a in alike if alike[a] > _SAME_PAGE), key=alike.__getitem__, default="")
        self._count += 1
        return Probe(
            key=f"probe-{self._count}",
            kind=use.kind,
            path=self._path_of(write.form.action, record, accepted.start),
            form=write.form,
            typed=write.typed,
            refusals=accepted.refusals,
            reply=self._capture.keep(main.reply),
            headers=main.headers,
            landing=self._capture.keep(landing.reply) if landing else None,
            lands_on=lands_on,
            arrives_at=arrives_at,
            before=self._kept(before.items()),
            after=self._kept(after.items()),
            created=self._kept(created.items()),
            searched=self._kept(() if use.ownership else watcher.searches(write.typed)),
            subject="" if use.ownership else self._subject_of(write.form),
            others=tuple(self._others(accepted, {**later, **asked}, created, record)),
            record=record,
            is_creation=not use.ownership,
        )

    def _is_listed(self, pages: Pages, markers: set[str]) -> bool:
        """Whether a row shows the markers and leads somewhere new, as a log's row does not."""
        marked = {a: e for a, e in pages.items() if markers & markers_in(e.body.decode(errors="replace"))}
        return any(
            to not in self._watcher.known
            for address, root in _trees(marked).items()
            for row in rows_showing(root, markers)
            for to, _ in links_in(row, address)
        )

    def _asked_by_scripts(self, traffic: Iterable[RelayedRequest]) -> Pages:
        asked = [e for e in traffic if not (e.acts or e.is_navigation) and e.reply.status == 200]
        for each in asked:
            headers = each.request.headers
            self._watcher.headers[each.request.address] = {
                e.title(): headers[e] for e in _ASKED_WITH if e in headers
            }
        return {each.request.address: each.reply for each in asked}

    def _worked_on(self, ownership: Ownership, fresh: Sequence[str], before: Pages) -> Pages:
        def is_new(address: str) -> bool:
            is_its_own = address == fresh[0] or ownership.has_address(address)
            return is_its_own and address not in before and address not in self._watcher.known

        return self._watcher.created(fresh, is_new, _LATER_PAGES)

    def _creation(
        self, accepted: Accepted, markers: set[str], fresh: Sequence[str], after: Pages, lands_on: str
    ) -> tuple[Pages, SourceRecord | None]:
        watcher, write = self._watcher, accepted.writes[accepted.main][0]
        pages = _trees(after | watcher.read([lands_on]))
        creation = Creation(write.form, markers, watcher.known, pages, lands_on)

        def is_new(address: str) -> bool:
            is_its_own = address == lands_on or not creation.key or creation.names_it(address)
            return is_its_own and address not in after and address not in watcher.known

        created = watcher.created([creation.page, *fresh], is_new)
        values = {name: value for name, value in write.typed.items() if markers_in(value)}
        return created, creation.record(values, _trees(created) | pages) if markers else None

    def _others(
        self, accepted: Accepted, asked: Pages, created: Pages, record: SourceRecord | None
    ) -> Iterator[SideRequest]:
        """The action's other writes, and what its scripts read about the record. The rest is recorded."""
        for at, (write, each) in enumerate(accepted.writes):
            if at != accepted.main:
                path, reply = (
                    self._path_of(write.form.action, record, accepted.start),
                    self._capture.keep(each.reply),
                )
                yield SideRequest(
                    path=path,
                    form=write.form,
                    typed=write.typed,
                    reply=reply,
                    headers=each.headers,
                    follows=at > accepted.main,
                )
        for address, got in asked.items():
            if record and Ownership(record).has_address(address):
                if address not in created:
                    form = Form(page=accepted.start, method="GET", action=address)
                    yield SideRequest(
                        path=self._path_of(address, record, ""), form=form, reply=self._capture.keep(got)
                    )
            elif not (markers_in(address) or self._capture.reply(address)):
                self._capture.record(address, strip_markers(got), "resource")

    def _path_of(self, address: str, record: SourceRecord | None, start: str) -> str:
        pattern = self._paths.of(address, start, record.page if record else "")
        parts = zip(path_of(address).split("/"), pattern.split("/"), strict=True)
        return "/".join("*" if record and own and own == record.key else part for own, part in parts)

    def _subject_of(self, form: Form) -> str:
        """The page of the record that an id in the form names, as a product's is for "/basket/add/12/"."""
        links = self._watcher.links
        said = (*path_of(form.action).split("/"), *(value for _, value in hidden_values(form)))
        for number in (each for each in said if each.isdecimal() and each != "1"):
            nearby = (
                each
                for each in (form.page, *links.get(form.page, ()))
                if each in links and each != form.action
            )
            if named := next((each for each in nearby if re.search(rf"\D{number}/?$", each)), ""):
                return named
        return ""

    def _job_of(self, use: Use, accepted: Accepted, probe: Probe) -> FormUse:
        def markers(kept: StoredReply | None) -> set[str]:
            return (
                markers_in(_said(tree_of(self._capture.whole(kept))))
                if kept and kept.status == 200
                else set()
            )

        record, typed = probe.record or SourceRecord(), markers_in(" ".join(probe.typed.values()))
        old = use.ownership.markers if use.ownership else set()
        pages = {**probe.after, **probe.created}
        named = [
            each for each in (record.page, *record.lists) if each in pages and "html" in pages[each].type
        ]
        now = {each: markers(pages[each]) for each in named[:_PAGES_OF_A_JOB]}
        shows = {"": typed & markers_in(_said(accepted.last.root))} | {
            a: typed & each for a, each in now.items()
        }
        hides = {a: old & markers(probe.before.get(a)) - each for a, each in now.items()}
        if record.page in hides:  # The page for a name that is not taken shows that name too.
            hides[record.page] -= markers_in(record.key)
        return FormUse(
            key=f"job-{self._count}",
            name=name_of_job(use.offer, self._paths),
            purpose=use.purpose,
            outcome="done",
            start=accepted.start,
            moves=accepted.moves,
            typed=probe.typed,
            needs=use.needs,
            record=record.page,
            lands_on=probe.lands_on,
            shows={address: tuple(sorted(each)) for address, each in shows.items() if each},
            hides={address: tuple(sorted(each)) for address, each in hides.items() if each},
            probes=(probe.key,),
        )

    def _kept(self, replies: Iterable[tuple[str, HttpReply]]) -> dict[str, StoredReply]:
        return {address: self._capture.keep(reply) for address, reply in replies}


def name_of_job(offer: Offer, paths: PathPatterns) -> str:
    method = offer.form.method if offer.form else "GET" if offer.link else "On"
    label = re.sub(
        r"\s*\bzq[a-z]{6}", "", offer.form.label if offer.form else offer.name, flags=re.IGNORECASE
    )
    return f"{method} {paths.of(offer.address or offer.page)} {label}".strip()


def _trees(pages: Mapping[str, HttpReply]) -> dict[str, Element]:
    return {
        address: tree_of(each) for address, each in pages.items() if each.status == 200 and each.is_document
    }


def _said(root: Element) -> str:
    return " ".join(
        (*texts_of(root), *(value for form in root.iter("form") for value in values_in(form).values()))
    )
