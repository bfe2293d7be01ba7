"""`drift`: how the source differs now from what was captured. It only reads."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from foreclick.core.errors import ForeclickError
from foreclick.core.progress import progress
from foreclick.core.selection import several
from foreclick.mirror.evidence import Capture
from foreclick.mirror.links import learn_links
from foreclick.mirror.markers import unmarked
from foreclick.mirror.source import Blocked, CrawlPolicy, Held, Source, check_terms
from foreclick.mirror.verify.fidelity import text_f1
from foreclick.sites.mirror.addresses import address_of
from foreclick.sites.mirror.documents import HttpReply, links_in, texts_of, tree_of
from foreclick.sites.mirror.folder import read_manifest


@dataclass(frozen=True)
class Drift:
    """`changed` has each page's text F1, the lowest first. `gone` answers otherwise now, or not at all.

    `not_tried` has the recorded addresses that may act, which are not among the `pages`.
    """

    pages: int
    unchanged: int
    changed: dict[str, float]
    gone: dict[str, str]
    new_links: list[str]
    not_tried: dict[str, str]


def mirror_drift(
    folder: str | Path,
    *,
    authorized: bool = False,
    url: str | None = None,
    login: str | Path | None = None,
    allow: Sequence[str] = (),
    rate: float = 10,
) -> Drift:
    """`url` is the source's address, if that has changed or holds a token."""
    manifest = read_manifest(folder := Path(folder).expanduser())
    terms = CrawlPolicy(
        url=url or manifest.source + manifest.home,
        login=login and Path(login).expanduser(),
        allow=tuple(several(allow)),
        rate=rate,
    )
    check_terms(terms, authorized)
    changed, gone, held, links = {}, {}, {}, (set[str](), set[str]())
    with Capture(folder) as evidence, closing(Source(terms)) as source:
        learn_links(source.links, evidence)
        pages = evidence.addresses("page")
        for address, then in progress(evidence.replies("page"), "Reading pages", len(pages)):
            try:
                now = unmarked(source.get(address))
            except Held as refusal:
                held[address] = refusal.effect.reason
                continue
            except Blocked as refusal:
                if refusal.is_passing and address == pages[0]:
                    raise ForeclickError(
                        f"{source.origin} cannot be read: {refusal}. If it has moved, give --url."
                    ) from None
                gone[address] = str(refusal)
                continue
            if (now.status, address_of(now.location)) != (then.status, address_of(then.location)):
                gone[address] = f"it answers {now.status}, and did {then.status}"
            elif (f1 := text_f1(_text(then), _text(now)) if now.is_document else float(now == then)) < 1:
                changed[address] = f1
            for known, reply in zip(links, (then, now), strict=True):
                known.update(to for to, _ in (links_in(tree_of(reply), address) if reply.is_page else ()))
    by_size = dict(sorted(changed.items(), key=lambda each: each[1]))
    read = len(pages) - len(held)
    return Drift(read, read - len(changed) - len(gone), by_size, gone, sorted(links[1] - links[0]), held)


def _text(reply: HttpReply) -> str:
    return " ".join(texts_of(tree_of(reply)))
