"""Checks on what is read: recorded replies, searches that the builder never saw, and honest misses."""

import re
from collections.abc import Iterator
from random import Random

from foreclick.mirror.contract import Contract, Search
from foreclick.mirror.evidence import Capture
from foreclick.mirror.markers import marker, unmarked
from foreclick.mirror.source import Blocked, Source
from foreclick.mirror.verdicts import Kind, VerifierCheck
from foreclick.mirror.verify.client import MirrorClient
from foreclick.mirror.verify.fidelity import text_f1
from foreclick.sites.mirror.addresses import address_of, pairs_of, path_of, with_values
from foreclick.sites.mirror.documents import HttpReply, anchors_in, links_in, texts_of, tree_of

_LEAST_LINKS, _LEAST_TEXT = 0.8, 0.85
_FAR_PAGE = "99991"


def recorded_checks(contract: Contract, evidence: Capture, visitor: MirrorClient) -> Iterator[VerifierCheck]:
    kinds: dict[Kind, tuple[str, ...]] = {"page": contract.pages, "resource": contract.resources}
    for kind, addresses in kinds.items():
        for address in addresses:
            check, got = VerifierCheck(kind=kind, name=address), visitor.get(address)
            if not (wanted := evidence.reply(address)):
                yield failed(check, "The evidence lacks it.", missing=(address,))
            elif not got.is_captured:
                yield failed(check, "The mirror lacks it.")
            elif differing := [e for e in ("status", "body") if getattr(got.reply, e) != getattr(wanted, e)]:
                yield failed(check, f"Its {differing[0]} is not the source's.")
            elif (
                address_of(got.reply.location) != address_of(wanted.location)
                or got.reply.type.split() != wanted.type.split()
            ):
                yield failed(check, "It leads elsewhere, or has another type.")
            elif wanted.status in (401, 403) or wanted.status >= 500:
                yield check.model_copy(
                    update={"verdict": "source-blocked", "reason": f"The source answered {wanted.status}."}
                )
            else:
                yield check


def failed(check: VerifierCheck, reason: str, missing: tuple[str, ...] = ()) -> VerifierCheck:
    remedy = "recapture" if missing else "repair"
    return check.model_copy(
        update={"verdict": "failed", "reason": reason, "remedy": remedy, "missing": missing}
    )


def search_checks(
    search: Search, evidence: Capture, visitor: MirrorClient, source: Source | None
) -> Iterator[VerifierCheck]:
    for address in search.held_out:
        if wanted := evidence.reply(address):
            yield _compared(
                VerifierCheck(kind="search", evidence=search.name, name=address),
                search,
                address,
                wanted,
                visitor,
            )
    texts = [
        text for each in search.held_out if (reply := evidence.reply(each)) for text in _titles(reply, each)
    ]
    words = sorted({word.lower() for text in texts for word in re.findall(r"[^\W\d_]{4,}", text)})
    unseen = [e for word in words if not evidence.reply(e := with_values(search.asking, {search.key: word}))]
    if source and unseen:
        check = VerifierCheck(
            kind="search", evidence=search.name, name=f"{(address := Random().choice(unseen))}, at the source"
        )
        try:
            yield _compared(check, search, address, unmarked(source.follow(address)), visitor)
        except Blocked as refusal:
            yield check.model_copy(update={"verdict": "source-blocked", "reason": f"{refusal}."})


def _titles(reply: HttpReply, address: str) -> list[str]:
    links = anchors_in(tree_of(reply), address)
    return [" ".join(texts_of(link)) for to, link in links if re.search(r"\d", path_of(to))]


def _compared(
    check: VerifierCheck, search: Search, address: str, wanted: HttpReply, visitor: MirrorClient
) -> VerifierCheck:
    """What a search in vain shows too is left out, or the page's surroundings would pass any answer."""
    got = visitor.follow(address)
    if not (got.is_captured and got.reply.is_page):
        return failed(check, "The mirror does not answer it.")
    vain = visitor.follow(with_values(address, {search.key: marker(Random())})).reply
    around = _records(vain, address)
    theirs, ours = (_records(each, address) - around for each in (wanted, got.reply))
    texts = (" ".join(texts_of(tree_of(each))) for each in (wanted, got.reply))
    shared = 2 * len(theirs & ours) / (len(theirs) + len(ours)) if theirs or ours else 1
    if shared < _LEAST_LINKS:
        return failed(
            check, f"It shares {len(theirs & ours)} of the source's {len(theirs)} links, and has {len(ours)}."
        )
    return (
        check if (f1 := text_f1(*texts)) >= _LEAST_TEXT else failed(check, f"Its text has an F1 of {f1:.2f}.")
    )


def _records(reply: HttpReply, address: str) -> set[str]:
    return {
        to
        for to, _ in links_in(tree_of(reply), address)
        if path_of(to) != path_of(address) and len(pairs_of(to)) < 2
    }


def honesty_checks(contract: Contract, visitor: MirrorClient) -> Iterator[VerifierCheck]:
    """The mirror must not make up what it cannot know."""
    word = marker(Random())
    check = VerifierCheck(kind="promise", name="An unknown address is not captured")
    is_honest = (
        not visitor.get(f"/{word}").is_captured
        and not visitor.send("POST", f"/{word}", {}, "form", "/").is_captured
    )
    yield check if is_honest else failed(check, "It was answered.")
    numbered = {
        (path_of(e), key): e
        for e in contract.pages
        for key, value in pairs_of(e)
        if re.search("page$|offset|start", key) and value.isdecimal()
    }
    check = VerifierCheck(kind="promise", name="A page past the end is not captured")
    invented = [
        e
        for (_, key), each in numbered.items()
        if visitor.get(e := with_values(each, {key: _FAR_PAGE})).is_captured
    ]
    yield failed(check, f"{invented[0]} was answered.") if invented else check
