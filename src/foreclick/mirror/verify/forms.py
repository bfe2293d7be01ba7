"""Forms, used in a browser as they were at the source, with words that the builder never saw."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import NamedTuple

from foreclick.core.progress import progress
from foreclick.core.text import clip, words
from foreclick.mirror.evidence import FormUse, PageMove
from foreclick.mirror.likeness import Swap, is_alike, is_same, parts_of, place_of
from foreclick.mirror.markers import MARKER, markers_in
from foreclick.mirror.verdicts import JobVerdict, VerifierCheck
from foreclick.mirror.verify.reads import mark_failed
from foreclick.mirror.verify.visitor import Stopped, Visitor, while_there_is_time
from foreclick.mirror.verify.walks import WalkChecker
from foreclick.mirror.walks import FormOffer, SourceSurvey, lines_of
from foreclick.safety.addresses import is_telemetry
from foreclick.sites.mirror.addresses import ORIGIN

_PURPOSES = {"create": "create", "comment": "add", "edit": "edit", "delete": "delete"}
_PAGES_LOOKED_AT = 3
_SAID = "document.body?.textContent + [...document.querySelectorAll('input')].map((e) => e.value).join(' ')"


class _Subject(NamedTuple):
    """The record that a form is used on. `swap` leads to it from the one that was used at the source."""

    swap: Swap = Swap()
    near: Sequence[str] = ()
    existing: FormOffer | None = None
    links: Sequence[str] = ()  # Those of the page that showed it when it was new.


class FormUser:
    """Replays jobs. A record that one of them needs is made first, or is one that the source has."""

    def __init__(self, jobs: Sequence[FormUse], visitor: Visitor) -> None:
        self._jobs, self._visitor, self._chance = {each.key: each for each in jobs}, visitor, Random()
        self._words: dict[str, str] = {}  # By marker, the word that stands for it.
        self._made: dict[str, _Subject] = {}  # By the key of the job that made it.

    async def check_workflows(self, deadline: float) -> tuple[list[VerifierCheck], int]:
        """Use each kind of form as it was tried. Also return how many there was no time for."""
        jobs = list({e.name: e for e in reversed(self._jobs.values()) if e.outcome == "done"}.values())[::-1]
        await self._start_afresh()
        checks = []
        for job in while_there_is_time(jobs, "Verifying forms", deadline):
            found = await self._visitor.attempt("create", job.name, partial(self._use_on_its_own, job))
            check = VerifierCheck(kind="workflow", name=job.name, evidence="".join(job.probes[:1]))
            reason = f"{'. '.join(found.steps[-1:])}: {found.reason}"
            checks.append(check if found.verdict == "passed" else mark_failed(check, reason))
        return checks, len(jobs) - len(checks)

    async def check_offers(
        self, survey: SourceSurvey, walker: WalkChecker, deadline: float
    ) -> list[JobVerdict]:
        """Do the jobs with forms that were drawn from the source, each in a copy of its own."""
        return [
            await self._visitor.attempt(
                e.kind, f'Use "{clip(e.name, 60)}"', partial(self._take_up, e, survey, walker), deadline
            )
            for e in progress(survey.offers, "Trying jobs with forms")
        ]

    async def _start_afresh(self) -> None:
        self._words, self._made = {}, {}
        await self._visitor.start_afresh()

    async def _take_up(self, offer: FormOffer, survey: SourceSurvey, walker: WalkChecker) -> None:
        await self._start_afresh()
        await walker.clear_way(offer.stop)
        page, visitor = survey.stops[offer.stop].place, self._visitor
        job = job_for(offer, page, self._jobs.values())
        if not job or job.outcome != "done":
            visitor.steps.append(f'Use "{clip(offer.name, 60)}"')
            raise Stopped(_why_not(job, bool(self._jobs)))
        if offer.kind != "create" and (swap := _swap_to(offer, page, job)):
            near = [each for each in (offer.leads_to, offer.record, offer.title) if each]
            await self._use(job, _Subject(swap, near, offer))
            if offer.kind == "delete":
                lines = [each for each in survey.stops[offer.stop].lines if each not in survey.frame]
                await self._check_deleted(offer, lines, [each for each, went in job.hides.items() if went])
        else:
            await self._use_on_its_own(job)

    async def _use_on_its_own(self, job: FormUse) -> None:
        if job.needs in self._jobs and job.needs not in self._made:
            await self._use_on_its_own(self._jobs[job.needs])
        subject = self._made.get(job.needs, _Subject())
        if not job.record and (alike := [each for each in subject.links if is_alike(job.start, each)]):
            newest = max(alike, key=lambda each: (len(each), each))  # It has a row, and no page of its own.
            subject = subject._replace(swap=Swap.between(job.start, newest))
        await self._use(job, subject)

    async def _use(self, job: FormUse, subject: _Subject) -> None:
        visitor, typed = self._visitor, markers_in(" ".join(each.action for each in job.moves))
        self._words |= {each: self._new_word() for each in typed if each not in self._words}
        job = FormUse.model_validate_json(MARKER.sub(self._reworded, job.model_dump_json()))
        await visitor.open(subject.swap(job.start))
        writes, usual = len(await visitor.server.changes(visitor.page.site_copy)), set(visitor.misses)
        for move in job.moves:
            await visitor.take(_moved(move, subject.swap), subject.near)
        lost = [each for each in visitor.misses if each not in usual and _is_a_write(each)]
        if lost or len(await visitor.server.changes(visitor.page.site_copy)) == writes:
            visitor.misses += lost
            raise visitor.stop(
                "The mirror did not take the form" if not lost else "A request of the form failed"
            )
        if not subject.existing and (new := [self._words[each] for each in sorted(typed)]):
            subject = self._made[job.key] = self._record_of(job, subject, new)
        if not (subject.existing and subject.existing.kind == "delete"):
            await self._check_pages(job, subject)

    def _record_of(self, job: FormUse, subject: _Subject, new: list[str]) -> _Subject:
        """A new record's id may differ from the source's. It is where the form leads, or its link's."""
        if job.purpose != "create":
            return subject._replace(near=[*new, *subject.near])
        record = subject.swap(job.record)
        linked = (place for name, place in self._visitor.links() if set(words(name)) & set(new))
        twin = next((each for each in (*linked, self._visitor.place) if is_alike(record, each)), record)
        swap = Swap({**subject.swap.parts, **Swap.between(job.record, twin).parts})
        return _Subject(swap, new, links=[place for _, place in self._visitor.links() if place[-1].isdigit()])

    async def _check_pages(self, job: FormUse, subject: _Subject) -> None:
        """Look at the next page, at the record's own, and at a list."""
        visitor, offer = self._visitor, subject.existing
        addresses = sorted({*job.shows, *job.hides}, key=lambda e: (bool(e), e != job.record, len(e)))
        if offer and offer.listed_on:  # The record may be on another page of its list.
            addresses.sort(
                key=lambda each: bool(each) and each != job.record and not is_alike(each, offer.listed_on)
            )
        has_shown = False
        for address in addresses[:_PAGES_LOOKED_AT]:
            shows, hides = job.shows.get(address, ()), job.hides.get(address, ())
            place = subject.swap(address)
            if offer and address != job.record and is_alike(address, offer.listed_on):
                place = offer.listed_on
            if place and not await self._can_open(place, may_be_gone=not shows):
                continue
            if offer:
                has_shown |= await self._check_existing(offer, shows, hides)
            elif lacking := set(shows) - await self._said(shows) - markers_in(" ".join(shows)):
                raise visitor.stop(f'{visitor.place} does not show "{min(lacking)}", as the source did')
            elif left := await self._said(hides):
                raise visitor.stop(f'{visitor.place} still shows "{min(left)}", which went at the source')
        if offer and any(job.shows.values()) and not has_shown:
            raise visitor.stop("No page shows the new words, as the source's did")

    async def _check_deleted(self, offer: FormOffer, lines: Sequence[str], emptied: Sequence[str]) -> None:
        """`lines` were on the record's page. `emptied` are the pages that lost words at the source.

        If its list is not among those, the control may delete only a part of the record.
        """
        visitor, own = self._visitor, offer.record or offer.leads_to
        if not offer.record or any(is_alike(each, offer.listed_on) for each in emptied):
            await visitor.open(offer.listed_on)
            if any(is_same(place, own) for _, place in visitor.links()):
                raise visitor.stop(f"{visitor.place} still lists the record")
        is_there = offer.record and await self._can_open(offer.record, may_be_gone=True)
        if is_there and {each for each in lines if len(words(each)) > 1} <= set(lines_of(visitor.tree)):
            raise visitor.stop(f"{visitor.place} still shows all that it did")

    async def _can_open(self, place: str, may_be_gone: bool) -> bool:
        try:
            await self._visitor.open(place)
        except Stopped:
            if not may_be_gone:
                raise
            return False
        return True

    async def _check_existing(self, offer: FormOffer, shows: Collection[str], hides: Collection[str]) -> bool:
        """Only the record's own page, and a list that has it, can be expected to show its new words."""
        visitor, own = self._visitor, offer.record or offer.leads_to
        is_its_page = is_same(visitor.place, offer.record)
        is_listed = any(is_same(place, own) for _, place in visitor.links())
        new = {each for each in shows if each in self._words.values()}
        said = await self._said(new)
        if (is_its_page or is_listed) and new - said:
            raise visitor.stop(f'{visitor.place} does not show "{min(new - said)}", as the source did')
        if is_its_page and await self._said(markers_in(" ".join(hides))):
            raise visitor.stop(
                f"{visitor.place} shows the record that was tried at the source, and not its own"
            )
        return bool(said)

    async def _said(self, wanted: Iterable[str]) -> set[str]:
        text = f"{self._visitor.seen.tree} {await self._visitor.page.evaluate(_SAID)}".lower()
        return {each for each in wanted if each.lower() in text}

    def _new_word(self) -> str:
        """It is as long as a marker, and sorts last as one does."""
        return "zy" + "".join(self._chance.choice("chjlswy") + self._chance.choice("eo") for _ in range(3))

    def _reworded(self, marker: re.Match[str]) -> str:
        word = self._words.get(marker[0].lower(), marker[0])
        return word.upper() if marker[0].isupper() else word.capitalize() if marker[0][0].isupper() else word


def job_for(offer: FormOffer, page: str, jobs: Iterable[FormUse]) -> FormUse | None:
    """Return the try at the source of the form that `offer` opens: by its record, its link or its name."""

    def evidence(job: FormUse) -> tuple[bool, bool, bool]:
        has_purpose = job.purpose == _PURPOSES[offer.kind]
        links = (job.start, *(place_of(each.element.url) for each in job.moves))
        names = [each.element.name.strip().lower() for each in job.moves] or [job.name.lower()]
        is_named = any(each.startswith(offer.name.lower()) for each in names)
        has_own_form = offer.kind == "create" and offer.leads_to  # It may make another kind than is listed.
        return (
            not is_same(offer.leads_to, page) and any(is_alike(each, offer.leads_to) for each in links),
            has_purpose and not has_own_form and is_alike(job.record, offer.record),
            is_alike(job.start, page)
            and (is_named or offer.field in job.typed or (has_purpose and not offer.leads_to)),
        )

    fitting = [each for each in jobs if any(evidence(each))]
    return max(fitting, key=lambda e: (e.outcome == "done", sum(evidence(e)), evidence(e)), default=None)


def _swap_to(offer: FormOffer, page: str, job: FormUse) -> Swap | None:
    """Return what leads from the record that was tried to the offer's, if their addresses tell."""
    links = (job.start, *(place_of(each.element.url) for each in job.moves))
    pairs = [(job.record, offer.record), *((each, offer.leads_to) for each in links)]
    pairs += [(job.start, page)] * bool(offer.record)
    alike = [(old, new) for old, new in pairs if is_alike(old, new) and parts_of(new)]
    return (
        Swap({k: v for each in reversed(alike) for k, v in Swap.between(*each).parts.items()})
        if alike
        else None
    )


def _moved(move: PageMove, swap: Swap) -> PageMove:
    if not (place := place_of(move.element.url)) or swap(place) == place:
        return move
    return move.model_copy(update={"element": replace(move.element, url=swap(place))})


def _is_a_write(request: str) -> bool:
    method, _, address = request.partition(" ")
    return method not in ("GET", "HEAD") and not is_telemetry(ORIGIN + address, ORIGIN)


def _why_not(job: FormUse | None, has_tried_any: bool) -> str:
    if job:
        said = "The source refused the form" if job.outcome == "refused" else "The form was not tried"
        return f"{said}: {job.reason.removesuffix('.')}."
    hint = "Run the same command again to try more forms" if has_tried_any else "Forms need --allow-writes"
    return f"The form was not tried at the source, so the mirror does not know what it does. {hint}."
