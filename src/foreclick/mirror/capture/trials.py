"""Trying a site's forms in a browser. Each kind of record is made twice, and then edited and deleted.

Nothing else is edited, commented on or deleted, unless the source is disposable.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime
from functools import partial
from math import inf
from typing import NamedTuple

from foreclick.core.concurrency import run_sync
from foreclick.core.errors import Unscored
from foreclick.core.progress import progress
from foreclick.core.text import digest
from foreclick.mirror.capture.crawler import SourceReader
from foreclick.mirror.capture.deadline import Deadline
from foreclick.mirror.capture.lifecycles import Lifecycles
from foreclick.mirror.capture.live_page import FormPage
from foreclick.mirror.capture.named_pages import offers_for_new_names
from foreclick.mirror.capture.offers import Offer
from foreclick.mirror.capture.ownership import as_address, ids_in, target_of
from foreclick.mirror.capture.probes import Prober, name_of_job
from foreclick.mirror.capture.ranking import FormRanking, recorded_offers, scripted_pages
from foreclick.mirror.capture.relay import Relay
from foreclick.mirror.capture.sending import identify_write
from foreclick.mirror.capture.submissions import NO_TIME, Submitter, ValuesRefused
from foreclick.mirror.capture.watching import Watcher
from foreclick.mirror.evidence import Done, FormUse, Gap, Made, Probe, Sent, Unsettled
from foreclick.mirror.faults import left_out_on_fault
from foreclick.mirror.markers import markers_in
from foreclick.mirror.memory import release_memory
from foreclick.mirror.page_capture import LeanBrowser, open_page
from foreclick.mirror.paths import PathPatterns
from foreclick.mirror.source import Blocked
from foreclick.safety.words import plain
from foreclick.sites.mirror.addresses import fits, pairs_of, path_of, record_address, route_pairs
from foreclick.sites.mirror.http import serve_replies

SECONDS, _SECONDS_TO_FINISH = 200, 15  # Until the last trial begins, and then until its last submission.
_NAMED, _LESSER, _AGAIN, _LAST, _SHARED_FIELDS = 8, 6, 1.5, 100, 0.6
_NOT_OWN = "not tried, as it may change a record, and none was created that it could be tried on"
_OF_PEOPLE = re.compile(r"\b(?:users?|accounts?|profile|admins?|members?|people)\b")


class _Trial(NamedTuple):
    rank: float
    kind: str
    offer: Offer
    run: Callable[[], Awaitable[object]]
    made: str = ""  # The key of the record that it works on.


def _subject_of(offer: Offer) -> object:
    return target_of(offer.form) if offer.form else offer.page


class Trials:
    def __init__(self, reader: SourceReader, moment: datetime) -> None:
        self._reader, self._capture, self._policy, self._moment = (
            reader,
            reader.capture,
            reader.source.policy,
            moment,
        )
        self._watcher = Watcher(reader)
        self._paths, self._ranking = PathPatterns(self._watcher.known), FormRanking(self._watcher)
        self._kinds: dict[str, list[Offer]] = defaultdict(list)
        self._noted: set[str] = set()  # The names of the forms for which this run has given a reason.
        self._tries: Counter[tuple[str, str]] = Counter()  # By record and purpose.
        self._ranks: dict[str, float] = {}
        self._passed = {each.key for each in self._capture.notes(Done)}
        self._probes = self._capture.notes(Probe)
        for made in self._capture.notes(Made) * self._policy.is_disposable:  # This run has a fresh copy.
            self._capture.forget(Made, made.key)
        for probe in self._probes * (not self._policy.is_disposable):
            self._capture.note(Sent(key=digest(*identify_write(probe.form, probe.typed))))

    def run(self, seconds: float = inf) -> None:
        deadline, pages = Deadline(min(SECONDS, max(seconds, SECONDS / 2))), scripted_pages(self._reader)
        self._add(recorded_offers(self._reader, self._watcher))
        if self._policy.allow_writes:
            offers = [each for own in self._kinds.values() for each in own]
            self._add(offers_for_new_names(self._reader, offers))
            left = (each[0] for kind, each in self._kinds.items() if kind not in self._passed)
            is_unfinished = not self._capture.has(Done, "forms") and (pages or self._capture.notes(Made))
            if is_unfinished or any(self._creates(each) or self._may_change(each) for each in left):
                with left_out_on_fault("the remaining forms", self._capture):
                    run_sync(self._in_browser(pages, deadline))
        self._note_the_rest()

    def _add(self, offers: Iterable[Offer]) -> None:
        for offer in (e for e in offers if e.form or self._creates(e) or self._may_change(e)):
            is_named = bool(markers_in(offer.page))
            self._kinds[kind := "named " * is_named + self._kind_of(offer)].append(offer)
            rank = self._ranking.of_creating(offer) - _NAMED * is_named
            if rank < self._ranks.setdefault(kind, rank):
                self._ranks[kind] = rank
                self._kinds[kind].insert(0, self._kinds[kind].pop())
            # An offer keeps its whole page in memory.
            first, *others = self._kinds[kind]
            self._kinds[kind][1:] = [each for each in others if _subject_of(each) != _subject_of(first)][-1:]

    def _kind_of(self, offer: Offer) -> str:
        return f"{offer.signature} {self._paths.of(offer.address or offer.page)}"

    async def _in_browser(self, pages: Sequence[str], deadline: Deadline) -> None:
        reader, relay = self._reader, Relay(self._reader)
        with closing(serve_replies(relay.respond)) as proxy:
            url = proxy.origin + reader.source.home
            async with (
                LeanBrowser() as browser,
                open_page(browser, url, self._moment, accept_dialogs=True) as page,
            ):
                last = Deadline(deadline.left + _SECONDS_TO_FINISH)
                submitter = Submitter(reader, relay, FormPage(page, proxy.origin), last)
                lives = Lifecycles(
                    reader, self._watcher, Prober(reader, self._watcher, self._paths, submitter), submitter
                )
                for address in pages:
                    with suppress(Unscored):
                        self._add(await submitter.survey(address))
                for trial in progress(self._in_order(lives, deadline), "Trying forms"):
                    with left_out_on_fault(name_of_job(trial.offer, self._paths), self._capture):
                        try:
                            await self._try(trial)
                        except Unscored as failure:
                            self._note(trial.offer, "not tried", failure.reason.removesuffix("."))
                            await page.reset()
                    release_memory()
        if not deadline.has_passed:
            self._capture.note(Done(key="forms"))

    async def _try(self, trial: _Trial) -> None:
        writes = self._reader.source.writes
        try:
            await trial.run()
            self._capture.forget(Gap, name := name_of_job(trial.offer, self._paths))
            self._capture.forget(FormUse, name)
        except Blocked as refusal:
            self._note(
                trial.offer, "refused" if isinstance(refusal, ValuesRefused) else "not tried", str(refusal)
            )
        finally:
            if self._reader.source.writes > writes and not self._capture.has(Unsettled, trial.kind):
                self._capture.note(Done(key=trial.kind))

    def _in_order(self, lives: Lifecycles, deadline: Deadline) -> Iterator[_Trial]:
        """Each turn looks again, since what was created offers new forms."""
        while left := [each for each in self._trials(lives) if each.kind not in self._passed]:
            if deadline.has_passed:
                for each in left:
                    self._note(each.offer, "not tried", NO_TIME)
                return
            trial = min(left, key=lambda each: each.rank)
            self._passed.add(trial.kind)
            self._tries[trial.made, trial.offer.purpose] += 1
            writes = self._reader.source.writes
            yield trial
            is_idle = self._reader.source.writes == writes  # So is the same control on other pages.
            scripted = (each for each in left if not (each.offer.form or each.offer.link))
            self._passed |= {
                each.kind
                for each in scripted
                if lives.was_a_step(each.offer)
                or (is_idle and not each.made and each.offer.signature == trial.offer.signature)
            }
            self._probes = self._capture.notes(Probe)

    def _trials(self, lives: Lifecycles) -> Iterator[_Trial]:
        for kind, offers in self._kinds.items():
            if kind in self._passed or (not markers_in(offers[0].page) and self._is_learnt(offers[0])):
                continue
            if self._creates(offer := offers[0]):
                yield _Trial(
                    self._ranks[kind], kind, offer, partial(lives.create, kind, offers, self._ranks[kind])
                )
            elif self._may_change(offer):
                rank = _LAST + self._ranks[kind] + _LAST * offer.deletes
                yield _Trial(rank, kind, offer, partial(lives.change_existing, kind, offer))
        for made in self._capture.notes(Made):
            yield from self._trials_on(made, lives)

    def _trials_on(self, made: Made, lives: Lifecycles) -> Iterator[_Trial]:
        """A second way to edit or delete it matters less than the first."""
        usable = (each for each in lives.offers_of(made) if not (each.reason_to_skip or each.is_about_access))
        ranks = {each: made.rank + self._ranking.of_working(each) for each in usable}
        for offer in sorted((each for each in ranks if ranks[each] < _LAST), key=ranks.__getitem__):
            kind, rank = self._kind_of(offer), ranks[offer] + _LESSER * (offer.deletes and not made.spare)
            rank += _AGAIN * self._tries[made.key, offer.purpose]
            if offer.purpose != "create" or offer.adds_a_part:
                kind = f"own {self._records_of(made)} {name_of_job(offer, self._paths)} {offer.route}"
                creators = self._kinds.get(made.key, [])
                run = partial(lives.work_on, kind, made.key, offer, creators)
                yield _Trial(rank, kind, offer, run, made.key)
            elif not (self._is_learnt(offer) or any(map(self._creates, self._kinds.get(kind, ())[:1]))):
                rank = made.rank + _LESSER
                yield _Trial(rank, kind, offer, partial(lives.create, kind, [offer], rank, made))

    def _records_of(self, made: Made) -> str:
        """Several forms may make one kind of record, which needs to be edited and deleted only once."""
        page = made.record.page
        if not page or markers_in(page):
            return made.key
        return f"{self._paths.of(page)} {route_pairs(page)} {sorted(dict(pairs_of(record_address(page))))}"

    def _creates(self, offer: Offer) -> bool:
        if offer.reason_to_skip or (offer.is_about_access and not self._policy.is_disposable):
            return False
        if markers_in(offer.page):
            return True
        is_on_a_record = offer.adds_a_part if offer.form else bool(ids_in(offer.page))
        return offer.adds and not is_on_a_record

    def _may_change(self, offer: Offer) -> bool:
        """Even a disposable source must keep the account that is signed in."""
        is_of_people = _OF_PEOPLE.search(
            plain(" ".join(path_of(offer.address or offer.page).split("/")[-3:]))
        )
        is_telling = bool(offer.form or offer.link) or offer.purpose != "other"
        return self._policy.is_disposable and is_telling and not (offer.reason_to_skip or is_of_people)

    def _is_learnt(self, offer: Offer) -> bool:
        """Whether a probe has sent its like, from whichever page."""
        if not offer.form:
            return False
        label, path = offer.form.label, path_of(offer.address)
        if not (alike := [e for e in self._probes if e.form.label == label and fits(path, e.path)]):
            return False
        own, route = {each.name for each in offer.form.fields}, route_pairs(as_address(offer.form))
        sent = (
            {each.name for each in e.form.fields} for e in alike if route_pairs(as_address(e.form)) == route
        )
        return any(len(own & each) >= _SHARED_FIELDS * len(own | each) for each in sent)

    def _note_the_rest(self) -> None:
        noted = {each.key for each in self._capture.notes(FormUse)}
        forms = (each[0] for each in self._kinds.values() if each[0].form and each[0].form.method == "POST")
        for offer in {each.signature: each for each in forms}.values():
            name = name_of_job(offer, self._paths)
            if self._is_learnt(offer):
                self._capture.forget(Gap, name)
                self._capture.forget(FormUse, name)
            elif not self._policy.allow_writes:
                self._note(offer, "not tried", offer.reason_to_skip or "writes are not allowed")
            elif name not in noted or not (name in self._noted or self._creates(offer)):
                self._note(offer, "not tried", offer.reason_to_skip or _NOT_OWN)

    def _note(self, offer: Offer, outcome: str, reason: str) -> None:
        self._noted.add(name := name_of_job(offer, self._paths))
        if offer.form or outcome == "refused":
            self._capture.note(Gap(key=name, reason=reason, is_blocking=True))
        if offer.form or offer.purpose != "other":
            job = {"name": name, "purpose": offer.purpose, "outcome": outcome, "reason": reason}
            self._capture.note(FormUse.model_validate({"key": name, "start": offer.page, **job}))
