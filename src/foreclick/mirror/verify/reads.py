"""Checks on what is read: recorded replies, searches that the builder never saw, and honest misses."""

import re
from collections.abc import Iterator
from random import Random

from foreclick.mirror.contract import Contract, HeldOutSearch
from foreclick.mirror.evidence import Capture
from foreclick.mirror.markers import make_marker
from foreclick.mirror.verdicts import Kind, VerifierCheck
from foreclick.mirror.verify.client import MirrorClient
from foreclick.mirror.verify.fidelity import text_f1
from foreclick.sites.mirror.addresses import address_of, pairs_of, path_of, with_values
from foreclick.sites.mirror.documents import HttpReply, links_in, texts_of, tree_of

_LEAST_LINKS, _LEAST_TEXT = 0.8, 0.85
_FAR_PAGE = "99991"


def check_recorded(contract: Contract, capture: Capture, client: MirrorClient) -> Iterator[VerifierCheck]:
    kinds: dict[Kind, tuple[str, ...]] = {"page": contract.pages, "resource": contract.resources}
    for kind, addresses in kinds.items():
        for address in addresses:
            check, got = VerifierCheck(kind=kind, name=address), client.get(address)
            if not (wanted := capture.reply(address)):
                yield mark_failed(check, "The evidence lacks it.", missing=(address,))
            elif not got.is_captured:
                yield mark_failed(check, "The mirror lacks it.")
            elif differing := [e for e in ("status", "body") if getattr(got.reply, e) != getattr(wanted, e)]:
                yield mark_failed(check, f"Its {differing[0]} is not the source's.")
            elif (
                address_of(got.reply.location) != address_of(wanted.location)
                or got.reply.type.split() != wanted.type.split()
            ):
                yield mark_failed(check, "It leads elsewhere, or has another type.")
            elif wanted.status in (401, 403) or wanted.status >= 500:
                yield check.model_copy(
                    update={"verdict": "source-blocked", "reason": f"The source answered {wanted.status}."}
                )
            else:
                yield check


def mark_failed(check: VerifierCheck, reason: str, missing: tuple[str, ...] = ()) -> VerifierCheck:
    remedy = "recapture" if missing else "repair"
    return check.model_copy(
        update={"verdict": "failed", "reason": reason, "remedy": remedy, "missing": missing}
    )


def check_search(search: HeldOutSearch, capture: Capture, client: MirrorClient) -> Iterator[VerifierCheck]:
    for address in search.held_out:
        if wanted := capture.reply(address):
            check = VerifierCheck(kind="search", evidence=search.name, name=address)
            yield _compare(check, search, address, wanted, client)


def _compare(
    check: VerifierCheck, search: HeldOutSearch, address: str, wanted: HttpReply, client: MirrorClient
) -> VerifierCheck:
    """What a search in vain shows too is left out, or the page's surroundings would pass any answer."""
    got = client.follow(address)
    if not (got.is_captured and got.reply.is_page):
        return mark_failed(check, "The mirror does not answer it.")
    vain = client.follow(with_values(address, {search.key: make_marker(Random())})).reply
    around = _records(vain, address)
    theirs, ours = (_records(each, address) - around for each in (wanted, got.reply))
    texts = (" ".join(texts_of(tree_of(each))) for each in (wanted, got.reply))
    shared = 2 * len(theirs & ours) / (len(theirs) + len(ours)) if theirs or ours else 1
    if shared < _LEAST_LINKS:
        return mark_failed(
            check, f"It shares {len(theirs & ours)} of the source's {len(theirs)} links, and has {len(ours)}."
        )
    f1 = text_f1(*texts)
    return check if f1 >= _LEAST_TEXT else mark_failed(check, f"Its text has an F1 of {f1:.2f}.")


def _records(reply: HttpReply, address: str) -> set[str]:
    links = (to for to, _ in links_in(tree_of(reply), address))
    return {to for to in links if path_of(to) != path_of(address) and len(pairs_of(to)) < 2}


def check_misses(contract: Contract, client: MirrorClient) -> Iterator[VerifierCheck]:
    """The mirror must not make up what it cannot know."""
    word = "/".join([make_marker(Random())] * 3)  # A wiki has a page for any one word.
    check = VerifierCheck(kind="promise", name="An unknown address is not captured")
    is_honest = (
        not client.get(f"/{word}").is_captured
        and not client.send("POST", f"/{word}", {}, "form", "/").is_captured
    )
    yield check if is_honest else mark_failed(check, "It was answered.")
    numbered = {
        (path_of(e), key): e
        for e in contract.pages
        for key, value in pairs_of(e)
        if re.search("page$|offset|start", key) and value.isdecimal()
    }
    check = VerifierCheck(kind="promise", name="A page past the end is not captured")
    far = (with_values(address, {key: _FAR_PAGE}) for (_, key), address in numbered.items())
    invented = [address for address in far if client.get(address).is_captured]
    yield mark_failed(check, f"{invented[0]} was answered.") if invented else check
