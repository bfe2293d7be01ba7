"""What a mirror must reproduce. It is drawn from the capture, and knows nothing of the rules."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from foreclick.core.checks import Record
from foreclick.mirror.evidence import Capture, FormUse, Gap, ListCapture, PageCapture, Probe, StoredReply
from foreclick.mirror.markers import markers_in
from foreclick.sites.mirror.addresses import address_of
from foreclick.sites.mirror.documents import HttpReply, texts_of, tree_of, values_in
from foreclick.sites.mirror.http import Encoding

FILE = "contract.json"
_TEXTS, _WORDS = 3, re.compile(r"[^\W\d_]\D{3,}")


class ExpectedPage(Record):
    """An empty address stands for the page that the submission leads to."""

    address: str
    status: int = 200
    is_new: bool = False
    shows: tuple[str, ...] = ()
    hides: tuple[str, ...] = ()


class Workflow(Record):
    """A form whose evidence has its request but no steps, so that it can be sent only over HTTP.

    Workflows follow one another on one copy. Their made-up words stand for any others.
    """

    name: str
    evidence: str
    page: str
    method: str
    action: str
    encoding: Encoding
    fields: Mapping[str, Any]
    location: str
    outcomes: tuple[ExpectedPage, ...]


class HeldOutSearch(Record):
    """The builder has not seen what the source found for `held_out`."""

    name: str
    asking: str
    key: str
    held_out: tuple[str, ...]


class Contract(Record):
    pages: tuple[str, ...]
    resources: tuple[str, ...]
    states: tuple[str, ...]
    searches: tuple[HeldOutSearch, ...]
    workflows: tuple[Workflow, ...]
    blocked: Mapping[str, str]


def texts_and_values(reply: HttpReply) -> set[str]:
    """Return a reply's texts, and the values that its forms hold."""
    root = tree_of(reply)
    return {*texts_of(root), *(value for form in root.iter("form") for value in values_in(form).values())}


def make_contract(capture: Capture) -> Contract:
    queried_lists = (each for each in capture.notes(ListCapture) if each.search)
    probes, replayed = capture.notes(Probe), {key for each in capture.notes(FormUse) for key in each.probes}
    has_steps = {each.kind for each in probes if each.key in replayed}
    return Contract(
        pages=tuple(capture.addresses("page", "query")),
        resources=tuple(capture.addresses("resource")),
        states=tuple(each.key for each in capture.notes(PageCapture)),
        searches=tuple(
            HeldOutSearch(name=e.key, asking=e.asking, key=e.search, held_out=e.held_out)
            for e in queried_lists
        ),
        workflows=tuple(_workflow(each, capture) for each in probes if each.kind not in has_steps),
        blocked={each.key: each.reason for each in capture.notes(Gap) if each.is_blocking},
    )


def _workflow(probe: Probe, capture: Capture) -> Workflow:
    form = probe.form
    return Workflow(
        name=f"{form.method} {probe.path} {form.label}".strip(),
        evidence=probe.key,
        page=form.page,
        method=form.method,
        action=form.action,
        encoding=form.encoding,
        fields={**form.sends, **probe.typed},
        location=address_of(probe.reply.location) if probe.reply.location else "",
        outcomes=tuple(_outcomes(probe, capture)),
    )


def _outcomes(probe: Probe, capture: Capture) -> Iterator[ExpectedPage]:
    def said(kept: StoredReply | None) -> set[str]:
        return texts_and_values(capture.whole(kept)) if kept and kept.status < 300 else set()

    own = markers_in(" ".join(probe.typed.values()))
    old = markers_in(" ".join((*map(str, probe.form.sends.values()), probe.form.action)))
    forms = {each.form.page for each in capture.notes(Probe)} & probe.created.keys()
    pages = {"": probe.landing or probe.reply, **probe.after, **probe.created}
    for address, kept in pages.items():
        earlier = probe.before.get(address or probe.lands_on)
        if kept == earlier or not capture.whole(kept).is_document:
            continue
        before, after = said(earlier), said(kept)
        was, now = (markers_in(" ".join(each)) for each in (before, after))
        shows, hides = sorted(own & now), sorted((was - now) & old if own else was - now)
        if not own and earlier:  # A page's other news may be a stray message.
            news = (each for each in (after - before) & said(pages[""]) if not markers_in(each))
            shows = sorted((each for each in news if _WORDS.fullmatch(each)), key=lambda e: (len(e), e))[
                -_TEXTS:
            ]
        if earlier and earlier.status == 200 and kept.status in (404, 410):
            yield ExpectedPage(address=address, status=404)
        elif (shows or hides or address in forms) and kept.status < 300:
            yield ExpectedPage(
                address=address,
                status=kept.status,
                is_new=address in probe.created,
                shows=tuple(shows),
                hides=tuple(hides),
            )
